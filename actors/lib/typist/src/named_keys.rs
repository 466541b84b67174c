//! Pressing the keys that the user has named, whatever they do.

use holdfast_os::ProcessId;
use holdfast_protocol::Failure;
use holdfast_wire::key::Key;

use crate::snapshot::Snapshot;
use crate::step::{Action, Progress, Sequence, Timer, act, halfway};

pub struct NamedKeys {
    keys: Vec<Key>,
    pressed: usize,
    agent: Option<ProcessId>,
}

impl NamedKeys {
    pub fn new(keys: &[Key]) -> NamedKeys {
        NamedKeys { keys: keys.to_vec(), pressed: 0, agent: None }
    }
}

impl Sequence for NamedKeys {
    type Outcome = ();

    fn next(&mut self, seen: &Snapshot, timer: &mut Timer) -> Progress<()> {
        let Some(&key) = self.keys.get(self.pressed) else { return Ok(()) };
        if self.pressed == 0 {
            seen.reaches_pane().map_err(Failure::not_typed)?;
        } else {
            timer.pause(seen.rules().typing.between_keys)?;
            seen.reaches_pane().map_err(halfway)?;
            (seen.agent == self.agent).then_some(()).ok_or(halfway("its agent has exited"))?;
        }
        (self.agent, self.pressed) = (seen.agent, self.pressed + 1);
        act(Action::Press(vec![key]))
    }
}
