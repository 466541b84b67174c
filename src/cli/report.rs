//! `holdfast report`: a program, or its hook, says what it is doing.

use std::io::Read;
use std::path::PathBuf;

use holdfast_agents::reports;
use holdfast_agents::reports::Report;
use holdfast_protocol::session::{Ask, AskKind, AskOption, Status};
use holdfast_protocol::{Failure, FailureKind};
use serde_json::{Value, json};

use crate::client::service::Service;
use crate::output::Output;
use crate::present::words;

/// A hook's payload holds the prompt, which may be long.
const MAX_PAYLOAD_BYTES: u64 = 16 << 20;
const MAX_ID_CHARS: usize = 128;
/// The most that all of one report's text may come to.
const MAX_TEXT_BYTES: usize = 32 << 10;

/// Tell the board what the calling program is doing
#[derive(clap::Args)]
#[command(
    after_help = "The report is tied to the pane that the caller runs in, and lasts until the caller exits. Each \
    changes only what it names.\n\nExample:\n  holdfast report --agent deploy --status waiting --ask 'Ship it?' --option Yes --option No"
)]
pub struct Args {
    /// What kind of program it is
    #[arg(long, value_name = "NAME", value_parser = parse_id)]
    agent: Option<String>,
    /// working, waiting, idle or unknown
    #[arg(long, value_parser = words::parse_status)]
    status: Option<Status>,
    /// What it asks; this implies `--status waiting`
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    ask: Option<String>,
    /// permission, question, plan or dialog
    #[arg(long, value_name = "KIND", requires = "ask", value_parser = parse_kind)]
    ask_kind: Option<AskKind>,
    /// One of the ask's options
    #[arg(long = "option", value_name = "LABEL", requires = "ask")]
    options: Vec<String>,
    /// Its own id for its conversation, which gives it summaries and pull requests
    #[arg(long, value_name = "ID", value_parser = parse_id)]
    conversation: Option<String>,
    /// The conversation's transcript; without one, the screen is read
    #[arg(long, value_name = "FILE")]
    transcript: Option<PathBuf>,
    /// The title of its row
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    title: Option<String>,
    /// What the user last asked for
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    request: Option<String>,
    /// Take back all that was reported
    #[arg(long, conflicts_with_all = ["status", "ask", "conversation", "transcript", "title", "request", "hook"])]
    clear: bool,
    /// Read `session_id` and `transcript_path` as JSON from standard input; print nothing, and never fail
    #[arg(long)]
    hook: bool,
}

fn parse_id(text: &str) -> Result<String, String> {
    let is_plain = holdfast_protocol::text::line(text, MAX_ID_CHARS) == text && !text.is_empty();
    is_plain
        .then(|| text.to_owned())
        .ok_or(format!("expected 1 to {MAX_ID_CHARS} characters on one line"))
}

fn parse_kind(word: &str) -> Result<AskKind, &'static str> {
    let all = [AskKind::Permission, AskKind::Question, AskKind::Plan, AskKind::Dialog];
    all.into_iter()
        .find(|kind| kind.name() == word)
        .ok_or("expected permission, question, plan or dialog")
}

impl Args {
    pub fn run(mut self, service: &Service, output: Output) -> anyhow::Result<()> {
        if !self.hook {
            let pid = self.file(service)?;
            // A row is what was asked for, and the service may not be running to show it.
            service.start()?;
            return output.report(&json!({"pid": pid}), String::new);
        }
        let payload: Value =
            serde_json::from_reader(std::io::stdin().lock().take(MAX_PAYLOAD_BYTES))
                .unwrap_or_default();
        self.conversation =
            self.conversation.or_else(|| parse_id(payload["session_id"].as_str()?).ok());
        self.transcript = self.transcript.or_else(|| {
            payload["transcript_path"].as_str().filter(|path| !path.is_empty()).map(PathBuf::from)
        });
        let _ = self.file(service);
        Ok(())
    }

    fn file(self, service: &Service) -> anyhow::Result<u32> {
        let usage = |message: String| Err(Failure::new(FailureKind::Usage, message).into());
        let texts =
            [&self.ask, &self.title, &self.request].into_iter().flatten().chain(&self.options);
        if texts.map(String::len).sum::<usize>() > MAX_TEXT_BYTES {
            return usage(format!("a report has at most {MAX_TEXT_BYTES} bytes of text"));
        }
        if self.ask.is_some() && self.status.is_some_and(|status| status != Status::Waiting) {
            return usage("an ask goes with `--status waiting`".into());
        }
        let options = self.options.into_iter().map(AskOption::from).collect();
        let ask = self.ask.map(|text| Ask {
            text,
            kind: self.ask_kind.unwrap_or(AskKind::Question),
            options,
            ..Ask::default()
        });
        let report = Report {
            agent: self.agent,
            status: self.status.or(ask.as_ref().map(|_| Status::Waiting)),
            ask,
            conversation: self.conversation,
            transcript: self.transcript.map(std::path::absolute).transpose()?,
            title: self.title,
            request: self.request,
        };
        Ok(reports::file(&service.home, std::process::id(), (!self.clear).then_some(report))?)
    }
}
