//! The open diff, on the whole screen.

use holdfast_protocol::review::{Comment, CommentState};
use holdfast_protocol::work::DiffScope;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::theme::{CAUTION, FAINT, PLAIN, SELECTED, STRONG};
use super::{facts, paint};
use crate::present::diff::{self, DiffLine, Kind, Part};
use crate::present::syntax::Token;
use crate::present::turns;
use crate::tui::model::{Drawn, Model};
use crate::tui::review::{Entry, Review, Shown};

/// A longer line is cut after this many rows.
const MAX_ROWS_OF_LINE: usize = 8;
const OUTDATED: &str = "Files have changed since; . reloads";

pub fn draw(model: &Model, buffer: &mut Buffer, area: Rect, drawn: &mut Drawn) {
    let (review, width) = (&model.review, usize::from(area.width.saturating_sub(2)));
    let [heading, body] =
        Layout::vertical([Constraint::Length(2), Constraint::Fill(1)]).areas(area);
    let title = model.session(&review.session).map(|row| facts::heading(row, model.now, width));
    let top_lines = [title.unwrap_or_default(), tabs(review, width)];
    paint::lines(buffer, heading.inner(Margin::new(1, 0)), &top_lines);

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

/// Which changes are shown, and beside that the file that the cursor is in.
fn tabs(review: &Review, width: usize) -> Line<'static> {
    let Shown { diff, files, review: comments } = &review.shown;
    let is_turn = matches!(review.scope, DiffScope::LastTurn | DiffScope::Turn(_));
    let number = diff.turn.as_ref().filter(|_| is_turn).map(|turn| turn.number);
    let tabs = [
        ("new".to_owned(), review.scope == DiffScope::Unreviewed),
        (number.map_or("turn".into(), |number| format!("turn {number}")), is_turn),
        ("all".to_owned(), review.scope == DiffScope::All),
    ];
    let tab = |(name, is_on)| match is_on {
        true => Span::styled(format!("[{name}]"), STRONG),
        false => Span::styled(name, FAINT),
    };
    let beside = match review.file() {
        _ if comments.outdated => Span::styled(OUTDATED, CAUTION.bold()),
        Some(at) => paint::span(&format!("{}/{} {}", at + 1, files.len(), files[at].title), FAINT),
        None => Span::default(),
    };
    paint::cut(paint::join([paint::join(tabs.map(tab), " "), beside.into()], "   "), width)
}

fn entry_lines(review: &Review, at: usize, width: usize) -> Vec<Line<'static>> {
    let (Shown { diff, files, review: all }, inner) = (&review.shown, width.saturating_sub(1));
    let title = |at: usize, style| {
        let count = all.comments.iter().filter(|comment| comment.path == files[at].path).count();
        let comments = if count > 0 { format!("❯ {count}") } else { String::new() };
        let parts = [(&files[at].title, style), (&files[at].size, FAINT), (&comments, CAUTION)];
        paint::join(parts.map(|(text, style)| paint::span(text, style)), "  ")
    };
    let lines = match review.entries[at] {
        Entry::Summary => vec![paint::cut(paint::span(&diff::summary(diff), FAINT), inner)],
        Entry::Cut => paint::wrap(diff::CUT, CAUTION, inner),
        Entry::Gap => vec![Line::default()],
        Entry::Listed(file) => vec![paint::cut(title(file, PLAIN), inner)],
        Entry::Heading(file) => vec![paint::rule(title(file, STRONG), inner)],
        Entry::Line(file, line) => code(&files[file].lines[line], &review.query, inner),
        Entry::Comment(at) => comment(&all.comments[at], inner),
        Entry::Elsewhere(heading) => vec![paint::rule(Span::styled(heading, STRONG).into(), inner)],
        Entry::Stray(at) => {
            let one = &all.comments[at];
            let parts = [paint::span(&turns::place(one), PLAIN), paint::span(&one.quote, FAINT)];
            [vec![paint::cut(paint::join(parts, "  "), inner)], comment(one, inner)].concat()
        }
    };
    paint::bar(Span::raw(if at == review.at { SELECTED } else { " " }), lines)
}

