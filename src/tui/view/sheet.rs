//! The open sheet, at the foot of the screen: its heading, its form, and any refusal in full.

use holdfast_protocol::session::AskKind;
use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Position, Rect};
use ratatui::text::{Line, Span};

use super::theme::{CAUTION, FAILURE, FAINT, PLAIN, PROJECT, STRONG};
use super::{links, paint};
use crate::present::{bands, turns, words};
use crate::tui::editor::Editor;
use crate::tui::model::{Drawn, Model};
use crate::tui::pr_form::{Field, PrForm, STATUSES};
use crate::tui::sheet::{Form, Sheet};
use crate::tui::task::LABELS;

/// A longer reply scrolls, and leaves room for the pane that it replies to.
const MAX_EDITOR_LINES: usize = 10;
/// The longest label of a form, and a gap.
const LABEL_WIDTH: usize = 9;
/// The longest label of a summary's item, and a gap.
const ITEM_LABEL_WIDTH: usize = 14;

/// Lines, of which one must stay in view.
#[derive(Default)]
struct Fields {
    lines: Vec<Line<'static>>,
    focus: usize,
    /// Of the cursor, if the user types on that line.
    column: Option<usize>,
}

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
        Form::Start(_) => vec![
            ("Enter", "start"),
            ("Tab", "next field"),
            ("Ctrl-T", "worktree"),
            ("Ctrl-J", "new line"),
        ],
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
        Form::Finish { keep_branch, plan } => {
            let keep = ("k", if *keep_branch { "delete the branch" } else { "keep the branch" });
            plan.iter().map(|_| ("y", "finish it")).chain([keep]).collect()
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
    hints.extend((model.drawn.ask_overflow > 0).then_some(("PgDn", "read on")));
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
        Form::Words { ref ask, .. } if ask.kind == AskKind::Question => "Your own answer to",
        Form::Words { .. } => "Refuse, and instruct",
        Form::Rename(_) => "Rename",
        Form::Keys { .. } => "Keys for",
        Form::Queue { .. } => "Queue of",
        Form::Start(_) => "Start",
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
        let is_slow =
            matches!(sheet.form, Form::Start(_) | Form::Finish { .. } | Form::Undo { .. });
        return vec![Span::styled(if is_slow { "Working…" } else { "Sending…" }, FAINT).into()];
    }
    let refusal = model.obstacle().or(sheet.refusal.as_deref()).unwrap_or_default();
    let mark = Span::styled(format!("{} ", bands::ERROR.mark), FAILURE);
    paint::labelled(mark, refusal, FAILURE, width)
}

