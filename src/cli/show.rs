//! `holdfast show`: one session whole, with the signals behind its status.

use holdfast_protocol::operations::Signal;
use holdfast_protocol::session::Session;
use holdfast_protocol::{Failure, FailureKind};
use jiff::Timestamp;

use crate::cli::ls;
use crate::client::held::{describe_ended, find_ended};
use crate::client::report::Report;
use crate::client::service::{Service, is_missing};
use crate::output::{DIM, Output};
use crate::present::{task, words};

/// Show one session, and why it has its status
#[derive(clap::Args)]
#[command(after_help = "Example:\n  holdfast show %3")]
pub struct Args {
    /// An id, a name, or a tmux pane id
    session: String,
}

impl Args {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        match Report::of(service, &self.session) {
            Ok(report) => output.report(&report, || report.text()),
            Err(error) => report_ended(service, output, &self.session, None, error),
        }
    }
}

impl Report {
    fn text(&self) -> String {
        let now = Timestamp::now();
        let mut fields = fields(&self.session, now);
        let signal = |Signal { source, value, at }: &Signal| match at {
            Some(at) => format!("{source}: {value} ({} ago)", words::age(*at, now)),
            None => format!("{source}: {value}"),
        };
        fields.push(("signals", lines(&self.signals, signal)));
        let mut text = String::new();
        for (mut label, value) in fields {
            for line in value.lines() {
                text += &format!("{DIM}{:<13}{DIM:#}{line}\n", std::mem::take(&mut label));
            }
        }
        text
    }
}

fn lines<T>(items: &[T], line: impl Fn(&T) -> String) -> String {
    items.iter().map(line).collect::<Vec<_>>().join("\n")
}

fn fields(session: &Session, now: Timestamp) -> Vec<(&'static str, String)> {
    let text = |field: &Option<String>| field.clone().unwrap_or_default();
    let (style, status) = ls::status(session);
    let (pane, identity) = (&session.pane, &session.identity);
    let ask = words::ask(session);
    let queued = (session.queued > 0).then(|| words::count(session.queued as usize, "prompt"));
    let unverified = identity.reason.as_ref().map(|reason| format!("unverified: {reason}"));
    let summary = session.summary.as_ref().map(|summary| {
        let number =
            |text| summary.items().position(|item| item == text).map(|at| format!("{}. ", at + 1));
        lines(&words::summary_lines(summary), |&(label, text)| {
            format!("{}{label}: {text}", number(text).unwrap_or_default())
        })
    });
    let place = format!("{} {} on {}, pid {}", pane.kind, pane.id, session.machine, pane.pid);
    let agent = session.agent.as_ref().map(|agent| match session.stopped {
        true => format!("{}, which a prompt resumes", agent.kind),
        false => format!("{}, pid {}", agent.kind, agent.pid),
    });
    vec![
        ("session", format!("{} ({})", session.name, session.id)),
        ("status", format!("{style}{status}{style:#} for {}", words::age(session.since, now))),
        ("ask", text(&ask)),
        ("error", text(&session.error)),
        ("limit", text(&task::handoff_offer(session))),
        ("progress", text(&session.progress)),
        ("title", text(&session.title)),
        ("request", text(&session.request)),
        ("step", text(&session.step)),
        ("reply", text(&session.reply)),
        ("queued", text(&queued)),
        ("label", text(&session.label)),
        ("memory", text(&session.memory.filter(|bytes| *bytes > 0).map(words::bytes))),
        ("summary", text(&summary)),
        ("prs", lines(&session.prs, words::link)),
        ("tasks", lines(&session.tasks, |task| format!("{} ({})", task.subject, task.status))),
        ("jobs", lines(&session.jobs, |job| format!("{} ({})", job.label, job.kind))),
        ("git", text(&session.git.as_ref().map(words::checkout))),
        ("ports", task::ports(session)),
        ("tokens", text(&session.usage.as_ref().map(words::usage))),
        ("project", format!("{} ({})", session.project, session.cwd)),
        ("pane", if session.stopped { String::new() } else { place }),
        ("agent", text(&agent)),
        ("control", crate::present::control::way(session)),
        ("conversation", text(&identity.conversation.clone().or(unverified))),
        ("warnings", lines(&session.warnings, |warning| warning.message.clone())),
    ]
}

/// Where `error` says that nothing is called `query` and such a session has ended, prints its last
/// `lines`. The result is still "nothing matched", so that a script can tell it from a live session.
pub fn report_ended(
    service: &Service,
    output: Output,
    query: &str,
    lines: Option<u32>,
    error: anyhow::Error,
) -> anyhow::Result<()> {
    let Some(mut ended) = is_missing(&error).then(|| find_ended(service, query)).flatten() else {
        return Err(error);
    };
    let wanted = ended.text.split_inclusive('\n').rev().take(lines.unwrap_or(u32::MAX) as usize);
    let start = ended.text.len() - wanted.map(str::len).sum::<usize>();
    ended.text.drain(..start);
    output.report(&ended, || ended.text.clone())?;
    Err(Failure::new(FailureKind::NotFound, describe_ended(&ended)).into())
}
