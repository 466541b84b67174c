//! What follows from the daemon in which all of Codex's terminals run their turns.

use holdfast_testkit::control::{Place, Steered};
use holdfast_testkit::matrix::Player;
use holdfast_testkit::{Agent, Gate, Key, Process, Sandbox, Signal, Turn, json, wait_until};

use crate::support::{mentions, text};
use crate::toy::wait_row;

const CODEX: Player = Player::Other(Agent::Codex);

fn daemons(sandbox: &Sandbox) -> Vec<Process> {
    sandbox.processes().into_iter().filter(|it| it.command_line().contains("app-server")).collect()
}

#[test]
fn a_started_or_resumed_codex_joins_the_daemon_only_if_that_has_its_key() {
    let sandbox = CODEX.sandbox();
    sandbox.install("codex", Agent::Codex.program());
    for (name, key, control) in
        [("first", "one", "native"), ("second", "two", "keys"), ("third", "one", "native")]
    {
        let prompt = format!("Do the {name} task");
        sandbox.model().on(&prompt, [Turn::say("Done.")]);
        let start = ["start", "-d", "--in", "held", "--agent", "codex", "--name", name, &prompt];
        holdfast_testkit::run(sandbox.holdfast().command(&start).env("MOCK_API_KEY", key)).exits(0);
        wait_row(&sandbox, name, control, |row| {
            row["reply"] == "Done." && row["control"] == control
        });
        let request = sandbox.model().request_for(&prompt).unwrap();
        assert_eq!(request.authorization, Some(format!("Bearer {key}")));
    }

    // Another terminal on the thread keeps it locked.
    let row = sandbox.holdfast().json(&["show", "first"]);
    let (viewer, conversation) =
        (Place::Pty.open(&sandbox), text(&row["identity"]["conversation"]));
    viewer.enter(&format!("{} resume {conversation}", CODEX.command(&sandbox)));
    viewer.wait_text("Do the first task");
    sandbox.holdfast().run(&["kill", "first"]).exits(0);
    let resume = ["resume", conversation, "-d", "--in", "held"];
    holdfast_testkit::run(sandbox.holdfast().command(&resume).env("MOCK_API_KEY", "two")).exits(0);
    let row =
        wait_row(&sandbox, "first", "the lock", |row| mentions(&row["ask"]["text"], "another app"));
    assert_eq!(row["control"], "keys");
}

#[test]
fn kill_ends_the_turn_and_the_command_that_the_daemon_would_carry_on() {
    let sandbox = CODEX.sandbox();
    let agent = Steered::native(&sandbox, CODEX, Place::Held);
    let turns = [CODEX.guarded_command("sleep 600"), Turn::say("Never.").held_by(&Gate::default())];
    let request = agent.send("Wait for long", &[], turns);
    agent.answer(&agent.wait_ask("sleep 600"), &["yes"]);
    let is_command = |one: &Process| one.command_line() == "sleep 600";
    wait_until("the command", || sandbox.processes().iter().any(is_command));
    // The daemon would end it by itself a minute after the thread's last client had left.
    let conversation = request.conversation.unwrap();
    let viewer = Place::Pty.open(&sandbox);
    viewer.enter(&format!("{} resume {conversation}", CODEX.command(&sandbox)));
    viewer.wait_text("Wait for long");

    agent.run("kill", &[]);
    wait_until("the command's end", || !sandbox.processes().iter().any(is_command));
    let rollout = format!("cat .codex/sessions/*/*/*/*{conversation}.jsonl");
    wait_until("the turn's end", || {
        sandbox.shell(sandbox.home(), &rollout).contains("turn_aborted")
    });
}

#[test]
fn no_prompt_goes_to_the_thread_that_a_terminal_has_left_for_one_that_is_running() {
    let sandbox = CODEX.sandbox();
    let first = Steered::native(&sandbox, CODEX, Place::Pty);
    let running =
        first.send("Think for ever", &[], [Turn::say("Never.").held_by(&Gate::default())]);
    Process::find(first.row()["agent"]["pid"].as_u64().unwrap() as u32).unwrap().kill();
    first.holdfast.wait_board("no row", |board| board.sessions().is_empty());

    let agent = Steered::native(&sandbox, CODEX, Place::Pty);
    agent.send("Say hello", &[], [Turn::say("Hello.")]);
    agent.wait_idle();
    agent.type_draft(&format!("/resume {}", running.conversation.unwrap()));
    agent.terminal.press(Key::Enter);
    agent.terminal.wait_text("Think for ever");
    agent.wait_row("no link", |row| {
        row["control"] == "none" && row["identity"]["verified"] == false
    });
    agent.try_run("send", &["Where is this"]).exits(5);
}

