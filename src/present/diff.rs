//! A patch as numbered lines.

mod line;
mod marking;

use holdfast_protocol::text;
use holdfast_protocol::work::{Diff, DiffScope, FileDiff, Git};
use serde::Serialize;

pub use self::line::{DiffLine, Kind, Part};
use super::{turns, words};

/// The hunks of one file, as text that is safe to show.
fn lines(file: &FileDiff) -> Vec<DiffLine> {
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
        // A reviewer must see an escape sequence that a change adds.
        let text = text::plain(&line.replace('\x1b', "␛")).replace('\t', "    ");
        lines.push(DiffLine { kind, number, text, parts: Vec::new() });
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

/// What has happened to a file that its lines do not show, from the header of its patch.
fn nature(file: &FileDiff) -> Option<&'static str> {
    file.patch.lines().take_while(|line| !line.starts_with("@@")).find_map(|line| match line {
        "new file mode 120000" => Some("new link"),
        "new mode 100755" => Some("now executable"),
        "new mode 100644" => Some("not executable"),
        _ if line.starts_with("new file mode ") => Some("new"),
        _ if line.starts_with("deleted file mode ") => Some("deleted"),
        _ => None,
    })
}

pub const CUT: &str = "This diff is too large to show whole; use git for the rest.";

/// What a diff shows, in one line.
pub fn summary(diff: &Diff) -> String {
    let Git { files, insertions, deletions, .. } = diff.git;
    let size = turns::size(files, insertions, deletions);
    match (&diff.turn, diff.scope) {
        (Some(turn), _) => {
            let parts =
                [format!("turn {}", turn.number), size, turns::marks(turn), turns::request(turn)];
            parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ")
        }
        (None, Some(DiffScope::Unreviewed)) if files == 0 => {
            "nothing new since the last review".into()
        }
        (None, Some(DiffScope::Unreviewed)) => format!("new since the last review · {size}"),
        (None, _) => words::checkout(&diff.git),
    }
}

/// One file of a diff, as the boards show it.
#[derive(Clone, Debug, Serialize)]
pub struct ShownFile {
    pub title: String,
    pub path: String,
    pub size: String,
    pub nature: Option<&'static str>,
    pub lines: Vec<DiffLine>,
}

/// Each file's lines, with their syntax and their changed words marked.
pub fn shown(diff: &Diff) -> Vec<ShownFile> {
    let mut room = marking::MAX_MARKED_BYTES;
    let show = |file: &FileDiff| {
        let mut lines = lines(file);
        marking::mark(&file.path, &mut lines, &mut room);
        let (path, nature) = (file.path.clone(), nature(file));
        ShownFile { title: title(file), path, size: size(file), nature, lines }
    };
    diff.files.iter().map(show).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_is_new_deleted_or_has_another_mode_says_so() {
        for (header, wanted) in [
            ("new file mode 100644", Some("new")),
            ("new file mode 120000", Some("new link")),
            ("deleted file mode 100755", Some("deleted")),
            ("old mode 100644\nnew mode 100755", Some("now executable")),
            ("index 1..2 100644\n@@ -1 +1 @@\nnew file mode 100644", None),
        ] {
            let patch = format!("diff --git a/a b/a\n{header}\n");
            assert_eq!(nature(&FileDiff { patch, ..FileDiff::default() }), wanted);
        }
    }

    #[test]
    fn lines_are_numbered_in_their_own_file_and_headers_are_not_taken_for_changes() {
        let patch = "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -7,2 +9,2 @@ fn -1\n same\n--- x\n\\ No newline at end of file\n+\x1b[2Jnew\n".into();
        let file = FileDiff { patch, ..FileDiff::default() };
        let numbered: Vec<_> = lines(&file)
            .into_iter()
            .skip(1)
            .map(|line| format!("{} {}", line.number, line.text))
            .collect();
        assert_eq!(numbered, ["9  same", "8 --- x", "10 +␛[2Jnew"]);
    }
}
