//! All that is known of one session, as lines of text, with what needs the user first.

use holdfast_protocol::prs::Pr;
use holdfast_protocol::session::{Ask, AskKind, Session, Summary, Task, TaskStatus};
use jiff::Timestamp;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::theme::{CAUTION, FAILURE, FAINT, PLAIN, PROJECT, STRONG};
use super::{links, paint};
use crate::present::{bands, markdown, task, words};

/// The longest label, and a space.
const LABEL_WIDTH: usize = 9;
/// What one text may take of a panel, so that a long plan or request hides nothing below it.
const BRIEF_TEXT_LINES: usize = 3;
/// How many tasks a panel lists, around the first that is open.
const BRIEF_TASKS: usize = 5;
/// How many pull requests a panel lists.
const BRIEF_PRS: usize = 3;

pub fn heading(session: &Session, now: Timestamp, width: usize) -> Line<'static> {
    let badge = bands::status(session);
    let status = format!("{} {} {}", badge.mark, badge.word, words::age(session.since, now));
    let parts = [
        paint::span(&words::name(session), STRONG),
        Span::styled(status, badge.style),
        Span::styled(if session.stale { "stale" } else { "" }, CAUTION),
        Span::styled(words::queued(session), PLAIN.cyan()),
        paint::span(&session.project, PROJECT),
    ];
    paint::rule(paint::join(parts, "  "), width)
}

/// What the session wants and is doing.
pub fn work(session: &Session, prs: &[Pr], extent: Extent, width: usize) -> Vec<Line<'static>> {
    let mut sheet = Sheet::new(extent, width);
    sheet.text("Title", session.title.as_deref(), PLAIN);
    if let Some(ask) = &session.ask {
        sheet.ask(ask);
    }
    sheet.text("Progress", session.progress.as_deref(), PLAIN.cyan());
    sheet.text("Turn", words::is_cut_off(session).then_some(task::TURN_CUT_OFF), CAUTION);
    sheet.text("Error", session.error.as_deref(), FAILURE);
    let warnings =
        session.warnings.iter().flat_map(|w| sheet.item("!", CAUTION, &w.message, PLAIN));
    sheet.field("Warning", warnings.collect());
    sheet.text("Request", session.request.as_deref(), PLAIN);
    let is_asked = |step: &&str| session.ask.as_ref().is_some_and(|ask| ask.text == *step);
    sheet.text("Step", session.step.as_deref().filter(|step| !is_asked(step)), PLAIN);
    let reply =
        session.reply.as_deref().filter(|_| words::is_at_rest(session) && !session.turn_cut_off);
    sheet.text("Reply", reply.map(markdown::plain).as_deref(), PLAIN);
    if let Some(summary) = &session.summary {
        sheet.summary(summary);
    }
    sheet.tasks(&session.tasks);
    let jobs = session.jobs.iter().map(|job| format!("{} ({})", job.label, job.kind));
    let jobs = jobs.flat_map(|job| sheet.item("●", PLAIN.cyan(), &job, PLAIN));
    sheet.field("Jobs", jobs.collect());
    sheet.text("Git", session.git.as_ref().map(words::checkout).as_deref(), PLAIN);
    sheet.text("Ports", Some(&task::ports(session)), PLAIN);
    sheet.prs(prs);
    sheet.lines
}

/// Where the session runs, and which conversation it holds.
pub fn place(
    session: &Session,
    memory: Option<u64>,
    extent: Extent,
    width: usize,
) -> Vec<Line<'static>> {
    let Session { pane, agent, identity, machine, cwd, .. } = session;
    let mut sheet = Sheet::new(extent, width);
    sheet.text("Tokens", session.usage.as_ref().map(words::usage).as_deref(), PLAIN);
    sheet.text("Folder", Some(cwd), PLAIN);
    let mut runs = format!("{} {}", pane.kind, pane.id);
    runs.extend((!machine.is_empty()).then(|| format!(" on {machine}")));
    runs.extend(agent.as_ref().map(|agent| format!(" · {}, pid {}", agent.kind, agent.pid)));
    runs.extend(memory.map(|bytes| format!(" · {}", words::bytes(bytes))));
    sheet.text("Pane", Some(if session.stopped { task::stopped(session) } else { &runs }), PLAIN);
    let offer = crate::client::agents::integrable(session).map_or("", |_| " (I does that)");
    let way = crate::present::control::way(session)
        + if session.control_hint.is_some() { offer } else { "" };
    sheet.text("Control", agent.as_ref().map(|_| &*way), PLAIN);
    match (&identity.conversation, &identity.reason) {
        (Some(conversation), _) => sheet.text("Chat", Some(conversation), PLAIN),
        (None, Some(reason)) => {
            sheet.text("Chat", Some(&format!("unverified: {reason}{offer}")), CAUTION)
        }
        (None, None) => sheet.text("Chat", Some("unverified"), CAUTION),
    }
    sheet.lines
}

/// Labelled fields. One with nothing to say is left out.
struct Sheet {
    extent: Extent,
    /// Of the values.
    width: usize,
    lines: Vec<Line<'static>>,
}

