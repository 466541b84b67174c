//! The acts that type into an agent, end it or start it, with the real Claude Code.

use holdfast_testkit::matrix::Player;
use holdfast_testkit::{Process, Terminal, Turn, json};

use super::super::page::{CONFIRM, SEND, SESSION_MENU, address, item};
use super::{Act, Extent, Scene, Stage};
use crate::chat::Chat;
use crate::support::{mentions, question, text};

pub fn acts<'c>() -> [Act<Chat<'c>>; 7] {
    [
        ("answer", answer),
        ("clear draft", clear_draft),
        ("send", send),
        ("clear error", clear_error),
        ("interrupt", interrupt),
        ("sleep", sleep),
        ("resume", resume),
    ]
}

fn conversation(stage: &Stage) -> String {
    address(stage.sandbox, "api", "")
}

fn wait_idle(chat: &Chat) {
    chat.wait_row("an idle agent", |row| row["status"] == "idle" && row["queued"] == 0);
}

fn exchange(chat: &Chat, word: &str) {
    wait_idle(chat);
    chat.prompt(word, [Turn::say(&format!("Heard {word}."))]);
    chat.wait_reply(&format!("Heard {word}."));
}

fn answer<'a>(stage: &'a Stage, chat: &'a Chat, word: &'a str) -> Scene<'a> {
    wait_idle(chat);
    let questions = json!({ "questions": [question("Which?", ["One", "Two", "Six"], false)] });
    chat.prompt(word, [Turn::call("AskUserQuestion", questions), Turn::say("Noted.")]);
    chat.wait_ask("question");
    let words = format!("own-{word}");
    let button = format!("{SEND}:text-is('Answer')");
    let typed = words.clone();
    let is_heard = move || {
        chat.sandbox.model().requests().iter().any(|one| one.body.to_string().contains(&words))
    };
    Scene::new(conversation(stage), button, is_heard).typing("#reply", &typed)
}

fn send<'a>(stage: &'a Stage, chat: &'a Chat, word: &'a str) -> Scene<'a> {
    wait_idle(chat);
    let times = move || chat.requests().iter().filter(|request| *request == word).count();
    Scene::new(conversation(stage), format!("{SEND}[aria-label=Send]"), times)
        .typing("#reply", word)
}

fn clear_draft<'a>(stage: &'a Stage, chat: &'a Chat, word: &'a str) -> Scene<'a> {
    wait_idle(chat);
    let draft = format!("half-{word}");
    chat.pane.paste(&draft);
    chat.pane.wait_text(&draft);
    chat.queue(word);
    let button = format!(".obstacle:has-text('{draft}') button");
    Scene::new(conversation(stage), button, move || !chat.pane.screen().contains(&draft))
}

fn clear_error<'a>(stage: &'a Stage, chat: &'a Chat, word: &'a str) -> Scene<'a> {
    wait_idle(chat);
    chat.prompt(word, vec![Turn::http_error(400); 40]);
    chat.wait_row("an error", |row| row["request"] == word && row["error"].is_string());
    let is_clear = || stage.row("api")["error"].is_null();
    Scene::new(conversation(stage), "button:text-is('Clear the error')", is_clear)
}

fn interrupt<'a>(stage: &'a Stage, chat: &'a Chat, word: &'a str) -> Scene<'a> {
    wait_idle(chat);
    let gate = chat.begin_turn(word);
    Scene::new(conversation(stage), "[aria-label=Interrupt]", move || {
        let _never_opened = &gate;
        stage.row("api")["status"] == "idle"
    })
}

fn sleep<'a>(stage: &'a Stage, chat: &'a Chat, word: &'a str) -> Scene<'a> {
    exchange(chat, word);
    let is_asleep = || stage.row("api")["asleep"] == true;
    Scene::new(conversation(stage), item("Sleep"), is_asleep).after(SESSION_MENU)
}

fn resume<'a>(_: &'a Stage, chat: &'a Chat, _: &'a str) -> Scene<'a> {
    let row = chat.wait_row("an agent that has started", |row| {
        row["status"] == "idle" && row["identity"]["verified"] == true
    });
    let id = row["identity"]["conversation"].clone();
    let agent = row["agent"]["pid"].as_u64().and_then(|pid| Process::find(pid.try_into().ok()?));
    chat.run(&["kill", "api"]);
    agent.into_iter().for_each(Process::wait_ended);
    chat.holdfast.wait_board("no row", |board| board.sessions().is_empty());
    let past = format!("#conversation={}", text(&id));
    Scene::new(past, ".composer .primary", move || {
        let board = chat.holdfast.board();
        board.sessions().iter().filter(|row| row["identity"]["conversation"] == id).count()
    })
}

/// The ask is answered elsewhere, and the agent asks for something else.
fn a_standing_grant_lapses(stage: &Stage, chat: &Chat) {
    let commands = ["touch first.txt", "touch second.txt"].map(|it| Turn::bash(it, "Make a file"));
    chat.prompt("Make two files", commands.into_iter().chain([Turn::say("Made.")]));
    let ask = chat.wait_ask("permission");
    let is_granted = || chat.sandbox.project().join("second.txt").exists();
    let scene = Scene::new(conversation(stage), CONFIRM, is_granted);
    stage.assert_lapses(&scene.after(".dock .options button >> nth=1"), || {
        chat.run(&["answer", "api", "yes", "--ask", &ask]);
    });
    let row = chat.wait_row("the second ask", |row| {
        mentions(&row["ask"]["text"], "second.txt") && row["ask"]["options"][1].is_object()
    });
    chat.run(&["answer", "api", "yes", "--ask", text(&row["ask"]["id"])]);
    chat.wait_reply("Made.");
}

fn play(extent: Extent) {
    let sandbox = Player::Claude.sandbox().by_keys();
    let chat = Chat::start(&sandbox, Player::Claude);
    let stage = Stage::open(&sandbox);
    a_standing_grant_lapses(&stage, &chat);
    stage.play(&chat, &acts(), extent);
}

#[test]
fn acts_on_a_conversation_keep_the_rules() {
    play(Extent::Sample);
}

#[test]
#[ignore = "takes minutes"]
fn acts_on_a_conversation_keep_the_rules_under_every_fault() {
    play(Extent::EveryFault);
}
