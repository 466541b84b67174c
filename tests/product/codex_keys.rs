//! Each Codex calls the model with its own key, though all that share a daemon would use the first one's.

use holdfast_testkit::control::Place;
use holdfast_testkit::matrix::Player;
use holdfast_testkit::{Agent, Process, Sandbox, Turn, Value, run};

use crate::codex_daemon::daemons;
use crate::support::{has_replied, mentions, text};
use crate::toy::wait_row;

const CODEX: Player = Player::Other(Agent::Codex);

/// A sandbox whose login shell has a key of its own.
fn sandbox() -> Sandbox {
    let sandbox = CODEX.sandbox();
    sandbox.install("codex", Agent::Codex.program());
    std::fs::write(sandbox.home().join(".bash_profile"), "export MOCK_API_KEY=login\n").unwrap();
    sandbox.holdfast().start();
    sandbox
}

fn run_with_key(sandbox: &Sandbox, key: &str, words: &[&str]) {
    run(sandbox.holdfast().command(words).env("MOCK_API_KEY", key)).exits(0);
}

/// Has `send` give a prompt to the session, and checks the key that it went out with. Gives the row.
fn check_turn(
    sandbox: &Sandbox,
    (name, key, control): (&str, &str, &str),
    send: impl FnOnce(&str),
) -> Value {
    let number = sandbox.model().requests().len();
    let (prompt, reply) = (format!("Do task {number} now"), format!("Task {number} is done."));
    sandbox.model().on(&prompt, [Turn::say(&reply)]);
    send(&prompt);
    let row = wait_row(sandbox, name, &reply, |row| {
        has_replied(row, &reply) && row["control"] == control
    });
    let request = sandbox.model().request_for(&prompt).unwrap();
    assert_eq!(request.authorization, Some(format!("Bearer {key}")));
    row
}

/// Starts a session with this name and key, which must come to have this control.
fn start(sandbox: &Sandbox, place: &str, session @ (name, key, _): (&str, &str, &str)) -> Value {
    check_turn(sandbox, session, |prompt| {
        let words = ["start", "-d", "--in", place, "--agent", "codex", "--name", name, prompt];
        run_with_key(sandbox, key, &words);
    })
}

fn queue(sandbox: &Sandbox, session @ (name, ..): (&str, &str, &str)) {
    check_turn(sandbox, session, |prompt| {
        sandbox.holdfast().run(&["send", name, prompt, "--queue"]).exits(0);
    });
}

#[test]
fn a_started_or_resumed_codex_joins_the_daemon_only_if_that_has_its_key() {
    let sandbox = sandbox();
    let row = start(&sandbox, "held", ("first", "one", "native"));
    start(&sandbox, "held", ("second", "two", "keys"));
    start(&sandbox, "held", ("third", "one", "native"));

    // Another terminal on the thread keeps it locked.
    let (viewer, conversation) =
        (Place::Pty.open(&sandbox), text(&row["identity"]["conversation"]));
    viewer.enter(&format!("{} resume {conversation}", CODEX.command(&sandbox)));
    viewer.wait_text(text(&row["request"]));
    sandbox.holdfast().run(&["kill", text(&row["id"])]).exits(0);
    run_with_key(&sandbox, "two", &["resume", conversation, "-d", "--in", "held"]);
    let row =
        wait_row(&sandbox, "first", "the lock", |row| mentions(&row["ask"]["text"], "another app"));
    assert_eq!(row["control"], "keys");
}

#[test]
fn a_woken_codex_keeps_its_callers_key_and_joins_no_daemon_that_has_another() {
    let sandbox = sandbox();
    let (first, sleep) = (("first", "one", "native"), ["sleep", "first"]);
    start(&sandbox, "tmux", first);
    sandbox.holdfast().run(&sleep).exits(0);
    queue(&sandbox, first);

    sandbox.holdfast().run(&sleep).exits(0);
    Process::kill_together(&daemons(&sandbox));
    start(&sandbox, "held", ("second", "two", "native"));
    queue(&sandbox, ("first", "one", "keys"));
}

#[test]
fn two_that_are_resumed_at_once_with_no_daemon_running_keep_their_own_keys() {
    let sandbox = sandbox();
    let rows = ["one", "two"].map(|name| (name, start(&sandbox, "held", (name, "old", "native"))));
    for (name, _) in &rows {
        sandbox.holdfast().run(&["kill", name]).exits(0);
    }
    Process::kill_together(&daemons(&sandbox));

    std::thread::scope(|scope| {
        for (name, row) in &rows {
            let words = ["resume", text(&row["identity"]["conversation"]), "-d", "--in", "held"];
            let sandbox = &sandbox;
            scope.spawn(move || run_with_key(sandbox, name, &words));
        }
    });
    let is_ready = |row: &Value| row["status"] == "idle" && row["identity"]["verified"] == true;
    let rows = rows.map(|(name, _)| (name, wait_row(&sandbox, name, "its input box", is_ready)));
    for (name, row) in rows {
        let process = Process::find(row["agent"]["pid"].as_u64().unwrap() as u32).unwrap();
        let is_apart = process.command_line().contains(" -c ");
        queue(&sandbox, (name, name, if is_apart { "keys" } else { "native" }));
    }
}
