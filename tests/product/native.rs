//! Steering agents through their own interfaces. `tests/control` runs these checks at full size.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;

use holdfast_testkit::control::absence::{self, Service};
use holdfast_testkit::control::{Place, Steered, queue, races, story, table};
use holdfast_testkit::matrix::Player;
use holdfast_testkit::{
    Agent, Gate, Key, Sandbox, Signal, Terminal, Tmux, Turn, claude_binary, json, wait_until,
};

use crate::chat::Chat;
use crate::support::{agent_in, mentions, text, wait_for_a_fresh_look};

const CLAUDE: Player = Player::Claude;
const CODEX: Player = Player::Other(Agent::Codex);

#[test]
fn claude_is_steered_in_a_bare_terminal() {
    story::play(CLAUDE);
}

#[test]
fn codex_is_steered_in_a_bare_terminal_with_no_set_up() {
    story::play(CODEX);
}

#[test]
fn opencode_is_steered_in_a_bare_terminal() {
    table::row(Player::Other(Agent::Opencode), Place::Pty, false);
}

#[test]
fn pi_is_steered_in_a_bare_terminal() {
    table::row(Player::Other(Agent::Pi), Place::Pty, false);
}

#[test]
fn qwen_is_steered_through_its_files_when_holdfast_has_started_it() {
    table::row(Player::Other(Agent::Qwen), Place::Held, false);
}

#[test]
fn whoever_races_the_terminal_is_told_the_truth() {
    races::run(CODEX, 4);
    races::run_in_subagent(2);
}

#[test]
fn queued_prompts_arrive_once_under_kills_though_the_plugin_is_removed_halfway() {
    queue::run(CLAUDE, 12);
}

#[test]
fn a_frozen_service_approves_nothing_and_keeps_no_dialog_back() {
    absence::play(CLAUDE, Service::Frozen);
}

#[test]
fn a_running_claude_gains_native_control_and_says_why_a_prompt_waits_after_esc() {
    let sandbox = CLAUDE.sandbox();
    let agent = Steered::launch(&sandbox, CLAUDE, Place::Pty, &CLAUDE.command(&sandbox));
    let row =
        agent.wait_row("no control", |row| row["control"] == "none" && row["status"] == "idle");
    assert_eq!(row["control_hint"], "run `holdfast integrate claude`");
    agent.try_run("send", &["Hello"]).exits(5);
    agent.holdfast.run(&["integrate", "claude"]).exits(0);
    agent.wait_row("native control", |row| row["control"] == "native");

    agent.send("Think for ever", &[], [Turn::say("Never.").held_by(&Gate::default())]);
    agent.terminal.wait_text("esc to interrupt");
    agent.terminal.press(Key::Escape);
    agent.wait_idle();
    sandbox.model().on("Afterwards", [Turn::say("Here.")]);
    agent.run("send", &["Afterwards", "--queue"]);
    agent.wait_row("the reason", |row| mentions(&row["stalled_prompt"], "after Esc"));
    agent.terminal.press(Key::Ctrl('u'));
    agent.type_draft("Typed by hand");
    agent.terminal.press(Key::Enter);
    agent.wait_request("Afterwards");
}

#[test]
fn an_ask_that_came_before_the_service_ever_ran_is_answered() {
    let sandbox = CLAUDE.sandbox();
    sandbox.holdfast().run(&["integrate", "claude"]).exits(0);
    let agent = Steered::launch(&sandbox, CLAUDE, Place::Pty, &CLAUDE.command(&sandbox));
    sandbox.model().on("Make a file", [CLAUDE.guarded_command("touch made")]);
    agent.type_draft("Make a file");
    agent.terminal.press(Key::Enter);
    agent.terminal.wait_text(CLAUDE.permission_options()[0]);
    assert!(!agent.holdfast.socket("publisher").exists());
    agent.answer(&agent.wait_ask("touch made"), &["yes"]);
    wait_until("the command", || sandbox.project().join("made").exists());
}

