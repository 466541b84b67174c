//! Reading the live part of Claude Code's screen: the input box, or the dialog in its place.

use std::ops::Range;

use super::options::{self, Choice};

/// How much of a text must be on the screen to count as shown, in letters and digits.
const LETTERS_COMPARED: usize = 200;
/// How many of the last lines may belong to the key hints under a dialog or the input box.
const FOOTER_LINES: usize = 4;
const CLOSING_HINTS: &[&str] =
    &["esc to cancel", "esc to close", "esc to clear", "esc to go back", "esc to exit"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shown {
    Dialog(Dialog),
    Input,
    Unrecognised,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Dialog {
    /// The lines between the dialog's top and its options.
    pub body: Vec<String>,
    /// The same lines as they were drawn, with their indentation and dashed rules.
    pub drawn: Vec<String>,
    /// The lines above its top, where a plan stands.
    pub above: Vec<String>,
    pub options: Vec<Choice>,
    /// Whether its top, or some of its lines, are off the screen.
    pub is_cut: bool,
}

impl Dialog {
    pub fn labels(&self) -> Vec<String> {
        self.options.iter().map(|option| option.label.clone()).collect()
    }

    pub fn title(&self) -> &str {
        self.body.first().map_or("", String::as_str)
    }

    /// Whether the start of `text` is in the body, however it was wrapped. In a dialog that is
    /// too tall for the pane, its end counts too.
    pub fn shows(&self, text: &str) -> bool {
        let (body, wanted) = (letters(&self.body.concat()), letters(text));
        let start: String = wanted.chars().take(LETTERS_COMPARED).collect();
        let skipped = wanted.chars().count().saturating_sub(LETTERS_COMPARED);
        let end: String = wanted.chars().skip(skipped).collect();
        !wanted.is_empty() && (body.contains(&start) || self.is_cut && body.contains(&end))
    }

    /// Whether the body has the last line of a file's content or of a diff.
    pub fn shows_a_line_of(&self, detail: &str) -> bool {
        detail.lines().rfind(|line| !letters(line).is_empty()).is_some_and(|line| self.shows(line))
    }

    /// The question just above the options, on one line.
    pub fn closing_question(&self) -> String {
        let opens = |line: &String| line.starts_with("Do you") || line.starts_with("Would you");
        self.body.iter().rposition(opens).map_or_else(String::new, |at| self.body[at..].join(" "))
    }

    /// Whether the closing question names this file. One that names no file leaves it open.
    pub fn asks_about(&self, name: &str) -> bool {
        let question = self.closing_question();
        matches!(question.as_str(), "" | "Do you want to proceed?")
            || letters(&question).contains(&letters(name))
    }
}

pub fn letters(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).collect()
}

fn is_rule(line: &str) -> bool {
    ["────", "▔▔▔▔"].iter().any(|rule| line.trim_start().starts_with(rule))
}

fn lines(screen: &str) -> Vec<&str> {
    screen.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect()
}

/// A rule of an input box that scrolls, such as `─── ↑ 2 more ───`. Its words may be blanked as a hint.
fn is_scrolling_rule(line: &str) -> bool {
    line.starts_with("─── ")
}

/// The last lines on one line, in lower case.
fn footer(lines: &[&str]) -> String {
    let footer = lines[lines.len().saturating_sub(FOOTER_LINES)..].join(" ").to_lowercase();
    footer.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn has_closing_hint(footer: &str) -> bool {
    CLOSING_HINTS.iter().any(|hint| footer.contains(hint))
}

/// Past prompts start with the same mark, but only the input box has a rule above and below.
///
/// The upper rule carries the conversation's title, and a long title leaves only its last dash.
/// The lines of a draft are indented, so one that looks like a rule does not end the box. A draft
/// that has scrolled shows no mark.
fn input_box(lines: &[&str]) -> Option<Range<usize>> {
    let is_top = |line: &str| is_rule(line) || line.ends_with(" ─");
    let has_mark = |at: usize| lines[at].starts_with(['❯', '!', '>']);
    let box_from = |at: usize| {
        let first_indented = at + usize::from(has_mark(at));
        let end = (first_indented..lines.len()).find(|&below| !lines[below].starts_with(' '))?;
        (is_rule(lines[end]) || is_scrolling_rule(lines[end])).then_some(at..end)
    };
    let starts_box =
        |&at: &usize| is_top(lines[at - 1]) && has_mark(at) || is_scrolling_rule(lines[at - 1]);
    // Outside the alternate screen the box does not scroll, and grows past the top of the pane.
    let taller_than_pane = || {
        let draft = box_from(0).filter(|draft| draft.len() > 1)?;
        let below = &lines[draft.end + 1..];
        let is_footer = (1..=FOOTER_LINES).contains(&below.len())
            && below.iter().all(|line| line.starts_with("  "))
            && !has_closing_hint(&footer(below));
        is_footer.then_some(draft)
    };
    lines.first()?;
    (1..lines.len()).rev().filter(starts_box).find_map(box_from).or_else(taller_than_pane)
}

/// What shows in the input box, with its mark unless that has scrolled away.
pub fn input_text(screen: &str) -> Option<String> {
    let lines = lines(screen);
    input_box(&lines).map(|range| lines[range].join("\n"))
}

pub fn read(screen: &str) -> Shown {
    let lines = lines(screen);
    if input_box(&lines).is_some() {
        return Shown::Input;
    }
    let footer = footer(&lines);
    let Some((first_option, options)) = options::numbered(&lines)
        .or_else(|| options::unnumbered(&lines).filter(|_| footer.contains("enter to confirm")))
        .or_else(|| has_closing_hint(&footer).then(|| (lines.len() - 1, Vec::new())))
    else {
        return Shown::Unrecognised;
    };
    let above = &lines[..first_option];
    let top = above.iter().rposition(|line| is_rule(line)).map_or(0, |rule| rule + 1);
    let body = above[top..].iter().map(|line| line.trim()).filter(|line| !line.starts_with('╌'));
    let is_scrolled =
        |line: &&str| line.trim_start().starts_with(['↑', '↓', '…']) && line.contains(" more line");
    let is_cut = top == 0 || lines[top..].iter().any(is_scrolled);
    let owned = |lines: &[&str]| lines.iter().map(|&line| line.to_owned()).collect();
    Shown::Dialog(Dialog {
        body: body.map(str::to_owned).collect(),
        drawn: owned(&above[top..]),
        above: owned(&above[..top.saturating_sub(1)]),
        options,
        is_cut,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The body and the labels of the dialog on `screen`.
    fn dialog(screen: &str) -> [String; 2] {
        let Shown::Dialog(dialog) = read(screen) else { panic!("no dialog in {screen}") };
        assert!(!dialog.is_cut);
        [dialog.body.join("|"), dialog.labels().join("|")]
    }

    #[test]
    fn a_dialog_is_read_from_its_rule_down_and_not_from_the_list_above_it() {
        let screen = "❯ 1. do this\n   1. Add the module\n   2. Test it\n──────\n Bash command\n╌╌╌╌\n \
                      touch a\n╌╌╌╌\n Do you want to proceed?\n   1. Yes\n ❯ 2. No\n\n esc to cancel\n\n";
        assert_eq!(dialog(screen), ["Bash command|touch a|Do you want to proceed?", "Yes|No"]);
    }

    #[test]
    fn options_without_numbers_are_read_too() {
        let screen =
            "─────\n Trust this folder?\n ❯ No, exit\n   Yes, I trust it\n enter to confirm";
        assert_eq!(dialog(screen), ["Trust this folder?", "No, exit|Yes, I trust it"]);
    }

    #[test]
    fn a_draft_is_read_when_it_has_scrolled_or_is_taller_than_the_pane() {
        for (screen, draft) in [
            ("─── ↑ 2 more ────\n  a\n  b\n──────\n  manual mode on", "  a\n  b"),
            ("─── ↑ 2 more  A title… ─\n  a\n─── ↓ 4 more ────\n  manual mode on", "  a"),
            ("──────\n❯ a\n  ─────\n─── ↓ 4 more ────\n  manual mode on", "❯ a\n  ─────"),
            ("  a\n  b\n──────\n  manual mode on", "  a\n  b"),
        ] {
            assert_eq!(input_text(screen).as_deref(), Some(draft), "{screen}");
        }
        let tall_question = "  2. One\n  3. Two\n──────\n  4. Chat about this\n  esc to cancel";
        assert_eq!([input_text(tall_question), input_text("")], [None, None]);
    }

    #[test]
    fn prose_that_resembles_a_dialog_or_a_hint_is_not_one() {
        let screen = "● It said:\n  Do you want to proceed?\n  ❯ 1. Yes\n    2. No\n  esc to interrupt\n\
                      ───── title ─\n❯ \n─────\n  manual mode on";
        assert_eq!(read(screen), Shown::Input);

        assert_eq!(read("$ ls\n  1. notes\n"), Shown::Unrecognised);
    }
}
