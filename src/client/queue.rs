//! Adding prompts to the service's queue, and looking after them.

use std::collections::BTreeSet;
use std::time::Instant;

use holdfast_protocol::image::Image;
use holdfast_protocol::operations::{CancelPrompt, ListQueue, QueuePrompt, RetryPrompt, Stored};
use holdfast_protocol::queue::{MAX_PROMPT_BYTES, PromptState, QueuedPrompt};
use holdfast_protocol::session::{self, Session, SessionId};
use holdfast_protocol::{Failure, FailureKind};
use serde::Serialize;

use super::service::{RETRY_PERIOD, START_TIMEOUT, Service, is_missing, kind_of};

/// A prompt that the service has taken.
#[derive(Serialize)]
pub struct Queued {
    /// Always `queued`, also for an id that was known. `state` says how far the prompt has come.
    outcome: &'static str,
    pub id: String,
    pub durable: bool,
    pub state: PromptState,
    pub session: SessionId,
    pub name: String,
}

impl Queued {
    pub fn of(Stored { value, durable }: Stored<QueuedPrompt>) -> Queued {
        let QueuedPrompt { id, state, session, session_name: name, .. } = value;
        let outcome = if state == PromptState::Cancelled { "cancelled" } else { "queued" };
        Queued { outcome, id, durable, state, session, name }
    }

    pub fn sentence(&self) -> String {
        let Queued { id, name, state, .. } = self;
        let unsaved = if self.durable { "" } else { ", but not yet saved: the store is failing" };
        match state {
            PromptState::Queued | PromptState::Typing => {
                format!("queued for {name} as {id}{unsaved}")
            }
            _ => format!("{id} for {name} is {state}{unsaved}"),
        }
    }
}

pub fn new_id() -> String {
    session::short_hash(&holdfast_wire::new_ticket().to_string())
}

/// Queues a prompt. Its id makes it safe to ask again if a role dies meanwhile.
pub fn add(
    service: &Service,
    row: &Session,
    text: &str,
    images: &[Image],
    id: Option<String>,
) -> anyhow::Result<Queued> {
    check_length(text)?;
    let (id, text, images) = (id.unwrap_or_else(new_id), text.to_owned(), images.to_vec());
    let prompt = QueuePrompt { id, text, images };
    let deadline = Instant::now() + START_TIMEOUT;
    loop {
        match service.run(row.id.as_str(), prompt.clone()) {
            Err(error)
                if kind_of(&error) == FailureKind::Disconnected && Instant::now() < deadline =>
            {
                std::thread::sleep(RETRY_PERIOD)
            }
            result => return Ok(Queued::of(result?.1)),
        }
    }
}

/// Refuses a prompt that might not even fit a request.
pub fn check_length(text: &str) -> Result<(), Failure> {
    let too_long = || {
        Failure::new(FailureKind::Usage, format!("a prompt has at most {MAX_PROMPT_BYTES} bytes"))
    };
    (text.len() <= MAX_PROMPT_BYTES).then_some(()).ok_or_else(too_long)
}

/// Queues one prompt for each session, once. With a key, each gets the id `KEY.SESSION`.
pub fn add_to_each(
    service: &Service,
    rows: &[Session],
    text: &str,
    images: &[Image],
    key: Option<&str>,
) -> Vec<(Session, anyhow::Result<Queued>)> {
    let mut seen = BTreeSet::new();
    let add_one = |row: &Session| {
        let id = key.map(|key| format!("{key}.{}", row.id.at_home()));
        (row.clone(), add(service, row, text, images, id))
    };
    rows.iter().filter(|row| seen.insert(&row.id)).map(add_one).collect()
}

/// What became of each, a line for each.
pub fn sentences(results: &[(Session, anyhow::Result<Queued>)]) -> String {
    let sentence = |(row, result): &(Session, anyhow::Result<Queued>)| match result {
        Ok(queued) => queued.sentence(),
        Err(error) => format!("not queued for {}: {error:#}", row.name),
    };
    results.iter().map(sentence).collect::<Vec<_>>().join("\n")
}

/// The agents of the project that has this name or folder.
pub fn of_project(service: &Service, project: &str) -> anyhow::Result<Vec<Session>> {
    let folder = std::fs::canonicalize(project).ok().filter(|_| project.contains(['/', '.']));
    let is_in = |row: &Session| {
        let has_path =
            row.project_path == project || folder.as_deref() == Some(row.project_path.as_ref());
        row.agent.is_some() && (row.project == project || has_path)
    };
    let rows: Vec<_> = service.board(false, false)?.sessions.into_iter().filter(is_in).collect();
    let places: BTreeSet<_> = rows.iter().map(|row| (&row.machine, &row.project_path)).collect();
    let (kind, message) = match places.len() {
        0 => (FailureKind::NotFound, format!("no agent runs in a project called {project:?}")),
        1 => return Ok(rows),
        count => {
            let list: String =
                places.iter().map(|(machine, path)| format!("\n  {path} on {machine}")).collect();
            (
                FailureKind::Ambiguous,
                format!("{project:?} names {count} projects; give a path, or use --to:{list}"),
            )
        }
    };
    Err(Failure::new(kind, message).into())
}

/// The prompts of one session, or of every machine that can be reached.
pub fn list(service: &Service, session: Option<&str>) -> anyhow::Result<Vec<QueuedPrompt>> {
    let ask = |machine: Option<&str>, session: Option<&str>| {
        service.run_on(machine, ListQueue { session: session.map(str::to_owned) })
    };
    let Some(query) = session else {
        let board = service.board(false, false)?;
        let live = board.sessions.iter().filter(|row| !row.stale);
        let machines: BTreeSet<_> = live.filter_map(|row| row.id.machine()).collect();
        let mut queue = ask(None, None)?;
        queue.extend(machines.into_iter().flat_map(|one| ask(Some(one), None).unwrap_or_default()));
        return Ok(queue);
    };
    service.find(query).and_then(|row| ask(row.id.machine(), Some(row.id.at_home()))).or_else(
        |error| {
            // Prompts outlive their session.
            let mut left = if is_missing(&error) { ask(None, None)? } else { Vec::new() };
            left.retain(|prompt| prompt.session.as_str() == query || prompt.session_name == query);
            if left.is_empty() { Err(error) } else { Ok(left) }
        },
    )
}

pub fn cancel(service: &Service, id: &str) -> anyhow::Result<Queued> {
    let (machine, id) = at_home(id);
    service.run_on(machine, CancelPrompt { id }).map(Queued::of)
}

pub fn retry(service: &Service, id: &str) -> anyhow::Result<Queued> {
    let (machine, id) = at_home(id);
    service.run_on(machine, RetryPrompt { id }).map(Queued::of)
}

fn at_home(id: &str) -> (Option<&str>, String) {
    id.split_once(':').map_or((None, id.to_owned()), |(machine, id)| (Some(machine), id.to_owned()))
}
