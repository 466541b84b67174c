//! A shell outlives `kill -9` of its app, for as long as a snapshot names it.

use holdfast_chaos::faults::outlast_the_ttl;
use holdfast_chaos::invariants::{assert_kept, assert_same_session, assert_shell_answers};
use holdfast_chaos::{Keeper, MANUAL_RESTORE_AND_SHORT_TTL};
use holdfast_testkit::{Held, Process, Pty, Sandbox, Terminal, await_cue};

/// Sets a variable, leaves a job that prints on cue, and returns the shell.
fn prepare(terminal: &Pty<'_>) -> Process {
    let job = format!("{}; echo meanwhile $((6 * 7)); echo >printed", await_cue("print"));
    terminal.enter(&format!("fruit=kumquat; ({job}) &"));
    shell_of(terminal)
}

fn shell_of(terminal: &Pty<'_>) -> Process {
    Process::find(terminal.output_of("echo $$").parse().unwrap()).unwrap()
}

fn print_meanwhile(sandbox: &Sandbox) {
    sandbox.cue("print");
    sandbox.wait_file("printed");
}

#[track_caller]
fn assert_nothing_was_lost(terminal: &Pty<'_>, shell: Process) {
    assert_eq!(terminal.wait_text("meanwhile 42").matches("meanwhile 42").count(), 1);
    terminal.enter("echo $$ has a $fruit");
    terminal.wait_text(&format!("{} has a kumquat", shell.pid));
}

fn prepared_session(sandbox: &Sandbox) -> Held<'_> {
    sandbox.configure(MANUAL_RESTORE_AND_SHORT_TTL);
    let shell = sandbox.holdfast().hold_shell("work");
    let terminal = Pty::open(sandbox);
    let client = shell.attach(&terminal, "work>");
    assert_eq!(prepare(&terminal), shell.process);
    client.detach();
    shell
}

#[track_caller]
fn crash_and_wait(sandbox: &Sandbox, shell: &Held<'_>) {
    let holdfast = sandbox.holdfast();
    holdfast.kill_and_recover("terminal");
    holdfast.wait_escrowed(&shell.escrow_id, "draining");
    print_meanwhile(sandbox);
    outlast_the_ttl(sandbox);
    let row = assert_kept(holdfast, &shell.escrow_id, shell.process, "draining");
    assert_eq!(row["claimed"], true);
    holdfast.wait_board("the row to leave", |board| board.named("work").is_none());
}

#[track_caller]
fn restore_and_check(sandbox: &Sandbox, shell: &Held<'_>) {
    sandbox.holdfast().restore_latest("reattached", &[shell]);
    assert_same_session(sandbox.holdfast(), shell);
    let terminal = Pty::open(sandbox);
    shell.attach(&terminal, "work>");
    assert_nothing_was_lost(&terminal, shell.process);
}

#[test]
fn a_shell_is_restored_long_after_the_terminal_role_was_killed() {
    let sandbox = Sandbox::new();
    let shell = prepared_session(&sandbox);
    crash_and_wait(&sandbox, &shell);
    restore_and_check(&sandbox, &shell);
}

#[test]
fn a_shell_survives_two_crashes_with_no_restore_between() {
    let sandbox = Sandbox::new();
    let shell = prepared_session(&sandbox);
    crash_and_wait(&sandbox, &shell);
    crash_and_wait(&sandbox, &shell);
    restore_and_check(&sandbox, &shell);
}

#[test]
fn a_shell_survives_two_crashes_and_restores_with_no_attach_between() {
    let sandbox = Sandbox::new();
    let shell = prepared_session(&sandbox);
    crash_and_wait(&sandbox, &shell);
    sandbox.holdfast().restore_latest("reattached", &[&shell]);
    crash_and_wait(&sandbox, &shell);
    restore_and_check(&sandbox, &shell);
}

#[test]
fn the_example_app_gets_its_shell_back_after_each_crash() {
    let sandbox = Sandbox::new();
    sandbox.configure(MANUAL_RESTORE_AND_SHORT_TTL);
    sandbox.holdfast().start();
    let terminal = Pty::open(&sandbox);
    let mut keeper = Keeper::launch(&terminal, "");
    let shell = prepare(&terminal);

    for _ in 0..2 {
        // The client must escrow again by itself, or the new holder would not see its connection close.
        sandbox.holdfast().kill_and_recover("holder");
        keeper.process.kill();
        print_meanwhile(&sandbox);
        outlast_the_ttl(&sandbox);
        let terminal = Pty::open(&sandbox);
        keeper = Keeper::launch(&terminal, "");
        assert_nothing_was_lost(&terminal, shell);
    }
}

#[test]
fn the_example_apps_history_alone_keeps_a_shell_until_it_is_rotated_out() {
    let sandbox = Sandbox::new();
    sandbox.holdfast().start();
    let start_and_crash = || {
        let terminal = Pty::open(&sandbox);
        let keeper = Keeper::launch(&terminal, "--new");
        let shell = shell_of(&terminal);
        keeper.process.kill();
        shell
    };
    // It keeps three snapshots besides the current one.
    let shells = [(); 4].map(|()| start_and_crash());
    assert_eq!(sandbox.holdfast().escrowed().len(), 4);

    let terminal = Pty::open(&sandbox);
    let keeper = Keeper::launch(&terminal, "");
    shells[0].wait_ended();
    assert_shell_answers(&terminal, shells[3]);
    terminal.enter("exit");
    keeper.process.wait_ended();
    assert_eq!(terminal.output_of("echo $?"), "0");

    Keeper::launch(&terminal, "");
    assert_shell_answers(&terminal, shells[2]);
}
