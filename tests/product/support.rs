//! Steps and assertions that several topics share.

use holdfast_testkit::{Finished, Process, Running, Sandbox, StandIn, Tmux, Value, json};

const WITNESS: &str = "witness";

/// A stand-in agent, alone in a new session of the default tmux server.
#[track_caller]
pub fn agent_in(sandbox: &Sandbox, session: &str) -> StandIn {
    StandIn::start(&Tmux::new(sandbox).session(session))
}

/// A field that must be a string.
#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("expected a string, found {value}"))
}

/// Whether a field is a string that contains `part`.
pub fn mentions(value: &Value, part: &str) -> bool {
    value.as_str().is_some_and(|text| text.contains(part))
}

/// Whether a turn has ended with this reply. A quick turn can end before its prompt has left the queue,
/// and `sleep` and `finish` refuse until it has.
pub fn has_replied(row: &Value, reply: &str) -> bool {
    row["status"] == "idle" && mentions(&row["reply"], reply) && row["prompt_pending"] != true
}

/// Returns once the board reflects all that happened before the call, so that a test can assert that something did
/// *not* happen without sleeping. An agent in a new pane is the witness: to show it, the watcher must have asked tmux
/// and read the registry again. The witness has left the board by the time this returns.
#[track_caller]
pub fn wait_for_a_fresh_look(sandbox: &Sandbox) {
    let holdfast = sandbox.holdfast();
    let pane = Tmux::new(sandbox).session(WITNESS);
    let witness = StandIn::start(&pane);
    holdfast.wait_status(witness.process, "idle");
    // An ask with no dialog on the screen is held back for as long as any row whose signals disagree.
    // The witness writes no transcript, which a test's model would be asked about.
    witness.set_status("waiting");
    holdfast.wait_status(witness.process, "waiting");
    // Its death takes another look, which began after the one that found it.
    witness.process.kill();
    holdfast.wait_board("the witness to leave", |board| board.row(witness.process).is_none());
    pane.close();
}

/// Asserts that the stream of `events` has never reported this row as removed.
#[track_caller]
pub fn assert_never_removed(events: &Running, row: &Value) {
    let lines = events.json_lines();
    let removal = lines.iter().find(|line| line["type"] == "removed" && line["id"] == row["id"]);
    assert_eq!(removal, None, "{row}");
}

/// A whole turn of a stand-in.
pub fn turn(agent: &StandIn, request: &str, reply: &str) {
    agent.prompt(request);
    agent.finish(reply);
}

/// Records as `12 active, 13 done`.
pub fn brief(records: &Value) -> String {
    let records = records.as_array().unwrap_or_else(|| panic!("expected a list, found {records}"));
    let one = |record: &Value| format!("{} {}", record["number"], text(&record["status"]));
    records.iter().map(one).collect::<Vec<_>>().join(", ")
}

/// Waits until the scripted answer to a call that ends with this reply has been applied.
#[track_caller]
pub fn wait_summarised(sandbox: &Sandbox, agent: Process, reply: &str) -> Value {
    sandbox.holdfast().wait_row(agent, reply, |row| row["summary"]["done"] == reply)
}

/// Waits for Claude Code's ask with this in its text, once its options have been read.
#[track_caller]
pub fn wait_shown_ask(sandbox: &Sandbox, agent: Process, part: &str) -> Value {
    sandbox.holdfast().wait_row(agent, part, |row| is_asked(row, part))["ask"].clone()
}

/// The same, once its call is in the transcript too, which says more than the dialog.
#[track_caller]
pub fn wait_ask(sandbox: &Sandbox, agent: Process, part: &str) -> Value {
    let is_recorded = |row: &Value| is_asked(row, part) && row["step"].is_string();
    sandbox.holdfast().wait_row(agent, part, is_recorded)["ask"].clone()
}

fn is_asked(row: &Value, part: &str) -> bool {
    mentions(&row["ask"]["text"], part) && row["ask"]["options"][1].is_object()
}

/// Answers this ask of the session `api`.
pub fn answer(sandbox: &Sandbox, ask: &Value, words: &[&str]) -> Finished {
    sandbox
        .holdfast()
        .run(&[&["answer", "api", "--ask", text(&ask["id"]), "--json"], words].concat())
}

/// One question of Claude Code's `AskUserQuestion`. Each option is described as "For LABEL".
pub fn question(text: &str, labels: [&str; 3], several: bool) -> Value {
    let options = labels.map(|it| json!({"label": it, "description": format!("For {it}")}));
    json!({"question": text, "header": labels[0], "multiSelect": several, "options": options})
}
