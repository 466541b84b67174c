//! A task keeps its row when its agent has exited, and comes back after a reboot.

use holdfast_testkit::{Gate, Sandbox, Turn, Value, claude_binary, json, wait_for};

use crate::support::{has_replied, mentions, text};
use crate::toy::{self, wait_row};

fn wait_stopped(sandbox: &Sandbox, name: &str) -> Value {
    wait_row(sandbox, name, "it to be stopped", |row| {
        row["stopped"] == true && row["stale"] == false
    })
}

pub fn outcomes(sandbox: &Sandbox, words: &str) -> Value {
    let listed = sandbox.holdfast().json(&["history", words, "--since", "1h"]);
    let each = listed["conversations"].as_array().unwrap().iter();
    each.map(|one| json!([one["agent"], one["outcome"]])).collect()
}

#[test]
fn a_task_keeps_its_row_until_it_is_finished_and_that_follows_its_base() {
    let sandbox = toy::sandbox_with_argument(Sandbox::builder());
    let (holdfast, main) = (sandbox.holdfast(), sandbox.project());
    let task = toy::start(&sandbox, "task");
    let id = wait_row(&sandbox, "task", "its agent", |row| row["status"] == "idle")["id"].clone();
    holdfast
        .run(&["send", "task", "sed -i 2s/.*/mine/ app.txt; echo yes >~/edited; sleep 600"])
        .exits(0);
    sandbox.wait_file("../edited");
    wait_row(&sandbox, "task", "its turn", |row| row["status"] == "working");
    holdfast.run(&["send", "task", "touch ~/typed", "--queue"]).exits(0);
    assert_eq!(holdfast.json(&["kill", "task"])["stopped"], true);
    holdfast.kill_and_recover("watcher");
    let row = wait_stopped(&sandbox, "task");
    assert_eq!(
        json!([row["id"], row["asleep"], row["stalled_prompt"]]),
        json!([id, false, "a prompt is held: its agent has exited"])
    );
    holdfast
        .run(&["queue", "cancel", text(&holdfast.json(&["queue", "ls"])["queue"][0]["id"])])
        .exits(0);
    holdfast
        .run(&["send", "task", "touch ~/typed"])
        .exits(1)
        .complains("no conversation to resume");
    holdfast.run(&["undo", "task"]).exits(0);
    assert_eq!(holdfast.json(&["diff", "task"])["git"]["files"], 0);
    holdfast.run(&["undo", "task", "--redo"]).exits(0);

    for (folder, script, state, behind) in [
        (&main, "true", "clean", 0),
        (&main, "sed -i 19s/.*/theirs/ app.txt; git commit -qam Far", "behind", 1),
        (
            &main,
            "git pack-refs --all; sed -i 2s/.*/theirs/ app.txt; git commit -qam Near",
            "conflicts",
            2,
        ),
        (&task, "git commit -qam Mine; ! git merge -q main >/dev/null", "in_progress", 2),
        (&task, "git checkout -q --ours app.txt; git commit -qam Merge", "clean", 0),
        (&main, "git merge -q task", "merged", 0),
        (&task, "echo more >>app.txt; git commit -qam More", "clean", 0),
        (&main, "git merge -q --squash task >/dev/null; git commit -qm Squash", "merged", 1),
        (&main, "sed -i s/more/less/ app.txt; git commit -qam Later", "merged", 2),
    ] {
        sandbox.shell(folder, script);
        let row = wait_row(&sandbox, "task", script, |row| {
            row["git"]["state"] == state && row["git"]["behind"] == behind
        });
        assert_eq!(row["git"]["conflicts"][0] == "app.txt", state == "conflicts", "{row}");
    }

    // The next agent in the worktree takes the row.
    assert_eq!(toy::try_start(&sandbox, &task, &[]).exits(0).json()["session"], id);
    holdfast.run(&["send", "task", "exec kill $PPID", "--wait"]);
    wait_stopped(&sandbox, "task");
    holdfast.run(&["finish", "task"]).exits(0);
    assert_eq!(holdfast.board().sessions(), [] as [Value; 0]);

    let other = toy::start(&sandbox, "other");
    holdfast.run(&["kill", "other"]).exits(0);
    sandbox.shell(&main, &format!("git worktree remove {}", other.display()));
    holdfast.wait_board("no row for a worktree that has gone", |board| board.sessions().is_empty());
    assert!(!sandbox.home().join("typed").exists());
}

