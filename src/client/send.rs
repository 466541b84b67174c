//! Sending a prompt: routing it, waiting for the agent, and typing it.

use std::io::Read;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Context as _;
use holdfast_protocol::image::{Image, MAX_IMAGE_BYTES};
use holdfast_protocol::operations::SendPrompt;
use holdfast_protocol::queue::MAX_PROMPT_BYTES;
use holdfast_protocol::session::SessionId;
use holdfast_protocol::steering::Delivery;
use holdfast_protocol::{FailureKind, Progress};
use serde::Serialize;

use super::queue::{self, Queued};
use super::service::Service;
use super::typing::{self, Caller};
use super::{prs, wait};

/// How often a prompt that waits for its turn is asked for again after a role has died.
const MAX_REPEATS: usize = 20;

/// Where a prompt goes.
pub enum Target {
    Session(String),
    Pr(String),
}

impl Target {
    /// The session's name or id.
    pub fn query(&self, service: &Service) -> anyhow::Result<String> {
        match self {
            Target::Session(query) => Ok(query.clone()),
            Target::Pr(reference) => match prs::route(service, reference)?.session {
                Some(session) => Ok(session.to_string()),
                None => Ok(prs::Routed::of(service, reference)?.target(reference)?),
            },
        }
    }

    /// Queues a prompt for it.
    pub fn queue(
        &self,
        service: &Service,
        text: &str,
        images: &[Image],
        id: Option<String>,
    ) -> anyhow::Result<Queued> {
        queue::add(service, &service.target(&self.query(service)?)?, text, images, id)
    }
}

#[derive(Serialize)]
pub struct Sent {
    pub outcome: Delivery,
    /// False where nothing exists that could show whether the prompt arrived.
    pub checked: bool,
    pub session: SessionId,
    pub name: String,
}

impl Sent {
    pub fn new(delivery: Delivery, session: SessionId, name: String) -> Sent {
        let checked = delivery != Delivery::Unchecked;
        Sent {
            outcome: if checked { delivery } else { Delivery::Unconfirmed },
            checked,
            session,
            name,
        }
    }

    pub fn sentence(&self) -> String {
        let name = &self.name;
        match self.outcome {
            Delivery::Delivered => format!("delivered to {name}"),
            Delivery::Unconfirmed if !self.checked => {
                format!("unconfirmed: typed into {name}, but Holdfast cannot check that it arrived")
            }
            Delivery::Unconfirmed | Delivery::Unchecked => format!(
                "unconfirmed: typed into {name}, which has not recorded it; look before sending it again"
            ),
            Delivery::LeftInDraft => format!("left in draft: it is in {name}'s input box"),
        }
    }
}

/// Routes a prompt, and waits until it is typed. Every client sends through this.
pub fn send(
    service: &Service,
    target: &Target,
    mut prompt: SendPrompt,
    caller: Caller,
) -> anyhow::Result<Sent> {
    queue::check_length(&prompt.text)?;
    let query = target.query(service)?;
    let left = || caller.deadline.map(|at| at.saturating_duration_since(Instant::now()));
    if prompt.wait {
        // This ends at once, unless the row is stale. Unlike a plain request, it keeps the deadline.
        wait::until(service, &query, left(), |_| true).map_err(typing::before_typing)?;
    }
    let row = typing::target(service, &query)?;
    let caller = Caller { is_patient: prompt.wait || row.is_dormant(), ..caller };
    prompt.id = queue::new_id();
    prompt.pr = if let Target::Pr(reference) = target { Some(reference.clone()) } else { None };
    let mut repeats = 0..MAX_REPEATS;
    loop {
        prompt.timeout_ms = left().map(|left: Duration| left.as_millis() as u64);
        match typing::run(service, &row.id, prompt.clone(), caller) {
            // Only a broken connection leaves the queue with something more to say.
            Err(failure)
                if failure.kind == FailureKind::Disconnected
                    && caller.is_patient
                    && repeats.next().is_some() =>
            {
                prompt.is_repeat = true
            }
            // An earlier try may have been typed, unless the queue itself says that it was not.
            Err(failure) if prompt.is_repeat && failure.kind == FailureKind::Unavailable => {
                return Err(failure.at(Progress::NotKnown).into());
            }
            result => return Ok(Sent::new(result?, row.id, row.name)),
        }
    }
}

/// A prompt from standard input. One that is over the limit is read only far enough to be refused.
pub fn read_input() -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    std::io::stdin()
        .take(MAX_PROMPT_BYTES as u64 + 1)
        .read_to_end(&mut bytes)
        .context("cannot read standard input")?;
    Ok(holdfast_protocol::text::decode(&bytes).into_owned())
}

/// The pictures in these files. One that is over the limit is read only far enough to be refused.
pub fn read_images(paths: &[PathBuf]) -> anyhow::Result<Vec<Image>> {
    let mut images = Vec::new();
    for path in paths {
        let read = || {
            let mut bytes = Vec::new();
            std::fs::File::open(path)?.take(MAX_IMAGE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
            std::io::Result::Ok(Image { path: std::path::absolute(path)?, bytes })
        };
        images.push(read().with_context(|| format!("cannot read the picture {path:?}"))?);
        Image::check_all(&images)?;
    }
    Ok(images)
}
