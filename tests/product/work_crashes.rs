//! `kill -9` at each step of `start` and `finish` leaves nothing lost, unowned or done twice.

use holdfast_testkit::steps::{self, Victim, kill_at};
use holdfast_testkit::{Sandbox, Value, json, wait_for, wait_until};

use crate::support::text;
use crate::toy::{self, try_start, wait_row};
use crate::worktrees::everything;

const START_STEPS: [&str; 10] = [
    "start-noted",
    "start-recorded",
    "start-branched",
    "start-added",
    "start-copied",
    "start-setting-up",
    "start-set-up",
    "start-launched",
    "start-queued",
    "start-running",
];
const FINISH_STEPS: [&str; 6] = [
    "finish-checked",
    "finish-recorded",
    "finish-ended",
    "finish-kept",
    "finish-removed",
    "finish-branch-deleted",
];
const PROMPT: &str = "echo once >>~/ran; until [ -e ~/go ]; do sleep 0.05; done";

fn sandbox(setup: &str) -> Sandbox {
    let sandbox = toy::sandbox_with_argument(steps::sandbox());
    sandbox.shell(sandbox.project(), "echo KEY=1 >.env; echo .env >.worktreeinclude");
    sandbox.configure(&format!("[start]\nsetup = '{setup}'"));
    sandbox
}

fn queue(sandbox: &Sandbox) -> Value {
    let listed = sandbox.holdfast().run(&["queue", "ls", "--json"]);
    serde_json::from_str::<Value>(&listed.stdout).unwrap_or_default()["queue"].take()
}

fn wait_for_warning(sandbox: &Sandbox) {
    sandbox.holdfast().wait_board("the report", |board| {
        board.warning("work_cut_off").is_some_and(|message| message.contains("finish \"task\""))
    });
}

fn kill_a_start(step: &str, victim: Victim) {
    eprintln!("{victim:?} dies at {step}");
    let sandbox = sandbox("echo once >>~/set-up");
    let (holdfast, before) = (sandbox.holdfast(), everything(&sandbox));
    let args = ["start", "--worktree", "--in", "tmux", "--name", "task", PROMPT];
    let start = kill_at(&sandbox, step, victim, || holdfast.spawn(&args)).finish();
    assert_eq!(start.status.success(), victim == Victim::Store, "{start}");
    let listed = wait_for("the prompt", || queue(&sandbox), |queue| queue[0].is_object());
    assert_eq!((text(&listed[0]["text"]), &listed[1]), (PROMPT, &Value::Null));

    let was_launched = victim == Victim::Store || START_STEPS[7..].contains(&step);
    if was_launched {
        wait_row(&sandbox, "task", "its turn", |row| row["status"] == "working");
        sandbox.shell(sandbox.home(), "touch go");
        holdfast.run(&["wait", "task", "--status", "idle"]).exits(0);
        assert_eq!(sandbox.shell(sandbox.home(), "cat ran set-up"), "once\nonce");
    } else {
        assert_eq!(listed[0]["state"], "held");
        assert!(!sandbox.home().join("ran").exists());
        holdfast.run(&["queue", "cancel", text(&listed[0]["id"])]).exits(0);
    }
    if was_launched || step != "start-noted" {
        if !was_launched {
            wait_for_warning(&sandbox);
        }
        holdfast.run(&["finish", "task"]).exits(0);
    }
    assert_eq!(everything(&sandbox), before);
    holdfast.wait_board("no warning", |board| board.0["health"]["warnings"] == json!([]));
    let journals = || sandbox.state().join("starts").read_dir().unwrap().count();
    wait_until("the start's files to go", || journals() == 0);
}

fn kill_a_finish(step: &str, victim: Victim) {
    eprintln!("{victim:?} dies at {step}");
    let sandbox = sandbox("mkdir build; echo note >build/notes");
    let (holdfast, before) = (sandbox.holdfast(), everything(&sandbox));
    try_start(&sandbox, &sandbox.project(), &["--worktree", "--in", "tmux", "--name", "task"])
        .exits(0);
    let finish = || holdfast.spawn(&["finish", "task", "--json"]);
    let mut done = kill_at(&sandbox, step, victim, finish).finish();
    if victim != Victim::Store {
        assert!(!done.status.success(), "{done}");
        if FINISH_STEPS[2..].contains(&step) {
            wait_for_warning(&sandbox);
        } else {
            wait_row(&sandbox, "task", "its row", |row| row["stale"] == false);
        }
        done = finish().finish();
    }
    let done = done.exits(0).json();
    assert_eq!(sandbox.shell(text(&done["kept"]), "cat build/notes; ls .. | wc -l"), "note\n1");
    assert_eq!(everything(&sandbox), before);
    holdfast.wait_board("nothing", |board| {
        board.sessions().is_empty() && board.0["health"]["warnings"] == json!([])
    });
}

#[test]
fn a_kill_of_the_watcher_at_each_step_of_a_start_loses_and_repeats_nothing() {
    START_STEPS.into_iter().for_each(|step| kill_a_start(step, Victim::Watcher));
}

#[test]
fn a_kill_of_everything_at_each_step_of_a_finish_loses_and_repeats_nothing() {
    FINISH_STEPS.into_iter().for_each(|step| kill_a_finish(step, Victim::Everything));
}

#[test]
fn a_start_and_a_finish_outlast_a_kill_of_the_store() {
    kill_a_start("start-launched", Victim::Store);
    kill_a_finish("finish-ended", Victim::Store);
}

#[test]
#[ignore = "CI plays a sample"]
fn every_victim_at_every_step_of_a_start_and_a_finish() {
    for victim in Victim::ALL {
        START_STEPS.into_iter().for_each(|step| kill_a_start(step, victim));
        FINISH_STEPS.into_iter().for_each(|step| kill_a_finish(step, victim));
    }
}

#[test]
fn set_up_ends_with_the_service_and_its_start_can_be_taken_up_by_hand() {
    let sandbox = sandbox("echo KEY=2 >.env; sleep 600 & echo $! >~/pid; wait");
    let (holdfast, task) = (sandbox.holdfast(), sandbox.home().join("project.worktrees/task"));
    let start = holdfast.spawn(&["start", "--worktree", "--name", "task", "echo once >>~/ran"]);
    let pid = sandbox.wait_file("../pid").parse().unwrap();
    let set_up = holdfast_testkit::Process::find(pid).unwrap();
    holdfast.run(&["finish", "task"]).exits(5).complains("is being started");
    holdfast.run(&["service", "restart"]).exits(0);
    start.finish().exits(1);
    wait_until("the set-up command to end", || !sandbox.processes().contains(&set_up));
    wait_for_warning(&sandbox);
    holdfast.run(&["finish", "task"]).exits(5).complains("copied files that were edited (.env)");

    try_start(&sandbox, &task, &["--name", "task"]).exits(0);
    holdfast.run(&["queue", "retry", text(&queue(&sandbox)[0]["id"])]).exits(0);
    assert_eq!(sandbox.wait_file("../ran"), "once");
}
