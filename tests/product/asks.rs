//! An answer approves what the user saw and chose, and nothing else.

use std::fs;

use holdfast_testkit::{Classifier, Claude, Sandbox, Terminal, Tmux, Turn, json, wait_until};

use crate::support::{agent_in, mentions, text, turn, wait_ask, wait_summarised};

#[test]
fn a_number_that_is_also_a_label_is_refused_and_a_position_chooses() {
    let sandbox = Sandbox::new();
    let pane = Tmux::new(&sandbox).session("api");
    let claude = Claude::start(&pane);
    let options = ["2", "4", "8"].map(|label| json!({ "label": label, "description": "Workers" }));
    let question = json!({ "question": "How many?", "header": "Count", "multiSelect": false, "options": options });
    let asking = Turn::call("AskUserQuestion", json!({ "questions": [question] }));
    claude.prompt("Size the pool", [asking, Turn::say("Sized.")]);
    let ask = wait_ask(&sandbox, claude.process, "How many?");
    let answer = |choice: &[&str]| {
        let command = ["answer", "api", "--json", "--ask", text(&ask["id"])];
        sandbox.holdfast().run(&[&command, choice].concat())
    };

    answer(&["2"]).exits(3).complains("--position");
    answer(&["--position", "9"]).exits(4);
    assert_eq!(answer(&["--position", "1"]).exits(0).json()["label"], "2");
    assert!(pane.wait_text("Sized.").contains("→ 2"));
}

#[test]
fn what_would_be_written_is_in_the_ask_and_never_in_a_notification() {
    let sandbox = Sandbox::new();
    sandbox.configure("[notify]\ncommand = ['sh', '-c', 'cat >>~/project/notices']");
    let pane = Tmux::new(&sandbox).session("api");
    let claude = Claude::start(&pane);
    let file = sandbox.project().join("notes.txt");
    let write = json!({ "file_path": file, "content": "one\n  private words\n" });
    let edit =
        json!({ "file_path": file, "old_string": "one\n  private", "new_string": "one\n  public" });
    let turns = [Turn::call("Write", write), Turn::call("Edit", edit), Turn::say("Noted.")];
    claude.prompt("Take notes", turns);

    let ask = wait_ask(&sandbox, claude.process, "Write: ");
    assert_eq!(ask["detail"], "one\n  private words\n");
    assert!(sandbox.holdfast().run(&["show", "api"]).stdout.contains("│   private words"));
    let notice = sandbox.wait_file("notices");
    assert!(notice.contains("notes.txt") && !notice.contains("private"), "{notice}");
    sandbox.holdfast().run(&["answer", "api", "yes", "--ask", text(&ask["id"])]).exits(0);

    let ask = wait_ask(&sandbox, claude.process, "Edit: ");
    assert_eq!(ask["detail"], "@@\n one\n-  private\n+  public\n");
}

#[test]
fn a_cut_ask_takes_a_second_step_to_approve() {
    let sandbox = Sandbox::new();
    let pane = Tmux::new(&sandbox).session("api");
    let claude = Claude::start(&pane);
    let (file, content) = (sandbox.project().join("long.txt"), "一行の文\n".repeat(5000));
    let write = Turn::call("Write", json!({ "file_path": file, "content": content }));
    claude.prompt("Write a lot", [write, Turn::say("Written.")]);
    let ask = wait_ask(&sandbox, claude.process, "long.txt");
    assert_eq!(ask["cut"], true);

    let approve = ["answer", "api", "yes", "--ask", text(&ask["id"]), "--allow-cut"];
    sandbox.holdfast().run(&approve[..5]).exits(5).complains("--allow-cut");
    assert!(!file.exists());
    sandbox.holdfast().run(&approve).exits(0);
    wait_until("the file", || fs::read_to_string(&file).is_ok_and(|written| written == content));
}

#[test]
fn dismissing_an_item_twice_leaves_one_that_starts_with_the_same_words() {
    let sandbox = Sandbox::new();
    let (holdfast, classifier) = (sandbox.holdfast(), Classifier::start(&sandbox, ""));
    classifier.script(|call| {
        let mut answer = call.answer([]);
        let items = ["Merge PR 1", "Merge PR 12 after CI"];
        answer["summary"]["pending"] =
            json!(items.map(|text| json!({ "text": text, "waits_on_you": false })));
        Some(answer)
    });
    let agent = agent_in(&sandbox, "api");
    turn(&agent, "Ship it", "Shipped.");
    wait_summarised(&sandbox, agent.process, "Shipped.");

    holdfast.run(&["dismiss", "api", "Merge PR 1"]).exits(0);
    holdfast.run(&["dismiss", "api", "Merge PR 1"]).exits(4).complains("no longer");
    let pending = &holdfast.board().named("api").unwrap()["summary"]["pending"].clone();
    assert!(mentions(&pending[0]["text"], "PR 12"), "{pending}");
}
