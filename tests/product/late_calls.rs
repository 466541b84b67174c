//! Claude Code's dialogs for calls that it has not yet written to its transcript.

use std::fs;
use std::io::Write;

use holdfast_testkit::{Claude, Sandbox, Terminal, Tmux, Turn, Value, json, wait_until};

use crate::support::{
    answer, mentions, question, text, wait_ask, wait_for_a_fresh_look, wait_shown_ask,
};

fn late(tool: &str, input: Value) -> Turn {
    Turn::call(tool, input).ending_late()
}

#[test]
fn a_files_content_is_in_the_detail_and_never_in_a_notification() {
    let sandbox = Sandbox::new();
    sandbox.configure("[notify]\ncommand = ['sh', '-c', 'cat >>~/project/notices']");
    let pane = Tmux::new(&sandbox).session("api");
    let claude = Claude::start(&pane);
    let file = sandbox.project().join("src/notes.txt");
    let long = json!({ "file_path": file, "content": "private words\n".repeat(200) });
    claude.prompt(
        "Take notes",
        [
            late("Write", json!({ "file_path": file, "content": "one\n  private words\n" })),
            late("Edit", json!({ "file_path": file, "old_string": "one", "new_string": "two" })),
            Turn::bash("touch a &&\n  touch b", "Make both").ending_late(),
            late("Write", long),
        ],
    );

    let ask = wait_shown_ask(&sandbox, claude.process, "Write: src/notes.txt");
    assert_eq!(ask["detail"], "1 one\n2   private words");
    let notice = sandbox.wait_file("notices");
    assert!(notice.contains("notes.txt") && !notice.contains("private"), "{notice}");
    answer(&sandbox, &ask, &["yes"]).exits(0);

    let ask = wait_shown_ask(&sandbox, claude.process, "Edit: src/notes.txt");
    assert!(mentions(&ask["detail"], "1 -one\n1 +two"), "{ask}");
    answer(&sandbox, &ask, &["yes"]).exits(0);

    let ask = wait_shown_ask(&sandbox, claude.process, "Bash: touch a &&\n  touch b");
    answer(&sandbox, &ask, &["yes"]).exits(0);
    wait_until("the command", || sandbox.project().join("b").exists());

    let ask = wait_shown_ask(&sandbox, claude.process, "Write: notes.txt");
    assert!(ask["cut"] == true && !mentions(&ask["text"], "private"), "{ask}");
    answer(&sandbox, &ask, &["yes"]).exits(5);
    assert_eq!(fs::read_to_string(file).unwrap(), "two\n  private words\n");
}

#[test]
fn questions_take_several_answers_and_the_users_own_words() {
    let sandbox = Sandbox::new();
    let pane = Tmux::new(&sandbox).session("api");
    let claude = Claude::start(&pane);
    let long = format!("Which platforms, {}of these?", "if any at all, ".repeat(12));
    let questions = [
        question(&long, ["Linux", "BSD", "macOS"], true),
        question("Which channel?", ["Stable", "Beta", "Edge"], false),
    ];
    claude.prompt("Plan it", [late("AskUserQuestion", json!({"questions": questions}))]);

    let ask = wait_shown_ask(&sandbox, claude.process, &long);
    assert_eq!(ask["options"][2], json!({"label": "macOS", "description": "For macOS"}));
    assert!(ask["multiple"] == true && ask["options"][3].is_null(), "{ask}");
    answer(&sandbox, &ask, &["1,macos"]).exits(0);
    answer(&sandbox, &wait_shown_ask(&sandbox, claude.process, "channel"), &["--text", "Nightly"])
        .exits(0);
    answer(&sandbox, &wait_shown_ask(&sandbox, claude.process, "Submit these answers?"), &["yes"])
        .exits(0);
    pane.wait_text("→ Linux, macOS");
    pane.wait_text("→ Nightly");
}

#[test]
fn an_ask_keeps_its_id_when_its_call_is_recorded_after_it_was_shown() {
    let sandbox = Sandbox::new();
    let pane = Tmux::new(&sandbox).session("api");
    let claude = Claude::start(&pane);
    let input = json!({ "file_path": sandbox.project().join("notes.txt"), "content": "one\n" });
    claude.prompt("Take notes", [late("Write", input.clone())]);
    let holdfast = sandbox.holdfast();
    holdfast.wait_row(claude.process, "the transcript", |row| row["request"] == "Take notes");
    let shown = wait_shown_ask(&sandbox, claude.process, "Write: notes.txt");

    // The line that a busy Claude Code writes a moment late.
    let call = json!({ "type": "tool_use", "id": "toolu_late", "name": "Write", "input": input });
    let message = json!({ "role": "assistant", "content": [call], "stop_reason": "tool_use" });
    let line = json!({ "type": "assistant", "uuid": "late", "message": message });
    let name = format!("{}.jsonl", text(&claude.registry()["sessionId"]));
    let folder = fs::read_dir(sandbox.home().join(".claude/projects")).unwrap().next().unwrap();
    let transcript = fs::File::options().append(true).open(folder.unwrap().path().join(name));
    transcript.unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();

    let recorded = wait_ask(&sandbox, claude.process, "notes.txt");
    assert_eq!((&shown["detail"], &recorded["detail"]), (&json!("1 one"), &json!("one\n")));
    assert_eq!(recorded["id"], shown["id"]);

    // The pin is durable, so the store has all that came before it.
    holdfast.run(&["pin", "api"]).exits(0);
    holdfast.kill_and_recover("watcher");
    wait_for_a_fresh_look(&sandbox);
    assert_eq!(wait_ask(&sandbox, claude.process, "notes.txt"), recorded);
    answer(&sandbox, &shown, &["yes"]).exits(0);
}
