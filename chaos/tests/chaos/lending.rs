//! Draining, lending and releasing: a session has one reader, and the holder always has a copy.

use std::fs;

use holdfast_chaos::faults::outlast_the_ttl;
use holdfast_chaos::invariants::{
    assert_kept, assert_let_go, assert_numbered, line_numbers, logged_output, print_numbered,
};
use holdfast_chaos::wire::{Answer, DONE, RELEASE, RETRIEVE};
use holdfast_chaos::{App, MANUAL_RESTORE_AND_SHORT_TTL, Program, escrow_socket, new_id};
use holdfast_testkit::{Sandbox, Signal, await_cue, wait_for, wait_until};

fn started(settings: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.configure(settings);
    sandbox.holdfast().start();
    sandbox
}

#[test]
fn the_holder_reads_nothing_while_a_silent_app_lives() {
    let sandbox = started(MANUAL_RESTORE_AND_SHORT_TTL);
    let app = App::legacy(&sandbox);
    let program = Program::start(&sandbox, "echo for the app alone");
    app.escrow(&program);
    outlast_the_ttl(&sandbox);
    sandbox.holdfast().kill_and_recover("holder");
    outlast_the_ttl(&sandbox);

    assert_kept(sandbox.holdfast(), &program.id, program.process, "attached");
    assert!(program.assert_answers().contains("for the app alone"));
}

#[test]
fn a_retrieve_lends_to_one_app_and_the_holder_keeps_its_copy() {
    let sandbox = started("");
    let holdfast = sandbox.holdfast();
    let mut program = App::hello(&sandbox, &new_id()).leave_orphan(&sandbox, "");

    let rivals = [(); 2].map(|()| App::legacy(&sandbox));
    let request = program.frame(RETRIEVE);
    rivals.iter().for_each(|rival| rival.send(&request, None));
    let answers = rivals.each_ref().map(|rival| rival.answer_to(&request).0);
    assert!(answers.contains(&Answer::Granted) && answers.contains(&Answer::NotDraining));
    drop(rivals);
    assert_kept(holdfast, &program.id, program.process, "draining");

    let new_owner = new_id();
    let app = App::hello(&sandbox, &new_owner);
    app.retrieve(&mut program);
    program.assert_answers();
    assert_eq!(assert_kept(holdfast, &program.id, program.process, "attached")["owner"], new_owner);
}

#[test]
fn an_orphan_never_blocks_and_only_its_oldest_output_is_given_up() {
    const LINES: u64 = 300_000;
    let sandbox = started("[escrow]\nlog_cap_mib = 1");
    let flood = print_numbered("1", &LINES.to_string());
    let mut program =
        App::hello(&sandbox, &new_id()).leave_orphan(&sandbox, &format!("{flood}; echo >done"));
    sandbox.wait_file("done");

    let app = App::legacy(&sandbox);
    app.retrieve(&mut program);
    let logged = logged_output(&sandbox, &program.id);
    assert!((1 << 20..2 << 20).contains(&logged.len()), "the log has {} bytes", logged.len());
    let first = line_numbers(&logged).next().unwrap();
    assert_numbered(
        "the log and then the PTY",
        &(logged + &program.assert_answers()),
        first..=LINES,
    );
}

#[test]
fn an_orphan_that_exits_is_read_to_its_end_and_forgotten() {
    let sandbox = started("");
    let script = format!("{}; {}; exit", await_cue("go"), print_numbered("1", "5000"));
    let program = App::hello(&sandbox, &new_id()).leave_orphan(&sandbox, &script);
    sandbox.cue("go");
    assert_let_go(sandbox.holdfast(), &program.id, program.process);
    assert_numbered("the log", &logged_output(&sandbox, &program.id), 1..=5000);
    assert_eq!(App::legacy(&sandbox).ask(program.frame(RETRIEVE), None), Answer::Unknown);
}

#[test]
fn a_release_ends_a_claimed_session() {
    let (sandbox, owner) = (started(""), new_id());
    let program = App::hello(&sandbox, &owner).leave_orphan(&sandbox, "");
    let app = App::hello(&sandbox, &owner);
    assert_eq!(app.claim(&[&program.id]), DONE);
    assert_eq!(app.ask(program.frame(RELEASE), None), DONE);
    assert_let_go(sandbox.holdfast(), &program.id, program.process);
}

#[test]
fn an_acked_escrow_survives_the_holder_dying_at_once() {
    let (sandbox, owner) = (started(""), new_id());
    let holdfast = sandbox.holdfast();
    for _ in 0..5 {
        let holder = holdfast.role("holder").process;
        let (app, mut program) = (App::hello(&sandbox, &owner), Program::start(&sandbox, ""));
        app.escrow(&program);
        holder.signal(Signal::KILL);
        program.close_master();
        holder.wait_ended();
        holdfast.roles();
        assert_kept(holdfast, &program.id, program.process, "attached");
    }
}

#[test]
fn escrowing_again_changes_nothing_and_leaks_nothing() {
    let sandbox = started("");
    let holdfast = sandbox.holdfast();
    let (app, program) = (App::hello(&sandbox, &new_id()), Program::start(&sandbox, ""));
    (0..20).for_each(|_| app.escrow(&program));
    assert_eq!(holdfast.escrowed().len(), 1);
    for role in ["holder", "supervisor"] {
        let process = holdfast.role(role).process;
        let masters =
            || process.descriptors().values().filter(|path| path.ends_with("ptmx")).count();
        wait_for(&format!("the {role} to have one master"), masters, |count| *count == 1);
    }
}

#[test]
fn a_second_holder_gives_way_and_a_deleted_socket_is_bound_again() {
    let sandbox = started("");
    let holdfast = sandbox.holdfast();
    let roles = holdfast.roles();
    assert_eq!(holdfast.status()["escrow_socket"], escrow_socket(&sandbox).to_str().unwrap());
    let mut program = App::hello(&sandbox, &new_id()).leave_orphan(&sandbox, "");

    holdfast.run(&["role", "holder"]).complains("already");
    fs::remove_file(escrow_socket(&sandbox)).unwrap();
    wait_until("the socket to be back", || escrow_socket(&sandbox).exists());
    let app = App::legacy(&sandbox);
    app.retrieve(&mut program);
    program.assert_answers();
    assert_eq!(holdfast.roles(), roles);
}
