//! Whether an agent that is being started joins the daemon which its other terminals share.
//!
//! Only there can it have native control. But its turns must run with the key and the variables that
//! it was started with, and those of the daemon may be another task's.

use std::path::Path;

use holdfast_agents::builtin;
use holdfast_agents::environment::{Daemon, Environment};
use holdfast_agents::rules::Rules;
use holdfast_runtime::task;
use tokio::sync::OwnedMutexGuard;

use super::shared::Shared;

pub struct Sharing {
    daemon: fn(&Environment) -> Daemon,
    /// The agent's variables, if it may join at all.
    environment: Option<Environment>,
    /// The arguments that keep it from the daemon, and their place in its command.
    arguments: Vec<String>,
    place: usize,
}

impl Sharing {
    /// Gives `None` for an agent that has no such daemon.
    pub fn of(rules: &Rules, environment: Option<Environment>, place: usize) -> Option<Sharing> {
        let daemon = builtin::find(&rules.kind)?.daemon?;
        Some(Sharing { daemon, environment, arguments: rules.start.clone()?.arguments, place })
    }

    /// Adds the arguments to `command` if the agent must not join. If it is to start the daemon, the
    /// guard must be kept until it has, so that the next agent is compared with that daemon.
    pub async fn decide(
        self,
        shared: &Shared,
        command: &mut Vec<String>,
    ) -> Option<OwnedMutexGuard<()>> {
        if let Some(environment) = self.environment {
            let turn = shared.turn(Path::new("shared daemon")).await;
            match task::blocking(move || (self.daemon)(&environment)).await {
                Daemon::Absent => return Some(turn),
                Daemon::Alike => return None,
                Daemon::SameKeys | Daemon::OtherKeys => {}
            }
        }
        command.splice(self.place..self.place, self.arguments);
        None
    }
}
