//! Queuing feedback as a prompt, and following that prompt until it is sent or withdrawn.

use holdfast_forge::details::{self, Details, Item};
use holdfast_protocol::operations::{CancelPrompt, QueuePrompt, decode};
use holdfast_protocol::prs::{PrKey, Reference};
use holdfast_protocol::queue::{PromptState, QueuedPrompt};
use holdfast_protocol::session::{Session, short_hash};
use holdfast_protocol::{Failure, FailureKind};
use holdfast_wire::new_ticket;
use holdfast_wire::watcher::{Duty, Request};

use super::{Courier, now};
use crate::feedback::ledger::{Account, Outgoing};

impl Courier {
    /// A prompt that is sent unasked has the branch that the checkout must stay on.
    pub(super) async fn send(
        &mut self,
        url: &str,
        mut account: Account,
        row: &Session,
        (details, items): (&Details, &[Item]),
        branch: Option<String>,
    ) -> Result<Option<QueuedPrompt>, Failure> {
        let (feedback, count) = details::feedback(url, items);
        account.outgoing = Some(Outgoing {
            id: format!("pr-{}", short_hash(&new_ticket().to_string())),
            session: row.id.clone(),
            text: feedback.text,
            is_asked: branch.is_none(),
            duty: Duty { url: url.to_owned(), branch },
            items: items[..count].iter().map(|item| item.id.clone()).collect(),
            head: details.head.clone(),
        });
        self.ledger.put(url, &account, now()).map_err(Failure::failed)?;
        self.follow(url).await
    }

    /// Queues the outgoing prompt, which its id makes safe to repeat, and notes what has become of it.
    pub(super) async fn follow(&mut self, url: &str) -> Result<Option<QueuedPrompt>, Failure> {
        let mut account = self.ledger.get(url);
        let Some(outgoing) = account.outgoing.take() else { return Ok(None) };
        let Outgoing { id, session, text, duty, .. } = outgoing.clone();
        let queued = if !outgoing.is_asked && self.is_mended(url, &outgoing) {
            None
        } else {
            let prompt = QueuePrompt { id: id.clone(), text, images: Vec::new() };
            let queued = self.call(Request::QueueFeedback { id: session, prompt, duty }).await;
            Some(queued.and_then(decode::<QueuePrompt>).map(|stored| stored.value))
        };
        let (is_sent, result) = match queued {
            Some(Ok(prompt)) if !prompt.state.is_finished() => return Ok(Some(prompt)),
            // One that the user has cancelled has no reason, and is not offered again.
            Some(Ok(prompt)) => {
                let is_withdrawn =
                    prompt.state == PromptState::Cancelled && prompt.reason.is_some();
                (!is_withdrawn, Ok(Some(prompt)))
            }
            Some(Err(failure)) if !is_final(&failure) => return Err(failure),
            refusal => {
                let operation = Box::new(CancelPrompt { id }.into());
                let is_sent = match self.call(Request::RunHere { operation }).await {
                    Err(failure) if !is_final(&failure) => return Err(failure),
                    cancelled => cancelled.is_err_and(|it| it.kind == FailureKind::Refused),
                };
                (is_sent, refusal.transpose().map(|_| None))
            }
        };
        if is_sent {
            account.sent.retain(|id| id.starts_with("comment ") || id.starts_with(&outgoing.head));
            account.sent.extend(outgoing.items);
            account.unattended = if outgoing.is_asked { 0 } else { account.unattended + 1 };
        } else {
            account.shown.clear();
        }
        if result.is_ok() {
            self.read_for.remove(url);
        }
        self.ledger.put(url, &account, now()).map_err(Failure::failed)?;
        result
    }

    fn is_mended(&self, url: &str, outgoing: &Outgoing) -> bool {
        let github = self.shared.github.borrow();
        key_of(url).and_then(|key| github.facts(&key)).is_some_and(|it| outgoing.is_mended(it))
    }
}

fn key_of(url: &str) -> Option<PrKey> {
    let reference = url.parse::<Reference>().ok()?;
    Some(PrKey { repo: reference.key()?.repo.on(reference.host()?), number: reference.number })
}

fn is_final(failure: &Failure) -> bool {
    matches!(failure.kind, FailureKind::NotFound | FailureKind::Refused | FailureKind::Usage)
}