#[test]
fn after_a_reboot_one_step_brings_back_each_session_once_and_marks_the_turns_that_were_cut_off() {
    let sandbox = Sandbox::new();
    let (holdfast, model, gate) = (sandbox.holdfast(), sandbox.model(), Gate::default());
    toy::commit_first(&sandbox);
    sandbox.install("claude", claude_binary());
    model.on("Work long", [Turn::say("Never said.").held_by(&gate)]);
    model.on("Ask me", [Turn::bash("touch asked", "Make a file")]);
    let names = ["busy", "asking", "stopped"];
    let places: [&[&str]; 3] =
        [&["--worktree"], &["--in", "tmux"], &["--worktree", "--in", "tmux"]];
    for (name, place) in names.into_iter().zip(places) {
        holdfast.run(&[&["start", "Hello", "--name", name], place].concat()).exits(0);
    }
    holdfast.hold_shell("shell");
    let before =
        names.map(|name| wait_row(&sandbox, name, "its reply", |row| has_replied(row, "OK.")));
    holdfast.run(&["send", "stopped", "/exit", "--wait"]);
    wait_stopped(&sandbox, "stopped");
    for (name, prompt, status) in
        [("busy", "Work long", "working"), ("asking", "Ask me", "waiting")]
    {
        holdfast.run(&["send", name, prompt, "--wait"]).exits(0);
        wait_row(&sandbox, name, status, |row| row["status"] == status && row["request"] == prompt);
        holdfast.run(&["send", name, "And then", "--queue"]).exits(0);
    }

    sandbox.cut_the_power();
    let row = wait_stopped(&sandbox, "busy");
    assert_eq!((&row["id"], &row["turn_cut_off"]), (&before[0]["id"], &json!(true)));
    for (name, outcome) in names.into_iter().zip([json!("cut_off"), json!("cut_off"), Value::Null])
    {
        assert_eq!(outcomes(&sandbox, name), json!([["claude", outcome]]), "{name}");
    }
    for _ in 0..2 {
        holdfast.run(&["resume", "--all"]).exits(0);
    }
    for (name, was) in names.into_iter().zip(&before).take(2) {
        let row = wait_row(&sandbox, name, "its mark", |row| {
            row["status"] == "idle" && row["turn_cut_off"] == true && row["queued"] == 1
        });
        assert_eq!((&row["identity"], &row["reply"]), (&was["identity"], &Value::Null));
        assert!(mentions(&row["stalled_prompt"], "held: its agent was cut off"), "{row}");
    }
    let board = holdfast.wait_board("each once", |board| board.sessions().len() == 4);
    assert_eq!(
        (board.warning("cut_off"), &board.named("stopped").unwrap()["stopped"]),
        (None, &json!(true))
    );
    assert!(board.named("shell").is_some(), "{board}");
    let program = claude_binary().canonicalize().ok();
    let agents = || sandbox.processes().into_iter().filter(|it| it.executable() == program).count();
    wait_for("two agents", agents, |count| *count == 2);
    assert!(model.request_for("And then").is_none());

    for (name, was) in [("busy", &before[0]), ("stopped", &before[2])] {
        model.on("Go on", [Turn::say("Going on.")]);
        assert_eq!(
            holdfast.run(&["send", name, "Go on", "--reply"]).exits(0).stdout.trim(),
            "Going on."
        );
        let row = wait_row(&sandbox, name, "its reply", |row| has_replied(row, "Going on."));
        assert_eq!(
            (&row["id"], &row["identity"], &row["turn_cut_off"]),
            (&was["id"], &was["identity"], &Value::Null)
        );
    }
    let since = jiff::Timestamp::now().to_string();
    holdfast.run(&["finish", "stopped"]).exits(0);
    let away = holdfast.json(&["history", "stopped", "--since", &since]);
    assert_eq!(away["conversations"][0]["name"], "stopped");
    assert_eq!(outcomes(&sandbox, "stopped"), json!([["claude", "finished"]]));
}
