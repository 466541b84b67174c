//! The role's actor: it admits each attempt, counts it, and tells subscribers how things stand.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use holdfast_config::{Model, Provider, Settings};
use holdfast_protocol::board::{ModelHealth, ModelUsage};
use holdfast_protocol::{Failure, Home, text};
use holdfast_runtime::actor::{Address, Task, Worker};
use holdfast_runtime::link::{Incoming, Responder};
use holdfast_runtime::task::supervised;
use holdfast_wire::classifier::{Cause, Reply, Request, Status};
use jiff::Timestamp;
use tokio::sync::{Semaphore, watch};
use tokio::task::JoinSet;
use tokio::time::Instant;

use crate::answer::{AttemptError, Retry, Tokens};
use crate::budget::{Budget, BudgetFile};
use crate::call::Call;
use crate::environment::Environment;
use crate::message::Message;
use crate::providers::claude_cli::AUTO_AGENT;
use crate::providers::{Backend, api};

/// Each `claude` takes a few hundred megabytes, and a local server answers one call at a time.
const MAX_ATTEMPTS_AT_ONCE: usize = 3;
/// How soon a program that was installed or removed is noticed.
const REFRESH_PERIOD: Duration = Duration::from_secs(10);
const MAX_NOTE_CHARS: usize = 400;

pub struct Classifier {
    address: Address<Message>,
    environment: Environment,
    model: Model,
    backend: Result<Arc<Backend>, AttemptError>,
    /// Why the backend's last attempt failed.
    failure: Option<AttemptError>,
    budget: Budget,
    file: BudgetFile,
    account_notes: PathBuf,
    room: Arc<Semaphore>,
    calls: JoinSet<()>,
    subscribers: Vec<Responder<Request>>,
    told: Status,
    next_look: Option<Task>,
    _reloads: Task,
}

impl Classifier {
    pub fn new(
        home: &Home,
        environment: Environment,
        mut settings: watch::Receiver<Arc<Settings>>,
        address: Address<Message>,
    ) -> Classifier {
        let model = settings.borrow_and_update().config.model.clone();
        let owner = address.clone();
        let reloads = Task::spawn(async move {
            while settings.changed().await.is_ok() {
                let model = settings.borrow_and_update().config.model.clone();
                owner.send(Message::Reloaded(model)).await;
            }
        });
        let (file, budget) = BudgetFile::open(home.state().join("model-usage.json"));
        let mut classifier = Classifier {
            backend: Backend::new(&model, &environment).map(Arc::new),
            address,
            environment,
            model,
            failure: None,
            budget,
            file,
            account_notes: home.run_folder().join("first-settings"),
            room: Arc::new(Semaphore::new(MAX_ATTEMPTS_AT_ONCE)),
            calls: JoinSet::new(),
            subscribers: Vec::new(),
            told: Status::default(),
            next_look: None,
            _reloads: reloads,
        };
        classifier.refresh();
        classifier.tell();
        classifier
    }

    /// Notices what time alone changes: room in the budget, programs that come and go, and a key
    /// that the user has approved.
    fn refresh(&mut self) {
        let now = Timestamp::now().as_second();
        self.budget.advance(now);
        let found = Backend::new(&self.model, &self.environment).map(Arc::new);
        // An unchanged backend is kept, with its connections and what it has learnt about its server.
        let is_same = matches!((&self.backend, &found), (Ok(old), Ok(new))
            if old.program() == new.program() && old.destination() == new.destination());
        if !is_same {
            (self.backend, self.failure) = (found, None);
        }
        let release = self.budget.next_release().map(|at| Duration::from_secs(at.abs_diff(now)));
        let pause = release.map_or(REFRESH_PERIOD, |release| release.min(REFRESH_PERIOD));
        self.next_look = Some(self.address.send_when(async move {
            tokio::time::sleep(pause).await;
            Message::Refresh
        }));
    }

