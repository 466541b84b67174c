//! Reading an ask from Claude Code's dialog, without the transcript.
//!
//! When the model's reply ends a moment after its last tool call, Claude Code writes that call to the
//! transcript only once its dialog has been answered. The screen is then all there is.

use holdfast_protocol::session::{Ask, AskKind, AskOption};

use super::options::indent;
use super::screen::Dialog;

/// How the question under a file's content or diff begins, and the tool that asks it.
const FILE_QUESTIONS: &[(&str, &str)] = &[
    ("Do you want to create ", "Write"),
    ("Do you want to overwrite ", "Write"),
    ("Do you want to make this edit to ", "Edit"),
    ("Do you want to insert this cell into ", "NotebookEdit"),
    ("Do you want to delete this cell from ", "NotebookEdit"),
];
/// What a dialog says in place of content that it leaves out.
const OMISSIONS: &[&str] = &["cannot be shown", "too large to preview", "too long to review"];

pub fn read(kind: AskKind, dialog: &Dialog) -> Ask {
    let options = dialog.labels().into_iter().map(AskOption::from).collect();
    let mut ask = Ask { options, ..Ask::default() };
    match kind {
        AskKind::Permission => read_permission(dialog, &mut ask),
        AskKind::Question => read_question(dialog, &mut ask),
        AskKind::Plan => {
            let plan = whole_plan(&dialog.above);
            ask.cut = plan.is_none();
            ask.text = plan.unwrap_or_else(|| dialog.body.join("\n"));
        }
        // A title of this kind only introduces the subject, such as the folder that is to be trusted.
        _ if dialog.title().ends_with(':') => ask.text = dialog.body.join("\n"),
        _ => ask.text = dialog.title().to_owned(),
    }
    Ask { id: format!("/{}", ask.text), kind, ..ask }
}

/// The text of the page that follows the last of several questions.
pub fn answers_to_submit(dialog: &Dialog) -> Option<String> {
    let answers = dialog.body.get(1..).unwrap_or_default().join("\n");
    (dialog.options.first()?.label == "Submit answers")
        .then(|| format!("Submit these answers?\n{answers}"))
}

fn is_dashed(line: &str) -> bool {
    line.trim_start().starts_with("╌╌╌╌")
}

/// The lines above the first dashed rule, and those between it and the last.
fn heading_and_inset(lines: &[String]) -> Option<(&[String], &[String])> {
    let first = lines.iter().position(|line| is_dashed(line))?;
    let last = lines.iter().rposition(|line| is_dashed(line)).filter(|&last| last > first)?;
    Some((&lines[..first], &lines[first + 1..last]))
}

/// The lines without the margin that they share, and without the bar beside a text that wraps.
fn flush_left(lines: &[String]) -> Vec<&str> {
    let margin = lines.iter().map(|line| indent(line)).min().unwrap_or_default();
    let lines = lines.iter().map(|line| &line[margin..]);
    lines.map(|line| line.strip_prefix("│ ").or(line.strip_prefix('│')).unwrap_or(line)).collect()
}

fn read_permission(dialog: &Dialog, ask: &mut Ask) {
    let parts = heading_and_inset(&dialog.drawn);
    // With one dashed rule, the other is off the screen, or above content that looks like a dialog's top.
    let is_halved = parts.is_none() && dialog.drawn.iter().any(|line| is_dashed(line));
    ask.cut = dialog.is_cut || is_halved;
    let question = dialog.closing_question();
    let on_a_file = FILE_QUESTIONS.iter().find_map(|(opening, tool)| {
        Some((tool, question.strip_prefix(opening)?.trim_end_matches('?')))
    });
    ask.text = match (on_a_file, parts) {
        // The content stays out of the text, which a notification carries.
        (Some((tool, name)), _) => {
            let (heading, content) = parts.unwrap_or_else(|| {
                let end = dialog.drawn.iter().rposition(|line| is_dashed(line));
                (&[], &dialog.drawn[..end.unwrap_or(dialog.drawn.len())])
            });
            let body = dialog.body.join(" ");
            ask.cut |= OMISSIONS.iter().any(|words| body.contains(words));
            ask.detail = Some(flush_left(content).join("\n"));
            let path: String = heading.iter().skip(1).map(|line| line.trim()).collect();
            format!("{tool}: {}", if path.ends_with(name) { &path } else { name })
        }
        // A wrapped line cannot be told from a new command, so the breaks stay as they are drawn.
        (None, Some((_, command))) if dialog.title() == "Bash command" => {
            format!("Bash: {}", flush_left(command).join("\n").trim_end())
        }
        (None, _) => flush_left(&dialog.body).join("\n"),
    };
}

fn read_question(dialog: &Dialog, ask: &mut Ask) {
    ask.text = match (answers_to_submit(dialog), &dialog.body[..]) {
        (Some(text), _) => text,
        (None, [_tabs, question @ ..]) if !question.is_empty() => flush_left(question).join(" "),
        (None, body) => body.join("\n"),
    };
    // The last option is a field for the user's own words. Once filled in, only its lack of a
    // description tells it from the others.
    let options = match &dialog.options[..] {
        [offered @ .., field]
            if field.label.starts_with("Type something")
                || field.description.is_empty()
                    && offered.first().is_some_and(|first| !first.description.is_empty()) =>
        {
            offered
        }
        all => all,
    };
    ask.options.truncate(options.len());
    ask.multiple = options.iter().any(|option| option.has_box);
    ask.describe(options.iter().map(|option| option.description.clone()));
}

/// The plan above a dialog, if both of its ends are on the screen.
fn whole_plan(above: &[String]) -> Option<String> {
    let start = above.iter().rposition(|line| line.trim() == "Here is Claude's plan:")?;
    let (_, plan) = heading_and_inset(&above[start..])?;
    above.last().is_some_and(|line| is_dashed(line)).then(|| flush_left(plan).join("\n"))
}

#[cfg(test)]
mod tests {
    use super::super::screen::{self, Shown};
    use super::*;

    fn shown(kind: AskKind, screen: &str) -> Ask {
        let Shown::Dialog(dialog) = screen::read(screen) else { panic!("no dialog in {screen}") };
        read(kind, &dialog)
    }

    #[test]
    fn content_that_looks_like_a_rule_makes_the_ask_cut_and_stays_out_of_its_text() {
        let screen = "─────\n Create file\n a.md\n╌╌╌╌╌\n 1 secret\n   ─────\n 2 secret\n╌╌╌╌╌\n \
                      Do you want to create a.md?\n ❯ 1. Yes\n   2. No\n";
        let ask = shown(AskKind::Permission, screen);
        assert_eq!((ask.text.as_str(), ask.cut), ("Write: a.md", true));
    }

    #[test]
    fn a_dialog_that_asks_for_trust_names_its_folder() {
        let screen = "─────\n Adding a new directory:\n /home/dev/other\n ❯ No, start without it\n   \
                      Yes, add it\n enter to confirm";
        assert_eq!(shown(AskKind::Dialog, screen).text, "Adding a new directory:\n/home/dev/other");
    }

    #[test]
    fn a_field_that_the_user_has_filled_in_is_no_option() {
        let screen = "─────────────────────────\n  Ask · Channel\n  Which?\n    1. Stable\n       Safe\n    \
                      2. Beta\n       New\n  ❯ 3. mine\n  esc to cancel\n";
        let options = shown(AskKind::Question, screen).options;
        assert_eq!(options.iter().map(|one| &one.label).collect::<Vec<_>>(), ["Stable", "Beta"]);
    }
}
