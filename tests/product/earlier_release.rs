//! This build beside a real earlier release, which `tests/upgrade` builds before it runs these.

use std::path::PathBuf;

use holdfast_testkit::matrix::Player;
use holdfast_testkit::{
    Finished, Gate, Process, Pty, Running, Sandbox, Signal, Terminal, Tmux, Turn, Value,
    eventually, quoted, run, wait_for, wait_until,
};

use crate::chat::Chat;
use crate::support::text;

/// `holdfast`, `keeper` or `reader` of the earlier release.
fn program(name: &str) -> PathBuf {
    let folder = std::env::var_os("HOLDFAST_EARLIER").expect("run this with `tests/upgrade`");
    PathBuf::from(folder).join(name)
}

#[track_caller]
fn earlier(sandbox: &Sandbox, args: &[&str]) -> Finished {
    run(sandbox.command(program("holdfast")).args(args))
}

#[track_caller]
fn launch(terminal: &Pty<'_>, name: &str, arguments: &str) -> Process {
    let process = terminal.launch(&format!("{} {arguments}", quoted(program(name))));
    eventually("the program to take the terminal", || {
        process.has_raw_terminal().then_some(()).ok_or_else(|| terminal.screen())
    });
    process
}

/// A real Claude Code in mid-turn, with all that the earlier release can store about it.
struct Work<'a> {
    chat: Chat<'a>,
    turn: Gate,
    /// The row as the earlier release showed it.
    row: Value,
    /// The first release had no queue and no pins.
    has_queue: bool,
}

impl<'a> Work<'a> {
    fn begin(sandbox: &'a Sandbox) -> Self {
        let wait_status = |status: &str| {
            let show = || earlier(sandbox, &["show", "api", "--json"]);
            let holds =
                |shown: &Finished| shown.status.success() && shown.json()["status"] == status;
            wait_for(status, show, holds).json()
        };
        let (player, pane) = (Player::Claude, Tmux::new(sandbox).session("api"));
        earlier(sandbox, &["service", "start"]).exits(0);
        pane.launch(&player.command(sandbox));
        player.wait_ready(&pane);
        wait_status("idle");
        let turn = Gate::default();
        sandbox.model().on("Begin", [Turn::say("That is done.").held_by(&turn)]);
        earlier(sandbox, &["send", "api", "Begin"]).exits(0);
        wait_status("working");

        let record =
            ["pr", "set", "api", "acme/api#12", "--status", "active", "--context", "Login"];
        earlier(sandbox, &record).exits(0);
        let has_queue = earlier(sandbox, &["help", "queue"]).status.success();
        if has_queue {
            earlier(sandbox, &["pin", "api"]).exits(0);
            for word in ["alpha", "bravo"] {
                sandbox.model().on(word, [Turn::say(&format!("Heard {word}."))]);
                earlier(sandbox, &["send", "api", word, "--queue", "--id", word]).exits(0);
            }
        }
        let chat = Chat { player, pane, sandbox, holdfast: sandbox.holdfast() };
        Work { chat, turn, row: wait_status("working"), has_queue }
    }

    /// Asserts that this build's service has it all, and carries on with it.
    fn finish(self) {
        let chat = &self.chat;
        let row = chat.wait_row("the same turn", |row| row["status"] == "working");
        assert_eq!((&row["id"], &row["pinned"]), (&self.row["id"], &self.has_queue.into()));
        let record = &chat.holdfast.json(&["pr", "ls"])["prs"][0];
        assert_eq!((&record["number"], text(&record["context"])), (&12.into(), "Login"));
        self.turn.open();
        if self.has_queue {
            chat.wait_reply("Heard bravo.");
            chat.wait_queue("alpha delivered, bravo delivered");
        }
        chat.prompt("Last", [Turn::say("Heard the last.")]);
        chat.wait_reply("Heard the last.");
        let queued: &[&str] = if self.has_queue { &["alpha", "bravo"] } else { &[] };
        assert_eq!(chat.requests(), [&["Begin"], queued, &["Last"]].concat());
    }
}

#[test]
#[ignore = "needs an earlier release: run tests/upgrade"]
fn this_build_takes_over_from_the_running_release_and_its_clients_stay() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let work = Work::begin(&sandbox);
    earlier(&sandbox, &["new", "-d", "shell", "--", "sh", "-c", "echo before; cat"]).exits(0);
    let (attached, board) = (Pty::open(&sandbox), Pty::open(&sandbox));
    let clients = [launch(&attached, "holdfast", "attach shell"), launch(&board, "holdfast", "")];
    attached.wait_text("before");
    board.wait_text("api");
    let events = Running::start(sandbox.command(program("holdfast")).arg("events"));
    events.wait_json_line("the first event", |_| true);

    let refused = holdfast.run(&["send", "api", "Never"]).exits(1);
    // The first release refuses an earlier step of `send`, in its own words.
    let cause = if work.has_queue { "protocol 2, and the service 1" } else { "is older" };
    refused.complains(cause).complains("`holdfast service restart`");
    holdfast.run(&["service", "restart"]).exits(0);
    let refused = earlier(&sandbox, &["send", "api", "Never"]).exits(1);
    refused.complains("protocol 1, and the service 2").complains("upgrade this program");

    assert!(holdfast.held("shell").capture().contains("before"));
    eventually("keys to reach the shell again", || {
        attached.write("after\r");
        let captured = holdfast.held("shell").capture();
        if captured.contains("after") { Ok(()) } else { Err(captured) }
    });
    attached.wait_text("after");
    holdfast.hold_shell("newcomer");
    board.wait_text("newcomer");
    wait_until("the new row's event", || events.stdout().contains("newcomer"));
    assert!(clients.iter().all(|client| client.is_alive()));
    work.finish();
}

#[test]
#[ignore = "needs an earlier release: run tests/upgrade"]
fn the_state_folder_of_the_stopped_release_opens_whole() {
    let sandbox = Sandbox::new();
    let work = Work::begin(&sandbox);
    earlier(&sandbox, &["service", "stop"]).exits(0);
    sandbox.holdfast().start();
    work.finish();
}

#[test]
#[ignore = "needs an earlier release: run tests/upgrade"]
fn the_examples_of_the_release_run_on_this_crate() {
    let sandbox = Sandbox::new();
    let chat = Chat::start(&sandbox, Player::Claude);
    assert_eq!(run(&mut sandbox.command(program("reader"))).exits(0).stdout, "api is idle\n");

    let folder = quoted(chat.sandbox.home().join("keeper"));
    let first = Pty::open(&sandbox);
    let keeper = launch(&first, "keeper", &folder);
    assert_eq!(first.output_of("word=kept; echo set"), "set");
    keeper.signal(Signal::KILL);
    wait_until("the keeper to end", || !keeper.is_alive());
    let second = Pty::open(&sandbox);
    launch(&second, "keeper", &folder);
    assert_eq!(second.output_of("echo $word"), "kept");
}
