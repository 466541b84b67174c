//! Whether a terminal is still its client's. Job control does not apply to the terminal role, so
//! the role must ask before it reads a key or writes a byte.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use holdfast_os::{Probe, Process, ProcessId};
use holdfast_runtime::unwind::locked;

/// How long one check of the client allows writing: enough for a key's echo, or a few pieces of a flood.
const PROOF_LIFETIME: Duration = Duration::from_millis(1);

pub struct Ownership {
    client: Probe,
    /// When the client was last found running in the foreground.
    proved_at: Mutex<Option<Instant>>,
}

fn is_in_background(client: &Process) -> bool {
    client.foreground_group.is_some_and(|group| group != client.group)
}

fn is_running_in_foreground(client: &Process) -> bool {
    !client.stopped && !is_in_background(client)
}

impl Ownership {
    pub fn of(client: ProcessId) -> Ownership {
        Ownership { client: Probe::of(client), proved_at: Mutex::default() }
    }

    fn inspect_client(&self) -> Option<Process> {
        let now = Instant::now();
        let client = self.client.inspect().ok().flatten();
        *locked(&self.proved_at) =
            client.as_ref().is_some_and(is_running_in_foreground).then_some(now);
        client
    }

    /// Whether the client's shell has taken the terminal back, as it does when the client is stopped.
    pub fn is_in_background(&self) -> bool {
        self.inspect_client().as_ref().is_some_and(is_in_background)
    }

    /// Whether the client is proved to be running in the foreground.
    pub fn allows_writing(&self) -> bool {
        let is_proved = locked(&self.proved_at).is_some_and(|at| at.elapsed() < PROOF_LIFETIME);
        is_proved || self.inspect_client().as_ref().is_some_and(is_running_in_foreground)
    }
}
