//! One session in the list, in the shape that the room allows.

use holdfast_protocol::board::Urgency;
use holdfast_protocol::prs::Pr;
use holdfast_protocol::session::{Session, TaskStatus};
use ratatui::style::{Color, Modifier};
use ratatui::text::{Line, Span};

use super::theme::{CAUTION, FAILURE, FAINT, PLAIN, PROJECT, STRONG};
use super::{links, paint, theme};
use crate::present::{bands, task, words};
use crate::tui::model::Model;

/// The selection bar, the status mark, the unread mark and a space.
const GUTTER_WIDTH: usize = 4;
/// `waiting`, `working` and `unknown`.
const STATUS_WIDTH: usize = 7;
/// From this width there is room to say in a word what the mark says.
const MIN_WIDTH_FOR_STATUS_WORD: usize = 115;
/// The detail has the rest.
const MAX_LINK_LINES: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// Everything, in columns on one line.
    Table,
    /// Who it is, and below that what it wants or does.
    Card,
    /// The name and what it wants or does, on one line.
    Compact,
}

/// How much room the rows get.
#[derive(Clone, Copy)]
pub struct Form {
    pub shape: Shape,
    /// Whether pull requests get lines of their own, or only a badge.
    pub links: bool,
}

impl Form {
    pub fn height(self, model: &Model, session: &Session) -> usize {
        let prs = model.row_prs(session);
        self.own_height(model, session, &prs)
            + if self.links { prs.len().min(MAX_LINK_LINES) } else { 0 }
    }

    fn own_height(self, model: &Model, session: &Session, prs: &[Pr]) -> usize {
        let has_more = || headline(session).width() + self.badges(model, session, prs).width() > 0;
        if self.shape == Shape::Card && has_more() { 2 } else { 1 }
    }

    fn badges(self, model: &Model, session: &Session, prs: &[Pr]) -> Line<'static> {
        let link = prs.first().filter(|_| !self.links).map(|first| {
            let others = more(prs.len() - 1);
            paint::join(
                [links::short_name(first), links::status(first), links::alarm(first), others],
                " ",
            )
        });
        let draft =
            Span::styled(if model.acting.has_draft(&session.id) { "draft" } else { "" }, CAUTION);
        let ticked =
            Span::styled(if model.ticked.contains(&session.id) { "[x]" } else { "" }, STRONG);
        let job = match &session.id {
            id if model.jobs.has_unseen_failure(id) => Span::styled("failed", FAILURE),
            id if model.has_job(id) && session.progress.is_none() => {
                Span::styled("under way", PLAIN.cyan())
            }
            _ => Span::default(),
        };
        paint::join(
            [ticked.into(), draft.into(), job.into(), badges(session), link.unwrap_or_default()],
            "  ",
        )
    }
}

/// Widths that all rows share.
pub struct Columns {
    form: Form,
    width: usize,
    name: usize,
    project: usize,
    title: usize,
}

