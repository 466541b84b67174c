//! Telling a shutdown, which ends sessions one after another, from a user who closes them.

use std::time::Duration;

use holdfast_wire::terminal::Exit;

use crate::snapshots::Panel;

/// Endings this close together may be one shutdown. systemd waits 90 s for each step of one.
pub const LONGEST_GAP: Duration = Duration::from_secs(120);
/// A program that exits this soon after input is taken to have been closed by the user.
const TYPED_EXIT_TIME: Duration = Duration::from_secs(5);
/// Bounds the snapshot. No layout is near it, and opening a session starts the count again.
const MAX_ENDINGS: usize = 4096;

/// The latest run of sessions that ended without the user's asking.
#[derive(Default)]
pub struct Endings(Vec<(Panel, Exit)>);

impl Endings {
    /// `quiet` is how long before its end the session was last typed into.
    pub fn note(&mut self, panel: Panel, exit: Exit, quiet: Option<Duration>) {
        let was_asked = !is_signalled(exit) && quiet.is_some_and(|quiet| quiet < TYPED_EXIT_TIME);
        if !was_asked && self.0.len() < MAX_ENDINGS {
            self.0.push((panel, exit));
        }
    }

    pub fn panels_mut(&mut self) -> impl Iterator<Item = &mut Panel> {
        self.0.iter_mut().map(|(panel, _)| panel)
    }

    /// The sessions to keep in the snapshot, in case the machine goes down next.
    pub fn worth_keeping(&self) -> Vec<Panel> {
        let is_suspect = self.0.len() >= 2
            || self.0.iter().any(|&(_, exit)| is_signalled(exit) || exit == Exit::Unknown);
        self.0.iter().filter(|_| is_suspect).map(|(panel, _)| panel.clone()).collect()
    }

    /// Whether the layout belongs in the history now, even if the service goes on running.
    pub fn look_like_shutdown(&self, survivors: usize) -> bool {
        let exits: Vec<_> = self.0.iter().map(|&(_, exit)| exit).collect();
        looks_like_shutdown(&exits, survivors)
    }
}

/// Whether a signal that a shutdown sends ended it. A program that catches one exits with 128 more.
fn is_signalled(exit: Exit) -> bool {
    let number = match exit {
        Exit::Signal { number } => number,
        Exit::Status { code } => code - 128,
        Exit::Unknown => return false,
    };
    [libc::SIGHUP, libc::SIGTERM, libc::SIGKILL].contains(&number)
}

fn looks_like_shutdown(exits: &[Exit], survivors: usize) -> bool {
    let troubled = exits.iter().filter(|&&exit| exit != Exit::Status { code: 0 }).count();
    troubled >= 2 || survivors == 0 && (exits.len() >= 2 || exits.iter().copied().any(is_signalled))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shells_that_fall_together_look_like_a_shutdown_and_one_that_is_left_does_not() {
        let (done, hung_up) = (Exit::Status { code: 0 }, Exit::Signal { number: libc::SIGHUP });
        assert!(looks_like_shutdown(&[hung_up, Exit::Unknown], 5));
        assert!(looks_like_shutdown(&[done, done], 0));
        assert!(looks_like_shutdown(&[hung_up], 0));
        assert!(!looks_like_shutdown(&[done], 0));
        assert!(!looks_like_shutdown(&[done, done, hung_up], 5));
    }
}
