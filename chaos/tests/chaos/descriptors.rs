//! Running out of file descriptors refuses what is new, and harms nothing that exists.

use std::os::fd::AsFd;

use holdfast_chaos::faults::with_few_descriptors;
use holdfast_chaos::invariants::{assert_kept, assert_same_session, assert_shell_answers};
use holdfast_chaos::wire::Answer;
use holdfast_chaos::{App, Program, new_id};
use holdfast_testkit::{Pty, Sandbox, wait_for};

#[test]
fn a_holder_with_no_descriptor_left_refuses_an_escrow_and_keeps_the_rest() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let roles = holdfast.start();
    let mut orphan = App::hello(&sandbox, &new_id()).leave_orphan(&sandbox, "");
    let (app, program) = (App::hello(&sandbox, &new_id()), Program::start(&sandbox, ""));

    with_few_descriptors(holdfast.role("holder").process, 0, || {
        // A connection that was closing may free one, so this goes on until none is left.
        let refused = (0..8).map(|_| Program::start(&sandbox, "")).any(|extra| {
            app.ask(extra.escrow_frame(), Some(extra.master().as_fd())) == Answer::Refused
        });
        assert!(refused, "the holder took descriptors that it had no room for");
        app.retrieve(&mut orphan);
    });
    wait_for("the cause in the log", || holdfast.log("holder"), |log| log.contains("open files"));
    orphan.assert_answers();
    app.escrow(&program);
    assert_kept(holdfast, &program.id, program.process, "attached");
    assert_eq!(holdfast.roles(), roles);
}

#[test]
fn new_fails_cleanly_wherever_the_terminal_role_runs_out_of_descriptors() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let shell = holdfast.hold_shell("work");
    let terminal = Pty::open(&sandbox);
    shell.attach(&terminal, "work>");
    let (roles, role) = (holdfast.roles(), holdfast.role("terminal").process);

    // With one more each time, it runs out one step later.
    let enough = (1..32).find(|&spare| {
        let new = ["new", "-d", "extra", "--", "sleep", "infinity"];
        let outcome = with_few_descriptors(role, spare, || {
            let outcome = holdfast.run(&new);
            assert_shell_answers(&terminal, shell.process);
            outcome
        });
        if outcome.status.success() {
            return true;
        }
        outcome.exits(1).complains("open files");
        wait_for("no half-made session", || holdfast.escrowed().len(), |count| *count == 1);
        false
    });
    assert!(enough.is_some_and(|spare| spare > 1), "it took {enough:?} descriptors");

    let extra = holdfast.held("extra");
    assert_same_session(holdfast, &extra);
    assert_same_session(holdfast, &shell);
    let mut sleepers = sandbox.processes();
    sleepers.retain(|process| process.command_line() == "sleep infinity");
    assert_eq!(sleepers, [extra.process]);
    assert_eq!(holdfast.roles(), roles);
}
