//! Reading a dialog's numbered options, whose labels may wrap.

use unicode_width::UnicodeWidthStr;

use super::file::Labels;
use super::live::ScreenBottom;

/// What stands before an option's number: a cursor, or a frame.
const MARKS: &[char] = &[' ', '│', '┃', '›', '●', '❯', '▶', '>'];
const FRAME: &[char] = &[' ', '│', '┃'];

/// The text of one line inside its frame, and the column where that starts.
struct TextAtColumn<'a> {
    column: usize,
    text: &'a str,
}

impl<'a> TextAtColumn<'a> {
    fn after(marks: &[char], line: &'a str) -> TextAtColumn<'a> {
        let text = line.trim_start_matches(marks);
        let column = line[..line.len() - text.len()].width();
        TextAtColumn { column, text: text.trim_end_matches(FRAME) }
    }

    fn end(&self) -> usize {
        self.column + self.text.width()
    }

    /// Its text up to a gap, after which a description may stand.
    fn first_cell(&self) -> &'a str {
        self.text.trim().split("  ").next().unwrap_or_default()
    }
}

/// A line's number, and the label that follows it.
fn numbered_line(line: &str) -> Option<(usize, TextAtColumn<'_>)> {
    let TextAtColumn { column, text } = TextAtColumn::after(MARKS, line);
    let (digits, text) = text.split_once(". ")?;
    let number = digits.parse().ok().filter(|number| *number > 0)?;
    Some((number, TextAtColumn { column: column + digits.len() + ". ".len(), text }))
}

/// The last list that counts up from 1: each option's line, and the start of its label.
fn last_list(live: &ScreenBottom, labels: Labels) -> Option<Vec<(usize, TextAtColumn<'_>)>> {
    let (mut list, mut expected) = (Vec::<(usize, TextAtColumn)>::new(), None);
    for (at, line) in live.drawn.iter().enumerate().rev() {
        let Some((number, label)) = numbered_line(line) else { continue };
        let is_in_a_label = |(_, next): &(usize, TextAtColumn)| {
            TextAtColumn::after(MARKS, line).column >= next.column
        };
        if labels != Labels::OneLine && list.first().is_some_and(is_in_a_label) {
            continue;
        }
        expected.is_none_or(|expected| expected == number).then_some(())?;
        list.insert(0, (at, label));
        expected = Some(number - 1);
        if number == 1 {
            return Some(list);
        }
    }
    None
}

/// How many of an option's `lines` are its label, if a description follows in the same column.
/// A line continues the label if its first word had no room on the line before.
fn label_lines(lines: &[TextAtColumn], right_edge: usize) -> usize {
    let was_wrapped = |pair: &&[TextAtColumn]| {
        pair[0].end() + 1 + pair[1].text.split(' ').next().unwrap_or_default().width() > right_edge
    };
    1 + lines[..lines.len() - 1].windows(2).take_while(was_wrapped).count()
}

/// The place, from 0, of the option that the cursor is on.
pub fn cursor(live: &ScreenBottom, labels: Labels) -> Option<usize> {
    let has_cursor =
        |line: &str| line.trim_start_matches(FRAME).starts_with(['›', '●', '❯', '▶', '>']);
    last_list(live, labels)?.iter().position(|(at, _)| has_cursor(&live.drawn[*at]))
}

/// The line where the last numbered list starts, and its labels, each with the description that
/// stands beside or under it.
pub fn numbered(live: &ScreenBottom, labels: Labels) -> Option<(usize, Vec<(String, String)>)> {
    let list = last_list(live, labels)?;
    let first = list.first()?.0;
    let with_lines_under = |(at, label): (usize, _)| {
        let TextAtColumn { column, .. } = label;
        let below = live.drawn[at + 1..].iter().map(|line| TextAtColumn::after(FRAME, line));
        let under = below.take_while(|line| line.column >= column && !line.text.is_empty());
        let (rest, deeper): (Vec<_>, Vec<_>) =
            under.filter(|_| labels != Labels::OneLine).partition(|line| line.column == column);
        ([label].into_iter().chain(rest).collect::<Vec<_>>(), deeper)
    };
    let options: Vec<_> = list.into_iter().map(with_lines_under).collect();
    // A plain capture does not say how wide the dialog is, but wrapped text comes close to its edge.
    let right_edge = options.iter().flat_map(|(lines, _)| lines).map(TextAtColumn::end).max()?;
    let label = |(lines, deeper): &(Vec<TextAtColumn>, Vec<TextAtColumn>)| {
        let count =
            if labels == Labels::Described { label_lines(lines, right_edge) } else { lines.len() };
        let label =
            lines[..count].iter().map(TextAtColumn::first_cell).collect::<Vec<_>>().join(" ");
        let beside = lines[0].text.trim().split_once("  ").map(|(_, rest)| rest.trim());
        let under = lines[count..].iter().chain(deeper).map(|line| line.text.trim());
        (label, beside.into_iter().chain(under).collect::<Vec<_>>().join(" "))
    };
    Some((first, options.iter().map(label).collect()))
}
