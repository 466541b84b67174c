//! The board's calls to the service and to tmux, each on a thread so that drawing never waits.

use std::sync::mpsc::SyncSender;
use std::thread;

use holdfast_protocol::operations::{
    Capture, Dismiss, Interrupt, MarkRead, Pin, PressKeys, Rename, SendPrompt, ShowDiff, Sleep,
};
use holdfast_protocol::session::{Session, SessionId};
use holdfast_protocol::steering::Delivery;
use holdfast_protocol::transcript::Part;

use super::inbox::Message;
use super::model::{Acted, Event};
use super::sheet::Intent;
use super::task::Task;
use crate::client::send::{self, Target};
use crate::client::service::Service;
use crate::client::steering::{Done, Worded};
use crate::client::typing::Caller;
use crate::client::{conversation, ending, history, jump, queue, sleep, steering, work};
use crate::present::complaint::Client;
use crate::present::{complaint, words};

/// More than a tall terminal shows, once blank lines are squeezed out.
const PREVIEW_LINES: u32 = 150;
/// How many conversations are listed. A search finds the others.
const PAST_CONVERSATIONS: u32 = 100;

#[derive(Clone)]
pub struct Calls {
    service: Service,
    inbox: SyncSender<Message>,
}

impl Calls {
    pub fn new(service: Service, inbox: SyncSender<Message>) -> Calls {
        Calls { service, inbox }
    }

    pub fn capture(&self, id: SessionId) {
        self.spawn(move |calls| {
            let captured =
                calls.service.quiet().run(id.as_str(), Capture { lines: Some(PREVIEW_LINES) });
            let text = captured.map(|(_, screen)| screen.text).map_err(shown);
            Some(Event::Captured(id, text))
        });
    }

    pub fn mark_read(&self, id: SessionId) {
        self.spawn(move |calls| {
            let error = calls.service.quiet().run(id.as_str(), MarkRead).err()?;
            Some(Event::Failed(format!("cannot mark it read: {error:#}")))
        });
    }

    /// Never repeated: a second try could type twice.
    pub fn carry_out(&self, id: SessionId, intent: Intent) {
        self.spawn(move |calls| Some(calls.event_for(id, intent)));
    }

    pub fn read(&self, subject: String, part: Part) {
        self.spawn(move |calls| {
            let page = conversation::page(&calls.service.quiet(), &subject, part);
            Some(Event::Read(subject, part, page.map_err(shown)))
        });
    }

    pub fn search_past(&self, words: String) {
        let query = history::query(&words, PAST_CONVERSATIONS);
        self.spawn(|calls| {
            Some(Event::FoundPast(history::list(&calls.service.quiet(), query).map_err(shown)))
        });
    }

    pub fn measure(&self, id: SessionId) {
        self.spawn(move |calls| {
            Some(Event::Measured(id.clone(), sleep::memory(&calls.service.quiet(), &id)))
        });
    }

    pub fn diff(&self, id: SessionId) {
        self.spawn(move |calls| {
            Some(Event::Diffed(
                id.clone(),
                calls
                    .service
                    .quiet()
                    .run(id.as_str(), ShowDiff)
                    .map(|(_, diff)| diff)
                    .map_err(shown),
            ))
        });
    }

    pub fn list_queue(&self) {
        self.spawn(|calls| {
            Some(Event::QueueListed(queue::list(&calls.service.quiet(), None).map_err(shown)))
        });
    }

