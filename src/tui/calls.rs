//! The board's calls to the service and to tmux. Each may wait, so the board makes it on a thread.

use holdfast_protocol::Obstacle;
use holdfast_protocol::operations::{
    Capture, Dismiss, Interrupt, ListTurns, MarkRead, Pin, PressKeys, Rename, SendPrompt,
    ShowReview, Sleep,
};
use holdfast_protocol::review::Review;
use holdfast_protocol::session::SessionId;
use holdfast_protocol::steering::Delivery;
use holdfast_protocol::work::{Land, Update};

use super::landing::{Job, Setback};
use super::model::{Acted, Effect, Event, Reviewing};
use super::review::Shown;
use super::sheet::Intent;
use crate::client::send::{self, Target};
use crate::client::service::Service;
use crate::client::steering::{Done, Worded};
use crate::client::typing::Caller;
use crate::client::{
    agents, changes, conversation, cut_off, ending, handoff, history, jump, landing, prs, queue,
    sleep, steering, work,
};
use crate::present::complaint::{self, Client};
use crate::present::words;

/// More than a tall terminal shows, once blank lines are squeezed out.
const PREVIEW_LINES: u32 = 150;
/// How many conversations are listed. A search finds the others.
const PAST_CONVERSATIONS: u32 = 100;

/// Carries out an effect, and gives the event that answers it.
pub fn carry_out(service: &Service, effect: Effect) -> Option<Event> {
    let quiet = &service.quiet();
    Some(match effect {
        Effect::Capture(id) => {
            let captured = quiet.run(id.as_str(), Capture { lines: Some(PREVIEW_LINES) });
            Event::Captured(id, captured.map(|(_, screen)| screen.text).map_err(shown))
        }
        Effect::MarkRead(id) => {
            let error = quiet.run(id.as_str(), MarkRead).err()?;
            Event::Failed(format!("cannot mark it read: {error:#}"))
        }
        Effect::Read(subject, part) => {
            let page = conversation::page(quiet, &subject, part);
            Event::Read(subject, part, page.map_err(shown))
        }
        Effect::ListQueue => Event::QueueListed(queue::list(quiet, None).map_err(shown)),
        Effect::SearchPast(words) => {
            let query = history::query(&words, PAST_CONVERSATIONS);
            Event::FoundPast(history::list(quiet, query).map_err(shown))
        }
        Effect::ListChoices => {
            Event::ChoicesListed(work::choices_from_shell(quiet).map(Box::new).map_err(shown))
        }
        Effect::Measure(id) => Event::Measured(id.clone(), sleep::memory(quiet, &id)),
        Effect::Diff(id, scope) => {
            let read = changes::read_diff(quiet, id.as_str(), scope).map(|diff| {
                let comments = comments(quiet, &id, diff.checkpoint).unwrap_or_default();
                Box::new(Shown::new(diff, Review { outdated: false, ..comments }))
            });
            Event::Diffed(id, scope, read.map_err(shown))
        }
        Effect::Comments(id, at) => Event::Commented(id.clone(), at, comments(quiet, &id, at)),
        Effect::ListTurns(id) => {
            let turns = quiet.run(id.as_str(), ListTurns);
            Event::TurnsListed(id, turns.map(|(_, turns)| turns).map_err(shown))
        }
        Effect::Act(id, intent) => act(quiet, id, intent),
        Effect::Jump(session) => jumped(jump::go_to(service, &session)),
        Effect::New { folder } => {
            jumped(jump::in_child(&["new", "--folder", folder.as_deref().unwrap_or(".")]))
        }
        Effect::Repaint | Effect::Quit => return None,
    })
}

/// Never repeated: a second try could type twice.
fn act(service: &Service, id: SessionId, intent: Intent) -> Event {
    let acted = match intent {
        Intent::Send { text, now } => {
            let prompt = SendPrompt { text, mid_turn: now, ..SendPrompt::default() };
            let sent =
                send::send(service, &Target::Session(id.to_string()), prompt, Caller::default());
            sent.map(|sent| {
                Acted::Sent(if sent.checked { sent.outcome } else { Delivery::Unchecked })
            })
        }
        Intent::Answer(answer) => done(service, &id, answer),
        Intent::Dismiss(item) => done(service, &id, Dismiss { item, exact: true }),
        Intent::SetPr(set) => done(service, &id, set),
        Intent::ClearError(clear) => done(service, &id, clear),
        Intent::Comment(comment) => {
            return review(service, id, Some(comment.checkpoint), comment);
        }
        Intent::DeleteComment(delete, at) => return review(service, id, Some(at), delete),
        Intent::SendReview(send) => return review(service, id, None, send),
        Intent::MarkReviewed(mark) => return review(service, id, None, mark),
        Intent::Undo(undo) if undo.dry_run => {
            return match steering::run(service, id.as_str(), undo, Caller::default()) {
                Ok(plan) => Event::UndoPlanned(id, plan.reply.turns, plan.message),
                Err(error) => Event::Told(id, Err(shown(error))),
            };
        }
        Intent::Undo(undo) => return review(service, id, None, undo),
        Intent::Run(job) => {
            let outcome = run(service, id.as_str(), job.clone()).map_err(|error| Setback {
                obstacle: complaint::obstacle(&error),
                message: shown(error),
            });
            return Event::JobEnded(id, job, outcome);
        }
        other => {
            return match steer(service, id.as_str(), other) {
                Err(error) if complaint::obstacle(&error) == Some(Obstacle::Processes) => {
                    Event::FoundProcesses(id, shown(error))
                }
                outcome => Event::Told(id, outcome.map_err(shown)),
            };
        }
    };
    Event::Acted(id, acted.map_err(shown))
}

