//! Finding conversations, live or ended, and opening them again.

use std::time::{Duration, Instant};

use holdfast_config::{Place, Settings};
use holdfast_protocol::history::{Conversation, Placement, Query};
use holdfast_protocol::order::Order;
use holdfast_protocol::prs::{Pr, Reference};
use holdfast_protocol::session::{Session, SessionId, Status};
use holdfast_protocol::{Failure, FailureKind, text};
use holdfast_wire::publisher::{Outcome, Request};
use serde::Serialize;

use super::service::Service;
use super::{held, jump, sleep, wait};

pub const DEFAULT_LIMIT: u32 = 30;
/// How long an agent has to start.
const START_PATIENCE: Duration = Duration::from_secs(30);

/// Gives `take` the conversations that match, as they are found.
pub fn search(
    service: &Service,
    mut query: Query,
    mut take: impl FnMut(Vec<Conversation>) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    loop {
        let Outcome::History { conversations, next } =
            service.instruct(None, Order::History { query: query.clone() })?
        else {
            return Err(Failure::unexpected_reply().into());
        };
        query.limit = query.limit.saturating_sub(conversations.len() as u32);
        take(conversations)?;
        let Some(next) = next else { return Ok(()) };
        query.skip = next;
    }
}

pub fn list(service: &Service, query: Query) -> anyhow::Result<Vec<Conversation>> {
    let mut all = Vec::new();
    search(service, query, |found| {
        all.extend(found);
        Ok(())
    })?;
    Ok(all)
}

pub fn query(words: &str, limit: u32) -> Query {
    let mut query = Query::default();
    (query.words, query.limit) = (words.to_owned(), limit);
    query
}

fn stored(service: &Service, with_removed: bool) -> anyhow::Result<Vec<Conversation>> {
    let mut query = query("", u32::MAX);
    (query.only_stored, query.with_removed) = (true, with_removed);
    list(service, query)
}

/// A record of a conversation that has no row.
#[derive(Serialize)]
pub struct EndedRecord {
    #[serde(flatten)]
    pub pr: Pr,
    session: Option<SessionId>,
    pub conversation: String,
    pub conversation_title: Option<String>,
    pub project: String,
    last_active: jiff::Timestamp,
}

/// The records of ended conversations that `words` match, as `pr search` matches them.
pub fn ended_records(
    service: &Service,
    words: &str,
    with_removed: bool,
) -> anyhow::Result<Vec<EndedRecord>> {
    let mut records = Vec::new();
    for one in stored(service, with_removed)?.into_iter().filter(|one| one.session.is_none()) {
        let identity = holdfast_protocol::session::Identity::verified(&one.conversation);
        let row = holdfast_protocol::session::Session {
            identity,
            prs: one.prs.clone(),
            ..Default::default()
        };
        records.extend(
            holdfast_protocol::prs::search([&row], words, with_removed).into_iter().map(|found| {
                EndedRecord {
                    pr: found.pr,
                    session: None,
                    conversation: one.conversation.clone(),
                    conversation_title: one.title.clone(),
                    project: one.project.clone(),
                    last_active: one.last_active,
                }
            }),
        );
    }
    Ok(records)
}

/// The ended conversations that had this pull request. A service that cannot say gives none.
pub fn who_had(service: &Service, reference: &Reference) -> Vec<EndedRecord> {
    let mut records = ended_records(service, "", false).unwrap_or_default();
    records.retain(|record| reference.matches(&record.pr.key()));
    records
}

pub fn cut_off(service: &Service) -> anyhow::Result<Vec<Conversation>> {
    Ok(stored(service, false)?.into_iter().filter(|one| one.cut_off).collect())
}

/// Where this command starts an agent. A board or a server has no environment to pass on.
pub fn placement(service: &Service, place: Option<Place>, is_from_shell: bool) -> Placement {
    let place = place.unwrap_or_else(|| Settings::for_role(&service.home).config.start.place);
    match (place, jump::own_tmux_socket()) {
        (Place::Held, _) | (Place::Auto, None) => {
            Placement::Held { caller: is_from_shell.then(held::caller) }
        }
        (_, socket) => Placement::Tmux {
            socket,
            pane: std::env::var("TMUX_PANE").ok(),
            environment: std::env::vars_os().filter(|_| is_from_shell).collect(),
        },
    }
}