    fn event_for(&self, id: SessionId, intent: Intent) -> Event {
        fn done(
            service: &Service,
            id: &SessionId,
            operation: impl Worded,
        ) -> anyhow::Result<Acted> {
            let Done { went_well, message, .. } =
                steering::run(service, id.as_str(), operation, Caller::default())?;
            Ok(Acted::Done { went_well, message })
        }
        let service = &self.service.quiet();
        let acted = match intent {
            Intent::Send { text, now } => {
                let prompt = SendPrompt { text, mid_turn: now, ..SendPrompt::default() };
                let sent = send::send(
                    service,
                    &Target::Session(id.to_string()),
                    prompt,
                    Caller::default(),
                );
                sent.map(|sent| {
                    Acted::Sent(if sent.checked { sent.outcome } else { Delivery::Unchecked })
                })
            }
            Intent::Answer(answer) => done(service, &id, answer),
            Intent::Dismiss(item) => done(service, &id, Dismiss { item, exact: true }),
            Intent::SetPr(set) => done(service, &id, set),
            Intent::ClearError(clear) => done(service, &id, clear),
            other => return Event::Told(id.clone(), self.steer(&id, other).map_err(shown)),
        };
        Event::Acted(id, acted.map_err(shown))
    }

    /// Carries out an action that words its own outcome.
    fn steer(&self, id: &SessionId, intent: Intent) -> anyhow::Result<String> {
        let (service, id, caller) = (&self.service.quiet(), id.as_str(), Caller::default());
        Ok(match intent {
            Intent::Queue(text, ids) => {
                let rows: Result<Vec<_>, _> =
                    ids.iter().map(|id| service.find(id.as_str())).collect();
                let results = queue::add_to_each(service, &rows?, &text, None);
                anyhow::ensure!(
                    results.iter().any(|(_, one)| one.is_ok()),
                    "{}",
                    queue::sentences(&results)
                );
                queue::sentences(&results)
            }
            Intent::CancelPrompt(prompt) => queue::cancel(service, &prompt)?.sentence(),
            Intent::RetryPrompts(prompts) => {
                prompts.iter().try_for_each(|prompt| queue::retry(service, prompt).map(drop))?;
                format!("queued {} again", words::count(prompts.len(), "prompt"))
            }
            Intent::Interrupt => {
                steering::run(service, id, Interrupt, caller)?.confirmed()?.message
            }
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
                    None => history::sentences(&history::resume_all(service, &placement)?),
                }
            }
            Intent::Start(Task { fields: [prompt, folder, agent, pr], worktree }) => {
                let mut start =
                    work::request(service, folder.as_deref().unwrap_or(".").as_ref(), true)?;
                (start.prompt, start.agent, start.pr, start.worktree) =
                    (prompt, agent, pr, worktree);
                work::start(service, start)?.message
            }
            Intent::Finish { keep_branch, dry_run } => {
                work::finish(service, id, keep_branch, dry_run)?.message
            }
            Intent::Feedback(url) => crate::client::prs::feedback(service, &url, true)?.message,
            Intent::Integrate { dry_run } => {
                crate::client::agents::integrate(&service.find(id)?, dry_run)?
            }
            Intent::End => format!("ended {}", ending::kill(service, id)?.name),
            Intent::Send { .. }
            | Intent::Answer(_)
            | Intent::Dismiss(_)
            | Intent::SetPr(_)
            | Intent::ClearError(_)
            | Intent::Comment(_) => {
                anyhow::bail!("that is carried out from its sheet");
            }
        })
    }

    pub fn jump(&self, session: Session) {
        self.spawn(move |calls| Some(calls.jump_and_wait(&session)));
    }

    pub fn jump_and_wait(&self, session: &Session) -> Event {
        match jump::go_to(&self.service, session) {
            Ok(()) => Event::Jumped,
            Err(error) => Event::Failed(format!("{error:#}")),
        }
    }

    pub fn start_and_wait(&self, folder: Option<&str>) -> Event {
        match jump::in_child(&["new", "--folder", folder.unwrap_or(".")]) {
            Ok(()) => Event::Jumped,
            Err(error) => Event::Failed(format!("{error:#}")),
        }
    }

    fn spawn(&self, call: impl FnOnce(&Calls) -> Option<Event> + Send + 'static) {
        let calls = self.clone();
        thread::spawn(move || {
            if let Some(event) = call(&calls) {
                let _ = calls.inbox.send(Message::Event(event));
            }
        });
    }
}

fn shown(error: anyhow::Error) -> String {
    complaint::for_client(Client::Board, &error)
}
