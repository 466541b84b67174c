//! How far the ending of an agent that is being put to sleep has come.

use holdfast_protocol::operations::Slept;

use crate::interface::ReplyTo;

/// The ending of an agent that is being put to sleep.
pub struct Exit {
    pub caller: Option<ReplyTo<Slept>>,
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
