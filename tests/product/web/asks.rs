//! Asks, drafts and notices through the web API, with the real Claude Code.

use std::time::{Duration, Instant};

use holdfast_testkit::{Claude, Key, Sandbox, Terminal, Tmux, Turn, Value, json, wait_for};

use super::Server;
use crate::support::{answer, question, text, wait_ask};

/// A dialog ignores keys for a moment after it opens, and nothing shows when that is over.
const PRESS_AGAIN_AFTER: Duration = Duration::from_secs(2);

fn asks_are_whole_and_take_boxes_with_words(control: &str) {
    let sandbox = Sandbox::new();
    if control == "native" {
        sandbox.holdfast().run(&["integrate", "claude"]).exits(0);
    }
    let pane = Tmux::new(&sandbox).session("api");
    let claude = Claude::start(&pane);
    sandbox.holdfast().wait_row(claude.process, control, |row| row["control"] == control);
    let server = Server::start(&sandbox);
    let asking = |text, several| {
        let questions = [question(text, ["Linux", "BSD", "macOS"], several)];
        Turn::call("AskUserQuestion", json!({ "questions": questions }))
    };
    let long =
        "a line that is as long as a line of code is apt to be, or a little longer\n".repeat(80);
    let (file, command) = (sandbox.project().join("a.txt"), format!("cat >b.txt <<END\n{long}END"));
    let turns = [
        asking("Which platforms?", true),
        asking("Which others?", true),
        asking("Which one?", false),
        Turn::call("Write", json!({ "file_path": file, "content": format!("{long}last\n") })),
        Turn::call("Edit", json!({ "file_path": file, "old_string": "last", "new_string": long })),
        Turn::bash(&command, "Copy it"),
    ];
    claude.prompt("Port it", turns);
    let next = |part| wait_ask(&sandbox, claude.process, part);
    let both = |ask: &Value| {
        let body = json!({ "ask": ask["id"], "positions": [3], "text": "Plan 9" });
        server.reply("POST /api/sessions/api/answer", body)
    };

    // A box that was ticked in the terminal is not part of the answer.
    let ask = next("Which platforms?");
    // The plugin tells of the ask before its dialog is drawn, and until then a key goes to the input box.
    pane.wait_text("[ ] BSD");
    let mut pressed: Option<Instant> = None;
    let tick = || {
        if pressed.is_none_or(|at| at.elapsed() > PRESS_AGAIN_AFTER) {
            let has_draft = pane.screen().contains("clear your message");
            pane.press(if has_draft { Key::Ctrl('u') } else { Key::Char('2') });
            pressed = Some(Instant::now());
        }
        pane.screen()
    };
    wait_for("a ticked box", tick, |screen| screen.contains("[✔]"));
    assert_eq!(both(&ask)["notice"], "Answered api: macOS, Plan 9");
    pane.wait_text("→ macOS, Plan 9");
    answer(&sandbox, &next("Which others?"), &["linux,bsd", "--text", "2 more"]).exits(0);
    pane.wait_text("→ Linux, BSD, 2 more");
    let ask = next("Which one?");
    let refusal = "This ask takes an option or your own words, not both; nothing was typed";
    assert_eq!(both(&ask)["error"]["notice"], refusal);
    answer(&sandbox, &ask, &["bsd"]).exits(0);

    let added: String = long.lines().map(|line| format!("+{line}\n")).collect();
    for (part, field, whole) in
        [("Write: ", "detail", &long), ("Edit: ", "detail", &added), ("Bash: ", "text", &command)]
    {
        let ask = next(part);
        assert!(text(&ask[field]).contains(whole) && ask["cut"] == false, "{ask}");
        answer(&sandbox, &ask, &["yes"]).exits(0);
    }
}

#[test]
fn by_keys_asks_are_whole_and_take_boxes_with_words() {
    asks_are_whole_and_take_boxes_with_words("keys");
}

#[test]
fn through_the_plugin_asks_are_whole_and_take_boxes_with_words() {
    asks_are_whole_and_take_boxes_with_words("native");
}

#[test]
fn a_draft_is_shown_and_is_erased_only_if_it_is_the_one_that_was_shown() {
    let sandbox = Sandbox::new();
    let pane = Tmux::new(&sandbox).session("api");
    let claude = Claude::start(&pane);
    sandbox.holdfast().wait_status(claude.process, "idle");
    let server = Server::start(&sandbox);
    let get = |path: &str| server.reply(&format!("GET /api/{path}"), json!({}));
    let wait_draft = |draft: Value| {
        wait_for("the draft", || get("sessions/api/draft"), |it| *it == json!({ "text": draft }))
    };
    let clear = |expected| {
        server.reply("POST /api/sessions/api/clear-draft", json!({ "expected": expected }))
    };
    wait_draft(Value::Null);
    pane.paste("half a <b>thought");
    wait_draft("half a <b>thought".into());

    sandbox.model().on("alpha", [Turn::say("Heard.")]);
    let queued = ["alpha", "bravo"].map(|text| {
        server.reply("POST /api/send", json!({ "session": "api", "text": text, "queue": true }))
    });
    assert!(text(&queued[0]["message"]).ends_with(text(&queued[0]["id"])));
    assert_eq!(queued[0]["notice"], "Queued for api");
    let listed =
        wait_for("an obstacle", || get("queue"), |it| it["queue"][0]["obstacle"] == "draft");
    assert_eq!(listed["queue"][0]["notice"], "A draft is in its input box");
    assert_eq!(listed["queue"][1]["notice"], "It is behind an earlier prompt");
    let cancel = format!("POST /api/queue/{}/cancel", text(&queued[1]["id"]));
    assert_eq!(server.reply(&cancel, json!({}))["notice"], "The prompt for api is cancelled");

    pane.paste(", and more");
    wait_draft("half a <b>thought, and more".into());
    let refusal = &clear("half a <b>thought")["error"];
    assert_eq!(refusal["notice"], "Its input box now holds other text; nothing was typed");
    assert_eq!(clear("half a <b>thought, and more")["notice"], "Cleared the draft in api");
    pane.wait_text("Heard.");
    wait_draft(Value::Null);

    sandbox.configure("[notify]\ncomand = 1");
    let board =
        wait_for("a warning", || get("board"), |it| it["health"]["warnings"][0].is_object());
    let warning = &board["health"]["warnings"][0];
    assert!(text(&warning["notice"]).ends_with("the unknown setting “notify.comand” is ignored"));
}
