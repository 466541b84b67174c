//! Kills part or all of the service at a named step of an operation. Only a debug build names its steps.
//!
//! Build the sandbox with [`sandbox`], and call [`kill_at`] for each step and each of [`Victim::ALL`].

use std::fs;

use rustix::process::Signal;

use crate::process::Process;
use crate::sandbox::{Sandbox, SandboxBuilder};
use crate::system;
use crate::wait::{eventually, wait_until};

/// Names the folder in which the product looks for armed steps.
pub(crate) const VARIABLE: &str = "HOLDFAST_CRASH_POINTS";

/// What gets `kill -9`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Victim {
    /// The watcher alone.
    Watcher,
    /// The store alone.
    Store,
    /// Every role and the supervisor at once. That ends held sessions, but not tmux.
    Everything,
}

impl Victim {
    /// Every choice.
    pub const ALL: [Victim; 3] = [Victim::Watcher, Victim::Store, Victim::Everything];
}

/// Describes a sandbox whose service can be stopped at its steps, whichever command starts it.
pub fn sandbox() -> SandboxBuilder {
    Sandbox::builder().with_steps()
}

/// Calls `begin`, which must set the operation going and not wait for it, as `Holdfast::spawn` does.
/// When a role reaches `step`, kills the victim, lets the rest go on, and waits until every role is up again.
#[track_caller]
pub fn kill_at<T>(sandbox: &Sandbox, step: &str, victim: Victim, begin: impl FnOnce() -> T) -> T {
    let holdfast = sandbox.holdfast();
    let roles = holdfast.start();
    let armed = sandbox.root().join(format!("{step}.pause"));
    fs::write(&armed, "").expect("arming a step");
    let begun = begin();
    wait_until(&format!("a role to reach the step {step}"), || !armed.exists());
    let paused = eventually(&format!("a role to stand still at {step}"), || {
        let is_stopped = |process: &Process| system::stat(process.pid).is_some_and(|it| it.stopped);
        holdfast.processes().into_iter().find(is_stopped).ok_or("none is stopped")
    });
    let is_victim = |name: &str| match victim {
        Victim::Watcher => name == "watcher",
        Victim::Store => name == "store",
        Victim::Everything => true,
    };
    let victims = roles.iter().filter(|role| is_victim(&role.name)).map(|role| role.process);
    Process::kill_together(&victims.collect::<Vec<_>>());
    paused.try_signal(Signal::CONT);
    holdfast.start();
    begun
}