fn fields(form: &Form, width: usize, drawn: &mut Drawn) -> Fields {
    let mut fields = Fields::default();
    match form {
        Form::Confirm { ask, places } => {
            let labels: Vec<_> = places.iter().map(|&at| ask.options[at].label.as_str()).collect();
            let question = format!("{} Answer {:?} anyway?", words::CUT_ASK, labels.join(", "));
            fields.lines = paint::wrap(&question, CAUTION.bold(), width);
        }
        Form::Answer { ask, at, ticked } => {
            if ask.cut {
                fields.lines = paint::wrap(words::CUT_ASK, CAUTION.bold(), width);
            }
            for (place, option) in ask.options.iter().enumerate() {
                let tick = match (ask.multiple, ticked.contains(&place)) {
                    (false, _) => "",
                    (true, false) => "[ ] ",
                    (true, true) => "[x] ",
                };
                fields.choice(place, *at, width, |width| {
                    let width = width.saturating_sub(tick.len());
                    let description = option.description.as_deref().unwrap_or_default();
                    let mut label = paint::wrap(&option.label, PLAIN, width);
                    label.extend(paint::wrap(description, FAINT, width));
                    paint::hang(tick.into(), label)
                });
            }
        }
        Form::Dismiss { items, at } => {
            for (place, (label, text)) in items.iter().enumerate() {
                fields.choice(place, *at, width, |width| {
                    let text = paint::wrap(text, PLAIN, width.saturating_sub(ITEM_LABEL_WIDTH));
                    paint::hang(Span::styled(format!("{label:ITEM_LABEL_WIDTH$}"), FAINT), text)
                });
            }
        }
        Form::PickPr { prs, at } => {
            let lines = prs
                .iter()
                .map(|pr| links::line(pr, Default::default()))
                .chain(["Add another…".into()]);
            for (place, line) in lines.enumerate() {
                fields.choice(place, *at, width, |width| vec![paint::cut(line, width)]);
            }
        }
        Form::Reply(editor)
        | Form::Words { editor, .. }
        | Form::Rename(editor)
        | Form::Comment(editor, _)
        | Form::Review(editor, _) => fields.editor("> ".to_owned(), editor, true, width, drawn),
        Form::Keys { pressed, .. } => {
            fields.lines = vec![paint::cut(paint::span(&pressed.join(" "), FAINT), width)]
        }
        Form::End => {
            let question = "This closes its pane, and ends all that runs there. End it?";
            fields.lines = paint::wrap(question, CAUTION.bold(), width);
        }
        Form::Queue { prompts: None, .. } => fields.lines = paint::wrap("Reading…", FAINT, width),
        Form::Queue { prompts: Some(prompts), .. } if prompts.is_empty() => {
            fields.lines = paint::wrap("No prompts are queued.", FAINT, width)
        }
        Form::Queue { prompts: Some(prompts), at } => {
            for (place, prompt) in prompts.iter().enumerate() {
                let style = if prompt.state.needs_user() { CAUTION } else { FAINT };
                let parts = [
                    paint::span(prompt.state.name(), style),
                    paint::span(&prompt.session_name, PROJECT),
                    paint::span(&prompt.text, PLAIN),
                ];
                fields.choice(place, *at, width, |width| {
                    let reason =
                        paint::wrap(prompt.reason.as_deref().unwrap_or_default(), FAINT, width);
                    [vec![paint::cut(paint::join(parts, "  "), width)], reason].concat()
                });
            }
        }
        Form::Finish { plan, .. } => {
            fields.lines = paint::wrap(plan.as_deref().unwrap_or_default(), CAUTION.bold(), width)
        }
        Form::Start(form) => {
            for (at, (label, editor)) in LABELS.iter().zip(&form.fields).enumerate() {
                fields.editor(format!("{label:LABEL_WIDTH$}"), editor, at == form.at, width, drawn);
            }
            let tick = if form.worktree { "[x]" } else { "[ ]" };
            fields.lines.push(format!("{:LABEL_WIDTH$}{tick} in a new worktree", "").into());
        }
        Form::Turns { listed: Some(listed), at } => {
            let remark = turns::remark(listed).unwrap_or_default();
            fields.lines = paint::wrap(&remark, FAINT, width);
            for (place, turn) in listed.turns.iter().enumerate() {
                let parts = [
                    paint::span(&turns::change(turn), FAINT),
                    paint::span(&turns::marks(turn), CAUTION),
                    paint::span(&turns::request(turn), PLAIN),
                ];
                // It is labelled with its own number, and not with its place in the list.
                let label = turn.number.saturating_sub(1) as usize;
                let chosen = if place == *at { label } else { usize::MAX };
                fields.choice(label, chosen, width, |width| {
                    vec![paint::cut(paint::join(parts, "  "), width)]
                });
            }
        }
        Form::Integrate { .. } | Form::Undo { .. } | Form::Turns { .. } => {}
        Form::EditPr(form) => fields.record(form, width, drawn),
    }
    fields
}

impl Fields {
    fn choice(
        &mut self,
        place: usize,
        at: usize,
        width: usize,
        text: impl FnOnce(usize) -> Vec<Line<'static>>,
    ) {
        let (mark, style) = if place == at { ("❯", STRONG) } else { (" ", PLAIN) };
        let number = Span::styled(format!("{mark} {}. ", place + 1), CAUTION.bold());
        let mut lines = text(width.saturating_sub(number.width()));
        let spans = lines.iter_mut().flat_map(|line| &mut line.spans);
        spans.for_each(|span| span.style = span.style.patch(style));
        self.lines.extend(paint::hang(number, lines));
        if place == at {
            self.focus = self.lines.len().saturating_sub(1);
        }
    }

    fn editor(
        &mut self,
        label: String,
        editor: &Editor,
        has_focus: bool,
        width: usize,
        drawn: &mut Drawn,
    ) {
        let label = Span::styled(label, if has_focus { STRONG } else { FAINT });
        drawn.editor_width = width.saturating_sub(label.width());
        let (lines, (line, column)) = editor.layout(drawn.editor_width);
        if has_focus {
            (self.focus, self.column) = (self.lines.len() + line, Some(label.width() + column));
        }
        self.lines.extend(paint::hang(label, lines.into_iter().map(Line::from).collect()));
    }

    fn record(&mut self, form: &PrForm, width: usize, drawn: &mut Drawn) {
        let label = |label: &str| format!("{label:LABEL_WIDTH$}");
        self.editor(label("PR"), &form.reference, form.field == Field::Reference, width, drawn);
        let has_focus = form.field == Field::Status;
        if has_focus {
            self.focus = self.lines.len();
        }
        let statuses =
            STATUSES.iter().enumerate().map(|(place, status)| match place == form.status {
                true if has_focus => Span::styled(format!("● {status}"), STRONG.reversed()),
                true => Span::styled(format!("● {status}"), PLAIN),
                false => Span::styled(format!("○ {status}"), FAINT),
            });
        let title = Span::styled(label("Status"), if has_focus { STRONG } else { FAINT });
        self.lines.extend(paint::hang(title, vec![paint::join(statuses, "  ")]));
        self.editor(label("Context"), &form.context, form.field == Field::Context, width, drawn);
    }
}
