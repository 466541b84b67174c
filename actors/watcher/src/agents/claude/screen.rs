//! Reading the live part of Claude Code's screen: the input box, or the dialog in its place.

/// How many of the last lines may belong to the key hints under a dialog or the input box.
const FOOTER_LINES: usize = 3;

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
    pub options: Vec<String>,
}

impl Dialog {
    pub fn title(&self) -> &str {
        self.body.first().map_or("", String::as_str)
    }

    /// Whether the start of `text` is in the body, however it was wrapped.
    pub fn shows(&self, text: &str) -> bool {
        let letters = |text: &str| text.chars().filter(|c| c.is_alphanumeric()).collect::<String>();
        let wanted: String = letters(text).chars().take(200).collect();
        !wanted.is_empty() && letters(&self.body.concat()).contains(&wanted)
    }
}

fn is_rule(line: &str) -> bool {
    ["────", "▔▔▔▔"].iter().any(|rule| line.trim_start().starts_with(rule))
}

fn lines(screen: &str) -> Vec<&str> {
    screen.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect()
}

/// Past prompts start with the same mark, but only the input box has a rule above and below.
fn input_box(lines: &[&str]) -> Option<std::ops::Range<usize>> {
    (1..lines.len()).rev().find_map(|at| {
        (is_rule(lines[at - 1]) && lines[at].starts_with(['❯', '!', '>'])).then_some(())?;
        Some(at..at + lines[at..].iter().position(|line| is_rule(line))?)
    })
}

/// What is in the input box, with its mark.
pub fn input_text(screen: &str) -> Option<String> {
    let lines = lines(screen);
    input_box(&lines).map(|range| lines[range].join("\n"))
}

pub fn read(screen: &str) -> Shown {
    let lines = lines(screen);
    if input_box(&lines).is_some() {
        return Shown::Input;
    }
    let footer = lines[lines.len().saturating_sub(FOOTER_LINES)..].join(" ").to_lowercase();
    let footer = footer.split_whitespace().collect::<Vec<_>>().join(" ");
    let Some((first_option, options)) = numbered_options(&lines)
        .or_else(|| plain_options(&lines).filter(|_| footer.contains("enter to confirm")))
        .or_else(|| {
            let closes = ["esc to cancel", "esc to close"].iter().any(|hint| footer.contains(hint));
            closes.then(|| (lines.len() - 1, Vec::new()))
        })
    else {
        return Shown::Unrecognised;
    };
    let above = &lines[..first_option];
    let top = above.iter().rposition(|line| is_rule(line)).map_or(0, |rule| rule + 1);
    let body = above[top..].iter().map(|line| line.trim()).filter(|line| !line.starts_with('╌'));
    Shown::Dialog(Dialog { body: body.map(str::to_owned).collect(), options })
}

/// The last list that counts up from 1 and has the cursor on it, and the line where it starts.
fn numbered_options(lines: &[&str]) -> Option<(usize, Vec<String>)> {
    let (mut options, mut expected, mut has_cursor) = (Vec::new(), None, false);
    for (at, line) in lines.iter().enumerate().rev() {
        let unmarked = line.trim_start_matches([' ', '❯', '↑', '↓']);
        let Some((Ok(number), label)) =
            unmarked.split_once(". ").map(|(number, label)| (number.parse::<usize>(), label))
        else {
            continue;
        };
        // A dialog is indented; the user's own past prompts are not.
        if number == 0
            || expected.is_some_and(|expected| expected != number)
            || !line.starts_with(' ')
        {
            return None;
        }
        has_cursor |= line.trim_start().starts_with('❯');
        options.insert(0, option_label(label));
        expected = Some(number - 1);
        if number == 1 {
            return has_cursor.then_some((at, options));
        }
    }
    None
}

/// A label without its check box, or the description in the next column.
fn option_label(text: &str) -> String {
    let text = text.trim();
    let text =
        ["[ ] ", "[✔] ", "[x] "].iter().find_map(|mark| text.strip_prefix(mark)).unwrap_or(text);
    text.split("  ").next().unwrap_or(text).to_owned()
}

/// The lines that stand in one column with the one under the cursor.
fn plain_options(lines: &[&str]) -> Option<(usize, Vec<String>)> {
    let cursor = lines
        .iter()
        .rposition(|line| line.starts_with(' ') && line.trim_start().starts_with('❯'))?;
    let column = |line: &str| line.chars().take_while(|c| [' ', '❯'].contains(c)).count();
    let aligned = |line: &&&str| column(line) == column(lines[cursor]);
    let first = cursor - lines[..cursor].iter().rev().take_while(aligned).count();
    let options = lines[first..].iter().take_while(aligned);
    Some((first, options.map(|line| option_label(line.trim_start_matches([' ', '❯']))).collect()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dialog(body: &[&str], options: &[&str]) -> Shown {
        let owned = |lines: &[&str]| lines.iter().map(|line| line.to_string()).collect();
        Shown::Dialog(Dialog { body: owned(body), options: owned(options) })
    }

    #[test]
    fn a_dialog_is_read_from_its_rule_down_and_not_from_the_list_above_it() {
        let screen = "❯ 1. do this\n   1. Add the module\n   2. Test it\n──────\n Bash command\n╌╌╌╌\n \
                      touch a\n╌╌╌╌\n Do you want to proceed?\n   1. Yes\n ❯ 2. No\n\n esc to cancel\n\n";
        let body = ["Bash command", "touch a", "Do you want to proceed?"];
        assert_eq!(read(screen), dialog(&body, &["Yes", "No"]));
    }

    #[test]
    fn options_without_numbers_are_read_too() {
        let screen =
            "─────\n Trust this folder?\n ❯ No, exit\n   Yes, I trust it\n enter to confirm";
        assert_eq!(read(screen), dialog(&["Trust this folder?"], &["No, exit", "Yes, I trust it"]));
    }

    #[test]
    fn prose_that_resembles_a_dialog_or_a_hint_is_not_one() {
        let screen = "● It said:\n  Do you want to proceed?\n  ❯ 1. Yes\n    2. No\n  esc to interrupt\n\
                      ───── title ─\n❯ \n─────\n  manual mode on";
        assert_eq!(read(screen), Shown::Input);

        assert_eq!(read("$ ls\n  1. notes\n"), Shown::Unrecognised);
    }
}
