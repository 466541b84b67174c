//! What a scenario can do to a running service, besides killing one role.

use holdfast_testkit::{Holdfast, Process, Sandbox, Signal, system_program, wait_until};

use crate::app::App;

/// Kills these roles so that none sees another go, and waits until all roles are up again.
#[track_caller]
pub fn kill_together(holdfast: Holdfast<'_>, names: &[&str]) {
    let mut roles = holdfast.roles();
    roles.retain(|role| names.contains(&role.name.as_str()));
    assert_eq!(roles.len(), names.len(), "no such roles: {names:?}");
    stop_and_kill(&roles.iter().map(|role| role.process).collect::<Vec<_>>());
    holdfast.start();
}

/// Ends every process in the sandbox with no warning, as a power cut would.
#[track_caller]
pub fn cut_the_power(sandbox: &Sandbox) {
    wait_until("every process to be gone", || {
        let processes = sandbox.processes();
        stop_and_kill(&processes);
        processes.is_empty()
    });
}

#[track_caller]
fn stop_and_kill(processes: &[Process]) {
    for signal in [Signal::STOP, Signal::KILL] {
        processes.iter().for_each(|process| _ = process.try_signal(signal));
    }
    processes.iter().for_each(|process| process.wait_ended());
}

/// Lets the holder's time limit run out twice over.
///
/// Each time an old app leaves an orphan, and this waits for the holder to drop it. That proves
/// what a sleep would not: the limit is in force, and has passed for every earlier orphan.
#[track_caller]
pub fn outlast_the_ttl(sandbox: &Sandbox) {
    for _ in 0..2 {
        App::legacy(sandbox).leave_orphan(sandbox, "").process.wait_ended();
    }
}

/// Does `work` while a process can open only `spare` more descriptors.
#[track_caller]
pub fn with_few_descriptors<T>(process: Process, spare: usize, work: impl FnOnce() -> T) -> T {
    let [soft, hard] = process.open_files_limits();
    let set = |soft| {
        let arguments = [format!("--pid={}", process.pid), format!("--nofile={soft}:{hard}")];
        let status = std::process::Command::new(system_program("prlimit")).args(arguments).status();
        assert!(status.expect("running prlimit").success(), "the process has gone");
    };
    // The limit is on a descriptor's number, and the lowest free one is always taken.
    let open = process.descriptors();
    set((0..hard).filter(|number| !open.contains_key(number)).nth(spare).expect("a free number"));
    let outcome = work();
    set(soft);
    outcome
}
