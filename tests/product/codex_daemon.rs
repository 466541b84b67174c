//! What follows from the daemon in which all of Codex's terminals run their turns.

use holdfast_testkit::control::{Place, Steered};
use holdfast_testkit::matrix::Player;
use holdfast_testkit::{Agent, Gate, Key, Process, Sandbox, Signal, Turn, json, wait_until};

const CODEX: Player = Player::Other(Agent::Codex);

pub fn daemons(sandbox: &Sandbox) -> Vec<Process> {
    sandbox.processes().into_iter().filter(|it| it.command_line().contains("app-server")).collect()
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
fn kill_ends_the_terminal_and_warns_if_the_daemon_does_not_answer() {
    let sandbox = CODEX.sandbox();
    let agent = Steered::native(&sandbox, CODEX, Place::Held);
    agent.send("Think for ever", &[], [Turn::say("Never.").held_by(&Gate::default())]);
    daemons(&sandbox).iter().for_each(|daemon| daemon.signal(Signal::STOP));
    agent.run("kill", &[]).complains("has not confirmed that its turn has stopped");
    agent.holdfast.wait_board("no row", |board| board.sessions().is_empty());
}

#[test]
fn no_prompt_goes_to_a_codex_whose_process_lingers_after_it_was_quit() {
    let sandbox = CODEX.sandbox();
    let agent = Steered::native(&sandbox, CODEX, Place::Pty);
    agent.send("Say hello", &[], [Turn::say("Hello.")]);
    let id = agent.wait_idle()["id"].take();
    agent.terminal.wait_text("Hello.");
    agent.terminal.press(Key::Ctrl('d'));
    agent.terminal.wait_text("codex resume");
    let sent = agent.holdfast.run(&["send", id.as_str().unwrap(), "Too late"]);
    assert!(matches!(sent.status.code(), Some(4 | 5)), "{sent}");
}
