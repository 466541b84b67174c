//! The open conversation, on the whole screen.

use holdfast_protocol::transcript::{Author, Message};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::text::{Line, Span};

use super::theme::{CAUTION, FAILURE, FAINT, PLAIN, STRONG};
use super::{facts, markdown, paint};
use crate::client::conversation::FROM_SCREEN;
use crate::tui::model::{Drawn, Model};
use crate::tui::reader::Reader;

pub fn draw(model: &Model, reader: &Reader, buffer: &mut Buffer, area: Rect, drawn: &mut Drawn) {
    let width = usize::from(area.width.saturating_sub(2));
    let row = model.board.sessions.iter().find(|row| row.id.as_str() == reader.subject);
    let mut top = Vec::from_iter(row.map(|row| facts::heading(row, model.now, width)));
    top.extend(paint::wrap(reader.failure.as_deref().unwrap_or_default(), FAILURE, width));
    let note = match &reader.page {
        None => "Reading…",
        Some(page) if page.from_screen => FROM_SCREEN,
        Some(page) if page.messages.is_empty() => "Nothing has been said yet.",
        Some(_) => "",
    };
    top.extend(paint::wrap(note, FAINT, width));

    let (mut lines, mut starts) = (Vec::new(), Vec::new());
    if let Some(page) = &reader.page {
        lines.extend(page.more.then(|| Span::styled("↑ loads earlier turns", FAINT).into()));
        let mut was_tool = false;
        for message in &page.messages {
            let follows_tool = std::mem::replace(&mut was_tool, message.role == Author::Tool);
            if !(lines.is_empty() || follows_tool && was_tool) {
                lines.push(Line::default());
            }
            starts.push(if starts.is_empty() { 0 } else { lines.len() });
            match page.from_screen {
                true => lines.extend(paint::wrap(&message.text, PLAIN, width)),
                false => lines.extend(message_lines(message, reader.is_unfolded, width)),
            }
        }
    }
    if let Some(ask) = row.and_then(|row| row.ask.as_ref()) {
        lines.push(Line::default());
        lines.extend(paint::labelled(Span::styled("▲ ", CAUTION), &ask.text, STRONG, width));
    }
    let [heading, body] =
        Layout::vertical([Constraint::Length(paint::cells(top.len())), Constraint::Fill(1)])
            .areas(area);
    paint::lines(buffer, heading.inner(Margin::new(1, 0)), &top);
    paint::page(buffer, body, &lines, reader.top(&starts, lines.len()), drawn);
    drawn.message_starts = starts;
}

fn message_lines(
    Message { role, text, .. }: &Message,
    is_unfolded: bool,
    width: usize,
) -> Vec<Line<'static>> {
    match role {
        Author::User => paint::labelled(Span::styled("❯ ", CAUTION.bold()), text, STRONG, width),
        Author::Agent => markdown::lines(text, width),
        Author::Tool if is_unfolded => {
            paint::labelled(Span::styled("▾ ", FAINT), text, FAINT, width)
        }
        Author::Tool => {
            let first = text.lines().next().unwrap_or_default();
            vec![paint::cut(paint::span(&format!("▸ {first}"), FAINT), width)]
        }
    }
}
