//! Passing a session from one agent to another.
//!
//! The board first stores that the row waits for a new agent. The old agent is then ended, and the
//! new one is started like any other. It takes the row as it shows itself.

mod brief;

use std::path::Path;
use std::time::{Duration, Instant};

use holdfast_agents::prompt;
use holdfast_board::observation::{LiveRow, Observation};
use holdfast_board::{BRIEF_START, Input, Parts};
use holdfast_protocol::history::Placement;
use holdfast_protocol::operations::{
    HandOff, HandedOff, ListQueue, QueuePrompt, Resume, ShowReview,
};
use holdfast_protocol::session::{AskKind, PaneKind, Session, SessionId, Status};
use holdfast_protocol::transcript::{Author, Part};
use holdfast_protocol::work::Start;
use holdfast_protocol::{Failure, FailureKind, crash, text};

use self::brief::Facts;
use super::choosing::choose_agent;
use super::journal::Journal;
use super::shared::{POLL_PERIOD, Shared};
use super::{launching, starting};
use crate::messages::{
    Actors, ToCheckouts, ToHistory, ToObserver, ToTurns, ToTypist, TurnRequest, call, session_ended,
};
use crate::{reading, typist};

/// How long the row has to show that its agent has exited, or that the next has started.
const ROW_PATIENCE: Duration = Duration::from_secs(20);
/// How many of the last turns are read for the brief.
const TURNS: u32 = 3;

fn refusal(row: &Session, why: &str) -> Failure {
    Failure::new(FailureKind::Refused, format!("{} cannot be handed off: {why}", row.name))
}

pub async fn hand_off(
    shared: &Shared,
    id: &SessionId,
    asked: HandOff,
) -> Result<HandedOff, Failure> {
    let HandOff { agent, prompt, placement, mut environment, assistant } = asked;
    let (actors, _turn) = (&shared.actors, shared.turn(Path::new(id.as_str())).await);
    let prompt = prompt.as_deref().map(|text| prompt::cleaned(text, false)).transpose()?;
    if environment.is_empty() {
        environment = std::env::vars_os().collect();
    }
    let (row, seen) = look(shared, id).await?;
    let start = Start {
        agent: Some(agent),
        name: Some(row.name.replace(':', "-")),
        folder: seen.folder.clone(),
        placement,
        environment,
        assistant,
        ..Start::default()
    };
    let variables = holdfast_os::text_variables(start.environment.iter().cloned());
    let path = variables.get("PATH").map_or("", String::as_str);
    let kind = choose_agent(shared, &start, path).await?.0.kind.clone();
    let from = row.agent.as_ref().map(|agent| agent.kind.clone());
    let is_same = from.as_ref() == Some(&kind);
    let mut done = HandedOff { from, agent: kind.clone(), prs: Vec::new() };
    if is_same && !row.is_dormant() && has_arrived(&row, &start) {
        return queue(actors, &row, prompt).await.and(Ok(done));
    }

    check(&row, &seen)?;
    let facts = gather(actors, &row, &seen).await;
    let conversation =
        row.identity.conversation.clone().filter(|_| is_same && facts.first_request.is_some());
    if is_same && conversation.is_none() && !row.stopped {
        return Err(refusal(&row, "it has no verified conversation to move"));
    }
    let brief = prompt::cleaned(&brief::write(&row, &facts, prompt.as_deref()), false)?;
    actors.checkpoint(seen.folder.clone()).await;
    let is_same_conversation = conversation.is_some();
    let begin = move |it: &mut Parts| it.begin_handoff(kind, is_same_conversation);
    done.prs = actors.change(id, begin).await.map_err(|why| refusal(&row, &why.message))?.value;
    crash::point("handoff-recorded");

    let progress = |text: Option<String>| actors.tell_board(Input::Progress(id.clone(), text));
    progress(Some(format!("handing off to {}", done.agent))).await;
    let outcome = async {
        end_agent(actors, &row, &seen).await?;
        crash::point("handoff-ended");
        match conversation {
            Some(conversation) => resume(actors, &row, conversation, start.placement, prompt).await,
            None => starting::start(shared, Start { prompt: Some(brief), ..start }).await.map(drop),
        }
    };
    let outcome = outcome.await;
    crash::point("handoff-started");
    // An agent that was told to end and is slow to do so must still leave its row behind.
    if outcome.as_ref().is_err_and(|why| why.kind != FailureKind::TimedOut) {
        let _ = actors.change(id, |it| it.give_up_handoff()).await;
    }
    progress(None).await;
    outcome.and(Ok(done))
}