/// One that was sent, and whose line is as it was, may have been ignored, and so stands out.
fn comment(comment: &Comment, width: usize) -> Vec<Line<'static>> {
    let style = match (comment.state, comment.sent) {
        (CommentState::Sent, _) => CAUTION.bold(),
        (_, true) => FAINT,
        (_, false) => CAUTION,
    };
    let text = format!("{} ({})", comment.text, turns::state(comment));
    paint::labelled(Span::styled("   ❯ ", style), &text, style, width)
}

fn code(line: &DiffLine, query: &str, width: usize) -> Vec<Line<'static>> {
    let (number, base) = match line.kind {
        Kind::Hunk => (String::new(), PLAIN.cyan()),
        Kind::Same => (line.number.to_string(), PLAIN),
        Kind::Added => (line.number.to_string(), PLAIN.green()),
        Kind::Removed => (line.number.to_string(), PLAIN.red()),
    };
    let style = |part: &Part| {
        let style = match part.token {
            // Its colour is all that tells a removed line from the code around it.
            _ if line.kind == Kind::Removed => base,
            Token::Plain => base,
            Token::Comment => base.dim(),
            Token::String => PLAIN.yellow(),
            Token::Constant => PLAIN.cyan(),
            Token::Keyword => PLAIN.magenta(),
            Token::Name => PLAIN.blue(),
        };
        if part.changed { style.bold().underlined() } else { style }
    };
    let pieces: Vec<_> = match line.parts.is_empty() {
        true => vec![(&*line.text, base)],
        false => {
            let parts = line.parts.iter().map(|part| (&*part.text, style(part)));
            [(&line.text[..1], base)].into_iter().chain(parts).collect()
        }
    };
    let gutter = if line.kind == Kind::Same { FAINT } else { base };
    let label = Span::styled(format!("{number:>4} "), gutter);
    let rows = fold(&pieces, &matches(&line.text, query), width.saturating_sub(label.width()));
    paint::hang(label, rows)
}

/// The bytes of `text` that are the query, in either case.
fn matches(text: &str, query: &str) -> Vec<std::ops::Range<usize>> {
    let (text, query) = (text.to_ascii_lowercase(), query.to_ascii_lowercase());
    let found = (!query.is_empty()).then(|| text.match_indices(&query)).into_iter().flatten();
    found.map(|(start, _)| start..start + query.len()).take(100).collect()
}

/// Styled code in rows of `width` columns. It breaks anywhere, since spaces in code matter.
fn fold(
    pieces: &[(&str, Style)],
    found: &[std::ops::Range<usize>],
    width: usize,
) -> Vec<Line<'static>> {
    let (mut rows, mut row, mut used, mut offset) = (Vec::new(), Line::default(), 0, 0);
    let graphemes =
        pieces.iter().flat_map(|(text, style)| text.graphemes(true).map(|it| (it, *style)));
    for (grapheme, style) in graphemes {
        if used > 0 && used + grapheme.width() > width {
            rows.push(std::mem::take(&mut row));
            used = 0;
        }
        if rows.len() > MAX_ROWS_OF_LINE {
            break;
        }
        let is_found = found.iter().any(|range| range.contains(&offset));
        let style = if is_found { CAUTION.reversed() } else { style };
        match row.spans.last_mut().filter(|last| last.style == style) {
            Some(last) => last.content.to_mut().push_str(grapheme),
            None => row.push_span(Span::styled(grapheme.to_owned(), style)),
        }
        (used, offset) = (used + grapheme.width(), offset + grapheme.len());
    }
    rows.push(row);
    paint::clip(rows, MAX_ROWS_OF_LINE, width)
}
