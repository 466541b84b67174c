//! Whether an agent that is started or resumed joins the daemon which its other terminals share.
//!
//! Only there can it have native control. But its turns must run with the key and the variables that
//! it was started with, and those of the daemon may be another task's.

use holdfast_agents::builtin;
use holdfast_agents::environment::{Daemon, Environment};
use holdfast_agents::rules::Rules;
use holdfast_runtime::task;
use tokio::sync::OwnedMutexGuard;

use crate::messages::Actors;

/// What a daemon must have for the agent to join it.
pub enum Joining {
    Never,
    /// All of these variables.
    IfAlike(Environment),
    /// The keys among these variables.
    IfSameKeys(Environment),
}

pub struct Sharing {
    daemon: fn(&Environment) -> Daemon,
    joining: Joining,
    /// The arguments that keep it from the daemon, and their place in its command.
    arguments: Vec<String>,
    place: usize,
}

impl Sharing {
    /// Gives `None` for an agent that has no such daemon.
    pub fn of(rules: &Rules, joining: Joining, place: usize) -> Option<Sharing> {
        let daemon = builtin::find(&rules.kind)?.daemon?;
        Some(Sharing { daemon, joining, arguments: rules.start.clone()?.arguments, place })
    }

    /// Adds the arguments to `command` if the agent must not join. If it is to start the daemon, the
    /// guard must be kept until it has, so that the next agent is compared with that daemon.
    pub async fn decide(
        self,
        actors: &Actors,
        command: &mut Vec<String>,
    ) -> Option<OwnedMutexGuard<()>> {
        if self.arguments.last().is_some_and(|last| command.contains(last)) {
            return None;
        }
        let are_keys_enough = matches!(self.joining, Joining::IfSameKeys(_));
        if let Joining::IfAlike(environment) | Joining::IfSameKeys(environment) = self.joining {
            let guard = actors.daemon_start.clone().lock_owned().await;
            match task::blocking(move || (self.daemon)(&environment)).await {
                Daemon::Absent => return Some(guard),
                Daemon::Alike => return None,
                Daemon::SameKeys if are_keys_enough => return None,
                Daemon::SameKeys | Daemon::OtherKeys => {}
            }
        }
        command.splice(self.place..self.place, self.arguments);
        None
    }
}
