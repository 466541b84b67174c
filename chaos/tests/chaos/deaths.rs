//! No single death, and no pair that leaves one copy of the masters, ends a session.

use holdfast_chaos::faults::kill_together;
use holdfast_chaos::invariants::{
    assert_kept, assert_numbered, assert_same_session, assert_shell_answers, print_numbered,
};
use holdfast_chaos::{App, MANUAL_RESTORE_AND_SHORT_TTL, Program, new_id};
use holdfast_testkit::{Key, Pty, Sandbox, Signal, Terminal, await_cue, wait_for};

#[test]
fn killing_the_holder_ends_no_attached_or_draining_session() {
    let sandbox = Sandbox::new();
    sandbox.configure(MANUAL_RESTORE_AND_SHORT_TTL);
    let holdfast = sandbox.holdfast();
    // More than a PTY buffers, so it finishes only if the new holder drains it.
    let lines = print_numbered("1", "3000");
    let script = format!(
        "{}; {lines}; yes $'\\e[m' | tr -d '\\n' | head -c 300000; echo >done",
        await_cue("go")
    );
    let draining = holdfast.hold_script("draining", &script);
    holdfast.kill_and_recover("terminal");
    let attached = holdfast.hold_shell("attached");
    let terminal = Pty::open(&sandbox);
    attached.attach(&terminal, "attached>");

    for _ in 0..3 {
        holdfast.kill_and_recover("holder");
        assert_same_session(holdfast, &attached);
        assert_shell_answers(&terminal, attached.process);
        assert_kept(holdfast, &draining.escrow_id, draining.process, "draining");
    }
    sandbox.cue("go");
    sandbox.wait_file("done");
    holdfast.restore_latest("reattached", &[&draining]);
    assert_numbered("the capture", &draining.capture(), 1..=3000);
}

#[test]
fn a_new_supervisor_gets_spares_of_everything_even_what_came_while_there_was_none() {
    let (sandbox, owner) = (Sandbox::new(), new_id());
    let holdfast = sandbox.holdfast();
    let session = holdfast.hold_script("work", "");
    let earlier = App::hello(&sandbox, &owner).leave_orphan(&sandbox, "");

    holdfast.role("supervisor").process.kill();
    let mut later = Program::start(&sandbox, "");
    App::hello(&sandbox, &owner).escrow(&later);
    later.close_master();
    holdfast.start();
    let supervisor = holdfast.role("supervisor").process;
    let spares = || supervisor.descriptors().values().filter(|path| path.ends_with("ptmx")).count();
    wait_for("three spares", spares, |count| *count == 3);

    kill_together(holdfast, &["holder", "terminal"]);
    assert_same_session(holdfast, &session);
    let app = App::hello(&sandbox, &owner);
    for mut orphan in [earlier, later] {
        app.retrieve(&mut orphan);
        orphan.assert_answers();
    }
}

#[test]
fn an_attached_user_works_on_through_the_death_of_any_two_keepers_of_the_master() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let shell = holdfast.hold_shell("work");
    let terminal = Pty::open(&sandbox);
    let client = shell.attach(&terminal, "work>");
    for pair in [["holder", "terminal"], ["supervisor", "terminal"], ["supervisor", "holder"]] {
        kill_together(holdfast, &pair);
        assert_shell_answers(&terminal, shell.process);
        assert_same_session(holdfast, &shell);
    }
    client.detach();
}

#[test]
fn an_attached_user_types_on_through_kills_of_the_terminal_role() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let shell = holdfast.hold_shell("work");
    let terminal = Pty::open(&sandbox);
    let client = shell.attach(&terminal, "work>");

    // Each line begins before a kill and ends in the gap after it. A key lost or doubled spoils the sum.
    for round in 1..=5 {
        let role = holdfast.role("terminal").process;
        terminal.write(&format!("echo round {round} sum $((sum += 1"));
        terminal.wait_text(&format!("round {round} sum $((sum += 1"));
        role.kill();
        terminal.write("0)).\r");
        terminal.wait_text(&format!("round {round} sum {round}0."));
    }
    assert_eq!(terminal.screen().trim_end(), shell.capture().trim_end());
    assert_same_session(holdfast, &shell);
    client.detach();
}

#[test]
fn under_manual_restore_a_client_waits_and_its_keys_arrive_after_the_restore() {
    let sandbox = Sandbox::new();
    sandbox.configure(MANUAL_RESTORE_AND_SHORT_TTL);
    let holdfast = sandbox.holdfast();
    let shell = holdfast.hold_shell("work");
    let (patient, impatient) = (Pty::open(&sandbox), Pty::open(&sandbox));
    shell.attach(&patient, "work>");
    let leaving = shell.attach(&impatient, "work>");

    holdfast.kill_and_recover("terminal");
    patient.enter("echo $((count += 1)) time");
    impatient.press(Key::Ctrl('\\'));
    leaving.exits(0, "[detached from work]");
    assert_kept(holdfast, &shell.escrow_id, shell.process, "draining");

    holdfast.restore_latest("reattached", &[&shell]);
    patient.wait_text("1 time");
    assert_eq!(patient.output_of("echo $count"), "1");
}

#[test]
fn an_exit_status_that_died_with_the_terminal_role_is_unknown_and_never_0() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let shell = holdfast.hold_shell("work");
    let terminal = Pty::open(&sandbox);
    let client = shell.attach(&terminal, "work>");
    holdfast.kill_and_recover("terminal");
    terminal.enter("exit 7");
    client.exits(1, "[work ended; its exit status is unknown]");
}

#[test]
fn a_client_is_told_when_its_session_ended_while_the_terminal_role_was_away() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let shell = holdfast.hold_shell("work");
    let terminal = Pty::open(&sandbox);
    let client = shell.attach(&terminal, "work>");
    let role = holdfast.role("terminal").process;
    role.signal(Signal::STOP);
    shell.process.kill();
    role.kill();
    client.exits(1, "[work ended; its exit status is unknown]");
    holdfast.wait_board("no row, and no new shell", |board| board.sessions().is_empty());
}

#[test]
fn killing_a_client_leaves_the_session_as_it_was() {
    let sandbox = Sandbox::new();
    let shell = sandbox.holdfast().hold_shell("work");
    let terminal = Pty::open(&sandbox);
    shell.attach(&terminal, "work>").process.kill();
    // The role had the client's terminal, and must stop reading keys from it.
    shell.attach(&Pty::open(&sandbox), "work>").detach();
    assert_ne!(terminal.output_of("echo $$"), shell.process.pid.to_string());
    shell.attach(&terminal, "work>");
    assert_shell_answers(&terminal, shell.process);
}

#[test]
fn once_a_client_is_stopped_the_keys_are_its_shells_again() {
    let sandbox = Sandbox::new();
    let shell = sandbox.holdfast().hold_shell("work");
    let terminal = Pty::open(&sandbox);
    let outer = terminal.output_of("echo $$");
    let client = shell.attach(&terminal, "work>");
    client.process.signal(Signal::STOP);
    terminal.wait_text("Stopped");
    // Two readers would race for each line.
    for _ in 0..20 {
        assert_eq!(terminal.output_of("echo $$"), outer);
    }
    assert_eq!(shell.capture().trim_end(), "work>");
    terminal.enter("fg");
    client.exits(0, "[detached from work]");
}
