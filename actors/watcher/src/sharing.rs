//! Whether an agent that is started, resumed or woken joins the daemon which its other terminals share.
//!
//! Only there can it have native control. But its turns must run with the key and the variables that
//! it was started with, and those of the daemon may be another task's.

use holdfast_agents::environment::{Daemon, Environment, Likeness};
use holdfast_agents::rules::Rules;
use holdfast_agents::{builtin, starting};
use holdfast_protocol::session::short_hash;
use holdfast_runtime::task;
use tokio::sync::OwnedMutexGuard;

use crate::messages::Actors;

/// What a daemon must have for the agent to join it.
#[derive(PartialEq)]
pub enum Joining {
    Never,
    /// All of the agent's variables.
    IfAlike,
    /// The keys among them.
    IfSameKeys,
    /// The account of the daemon that the agent had when it fell asleep, as [`daemon_account`] gave it.
    IfAccount(Option<String>),
}

pub struct Sharing {
    daemon: Daemon,
    joining: Joining,
    environment: Environment,
    account_variables: Vec<String>,
    /// The arguments that keep it from the daemon, and their place in its command.
    arguments: Vec<String>,
    place: usize,
}

fn account_hash(names: &[String], variables: &Environment) -> String {
    let chosen = variables.iter().filter(|(name, _)| names.contains(name));
    short_hash(&chosen.map(|(name, value)| format!("{name}={value}\0")).collect::<String>())
}

/// A hash of the account of the daemon that runs in the agent's `folders`, if one does. It blocks.
pub fn daemon_account(rules: &Rules, folders: &Environment) -> Option<String> {
    let variables = (builtin::find(&rules.kind)?.daemon?.variables)(folders)?;
    Some(account_hash(&starting::account_variables(rules, folders), &variables))
}

impl Sharing {
    /// Gives `None` for an agent that has no such daemon.
    pub fn of(
        rules: &Rules,
        environment: Environment,
        joining: Joining,
        place: usize,
    ) -> Option<Sharing> {
        let daemon = builtin::find(&rules.kind)?.daemon?;
        let (arguments, account_variables) =
            (rules.start.clone()?.arguments, starting::account_variables(rules, &environment));
        Some(Sharing { daemon, joining, environment, account_variables, arguments, place })
    }

    /// Whether it may join the daemon that is running, if one is. It blocks.
    fn may_join(&self) -> Option<bool> {
        let variables = (self.daemon.variables)(&self.environment)?;
        let likeness = || (self.daemon.compare)(&variables, &self.environment);
        Some(match &self.joining {
            _ if variables.is_empty() => false,
            Joining::Never => false,
            Joining::IfAlike => likeness() == Likeness::Alike,
            Joining::IfSameKeys => likeness() != Likeness::OtherKeys,
            Joining::IfAccount(had) => {
                *had == Some(account_hash(&self.account_variables, &variables))
            }
        })
    }

    /// Adds the arguments to `command` if the agent must not join. If it is to start the daemon, the
    /// guard must be kept until it has, so that the next agent is compared with that daemon.
    pub async fn decide(
        self,
        actors: &Actors,
        command: &mut Vec<String>,
    ) -> Option<OwnedMutexGuard<()>> {
        let (arguments, place) = (self.arguments.clone(), self.place);
        if arguments.last().is_some_and(|last| command.contains(last)) {
            return None;
        }
        if self.joining != Joining::Never {
            let guard = actors.daemon_start.clone().lock_owned().await;
            match task::blocking(move || self.may_join()).await {
                None => return Some(guard),
                Some(true) => return None,
                Some(false) => {}
            }
        }
        command.splice(place..place, arguments);
        None
    }
}
