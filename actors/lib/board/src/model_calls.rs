//! Which sessions may call the model now, so that one backlog starves nobody.

use std::collections::{HashSet, VecDeque};

use holdfast_config::{Config, Provider};
use holdfast_protocol::board::ModelHealth;
use holdfast_protocol::session::SessionId;
use holdfast_tracking::Gathering;
use holdfast_wire::classifier::{Origin, Request, Status, Unanswered};

use crate::interface::{Effect, Now};
use crate::row::{Row, Rows};
use crate::storage::Storage;

/// How many sessions may have a call under way. The others wait their turn.
const MAX_CALLS: usize = 4;

#[derive(Default)]
pub struct ModelCalls {
    /// What the classifier last said, while it is there.
    status: Option<Status>,
    under_way: HashSet<SessionId>,
    waiting: VecDeque<SessionId>,
}

impl ModelCalls {
    pub fn has_classifier(&self) -> bool {
        self.status.is_some()
    }

    pub fn status(&self, config: &Config) -> Status {
        self.status.clone().unwrap_or_else(|| match config.model.provider {
            Provider::Off => Status { health: ModelHealth::Off, ..Status::default() },
            _ => Status {
                health: ModelHealth::Failing,
                note: Some("the classifier is not up; see `holdfast service status`".into()),
                ..Status::default()
            },
        })
    }

    /// Takes the classifier's status, and says whether calls that failed are now worth repeating.
    pub fn set_status(&mut self, status: Option<Status>) -> bool {
        let health = |status: &Option<Status>| status.as_ref().map(|status| status.health);
        let (before, after) = (health(&self.status), health(&status));
        self.status = status;
        before != after && (before.is_none() || after == Some(ModelHealth::Ok))
    }

    /// Puts a row in line, if a call is due for it.
    pub fn consider(&mut self, row: &mut Row, now: Now) {
        if self.serves(row) && !self.waiting.contains(&row.id) && row.tracker.is_due(now.instant) {
            self.waiting.push_back(row.id.clone());
        }
    }

    fn serves(&self, row: &Row) -> bool {
        let pair = self.status.as_ref().zip(row.agent());
        !row.observation.is_settling
            && !row.is_asleep()
            && pair.is_some_and(|(model, agent)| model.serves(&agent.kind))
    }

    /// Gives the free places to the rows that have waited longest.
    pub fn start(&mut self, rows: &mut Rows, now: Now, effects: &mut Vec<Effect>) {
        while self.under_way.len() < MAX_CALLS
            && let Some(id) = self.waiting.pop_front()
        {
            let row = rows.get_mut(&id).filter(|row| self.serves(row));
            if let Some(plan) = row.and_then(|row| row.tracker.plan(now.instant)) {
                self.under_way.insert(id.clone());
                effects.push(Effect::Gather(id, plan));
            }
        }
    }

    /// The call to make for what was gathered, if it needs one.
    pub fn gathered(
        &mut self,
        id: SessionId,
        gathering: Gathering,
        rows: &mut Rows,
        storage: &mut Storage,
        now: Now,
    ) -> Option<Effect> {
        let request = rows.get_mut(&id).and_then(|row| {
            row.is_outdated = true;
            let prompt = row.tracker.ask(gathering, storage, now.instant)?;
            let seen = &row.observation;
            let agent = seen.agent.as_ref();
            let folders = vec![seen.folder.clone(), seen.project_path.clone()];
            let process = agent.map(|agent| agent.process.into()).unwrap_or_default();
            let agent = agent.map(|agent| agent.state.kind.clone()).unwrap_or_default();
            Some(Request::ClassifySession { agent, prompt, origin: Origin { process, folders } })
        });
        if request.is_none() {
            self.under_way.remove(&id);
        }
        Some(Effect::Classify(id, request?))
    }

    pub fn answered(
        &mut self,
        id: &SessionId,
        answer: Result<&str, &Unanswered>,
        rows: &mut Rows,
        storage: &mut Storage,
        now: Now,
    ) {
        self.under_way.remove(id);
        if let Some(row) = rows.get_mut(id) {
            row.is_outdated = true;
            row.tracker.answered(answer, storage, now.instant, now.wall);
        }
    }
}
