//! A newer program takes over from a running one.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use holdfast_testkit::{Finished, Pty, Sandbox, run, steps, wait_until};

/// Replaces the installed program as a package manager does, with one written `age` ago.
fn install(sandbox: &Sandbox, age: Duration) -> PathBuf {
    let (fresh, installed) = (sandbox.root().join("fresh"), sandbox.root().join("holdfast-bin"));
    // In a process of its own: a file that another thread's fork has open for writing cannot run.
    run(sandbox.command("cp").arg(sandbox.program()).arg(&fresh)).exits(0);
    File::open(&fresh).unwrap().set_modified(SystemTime::now() - age).unwrap();
    fs::rename(fresh, &installed).unwrap();
    installed
}

fn service(sandbox: &Sandbox, program: &Path, verb: &str) -> Finished {
    run(sandbox.command(program).args(["service", verb]))
}

const YEARS: Duration = Duration::from_secs(1 << 27);

#[test]
fn a_program_that_replaced_the_running_one_takes_over_a_hundred_sessions() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let program = install(&sandbox, YEARS);
    service(&sandbox, &program, "start").exits(0);
    let script = "seq -f \"$$ line %g\" 300; exec cat";
    let sessions: Vec<_> =
        (0..100).map(|n| holdfast.hold_script(&format!("s{n}"), script)).collect();
    let terminal = Pty::open(&sandbox);
    let attached = sessions[0].attach(&terminal, "line 300");
    let before = holdfast.roles();

    install(&sandbox, Duration::ZERO);
    run(sandbox.command(&program).arg("ls")).exits(0).complains("older holdfast");
    service(&sandbox, &program, "status").exits(0).complains("older holdfast");
    service(&sandbox, &program, "restart").exits(0);
    assert_eq!(service(&sandbox, &program, "status").exits(0).stderr, "");

    assert!(!before.iter().any(|role| role.process.is_alive()));
    for role in holdfast.roles() {
        assert_eq!(
            (role.process.executable(), role.restarts),
            (Some(program.clone()), 0),
            "{role:?}"
        );
    }
    for session in &sessions {
        assert_eq!(holdfast.held(&session.name).process, session.process);
        let captured = holdfast.run(&["capture", &session.name, "--lines", "1000"]).exits(0).stdout;
        let pid = session.process.pid;
        assert!(captured.lines().eq((1..=300).map(|n| format!("{pid} line {n}"))), "{captured}");
    }
    terminal.write("still here\r");
    sessions[0].wait_output("still here");
    wait_until("the echo", || terminal.received().contains("still here"));
    attached.detach();
}

#[test]
fn sessions_stay_held_when_the_new_holder_cannot_start_and_the_old_program_takes_them_back() {
    let sandbox = steps::sandbox().build();
    let holdfast = sandbox.holdfast();
    let session = holdfast.hold_script("api", "echo before; exec cat");
    session.wait_output("before");

    let broken = install(&sandbox, Duration::ZERO);
    let points = sandbox.root().join("points");
    fs::create_dir_all(points.join("holder-starts")).unwrap();
    let broken = |verb| {
        run(sandbox.command(&broken).env("HOLDFAST_CRASH_POINTS", &points).args(["service", verb]))
    };
    broken("restart")
        .exits(1)
        .complains("the holder is not up")
        .complains("held sessions are kept");
    broken("stop").exits(1).complains("the only copy of 1 held");
    assert!(session.process.is_alive());

    holdfast.run(&["service", "restart"]).exits(0);
    assert_eq!(holdfast.held("api").process, session.process);
    holdfast.run(&["send", "api", "--raw", "after"]).exits(0);
    assert!(session.wait_output("after").contains("before"));
}

#[test]
fn the_old_roles_serve_on_when_the_new_supervisor_cannot_start() {
    let sandbox = steps::sandbox().build();
    let holdfast = sandbox.holdfast();
    let session = holdfast.hold_shell("api");
    let holder = holdfast.role("holder").process;
    let points = sandbox.root().join("points");
    fs::create_dir_all(points.join("supervisor-starts")).unwrap();
    let mut restart = holdfast.command(&["service", "restart"]);
    run(restart.env("HOLDFAST_CRASH_POINTS", &points)).exits(1).complains("held sessions are kept");

    holdfast.start();
    assert_eq!(holdfast.role("holder").process, holder);
    assert_eq!(holdfast.held("api").process, session.process);
}

#[test]
fn a_snapshot_log_and_checkpoint_of_the_first_formats_are_restored() {
    let sandbox = Sandbox::new();
    std::fs::create_dir_all(sandbox.state().parent().unwrap()).unwrap();
    let mut copy = sandbox.command("cp");
    copy.arg("-R").arg(holdfast_golden::path("stored/1/state")).arg(sandbox.state());
    assert!(copy.status().unwrap().success());

    let holdfast = sandbox.holdfast();
    holdfast.run(&["snapshot", "restore"]).exits(0);
    let held = holdfast.held("api");
    assert_eq!(held.escrow_id, "afb52f94-d21b-4ea2-9c2c-012536c3a807");
    held.wait_output("before the checkpoint\nafter the checkpoint");
}