/// What a resume may do that it would otherwise refuse.
#[derive(Clone, Copy, Default)]
pub struct Leave {
    pub allow_torn: bool,
    pub make_worktree: bool,
}

impl Leave {
    /// A board has no flags, so its key also makes a finished worktree again.
    pub const BOARD: Leave = Leave { allow_torn: false, make_worktree: true };
}

/// Asks for a conversation to be opened, and gives its session's id without waiting for the agent.
pub fn open(
    service: &Service,
    conversation: &str,
    placement: Placement,
    Leave { allow_torn, make_worktree }: Leave,
) -> anyhow::Result<SessionId> {
    let order = Order::Resume {
        conversation: conversation.to_owned(),
        placement,
        allow_torn,
        make_worktree,
    };
    match service.run_slow(&Request::Order { machine: None, order })? {
        Outcome::Opened { session, .. } => Ok(session),
        _ => Err(Failure::unexpected_reply().into()),
    }
}

/// Waits until a session that was just opened shows its agent, and wakes it if it sleeps.
pub fn wait_for_agent(service: &Service, id: &SessionId) -> anyhow::Result<Session> {
    let deadline = Instant::now() + START_PATIENCE;
    let has_started = |row: &Session| row.agent.is_some() && row.status != Status::Unknown;
    let has_kind = |error: &anyhow::Error, kind| {
        error.downcast_ref().is_some_and(|it: &Failure| it.kind == kind)
    };
    held::await_row(service, id, |row| row.is_some());
    match wait::until(
        service,
        id.as_str(),
        Some(deadline.saturating_duration_since(Instant::now())),
        has_started,
    ) {
        Ok(row) if row.asleep => sleep::wake(service, &row),
        Err(error) if has_kind(&error, FailureKind::TimedOut) => service.find(id.as_str()),
        Err(error) if has_kind(&error, FailureKind::NotFound) => {
            let said =
                held::find_ended(service, id.as_str()).map(|ended| text::block(&ended.text, 1000));
            anyhow::bail!(
                "the agent exited as it started{}",
                said.map(|said| format!(":\n{said}")).unwrap_or_default()
            )
        }
        other => other,
    }
}

pub fn resume(
    service: &Service,
    conversation: &str,
    placement: Placement,
    leave: Leave,
) -> anyhow::Result<Session> {
    wait_for_agent(service, &open(service, conversation, placement, leave)?)
}

/// Resumes each conversation that was cut off. A power cut may have torn a transcript's last line.
pub fn resume_all(
    service: &Service,
    placement: &Placement,
) -> anyhow::Result<Vec<(Conversation, anyhow::Result<Session>)>> {
    let open = |one: Conversation| {
        (
            open(
                service,
                &one.conversation,
                placement.clone(),
                Leave { allow_torn: true, make_worktree: false },
            ),
            one,
        )
    };
    let opened: Vec<_> = cut_off(service)?.into_iter().rev().map(open).collect();
    Ok(opened
        .into_iter()
        .map(|(id, one)| (one, id.and_then(|id| wait_for_agent(service, &id))))
        .collect())
}

/// What became of each, a line for each.
pub fn sentences(results: &[(Conversation, anyhow::Result<Session>)]) -> String {
    let sentence = |(one, result): &(Conversation, anyhow::Result<Session>)| match result {
        Ok(row) => format!("resumed {}", row.name),
        Err(error) => format!("not resumed: {}: {error:#}", one.conversation),
    };
    if results.is_empty() {
        "No conversation was cut off.".to_owned()
    } else {
        results.iter().map(sentence).collect::<Vec<_>>().join("\n")
    }
}

pub fn dismiss_cut_off(service: &Service, session: Option<&SessionId>) -> anyhow::Result<()> {
    service
        .instruct(None, Order::DismissCutOff { session: session.map(SessionId::to_string) })
        .map(drop)
}

/// Gives the conversation's whole id, and what of its text is still needed.
pub fn forget(service: &Service, conversation: &str) -> anyhow::Result<(String, Vec<String>)> {
    match service.instruct(None, Order::Forget { conversation: conversation.to_owned() })? {
        Outcome::Text { text } => Ok((text, Vec::new())),
        Outcome::PartlyForgotten { conversation, kept } => Ok((conversation, kept)),
        _ => Err(Failure::unexpected_reply().into()),
    }
}
