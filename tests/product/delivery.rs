//! `send` types only what is still wanted, and says truly what became of it.

use std::fs;

use holdfast_testkit::matrix::Player;
use holdfast_testkit::{Agent, Claude, Sandbox, Signal, Terminal, Tmux, Turn, wait_until};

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

/// Sends `/new` and then a prompt to an agent whose `file` holds a slow `hook` of the user's own.
fn a_prompt_follows_a_slow_new_conversation(agent: Agent, file: &str, hook: &str) {
    let sandbox = agent.sandbox();
    let file = sandbox.home().join(file);
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, hook).unwrap();
    let chat = Chat::start(&sandbox, Player::Other(agent));
    chat.prompt("The old topic", [Turn::say("Noted.")]);
    chat.wait_reply("Noted.");

    let sent = chat.run(&["send", "api", "/new", "--wait", "--json"]).json();
    assert_eq!(sent["outcome"], "delivered");
    chat.prompt("Begin again", [Turn::say("Begun.")]);
    chat.wait_reply("Begun.");
    let request = sandbox.model().request_for("Begin again").unwrap();
    assert!(!request.body.to_string().contains("The old topic"), "it went to the old conversation");
}

#[test]
fn kimi_gets_the_prompt_after_a_slow_new_in_the_new_conversation() {
    let hook = "[[hooks]]\nevent = 'SessionStart'\ncommand = 'sleep 4'\n";
    a_prompt_follows_a_slow_new_conversation(Agent::Kimi, ".kimi-code/config.toml", hook);
}

#[test]
fn pi_gets_the_prompt_after_a_slow_new_in_the_new_conversation() {
    let hook = "export default (pi) =>
        pi.on('session_before_switch', () => new Promise((done) => setTimeout(done, 4000)));";
    a_prompt_follows_a_slow_new_conversation(Agent::Pi, ".pi/agent/extensions/slow.js", hook);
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
