//! The handler for a prompt.

use axum::extract::State;
use holdfast_protocol::operations::SendPrompt;
use serde::Deserialize;
use serde_json::json;

use super::calls::{Body, Reply, Shared, usage};
use super::steering::with_message;
use crate::client::send::{self, Target};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sending {
    session: Option<String>,
    pr: Option<String>,
    text: Option<String>,
    #[serde(default)]
    pictures: Vec<String>,
    #[serde(default)]
    now: bool,
    #[serde(default)]
    raw: bool,
    #[serde(default)]
    queue: bool,
    id: Option<String>,
}

pub async fn send(State(api): Shared, body: Body<Sending>) -> Reply {
    let Sending { session, pr, text, pictures, now, raw, queue, id } = body?.0;
    if text.is_none() && pictures.is_empty() {
        return Err(usage("`text` is missing"));
    }
    let target = match (session, pr) {
        (Some(session), None) => Target::Session(session),
        (None, Some(reference)) => Target::Pr(reference),
        _ => return Err(usage("give either `session` or `pr`")),
    };
    api.call_for_caller(move |service, caller| {
        let (text, images) = (text.unwrap_or_default(), super::pictures::read(service, pictures)?);
        if queue {
            let queued = target.queue(service, &text, &images, id)?;
            return Ok(with_message(&queued));
        }
        let prompt = SendPrompt { text, images, mid_turn: now, raw, ..SendPrompt::default() };
        let sent = send::send(service, &target, prompt, caller)?;
        let mut reply = json!(sent);
        reply["message"] = json!(sent.sentence());
        Ok(reply)
    })
    .await
}
