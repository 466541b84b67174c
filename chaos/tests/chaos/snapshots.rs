//! An orphan ends when the last snapshot that names it goes, and not before.

use std::fs;

use holdfast_chaos::MANUAL_RESTORE_AND_SHORT_TTL;
use holdfast_chaos::invariants::{assert_kept, assert_let_go, assert_same_session, log_folder};
use holdfast_testkit::{Held, Holdfast, Sandbox, Signal, await_cue, json, wait_for, wait_until};

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.configure(MANUAL_RESTORE_AND_SHORT_TTL);
    sandbox
}

/// Starts a session and relaunches the terminal role, so that only the history names it.
fn orphan<'a>(holdfast: Holdfast<'a>, name: &str) -> Held<'a> {
    let session = holdfast.hold_script(name, "echo started");
    holdfast.kill_and_recover("terminal");
    assert_draining(holdfast, &session);
    session
}

#[track_caller]
fn assert_draining(holdfast: Holdfast<'_>, session: &Held<'_>) {
    assert_kept(holdfast, &session.escrow_id, session.process, "draining");
}

#[test]
fn deleting_the_last_snapshot_that_names_an_orphan_ends_it_and_deletes_its_log() {
    let sandbox = sandbox();
    let holdfast = sandbox.holdfast();
    let named_twice = orphan(holdfast, "twice");
    holdfast.restore_latest("reattached", &[&named_twice]);
    let named_once = orphan(holdfast, "once");
    let [newer, older] = &holdfast.snapshots()[..] else { panic!("expected two snapshots") };
    assert!(log_folder(&sandbox, &named_once.escrow_id).exists());

    holdfast.delete_snapshot(newer);
    assert_let_go(holdfast, &named_once.escrow_id, named_once.process);
    assert!(!log_folder(&sandbox, &named_once.escrow_id).exists());
    assert_draining(holdfast, &named_twice);

    holdfast.delete_snapshot(older);
    assert_let_go(holdfast, &named_twice.escrow_id, named_twice.process);
}

#[test]
fn rotating_out_the_last_snapshot_that_names_an_orphan_ends_it() {
    const KEPT: usize = 10;
    let sandbox = sandbox();
    let holdfast = sandbox.holdfast();
    let orphans: Vec<_> = (0..KEPT).map(|number| orphan(holdfast, &format!("s{number}"))).collect();
    assert_eq!(holdfast.snapshots().len(), KEPT);
    assert_draining(holdfast, &orphans[0]);

    let newest = orphan(holdfast, "newest");
    assert_let_go(holdfast, &orphans[0].escrow_id, orphans[0].process);
    orphans[1..].iter().for_each(|session| assert_draining(holdfast, session));
    let snapshots = holdfast.snapshots();
    assert_eq!((snapshots.len(), &snapshots[0]["sessions"]), (KEPT, &json!([newest.named()])));
}

#[test]
fn a_crash_loop_does_not_push_older_snapshots_out() {
    let sandbox = sandbox();
    let holdfast = sandbox.holdfast();
    let old = orphan(holdfast, "old");
    let busy = orphan(holdfast, "busy");
    for _ in 0..3 {
        holdfast.restore_latest("reattached", &[&busy]);
        holdfast.kill_and_recover("terminal");
        holdfast.kill_and_recover("terminal");
    }
    assert_eq!(holdfast.snapshots().len(), 2);
    assert_draining(holdfast, &old);
}

#[test]
fn deleting_every_snapshot_leaves_an_open_session_alone() {
    let sandbox = sandbox();
    let holdfast = sandbox.holdfast();
    let session = orphan(holdfast, "open");
    holdfast.restore_latest("reattached", &[&session]);
    holdfast.delete_snapshot(&holdfast.snapshots()[0]);
    assert_eq!(holdfast.snapshots().len(), 0);
    assert_same_session(holdfast, &session);
    session.wait_output("started");
}

#[test]
fn a_corrupt_history_file_drops_nothing_until_it_is_deleted() {
    let sandbox = sandbox();
    let holdfast = sandbox.holdfast();
    let session = orphan(holdfast, "work");
    let history = sandbox.state().join("session-history");
    let file = fs::read_dir(history).unwrap().next().unwrap().unwrap().path();
    let whole = fs::read(&file).unwrap();

    for damaged in [&whole[..whole.len() / 2], b"{}"] {
        fs::write(&file, damaged).unwrap();
        holdfast.kill_and_recover("terminal");
        let name = file.file_name().unwrap().to_str().unwrap();
        holdfast.wait_board("a warning that names the file", |board| {
            board.warning("claims_blocked").is_some_and(|message| message.contains(name))
        });
        assert_draining(holdfast, &session);
    }
    let listed = holdfast.snapshots().remove(0);
    assert!(listed["error"].is_string(), "{listed}");
    holdfast.run(&["snapshot", "restore", listed["id"].as_str().unwrap()]).exits(1);
    assert_draining(holdfast, &session);

    holdfast.delete_snapshot(&listed);
    assert_let_go(holdfast, &session.escrow_id, session.process);
    holdfast.wait_board("the warning to go", |board| board.warning("claims_blocked").is_none());
}

#[test]
fn a_corrupt_current_snapshot_drops_nothing() {
    let sandbox = sandbox();
    let holdfast = sandbox.holdfast();
    let session = holdfast.hold_script("work", "");
    let terminal = holdfast.role("terminal").process;
    terminal.signal(Signal::STOP);
    fs::write(sandbox.state().join("session.json"), "{\"panels\": [").unwrap();
    terminal.kill();

    holdfast.wait_board("a warning", |board| board.warning("claims_blocked").is_some());
    holdfast.hold_script("next", "");
    assert_draining(holdfast, &session);
}

#[test]
fn a_session_that_ends_by_itself_leaves_the_snapshot_and_its_log_goes() {
    let sandbox = sandbox();
    let holdfast = sandbox.holdfast();
    let session = holdfast.hold_script("work", &format!("echo started; {}; exit", await_cue("go")));
    assert!(session.saved().is_object(), "it is saved before `new` returns");
    session.wait_output("started");

    sandbox.cue("go");
    wait_for("it to leave the snapshot", || session.saved(), |panel| panel.is_null());
    wait_until("its log to go", || !log_folder(&sandbox, &session.escrow_id).exists());
    assert_eq!(holdfast.snapshots().len(), 0);
}