/// The row as it is now. If an earlier handoff was cut off, its agent has by then either taken the
/// row, or will never run.
async fn look(shared: &Shared, id: &SessionId) -> Result<(Session, Observation), Failure> {
    let (actors, deadline) = (&shared.actors, Instant::now() + ROW_PATIENCE);
    loop {
        actors.observer.ask(|done| ToObserver::LookNow(id.clone(), done)).await;
        let rows = actors.fresh_rows().await?;
        let own = rows.iter().find(|row| row.id == *id).ok_or_else(session_ended)?;
        let is_starting = has_agent_starting(shared, own, &rows);
        match actors.row(id).await {
            Some(row) if !is_starting && row.stopped == own.seen.is_stopped => {
                return Ok((row, own.seen.clone()));
            }
            _ if Instant::now() < deadline => tokio::time::sleep(POLL_PERIOD * 5).await,
            _ => {
                return Err(Failure::new(
                    FailureKind::Refused,
                    format!("an agent is starting in the place of {}", own.name),
                ));
            }
        }
    }
}

fn has_agent_starting(shared: &Shared, own: &LiveRow, rows: &[LiveRow]) -> bool {
    let busy = shared.busy_ids().clone();
    let is_own = |journal: &Journal| {
        let is_brief =
            journal.note.prompt.as_ref().is_some_and(|text| text.starts_with(BRIEF_START));
        is_brief && journal.note.name == own.name.replace(':', "-") && !busy.contains(&journal.id)
    };
    let mut is_taken = false;
    for journal in Journal::all(&shared.context.home).into_iter().filter(is_own) {
        match journal.revoke() {
            // The upkeep gives its brief to the queue, and then closes it.
            Some(_) => is_taken = true,
            None => journal.close(),
        }
        shared.upkeep_due.notify_one();
    }
    let is_new_pane = |seen: &Observation| {
        let first = seen.pane.process.pid;
        let has_status = seen.state().is_some_and(|state| state.status != Status::Unknown);
        !seen.is_stopped
            && seen.folder == own.seen.folder
            && !has_status
            && holdfast_os::children(first).into_iter().chain([first]).any(launching::is_wrapper)
    };
    is_taken || own.seen.is_stopped && rows.iter().any(|row| is_new_pane(&row.seen))
}

/// Whether an agent of the wanted kind is where it is to be, or has only just been given its brief.
fn has_arrived(row: &Session, start: &Start) -> bool {
    let is_placed = match start.placement {
        Some(Placement::Tmux { .. }) => row.pane.kind == PaneKind::Tmux,
        _ => row.pane.kind == PaneKind::Held,
    };
    let is_briefed = row.request.as_ref().is_none_or(|request| request.starts_with(BRIEF_START));
    is_placed || is_briefed && (row.prompt_pending || row.status != Status::Idle)
}

fn check(row: &Session, seen: &Observation) -> Result<(), Failure> {
    let is_at_limit_menu =
        row.limit.is_some() && row.ask.as_ref().is_none_or(|ask| ask.kind == AskKind::Dialog);
    let why = match row.status {
        _ if !seen.folder.is_dir() => "its folder has gone",
        _ if row.progress.is_some() => "it is being updated or landed",
        _ if row.is_dormant() => return Ok(()),
        _ if row.agent.is_none() => "no agent runs there",
        _ if row.stale => "it is not known whether it is working",
        Status::Unknown => "it is not known whether it is working",
        Status::Working => "it is working; wait for it, or `holdfast interrupt` it",
        Status::Waiting if !is_at_limit_menu => "it waits at a dialog; answer or cancel that first",
        _ if row.has_agents_running() => "it has background agents running; wait for them",
        Status::Idle | Status::Waiting => return Ok(()),
    };
    Err(refusal(row, why))
}

