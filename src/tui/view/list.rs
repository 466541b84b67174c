//! The list of sessions under their headings, scrolled to keep the selected one in view.

use holdfast_protocol::session::Session;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::paint;
use super::row::{Columns, Form, Shape};
use super::theme::{FAINT, PLAIN, PROJECT};
use crate::present::words;
use crate::tui::model::{Drawn, Model};
use crate::tui::rows::Heading;

/// From this width one line holds everything about a session.
const MIN_WIDTH_FOR_TABLE: u16 = 100;
/// From this height a narrow list spends two lines on each session even if it must then scroll.
const MIN_HEIGHT_FOR_CARDS: u16 = 12;
/// A comfortable measure for a few centred words.
const MESSAGE_WIDTH: u16 = 52;

enum Item<'a> {
    Gap,
    Heading(&'a Heading, usize),
    /// One of a session's lines.
    Row(&'a Session, usize),
}

/// The lines that the list takes, of at most `height`.
pub fn height_within(model: &Model, width: u16, height: u16) -> u16 {
    paint::cells(plan(model, width, height).1.len()).min(height)
}

/// The fullest form that suits the room, and the list's lines in that form.
fn plan(model: &Model, width: u16, height: u16) -> (Form, Vec<Item<'_>>) {
    let fits =
        |shape, links, gaps| items(model, Form { shape, links }, gaps).len() <= usize::from(height);
    let shape = match width {
        MIN_WIDTH_FOR_TABLE.. => Shape::Table,
        _ if height >= MIN_HEIGHT_FOR_CARDS || fits(Shape::Card, false, false) => Shape::Card,
        _ => Shape::Compact,
    };
    // A search shows why each row matched. Otherwise more sessions are worth more than links.
    let links = !model.query.is_empty() || fits(shape, true, false);
    let form = Form { shape, links };
    (form, items(model, form, fits(shape, links, true)))
}

pub fn draw(model: &Model, buffer: &mut Buffer, area: Rect, drawn: &mut Drawn) {
    if model.rows.groups.is_empty() {
        return draw_empty(model, buffer, area);
    }
    let height = usize::from(area.height);
    let (form, items) = plan(model, area.width, area.height);
    drawn.list_top = scroll(model, &items, height);
    // The last column is the scrollbar's.
    let width = usize::from(area.width.saturating_sub(1));
    let columns = Columns::measure(model, form, width);
    for (place, item) in area.rows().zip(&items[drawn.list_top..]) {
        let line = match *item {
            Item::Gap => continue,
            Item::Heading(heading, count) => heading_line(heading, count, width),
            Item::Row(session, line) => {
                match drawn.rows.last_mut() {
                    Some((row, id)) if *id == session.id => *row = row.union(place),
                    _ => drawn.rows.push((place, session.id.clone())),
                }
                columns.line(model, session, line)
            }
        };
        paint::lines(buffer, place, &[line]);
    }
    paint::scrollbar(buffer, area, drawn.list_top, items.len());
}

fn items(model: &Model, form: Form, gaps: bool) -> Vec<Item<'_>> {
    let mut items = Vec::new();
    for (heading, places) in &model.rows.groups {
        if gaps && !items.is_empty() {
            items.push(Item::Gap);
        }
        items.push(Item::Heading(heading, places.len()));
        for session in places.iter().map(|&place| &model.board.sessions[place]) {
            items.extend((0..form.height(model, session)).map(|line| Item::Row(session, line)));
        }
    }
    items
}

/// The first line to show: where the list was, moved just enough to show the selected row.
fn scroll(model: &Model, items: &[Item], height: usize) -> usize {
    let is_selected = |item: &Item| matches!(item, Item::Row(row, _) if model.is_selected(row));
    let mut top = model.drawn.list_top;
    if let Some(first) = items.iter().position(is_selected) {
        let end = first + items[first..].iter().take_while(|item| is_selected(item)).count();
        let heading = matches!(items[..first].last(), Some(Item::Heading(..)));
        top = top.min(first - usize::from(heading)).max(end.saturating_sub(height)).min(first);
    }
    top.min(items.len().saturating_sub(height))
}

fn heading_line(heading: &Heading, count: usize, width: usize) -> Line<'static> {
    let title = match heading {
        Heading::Project { name, .. } if name.is_empty() => Span::styled("No project", FAINT),
        Heading::Project { name, .. } => paint::span(name, PROJECT.bold()),
        Heading::Pinned => Span::styled("Pinned", PLAIN.bold()),
        Heading::Group(group) => Span::styled(group.heading(), group.badge().style.bold()),
    };
    paint::rule(vec![paint::gap(1), title, Span::styled(format!(" {count}"), FAINT)].into(), width)
}

fn draw_empty(model: &Model, buffer: &mut Buffer, area: Rect) {
    let message = if !model.board.sessions.is_empty() {
        let history =
            if model.history { "" } else { "\nCtrl-R searches removed pull requests too." };
        format!("No session matches.\nEsc clears the search.{history}")
    } else if !model.connected || model.board.health.stale {
        "Sessions appear here once the service is watching.".to_owned()
    } else {
        words::EMPTY_BOARD.replacen(". ", ".\n\n", 1)
    };
    let lines =
        paint::wrap(&message, PLAIN, area.width.saturating_sub(2).min(MESSAGE_WIDTH).into());
    let above = usize::from(area.height).saturating_sub(lines.len()) * 2 / 5;
    for (row, mut line) in area.rows().skip(above).zip(lines) {
        line.spans.insert(0, paint::gap(usize::from(area.width).saturating_sub(line.width()) / 2));
        paint::lines(buffer, row, &[line]);
    }
}
