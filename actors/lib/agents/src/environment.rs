//! The variables that an agent is started with, and whether its shared daemon has the same.

use std::collections::BTreeMap;

/// A caller's environment.
pub type Environment = BTreeMap<String, String>;

/// A caller's variables, with a conversation's `own` over them.
pub fn with_own(mut all: Environment, own: &crate::variables::Variables) -> Environment {
    all.retain(|name, _| !own.contains_key(name));
    all.extend(own.iter().filter_map(|(name, value)| Some((name.clone(), value.clone()?))));
    all
}

/// The variable that has a task's own port.
pub const PORT_VARIABLE: &str = "HOLDFAST_PORT";

/// A daemon that runs the turns of all of an agent's terminals. Its first two functions block.
#[derive(Clone, Copy)]
pub struct Daemon {
    /// The variables of the running daemon that an agent with the given ones would join. They are
    /// empty if they cannot be read.
    pub variables: fn(&Environment) -> Option<Environment>,
    /// Compares a daemon's variables with an agent's.
    pub compare: fn(&Environment, &Environment) -> Likeness,
    /// Whether a command has arguments that keep the agent from the daemon.
    pub is_left_by: fn(&[String]) -> bool,
    /// The file in a checkout, and its text, by which the daemon gives that checkout's commands a
    /// variable with this name and number.
    pub variable_file: fn(&str, u16) -> (&'static str, String),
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
