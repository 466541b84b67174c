//! What a row means for its queue.

use std::time::Duration;

use holdfast_agents::prompt;
use holdfast_protocol::Obstacle;
use holdfast_protocol::queue::PromptState;
use holdfast_protocol::session::{SessionId, Status};
use holdfast_wire::watcher::Duty;
use jiff::{SignedDuration, Timestamp};

use crate::interface::Now;
use crate::queue::{Phase, Queue, QueueReadiness, Target};
use crate::row::{Row, Rows};

pub const INTERRUPTED: &str = "the turn before it was interrupted";
pub const FAILED: &str = "the turn before it ended in an error";
pub const ENDED: &str = "its session has ended";
pub const EXITED: &str = "its agent has exited";

/// How long an idle agent's transcript may go on saying that a turn is open.
const RECORD_LAG: Duration = Duration::from_millis(1500);
/// How long an idle agent may be unverified before the prompts for its conversation are held.
const UNVERIFIED_PATIENCE: SignedDuration = SignedDuration::from_secs(10);

pub fn target(row: &Row) -> Option<Target> {
    let agent = row.observation.agent.as_ref()?;
    Some(Target { process: agent.process, conversation: agent.state.identity.conversation.clone() })
}

/// Names the turn that has ended, if the agent is idle.
pub fn ended_turn(row: &Row) -> Option<Timestamp> {
    let agent = row.agent().filter(|agent| agent.status == Status::Idle)?;
    agent.turn_began.or(Some(row.marks.as_ref()?.since))
}

pub fn of(row: Option<&mut Row>, now: Now) -> QueueReadiness {
    let Some(row) = row else { return QueueReadiness::Gone(ENDED) };
    if row.observation.is_unreachable || row.agent().is_some_and(|agent| agent.stale.is_some()) {
        return QueueReadiness::Unclear(Obstacle::Stale.sentence());
    }
    match &row.sleep {
        Some(_) if row.is_stopped() && !row.is_waking() => return QueueReadiness::Gone(EXITED),
        Some(sleep) if sleep.stop.is_some() => {
            return QueueReadiness::Unclear("its agent is being started");
        }
        Some(_) => return QueueReadiness::Unclear("it is asleep, and is being woken"),
        None => {}
    }
    if row.observation.is_settling || row.awaited_checkpoints > 0 {
        return QueueReadiness::Unclear("its state is changing");
    }
    match target(row) {
        Some(target) => QueueReadiness::Agent { target, phase: phase(row, now) },
        None => QueueReadiness::Gone(EXITED),
    }
}

fn phase(row: &mut Row, now: Now) -> Phase {
    let turn = ended_turn(row).unwrap_or_default();
    let Some(agent) = row.observation.agent.as_ref().map(|agent| &agent.state) else {
        return Phase::Busy(Obstacle::NoAgent);
    };
    let open_turn = agent.timeline.as_ref().filter(|timeline| timeline.in_turn);
    let is_unrecorded = agent.status == Status::Idle && open_turn.is_some();
    let earlier = row.unrecorded_end.filter(|(of, _)| *of == turn);
    row.unrecorded_end = is_unrecorded.then(|| earlier.unwrap_or((turn, now.instant)));
    // An agent may record nothing of a turn that is stopped before its first word.
    let is_bare = open_turn.is_some_and(|timeline| timeline.ends_with_request())
        && !agent.request.as_deref().is_some_and(prompt::may_be_command);
    match Obstacle::of_agent(agent.status, &agent.jobs) {
        Some(obstacle) if agent.status != Status::Idle => Phase::Busy(obstacle),
        _ if agent.was_interrupted => Phase::Stopped(turn, INTERRUPTED),
        _ if agent.error.is_some() => Phase::Stopped(turn, FAILED),
        _ if row.unrecorded_end.is_some_and(|(_, at)| now.instant - at < RECORD_LAG) => {
            Phase::Busy(Obstacle::Working)
        }
        _ if is_bare => Phase::Stopped(turn, INTERRUPTED),
        obstacle => obstacle.map_or(Phase::Ready, Phase::Busy),
    }
}

/// An uncertain prompt has arrived after all if the transcript has since recorded it, as when the
/// user presses Enter on it.
pub fn resolve_uncertain_prompts(queue: &mut Queue, row: Option<&Row>) {
    let Some((row, agent)) = row.and_then(|row| Some((row, row.agent()?))) else { return };
    let Some((timeline, request)) = agent.timeline.as_ref().zip(agent.request.as_ref()) else {
        return;
    };
    let arrived = queue.open(&row.id).find(|one| {
        one.state == PromptState::Uncertain
            && target(row).as_ref() == Some(&one.target)
            && timeline.last_request > one.position
            && prompt::is_recorded_as(&one.text, request)
    });
    if let Some(number) = arrived.map(|one| one.number) {
        queue.set(number, PromptState::Delivered, None);
    }
}

/// A prompt for a conversation waits while that cannot be proved, as after Codex's link has closed.
/// It must not wait for ever in silence.
pub fn hold_unprovable(queue: &mut Queue, row: Option<&Row>, now: Now) {
    let is_lasting = |row: &&Row| {
        let marks =
            row.marks.as_ref().filter(|it| it.status == Status::Idle && it.conversation.is_none());
        row.sleep.is_none()
            && marks.is_some_and(|marks| now.wall.duration_since(marks.since) > UNVERIFIED_PATIENCE)
    };
    if let Some(row) = row.filter(is_lasting) {
        let why = "its conversation can no longer be verified";
        queue.hold(&row.id, |prompt| prompt.target.conversation.as_ref().map(|_| why));
    }
}

/// Cancels feedback on a pull request that has since become another session's work, or nobody's.
pub fn cancel_lapsed(queue: &mut Queue, session: &SessionId, rows: &Rows) {
    let has_lapsed = |Duty { url, branch }: &Duty| {
        let reference = url.parse::<holdfast_protocol::prs::Reference>();
        let activity = |row: &Row| row.tracker.is_active_on(reference.as_ref().ok()?);
        let Some(own) = rows.get(session) else { return true };
        // The pane in which it wakes has a row of its own for a moment, with the same records.
        let is_waking_pane = |row: &Row| {
            own.is_asleep() && row.id != own.id && row.conversation() == own.conversation()
        };
        let is_active = |row: &&Row| activity(row) == Some(true) && !is_waking_pane(row);
        // After a restart, a row's records and its branch are not known at once.
        let is_known = activity(own).is_some() && own.inherited.is_empty();
        let has_moved =
            branch.is_some() && own.checkout.git.is_some() && own.branch() != branch.as_deref();
        has_moved || is_known && !rows.values().filter(is_active).map(|row| &row.id).eq([session])
    };
    let waiting = queue
        .open(session)
        .filter(|one| matches!(one.state, PromptState::Queued | PromptState::Held));
    let lapsed: Vec<_> = waiting
        .filter(|one| one.duty.as_ref().is_some_and(has_lapsed))
        .map(|one| one.number)
        .collect();
    for number in lapsed {
        queue.set(
            number,
            PromptState::Cancelled,
            Some("its session is no longer the one that is responsible for the pull request"),
        );
    }
}
