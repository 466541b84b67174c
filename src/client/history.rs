//! Finding conversations, live or ended, and opening them again.

use std::time::{Duration, Instant};

use holdfast_config::{Place, Settings};
use holdfast_protocol::history::{Conversation, Placement, Query};
use holdfast_protocol::operations::{DismissCutOff, Found, Resume};
use holdfast_protocol::prs::{self, Pr, Reference};
use holdfast_protocol::session::{Identity, Session, SessionId, Status};
use holdfast_protocol::{FailureKind, text};
use serde::Serialize;

use super::service::{Service, kind_of};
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
        let Found { conversations, next } = service.run_on(None, query.clone())?;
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
    Query { words: words.to_owned(), limit, ..Query::default() }
}

pub(super) fn stored(service: &Service, with_removed: bool) -> anyhow::Result<Vec<Conversation>> {
    list(service, Query { only_stored: true, with_removed, ..query("", u32::MAX) })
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
        let identity = Identity::verified(&one.conversation);
        let row = Session { identity, prs: one.prs.clone(), ..Default::default() };
        records.extend(prs::search([&row], words, with_removed).into_iter().map(|found| {
            EndedRecord {
                pr: found.pr,
                session: None,
                conversation: one.conversation.clone(),
                conversation_title: one.title.clone(),
                project: one.project.clone(),
                last_active: one.last_active,
            }
        }));
    }
    Ok(records)
}

/// The ended conversations that had this pull request. A service that cannot say gives none.
pub fn who_had(service: &Service, reference: &Reference) -> Vec<EndedRecord> {
    let mut records = ended_records(service, "", false).unwrap_or_default();
    records.retain(|record| reference.matches(&record.pr.key()));
    records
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

/// A resume that takes no torn transcript, and makes no finished worktree again.
pub fn plain_resume(conversation: &str, placement: Placement) -> Resume {
    Resume {
        conversation: conversation.to_owned(),
        placement,
        allow_torn: false,
        make_worktree: false,
    }
}

/// Waits until a session that was just opened shows its agent, and wakes it if it is dormant.
pub fn wait_for_agent(service: &Service, id: &SessionId) -> anyhow::Result<Session> {
    let deadline = Instant::now() + START_PATIENCE;
    let has_started =
        |row: &Session| row.is_dormant() || row.agent.is_some() && row.status != Status::Unknown;
    held::await_row(service, id, |row| row.is_some());
    let left = deadline.saturating_duration_since(Instant::now());
    match wait::until(service, id.as_str(), Some(left), has_started) {
        Ok(row) if row.is_dormant() => sleep::wake(service, &row),
        Err(error) if kind_of(&error) == FailureKind::TimedOut => service.find(id.as_str()),
        Err(error) if kind_of(&error) == FailureKind::NotFound => {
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

pub fn resume(service: &Service, resume: Resume) -> anyhow::Result<Session> {
    wait_for_agent(service, &service.run_on(None, resume)?)
}

/// A board has no flags, so its key also makes a finished worktree again.
pub fn resume_from_board(
    service: &Service,
    conversation: &str,
    placement: Placement,
) -> anyhow::Result<Session> {
    resume(service, Resume { make_worktree: true, ..plain_resume(conversation, placement) })
}

pub fn dismiss_cut_off(service: &Service, session: Option<&SessionId>) -> anyhow::Result<()> {
    service.run_on(None, DismissCutOff { session: session.map(SessionId::to_string) }).map(drop)
}
