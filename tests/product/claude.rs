//! What the board says of the real Claude Code.

use holdfast_testkit::{
    Claude, Gate, Model, Process, Pty, Running, Sandbox, Terminal, Tmux, Turn, claude_binary,
    eventually, json, quoted,
};

use crate::support::{mentions, text, wait_for_a_fresh_look};

#[test]
fn a_permission_prompt_appears_and_clears() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    holdfast.start();
    let pane = Tmux::new(&sandbox).session("api");
    let claude = Claude::start(&pane);
    let fresh = holdfast.wait_status(claude.process, "idle");
    assert_eq!(fresh["name"], "api");
    assert_eq!(fresh["project"], "project");
    assert_eq!(fresh["cwd"], json!(sandbox.project()));
    assert_eq!(fresh["agent"]["kind"], "claude");
    assert_eq!(fresh["pane"]["kind"], "tmux");
    assert_eq!(fresh["pane"]["id"], pane.id());
    assert_eq!(fresh["pane"]["pid"], pane.shell().pid);

    let gate = Gate::default();
    let turns =
        [Turn::bash("touch marker.txt", "Make the marker"), Turn::say("Done.").held_by(&gate)];
    let conversation = claude.prompt("Create the marker file", turns);
    let waiting = holdfast.wait_row(claude.process, "the ask, its options and its step", |row| {
        mentions(&row["ask"]["text"], "touch marker.txt")
            && row["ask"]["options"][0]["label"] == "Yes"
            && row["step"].is_string()
    });
    assert_eq!(waiting["id"], fresh["id"]);
    assert_eq!(waiting["status"], "waiting");
    assert_eq!(waiting["ask"]["kind"], "permission");
    assert_eq!(waiting["request"], "Create the marker file");
    assert_eq!(waiting["step"], "Bash: Make the marker");
    assert_eq!(waiting["identity"]["verified"], true);
    assert_eq!(waiting["identity"]["conversation"], conversation);

    claude.choose("1. Yes");
    assert_eq!(holdfast.wait_status(claude.process, "working")["ask"], json!(null));
    gate.open();
    let idle = holdfast.wait_row(claude.process, "idle under its title", |row| {
        row["status"] == "idle" && row["title"] == Model::TITLE
    });
    assert_eq!((&idle["ask"], &idle["error"]), (&json!(null), &json!(null)));

    claude.prompt("Create another", [Turn::bash("touch marker.txt", "Make the marker")]);
    let again = holdfast.wait_row(claude.process, "the second ask", |row| {
        mentions(&row["ask"]["text"], "touch marker.txt")
    });
    assert_ne!(again["ask"]["id"], waiting["ask"]["id"], "an ask's id is never reused");
}

#[test]
fn a_question_shows_its_options() {
    let sandbox = Sandbox::new();
    let pane = Tmux::new(&sandbox).session("api");
    let claude = Claude::start(&pane);
    let options =
        ["Postgres", "SQLite"].map(|label| json!({ "label": label, "description": label }));
    let question = json!({ "question": "Which database?", "header": "Store", "multiSelect": false, "options": options });
    claude.prompt(
        "Set up storage",
        [Turn::call("AskUserQuestion", json!({ "questions": [question] }))],
    );

    let holdfast = sandbox.holdfast();
    let row = holdfast.wait_row(claude.process, "the question", |row| {
        mentions(&row["ask"]["text"], "Which database?")
    });
    assert_eq!(row["status"], "waiting");
    assert_eq!(row["ask"]["kind"], "question");
    assert_eq!(row["ask"]["options"][0]["label"], "Postgres");
    assert_eq!(row["ask"]["options"][1]["label"], "SQLite");
    claude.choose("2. SQLite");
    assert_eq!(holdfast.wait_status(claude.process, "idle")["ask"], json!(null));
}

#[test]
fn clear_changes_the_conversation_and_keeps_the_row() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let pane = Tmux::new(&sandbox).session("api");
    let claude = Claude::start(&pane);
    let first = claude.prompt("Remember apple", [Turn::say("Apple noted.")]);
    pane.wait_text("Apple noted.");
    let before = holdfast.wait_row(claude.process, "the finished turn", |row| {
        row["status"] == "idle" && row["request"] == "Remember apple"
    });
    assert_eq!(before["identity"]["conversation"], first);

    claude.submit("/clear");
    let cleared = holdfast.wait_row(claude.process, "another conversation", |row| {
        row["identity"]["verified"] == true
            && row["identity"]["conversation"] != first
            && row["status"] == "idle"
    });
    assert_eq!(cleared["id"], before["id"]);
    assert_eq!(cleared["request"], json!(null), "the old conversation's request is gone");

    let second = claude.prompt("Remember banana", [Turn::say("Banana noted.")]);
    assert_eq!(cleared["identity"]["conversation"], second);
    holdfast.wait_row(claude.process, "the new request", |row| row["request"] == "Remember banana");
}

#[test]
fn a_killed_agent_loses_its_row_though_its_registry_entry_stays() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let pane = Tmux::new(&sandbox).session("api");
    let claude = Claude::start(&pane);
    claude.prompt("Work until killed", [Turn::say("Working.").held_by(&Gate::default())]);
    holdfast.wait_status(claude.process, "working");

    claude.process.kill();
    holdfast.wait_board("no rows", |board| board.sessions().is_empty());
    assert_eq!(claude.registry()["status"], "busy");
    let all = holdfast.json(&["ls", "--all"]);
    assert_eq!(all["sessions"][0]["pane"]["id"], pane.id(), "{all:#}");
    assert_eq!(all["sessions"][0]["agent"], json!(null));
}

