//! The status line: a notice, the search being typed, or the keys that apply.

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::theme::{CAUTION, FAINT, PLAIN, STRONG};
use super::{paint, sheet, theme};
use crate::client::agents::integrable;
use crate::present::{bands, task};
use crate::tui::model::{Mode, Model};
use crate::tui::rows::Grouping;

/// From this height a task's keys get a line of their own.
const MIN_HEIGHT_FOR_TASK_KEYS: u16 = 16;

/// A key, and what it does.
type Hint = (&'static str, &'static str);

pub fn lines(model: &Model, screen: Rect) -> Vec<Line<'static>> {
    let width = usize::from(screen.width);
    if let Some(notice) = &model.notice {
        let (mark, style) = match notice.is_failure {
            true => (bands::ERROR.mark, theme::FAILURE),
            false => ("·", PLAIN),
        };
        let text =
            paint::labelled(Span::styled(format!("{mark} "), style), &notice.text, style, width);
        // A failure ends with what to do about it, so it may take all but the header.
        return paint::clip(text, screen.height.saturating_sub(1).max(1).into(), width);
    }
    let query = match model.mode {
        Mode::Search => Span::styled(prompt(model, width), STRONG),
        Mode::List if !model.query.is_empty() => Span::styled(prompt(model, width), STRONG),
        Mode::Diff if model.review.is_typing || !model.review.query.is_empty() => {
            Span::styled(prompt(model, width), STRONG)
        }
        _ => Span::default(),
    };
    let history = Span::styled(if model.history { "history on" } else { "" }, CAUTION);
    let place = paint::join([history, Span::styled(place(model), FAINT)], "  ");
    let mut lines = Vec::from_iter(task_line(model, screen));
    lines.push(line(query, hints(model), place, width));
    lines
}

/// As many of `hints` as fit between `query` and `place`.
fn line(
    query: Span<'static>,
    mut hints: Vec<Hint>,
    place: Line<'static>,
    width: usize,
) -> Line<'static> {
    loop {
        let hint = |&(key, meaning): &Hint| {
            Line::from(vec![Span::styled(key, STRONG), Span::styled(format!(" {meaning}"), FAINT)])
        };
        let left =
            paint::join([query.clone().into(), paint::join(hints.iter().map(hint), "  ")], "   ");
        if left.width() + 2 + place.width() <= width || hints.is_empty() {
            return paint::spread(left, place, width);
        }
        // The last hint is the way to all the others, so it goes last.
        hints.remove(hints.len().saturating_sub(2));
    }
}

/// The cursor's column, while the user types.
pub fn cursor(model: &Model, width: u16) -> Option<u16> {
    let is_typing =
        model.mode == Mode::Search || model.mode == Mode::Diff && model.review.is_typing;
    (is_typing && model.notice.is_none()).then(|| paint::cells(prompt(model, width.into()).width()))
}

/// The query's end, which is where the typing is.
fn prompt(model: &Model, width: usize) -> String {
    let mut end = if model.mode == Mode::Diff { &model.review.query } else { &model.query }.chars();
    while end.as_str().width() > width / 2 {
        end.next();
    }
    format!("/{}", end.as_str())
}

fn place(model: &Model) -> String {
    let (shown, all) = (model.shown().count(), model.board.sessions.len());
    match model.position() {
        _ if model.mode == Mode::Help || model.past.is_some() || model.acting.sheet.is_some() => {
            String::new()
        }
        _ if model.mode == Mode::Diff => String::new(),
        _ if !model.query.is_empty() => format!("{shown} of {all}"),
        Some(position) => format!("{}/{all}", position + 1),
        None => String::new(),
    }
}

