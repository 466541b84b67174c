//! The open sheet, at the foot of the screen: its heading, its form, and any refusal in full.

use holdfast_protocol::session::AskKind;
use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Position, Rect};
use ratatui::text::{Line, Span};

use super::fields::fields;
use super::paint;
use super::theme::{CAUTION, FAILURE, FAINT, PLAIN, PROJECT, STRONG};
use crate::present::bands;
use crate::tui::model::{Drawn, Model};
use crate::tui::sheet::{Form, Sheet};
use crate::tui::task::Origin;

/// A longer reply scrolls, and leaves room for the pane that it replies to.
const MAX_EDITOR_LINES: usize = 10;

/// Draws at the foot of `area`, and returns what is left above.
pub fn draw(
    model: &Model,
    sheet: &Sheet,
    buffer: &mut Buffer,
    area: Rect,
    drawn: &mut Drawn,
) -> Rect {
    let width = usize::from(area.width.saturating_sub(2));
    let (fields, message) = (fields(&sheet.form, width, drawn), message(model, sheet, width));
    let (text, most) = match &sheet.form {
        Form::Answer { ask, .. } => {
            let mut text = paint::wrap(&ask.text, STRONG, width);
            let detail = ask.detail.as_deref().unwrap_or_default();
            let detail = paint::wrap(detail, PLAIN, width.saturating_sub(2));
            text.extend(paint::bar(Span::styled("│ ", FAINT), detail));
            (text, usize::MAX)
        }
        Form::Confirm { .. } => {
            drawn.preview = Some(sheet.session.clone());
            let screen = match model.previews.get(&sheet.session) {
                None => paint::wrap("Reading its screen…", FAINT, width),
                Some(Ok(lines)) => paint::wrap(&lines.join("\n"), PLAIN, width),
                Some(Err(cause)) => paint::wrap(&format!("No screen: {cause}"), FAILURE, width),
            };
            (screen, usize::MAX)
        }
        Form::Reply(_) | Form::Review(..) | Form::Comment(..) => (Vec::new(), MAX_EDITOR_LINES),
        Form::Undo { plan, .. } => {
            (paint::wrap(plan.as_deref().unwrap_or_default(), CAUTION, width), usize::MAX)
        }
        Form::Offer(offer) => (failure(&offer.failure, width), usize::MAX),
        Form::Integrate { change } => {
            (paint::wrap(change.as_deref().unwrap_or_default(), PLAIN, width), usize::MAX)
        }
        Form::Words { ask, .. } => (paint::wrap(&ask.text, STRONG, width), MAX_EDITOR_LINES),
        _ => (Vec::new(), usize::MAX),
    };
    // Each part gets what it wants in this order, once every one has a line.
    let wants = [message.len(), fields.lines.len().min(most), text.len()];
    let mut room = usize::from(area.height).saturating_sub(1);
    let mut heights = [0; 3];
    for most in [1, usize::MAX] {
        for (height, want) in heights.iter_mut().zip(wants) {
            let more = (want.min(most) - *height).min(room);
            (*height, room) = (*height + more, room - more);
        }
    }
    let [message_height, fields_height, text_height] = heights;
    let mut y = area.y + paint::cells(room);
    let mut next = |height: usize| {
        let part = Rect { y, height: paint::cells(height), ..area }.intersection(area);
        y += part.height;
        part
    };
    let inset = Margin::new(1, 0);
    paint::lines(buffer, next(1).inner(inset), &[heading(model, sheet, width)]);

    let mut page = Drawn::default();
    paint::page(buffer, next(text_height), &text, sheet.top, &mut page);
    (drawn.ask_height, drawn.ask_overflow) = (page.page_height, page.page_overflow);

    let (place, top) = (next(fields_height), (fields.focus + 1).saturating_sub(fields_height));
    paint::page(buffer, place, &fields.lines, top, &mut page);
    drawn.cursor = fields.column.filter(|_| !place.is_empty()).map(|column| {
        Position::new(
            place.x + 1 + paint::cells(column.min(width)),
            place.y + paint::cells(fields.focus - top),
        )
    });
    let message = paint::clip(message, message_height, width);
    paint::lines(buffer, next(message_height).inner(inset), &message);
    Rect { height: paint::cells(room.saturating_sub(1)), ..area }
}

/// What failed, and below that the files or the output that it names.
fn failure(message: &str, width: usize) -> Vec<Line<'static>> {
    let (first, rest) = message.split_once('\n').unwrap_or((message, ""));
    let mut lines = paint::wrap(first, FAILURE, width);
    let rest = paint::wrap(rest, PLAIN, width.saturating_sub(2));
    lines.extend(paint::bar(Span::styled("│ ", FAINT), rest));
    lines
}

