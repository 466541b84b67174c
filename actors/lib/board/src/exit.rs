//! How far the ending of an agent that is being put to sleep has come.

use crate::interface::Caller;

/// The ending of an agent that is being put to sleep.
pub struct Exit {
    pub caller: Option<Caller>,
    pub step: Step,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Asked,
    Checking,
    Storing,
    Ending,
    /// The agent has exited, and freed this many bytes.
    Ended(u64),
}