/// What cannot be read is left out of the brief.
async fn gather(actors: &Actors, row: &Session, seen: &Observation) -> Facts {
    let read = async |part| {
        let page = reading::transcript(actors, row.id.clone(), part).await.unwrap_or_default();
        if page.from_screen { Vec::new() } else { page.messages }
    };
    let first =
        read(Part::After { offset: 0 }).await.into_iter().find(|one| one.role == Author::User);
    let mut facts = Facts {
        first_request: first.map(|one| one.text),
        messages: read(Part::Turns { count: TURNS, before: None }).await,
        ..Facts::default()
    };
    if let Some(root) = seen.root() {
        let snapshot =
            call(&actors.checkouts, |to| ToCheckouts::Read(root.clone(), Some(to))).await;
        facts.git = snapshot.ok().map(|snapshot| snapshot.facts.clone());
        let show = |to| TurnRequest::ShowReview(ShowReview { checkpoint: None }, to);
        let review = call(&actors.turns, |to| ToTurns::Request(row.id.clone(), show(to))).await;
        facts.comments = review.unwrap_or_default().comments;
        let turns =
            call(&actors.turns, |to| ToTurns::Request(row.id.clone(), TurnRequest::List(to))).await;
        let undone = turns.unwrap_or_default().turns.into_iter().filter(|turn| turn.undone);
        facts.undone = undone.filter_map(|turn| turn.request).collect();
    }
    facts
}

/// Ends the agent, unless its input box has a draft, and waits until the row is stopped.
async fn end_agent(actors: &Actors, row: &Session, seen: &Observation) -> Result<(), Failure> {
    let Some(agent) = seen.agent.as_ref().filter(|_| !row.is_dormant()) else { return Ok(()) };
    let has_no_input_box = row.pane.kind == PaneKind::Process || row.status == Status::Waiting;
    let ended = match has_no_input_box {
        true => typist::end_agent(agent.process, &agent.state.kind).await,
        false => call(&actors.typist, |to| ToTypist::Exit(row.id.clone(), to)).await.map(drop),
    };
    ended.map_err(|why| Failure { kind: why.kind, ..refusal(row, &why.message) })?;
    await_row(actors, &row.id, |row| row.stopped).await.map(drop)
}

async fn await_row(
    actors: &Actors,
    id: &SessionId,
    holds: impl Fn(&Session) -> bool,
) -> Result<Session, Failure> {
    let deadline = Instant::now() + ROW_PATIENCE;
    while Instant::now() < deadline {
        actors.fresh_rows().await?;
        if let Some(row) = actors.row(id).await.filter(&holds) {
            return Ok(row);
        }
        tokio::time::sleep(POLL_PERIOD * 2).await;
    }
    Err(Failure::new(
        FailureKind::TimedOut,
        "the handoff has begun, but its row has not followed yet",
    ))
}

/// Opens the same conversation in a new pane.
async fn resume(
    actors: &Actors,
    row: &Session,
    conversation: String,
    placement: Option<Placement>,
    prompt: Option<String>,
) -> Result<(), Failure> {
    let placement = placement.unwrap_or(Placement::Held { caller: None });
    let asked = Resume { conversation, placement, allow_torn: true, make_worktree: false };
    call(&actors.history, |to| ToHistory::Resume(asked, to)).await?;
    let failure = |row: &Session| row.warnings.iter().find(|it| it.code == "wake_failed").cloned();
    let row = await_row(actors, &row.id, |row| !row.stopped || failure(row).is_some()).await?;
    match failure(&row) {
        Some(warning) => Err(Failure::failed(warning.message)),
        None => queue(actors, &row, prompt).await,
    }
}

/// Queues the user's prompt, unless the brief of a handoff that was cut off has it.
async fn queue(actors: &Actors, row: &Session, prompt: Option<String>) -> Result<(), Failure> {
    let Some(text) = prompt else { return Ok(()) };
    let session = Some(row.id.to_string());
    let listed = actors.change(&row.id, |it| it.list_queue(ListQueue { session })).await?.value;
    let mut briefs = listed.last().map(|last| &last.text).into_iter().chain(&row.request);
    if briefs
        .any(|brief| brief.starts_with(BRIEF_START) && brief.contains(&text::block(&text, 1000)))
    {
        return Ok(());
    }
    let id = format!("{:016x}", holdfast_wire::new_ticket());
    let prompt = QueuePrompt { id, text, images: Vec::new() };
    actors.change(&row.id, |it| it.queue_prompt(prompt, Vec::new(), None)).await.map(drop)
}
