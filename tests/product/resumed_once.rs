//! A conversation has one agent and keeps its row, whatever is killed and however it is opened again.

use holdfast_testkit::matrix::Player;
use holdfast_testkit::steps::{self, Victim};
use holdfast_testkit::{
    Process, Pty, Sandbox, Terminal, Tmux, Turn, claude_binary, quoted, wait_for,
};

use crate::support::text;
use crate::waking::prompted;

fn agents(sandbox: &Sandbox) -> Vec<Process> {
    let program = claude_binary().canonicalize().ok();
    let is_agent =
        |one: &Process| one.executable() == program && one.command_line().contains("--resume");
    sandbox.processes().into_iter().filter(is_agent).collect()
}

fn survives_kills_at_each_step(victim: Victim) {
    let sandbox = steps::sandbox().build();
    let chat = prompted(&sandbox, Player::Claude, "", "");
    let (holdfast, before) = (chat.holdfast, chat.wait_row("it", |_| true));
    let mut said = vec!["Hello"];
    for (sleep_step, wake_step) in [
        ("sleep-checked", "wake-asked"),
        ("sleep-stored", "wake-queued"),
        ("sleep-signalled", "wake-launched"),
        ("sleep-exited", "wake-verified"),
    ] {
        steps::kill_at(&sandbox, sleep_step, victim, || holdfast.spawn(&["sleep", "api"])).finish();
        let row = chat.wait_row("its row", |_| true);
        if ["sleep-checked", "sleep-stored"].contains(&sleep_step) && row["asleep"] != true {
            assert_eq!(row["status"], "idle", "{sleep_step}");
            // It is refused only while the store is still away.
            wait_for("sleep", || holdfast.run(&["sleep", "api"]).status, |status| status.success());
        }
        chat.wait_row(sleep_step, |row| row["asleep"] == true && row["id"] == before["id"]);

        let reply = format!("Heard {wake_step}.");
        sandbox.model().on(wake_step, [Turn::say(&reply)]);
        let queue = ["send", "api", wake_step, "--queue", "--id", wake_step];
        if !steps::kill_at(&sandbox, wake_step, victim, || holdfast.spawn(&queue))
            .finish()
            .status
            .success()
        {
            chat.run(&queue);
        }
        let row = chat.wait_reply(&reply);
        said.push(wake_step);
        assert_eq!((&row["id"], &row["identity"]), (&before["id"], &before["identity"]));
        assert_eq!(chat.requests(), said);
        assert_eq!(
            Tmux::new(&sandbox).run(&["list-panes", "-a"]).lines().count(),
            2,
            "{wake_step}"
        );
        let delivered: Vec<_> = said[1..].iter().map(|word| format!("{word} delivered")).collect();
        chat.wait_queue(&delivered.join(", "));
    }
    assert_eq!(holdfast.board().warning("cut_off"), None);
}

#[test]
fn sleep_and_waking_survive_the_watcher_s_death_at_each_step() {
    survives_kills_at_each_step(Victim::Watcher);
}

#[test]
#[ignore = "CI plays a sample"]
fn every_victim_at_every_step_of_sleep_and_waking() {
    Victim::ALL.into_iter().for_each(survives_kills_at_each_step);
}

#[test]
fn restoring_and_resuming_after_a_reboot_give_one_agent_in_its_last_mode_in_either_order() {
    let (restore, resume) = (&["snapshot", "restore"][..], &["resume", "--all"][..]);
    for commands in [[restore, resume], [&["resume", "--all", "--in", "tmux"], restore]] {
        let sandbox = Sandbox::new();
        let holdfast = sandbox.holdfast();
        let (held, terminal) = (holdfast.hold_shell("api"), Pty::open(&sandbox));
        held.attach(&terminal, "api>");
        let agent =
            terminal.launch(&format!("{} --permission-mode acceptEdits", quoted(claude_binary())));
        terminal.wait_text("accept edits on");
        let agent_row = holdfast.wait_status(agent, "idle");
        sandbox.model().on("Hello", [Turn::say("Hello to you.")]);
        holdfast.run(&["send", "api", "Hello", "--wait"]).exits(0);
        holdfast.run(&["keys", "api", "BTab"]).exits(0);
        wait_for(
            "the mode to be saved",
            || held.saved()["resume"].to_string(),
            |command| command.contains("--resume") && command.contains("plan"),
        );
        // Its reply is answered once all that came before it is on the disk.
        holdfast.run(&["pin", "api"]).exits(0);

        sandbox.cut_the_power();
        commands.iter().for_each(|command| drop(holdfast.run(command).exits(0)));
        let conversation = &agent_row["identity"]["conversation"];
        let board = holdfast.wait_board("the conversation", |board| {
            board.sessions().iter().any(|row| row["identity"]["conversation"] == *conversation)
        });
        // A child that the agent is starting looks like the agent until it has called `exec`.
        wait_for(
            &format!("one agent after {commands:?}"),
            || agents(&sandbox).len(),
            |count| *count == 1,
        );
        assert_eq!(board.sessions().len(), 1, "{commands:?}\n{board}");
        let row = board.sessions().iter().find(|row| row["agent"].is_object()).unwrap();
        let screen = || holdfast.run(&["capture", text(&row["id"])]).stdout;
        wait_for("plan mode", screen, |screen| screen.contains("plan mode on"));
    }
}