    fn only_agent(&self) -> Option<&'static str> {
        (self.model.provider == Provider::Auto).then_some(AUTO_AGENT)
    }

    fn over_budget(&self) -> String {
        let cap = self.model.calls_per_hour;
        format!("this hour's {cap} calls are spent; `model.calls_per_hour` sets the cap")
    }

    fn status(&self) -> Status {
        let calls_per_hour = self.model.calls_per_hour;
        let (health, note) = match (&self.backend, &self.failure) {
            (Err(error), _) if error.cause == Cause::NoProvider => {
                return Status { note: Some(error.message.clone()), ..Status::default() };
            }
            (Ok(_), _) if !self.budget.has_room(calls_per_hour) => {
                (ModelHealth::OverBudget, self.over_budget())
            }
            (Err(error), _) | (_, Some(error)) => (ModelHealth::Failing, error.message.clone()),
            (Ok(backend), None) if self.only_agent().is_some() => {
                let note = format!(
                    "Claude Code sessions' text goes to {}; other sessions get no model until \
                     `model.provider` is set",
                    backend.destination()
                );
                (ModelHealth::Ok, note)
            }
            (Ok(backend), None) => {
                (ModelHealth::Ok, format!("sessions' text goes to {}", backend.destination()))
            }
        };
        let provider = api::name(self.model.provider).to_owned();
        Status {
            health,
            only_agent: self.only_agent().map(str::to_owned),
            note: Some(text::line(&note, MAX_NOTE_CHARS)),
            usage: Some(ModelUsage { provider, calls_per_hour, ..self.budget.usage() }),
        }
    }

    fn tell(&mut self) {
        let status = self.status();
        if status != self.told {
            self.subscribers.retain_mut(|one| one.push([Reply::Status(status.clone())]));
            self.told = status;
        }
    }

    /// A pause that the provider asks for holds for all calls, even if one that is under way succeeds.
    fn pause(&self) -> Option<&AttemptError> {
        self.failure
            .as_ref()
            .filter(|error| matches!(error.retry, Retry::At(time) if time > Instant::now()))
    }

    fn admit(
        &mut self,
        agent: &str,
        account: Option<Result<(), AttemptError>>,
    ) -> Result<Arc<Backend>, AttemptError> {
        let backend = self.backend.clone()?;
        if self.only_agent().is_some_and(|only| only != agent) {
            let message = "only Claude Code sessions get a model until `model.provider` is set";
            return Err(AttemptError::new(Cause::NoProvider, message));
        }
        account.filter(|_| self.only_agent().is_some()).transpose()?;
        if let Some(error) = self.pause() {
            return Err(error.clone());
        }
        if !self.budget.spend(self.model.calls_per_hour, Timestamp::now().as_second()) {
            return Err(AttemptError::new(Cause::OverBudget, self.over_budget()));
        }
        self.file.save(&self.budget);
        Ok(backend)
    }

    fn record(&mut self, backend: &Arc<Backend>, tokens: Tokens, error: Option<AttemptError>) {
        if tokens != Tokens::default() {
            self.budget.count(tokens);
            self.file.save(&self.budget);
        }
        // A provider's own words can quote a conversation or a key, so only the board shows them.
        if let Some(error) = &error {
            tracing::info!("a call failed ({:?}); the session's row says why", error.cause);
        }
        let is_current = self.backend.as_ref().is_ok_and(|current| Arc::ptr_eq(current, backend));
        if is_current && self.pause().is_none() {
            // A refusal or a long prompt concerns one session, and does not mean that the provider has failed.
            self.failure = error.filter(|error| error.cause == Cause::Failed);
        }
    }

    fn subscribe(&mut self, mut responder: Responder<Request>) {
        self.subscribers.retain(Responder::is_connected);
        if responder.push([Reply::Status(self.told.clone())]) {
            self.subscribers.push(responder);
        }
    }

    fn answer(&mut self, Incoming { request, responder }: Incoming<Request>) {
        let (agent, prompt, origin) = match request {
            Request::Classify { agent, prompt } => (agent, prompt, None),
            Request::ClassifySession { agent, prompt, origin } => (agent, prompt, Some(origin)),
            Request::Subscribe => return self.subscribe(responder),
            Request::Unknown => return responder.reply(Err(Failure::unknown_request())),
        };
        while self.calls.try_join_next().is_some() {}
        let (address, room) = (self.address.clone(), self.room.clone());
        let reads_account = self.only_agent() == Some(agent.as_str());
        let account_notes = self.account_notes.clone();
        let call = Call { address, room, agent, prompt, origin, reads_account, account_notes };
        self.calls.spawn(supervised(call.serve(responder)));
    }
}

impl Worker for Classifier {
    type Message = Message;

    async fn handle(&mut self, message: Message) -> anyhow::Result<()> {
        match message {
            Message::Client(incoming) => self.answer(incoming),
            Message::Reloaded(model) if model == self.model => self.refresh(),
            Message::Reloaded(model) => {
                self.backend = Backend::new(&model, &self.environment).map(Arc::new);
                (self.model, self.failure) = (model, None);
            }
            Message::Refresh => self.refresh(),
            Message::Admit { agent, account, verdict } => {
                drop(verdict.send(self.admit(&agent, account)))
            }
            Message::Attempted { backend, tokens, error } => self.record(&backend, tokens, error),
        }
        self.tell();
        Ok(())
    }

    async fn stop(&mut self) {
        self.calls.shutdown().await;
    }
}
