//! The help page: what is wrong with the service, the keys, and the marks.

use holdfast_protocol::board::{Health, ModelHealth, Urgency};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::theme::{CAUTION, FAINT, PLAIN, STRONG};
use super::{header, paint, theme};
use crate::present::bands;
use crate::tui::keys::{BINDINGS, DIFF_KEYS};
use crate::tui::model::{Drawn, Model};

/// The longest key or mark, and a gap.
const LABEL_WIDTH: usize = 14;
/// Holds a label and the longest meaning.
const COLUMN_WIDTH: usize = 46;
const COLUMN_GAP: usize = 4;

pub fn draw(model: &Model, buffer: &mut Buffer, area: Rect, drawn: &mut Drawn) {
    let width = usize::from(area.width.saturating_sub(2));
    let mut lines = Vec::new();
    for (text, style) in header::alerts(model) {
        lines.extend(paint::labelled(Span::styled("! ", style.bold()), text, PLAIN, width));
    }
    if !lines.is_empty() {
        lines.insert(0, heading("Health", width));
        lines.push(Line::default());
    }
    lines.extend(model_use(&model.board.health, width));
    if width >= 2 * COLUMN_WIDTH + COLUMN_GAP {
        let (keys, marks) = (keys(COLUMN_WIDTH, model.is_help_for_diff), marks(COLUMN_WIDTH));
        for place in 0..keys.len().max(marks.len()) {
            let at = |lines: &[Line<'static>]| lines.get(place).cloned().unwrap_or_default();
            let mut line = paint::column(at(&keys), COLUMN_WIDTH + COLUMN_GAP);
            line.extend(at(&marks));
            lines.push(line);
        }
    } else {
        lines.extend(
            [keys(width, model.is_help_for_diff), vec![Line::default()], marks(width)].concat(),
        );
    }
    paint::page(buffer, area, &lines, model.page_top, drawn);
}

/// Where sessions' text goes, or how to get a model, and what it has cost.
fn model_use(health: &Health, width: usize) -> Vec<Line<'static>> {
    // Any other note is among the alerts.
    let is_calm = matches!(health.model, ModelHealth::Ok | ModelHealth::Off);
    let note = health.model_note.clone().filter(|_| is_calm);
    let usage = health.usage.as_ref().map(|usage| {
        format!(
            "Last hour, through {}: {} of {} calls, {} tokens in and {} out",
            usage.provider,
            usage.calls,
            usage.calls_per_hour,
            usage.input_tokens,
            usage.output_tokens
        )
    });
    let mut lines: Vec<_> =
        note.iter().chain(&usage).flat_map(|text| paint::wrap(text, PLAIN, width)).collect();
    if !lines.is_empty() {
        lines.insert(0, heading("Model", width));
        lines.push(Line::default());
    }
    lines
}

fn keys(width: usize, is_for_diff: bool) -> Vec<Line<'static>> {
    let section = |title, keys: Vec<(&str, &str)>| -> Vec<_> {
        let entries =
            keys.into_iter().flat_map(|(label, meaning)| entry(label, STRONG, meaning, width));
        [heading(title, width)].into_iter().chain(entries).collect()
    };
    let keys = BINDINGS.iter().map(|binding| (binding.label, binding.meaning));
    let keys = keys.chain([("Click", "select; twice goes to the pane")]);
    let mut sections =
        [section("Keys", keys.collect()), section("Keys in a diff", DIFF_KEYS.into())];
    sections.rotate_left(is_for_diff.into());
    sections.join(&Line::default())
}

fn marks(width: usize) -> Vec<Line<'static>> {
    let badges = bands::BANDS.map(|urgency| {
        let meaning = match urgency {
            Urgency::Waiting => "a dialog blocks the agent",
            Urgency::Attention => "idle, with something for you",
            Urgency::Working => "in the middle of a turn",
            Urgency::Idle => "ready for a prompt",
            Urgency::Other => "no signal says",
        };
        (bands::band(urgency), meaning)
    });
    let mut lines = vec![heading("Marks", width)];
    for (badge, meaning) in badges.into_iter().chain([
        (bands::ERROR, "an API error or a usage limit"),
        (bands::ASLEEP, "ended to free memory; a prompt wakes it"),
        (bands::STOPPED, "a task whose agent has exited"),
        (bands::CUT_OFF, "its agent ended in mid-turn"),
        (bands::SHELL, "no agent runs there"),
    ]) {
        lines.extend(entry(&format!("{} {}", badge.mark, badge.word), badge.style, meaning, width));
    }
    for (mark, style, meaning) in [
        (theme::UNREAD, STRONG, "unread"),
        ("✓ 2/5", PLAIN.green(), "tasks done"),
        ("3 open", FAINT, "open items in its summary"),
        ("↳", FAINT, "a pull request"),
        ("behind", FAINT, "its base has moved; B updates"),
        ("conflicts", CAUTION, "it does not merge with its base"),
        ("mid-merge", CAUTION, "a rebase or a merge has stopped"),
        ("merged", FAINT, "its base has it all; F finishes"),
        (":3000", PLAIN.cyan(), "a port that it listens on"),
        ("2 queued", PLAIN.cyan(), "prompts that wait; u lists them"),
        ("2 jobs", PLAIN.cyan(), "running in the background"),
        ("!", CAUTION.bold(), "a warning; see the detail"),
        ("draft", CAUTION, "your unsent reply; r opens it"),
        ("stale", CAUTION, "the latest look failed"),
    ] {
        lines.extend(entry(mark, style, meaning, width));
    }
    lines
}

fn heading(title: &'static str, width: usize) -> Line<'static> {
    paint::rule(Span::styled(title, STRONG).into(), width)
}

fn entry(label: &str, style: Style, meaning: &str, width: usize) -> Vec<Line<'static>> {
    let meaning = paint::wrap(meaning, PLAIN, width.saturating_sub(LABEL_WIDTH));
    paint::hang(Span::styled(format!("{label:LABEL_WIDTH$}"), style), meaning)
}
