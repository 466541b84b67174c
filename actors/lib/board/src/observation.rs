//! What the observer saw, as plain values that can be recorded and replayed.

use std::path::PathBuf;

use holdfast_agents::AgentState;
use holdfast_os::ProcessId;
use holdfast_panes::Pane;
use holdfast_panes::account::Account;
use holdfast_protocol::prs::Repo;
use holdfast_protocol::session::{SessionId, Warning};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// One session at one moment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Observation {
    pub pane: Pane,
    /// When the pane's first process started.
    pub started: Timestamp,
    /// Whether the user has the pane in front of them.
    pub is_viewed: bool,
    /// Whether the pane's tmux server, or the terminal role, has stopped answering.
    pub is_unreachable: bool,
    /// Whether the agent's signals disagree for the moment, so that the row should wait.
    pub is_settling: bool,
    /// Whether its agent has exited, so that this is only what the board has kept of it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_stopped: bool,
    pub folder: PathBuf,
    pub project: String,
    pub project_path: PathBuf,
    /// The top of the git checkout that the folder is in, and a number that changes with its `HEAD`.
    pub checkout: Option<(PathBuf, u64)>,
    /// The repositories of the folder's git remotes.
    #[serde(serialize_with = "write_remotes", deserialize_with = "read_remotes")]
    pub remotes: Vec<Repo>,
    pub agent: Option<ObservedAgent>,
    /// What its agent is to wake with. It is filled in only as that is put to sleep or stops.
    #[serde(skip_serializing_if = "Account::is_empty")]
    pub account: Account,
}

impl Observation {
    pub fn state(&self) -> Option<&AgentState> {
        self.agent.as_ref().map(|agent| &agent.state)
    }

    /// The top of its git checkout.
    pub fn root(&self) -> Option<&PathBuf> {
        self.checkout.as_ref().map(|(root, _)| root)
    }

    pub fn conversation(&self) -> Option<&String> {
        self.state()?.identity.conversation.as_ref()
    }
}

/// A row of the board, with its last observation.
pub struct LiveRow {
    pub id: SessionId,
    pub name: String,
    pub seen: Observation,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ObservedAgent {
    pub process: ProcessId,
    pub state: AgentState,
}

/// What has changed since the last batch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Batch {
    /// Whether `observations` has every session, so that any other has ended.
    pub is_whole: bool,
    pub observations: Vec<Observation>,
    pub ended: Vec<SessionId>,
    /// Everything that is wrong with tmux, the terminal role and the rule files at present.
    pub warnings: Vec<Warning>,
}

fn write_remotes<S: serde::Serializer>(remotes: &[Repo], to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(remotes.iter().map(Repo::address))
}

fn read_remotes<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Vec<Repo>, D::Error> {
    let addresses = Vec::<String>::deserialize(from)?;
    Ok(addresses.iter().flat_map(|address| Repo::from_address(address)).collect())
}
