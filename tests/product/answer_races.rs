//! Answers to start-up dialogs, and answers that come just after another was given in the terminal.

use std::fs;

use holdfast_testkit::matrix::Player;
use holdfast_testkit::{
    Agent, Gate, Key, Sandbox, Terminal, Tmux, Turn, quoted, system_program, write_script,
};

use crate::chat::Chat;
use crate::support::{mentions, text};

/// Starts the agent in a folder that it does not trust yet, and chooses `choice` in its dialog.
fn answer_trust_dialog<'a>(sandbox: &'a Sandbox, player: Player, choice: &str) -> Chat<'a> {
    let folder = sandbox.home().join("untrusted");
    fs::create_dir_all(&folder).unwrap();
    sandbox.shell(&folder, "git init -q");
    let pane = Tmux::new(sandbox).session("api");
    pane.enter(&format!("cd {}", folder.display()));
    pane.launch(&player.command(sandbox));
    let chat = Chat { player, pane, sandbox, holdfast: sandbox.holdfast() };
    let row = chat.wait_row("the dialog", |row| row["ask"]["options"][1].is_object());
    chat.run(&["answer", "api", choice, "--ask", text(&row["ask"]["id"])]);
    chat
}

fn is_trusted_by_an_answer(player: Player, choice: &str) {
    let sandbox = player.sandbox();
    let chat = answer_trust_dialog(&sandbox, player, choice);
    chat.wait_row("an idle agent", |row| row["status"] == "idle");
}

#[test]
fn codex_s_trust_dialog_is_answered() {
    is_trusted_by_an_answer(Player::Other(Agent::Codex), "1");
}

#[test]
fn claude_s_trust_dialog_is_answered_with_its_second_option() {
    is_trusted_by_an_answer(Player::Claude, "yes");
}

#[test]
fn kimi_s_trust_dialog_is_declined() {
    let sandbox = Agent::Kimi.sandbox();
    let chat = answer_trust_dialog(&sandbox, Player::Other(Agent::Kimi), "2");
    chat.holdfast.wait_board("no agent", |board| {
        board.named("api").is_none_or(|row| row["agent"].is_null())
    });
}

/// Puts a `tmux` on the path which, just before Holdfast's next key, presses the key that the file
/// `earlier` names, and lets the number of seconds pass that follows it there.
fn install_racing_tmux(sandbox: &Sandbox) {
    let (tmux, earlier) = (quoted(system_program("tmux")), quoted(sandbox.root().join("earlier")));
    let script = format!(
        r#"#!/bin/bash
if [[ " $* " == *" send-keys "* && -e {earlier} ]]; then
    read -r key seconds <{earlier}
    rm {earlier}
    {tmux} "${{@:1:$#-1}}" "$key"
    sleep "$seconds"
fi
exec {tmux} "$@"
"#
    );
    write_script(&sandbox.root().join("bin/tmux"), &script);
}

/// Each race has the key and the lead of the answer in the terminal, our answer, and whether the command runs.
fn loses_each_race(player: Player, races: &[(&str, &str, bool)]) {
    let sandbox = player.sandbox().by_keys();
    let chat = Chat::start(&sandbox, player);
    install_racing_tmux(&sandbox);
    for (round, &(earlier, ours, runs)) in races.iter().enumerate() {
        let (prompt, file) = (format!("Make file {round}"), format!("file-{round}"));
        chat.prompt(&prompt, [player.guarded_command(&format!("touch {file}"))]);
        let row = chat.wait_row("the ask", |row| {
            row["ask"]["options"][1].is_object() && mentions(&row["ask"]["text"], &file)
        });
        fs::write(sandbox.root().join("earlier"), earlier).unwrap();
        let late = chat.holdfast.run(&["answer", "api", ours, "--ask", text(&row["ask"]["id"])]);
        assert_eq!(late.stdout, "", "{earlier}\n{}", chat.pane.screen());
        late.exits(1).complains("answered elsewhere");
        chat.wait_row("the turn's end", |row| row["status"] == "idle");
        assert_eq!(sandbox.project().join(file).exists(), runs);
    }
    // A stray key would be a draft, and keep this prompt out.
    chat.prompt("Go on", [Turn::say("Going on.")]);
    chat.wait_reply("Going on.");
    assert_eq!(chat.requests().last().unwrap(), "Go on");
}

#[test]
fn an_answer_to_claude_that_comes_second_says_so_and_leaves_no_key_behind() {
    let races = [("1 0", "no", true), ("1 0.3", "no", true), ("4 0", "yes", false)];
    loses_each_race(Player::Claude, &races);
}

#[test]
fn an_answer_to_codex_that_comes_second_says_so_and_leaves_no_key_behind() {
    loses_each_race(Player::Other(Agent::Codex), &[("y 0", "no", true)]);
}

#[test]
fn neither_a_late_key_nor_a_draft_leaves_claude_s_next_dialog_stuck() {
    let sandbox = Sandbox::new().by_keys();
    let chat = Chat::start(&sandbox, Player::Claude);
    install_racing_tmux(&sandbox);
    let gate = Gate::default();
    let touch = |file: &str| Player::Claude.guarded_command(&format!("touch {file}"));
    chat.prompt("Make files", [touch("first"), touch("second"), touch("third").held_by(&gate)]);
    let answer = |file: &str, has_options: bool, choice: &str, earlier: Option<&str>| {
        let row = chat.wait_row(file, |row| {
            mentions(&row["ask"]["text"], file)
                && row["ask"]["options"][1].is_object() == has_options
        });
        earlier.inspect(|keys| fs::write(sandbox.root().join("earlier"), keys).unwrap());
        chat.holdfast.run(&["answer", "api", choice, "--ask", text(&row["ask"]["id"])])
    };
    answer("first", true, "no", Some("1 0")).exits(1).complains("answered elsewhere");
    answer("second", true, "yes", None).exits(0);

    chat.pane.press(Key::Char('x'));
    chat.pane.wait_text("x\n───");
    gate.open();
    answer("third", false, "yes", None).exits(5).complains("a draft is in its input box");
    chat.pane.press(Key::Ctrl('u'));
    answer("third", true, "yes", None).exits(0);
    chat.wait_row("the turn's end", |row| row["status"] == "idle");
    assert!(["first", "second", "third"].iter().all(|file| sandbox.project().join(file).exists()));
}
