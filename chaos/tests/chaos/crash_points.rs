//! Kills that land inside the narrow windows, at the points that a debug build names.

use std::fs;

use holdfast_chaos::faults::kill_together;
use holdfast_chaos::invariants::{assert_kept, assert_let_go, assert_same_session};
use holdfast_chaos::{App, Load, MANUAL_RESTORE_AND_SHORT_TTL, new_id};
use holdfast_protocol::crash;
use holdfast_testkit::{Sandbox, eventually, run, wait_for, wait_until};

fn start_with_crash_points(sandbox: &Sandbox) -> Load<'_> {
    let mut start = sandbox.holdfast().command(&["service", "start"]);
    run(start.env(crash::VARIABLE, sandbox.root())).exits(0);
    Load::start(sandbox)
}

/// Arms `point`, does `work`, and waits until the kill has landed and every role is back.
#[track_caller]
fn crash_at<T>(sandbox: &Sandbox, point: &str, work: impl FnOnce() -> T) -> T {
    let holdfast = sandbox.holdfast();
    let victim = point.split('-').next().filter(|role| *role != "claim").unwrap_or("terminal");
    let (before, armed) = (holdfast.role(victim).process, sandbox.root().join(point));
    fs::write(&armed, "").unwrap();
    let outcome = work();
    wait_until(&format!("the crash at {point}"), || !armed.exists());
    before.wait_ended();
    holdfast.roles();
    outcome
}

#[test]
fn a_kill_while_a_session_opens_leaves_it_open_once_or_not_at_all() {
    let sandbox = Sandbox::new();
    let (holdfast, mut load) = (sandbox.holdfast(), start_with_crash_points(&sandbox));
    for (point, is_in_escrow) in [
        ("terminal-snapshot-drafted", false),
        ("terminal-before-spawn", false),
        ("terminal-before-escrow", false),
        ("terminal-escrowed", true),
        ("holder-before-spare", true),
    ] {
        let script = format!("echo $$ >>{point}.pids; while :; do read; done");
        crash_at(&sandbox, point, || {
            holdfast.run(&["new", "-d", point, "--", "bash", "-c", &script])
        });
        load.assert_shells_are_whole();
        if is_in_escrow {
            let session = holdfast.held(point);
            let pids = sandbox.wait_file(format!("{point}.pids"));
            assert_eq!(pids, session.process.pid.to_string(), "after {point}");
        }
        eventually(&format!("one process for each row after {point}"), || {
            let mut running = sandbox.processes();
            running.retain(|process| process.command_line().ends_with(&script));
            let rows = usize::from(holdfast.board().named(point).is_some());
            (running.len() == rows).then_some(()).ok_or(format!("{running:?} for {rows} rows"))
        });
    }
    // The holder died before it had passed this one on, so the terminal role had to send it again.
    let last = holdfast.held("holder-before-spare");
    holdfast.kill_and_recover("terminal");
    assert_same_session(holdfast, &last);
}

#[test]
fn a_kill_at_any_point_of_a_relaunch_loses_nothing() {
    let sandbox = Sandbox::new();
    let (holdfast, mut load) = (sandbox.holdfast(), start_with_crash_points(&sandbox));
    for point in [
        "holder-before-grant",
        "terminal-granted",
        "terminal-snapshot-drafted",
        "terminal-mid-rotation",
        "terminal-rotated",
        "claim-begun",
        "holder-mid-set",
    ] {
        crash_at(&sandbox, point, || holdfast.role("terminal").process.kill());
        load.assert_shells_are_whole();
        assert_eq!(holdfast.escrowed().len(), 2, "after {point}");
    }
}

#[test]
fn half_a_claim_set_drops_nothing_and_the_next_whole_one_counts() {
    let (sandbox, owner) = (Sandbox::new(), new_id());
    let (holdfast, _load) = (sandbox.holdfast(), start_with_crash_points(&sandbox));
    let [kept, other] = [(); 2].map(|()| App::hello(&sandbox, &owner).leave_orphan(&sandbox, ""));
    let app = App::hello(&sandbox, &owner);
    app.begin();
    crash_at(&sandbox, "holder-mid-set", || app.keep(&kept.id));
    for orphan in [&kept, &other] {
        assert_kept(holdfast, &orphan.id, orphan.process, "draining");
    }
    App::hello(&sandbox, &owner).claim(&[&kept.id]);
    assert_let_go(holdfast, &other.id, other.process);
    assert_kept(holdfast, &kept.id, kept.process, "draining");
}

#[test]
fn a_kill_in_mid_release_still_lets_the_session_go() {
    let sandbox = Sandbox::new();
    let (holdfast, mut load) = (sandbox.holdfast(), start_with_crash_points(&sandbox));
    let ending = holdfast.hold_script("ending", "");
    crash_at(&sandbox, "holder-mid-release", || holdfast.run(&["kill", "ending"]));
    assert_let_go(holdfast, &ending.escrow_id, ending.process);
    let supervisor = holdfast.role("supervisor").process;
    let spares = || supervisor.descriptors().values().filter(|path| path.ends_with("ptmx")).count();
    wait_for("two spares", spares, |count| *count == 2);
    load.assert_shells_are_whole();
}

#[test]
fn a_holder_that_dies_halfway_through_its_inheritance_leaves_it_all_to_the_next() {
    let sandbox = Sandbox::new();
    sandbox.configure(MANUAL_RESTORE_AND_SHORT_TTL);
    let (holdfast, mut load) = (sandbox.holdfast(), start_with_crash_points(&sandbox));
    holdfast.kill_and_recover("terminal");
    crash_at(&sandbox, "holder-mid-handover", || holdfast.role("holder").process.kill());
    holdfast.restore_latest("reattached", &[&load.sessions[0].0, &load.sessions[1].0]);
    load.assert_shells_are_whole();
}

#[test]
fn a_decision_outlives_a_store_that_dies_before_its_commit_or_its_answer() {
    let sandbox = Sandbox::new();
    let (holdfast, load) = (sandbox.holdfast(), start_with_crash_points(&sandbox));
    for (point, number) in [("store-before-commit", 2), ("store-before-ack", 3)] {
        let answer = crash_at(&sandbox, point, || load.link(number));
        if answer["durable"] == false {
            holdfast.wait_board("the write", |board| board.0["health"]["persistence"] == "ok");
        }
        kill_together(holdfast, &["store", "watcher", "publisher"]);
        load.assert_linked(&Vec::from_iter(1..=number));
    }
}
