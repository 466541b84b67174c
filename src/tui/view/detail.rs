//! The selected session's facts and a live preview of its pane, in a panel or on the whole screen.

use holdfast_protocol::session::{PaneKind, Session};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::text::{Line, Span};

use super::facts::Extent;
use super::theme::{FAILURE, FAINT, PLAIN};
use super::{facts, paint};
use crate::tui::model::{Drawn, Model};

/// From this width the preview goes beside the facts.
const MIN_WIDTH_FOR_SIDE_PREVIEW: u16 = 116;
/// A heading, an agent's prompt box and the line above it; less shows nothing of use.
const MIN_PREVIEW_HEIGHT: usize = 6;
/// What the preview gets on a page that scrolls anyway.
const SCROLLED_PREVIEW_HEIGHT: usize = 16;

pub fn draw(
    model: &Model,
    session: &Session,
    extent: Extent,
    buffer: &mut Buffer,
    mut area: Rect,
    drawn: &mut Drawn,
) {
    let mut wants_preview = session.pane.kind != PaneKind::Process && !session.is_dormant();
    if wants_preview && area.width >= MIN_WIDTH_FOR_SIDE_PREVIEW && !area.is_empty() {
        let side;
        [area, side] = Layout::horizontal([Constraint::Fill(4), Constraint::Fill(5)]).areas(area);
        let side = paint::divider(buffer, side).inner(Margin::new(1, 0));
        paint::lines(buffer, side, &preview(model, session, side.width.into(), side.height.into()));
        (drawn.preview, wants_preview) = (Some(session.id.clone()), false);
    }

    let width = usize::from(area.width.saturating_sub(2));
    let [heading, body] =
        Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(area);
    let title = facts::heading(session, model.now, width);
    paint::lines(buffer, heading.inner(Margin::new(1, 0)), &[title]);
    let height = usize::from(body.height);
    let mut lines = facts::work(session, &model.prs(session), extent, width);
    let memory =
        model.memory.as_ref().filter(|(id, _)| *id == session.id).and_then(|(_, bytes)| *bytes);
    let place = facts::place(session, memory, extent, width);
    let room_after = |used: usize| height.saturating_sub(used + 1);
    // A panel with room for only one of them shows the pane, which says more than its address.
    let preview_displaces_place = (wants_preview && extent == Extent::Brief)
        && room_after(lines.len()) >= MIN_PREVIEW_HEIGHT
        && room_after(lines.len() + place.len()) < MIN_PREVIEW_HEIGHT;
    if !preview_displaces_place {
        lines.extend(place);
    }
    let room = room_after(lines.len());
    let (top, preview_height) = match extent {
        Extent::Brief => {
            lines = paint::clip(lines, height, width);
            (0, room)
        }
        Extent::Whole if room >= MIN_PREVIEW_HEIGHT => (model.page_top, room),
        Extent::Whole => (model.page_top, SCROLLED_PREVIEW_HEIGHT),
    };
    if wants_preview && preview_height >= MIN_PREVIEW_HEIGHT {
        lines.push(Line::default());
        if lines.len() < top + height {
            drawn.preview = Some(session.id.clone());
        }
        lines.extend(preview(model, session, width, preview_height));
    }
    paint::page(buffer, body, &lines, top, drawn);
}

/// A heading and the end of the pane, in exactly `height` lines.
fn preview(model: &Model, session: &Session, width: usize, height: usize) -> Vec<Line<'static>> {
    let title = if model.connected { "Screen" } else { "Screen, as last seen" };
    let mut lines = vec![paint::rule(Span::styled(title, FAINT).into(), width)];
    match model.previews.get(&session.id) {
        None => {}
        Some(Ok(screen)) => {
            let end = &screen[screen.len().saturating_sub(height.saturating_sub(1))..];
            lines.extend(end.iter().map(|line| Span::styled(line.clone(), PLAIN).into()));
        }
        Some(Err(cause)) => {
            lines.extend(paint::wrap(&format!("No preview: {cause}"), FAILURE, width))
        }
    }
    lines.resize(height, Line::default());
    lines
}

/// The pane alone, for someone who presses keys in it.
pub fn draw_screen(
    model: &Model,
    session: &Session,
    buffer: &mut Buffer,
    area: Rect,
    drawn: &mut Drawn,
) {
    let area = area.inner(Margin::new(1, 0));
    paint::lines(buffer, area, &preview(model, session, area.width.into(), area.height.into()));
    drawn.preview = Some(session.id.clone());
}
