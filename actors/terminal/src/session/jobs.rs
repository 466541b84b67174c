//! Job control for a session: continuing a program that no shell would, and ending every job.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::time::Duration;

use holdfast_os::{Process, terminal_session};
use holdfast_runtime::task::blocking;
use rustix::process::{Pid, Signal, kill_process_group};
use rustix::termios::{self, LocalModes};
use tokio::time::{sleep, timeout};

use super::Session;

/// How long jobs have between their hang-up and SIGKILL.
const KILL_GRACE: Duration = Duration::from_secs(2);
/// How long SIGKILL is waited on. It cannot end another user's process, such as one under `sudo`.
const KILL_TIMEOUT: Duration = Duration::from_secs(5);
/// The pauses between checks after a Ctrl-Z or an attach. A busy program can take seconds to suspend.
const SUSPENSION_CHECK_DELAYS_MS: [u64; 6] = [100, 200, 400, 800, 1600, 3200];
/// The pauses between checks after a program's output, when its stops are not announced to us.
const STOP_CHECK_DELAYS: [Duration; 3] =
    [Duration::from_millis(500), Duration::from_secs(2), Duration::from_secs(8)];

impl Session {
    fn own_group(&self) -> Option<Pid> {
        Pid::from_raw(self.process.pid as i32).filter(|_| !self.process.is_gone())
    }

    fn foreground_group(&self) -> Option<Pid> {
        termios::tcgetpgrp(&self.master).ok()
    }

    /// Signals the program's process group, the one in the foreground, and those of `members`.
    pub fn signal(&self, signal: Signal, members: &[Process]) {
        let known = [self.own_group(), self.foreground_group()].into_iter().flatten();
        let groups = known.map(Pid::as_raw_pid).chain(members.iter().map(|one| one.group as i32));
        for group in groups.collect::<BTreeSet<_>>().into_iter().filter_map(Pid::from_raw) {
            let _ = kill_process_group(group, signal);
        }
    }

    async fn members(&self) -> Vec<Process> {
        let leader = self.process;
        blocking(move || terminal_session::members(leader)).await
    }

    /// Hangs up every job on the terminal, and kills those that stay. A daemon has left it.
    pub async fn end_jobs(&self) {
        let members = self.members().await;
        self.signal(Signal::HUP, &members);
        self.signal(Signal::CONT, &members);
        if timeout(KILL_GRACE, self.wait_for_jobs(None)).await.is_err()
            && timeout(KILL_TIMEOUT, self.wait_for_jobs(Some(Signal::KILL))).await.is_err()
        {
            tracing::warn!("a job of {} outlived SIGKILL", self.id);
        }
    }

    /// Returns once no job is left, counting those that start meanwhile. Each is sent `signal`.
    async fn wait_for_jobs(&self, signal: Option<Signal>) {
        loop {
            let members = self.members().await;
            if let Some(signal) = signal {
                self.signal(signal, &members);
            }
            self.process.exited().await;
            if members.is_empty() {
                return;
            }
            for member in members {
                member.id.exited().await;
            }
        }
    }

    /// Continues the session's first process if it has stopped, since no shell is above it.
    pub fn resume_if_stopped(&self) {
        if self.process.inspect().is_ok_and(|found| found.is_some_and(|process| process.stopped))
            && let Some(group) = self.own_group()
        {
            let _ = kill_process_group(group, Signal::CONT);
        }
    }

    /// For the next few seconds, watches for a program that suspends itself with no shell to continue it.
    pub fn resume_if_suspended(&self) {
        self.may_be_suspended.notify_one();
    }

    /// A shell with job control gives each job a group of its own, and those are left to it.
    async fn resume_own_job(&self) {
        self.resume_if_stopped();
        let Some(own) = self.own_group().filter(|&own| Some(own) == self.foreground_group()) else {
            return;
        };
        // The system discards SIGTSTP in a group that no shell could continue. A program that has
        // restored line editing and sent itself that signal is not stopped, but waits for SIGCONT.
        let edits_lines = termios::tcgetattr(&self.master)
            .is_ok_and(|modes| modes.local_modes.contains(LocalModes::ICANON));
        let is_stopped = |member: &Process| member.stopped && member.group == self.process.pid;
        if edits_lines || self.members().await.iter().any(is_stopped) {
            let _ = kill_process_group(own, Signal::CONT);
        }
    }

    pub(super) async fn resume_when_suspended(&self) -> Infallible {
        loop {
            self.may_be_suspended.notified().await;
            let mut looks = SUSPENSION_CHECK_DELAYS_MS.iter();
            while let Some(&pause) = looks.next() {
                let asked_again = self.may_be_suspended.notified();
                match timeout(Duration::from_millis(pause), asked_again).await {
                    Ok(()) => looks = SUSPENSION_CHECK_DELAYS_MS.iter(),
                    Err(_) => self.resume_own_job().await,
                }
            }
        }
    }

    /// Only a parent hears of a stop, so a retrieved program is looked at after it prints.
    pub(super) async fn resume_after_output(&self) -> Infallible {
        let mut progress = self.progress.subscribe();
        loop {
            let [first, later @ ..] = STOP_CHECK_DELAYS;
            sleep(first).await;
            progress.mark_unchanged();
            self.resume_if_stopped();
            let look_again = async {
                for pause in later {
                    sleep(pause).await;
                    self.resume_if_stopped();
                }
                std::future::pending().await
            };
            tokio::select! {
                _ = progress.changed() => {}
                () = look_again => {}
            }
        }
    }
}
