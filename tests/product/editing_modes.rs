//! Typing into agents that are set to edit as vim does, or whose Enter key is rebound.

use std::fs;

use holdfast_testkit::matrix::Player;
use holdfast_testkit::matrix::sweep::{Script, prompt};
use holdfast_testkit::{Agent, Key, Sandbox, Terminal, Tmux, Turn, Value, json, wait_for};

use crate::chat::Chat;
use crate::web::drafts::clear_draft;

fn change_json(sandbox: &Sandbox, file: &str, change: impl FnOnce(&mut Value)) {
    let path = sandbox.home().join(file);
    let mut settings: Value = fs::read_to_string(&path).unwrap().parse().unwrap();
    change(&mut settings);
    fs::write(path, settings.to_string()).unwrap();
}

fn add_to_codex_config(sandbox: &Sandbox, tables: &str) {
    let path = sandbox.home().join(".codex/config.toml");
    fs::write(&path, fs::read_to_string(&path).unwrap() + tables).unwrap();
}

/// Starts the agent without waiting for its usual hints, which vim mode replaces.
fn start_in_insert_mode(sandbox: &Sandbox, player: Player) -> Chat<'_> {
    sandbox.holdfast().run(&["integrate", player.name()]).exits(0);
    let pane = Tmux::new(sandbox).session("api");
    pane.resize(80, 24);
    pane.launch(&player.command(sandbox));
    pane.wait_text("INSERT");
    let chat = Chat { player, pane, sandbox, holdfast: sandbox.holdfast() };
    chat.wait_row("an idle agent", |row| {
        row["status"] == "idle" && row["identity"]["verified"] == true
    });
    chat
}

fn enter_normal_mode(chat: &Chat<'_>) {
    let is_inserting = |screen: &String| screen.replace("for INSERT", "").contains("INSERT");
    if is_inserting(&chat.pane.screen()) {
        chat.pane.press(Key::Escape);
    }
    wait_for("normal mode", || chat.pane.screen(), |screen| !is_inserting(screen));
}

fn is_steered_in_vim_mode(sandbox: &Sandbox, player: Player, exit: &str) {
    let chat = start_in_insert_mode(sandbox, player);
    let _never_opened = chat.begin_turn("Take for ever");
    chat.run(&["interrupt", "api"]);
    chat.wait_row("the turn's end", |row| row["status"] == "idle");

    // The interrupt has left it in normal mode. This draft is taller than Claude Code's box.
    chat.pane.paste(&format!("{} draft", prompt(Script::Latin, 490, 2, 0)));
    chat.pane.wait_text("draft");
    chat.holdfast.run(&["send", "api", "Too early"]).exits(5).complains("draft");
    clear_draft(sandbox, "api");
    enter_normal_mode(&chat);
    chat.prompt("dd is text here", [Turn::say("So it is.")]);
    chat.wait_reply("So it is.");
    assert_eq!(chat.requests().last().unwrap(), "dd is text here");

    enter_normal_mode(&chat);
    chat.holdfast.send_after_turn(&["api", exit]);
    chat.holdfast.wait_board("no agent", |board| {
        board.named("api").is_none_or(|row| row["agent"].is_null())
    });
}

#[test]
fn claude_is_interrupted_cleared_prompted_and_exited_in_vim_mode() {
    let sandbox = Sandbox::new().by_keys();
    change_json(&sandbox, ".claude/settings.json", |all| all["editorMode"] = json!("vim"));
    is_steered_in_vim_mode(&sandbox, Player::Claude, "/exit");
}

#[test]
fn codex_is_interrupted_cleared_prompted_and_exited_in_vim_mode() {
    let sandbox = Agent::Codex.sandbox().by_keys();
    add_to_codex_config(&sandbox, "\n[tui]\nvim_mode_default = true\n");
    is_steered_in_vim_mode(&sandbox, Player::Other(Agent::Codex), "/quit");
}

#[test]
fn gemini_is_interrupted_cleared_prompted_and_exited_in_vim_mode() {
    let sandbox = Agent::Gemini.sandbox();
    change_json(&sandbox, ".gemini/settings.json", |all| all["general"]["vimMode"] = json!(true));
    is_steered_in_vim_mode(&sandbox, Player::Other(Agent::Gemini), "/quit");
}

#[test]
fn claude_gets_its_prompt_though_enter_starts_a_new_line() {
    let sandbox = Sandbox::new().by_keys();
    let bind = |bindings: Value| {
        let file = json!({ "bindings": [{ "context": "Chat", "bindings": bindings }] });
        fs::write(sandbox.home().join(".claude/keybindings.json"), file.to_string()).unwrap();
    };
    bind(json!({ "enter": "chat:newline", "meta+enter": "chat:submit" }));
    let chat = Chat::start(&sandbox, Player::Claude);
    chat.prompt("Run the tests", [Turn::say("They pass.")]);
    chat.wait_reply("They pass.");
    assert_eq!(chat.requests(), ["Run the tests"]);
    let menu = chat.open_menu();
    chat.run(&["answer", "api", "--cancel", "--ask", &menu]);
    chat.wait_row("no menu", |row| row["status"] == "idle");

    let gate = chat.begin_turn("Take your time");
    bind(json!({ "escape": null, "ctrl+q": "chat:cancel" }));
    let refused = chat.holdfast.run(&["interrupt", "api"]).exits(5);
    refused.complains("keybindings.json rebinds it; nothing was typed");
    gate.open();
    chat.wait_reply("That is done.");

    bind(json!({ "enter": "chat:newline", "ctrl+x enter": null }));
    let refused = chat.holdfast.run(&["send", "api", "Once more"]).exits(5);
    refused.complains("keybindings.json rebinds it; nothing was typed");
    assert!(!chat.pane.screen().contains("Once more"));
}

#[test]
fn a_prompt_is_refused_before_any_key_where_another_agents_enter_is_rebound() {
    let gemini = r#"[/* mine */ {"command": "input.newline", "keys": ["enter"]}]"#;
    for (name, file, settings) in [
        ("gemini", ".gemini/keybindings.json", gemini),
        ("codex", ".codex/config.toml", "[tui.keymap.composer]\nsubmit = ['ctrl-j']"),
        ("opencode", ".config/opencode/tui.json", r#"{"keybinds": {"input_submit": "ctrl+j"}}"#),
    ] {
        let sandbox = Sandbox::new();
        let path = sandbox.home().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, settings).unwrap();
        // A shell under the agent's name draws its empty input box, and would echo any key.
        let screen = match name {
            "opencode" => r"┃\n┃  Build\n╹▀▀▀▀▀\n",
            "gemini" => r"──────\n > \n──────\n~/project\n",
            _ => r"──────\n› \n──────\n",
        };
        let (program, script) = (sandbox.root().join(name), sandbox.root().join("draw"));
        std::os::unix::fs::symlink(holdfast_testkit::system_program("bash"), &program).unwrap();
        fs::write(&script, format!("printf '{screen}'; while read -r _; do :; done")).unwrap();
        let pane = Tmux::new(&sandbox).session("api");
        let agent = pane.launch(&format!("{} {}", program.display(), script.display()));
        sandbox.holdfast().wait_status(agent, "idle");
        sandbox.holdfast().run(&["send", "api", "Run the tests"]).exits(5).complains(file);
        assert!(!pane.screen().contains("Run the tests"));
    }
}
