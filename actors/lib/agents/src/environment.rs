//! The variables that an agent is started with, and whether its shared daemon has the same.

use std::collections::BTreeMap;

/// A caller's environment.
pub type Environment = BTreeMap<String, String>;

/// The shared daemon that would run a new agent's turns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Daemon {
    /// None is running, so the agent would start one.
    Absent,
    /// It has the agent's variables.
    Alike,
    /// It has the agent's keys, and differs in other variables.
    SameKeys,
    /// It lacks one of the agent's keys, or its variables cannot be read.
    OtherKeys,
}
