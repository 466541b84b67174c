//! `send` types only what is still wanted, and says truly what became of it.

use holdfast_testkit::matrix::Player;
use holdfast_testkit::{Claude, Sandbox, Signal, Terminal, Tmux, Turn, wait_until};

use crate::chat::Chat;

#[test]
fn a_command_that_opens_a_menu_or_starts_a_conversation_is_delivered() {
    let sandbox = Sandbox::new();
    let chat = Chat::start(&sandbox, Player::Claude);
    for command in ["/usage", "/model", "/clear"] {
        let sent = chat.run(&["send", "api", command, "--wait", "--json"]).json();
        assert_eq!(sent["outcome"], "delivered", "{command}");
        if command != "/clear" {
            chat.run(&["answer", "api", "--cancel", "--ask", &chat.wait_ask("dialog")]);
        }
    }
}

#[test]
fn invisible_characters_do_not_hide_a_shell_command_and_a_path_is_no_command() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let pane = Tmux::new(&sandbox).session("api");
    let claude = Claude::start(&pane);
    holdfast.wait_status(claude.process, "idle");
    for lead in ["\u{feff}", "\u{200b} ", "\u{2060}\n", "\u{3000}"] {
        holdfast.run(&["send", "api", &format!("{lead}!ls")]).exits(5).complains("`!`");
    }

    // A draft that one of those had stranded would get this refused.
    sandbox.model().on("/tmp/foo", [Turn::say("Looked.")]);
    let sent = holdfast.json(&["send", "api", "/tmp/foo has the log"]);
    assert_eq!(sent["outcome"], "delivered");
}

#[test]
fn a_send_that_timed_out_is_never_typed() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let pane = Tmux::new(&sandbox).session("api");
    let claude = Claude::start(&pane);
    holdfast.wait_status(claude.process, "idle");
    let watcher = holdfast.role("watcher").process;

    watcher.signal(Signal::STOP);
    let late = holdfast.run(&["send", "api", "Too late", "--wait", "--timeout", "1s"]);
    watcher.try_signal(Signal::CONT);
    assert!(!late.status.success(), "{late}");
    late.complains("nothing was typed");

    holdfast.wait_status(claude.process, "idle");
    sandbox.model().on("In time", [Turn::say("Taken.")]);
    holdfast.run(&["send", "api", "In time"]).exits(0);
    assert!(!pane.wait_text("Taken.").contains("Too late"));
}

#[test]
fn a_send_whose_role_dies_says_what_is_known_of_the_typing() {
    for (role, verdict) in [("publisher", "it was typed"), ("watcher", "not known whether")] {
        let sandbox = Sandbox::new();
        let holdfast = sandbox.holdfast();
        let pane = Tmux::new(&sandbox).session("api");
        let claude = Claude::start(&pane);
        holdfast.wait_status(claude.process, "idle");
        let victim = holdfast.role(role).process;

        // The role dies as Enter is pressed, so after the paste and before any reply.
        let hook = format!("run-shell 'kill -KILL {}'", victim.pid);
        Tmux::new(&sandbox).run(&["set-hook", "-g", "after-send-keys", &hook]);
        let sent = holdfast.run(&["send", "api", "Carry on"]);
        wait_until("the role to have died", || !victim.is_alive());
        sent.exits(1).complains(verdict);
    }
}
