//! Shortening a reply so that a question at its end keeps the options that it offers.

use super::abridge::{GAP, abridge, asks};

/// The most options that are looked for, and the most other lines that may stand between two of them.
const MAX_OPTIONS: usize = 12;
const MAX_LINES_BETWEEN: usize = 6;
/// A line that would get less room than this is left out.
const MIN_LINE_CHARS: usize = 40;

/// What marks a line as an option, such as `-`, `2` or `B`, under any Markdown around it.
fn marker(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let bullet = ["- ", "* ", "+ ", "• ", "| "].into_iter().find(|bullet| line.starts_with(bullet));
    let bare = line.trim_start_matches(['#', '*', '_', '(', '[', '-', ' ']);
    let is_label = |label: &&str| {
        let is_number =
            (1..=2).contains(&label.len()) && label.bytes().all(|byte| byte.is_ascii_digit());
        is_number || label.len() == 1 && label.bytes().all(|byte| byte.is_ascii_alphabetic())
    };
    // A label stands alone or after one word, as in `2.`, `(b)` and `Option A:`.
    let label =
        bare.split_once(['.', ')', ']', ':', '*', '—', '–', '、', '：']).and_then(|(start, _)| {
            let start = start.trim_end();
            Some(start.split_once(' ').map_or(start, |(_, second)| second)).filter(is_label)
        });
    label
        .or(bullet)
        .or(line.starts_with(['#']).then_some("#"))
        .or(line.starts_with("**").then_some("**"))
}

/// The last sentence of a line that is a question.
fn question_in(line: &str) -> Option<&str> {
    let mut start = 0;
    let mut last = None;
    for (at, mark) in line.match_indices(['.', '?', '!', '。', '？']) {
        let end = at + mark.len();
        if !mark.is_ascii() || !line[end..].starts_with(char::is_alphanumeric) {
            last = Some(&line[start..end]).filter(|sentence| asks(sentence)).or(last);
            start = end;
        }
    }
    last.map(str::trim_start)
}

/// The line at which a closing question and its options start. The options may come first.
fn start_of_closing(lines: &[&str]) -> Option<usize> {
    let (mut start, mut options, mut between) = (lines.len(), 0, 0);
    let (mut has_question, mut has_first_option) = (false, false);
    for (at, line) in lines.iter().enumerate().rev().filter(|(_, line)| !line.trim().is_empty()) {
        if line.starts_with("  ")
            && options + between > 0
            && marker(line).is_none_or(|it| it.ends_with(' '))
        {
            continue;
        }
        if let Some(marker) = marker(line).filter(|_| options < MAX_OPTIONS && !has_first_option) {
            (start, options, between) = (at, options + 1, 0);
            has_first_option = matches!(marker, "1" | "a" | "A");
            has_question |= asks(line);
        } else if question_in(line).is_some() {
            (start, has_question, between) = (at, true, 0);
            if options > 1 {
                break;
            }
        } else {
            between += 1;
        }
        if between > MAX_LINES_BETWEEN || has_question && has_first_option && between > 0 {
            break;
        }
    }
    (has_question && options > 1).then_some(start)
}

/// The most characters of each line, such that all fit in `room`. Short lines leave theirs to the others.
fn fair_share(mut lengths: Vec<usize>, mut room: usize) -> usize {
    lengths.sort_unstable();
    for (at, length) in lengths.iter().enumerate() {
        let share = room / (lengths.len() - at);
        if *length > share {
            return share;
        }
        room -= length;
    }
    usize::MAX
}

/// The lines in about `room`: the start of each, and only the question and the options if that is too little.
fn shorten(lines: &[&str], room: usize) -> String {
    let length = |line: &str| line.chars().count() + 1;
    let share_of =
        |lines: &[&str]| fair_share(lines.iter().map(|line| length(line)).collect(), room);
    let mut lines: Vec<_> = lines.iter().copied().filter(|line| !line.trim().is_empty()).collect();
    if share_of(&lines) < 2 * MIN_LINE_CHARS {
        lines.retain(|line| marker(line).is_some() || question_in(line).is_some());
    }
    if share_of(&lines) < MIN_LINE_CHARS
        && lines.iter().any(|line| !line.starts_with("  ") && marker(line).is_some())
    {
        lines.retain(|line| !line.starts_with("  "));
    }
    let share = share_of(&lines);
    let cut = |line: &str| {
        if length(line) <= share {
            return line.to_owned();
        }
        let question = question_in(line).filter(|_| marker(line).is_none());
        let kept: String =
            question.unwrap_or(line).chars().take(share.saturating_sub(GAP.len())).collect();
        if question == Some(&kept) { format!("{GAP} {kept}") } else { kept + GAP }
    };
    lines.into_iter().map(cut).collect::<Vec<_>>().join("\n")
}

/// As `abridge`, but a closing question and its options come first, with up to two thirds of the room.
pub fn abridge_reply(text: &str, max_chars: usize) -> String {
    let lines: Vec<_> = text.lines().collect();
    let is_long = text.chars().nth(max_chars + GAP.len()).is_some();
    let Some(start) = start_of_closing(&lines).filter(|_| is_long) else {
        return abridge(text, max_chars);
    };
    let body = lines[..start].join("\n");
    let room = (max_chars * 2 / 3).max(max_chars.saturating_sub(body.chars().count()));
    let closing = shorten(&lines[start..], room);
    let body = abridge(body.trim_end(), max_chars.saturating_sub(closing.chars().count()));
    format!("{}\n{closing}", body.trim_end()).trim_start().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_closing_question_keeps_its_options_in_any_layout() {
        let body: String = (0..80)
            .map(|n| format!("I have merged https://github.com/acme/api/pull/{n} as asked.\n"))
            .collect();
        let why = "It has a cost that takes a good many words to explain. ".repeat(8);
        let endings = [
            "Which do you want?\n\n1. Redis\n2. Postgres\n3. Files".to_owned(),
            format!("1. Redis. {why}\n2. Postgres. {why}\n3. Files. {why}\n\nWhich do you want?"),
            format!(
                "- Redis: {why}\n- Postgres: {why}\n- Files: {why}\n\n{why}Which do you want? I would wait."
            ),
            format!(
                "### Option A: Redis\n{why}\n\n### Option B: Postgres\n{why}\n\n### Option C: Files\n{why}\n\n**Which do you want?**"
            ),
            format!(
                "Which do you want?\n(a) Redis\n   {why}\n(b) Postgres\n   - {why}\n(c) Files\n   {why}\n\nTell me, and I will start."
            ),
            format!(
                "**Redis** {why}\n\n**Postgres** {why}\n\n**Files** {why}\n\nWhich do you want?"
            ),
            format!(
                "| Store | Why |\n|---|---|\n| Redis | {why} |\n| Postgres | {why} |\n| Files | {why} |\n\nWhich do you want?"
            ),
        ];
        for (ending, room) in endings.iter().flat_map(|ending| [(ending, 600), (ending, 2000)]) {
            let short = abridge_reply(&format!("First words.\n{body}\n{ending}"), room);
            let parts = ["First words.", "Redis", "Postgres", "Files", "Which do you want?"];
            assert!(parts.iter().all(|part| short.contains(part)), "{short}");
            assert!(short.chars().count() <= room + 20, "{} for {room}", short.chars().count());
        }
    }

    #[test]
    fn a_list_with_no_question_is_abridged_as_any_text_is() {
        let text = "A line of the report that says little.\n".repeat(40) + "- One\n- Two";
        assert_eq!(abridge_reply(&text, 600), abridge(&text, 600));
    }
}
