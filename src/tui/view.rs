//! Drawing the model: how the screen is shared out. Views read the model and change nothing.

mod conversation;
mod detail;
mod diff;
mod facts;
mod fields;
mod footer;
mod header;
mod help;
mod links;
mod list;
mod markdown;
mod paint;
mod past;
mod row;
mod sheet;
#[cfg(test)]
mod tests;
mod theme;

use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::Color;

use self::facts::Extent;
pub use self::links::embed as embed_links;
use super::model::{Drawn, Mode, Model};
use super::sheet::{Form, Sheet};

/// From this width the detail goes beside the list, and both can be read.
const MIN_WIDTH_FOR_SIDE_PANEL: u16 = 160;
/// A panel below the list is worth having from a heading and an ask with its options.
const MIN_PANEL_HEIGHT: u16 = 8;
/// From this height the list gives up lines that it could fill.
const MIN_HEIGHT_TO_SHARE: u16 = 28;
/// From this height a line can be spent on white space.
const MIN_HEIGHT_FOR_GAPS: u16 = 16;

pub fn draw(model: &Model, frame: &mut Frame) -> Drawn {
    let screen = frame.area();
    let inner = screen.inner(Margin::new(1, 0));
    let (top, bottom) = (header::lines(model, inner), footer::lines(model, inner));
    let gap = u16::from(screen.height >= MIN_HEIGHT_FOR_GAPS);
    let [header, mut body, footer] = Layout::vertical([
        Constraint::Length(paint::cells(top.len()) + gap),
        Constraint::Fill(1),
        Constraint::Length(paint::cells(bottom.len())),
    ])
    .areas(screen);
    let footer = footer.inner(Margin::new(1, 0));
    if let Some(column) = footer::cursor(model, footer.width).filter(|_| !footer.is_empty()) {
        frame.set_cursor_position((footer.x + column, footer.y));
    }

    let buffer = frame.buffer_mut();
    let mut drawn = Drawn { list_top: model.drawn.list_top, ..Drawn::default() };
    paint::lines(buffer, header.inner(Margin::new(1, 0)), &top);
    paint::lines(buffer, footer, &bottom);
    let open = model.acting.sheet.as_ref();
    if let Some(open) = open {
        body.height = body.height.saturating_sub(gap);
        body = sheet::draw(model, open, buffer, body, &mut drawn);
    }
    drawn.ask = match open {
        Some(Sheet { form: Form::Answer { ask, .. }, .. }) => Some(ask.clone()),
        None if model.mode != Mode::Help => model.selected().and_then(|row| row.ask.clone()),
        _ => None,
    };
    let replied_to = open.filter(|open| matches!(open.form, Form::Reply(_)));
    match (model.mode, model.selected()) {
        // The sheet shows its own session's screen, and only one pane is captured at a time.
        _ if open.is_some_and(|open| matches!(open.form, Form::Confirm { .. })) => {
            list::draw(model, buffer, body, &mut drawn);
        }
        (Mode::Reading, _)
            if let Some(reader) = &model.reader
                && !open.is_some_and(|open| matches!(open.form, Form::Keys { .. })) =>
        {
            conversation::draw(model, reader, buffer, body, &mut drawn);
        }
        _ if let Some(open @ Sheet { form: Form::Keys { .. }, .. }) = open
            && let Some(session) = model.session(&open.session) =>
        {
            detail::draw_screen(model, session, buffer, body, &mut drawn);
        }
        _ if let Some(session) = replied_to.and_then(|open| model.session(&open.session)) => {
            detail::draw(model, session, Extent::Brief, buffer, body, &mut drawn);
        }
        (Mode::Past, _) if let Some(past) = &model.past => {
            past::draw(model, past, buffer, body, &mut drawn)
        }
        (Mode::Diff, _) => diff::draw(model, buffer, body, &mut drawn),
        (Mode::Help, _) => help::draw(model, buffer, body, &mut drawn),
        (Mode::Detail, Some(session)) => {
            detail::draw(model, session, Extent::Whole, buffer, body, &mut drawn);
        }
        _ => list_and_panel(model, buffer, body, &mut drawn),
    }
    if !model.surroundings.colour {
        buffer.content.iter_mut().for_each(|cell| cell.fg = Color::Reset);
    }
    if let Some(cursor) = drawn.cursor {
        frame.set_cursor_position(cursor);
    }
    drawn
}

fn list_and_panel(model: &Model, buffer: &mut Buffer, area: Rect, drawn: &mut Drawn) {
    let (Some(session), Some([list, panel])) = (model.selected(), split(model, area)) else {
        return list::draw(model, buffer, area, drawn);
    };
    list::draw(model, buffer, list, drawn);
    let panel = if panel.y == list.y { paint::divider(buffer, panel) } else { panel };
    detail::draw(model, session, Extent::Brief, buffer, panel, drawn);
}

/// Room for the list and for the panel, if there is enough for both.
fn split(model: &Model, area: Rect) -> Option<[Rect; 2]> {
    if !model.panel {
        return None;
    }
    if area.width >= MIN_WIDTH_FOR_SIDE_PANEL {
        return Some(Layout::horizontal([Constraint::Fill(5), Constraint::Fill(3)]).areas(area));
    }
    let most = if area.height >= MIN_HEIGHT_TO_SHARE { area.height / 5 * 3 } else { u16::MAX };
    let height = list::height_within(model, area.width, most);
    let layout = Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).spacing(1);
    (area.height.saturating_sub(height) > MIN_PANEL_HEIGHT).then(|| layout.areas(area))
}
