//! Turns, undos and comments in words.

use holdfast_git::refusing::listed;
use holdfast_protocol::operations::Undo;
use holdfast_protocol::review::{Comment, CommentState};
use holdfast_protocol::text;
use holdfast_protocol::turns::{Turn, Turns, Undone, numbered};

use super::words::count;

/// `2 files +12 −3`.
pub fn size(files: u32, insertions: u32, deletions: u32) -> String {
    match (files, insertions, deletions) {
        (0, ..) => "no files".to_owned(),
        (_, 0, 0) => count(files as usize, "file"),
        _ => format!("{} +{insertions} −{deletions}", count(files as usize, "file")),
    }
}

pub fn change(turn: &Turn) -> String {
    if turn.running { "running".into() } else { size(turn.files, turn.insertions, turn.deletions) }
}

/// What is unusual about a turn.
pub fn marks(turn: &Turn) -> String {
    let marks = [
        (turn.undone, "undone"),
        (!turn.discarded.is_empty(), "discarded work"),
        (turn.shared, "shared"),
        (turn.late, "may be late"),
        (turn.error.is_some(), "no checkpoint"),
    ];
    marks.iter().filter(|(holds, _)| *holds).map(|(_, word)| *word).collect::<Vec<_>>().join(", ")
}

pub fn request(turn: &Turn) -> String {
    text::line(turn.request.as_deref().unwrap_or_default(), 200)
}

/// What a list of turns does not show by itself.
pub fn remark(Turns { turns, dropped }: &Turns) -> Option<String> {
    let limit = "to stay within a limit on checkpoints";
    match dropped {
        0 => turns.is_empty().then(|| "Holdfast has seen no turn of it in this checkout.".into()),
        1 => Some(format!("An earlier turn was dropped {limit}.")),
        _ => Some(format!("{dropped} earlier turns were dropped {limit}.")),
    }
}

/// What an undo has done or would do, and then a line for each thing to know about it.
pub fn undone(name: &str, asked: &Undo, undone: &Undone) -> String {
    let verb = match (asked.redo, asked.dry_run) {
        (false, false) => "took back",
        (false, true) => "This takes back",
        (true, false) => "brought back",
        (true, true) => "This brings back",
    };
    let files = match undone.files.is_empty() {
        true => "no file changes".to_owned(),
        false => listed(&undone.files),
    };
    let mut lines = vec![format!("{verb} {} of {name}: {files}", numbered(&undone.turns))];
    if !undone.staged.is_empty() {
        lines.push(format!("the index changes for {}", listed(&undone.staged)));
    }
    if !undone.skipped.is_empty() {
        let why = "checkpoints do not cover what is ignored, encrypted or over 8 MiB";
        lines.push(format!("not taken back: {}; {why}", listed(&undone.skipped)));
    }
    lines.extend(undone.notes.iter().map(|note| text::line(note, 1000)));
    lines.join("\n")
}

/// `src/a.rs:12`.
pub fn place(comment: &Comment) -> String {
    let side = if comment.removed { " (a removed line)" } else { "" };
    format!("{}:{}{side}", text::line(&comment.path, 500), comment.line)
}

/// A comment's state, for people.
pub fn state(comment: &Comment) -> &'static str {
    match (comment.state, comment.sent) {
        (CommentState::Draft, _) => "draft",
        (CommentState::Sent, _) if comment.removed => "sent, line still removed",
        (CommentState::Sent, _) => "sent, line unchanged",
        (CommentState::Changed, true) => "sent, line changed",
        (CommentState::Changed, false) => "draft, line changed",
    }
}
