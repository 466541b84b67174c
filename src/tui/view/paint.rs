//! Fitting text to columns, and putting it on the screen.

use holdfast_protocol::text;
use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::theme::{FAINT, PLAIN};
use crate::present::width::fit;
use crate::tui::model::Drawn;

/// A count of columns or lines, as ratatui takes it.
pub fn cells(count: usize) -> u16 {
    count.try_into().unwrap_or(u16::MAX)
}

/// Outside text on one line.
pub fn span(text: &str, style: Style) -> Span<'static> {
    Span::styled(text::line(text, usize::MAX), style)
}

pub fn gap(width: usize) -> Span<'static> {
    Span::raw(" ".repeat(width))
}

/// The parts that are not empty, with `separator` between them.
pub fn join(
    parts: impl IntoIterator<Item = impl Into<Line<'static>>>,
    separator: &'static str,
) -> Line<'static> {
    let mut joined = Line::default();
    for part in parts.into_iter().map(Into::into).filter(|part| part.width() > 0) {
        if !joined.spans.is_empty() {
            joined.push_span(Span::styled(separator, FAINT));
        }
        joined.extend(part);
    }
    joined
}

/// `line` in at most `width` columns, with an ellipsis if it was cut.
pub fn cut(line: impl Into<Line<'static>>, width: usize) -> Line<'static> {
    let line = line.into();
    if line.width() <= width {
        return line;
    }
    let (mut kept, mut room) = (Line::default(), width);
    for span in line {
        if span.width() >= room {
            kept.push_span(Span::styled(fit(&format!("{}…", span.content), room), span.style));
            break;
        }
        room -= span.width();
        kept.push_span(span);
    }
    kept
}

/// `line` in exactly `width` columns.
pub fn column(line: impl Into<Line<'static>>, width: usize) -> Line<'static> {
    let mut line = cut(line, width);
    line.push_span(gap(width.saturating_sub(line.width())));
    line
}

/// `left` and `right` at the two ends of `width` columns. `left` gives way.
pub fn spread(left: Line<'static>, right: Line<'static>, width: usize) -> Line<'static> {
    let room = width.saturating_sub(right.width());
    let between = if right.width() == 0 { 0 } else { 2 };
    let mut line = column(cut(left, room.saturating_sub(between)), room);
    line.extend(right);
    line
}

/// `title`, and a rule from there to the edge.
pub fn rule(title: Line<'static>, width: usize) -> Line<'static> {
    let mut line = cut(title, width);
    let length = width.saturating_sub(line.width() + 1);
    line.push_span(Span::styled(format!(" {}", "─".repeat(length)), FAINT));
    line
}

/// Outside text in lines of at most `width` columns, broken at spaces where it has any.
pub fn wrap(text: &str, style: Style, width: usize) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    for paragraph in text::plain(text).replace('\t', "    ").lines() {
        let (mut line, mut used) = (String::new(), 0);
        for grapheme in Span::raw(paragraph.trim_end()).styled_graphemes(PLAIN) {
            let symbol = grapheme.symbol;
            line.push_str(symbol);
            used += symbol.width();
            while used > width && line.len() > symbol.len() {
                let space = line.rfind(' ').filter(|&at| !line[..at].trim().is_empty());
                let rest = line.split_off(space.unwrap_or(line.len() - symbol.len()));
                lines.push(std::mem::replace(&mut line, rest.trim_start().to_owned()));
                used = line.width();
            }
        }
        lines.push(line);
    }
    lines.into_iter().map(|line| Span::styled(line.trim_end().to_owned(), style).into()).collect()
}

/// `lines` with `label` before the first, and the others indented to match.
pub fn hang(label: Span<'static>, mut lines: Vec<Line<'static>>) -> Vec<Line<'static>> {
    let (indent, mut label) = (label.width(), Some(label));
    for line in &mut lines {
        line.spans.insert(0, label.take().unwrap_or_else(|| gap(indent)));
    }
    lines
}

/// Outside text after `label`, wrapped so that both take at most `width` columns.
pub fn labelled(
    label: Span<'static>,
    text: &str,
    style: Style,
    width: usize,
) -> Vec<Line<'static>> {
    let lines = wrap(text, style, width.saturating_sub(label.width()));
    hang(label, lines)
}

/// `lines` with `mark` before each.
pub fn bar(mark: Span<'static>, mut lines: Vec<Line<'static>>) -> Vec<Line<'static>> {
    lines.iter_mut().for_each(|line| line.spans.insert(0, mark.clone()));
    lines
}

/// The first `most` of `lines`, with an ellipsis if there were more.
pub fn clip(mut lines: Vec<Line<'static>>, most: usize, width: usize) -> Vec<Line<'static>> {
    if lines.len() > most {
        lines.truncate(most);
        if let Some(mut last) = lines.pop() {
            last.push_span(Span::styled(" …", FAINT));
            lines.push(cut(last, width));
        }
    }
    lines
}

/// Draws as many of `lines` as fit.
pub fn lines(buffer: &mut Buffer, area: Rect, lines: &[Line]) {
    for (row, line) in area.intersection(buffer.area).rows().zip(lines) {
        buffer.set_line(row.x, row.y, line, row.width);
    }
}

/// Draws `text` between margins from line `top`, or from as near to it as fills the area.
pub fn page(buffer: &mut Buffer, area: Rect, text: &[Line], top: usize, drawn: &mut Drawn) {
    drawn.page_height = area.height.into();
    drawn.page_overflow = text.len().saturating_sub(drawn.page_height);
    let top = top.min(drawn.page_overflow);
    lines(buffer, area.inner(Margin::new(1, 0)), &text[top..]);
    scrollbar(buffer, area, top, text.len());
}

/// Shows, in the last column, which part of `total` lines is in view.
pub fn scrollbar(buffer: &mut Buffer, area: Rect, top: usize, total: usize) {
    let height = usize::from(area.height);
    if total <= height || area.is_empty() {
        return;
    }
    let length = (height * height / total).max(1);
    let start = (top * (height - length)).div_ceil(total - height);
    for row in area.rows().skip(start).take(length) {
        buffer.set_string(row.right() - 1, row.y, "▕", PLAIN);
    }
}

/// Draws a line down the first column, and returns the rest.
pub fn divider(buffer: &mut Buffer, area: Rect) -> Rect {
    lines(buffer, area, &vec![Span::styled("│", FAINT).into(); area.height.into()]);
    Rect { x: area.x + 1, width: area.width.saturating_sub(1), ..area }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wrapped(text: &str, width: usize) -> Vec<String> {
        wrap(text, PLAIN, width).iter().map(Line::to_string).collect()
    }

    #[test]
    fn text_breaks_at_spaces_and_keeps_its_own_lines() {
        assert_eq!(wrapped("one two three\n\n  four", 7), ["one two", "three", "", "  four"]);
    }

    #[test]
    fn text_without_spaces_breaks_between_whole_characters() {
        assert_eq!(wrapped("日本語の文", 5), ["日本", "語の", "文"]);
        assert_eq!(wrapped("a bcdefg", 3), ["a", "bcd", "efg"]);
        assert_eq!(wrapped("日本", 0), ["日", "本"]);
    }

    #[test]
    fn a_line_cut_between_its_spans_still_shows_that_it_was_cut() {
        assert_eq!(cut(vec![Span::raw("abc"), Span::raw("def")], 3).to_string(), "ab…");
    }
}
