//! `holdfast send`: types a prompt into a session, or queues it.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Context;
use holdfast_protocol::image::Image;
use holdfast_protocol::operations::SendPrompt;
use holdfast_protocol::steering::Delivery;
use holdfast_protocol::{Failure, FailureKind};
use serde_json::json;

use crate::client::reply;
use crate::client::send::{Target, send};
use crate::client::service::Service;
use crate::client::typing::Caller;
use crate::client::{queue, send};
use crate::output::Output;

/// Type a prompt into an idle agent, or queue it for a busy one
#[derive(clap::Args)]
#[command(
    override_usage = "holdfast send [OPTIONS] <SESSION> <TEXT>\n       \
                      holdfast send [OPTIONS] <--pr <REF> | --to <SESSION>... | --project <NAME>> <TEXT>",
    after_help = "Exits 5, with nothing typed, at a dialog, a dead agent, or a draft of yours that only keys could pass.\n\n\
                  Example:\n  holdfast send api 'Now write the tests' --queue\n  git diff | holdfast send api - --wait --reply",
    group = clap::ArgGroup::new("waits").multiple(true),
    group = clap::ArgGroup::new("queues").multiple(true).conflicts_with_all(["waits", "now", "raw"]),
)]
pub struct Args {
    /// The session, unless an option names it, and then the text; `-` reads it from standard input
    #[arg(required = true, num_args = 1..=2, value_name = "SESSION|TEXT")]
    words: Vec<String>,
    /// Send to the one session that is active on this pull request
    #[arg(long, value_name = "REF", conflicts_with_all = ["to", "project"])]
    pr: Option<String>,
    /// Send this picture with the text; may be repeated
    #[arg(long, value_name = "FILE", conflicts_with = "raw")]
    image: Vec<PathBuf>,
    /// Store the prompt and return; it is typed once the agent can take it
    #[arg(long, group = "queues")]
    queue: bool,
    /// Queue it for this session; may be repeated
    #[arg(long, value_name = "SESSION", group = "queues")]
    to: Vec<String>,
    /// Queue it for every agent in the project with this name or folder
    #[arg(long, value_name = "NAME", group = "queues")]
    project: Option<String>,
    /// The queued prompt's id; the same key twice is one prompt
    #[arg(long, value_name = "KEY", requires = "queues")]
    id: Option<String>,
    /// Wait until the agent is idle, with no background agent running
    #[arg(long, group = "waits", conflicts_with_all = ["now", "raw"])]
    wait: bool,
    /// Wait for the turn to end and print the reply; exit 3 if it stops at an ask
    #[arg(long, group = "waits", conflicts_with = "raw")]
    reply: bool,
    /// Give up waiting after this long
    #[arg(long, requires = "waits", value_parser = reply::parse_timeout)]
    timeout: Option<Duration>,
    /// Type even in the middle of a turn
    #[arg(long)]
    now: bool,
    /// Type even where there is no agent, or text that starts with `!`; a shell runs it
    #[arg(long)]
    raw: bool,
}

impl Args {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        let is_for_several = !self.to.is_empty() || self.project.is_some();
        let (target, text) = match (&self.pr, &self.words[..]) {
            (Some(reference), [text]) => (Some(Target::Pr(reference.clone())), text),
            (None, [text]) if is_for_several => (None, text),
            (None, [session, text]) if !is_for_several => {
                (Some(Target::Session(session.clone())), text)
            }
            _ => {
                let message = "give a session or --pr REF, and then the text as one argument";
                return Err(Failure::new(FailureKind::Usage, message).into());
            }
        };
        let text = if text == "-" { send::read_input()? } else { text.clone() };
        let images = send::read_images(&self.image)?;
        let Some(target) = target else {
            return self.queue_for_each(service, output, &text, &images);
        };
        if self.queue {
            let queued = target.queue(service, &text, &images, self.id)?;
            return output.report(&queued, || queued.sentence());
        }
        let deadline = self.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let prompt = SendPrompt {
            text: text.clone(),
            images,
            wait: self.wait,
            mid_turn: self.now,
            raw: self.raw,
            ..SendPrompt::default()
        };
        let sent = send(service, &target, prompt, Caller { deadline, ..Caller::default() })?;
        if self.reply && sent.outcome != Delivery::LeftInDraft {
            let ending = reply::wait_for(service, sent.session.as_str(), &text, deadline)?;
            return ending.report(output, json!(sent));
        }
        output.report(&sent, || sent.sentence())?;
        let is_taken = sent.outcome != Delivery::LeftInDraft;
        anyhow::ensure!(
            is_taken,
            "the agent has not taken the prompt; look before sending it again"
        );
        Ok(())
    }

    /// Nothing is queued unless every name is understood. After that each session fails alone.
    fn queue_for_each(
        &self,
        service: &Service,
        output: Output,
        text: &str,
        images: &[Image],
    ) -> anyhow::Result<()> {
        let mut rows =
            self.to.iter().map(|query| service.target(query)).collect::<Result<Vec<_>, _>>()?;
        if let Some(project) = &self.project {
            rows.extend(queue::of_project(service, project)?);
        }
        let results = queue::add_to_each(service, &rows, text, images, self.id.as_deref());
        let reports = results.iter().map(|(row, result)| match result {
            Ok(queued) => json!(queued),
            Err(error) => json!({"outcome": "refused", "session": row.id, "name": row.name, "reason": error.to_string()}),
        });
        output.report(&json!({"results": reports.collect::<Vec<_>>()}), || {
            queue::sentences(&results)
        })?;
        results.into_iter().try_for_each(|(row, result)| {
            result.map(drop).context(format!("not queued for {}", row.name))
        })
    }
}