#[test]
fn a_prompt_for_a_suspended_agent_is_refused_and_never_arrives_later() {
    let player = Player::Other(Agent::Pi);
    let sandbox = player.sandbox();
    let agent = Steered::native(&sandbox, player, Place::Pty);
    let pid = agent.row()["agent"]["pid"].as_u64().unwrap() as u32;
    let process = holdfast_testkit::Process::find(pid).unwrap();
    agent.send("First", &[], [Turn::say("One.")]);
    agent.wait_idle();
    process.signal(Signal::STOP);
    agent.try_run("send", &["Too late"]).exits(5);
    process.signal(Signal::CONT);
    agent.send("Second", &[], [Turn::say("Two.")]);
    let page = agent.run("transcript", &["--json"]).json();
    let said = page["messages"].as_array().unwrap().iter().filter(|one| one["role"] == "user");
    assert_eq!(said.map(|one| text(&one["text"])).collect::<Vec<_>>(), ["First", "Second"]);
}

#[test]
fn codex_s_row_follows_a_new_thread_and_a_resume_with_no_screen_to_read() {
    let sandbox = CODEX.sandbox();
    let agent = Steered::native(&sandbox, CODEX, Place::Pty);
    let enter = |line: &str| {
        agent.type_draft(line);
        agent.terminal.press(Key::Enter);
    };
    let first = agent.send("In the first", &[], [Turn::say("One.")]).conversation.unwrap();
    agent.wait_idle();
    enter("/clear");
    agent.wait_row("another thread", |row| row["identity"]["conversation"] != first);
    assert_ne!(agent.send("In the second", &[], [Turn::say("Two.")]).conversation.unwrap(), first);
    agent.wait_idle();
    enter(&format!("/resume {first}"));
    agent.wait_row("the first thread", |row| row["identity"]["conversation"] == first);
    assert_eq!(agent.send("Back again", &[], [Turn::say("Three.")]).conversation.unwrap(), first);
    agent.terminal.wait_text("Three.");
    agent.wait_idle();
    agent.try_run("send", &["/status"]).exits(5).complains("only from its own input box");
}

#[test]
fn a_file_that_is_no_picture_is_refused_before_anything_is_sent() {
    let sandbox = CLAUDE.sandbox();
    std::fs::write(sandbox.project().join("notes.png"), "only words").unwrap();
    let send = |file| sandbox.holdfast().run(&["send", "api", "Look", "--image", file]);
    send("notes.png").exits(2).complains("is not a PNG, JPEG, GIF or WebP picture");
    send("missing.png").exits(1).complains("cannot read the picture");
    send("/dev/zero").exits(2).complains("12 MiB");
}

#[test]
fn a_queued_prompt_outlasts_a_restart_in_a_tmux_that_is_not_watched() {
    let sandbox = CODEX.sandbox();
    let pane = Tmux::at(&sandbox, &sandbox.root().join("private.sock")).session("api");
    Tmux::new(&sandbox).session("watched");
    pane.enter(&CODEX.command(&sandbox));
    let agent = Steered {
        player: CODEX,
        terminal: Box::new(pane),
        holdfast: sandbox.holdfast(),
        sandbox: &sandbox,
    };
    let row = agent.wait_row("a link", |row| row["control"] == "native" && row["status"] == "idle");
    assert_eq!(row["pane"]["kind"], "process");
    let gate = Gate::default();
    agent.send("Take a while", &[], [Turn::say("Done.").held_by(&gate)]);
    sandbox.model().on("Afterwards", [Turn::say("Here.")]);
    agent.run("send", &["Afterwards", "--queue"]);
    agent.holdfast.run(&["service", "restart"]).exits(0);
    agent.wait_row("its turn", |row| row["status"] == "working");
    gate.open();
    agent.wait_request("Afterwards");
}