#[test]
fn an_agent_outside_tmux_has_a_row_until_it_exits() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let terminal = Pty::open(&sandbox);
    let claude = Claude::start(&terminal);
    let conversation = claude
        .prompt("Create the marker file", [Turn::bash("touch marker.txt", "Make the marker")]);
    let row = holdfast.wait_row(claude.process, "the ask", |row| {
        mentions(&row["ask"]["text"], "touch marker.txt")
    });
    assert_eq!(row["status"], "waiting");
    assert_eq!(row["pane"]["kind"], "process");
    assert_eq!(row["identity"]["conversation"], conversation);

    claude.choose("1. Yes");
    holdfast.wait_status(claude.process, "idle");
    claude.submit("/exit");
    holdfast.wait_board("no rows", |board| board.sessions().is_empty());
}

#[test]
fn tasks_jobs_and_errors_show_on_an_idle_row() {
    // This variable of Claude Code's turns on its tools for a task list.
    let sandbox = Sandbox::builder().env("CLAUDE_CODE_ENABLE_TODO_TOOLS", "1").build();
    let holdfast = sandbox.holdfast();
    let pane = Tmux::new(&sandbox).session("api");
    let claude = Claude::start(&pane);
    let job = json!({ "command": "sleep 600", "description": "Run the server", "run_in_background": true });
    let turns = [
        Turn::call("ToolSearch", json!({ "query": "select:TaskCreate" })),
        Turn::call(
            "TaskCreate",
            json!({ "subject": "Write the parser", "description": "All of it" }),
        ),
        Turn::call("Bash", job),
        Turn::say("Server started."),
    ];
    claude.prompt("Start the work", turns);
    pane.wait_text("Server started.");
    let row = holdfast.wait_row(claude.process, "idle with a task and a job", |row| {
        row["status"] == "idle"
            && row["tasks"][0].is_object()
            && row["jobs"][0]["label"] == "Run the server"
    });
    assert_eq!(row["tasks"][0]["subject"], "Write the parser");
    assert_eq!(row["tasks"][0]["status"], "pending");
    assert_eq!(row["jobs"][0]["kind"], "shell");

    // Enough failures for every retry.
    claude.prompt("Fail now", vec![Turn::http_error(400); 10]);
    holdfast.wait_row(claude.process, "idle with an error", |row| {
        row["status"] == "idle" && !row["error"].is_null()
    });
    claude.prompt("Try again", [Turn::say("Recovered.")]);
    holdfast.wait_row(claude.process, "no error", |row| {
        row["request"] == "Try again" && row["error"].is_null()
    });
}

#[test]
fn headless_calls_get_no_row() {
    let sandbox = Sandbox::new();
    sandbox.model().on("Classify", vec![Turn::say("Thinking.").held_by(&Gate::default()); 2]);
    let pane = Tmux::new(&sandbox).session("api");
    let in_pane = pane.launch(&format!("{} -p Classify", quoted(claude_binary())));
    let detached = Running::start(sandbox.command(claude_binary()).args(["-p", "Classify"]));
    let callers = [in_pane, detached.process()];
    eventually("both calls to be in the registry", || {
        let entries = Claude::registry_entries(&sandbox);
        let registered = |caller: &Process| entries.iter().any(|entry| entry["pid"] == caller.pid);
        callers.iter().all(registered).then_some(()).ok_or(json!(entries))
    });

    wait_for_a_fresh_look(&sandbox);
    let board = sandbox.holdfast().board();
    assert!(board.sessions().is_empty(), "{board:#}");
    assert!(callers.iter().all(|caller| caller.is_alive()));
}

#[test]
fn an_agent_in_another_agents_tool_call_gets_no_row() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let pane = Tmux::new(&sandbox).session("api");
    let outer = Claude::start(&pane);
    // With a terminal of its own and none of its parent's variables, only ancestry tells it from a user's session.
    let forget = r#"unset "${!CLAUDECODE@}" "${!CLAUDE_PID@}" $(compgen -e | grep -E 'CLAUDE.*(SESSION|ENTRY|MESSAG)')"#;
    let script = format!(
        "{forget}\nsleep 600 | script -qc \"exec {}\" /dev/null\n",
        quoted(claude_binary())
    );
    std::fs::write(sandbox.project().join("delegate"), script).unwrap();
    let conversation =
        outer.prompt("Delegate the work", [Turn::bash("bash delegate", "Start a helper")]);
    outer.choose("1. Yes");
    let inner = eventually("the inner agent to be in the registry", || {
        let entries = Claude::registry_entries(&sandbox);
        let inner = entries
            .iter()
            .find(|entry| entry["pid"] != outer.process.pid && entry["status"].is_string());
        inner.cloned().ok_or_else(|| pane.screen())
    });
    assert_eq!((text(&inner["kind"]), text(&inner["entrypoint"])), ("interactive", "cli"));

    wait_for_a_fresh_look(&sandbox);
    let board = holdfast.board();
    let [row] = board.sessions() else { panic!("expected one row: {board:#}") };
    assert_eq!(row["agent"]["pid"], outer.process.pid);
    assert_eq!(row["identity"]["conversation"], conversation);
    assert_eq!(row["status"], "working");
}
