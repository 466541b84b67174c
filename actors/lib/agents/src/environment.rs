//! The variables that an agent is started with, and whether its shared daemon has the same.

use std::collections::BTreeMap;

/// A caller's environment.
pub type Environment = BTreeMap<String, String>;

/// A daemon that runs the turns of all of an agent's terminals. Both functions block.
#[derive(Clone, Copy)]
pub struct Daemon {
    /// The variables of the running daemon that an agent with the given ones would join. They are
    /// empty if they cannot be read.
    pub variables: fn(&Environment) -> Option<Environment>,
    /// Compares a daemon's variables with an agent's.
    pub compare: fn(&Environment, &Environment) -> Likeness,
}

/// How a daemon's variables compare with an agent's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Likeness {
    Alike,
    /// It has the agent's keys, and differs in other variables.
    SameKeys,
    /// It lacks one of the agent's keys.
    OtherKeys,
}