#[test]
fn an_agent_that_holdfast_starts_has_native_control_with_no_set_up() {
    for (player, program) in [(CLAUDE, claude_binary()), (CODEX, Agent::Codex.program())] {
        let sandbox = player.sandbox();
        sandbox.install(player.name(), program);
        let mut start =
            sandbox.holdfast().command(&["start", "-d", "--in", "held", "--agent", player.name()]);
        holdfast_testkit::run(start.env("MOCK_API_KEY", "dummy")).exits(0);
        sandbox.holdfast().wait_board("native control", |board| {
            board
                .sessions()
                .iter()
                .any(|row| row["control"] == "native" && row["identity"]["verified"] == true)
        });
    }
}

#[test]
fn a_program_that_is_no_agent_gets_no_row_by_polling_and_speaks_for_no_other() {
    let sandbox = Sandbox::new();
    let (agent, holdfast) = (agent_in(&sandbox, "api"), sandbox.holdfast());
    holdfast.wait_status(agent.process, "idle");
    let poll = |version: u32| {
        let state = json!({"pid": agent.process.pid, "status": "working"});
        let body = json!({"version": version, "instance": "i", "sequence": 1, "state": state, "outcomes": {}, "is_closed": false});
        let (mut stream, body) =
            (UnixStream::connect(holdfast.socket("agents")).unwrap(), body.to_string());
        write!(stream, "POST /poll HTTP/1.1\r\ncontent-length: {}\r\n\r\n{body}", body.len())
            .unwrap();
        BufReader::new(stream)
    };
    assert!(poll(2).lines().next().unwrap().unwrap().contains("400"));
    let _held = poll(1);
    wait_until("the link", || holdfast.log("watcher").contains("has a link"));
    wait_for_a_fresh_look(&sandbox);
    let board = holdfast.board();
    assert_eq!(board.sessions().len(), 1, "{board}");
    assert_eq!(board.row(agent.process).unwrap()["control"], "keys");
}

#[test]
fn a_prompt_is_held_and_not_left_waiting_when_codex_loses_the_link_that_verified_it() {
    let sandbox = CODEX.sandbox();
    let agent = Steered::native(&sandbox, CODEX, Place::Tmux);
    let gate = Gate::default();
    agent.send("Take a while", &[], [Turn::say("Done.").held_by(&gate)]);
    sandbox.model().on("Afterwards", [Turn::say("Here.")]);
    agent.run("send", &["Afterwards", "--queue", "--id", "next"]);
    sandbox.configure("[steering]\nnative = false");
    let row = agent.wait_row("keys", |row| row["control"] == "keys");
    assert!(mentions(&row["control_hint"], "native = false"), "{row}");
    gate.open();
    agent.wait_row("the reason", |row| mentions(&row["stalled_prompt"], "no longer be verified"));
    agent.holdfast.run(&["queue", "retry", "next"]).exits(0);
    agent.wait_request("Afterwards");
}

#[test]
fn claude_s_link_is_not_used_once_its_conversation_has_moved_to_a_background_job() {
    let sandbox = CLAUDE.sandbox();
    let chat = Chat::start(&sandbox, CLAUDE);
    chat.prompt("Hello", [Turn::say("Hello to you.")]);
    chat.wait_reply("Hello to you.");
    let pane = chat.wait_row("its pane", |_| true)["pane"]["id"].take();
    Tmux::new(&sandbox).run(&["send-keys", "-t", text(&pane), "Left"]);
    chat.pane.wait_text("describe a task for");
    let row = chat.wait_row("the move", |row| mentions(&row["identity"]["reason"], "background"));
    assert_eq!(row["control"], "keys");
    chat.holdfast.run(&["send", text(&row["id"]), "Lost"]).exits(5);

    sandbox.model().on("Afterwards", [Turn::say("Here.")]);
    chat.run(&["send", text(&row["id"]), "Afterwards", "--queue"]);
    chat.pane.press(Key::Escape);
    chat.wait_model_hears("Afterwards");
}
