//! The tools for a session's turns and diffs, for undoing and for reviewing.

use holdfast_config::McpTool;
use holdfast_protocol::operations::{
    self, AddComment, DeleteComment, ListTurns, MarkReviewed, SendReview, ShowReview,
};
use holdfast_protocol::{Failure, FailureKind};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::tool::{OneSession, Tool};
use crate::client::changes;

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
enum TurnName {
    Number(u32),
    Word(String),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Diff {
    /// An id, a name, or a tmux pane id.
    session: String,
    /// Only the files and their sizes of change.
    #[serde(default)]
    stat: bool,
    /// Only what this turn changed: its number, or "last".
    turn: Option<TurnName>,
    /// Only what has changed since the last review.
    #[serde(default)]
    unreviewed: bool,
}

pub fn diff() -> Tool {
    let about = "Gives all that a session's checkout has changed since it left its \
        base, committed or not; or what one turn changed; or what is new since the last review.";
    Tool::reading("diff", about, |call, args: Diff| {
        let turn = args.turn.map(|turn| match turn {
            TurnName::Number(number) => number.to_string(),
            TurnName::Word(word) => word,
        });
        let scope = changes::scope(turn.as_deref(), args.unreviewed)?;
        let mut diff = call.service.run(&args.session, operations::ShowDiff { scope })?.1;
        diff.files.iter_mut().filter(|_| args.stat).for_each(|file| file.patch.clear());
        Ok(json!(diff))
    })
}

pub fn turns() -> Tool {
    let about =
        "Lists a session's turns, oldest first, each with its request and the size of its change.";
    Tool::reading("turns", about, |call, args: OneSession| {
        Ok(json!(call.service.run(&args.session, ListTurns)?.1))
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Undo {
    /// An id, a name, or a tmux pane id.
    session: String,
    /// Take back every turn from this one on. By default, the last.
    turn: Option<u32>,
    /// Take back the last undo.
    #[serde(default)]
    redo: bool,
    /// Only say what would change.
    #[serde(default)]
    dry_run: bool,
}

pub fn undo() -> Tool {
    let about = "Takes back what turns did to a session's files, index and branch. It refuses \
        while an agent works there, and if later edits overlap.";
    Tool::acting("undo", about, |call, Undo { session, turn, redo, dry_run }| {
        call.steer(&session, operations::Undo { turn, redo, dry_run, expected: None })
    })
    .needing(McpTool::Undo)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Comment {
    /// From the top of the checkout.
    path: String,
    line: u32,
    text: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Review {
    /// An id, a name, or a tmux pane id.
    session: String,
    /// Keep this as a draft.
    comment: Option<Comment>,
    /// The id of a comment to delete.
    delete: Option<String>,
    /// Queue the drafts as one prompt, and mark the changes as reviewed.
    #[serde(default)]
    send: bool,
    /// Only mark the changes as reviewed.
    #[serde(default)]
    done: bool,
}

pub fn review() -> Tool {
    let about = "Lists the review comments on a session's changes, or does one of `comment`, \
        `delete`, `send` and `done`.";
    Tool::acting("review", about, |call, Review { session, comment, delete, send, done }| {
        match (comment, delete, send, done) {
            (None, None, false, false) => {
                let comments = call.service.run(&session, ShowReview::default())?.1.comments;
                Ok(json!({ "comments": comments }))
            }
            (Some(Comment { path, line, text }), None, false, false) => {
                call.steer(&session, AddComment { path, line, text, ..AddComment::default() })
            }
            (None, Some(id), false, false) => call.steer(&session, DeleteComment { id }),
            (None, None, true, false) => call.steer(&session, SendReview::default()),
            (None, None, false, true) => call.steer(&session, MarkReviewed::default()),
            _ => {
                let message = "give at most one of `comment`, `delete`, `send` and `done`";
                Err(Failure::new(FailureKind::Usage, message).into())
            }
        }
    })
    .needing(McpTool::Review)
}