impl Columns {
    /// Measures every session, so that columns hold still while the list is scrolled or searched.
    pub fn measure(model: &Model, form: Form, width: usize) -> Columns {
        let widest = |cell: fn(&Session) -> Span<'static>, share: usize| {
            let widest = model.board.sessions.iter().map(|session| cell(session).width()).max();
            widest.unwrap_or(0).min(width / share)
        };
        let (name_share, project_share) = if form.shape == Shape::Table { (7, 9) } else { (4, 5) };
        Columns {
            form,
            width: width.saturating_sub(GUTTER_WIDTH),
            name: widest(name, name_share),
            project: widest(project, project_share),
            title: widest(title, 5),
        }
    }

    /// Line `number` of the session's [`Form::height`].
    pub fn line(&self, model: &Model, session: &Session, number: usize) -> Line<'static> {
        let badge = bands::status(session);
        let age = Span::styled(format!("{:>3}", words::age(session.since, model.now)), FAINT);
        let prs = model.row_prs(session);
        let badges = self.form.badges(model, session, &prs);
        let end = || paint::join([badges.clone(), age.clone().into()], "  ");
        let name = paint::column(name(session), self.name);
        let project = paint::column(project(session), self.project);
        let is_wide = self.width + GUTTER_WIDTH >= MIN_WIDTH_FOR_STATUS_WORD;
        let status_width = if is_wide { STATUS_WIDTH } else { 0 };
        let link = number.checked_sub(self.form.own_height(model, session, &prs));
        let (left, right) = match (self.form.shape, number) {
            _ if let Some(place) = link => {
                let mut link = Line::from(Span::styled("↳ ", FAINT));
                link.extend(links::line(&prs[place], prs[place].standing));
                let hidden =
                    if place + 1 == MAX_LINK_LINES { prs.len() - MAX_LINK_LINES } else { 0 };
                (vec![paint::gap(status_width).into(), link], more(hidden).into())
            }
            (Shape::Table, _) => {
                let status = paint::column(Span::styled(badge.word, badge.style), status_width);
                let title = paint::column(title(session), self.title);
                (vec![status, name, project, title, headline(session).into()], end())
            }
            (Shape::Card, 0) => (vec![name, project, title(session).into()], age.clone().into()),
            (Shape::Card, _) => (vec![headline(session).into()], badges),
            (Shape::Compact, _) => {
                let about = [headline(session), title(session)].into_iter().find(|s| s.width() > 0);
                (vec![name, about.unwrap_or_default().into()], end())
            }
        };
        let mut text = paint::spread(paint::join(left, "  "), right, self.width);
        text.spans.insert(0, paint::gap(1));

        let is_selected = model.is_selected(session);
        if is_selected && link.is_none() {
            // Reversed colours would be a patchwork of backgrounds.
            let bar = PLAIN.fg(Color::Reset).reversed().remove_modifier(Modifier::DIM);
            text.spans.iter_mut().for_each(|span| span.style = span.style.patch(bar));
        }
        let mark = |mark, is_shown, style| Span::styled(if is_shown { mark } else { " " }, style);
        let mut line = Line::from(vec![
            mark(theme::SELECTED, is_selected, PLAIN),
            mark(badge.mark, number == 0, badge.style),
            mark(theme::UNREAD, number == 0 && session.unread, STRONG),
        ]);
        line.extend(text);
        line
    }
}

fn more(hidden: usize) -> Span<'static> {
    Span::styled(if hidden == 0 { String::new() } else { format!("+{hidden}") }, FAINT)
}

fn name(session: &Session) -> Span<'static> {
    let style = if Urgency::of(session) <= Urgency::Working { STRONG } else { PLAIN };
    paint::span(&words::name(session), style)
}

fn project(session: &Session) -> Span<'static> {
    paint::span(&session.project, PROJECT)
}

fn title(session: &Session) -> Span<'static> {
    paint::span(session.title.as_deref().unwrap_or_default(), PLAIN)
}

fn headline(session: &Session) -> Span<'static> {
    let style = match session {
        _ if session.stale => FAINT,
        _ if session.ask.is_some() => STRONG,
        _ if session.progress.is_some() => PLAIN.cyan(),
        _ if session.error.is_some() => FAILURE,
        _ if Urgency::of(session) == Urgency::Attention => PLAIN,
        _ => FAINT,
    };
    Span::styled(words::headline(session), style)
}

fn badges(session: &Session) -> Line<'static> {
    let Session { tasks, jobs, warnings, stale, .. } = session;
    let done = tasks.iter().filter(|task| task.status == TaskStatus::Completed).count();
    let job_count = words::count(jobs.len(), "job");
    let jobs_are_news = !jobs.is_empty() && !words::headline(session).starts_with(&job_count);
    let open = session.summary.as_ref().map_or(0, |summary| summary.pending.len());
    let has_trouble = session.git.as_ref().and_then(task::trouble).is_some();
    // A headline that says what to do gets the room of the branch and the context.
    let needs_room = has_trouble
        || session.progress.is_some()
        || session.limit.is_some()
        || words::is_cut_off(session);
    let (branch, context) = match needs_room {
        true => (session.git.as_ref().map(words::change).unwrap_or_default(), String::new()),
        false => (words::branch(session), words::context(session)),
    };
    let badges = [
        Some(paint::span(&branch, FAINT)),
        task::mark(session)
            .map(|mark| Span::styled(mark, if has_trouble { CAUTION } else { FAINT })),
        Some(Span::styled(task::ports(session), PLAIN.cyan())),
        Some(Span::styled(context, FAINT)),
        (session.queued > 0).then(|| Span::styled(words::queued(session), PLAIN.cyan())),
        (open > 0).then(|| Span::styled(format!("{open} open"), FAINT)),
        (!tasks.is_empty())
            .then(|| Span::styled(format!("✓ {done}/{}", tasks.len()), PLAIN.green())),
        jobs_are_news.then(|| Span::styled(job_count, PLAIN.cyan())),
        (!warnings.is_empty()).then(|| Span::styled("!", CAUTION.bold())),
        stale.then(|| Span::styled("stale", CAUTION)),
    ];
    paint::join(badges.into_iter().flatten(), "  ")
}
