//! The list of conversations, under the line that searches them.

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Margin, Position, Rect};
use ratatui::text::{Line, Span};

use super::paint;
use super::theme::{FAILURE, FAINT, PLAIN, SELECTED, STRONG};
use crate::present::past;
use crate::tui::model::{Drawn, Model, Past};

/// A title, its facts, and a line of its text.
const ENTRY_LINES: usize = 3;

pub fn draw(model: &Model, past: &Past, buffer: &mut Buffer, area: Rect, drawn: &mut Drawn) {
    let width = usize::from(area.width.saturating_sub(2));
    let [heading, body] =
        Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(area);
    let (heading, prompt) =
        (heading.inner(Margin::new(1, 0)), Span::styled("Conversations: ", STRONG));
    let column = (prompt.width() + past.query.layout(usize::MAX).1.1).min(width);
    drawn.cursor = Some(Position::new(heading.x + paint::cells(column), heading.y))
        .filter(|_| !heading.is_empty());
    let state = Span::styled(if past.is_searching { "searching…" } else { "" }, FAINT);
    let query = Line::from(vec![prompt, Span::raw(past.query.text().to_owned())]);
    paint::lines(buffer, heading, &[paint::spread(query, state.into(), width)]);

    let mut lines = Vec::new();
    match &past.found {
        None => {}
        Some(Err(cause)) => lines = paint::wrap(cause, FAILURE, width),
        Some(Ok(found)) if found.is_empty() => {
            lines = paint::wrap("No conversation matches.", FAINT, width)
        }
        Some(Ok(found)) => {
            for (place, one) in found.iter().enumerate() {
                let parts = [
                    paint::span(&past::heading(one), STRONG),
                    paint::span(&past::facts(one, model.now), FAINT),
                    paint::span(&past::line(one).unwrap_or_default(), PLAIN),
                ];
                let bar = Span::raw(if place == past.at { SELECTED } else { " " });
                lines.extend(parts.map(|part| {
                    paint::cut(Line::from(vec![bar.clone(), paint::gap(1), part]), width)
                }));
            }
        }
    }
    let top = ((past.at + 1) * ENTRY_LINES).saturating_sub(body.height.into());
    paint::page(buffer, body, &lines, top, drawn);
}
