//! The part of a sheet that the user fills in or chooses from.

use ratatui::text::{Line, Span};

use super::theme::{CAUTION, FAINT, PLAIN, PROJECT, STRONG};
use super::{links, paint};
use crate::present::{turns, words};
use crate::tui::editor::Editor;
use crate::tui::landing::WAYS;
use crate::tui::model::Drawn;
use crate::tui::pr_form::{Field, PrForm, STATUSES};
use crate::tui::sheet::Form;
use crate::tui::task::Origin;

/// The longest label of a form, and a gap.
const LABEL_WIDTH: usize = 9;
/// The longest label of a summary's item, and a gap.
const ITEM_LABEL_WIDTH: usize = 14;

/// Lines, of which one must stay in view.
#[derive(Default)]
pub struct Fields {
    pub lines: Vec<Line<'static>>,
    pub focus: usize,
    /// Of the cursor, if the user types on that line.
    pub column: Option<usize>,
}

pub fn fields(form: &Form, width: usize, drawn: &mut Drawn) -> Fields {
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
            for (at, (label, editor)) in form.shown().enumerate() {
                fields.editor(format!("{label:LABEL_WIDTH$}"), editor, at == form.at, width, drawn);
            }
            let place = match form.origin {
                Origin::Folder if form.worktree => "[x] in a new worktree",
                Origin::Folder => "[ ] in a new worktree",
                Origin::Fork(_) => "in a new worktree, with a copy of its conversation and files",
                Origin::Base(_) => "in a new worktree, from the last commit of its branch",
            };
            fields.lines.extend(paint::labelled(paint::gap(LABEL_WIDTH), place, PLAIN, width));
            let offer = match (&form.choices, form.offered().join("  ")) {
                (Some(Err(why)), _) => format!("cannot list the projects and agents: {why}"),
                (_, all) if all.is_empty() => all,
                (_, all) => format!("↑↓ {all}"),
            };
            let line = paint::join([paint::gap(LABEL_WIDTH), paint::span(&offer, FAINT)], "");
            fields.lines.extend((!offer.is_empty()).then(|| paint::cut(line, width)));
        }
        Form::Land(form) => {
            fields.one_of("Land it", WAYS.map(|way| form.label(way)), form.way, width);
            fields.editor(format!("{:LABEL_WIDTH$}", "Message"), &form.message, true, width, drawn);
        }
        Form::HandOff(form) => {
            fields.lines = paint::wrap(&form.plan(), CAUTION, width);
            fields.one_of("Agent", form.agents.clone(), form.at, width);
            fields.editor(format!("{:LABEL_WIDTH$}", "Prompt"), &form.prompt, true, width, drawn);
        }
        Form::Offer(offer) => fields.lines = paint::wrap(&offer.question, CAUTION.bold(), width),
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

    /// Choices below each other, of which the one `at` is marked.
    fn one_of(
        &mut self,
        label: &str,
        choices: impl IntoIterator<Item = String>,
        at: usize,
        width: usize,
    ) {
        let lines = choices.into_iter().enumerate().map(|(place, choice)| {
            let (mark, style) = if place == at { ("●", STRONG) } else { ("○", FAINT) };
            paint::cut(
                paint::span(&format!("{mark} {choice}"), style),
                width.saturating_sub(LABEL_WIDTH),
            )
        });
        self.lines.extend(paint::hang(
            Span::styled(format!("{label:LABEL_WIDTH$}"), FAINT),
            lines.collect(),
        ));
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