impl Sheet {
    fn new(extent: Extent, width: usize) -> Sheet {
        Sheet { extent, width: width.saturating_sub(LABEL_WIDTH), lines: Vec::new() }
    }

    fn field(&mut self, label: &str, value: Vec<Line<'static>>) {
        self.lines.extend(paint::hang(Span::styled(format!("{label:LABEL_WIDTH$}"), FAINT), value));
    }

    fn text(&mut self, label: &str, text: Option<&str>, style: Style) {
        self.field(label, self.wrap(text.unwrap_or_default(), style, self.width));
    }

    fn wrap(&self, text: &str, style: Style, width: usize) -> Vec<Line<'static>> {
        let mut lines = paint::wrap(text, style, width);
        if self.extent == Extent::Brief {
            lines.retain(|line| line.width() > 0);
            lines = paint::clip(lines, BRIEF_TEXT_LINES, width);
        }
        lines
    }

    fn item(&self, mark: &str, mark_style: Style, text: &str, style: Style) -> Vec<Line<'static>> {
        let mark = Span::styled(format!("{mark} "), mark_style);
        let text = self.wrap(text, style, self.width.saturating_sub(mark.width()));
        paint::hang(mark, text)
    }

    fn ask(&mut self, ask: &Ask) {
        let label = match ask.kind {
            AskKind::Permission => "Allow?",
            AskKind::Question => "Question",
            AskKind::Plan => "Plan",
            AskKind::Dialog => "Dialog",
        };
        let mut lines = self.wrap(if ask.cut { words::CUT_ASK } else { "" }, CAUTION, self.width);
        lines.extend(self.wrap(&ask.text, STRONG, self.width));
        lines.extend(self.item("│", FAINT, ask.detail.as_deref().unwrap_or_default(), PLAIN));
        for (option, number) in ask.options.iter().zip(1..) {
            lines.extend(self.item(&format!("{number}."), CAUTION.bold(), &option.label, PLAIN));
        }
        self.field(label, lines);
    }

    fn summary(&mut self, summary: &Summary) {
        let pending = |waits: bool| {
            let items = summary.pending.iter().filter(move |item| item.waits_on_you == waits);
            items.map(|item| &item.text).collect::<Vec<_>>()
        };
        for (label, items, mark, mark_style, style) in [
            ("For you", pending(true), "◆", PLAIN.green(), STRONG),
            ("Done", vec![&summary.done], "✓", PLAIN.green(), PLAIN),
            ("Doing", summary.active.iter().collect(), "●", PLAIN.cyan(), PLAIN),
            ("Detour", vec![&summary.side], "↪", PLAIN.cyan(), PLAIN),
            ("Paused", vec![&summary.paused], "‖", FAINT, PLAIN),
            ("Open", pending(false), "○", FAINT, PLAIN),
        ] {
            let lines = items.into_iter().flat_map(|text| self.item(mark, mark_style, text, style));
            self.field(label, lines.collect());
        }
    }

    fn prs(&mut self, prs: &[Pr]) {
        let most = if self.extent == Extent::Brief { BRIEF_PRS } else { usize::MAX };
        let mut lines = Vec::new();
        for pr in prs.iter().take(most) {
            let mut first =
                paint::join([links::name(pr).into(), links::standing(pr, pr.standing)], "  ");
            let title = paint::span(pr.title.as_deref().unwrap_or_default(), links::style(pr));
            let width = self.width.saturating_sub(2);
            let mut below = self.wrap(pr.context.as_str(), FAINT, width);
            if first.width() + 2 + title.width() <= self.width {
                first = paint::join([first, title.into()], "  ");
            } else {
                below.splice(..0, self.wrap(&title.content, title.style, width));
            }
            lines.push(paint::cut(first, self.width));
            lines.extend(paint::hang(paint::gap(2), below));
        }
        if prs.len() > most {
            lines.push(Span::styled(format!("and {} more", prs.len() - most), FAINT).into());
        }
        self.field("PRs", lines);
    }

    fn tasks(&mut self, tasks: &[Task]) {
        let is_done = |task: &&Task| task.status == TaskStatus::Completed;
        let mut lines = Vec::new();
        let mut shown = tasks;
        if self.extent == Extent::Brief && tasks.len() > BRIEF_TASKS {
            let open = tasks.iter().take_while(is_done).count();
            let first = open.saturating_sub(1).min(tasks.len() - BRIEF_TASKS);
            shown = &tasks[first..][..BRIEF_TASKS];
            let done = tasks.iter().filter(is_done).count();
            lines.push(Span::raw(format!("{done} of {} done", tasks.len())).into());
        }
        for task in shown {
            let (mark, mark_style, style) = match task.status {
                TaskStatus::Completed => ("✓", PLAIN.green(), FAINT),
                TaskStatus::InProgress => ("●", PLAIN.cyan(), STRONG),
                TaskStatus::Pending => ("○", FAINT, PLAIN),
            };
            lines.extend(self.item(mark, mark_style, &task.subject, style));
        }
        self.field("Tasks", lines);
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// A panel: long text is cut, and nothing scrolls.
    Brief,
    Whole,
}
