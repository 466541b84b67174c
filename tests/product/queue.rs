//! The queue, with the real Claude Code.

use std::fs;

use holdfast_testkit::matrix::Player;
use holdfast_testkit::{
    Gate, Key, Sandbox, StandIn, Terminal, Tmux, Turn, json, steps, wait_until,
};

use crate::chat::Chat;
use crate::support::{agent_in, mentions};

#[test]
fn a_prompt_waits_for_a_draft_and_is_held_by_an_error_a_clear_and_an_exit() {
    let sandbox = Sandbox::new().by_keys();
    let chat = Chat::start(&sandbox, Player::Claude);
    let gate = Gate::default();
    chat.prompt("Fail", vec![Turn::http_error(400).held_by(&gate); 40]);
    chat.queue("alpha");
    gate.open();
    assert!(mentions(&chat.wait_queue("alpha held")[0]["reason"], "error"));
    chat.wait_row("a warning", |row| row["warnings"][0]["code"] == "queue_held");
    // This one was written after the error, and a held prompt keeps nobody waiting.
    chat.queue("bravo");
    chat.wait_reply("Heard bravo.");
    chat.run(&["queue", "cancel", "alpha"]);
    chat.holdfast.run(&["queue", "cancel", "bravo"]).exits(5).complains("too late");

    chat.pane.paste("/clear");
    chat.pane.wait_text("❯\u{a0}/clear");
    chat.queue("charlie");
    let waits =
        || mentions(&chat.holdfast.json(&["queue", "ls", "api"])["queue"][2]["reason"], "draft");
    wait_until("the draft to be the reason", waits);
    chat.pane.press(Key::Enter);
    chat.wait_queue("alpha cancelled, bravo delivered, charlie held");
    chat.run(&["queue", "retry", "charlie"]);
    chat.wait_reply("Heard charlie.");

    let _never_opened = chat.begin_turn("Take for ever");
    chat.queue("delta");
    chat.run(&["kill", "api"]);
    chat.wait_queue("alpha cancelled, bravo delivered, charlie delivered, delta held");
    chat.holdfast.wait_board("a warning", |board| board.warning("queue_held").is_some());
    chat.holdfast.run(&["queue", "retry", "delta"]).exits(5).complains("ended");
}

#[test]
fn a_crash_after_the_paste_goes_on_and_one_before_it_is_uncertain() {
    let sandbox = steps::sandbox().build().by_keys();
    let chat = Chat::start(&sandbox, Player::Claude);
    let crash_at = |point: &str, word: &str| {
        let armed = sandbox.root().join(point);
        fs::write(&armed, "").unwrap();
        chat.queue(word);
        wait_until(point, || !armed.exists());
    };
    crash_at("queue-pasted", "alpha");
    chat.wait_reply("Heard alpha.");
    crash_at("queue-permitted", "bravo");
    chat.queue("charlie");
    chat.wait_queue("alpha delivered, bravo uncertain, charlie queued");
    assert_eq!(chat.requests(), ["alpha"]);
    chat.run(&["queue", "retry", "bravo"]);
    chat.wait_reply("Heard charlie.");
    chat.queue("alpha");
    chat.wait_queue("alpha delivered, bravo delivered, charlie delivered");
    assert_eq!(chat.requests(), ["alpha", "bravo", "charlie"]);
}

#[test]
fn callers_that_wait_take_their_turn_and_one_that_has_gone_types_nothing() {
    let sandbox = Sandbox::new();
    let chat = Chat::start(&sandbox, Player::Claude);
    let gate = chat.begin_turn("Take a while");
    chat.queue("alpha");
    let wait = |word| chat.holdfast.spawn(&["send", "api", word, "--wait"]);
    let (one, two, gone) = (wait("waited"), wait("waited"), wait("never"));
    chat.holdfast.run(&["send", "api", "late", "--wait", "--timeout", "2s"]).exits(124);
    gone.process().kill();
    chat.queue("omega");
    gate.open();
    one.finish().exits(0);
    two.finish().exits(0);
    chat.wait_reply("Heard omega.");
    assert_eq!(chat.requests(), ["Take a while", "alpha", "waited", "waited", "omega"]);
}

#[test]
fn several_sessions_get_one_prompt_each_within_the_limits() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    for agent in ["one", "two"].map(|name| agent_in(&sandbox, name)) {
        agent.prompt("Work");
        holdfast.wait_status(agent.process, "working");
    }
    let names = |args: &[&str]| {
        let results = holdfast.json(&[&["send", "Rebase"], args].concat())["results"].take();
        let mut names: Vec<_> =
            results.as_array().unwrap().iter().map(|one| one["name"].to_string()).collect();
        names.sort();
        names.join(" ")
    };
    assert_eq!(
        names(&["--to", "one", "--to", "two", "--to", "one", "--id", "k"]),
        r#""one" "two""#
    );
    assert_eq!(names(&["--project", "project", "--id", "k"]), r#""one" "two""#);
    holdfast.run(&["send", "--to", "one", "--to", "nobody", "Rebase"]).exits(4);
    holdfast.run(&["send", "one", "--queue", "!rm x"]).exits(5);
    holdfast.run(&["send", "one", "--queue", "--id", "a b", "x"]).exits(2);
    assert_eq!(holdfast.json(&["queue", "ls"])["queue"].as_array().unwrap().len(), 2);
    (1..100).for_each(|_| drop(holdfast.run(&["send", "one", "--queue", "More"]).exits(0)));
    let over = holdfast
        .run(&["send", "--to", "one", "--to", "two", "More", "--json"])
        .exits(5)
        .complains("100");
    assert_eq!(
        [0, 1].map(|at| over.json()["results"][at]["outcome"].take()),
        [json!("refused"), json!("queued")]
    );

    // Another folder of the same name is another project.
    let (twin, pane) = (sandbox.home().join("other/project"), Tmux::new(&sandbox).session("twin"));
    fs::create_dir_all(&twin).unwrap();
    let agent = StandIn::start(&pane);
    let mut entry = agent.registry_entry("busy");
    entry["cwd"] = json!(twin);
    fs::write(&agent.registry_file, entry.to_string()).unwrap();
    holdfast.wait_row(agent.process, "its folder", |row| row["project_path"] == json!(twin));
    holdfast.run(&["send", "--project", "project", "Rebase"]).exits(3).complains("other/project");
    assert_eq!(names(&["--project", twin.to_str().unwrap()]), r#""twin""#);
}
