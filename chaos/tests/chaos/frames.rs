//! A bad frame is refused with its cause, and touches no other session.

use std::fs::{self, File};
use std::io::{PipeReader, Read};
use std::os::fd::AsFd;

use holdfast_chaos::invariants::{assert_kept, assert_same_session};
use holdfast_chaos::wire::{
    Answer, CLAIM, DONE, ESCROW, HEARTBEAT, HELLO, RELEASE, RETRIEVE, frame,
};
use holdfast_chaos::{App, Program, new_id};
use holdfast_testkit::{Sandbox, wait_for, wait_until};

/// Runs a scenario beside a held session and an orphan, which it must leave as they were.
fn beside_bystanders(scenario: impl FnOnce(&Sandbox, &App, &Program)) {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let session = holdfast.hold_script("bystander", "");
    let roles = holdfast.roles();
    let mut orphan = App::hello(&sandbox, &new_id()).leave_orphan(&sandbox, "");
    let app = App::hello(&sandbox, &new_id());

    scenario(&sandbox, &app, &orphan);

    assert_same_session(holdfast, &session);
    app.retrieve(&mut orphan);
    orphan.assert_answers();
    assert_eq!(holdfast.roles(), roles);
}

#[track_caller]
fn assert_logged(sandbox: &Sandbox, cause: &str) {
    let log = || sandbox.holdfast().log("holder");
    wait_for(&format!("{cause:?} in the holder's log"), log, |log| log.contains(cause));
}

#[track_caller]
fn assert_no_writer_is_left(mut pipe: PipeReader) {
    rustix::io::ioctl_fionbio(&pipe, true).unwrap();
    wait_until("the holder to close the pipe", || matches!(pipe.read(&mut [0]), Ok(0)));
}

#[test]
fn a_wrong_token_retrieves_releases_and_replaces_nothing() {
    beside_bystanders(|sandbox, app, orphan| {
        let mut token = orphan.token;
        token[31] ^= 1;
        let forged = |kind| frame(kind, &orphan.id, &token, &[]);
        assert_eq!(app.ask(forged(RETRIEVE), None), Answer::WrongToken);
        assert_eq!(app.ask(forged(RELEASE), None), Answer::Refused);
        let other = Program::start(sandbox, "");
        assert_eq!(app.ask(forged(ESCROW), Some(other.master().as_fd())), Answer::Refused);
        assert_eq!(app.ask(other.frame(RETRIEVE), None), Answer::Unknown);

        assert_logged(sandbox, "token");
        let secret = String::from_utf8_lossy(&token[..31]).into_owned();
        assert!(!sandbox.holdfast().log("holder").contains(&secret), "a token is never logged");
    });
}

#[test]
fn a_frame_may_come_a_byte_at_a_time_and_delays_nobody() {
    beside_bystanders(|sandbox, app, _| {
        let (other, program) = (App::hello(sandbox, &new_id()), Program::start(sandbox, ""));
        let request = program.escrow_frame();
        for (at, byte) in request.into_iter().enumerate() {
            // The round trip also lets the holder read each byte alone.
            assert_eq!(other.ask(program.frame(RETRIEVE), None), Answer::Unknown);
            app.send(&[byte], (at == 0).then(|| program.master().as_fd()));
        }
        assert_eq!(app.answer_to(&request).0, DONE);
        assert_kept(sandbox.holdfast(), &program.id, program.process, "attached");
    });
}

#[test]
fn frames_sent_back_to_back_each_keep_their_own_descriptor() {
    beside_bystanders(|sandbox, _, _| {
        let app = App::legacy(sandbox);
        let mut programs = [(); 4].map(|()| Program::start(sandbox, ""));
        for program in &mut programs {
            app.send(&frame(HEARTBEAT, "", &[], &[]), None);
            app.send(&program.escrow_frame(), Some(program.master().as_fd()));
            program.close_master();
        }
        drop(app);
        let app = App::legacy(sandbox);
        for program in &mut programs {
            sandbox.holdfast().wait_escrowed(&program.id, "draining");
            app.retrieve(program);
            program.assert_answers();
        }
    });
}

#[test]
fn a_descriptor_that_is_missing_or_no_pty_is_refused_and_closed() {
    beside_bystanders(|sandbox, app, _| {
        let request = frame(ESCROW, &new_id(), &[7; 32], &[]);
        assert_eq!(app.ask(request, None), Answer::Refused);
        assert_logged(sandbox, "no file descriptor");

        let (reader, writer) = std::io::pipe().unwrap();
        let file = File::open(sandbox.config_file()).unwrap();
        for descriptor in [writer.as_fd(), file.as_fd()] {
            assert_eq!(app.ask(request, Some(descriptor)), Answer::Refused);
        }
        assert_logged(sandbox, "not a PTY");
        drop(writer);
        assert_no_writer_is_left(reader);
        assert_eq!(sandbox.holdfast().escrowed().len(), 2);
    });
}

#[test]
fn an_id_that_is_no_uuid_is_refused_and_names_no_file() {
    beside_bystanders(|sandbox, app, _| {
        let program = Program::start(sandbox, "");
        let master = Some(program.master().as_fd());
        for id in ["", "../escaped", "../00000-0000-4000-8000-000000000000", &"z".repeat(36)] {
            assert_eq!(app.ask(frame(ESCROW, id, &program.token, &[]), master), Answer::Refused);
            assert_eq!(app.ask(frame(RETRIEVE, id, &program.token, &[]), None), Answer::Unknown);
            assert_eq!(app.ask(frame(RELEASE, id, &program.token, &[]), None), Answer::Refused);
            assert_eq!(
                App::legacy(sandbox).ask(frame(CLAIM, id, &[], &[HELLO]), None),
                Answer::Refused
            );
        }
        assert_logged(sandbox, "not a UUID");
        assert_eq!(sandbox.holdfast().escrowed().len(), 2);
        assert!(!sandbox.state().join("escaped").exists());
        assert!(fs::read_dir(sandbox.state().join("output")).unwrap().count() <= 2);
    });
}

#[test]
fn unknown_frames_are_skipped_and_a_stray_descriptor_is_closed() {
    beside_bystanders(|sandbox, app, orphan| {
        let (reader, writer) = std::io::pipe().unwrap();
        // The last is how some apps ask for a release; here it must end nothing.
        for unknown in
            [frame(0x7f, "", &[], &[]), frame(CLAIM, "", &[], &[99]), orphan.frame(CLAIM)]
        {
            app.send(&unknown, Some(writer.as_fd()));
        }
        app.send(&frame(HEARTBEAT, "", &[], &[]), Some(writer.as_fd()));
        drop(writer);
        assert_no_writer_is_left(reader);
        assert_logged(sandbox, "unknown");
    });
}
