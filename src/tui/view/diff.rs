//! The open diff, on the whole screen.

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::text::{Line, Span};

use super::theme::{CAUTION, FAINT, PLAIN, SELECTED, STRONG};
use super::{facts, paint};
use crate::present::diff::Kind;
use crate::tui::model::{Drawn, Model};
use crate::tui::review::{Entry, Review};

pub fn draw(model: &Model, buffer: &mut Buffer, area: Rect, drawn: &mut Drawn) {
    let (review, width) = (&model.review, usize::from(area.width.saturating_sub(2)));
    let [heading, body] =
        Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(area);
    let title = model.session(&review.session).map(|row| facts::heading(row, model.now, width));
    paint::lines(buffer, heading.inner(Margin::new(1, 0)), title.as_slice());

    // Only what is near the cursor is laid out, and the cursor stays in the middle.
    let height = usize::from(body.height);
    let lines_of = |at| entry_lines(review, at, width);
    let mut lines: Vec<_> =
        (review.at.saturating_sub(height)..review.at).flat_map(lines_of).collect();
    let above = lines.len();
    lines.extend((review.at..review.entries.len()).take(height).flat_map(lines_of));
    lines.extend(review.entries.is_empty().then(|| Span::styled("Asking git…", FAINT).into()));
    let top = above.saturating_sub(height / 2).min(lines.len().saturating_sub(height));
    paint::lines(buffer, body.inner(Margin::new(1, 0)), &lines[top..]);
    drawn.page_height = height;
}

fn entry_lines(review: &Review, at: usize, width: usize) -> Vec<Line<'static>> {
    let inner = width.saturating_sub(1);
    let file = |title, style, size| {
        paint::join([paint::span(title, style), paint::span(size, FAINT)], "  ")
    };
    let mut lines = match &review.entries[at] {
        Entry::Note(text) => vec![paint::cut(paint::span(text, FAINT), inner)],
        Entry::Listed(title, size) => vec![paint::cut(file(title, PLAIN, size), inner)],
        Entry::Heading(title, size) => vec![paint::rule(file(title, STRONG, size), inner)],
        Entry::Line(_, line) => {
            let (number, style) = match line.kind {
                Kind::Hunk => (String::new(), PLAIN.cyan()),
                Kind::Same => (line.number.to_string(), PLAIN),
                Kind::Added => (line.number.to_string(), PLAIN.green()),
                Kind::Removed => (line.number.to_string(), PLAIN.red()),
            };
            let text: String = line.text.chars().take(width * 8).collect();
            let mut wrapped = paint::wrap(&text, style, inner.saturating_sub(5));
            wrapped.extend(wrapped.is_empty().then(Line::default));
            paint::hang(Span::styled(format!("{number:>4} "), FAINT), wrapped)
        }
    };
    let comment = review.comment_at(at).map(|comment| comment.text).unwrap_or_default();
    lines.extend(paint::labelled(Span::styled("   ❯ ", CAUTION), &comment, CAUTION, inner));
    paint::bar(Span::raw(if at == review.at { SELECTED } else { " " }), lines)
}
