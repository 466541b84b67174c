//! The bottom of a screen, in the form that patterns see.

use std::borrow::Cow;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::file::Rules;

/// Nothing live is further from the bottom, and patterns cost time by the line.
const LIVE_LINES: usize = 60;
/// What any horizontal rule is seen as.
pub const RULE: &str = "──";

/// The bottom of a screen with what varies by width and theme taken out: blank lines, indents, side
/// frames, a scrollbar and a sidebar go, a long gap is two spaces, and a horizontal rule of any kind is `──`.
pub struct ScreenBottom {
    pub lines: Vec<String>,
    /// The same lines with their indents and gaps.
    pub drawn: Vec<String>,
    pub text: String,
    /// For each line, whether a blank one was above it.
    pub follows_blank: Vec<bool>,
}

fn tidy(line: &str) -> Option<String> {
    let is_rule =
        |line: &str| line.chars().take(4).filter(|c| "─━═╭╰┌└╹▀▄▔╌".contains(*c)).count() == 4;
    match line.trim_matches(|c: char| c.is_whitespace() || c == '│') {
        "" => None,
        line if is_rule(line) => Some(RULE.to_owned()),
        line => {
            let parts = line.split("  ").map(str::trim).filter(|part| !part.is_empty());
            Some(parts.collect::<Vec<_>>().join("  "))
        }
    }
}

/// A scrollbar comes and goes beside a dialog, which must stay the same ask.
fn without_scrollbar(line: &str) -> &str {
    let line = line.trim_end();
    line.strip_suffix(" █").map_or(line, str::trim_end)
}

/// The part of a line that is to the left of a column.
fn left_of(line: &str, column: usize) -> &str {
    let mut width = 0;
    let is_past = |character: char| {
        width += character.width().unwrap_or(0);
        width > column
    };
    line[..line.find(is_past).unwrap_or(line.len())].trim_end()
}

impl ScreenBottom {
    pub fn of(screen: &str, rules: &Rules) -> ScreenBottom {
        let mut filled = 0;
        let is_live = |line: &&str| {
            filled += usize::from(!line.trim_matches([' ', '│']).is_empty());
            filled <= LIVE_LINES
        };
        let mut drawn: Vec<_> =
            screen.trim_end().lines().rev().map(without_scrollbar).take_while(is_live).collect();
        drawn.reverse();
        let last = drawn.last().copied().unwrap_or_default();
        if let Some(start) =
            rules.sidebar.as_ref().and_then(|sidebar| sidebar.0.captures(last)?.get(1))
        {
            let column = last[..start.start()].width();
            drawn.iter_mut().for_each(|line| *line = left_of(line, column));
        }
        if let Some((first, end)) = rules.shaded_input.as_ref().and_then(|input| input.find(&drawn))
        {
            drawn.insert(end, "────");
            drawn.insert(first, "────");
        }
        let mut was_blank = false;
        let kept = |line: &str| {
            let tidied = tidy(line);
            let follows_blank = std::mem::replace(&mut was_blank, tidied.is_none());
            Some((tidied?, line.to_owned(), follows_blank))
        };
        let (lines, drawn, follows_blank): (Vec<_>, _, _) =
            drawn.into_iter().filter_map(kept).collect();
        ScreenBottom { text: lines.join("\n"), lines, drawn, follows_blank }
    }

    pub fn last(&self, count: usize, as_drawn: bool) -> Cow<'_, str> {
        if as_drawn {
            return self.drawn[self.drawn.len().saturating_sub(count.max(1))..].join("\n").into();
        }
        let start =
            self.text.rmatch_indices('\n').nth(count.max(1) - 1).map_or(0, |(at, _)| at + 1);
        self.text[start..].into()
    }
}
