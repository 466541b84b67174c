//! What follows from the daemon in which all of Codex's terminals run their turns.

use holdfast_testkit::control::{Place, Steered};
use holdfast_testkit::matrix::Player;
use holdfast_testkit::{Agent, Gate, Key, Process, Turn, json, wait_until};

use crate::toy::wait_row;

const CODEX: Player = Player::Other(Agent::Codex);

#[test]
fn a_started_codex_joins_the_daemon_only_if_that_has_its_key() {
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
}

#[test]
fn kill_ends_the_turn_that_the_daemon_would_carry_on() {
    let sandbox = CODEX.sandbox();
    let agent = Steered::native(&sandbox, CODEX, Place::Held);
    let request =
        agent.send("Think for ever", &[], [Turn::say("Never.").held_by(&Gate::default())]);
    agent.wait_row("a turn", |row| row["status"] == "working");
    agent.run("kill", &[]);
    let rollout = format!("cat .codex/sessions/*/*/*/*{}.jsonl", request.conversation.unwrap());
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