pub fn hints(model: &Model, sheet: &Sheet) -> Vec<(&'static str, &'static str)> {
    let hints_are_off = model.acting.is_busy(&sheet.session) || model.obstacle().is_some();
    let mut hints = match &sheet.form {
        Form::Keys { .. } => return vec![("Any key", "goes to the session"), ("Ctrl-Q", "back")],
        _ if hints_are_off => vec![],
        Form::Answer { ask, .. } if ask.options.is_empty() => vec![],
        Form::Words { .. } => vec![("Enter", "send"), ("Ctrl-J", "new line")],
        Form::Rename(_) => vec![("Enter", "rename")],
        Form::Queue { .. } => {
            vec![("r", "retry"), ("R", "retry all held"), ("x", "cancel"), ("↑↓", "choose")]
        }
        Form::Start(form) => {
            let (next, worktree) = (("Tab", "next field"), ("Ctrl-T", "worktree"));
            let own = match form.origin {
                Origin::Folder => vec![next, worktree],
                Origin::Base(_) => vec![next],
                Origin::Fork(_) => vec![],
            };
            [vec![("Enter", "start")], own, vec![("Ctrl-J", "new line")]].concat()
        }
        Form::Land(_) => vec![("Enter", "go on"), ("Tab ↑↓", "choose"), ("Ctrl-J", "new line")],
        Form::HandOff(_) => {
            vec![("Enter", "hand over"), ("Tab ↑↓", "choose"), ("Ctrl-J", "new line")]
        }
        Form::Offer(offer) => offer.job.iter().map(|(_, hint)| ("y", *hint)).collect(),
        Form::Comment(..) => vec![("Enter", "keep"), ("Ctrl-J", "new line"), ("Ctrl-X", "clear")],
        Form::Review(..) => vec![("Enter", "queue"), ("Ctrl-J", "new line")],
        Form::Turns { .. } => {
            vec![("Enter", "its diff"), ("U", "undo from it on"), ("↑↓", "choose")]
        }
        Form::Undo { undo, plan } => {
            let [own, other] =
                if undo.redo { ["redo", "undo instead"] } else { ["undo", "redo instead"] };
            plan.iter().map(|_| ("y", own)).chain([("r", other)]).collect()
        }
        Form::Finish { keep_branch, stop, plan } => {
            let keep = ("k", if *keep_branch { "delete the branch" } else { "keep the branch" });
            let stop = (*stop == Some(false)).then_some(("s", "end these processes too"));
            plan.iter().map(|_| ("y", "finish it")).chain(stop).chain([keep]).collect()
        }
        Form::Integrate { change } => change.iter().map(|_| ("y", "make this change")).collect(),
        Form::End => vec![("y", "end it")],
        Form::Answer { ask, .. } if ask.multiple => vec![("Space", "tick"), ("Enter", "answer")],
        Form::Answer { .. } => vec![("1-9 Enter", "answer"), ("↑↓", "choose")],
        Form::Confirm { .. } => vec![("y", "answer anyway")],
        Form::Reply(_) => vec![
            ("Enter", if model.queues_for(&sheet.session) { "queue" } else { "send" }),
            ("Ctrl-S", "mid-turn"),
            ("Ctrl-J", "new line"),
            ("Ctrl-X", "clear"),
        ],
        Form::Dismiss { .. } => vec![("Enter", "dismiss for good"), ("↑↓", "choose")],
        Form::PickPr { .. } => vec![("Enter", "edit"), ("↑↓", "choose")],
        Form::EditPr(_) => vec![("Enter", "save"), ("Tab", "next field"), ("←→", "status")],
    };
    let is_at_end = matches!(sheet.form, Form::Offer(_)) && sheet.top >= model.drawn.ask_overflow;
    let scroll = if is_at_end { ("PgUp", "read back") } else { ("PgDn", "read on") };
    hints.extend((model.drawn.ask_overflow > 0).then_some(scroll));
    if let Form::Answer { ask, .. } = &sheet.form
        && !hints_are_off
    {
        hints.extend(match ask.kind {
            AskKind::Question => Some(("r", "own words")),
            AskKind::Permission | AskKind::Plan => Some(("r", "refuse and say why")),
            AskKind::Dialog => None,
        });
        hints.push(("x", "cancel it"));
    }
    hints.push(("Esc", "back"));
    hints
}

fn heading(model: &Model, sheet: &Sheet, width: usize) -> Line<'static> {
    let verb = match sheet.form {
        Form::Answer { .. } => "Answer",
        Form::Confirm { .. } => "Screen of",
        Form::Reply(_) => "Reply to",
        Form::Words { ref ticked, .. } if !ticked.is_empty() => "Add to what you ticked for",
        Form::Words { ref ask, .. } if ask.kind == AskKind::Question => "Your own answer to",
        Form::Words { .. } => "Refuse, and instruct",
        Form::Rename(_) => "Rename",
        Form::Keys { .. } => "Keys for",
        Form::Queue { .. } => "Queue of",
        Form::Start(_) => "Start",
        Form::Land(_) => "Land",
        Form::Offer(ref offer) => offer.verb,
        Form::HandOff(_) => "Hand over",
        Form::Finish { .. } => "Finish",
        Form::Comment(..) => "Comment on",
        Form::Review(..) => "Comments for",
        Form::Turns { .. } => "Turns of",
        Form::Undo { ref undo, .. } if undo.redo => "Redo in",
        Form::Undo { .. } => "Undo in",
        Form::Integrate { .. } => "Settings of the agent in",
        Form::End => "End",
        Form::Dismiss { .. } => "Dismiss from",
        Form::PickPr { .. } | Form::EditPr(_) => "Pull requests of",
    };
    let project = model.session(&sheet.session).map_or("", |row| &row.project);
    let title = paint::span(&format!("{verb} {}", sheet.name), CAUTION.bold());
    paint::rule(paint::join([title, paint::span(project, PROJECT)], "  "), width)
}

fn message(model: &Model, sheet: &Sheet, width: usize) -> Vec<Line<'static>> {
    if model.acting.is_busy(&sheet.session) && !matches!(sheet.form, Form::Keys { .. }) {
        let is_slow = matches!(
            sheet.form,
            Form::Start(_) | Form::HandOff(_) | Form::Finish { .. } | Form::Undo { .. }
        );
        return vec![Span::styled(if is_slow { "Working…" } else { "Sending…" }, FAINT).into()];
    }
    let refusal = model.obstacle().or(sheet.refusal.as_deref()).unwrap_or_default();
    let mark = Span::styled(format!("{} ", bands::ERROR.mark), FAILURE);
    paint::labelled(mark, refusal, FAILURE, width)
}
