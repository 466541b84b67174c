//! The board's calls to the service and to tmux, each on a thread so that drawing never waits.

use std::sync::mpsc::SyncSender;
use std::thread;

use holdfast_protocol::session::{Session, SessionId};
use holdfast_protocol::transcript::Part;
use holdfast_protocol::{ClientError, Failure};
use holdfast_wire::publisher::{Action, Outcome};

use super::inbox::Message;
use super::model::Event;
use super::sheet::Order;
use super::task::Task;
use crate::client::acting::Caller;
use crate::client::service::Service;
use crate::client::{acting, conversation, ending, history, jump, queue, sleep, steering, work};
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
            let text = match calls.act(&id, Action::Capture { lines: Some(PREVIEW_LINES) }) {
                Ok(Outcome::Text { text }) => Ok(text),
                Ok(_) => Err(Failure::unexpected_reply().to_string()),
                Err(error) => Err(format!("{error:#}")),
            };
            Some(Event::Captured(id, text))
        });
    }

    pub fn mark_read(&self, id: SessionId) {
        self.spawn(move |calls| {
            let error = calls.act(&id, Action::MarkRead).err()?;
            Some(Event::Failed(format!("cannot mark it read: {error:#}")))
        });
    }

    /// Never repeated: a second try could type twice.
    pub fn carry_out(&self, id: SessionId, order: Order) {
        self.spawn(move |calls| {
            let (home, session) = (&calls.service.home, id.as_str());
            let explain = |error| match error {
                ClientError::Lost(..) | ClientError::TimedOut(_) => {
                    format!("{error}; it may have been done, so look before you try again")
                }
                _ => error.to_string(),
            };
            let acted = match order {
                Order::Type(typing) => acting::type_into(home, session, typing, Caller::default())
                    .map_err(|failure| shown(failure.into())),
                Order::Dismiss(text) => acting::dismiss_exact(home, session, text).map_err(explain),
                Order::Other(action) => {
                    acting::request(home, session, action, None).map_err(explain)
                }
                other => {
                    return Some(Event::Told(id.clone(), calls.steer(&id, other).map_err(shown)));
                }
            };
            let outcome = acted.map(|(_, outcome)| outcome);
            Some(Event::Acted(id, outcome))
        });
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
                work::diff(&calls.service.quiet(), id.as_str()).map_err(shown),
            ))
        });
    }

    pub fn list_queue(&self) {
        self.spawn(|calls| {
            Some(Event::QueueListed(queue::list(&calls.service.quiet(), None).map_err(shown)))
        });
    }

    /// Carries out an order that words its own outcome.
    fn steer(&self, id: &SessionId, order: Order) -> anyhow::Result<String> {
        let (service, id, caller) = (&self.service.quiet(), id.as_str(), Caller::default());
        Ok(match order {
            Order::Queue(text, ids) => {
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
            Order::CancelPrompt(prompt) => queue::cancel(service, &prompt)?.sentence(),
            Order::RetryPrompts(prompts) => {
                prompts.iter().try_for_each(|prompt| queue::retry(service, prompt).map(drop))?;
                format!("queued {} again", words::count(prompts.len(), "prompt"))
            }
            Order::Interrupt => steering::interrupt(service, id, caller)?.message,
            Order::Keys(keys) => steering::press(service, id, keys, caller)?.message,
            Order::Rename(name) => steering::rename(service, id, name)?.message,
            Order::Pin(pinned) => steering::pin(service, id, pinned)?.message,
            Order::MarkAllRead => steering::mark_read(service, None)?.sentence(),
            Order::Sleep => sleep::sleep(service, id)?.message,
            Order::Resume(conversation) => {
                let placement = history::placement(service, None, true);
                match conversation {
                    Some(one) => format!(
                        "resumed {}",
                        history::resume(service, &one, placement, history::Leave::BOARD)?.name
                    ),
                    None => history::sentences(&history::resume_all(service, &placement)?),
                }
            }
            Order::Start(Task { fields: [prompt, folder, agent, pr], worktree }) => {
                let mut start =
                    work::request(service, folder.as_deref().unwrap_or(".").as_ref(), true)?;
                (start.prompt, start.agent, start.pr, start.worktree) =
                    (prompt, agent, pr, worktree);
                work::start(service, start)?.message
            }
            Order::Finish { keep_branch, dry_run } => {
                work::finish(service, id, keep_branch, dry_run)?.message
            }
            Order::Feedback(url) => crate::client::prs::feedback(service, &url, true)?.message,
            Order::Integrate { dry_run } => {
                crate::client::agents::integrate(&service.find(id)?, dry_run)?
            }
            Order::End => format!("ended {}", ending::kill(service, id)?.name),
            Order::Type(_) | Order::Dismiss(_) | Order::Other(_) | Order::Comment(_) => {
                return Err(Failure::unknown_request().into());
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

    /// Not [`Service::act`], with which a preview would start a service that the user stopped.
    fn act(&self, id: &SessionId, action: Action) -> anyhow::Result<Outcome> {
        Ok(acting::request(&self.service.home, id.as_str(), action, None)?.1)
    }
}

fn shown(error: anyhow::Error) -> String {
    complaint::for_client(Client::Board, &error)
}
