//! A patch as numbered lines, and comments on those lines as one prompt.

use holdfast_protocol::text;
use holdfast_protocol::work::FileDiff;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Hunk,
    Same,
    Added,
    Removed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct DiffLine {
    pub kind: Kind,
    /// In the new file, or for a removed line in the old.
    pub number: u32,
    /// With its `+` or `-`.
    pub text: String,
}

/// The hunks of one file, as text that is safe to show.
pub fn lines(file: &FileDiff) -> Vec<DiffLine> {
    let (mut old, mut new, mut is_in_hunk) = (0, 0, false);
    let mut lines = Vec::new();
    for line in file.patch.lines() {
        let start = |sign: char| {
            line.split(' ')
                .find_map(|word| word.strip_prefix(sign)?.split(',').next()?.parse().ok())
        };
        let (kind, number) = match line.chars().next() {
            Some('@') => {
                (old, new, is_in_hunk) = (start('-').unwrap_or(0), start('+').unwrap_or(0), true);
                (Kind::Hunk, new)
            }
            Some('+') if is_in_hunk => (Kind::Added, new),
            Some('-') if is_in_hunk => (Kind::Removed, old),
            Some(' ') | None if is_in_hunk => (Kind::Same, new),
            first => {
                is_in_hunk &= first == Some('\\');
                continue;
            }
        };
        old += u32::from(matches!(kind, Kind::Same | Kind::Removed));
        new += u32::from(matches!(kind, Kind::Same | Kind::Added));
        lines.push(DiffLine { kind, number, text: text::plain(line).replace('\t', "    ") });
    }
    lines
}

/// `old → new`, or the one path.
pub fn title(file: &FileDiff) -> String {
    let paths: Vec<_> =
        file.old_path.iter().chain([&file.path]).map(|path| text::line(path, 500)).collect();
    paths.join(" → ")
}

/// `+12 −3`.
pub fn size(file: &FileDiff) -> String {
    if file.binary {
        "binary or large".to_owned()
    } else {
        format!("+{} −{}", file.insertions, file.deletions)
    }
}

pub const CUT: &str = "This diff is too large to show whole; use git for the rest.";

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Comment {
    pub path: String,
    pub line: u32,
    /// The line as the diff shows it.
    #[serde(default)]
    pub quote: String,
    pub text: String,
}

pub fn prompt(comments: &[Comment]) -> String {
    let paragraph = |Comment { path, line, quote, text }: &Comment| {
        let side = if quote.starts_with('-') { " (a removed line)" } else { "" };
        let quote = text::line(quote.get(1..).unwrap_or_default(), 200);
        let quote = if quote.is_empty() { quote } else { format!("> {quote}\n") };
        format!("\n\n{}:{line}{side}\n{quote}{}", text::line(path, 500), text.trim())
    };
    format!(
        "I have reviewed your changes. Please address these comments.{}",
        comments.iter().map(paragraph).collect::<String>()
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_numbered_in_their_own_file_and_headers_are_not_taken_for_changes() {
        let patch = "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -7,2 +9,2 @@ fn -1\n same\n--- x\n\\ No newline at end of file\n+\x1b[2Jnew\n".into();
        let file = FileDiff { patch, ..FileDiff::default() };
        let numbered: Vec<_> = lines(&file)
            .into_iter()
            .skip(1)
            .map(|line| format!("{} {}", line.number, line.text))
            .collect();
        assert_eq!(numbered, ["9  same", "8 --- x", "10 +new"]);
    }
}
