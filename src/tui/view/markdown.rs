//! Markdown as styled lines that fit a width.

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::paint;
use super::theme::{FAINT, PLAIN, STRONG};
use crate::present::markdown::{self, Block, Kind};

/// The columns that each level of a list takes.
const INDENT: usize = 3;

pub fn lines(source: &str, width: usize) -> Vec<Line<'static>> {
    let (blocks, mut lines) = (markdown::parse(source), Vec::new());
    let is_row = |block: &Block| matches!(block.kind, Kind::TableHead | Kind::TableRow);
    let mut was_in_list = false;
    for group in blocks.chunk_by(|above, below| is_row(above) && below.kind == Kind::TableRow) {
        let block = &group[0];
        if !(lines.is_empty() || was_in_list && block.marker.is_some()) {
            lines.push(Line::default());
        }
        was_in_list = block.depth > 0;
        let marker = block.marker.as_ref().map(|marker| format!("{marker} ")).unwrap_or_default();
        let lead = Span::raw(format!("{marker:>indent$}", indent = block.depth * INDENT));
        let quotes = Span::styled("▎ ".repeat(block.quotes), FAINT);
        let room = width.saturating_sub(lead.width() + quotes.width()).max(1);
        let body = match block.kind {
            Kind::Text => flow(&block.cells[0], PLAIN, room),
            Kind::Heading => flow(&block.cells[0], STRONG.underlined(), room),
            Kind::Code | Kind::Diff => code(block, room),
            Kind::Rule => vec![Span::styled("─".repeat(room), FAINT).into()],
            Kind::TableHead | Kind::TableRow => table(group, room),
        };
        lines.extend(paint::bar(quotes, paint::hang(lead, body)));
    }
    lines
}

/// The colour of one line of a diff.
fn diff_style(line: &str) -> Style {
    match line.chars().next() {
        Some('+') => PLAIN.green(),
        Some('-') => PLAIN.red(),
        Some('@') => PLAIN.cyan(),
        _ => PLAIN,
    }
}

fn code(block: &Block, width: usize) -> Vec<Line<'static>> {
    let text: String = block.cells[0].iter().map(|span| span.text.as_str()).collect();
    let style = |line| if block.kind == Kind::Diff { diff_style(line) } else { PLAIN };
    let wrapped = text
        .lines()
        .flat_map(|line| paint::wrap(&format!("{line}\n"), style(line), width.saturating_sub(2)));
    paint::bar(Span::styled("│ ", FAINT), wrapped.collect())
}

/// Columns share the width: a narrow one gets what it needs, and the others wrap.
fn table(rows: &[Block], width: usize) -> Vec<Line<'static>> {
    let count = rows.iter().map(|row| row.cells.len()).max().unwrap_or(0);
    let need = |column: usize| {
        let cells = rows.iter().filter_map(|row| row.cells.get(column));
        cells
            .flat_map(|cell| flow(cell, PLAIN, usize::MAX))
            .map(|line| line.width())
            .max()
            .unwrap_or(0)
    };
    let needs: Vec<_> = (0..count).map(need).collect();
    let total = |most: usize| needs.iter().map(|need| most.min(*need) + 2).sum::<usize>();
    let most = (1..=width).rev().find(|most| total(*most) <= width + 2).unwrap_or(1);
    let mut lines = Vec::new();
    for row in rows {
        let style = if row.kind == Kind::TableHead { STRONG } else { PLAIN };
        let cells: Vec<_> = row.cells.iter().map(|cell| flow(cell, style, most)).collect();
        for number in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
            let part = |(cell, need): (&Vec<Line<'static>>, &usize)| {
                paint::column(cell.get(number).cloned().unwrap_or_default(), most.min(*need) + 2)
            };
            lines.push(cells.iter().zip(&needs).flat_map(part).collect());
        }
    }
    lines
}

fn flow(spans: &[markdown::Span], base: Style, width: usize) -> Vec<Line<'static>> {
    let mut pieces = Vec::new();
    for (place, span) in spans.iter().enumerate() {
        let style = [
            (span.strong, PLAIN.bold()),
            (span.emphasis, PLAIN.italic()),
            (span.struck, PLAIN.crossed_out()),
            (span.code, PLAIN.cyan()),
            (span.link.is_some(), PLAIN.underlined()),
        ];
        let style = style
            .into_iter()
            .filter(|(is_on, _)| *is_on)
            .fold(base, |all, (_, one)| all.patch(one));
        pieces.push((span.text.replace('\t', "    "), style));
        let ends_link = spans.get(place + 1).is_none_or(|next| next.link != span.link);
        let address = span.link.as_ref().filter(|address| ends_link && **address != span.text);
        pieces.extend(address.map(|address| (format!(" ({address})"), FAINT)));
    }
    let (mut lines, mut line, mut used) = (Vec::new(), Line::default(), 0);
    for (text, style) in &pieces {
        for word in text.split_inclusive([' ', '\n']) {
            // A word that no line could hold is broken anywhere.
            let parts = if word.trim_end().width() > width {
                word.graphemes(true).collect()
            } else {
                vec![word]
            };
            for part in parts {
                if used > 0 && used + part.trim_end().width() > width {
                    lines.push(std::mem::take(&mut line));
                    used = 0;
                }
                line.push_span(Span::styled(part.trim_end_matches('\n').to_owned(), *style));
                used += part.width();
                if part.ends_with('\n') {
                    lines.push(std::mem::take(&mut line));
                    used = 0;
                }
            }
        }
    }
    lines.extend((used > 0).then_some(line));
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_word_is_kept_within_the_width() {
        let source = "# Plan\n\nSome **bold words** and `code`.\n\n1. one two three four five\n   - nested\n\n```diff\n-old\n\n+new\n```\n\n|a|b|\n|-|-|\n|x|a long cell that wraps|";
        let drawn: Vec<_> =
            lines(source, 20).iter().map(|line| line.to_string().trim_end().to_owned()).collect();
        let expected = "Plan\n\nSome bold words and\ncode.\n\n1. one two three\n   four five\n    • nested\n\n│ -old\n│\n│ +new\n\na  b\nx  a long cell that\n   wraps";
        assert_eq!(drawn.join("\n"), expected);
    }
}