fn hints(model: &Model) -> Vec<Hint> {
    if let Some(open) = &model.acting.sheet {
        return sheet::hints(model, open);
    }
    let act = match model.selected() {
        Some(row) if row.limit.is_some() && row.ask.is_none() => ("A", "hand over"),
        Some(row) if row.stopped => ("r", "reply"),
        Some(row) if !row.can_be_steered() && integrable(row).is_some() => ("I", "set up steering"),
        Some(row) if !row.can_be_steered() => ("t", "read"),
        Some(row) if row.ask.is_some() => ("a", "answer"),
        Some(row) if row.pr_news.is_some() => ("f", "send feedback"),
        Some(row) if row.error.is_some() => ("e", "clear error"),
        _ => ("r", "reply"),
    };
    let (go, next, help) = (("Enter", "go"), ("Tab", "next"), ("?", "help"));
    let (scroll, back, quit) = (("↑↓", "scroll"), ("Esc", "back"), ("q", "quit"));
    let (detail, clear) = (("Space", "detail"), ("Esc", "clear"));
    let group = match model.grouping {
        Grouping::Urgency => ("p", "by project"),
        Grouping::Project => ("p", "by urgency"),
    };
    let is_cut_off = |code: &str| matches!(code, "cut_off" | "shells_cut_off");
    let resume = model.board.health.warnings.iter().any(|warning| is_cut_off(&warning.code));
    let resume = if resume { vec![("O", "resume all")] } else { vec![] };
    match model.mode {
        Mode::Search => vec![go, ("Tab", "keep"), ("Ctrl-R", "history"), clear],
        Mode::Detail => vec![back, go, act, next, ("d", "dismiss"), ("c", "PRs"), scroll, help],
        Mode::Past => vec![("Enter", "resume"), ("Tab", "read"), ("↑↓", "choose"), back],
        Mode::Reading if model.past.is_some() => {
            vec![("Enter", "resume"), scroll, ("o", "tool output"), back]
        }
        Mode::Reading => {
            vec![back, act, ("i", "interrupt"), next, scroll, ("o", "tool output"), go, help]
        }
        Mode::Diff if model.review.is_typing => vec![("Enter", "find"), clear],
        Mode::Diff if !model.review.query.is_empty() => {
            vec![("n", "next"), ("N", "previous"), ("Enter", "comment"), clear]
        }
        Mode::Diff => {
            let mut hints = vec![("Enter", "comment"), ("S", "send"), ("V", "reviewed")];
            hints.extend(model.selected().and_then(task::git).map(|_| ("L", "land")));
            hints.extend([("w", "switch"), back, ("/", "search"), ("Tab", "next file")]);
            hints.extend([("U", "undo"), ("F", "finish"), help]);
            hints
        }
        Mode::Help => vec![scroll, back],
        Mode::List if !model.query.is_empty() => {
            vec![clear, go, act, detail, help]
        }
        Mode::List if model.board.sessions.is_empty() => {
            [resume, vec![("s", "start an agent"), ("o", "old conversations"), quit, help]].concat()
        }
        Mode::List => {
            let rest = vec![("t", "read"), next, detail, ("/", "search"), group, quit, help];
            let mut hints = [resume, vec![go, act], rest].concat();
            hints.dedup();
            hints
        }
    }
}

/// The keys for the selected task. While the board has any task the line stays, so that nothing jumps.
fn task_line(model: &Model, screen: Rect) -> Option<Line<'static>> {
    let is_shown = screen.height >= MIN_HEIGHT_FOR_TASK_KEYS
        && matches!(model.mode, Mode::List | Mode::Detail)
        && model.acting.sheet.is_none()
        && model.board.sessions.iter().any(|row| task::git(row).is_some());
    let hints = match model.selected().filter(|row| task::git(row).is_some()) {
        Some(row) => {
            let land =
                if model.jobs.has_unseen_failure(&row.id) { "why it failed" } else { "land" };
            let mut hints = vec![("D", "diff"), ("L", land), ("B", "update"), ("A", "hand over")];
            hints.extend([("Y", "fork"), ("S", "build on"), ("F", "finish")]);
            hints
        }
        None => vec![("s", "start a task")],
    };
    is_shown.then(|| line(Span::default(), hints, Line::default(), screen.width.into()))
}
