//! Every prompt goes through the queue, however it is sent.

use holdfast_testkit::matrix::Player;
use holdfast_testkit::{Sandbox, Signal, Terminal, Turn, Value, wait_for, wait_until};

use crate::chat::Chat;
use crate::support::{mentions, text};
use crate::waking::prompted;

fn wait_listed(chat: &Chat, prompt: &str) -> Value {
    let find = || {
        let listed = chat.holdfast.json(&["queue", "ls"])["queue"].take();
        listed
            .as_array()
            .unwrap()
            .iter()
            .find(|one| one["text"] == prompt)
            .cloned()
            .unwrap_or_default()
    };
    wait_for(prompt, find, Value::is_object)
}

#[test]
fn a_sleeping_session_takes_a_prompt_that_waits_or_is_raw_and_none_whose_caller_has_gone() {
    let sandbox = Sandbox::new();
    let chat = prompted(&sandbox, Player::Claude, "", "");
    chat.run(&["sleep", "api"]);
    sandbox.model().on("Waited", [Turn::say("Heard it.")]);
    assert_eq!(
        chat.run(&["send", "api", "Waited", "--wait", "--json"]).json()["outcome"],
        "delivered"
    );
    chat.wait_reply("Heard it.");

    chat.run(&["sleep", "api"]);
    // The terminal's server is stopped, so the agent cannot wake until the caller has gone.
    let server = holdfast_testkit::Tmux::new(&sandbox).process();
    server.signal(Signal::STOP);
    let interrupted = chat.holdfast.spawn(&["send", "api", "Never"]);
    wait_listed(&chat, "Never");
    interrupted.process().signal(Signal::INT);
    chat.wait_queue("");
    server.signal(Signal::CONT);
    sandbox.model().on("Last", [Turn::say("Heard the last.")]);
    chat.run(&["send", "api", "Last", "--wait"]);
    chat.wait_reply("Heard the last.");
    assert_eq!(chat.requests(), ["Hello", "Waited", "Last"]);

    chat.run(&["sleep", "api"]);
    chat.holdfast.run(&["send", "api", "!touch ran"]).exits(5).complains("--raw");
    chat.holdfast.run(&["send", "api", "!touch ran", "--raw"]).exits(0);
    wait_until("the command to run", || sandbox.project().join("ran").exists());
}

#[test]
fn a_caller_that_waits_keeps_its_place_through_restarts_and_can_be_cancelled() {
    let sandbox = Sandbox::new();
    let chat = Chat::start(&sandbox, Player::Claude);
    let gate = chat.begin_turn("Take a while");
    let wait =
        |word| (chat.holdfast.spawn(&["send", "api", word, "--wait"]), wait_listed(&chat, word));
    let ((kept, _), (cancelled, listed)) = (wait("waited"), wait("never"));
    chat.queue("limit-test");
    chat.run(&["queue", "cancel", text(&listed["id"])]);
    cancelled.finish().exits(5).complains("cancelled; nothing was typed");
    for role in ["watcher", "publisher"] {
        chat.holdfast.kill_and_recover(role);
        chat.wait_queue("waited queued, limit-test queued");
    }
    gate.open();
    kept.finish().exits(0);
    chat.wait_reply("Heard limit-test.");
    assert_eq!(chat.requests(), ["Take a while", "waited", "limit-test"]);
}

#[test]
fn a_prompt_that_is_behind_a_draft_or_held_makes_its_row_need_the_user() {
    let sandbox = Sandbox::new().by_keys();
    let chat = Chat::start(&sandbox, Player::Claude);
    chat.pane.paste("half a thought");
    chat.pane.wait_text("half a thought");
    chat.queue("alpha");
    let row = chat.wait_row("the draft", |row| {
        mentions(&row["stalled_prompt"], "a draft is in its input box")
    });
    assert_eq!((&row["obstacle"], &row["prompt_pending"]), (&"draft".into(), &Value::Null));
    assert!(chat.run(&["ls"]).stdout.contains("a prompt waits: a draft"));
    chat.run(&["keys", "api", "C-u"]);
    chat.wait_reply("Heard alpha.");
    chat.wait_row("no trouble", |row| row["stalled_prompt"].is_null() && row["obstacle"].is_null());

    let _never_opened = chat.begin_turn("Take for ever");
    chat.queue("bravo");
    chat.run(&["interrupt", "api"]);
    chat.wait_row("the hold", |row| {
        row["stalled_prompt"] == "a prompt is held: the turn before it was interrupted"
    });

    // A retried prompt that the input box holds already is sent from there.
    chat.pane.paste("bravo");
    chat.pane.wait_text("❯\u{a0}bravo");
    chat.run(&["queue", "retry", "bravo"]);
    chat.wait_reply("Heard bravo.");
    assert_eq!(
        chat.requests().iter().filter(|one| one.contains("bravo")).collect::<Vec<_>>(),
        ["bravo"]
    );
}

#[test]
fn a_prompt_in_mid_turn_is_listed_once_and_a_shell_command_and_an_exit_are_delivered() {
    let sandbox = Sandbox::new();
    let chat = Chat::start(&sandbox, Player::Claude);
    let gate = chat.begin_turn("Take a while");
    sandbox.model().on("Meanwhile", [Turn::say("Heard that too.")]);
    chat.run(&["send", "api", "Meanwhile", "--now"]);
    gate.open();
    chat.wait_reply("Heard that too.");
    assert_eq!(chat.requests(), ["Take a while", "Meanwhile"]);

    for command in ["!echo hello", "/exit"] {
        let sent =
            chat.holdfast.send_after_turn(&["api", command, "--raw", "--json"]).exits(0).json();
        assert_eq!(sent["outcome"], "delivered", "{command}");
    }
}