#[test]
fn each_of_two_commands_that_ask_together_is_approved() {
    let sandbox = CODEX.sandbox();
    let agent = Steered::native(&sandbox, CODEX, Place::Pty);
    let calls = ["a", "b"].map(|file| {
        let input = json!({"cmd": format!("echo once >>{file}"), "sandbox_permissions": "require_escalated", "justification": "May I?"});
        format!("tools.exec_command({input})")
    });
    let script = format!("text(await Promise.all([{}]))", calls.join(","));
    agent.send("Do both", &[], [Turn::call("exec", script.into())]);
    let first = agent.wait_ask("echo once");
    assert!(!first["options"].to_string().contains("-lc"), "{first:#}");
    agent.answer(&first, &["yes"]);
    let is_second = |ask: &holdfast_testkit::Value| ask.is_object() && ask["text"] != first["text"];
    agent.answer(&agent.wait_row("the other ask", |row| is_second(&row["ask"]))["ask"], &["yes"]);
    agent.wait_idle();
    assert_eq!(sandbox.shell(sandbox.project(), "cat a b").trim(), "once\nonce");
}

#[test]
fn a_key_that_its_settings_name_is_the_caller_s_in_tmux_and_after_a_sleep() {
    let sandbox = CODEX.sandbox();
    sandbox.install("codex", Agent::Codex.program());
    std::fs::write(sandbox.home().join(".bash_profile"), "export MOCK_API_KEY=login\n").unwrap();
    let (holdfast, model) = (sandbox.holdfast(), sandbox.model());
    holdfast.start();
    model.on("Begin", [Turn::say("Begun.")]);
    // With a daemon, the first Codex's key would outlive the sleep there.
    let start = ["start", "-d", "--in", "tmux", "--agent", "codex", "--name", "api", "Begin"];
    let mut start = holdfast.command(&[&start[..], &["--", "--no-daemon"]].concat());
    holdfast_testkit::run(start.env("MOCK_API_KEY", "caller")).exits(0);
    wait_row(&sandbox, "api", "the reply", |row| {
        row["reply"] == "Begun." && row["status"] == "idle"
    });
    holdfast.run(&["sleep", "api"]).exits(0);
    model.on("Go on", [Turn::say("Done.")]);
    holdfast.run(&["send", "api", "Go on", "--queue"]).exits(0);
    wait_row(&sandbox, "api", "the second reply", |row| row["reply"] == "Done.");
    for prompt in ["Begin", "Go on"] {
        assert_eq!(model.request_for(prompt).unwrap().authorization.unwrap(), "Bearer caller");
    }
}

#[test]
fn two_that_are_resumed_at_once_with_no_daemon_running_keep_their_own_keys() {
    let sandbox = CODEX.sandbox();
    sandbox.install("codex", Agent::Codex.program());
    let (holdfast, model) = (sandbox.holdfast(), sandbox.model());
    let run = |key: &str, words: &[&str]| {
        holdfast_testkit::run(holdfast.command(words).env("MOCK_API_KEY", key)).exits(0);
    };
    let conversations = ["one", "two"].map(|name| {
        let prompt = format!("Begin {name}");
        model.on(&prompt, [Turn::say("Begun.")]);
        run("old", &["start", "-d", "--in", "held", "--agent", "codex", "--name", name, &prompt]);
        let row = wait_row(&sandbox, name, "the reply", |row| {
            row["reply"] == "Begun." && row["status"] == "idle" && row["control"] == "native"
        });
        holdfast.run(&["kill", name]).exits(0);
        (name, text(&row["identity"]["conversation"]).to_owned())
    });
    Process::kill_together(&daemons(&sandbox));

    std::thread::scope(|scope| {
        for (name, conversation) in &conversations {
            scope.spawn(|| run(name, &["resume", conversation, "-d", "--in", "held"]));
        }
    });
    for (name, _) in conversations {
        let prompt = format!("Go on with {name}");
        model.on(&prompt, [Turn::say("Done.")]);
        wait_row(&sandbox, name, "its input box", |row| {
            row["status"] == "idle" && row["identity"]["verified"] == true
        });
        holdfast.run(&["send", name, &prompt, "--queue"]).exits(0);
        wait_row(&sandbox, name, "the reply", |row| row["reply"] == "Done.");
        let request = model.request_for(&prompt).unwrap();
        assert_eq!(request.authorization, Some(format!("Bearer {name}")));
    }
}

#[test]
fn kill_ends_the_terminal_and_warns_if_the_daemon_does_not_answer() {
    let sandbox = CODEX.sandbox();
    let agent = Steered::native(&sandbox, CODEX, Place::Held);
    agent.send("Think for ever", &[], [Turn::say("Never.").held_by(&Gate::default())]);
    daemons(&sandbox).iter().for_each(|daemon| daemon.signal(Signal::STOP));
    agent.run("kill", &[]).complains("has not confirmed that its turn has stopped");
    agent.holdfast.wait_board("no row", |board| board.sessions().is_empty());
}
