//! A row whose agent has exited, and that waits for the next: a stopped task, or a session that is
//! being handed off. It is a sleeping row that any new agent in its place takes over.

use holdfast_agents::{AgentState, Resuming};
use holdfast_os::ProcessId;
use holdfast_panes::account::Account;
use holdfast_protocol::session::Status;

use crate::interface::{Effect, Now};
use crate::observation::{Observation, ObservedAgent};
use crate::row::{Row, Rows};
use crate::stored_session::Stop;

impl Stop {
    pub fn of(row: &Row, rows: &Rows) -> Stop {
        let own = &row.observation;
        let is_beside = |seen: &&Observation| {
            seen.folder == own.folder || seen.root().is_some() && seen.root() == own.root()
        };
        let beside = rows.values().map(|other| &other.observation).filter(is_beside);
        Stop {
            bystanders: beside.filter_map(|seen| Some(seen.agent.as_ref()?.process)).collect(),
            expected: None,
        }
    }
}

impl Row {
    pub fn is_stopped(&self) -> bool {
        self.observation.is_stopped
    }

    pub fn is_waking(&self) -> bool {
        self.sleep.as_ref().is_some_and(|sleep| sleep.waking_since.is_some())
    }

    /// Whether this look at its pane shows that its task's agent has exited. One that is still
    /// starting may be about to run itself again.
    pub fn is_stopped_by(&self, seen: &Observation) -> bool {
        let had_started = |agent: &AgentState| {
            agent.identity.verified || matches!(agent.status, Status::Idle | Status::Working)
        };
        self.task.is_some()
            && self.sleep.is_none()
            && self.agent().is_some_and(had_started)
            && seen.agent.is_none()
            && !seen.is_settling
            && !seen.is_unreachable
    }

    /// Whether this agent has started in the place of its own.
    pub fn is_succeeded_by(&self, seen: &Observation) -> bool {
        let stop = self.sleep.as_ref().and_then(|sleep| sleep.stop.as_ref());
        let Some((stop, agent)) = stop.zip(seen.agent.as_ref()) else { return false };
        let is_in_place = match self.task {
            Some(_) => seen.root() == self.observation.root(),
            None => {
                seen.folder == self.observation.folder
                    && stop.expected.as_ref() == Some(&agent.state.kind)
            }
        };
        self.is_stopped() && is_in_place && !stop.bystanders.contains(&agent.process)
    }

    /// Has a stopped row wait for an agent that its caller starts.
    pub fn expect(&mut self, kind: String, now: Now) {
        let Some(sleep) = &mut self.sleep else { return };
        sleep.stop.get_or_insert_default().expected = Some(kind);
        (sleep.waking_since, sleep.failure) = (Some(now.wall), None);
        (self.sleeping.is_launch_due, self.is_outdated) = (false, true);
    }

    /// An agent's account can be read only while it runs, and a task's agent may exit at any time.
    pub fn read_account(&mut self) -> Option<Effect> {
        let agent =
            self.observation.agent.as_ref().filter(|it| it.state.status != Status::Unknown)?;
        let is_known = self.account.as_ref().is_some_and(|(of, _)| *of == agent.process);
        (self.task.is_some() && self.sleep.is_none() && !is_known).then(|| {
            self.account = Some((agent.process, Default::default()));
            Effect::ReadAccount(self.id.clone(), agent.process)
        })
    }

    pub fn take_account(&mut self, process: ProcessId, account: Account) {
        if let Some((_, own)) = self.account.as_mut().filter(|(of, _)| *of == process) {
            (*own, self.is_outdated) = (account, true);
        }
    }

    /// What its row shows once its agent has exited.
    pub fn stopped_observation(&self) -> Observation {
        let mut seen = self.last_seen();
        if let Some((kept, was)) = seen.agent.as_mut().map(|it| &mut it.state).zip(self.agent()) {
            (kept.request, kept.reply) = (was.request.clone(), was.reply.clone());
            kept.tasks.clone_from(&was.tasks);
        }
        seen
    }

    /// The same without what was said, which is what is stored while its agent runs.
    pub fn last_seen(&self) -> Observation {
        let seen = &self.observation;
        let agent = seen.agent.as_ref().map(|ObservedAgent { process, state }| ObservedAgent {
            process: *process,
            state: AgentState {
                kind: state.kind.clone(),
                identity: state.identity.clone(),
                title: state.title.clone(),
                error: state.limit.and(state.error.clone()),
                limit: state.limit,
                resuming: Resuming {
                    resume_with_secrets: state.resuming.resume_with_secrets.clone(),
                    ..Resuming::default()
                },
                ..AgentState::default()
            },
        });
        let account = self.account.as_ref().map_or(&seen.account, |(_, account)| account);
        Observation {
            pane: seen.pane.clone(),
            started: seen.started,
            is_stopped: true,
            folder: seen.folder.clone(),
            project: seen.project.clone(),
            project_path: seen.project_path.clone(),
            checkout: seen.root().map(|root| (root.clone(), 0)),
            remotes: seen.remotes.clone(),
            agent,
            account: account.clone(),
            ..Observation::default()
        }
    }
}