/// The board runs in the user's shell, so git and the check get its environment.
fn run(service: &Service, id: &str, job: Job) -> anyhow::Result<String> {
    let environment = std::env::vars_os().collect();
    Ok(match job {
        Job::Update(update) => {
            landing::update(service, id, Update { environment, ..update })?.message
        }
        Job::Land(land) => landing::land(service, id, Land { environment, ..land })?.message,
    })
}

fn comments(service: &Service, id: &SessionId, checkpoint: Option<u64>) -> Option<Review> {
    Some(service.run(id.as_str(), ShowReview { checkpoint }).ok()?.1)
}

/// An action that changes only the comments names the checkpoint at which they are to be read again.
fn review(
    service: &Service,
    id: SessionId,
    at: Option<Option<u64>>,
    operation: impl Worded,
) -> Event {
    let done = steering::run(service, id.as_str(), operation, Caller::default()).map(|done| {
        Reviewing { message: done.message, comments: at.and_then(|at| comments(service, &id, at)) }
    });
    Event::Reviewed(id, done.map_err(shown))
}

fn done(service: &Service, id: &SessionId, operation: impl Worded) -> anyhow::Result<Acted> {
    let Done { went_well, message, .. } =
        steering::run(service, id.as_str(), operation, Caller::default())?;
    Ok(Acted::Done { went_well, message })
}

/// Carries out an action that words its own outcome.
fn steer(service: &Service, id: &str, intent: Intent) -> anyhow::Result<String> {
    let caller = Caller::default();
    Ok(match intent {
        Intent::Queue(text, ids) => {
            let rows: Result<Vec<_>, _> = ids.iter().map(|id| service.find(id.as_str())).collect();
            let results = queue::add_to_each(service, &rows?, &text, &[], None);
            let message = queue::sentences(&results);
            anyhow::ensure!(results.iter().any(|(_, one)| one.is_ok()), "{message}");
            message
        }
        Intent::CancelPrompt(prompt) => queue::cancel(service, &prompt)?.sentence(),
        Intent::RetryPrompts(prompts) => {
            prompts.iter().try_for_each(|prompt| queue::retry(service, prompt).map(drop))?;
            format!("queued {} again", words::count(prompts.len(), "prompt"))
        }
        Intent::Interrupt => steering::run(service, id, Interrupt, caller)?.confirmed()?.message,
        Intent::Keys(keys) => steering::run(service, id, PressKeys { keys }, caller)?.message,
        Intent::Rename(name) => steering::run(service, id, Rename { name }, caller)?.message,
        Intent::Pin(pinned) => steering::run(service, id, Pin { pinned }, caller)?.message,
        Intent::MarkAllRead => steering::mark_read(service, None)?.sentence(),
        Intent::Sleep => steering::run(service, id, Sleep, caller)?.message,
        Intent::Resume(conversation) => {
            let placement = history::placement(service, None, true);
            match conversation {
                Some(one) => format!(
                    "resumed {}",
                    history::resume_from_board(service, &one, placement)?.name
                ),
                None => cut_off::resume_all(service, &placement)?.outcome()?,
            }
        }
        Intent::Start(start) => work::start(service, *start, None, true)?.message,
        Intent::HandOff(asked) => handoff::hand_off(service, id, *asked, None, true)?.message,
        Intent::Finish(finish) => work::finish(service, id, finish)?.message,
        Intent::Feedback(url) => prs::feedback(service, &url, true)?.message,
        Intent::Integrate { dry_run } => agents::integrate(&service.find(id)?, dry_run)?,
        Intent::End => ending::kill(service, id)?.message,
        Intent::Send { .. }
        | Intent::Answer(_)
        | Intent::Dismiss(_)
        | Intent::SetPr(_)
        | Intent::ClearError(_)
        | Intent::Comment(_)
        | Intent::DeleteComment(..)
        | Intent::SendReview(_)
        | Intent::MarkReviewed(_)
        | Intent::Run(_)
        | Intent::Undo(_) => anyhow::bail!("that is carried out from its sheet"),
    })
}

fn jumped(outcome: anyhow::Result<()>) -> Event {
    outcome.map_or_else(|error| Event::Failed(format!("{error:#}")), |()| Event::Jumped)
}

fn shown(error: anyhow::Error) -> String {
    complaint::for_client(Client::Board, &error)
}
