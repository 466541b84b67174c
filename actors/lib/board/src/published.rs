//! A row as it is published: plain text, within limits.

use std::path::Path;

use holdfast_agents::prompt::own_words;
use holdfast_protocol::session::{
    Agent, Ask, AskOption, Control, Identity, Job, PaneKind, Session, Task, Warning,
};
use holdfast_protocol::usage::PlanLimit;
use holdfast_protocol::{session, text};
use jiff::Timestamp;

use crate::marks::Marks;
use crate::observation::{Observation, ObservedAgent};

/// Limits on what one row carries: a label or title, a request, and a list.
const MAX_LINE_CHARS: usize = 300;
const MAX_BLOCK_CHARS: usize = 4000;
const MAX_ITEMS: usize = 100;
/// The limits on the text, and on the detail, of an ask: one that was read from a screen or a
/// transcript, and one that the agent's own interface gave.
const MAX_ASK_CHARS: usize = 32_000;
const MAX_WHOLE_ASK_CHARS: usize = 500_000;

/// The row for an observation, without what the model and the user's corrections add.
pub(crate) fn session(seen: &Observation, marks: Option<&Marks>, machine: &str) -> Session {
    let Observation { pane, project, .. } = seen;
    let plain = Session {
        id: pane.session_id(),
        label: Some(pane.label.clone()).filter(|label| !label.is_empty()),
        project_path: path(&seen.project_path),
        machine: machine.to_owned(),
        pane: pane.published(),
        cwd: path(&seen.folder),
        project: project.clone(),
        identity: Identity::unverified("no agent runs here"),
        control: if pane.kind == PaneKind::Process { Control::None } else { Control::Keys },
        since: seen.started,
        stale: seen.is_unreachable,
        ..Session::default()
    };
    match seen.agent.as_ref().zip(marks) {
        None => plain,
        Some((agent, marks)) => with_agent(plain, agent, marks),
    }
}

fn path(path: &Path) -> String {
    text::plain(&path.to_string_lossy()).replace(['\n', '\t'], " ")
}

/// An agent's text as one clean line of a row.
pub fn line(text: &str) -> String {
    text::line(text, MAX_LINE_CHARS)
}

fn block(text: &str) -> String {
    text::block(text, MAX_BLOCK_CHARS)
}

pub(crate) fn items<T, U>(list: &[T], clean: impl Fn(&T) -> U) -> Vec<U> {
    list.iter().take(MAX_ITEMS).map(clean).collect()
}

/// Whether publishing `text` within `max_chars` would leave some of it out.
fn loses_text(text: &str, max_chars: usize) -> bool {
    let visible = |text: &str| text.chars().filter(|c| !c.is_whitespace()).count();
    text.chars().count() > max_chars || visible(&text::plain(text)) < visible(text)
}

/// The ask, cleaned. It is cut if any part of it is missing from the row.
fn clean_ask(id: String, ask: &Ask, is_whole: bool) -> Ask {
    let (max_chars, max_label_chars) = match is_whole {
        true => (MAX_WHOLE_ASK_CHARS, MAX_BLOCK_CHARS),
        false => (MAX_ASK_CHARS, MAX_LINE_CHARS),
    };
    let detail = ask.detail.as_deref();
    let is_partial = |text: &str| {
        loses_text(text, max_chars) || !is_whole && holdfast_transcript::is_shortened(text)
    };
    let option = |option: &AskOption| AskOption {
        label: text::line(&option.label, max_label_chars),
        description: option.description.as_deref().map(line).filter(|text| !text.is_empty()),
    };
    Ask {
        id,
        kind: ask.kind,
        multiple: ask.multiple,
        text: text::block(&ask.text, max_chars),
        options: items(&ask.options, option),
        // Unlike other blocks it is not trimmed, because indentation is part of a file's content.
        detail: detail.map(|detail| text::plain(detail).chars().take(max_chars).collect()),
        cut: ask.cut
            || is_partial(&ask.text)
            || detail.is_some_and(is_partial)
            || ask.options.len() > MAX_ITEMS
            || ask.options.iter().any(|option| loses_text(&option.label, max_label_chars)),
    }
}

/// The one place where an agent's text enters the published state, and so is cleaned.
fn with_agent(plain: Session, agent: &ObservedAgent, marks: &Marks) -> Session {
    let ObservedAgent { process, state: seen } = agent;
    let ask = |ask: &Ask| {
        let shown = marks.shown_ask().unwrap_or_default();
        let key = format!("{}/{process:?}/{}/{shown}", plain.id, marks.since);
        clean_ask(session::short_hash(&key), ask, seen.is_ask_whole)
    };
    let plan_limit = |limit: &PlanLimit| PlanLimit {
        profile: limit.profile.as_deref().map(line),
        window: line(&limit.window),
        ..limit.clone()
    };
    Session {
        agent: Some(Agent { kind: line(&seen.kind), pid: process.pid }),
        identity: Identity {
            reason: seen.identity.reason.as_deref().map(line),
            ..seen.identity.clone()
        },
        control: if seen.is_linked { Control::Native } else { plain.control },
        control_hint: seen.control_hint.clone(),
        plan_limits: items(&seen.plan_limits, plan_limit),
        status: marks.status,
        since: Timestamp::from_second(marks.since.as_second()).unwrap_or_default(),
        unread: marks.unread,
        stale: plain.stale || seen.stale.is_some(),
        title: seen.title.as_deref().map(line).filter(|title| !title.is_empty()),
        error: seen.error.as_deref().filter(|_| !marks.hides_error()).map(line),
        request: seen.request.as_deref().map(own_words).as_deref().map(block),
        step: seen.step.as_deref().map(line),
        ask: seen.ask.as_ref().map(ask),
        reply: seen.reply.as_deref().map(|all| text::block(all, MAX_LINE_CHARS)),
        tasks: items(&seen.tasks, |task| Task {
            subject: line(&task.subject),
            status: task.status,
        }),
        jobs: items(&seen.jobs, |job| Job { kind: job.kind, label: line(&job.label) }),
        warnings: seen.stale.iter().map(|why| Warning::new("stale", why)).collect(),
        ..plain
    }
}

/// A stopped row's pane id and position, and its agent's pid, may be another's by now.
pub(crate) fn show_as_stopped(session: &mut Session) {
    (session.stopped, session.asleep) = (true, false);
    (session.position, session.label) = (session.name.clone(), None);
    session.pane = session::Pane { kind: session.pane.kind, ..session::Pane::default() };
    session.agent.iter_mut().for_each(|agent| agent.pid = 0);
}
