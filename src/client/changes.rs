//! A session's diffs, the review of them, and taking turns back.

use holdfast_protocol::operations::{
    AddComment, DeleteComment, MarkRead, MarkReviewed, SendReview, ShowDiff, Undo,
};
use holdfast_protocol::work::{Diff, DiffScope};
use holdfast_protocol::{Failure, FailureKind, text};

use super::service::Service;
use super::steering::Worded;
use crate::present::{turns, words};

/// The scope that a turn, which is a number or `last`, and the flag for unreviewed changes ask for.
pub fn scope(turn: Option<&str>, is_unreviewed: bool) -> Result<DiffScope, Failure> {
    let usage = |message: String| Failure::new(FailureKind::Usage, message);
    match (turn, is_unreviewed) {
        (None, false) => Ok(DiffScope::All),
        (None, true) => Ok(DiffScope::Unreviewed),
        (Some(_), true) => Err(usage("ask for a turn or for what is unreviewed, not both".into())),
        (Some("last"), _) => Ok(DiffScope::LastTurn),
        (Some(word), _) => word.parse().map(DiffScope::Turn).map_err(|_| {
            usage(format!("a turn is a number or `last`, and not {:?}", text::line(word, 40)))
        }),
    }
}

/// A diff for a person, who has then read the session.
pub fn read_diff(service: &Service, session: &str, scope: DiffScope) -> anyhow::Result<Diff> {
    let (row, diff) = service.run(session, ShowDiff { scope })?;
    if row.unread && !row.stale {
        // The diff is worth having even if its session has just ended.
        let _ = service.run(row.id.as_str(), MarkRead);
    }
    Ok(diff)
}

impl Worded for Undo {
    const NEEDS_SURE_TARGET: bool = true;

    fn sentence(&self, name: &str, reply: &Self::Reply) -> Result<String, String> {
        Ok(turns::undone(name, self, reply))
    }
}

impl Worded for AddComment {
    fn sentence(&self, _: &str, reply: &Self::Reply) -> Result<String, String> {
        Ok(format!("kept comment {} on {} as a draft", reply.id, turns::place(reply)))
    }
}

impl Worded for DeleteComment {
    fn sentence(&self, _: &str, reply: &Self::Reply) -> Result<String, String> {
        Ok(format!("deleted comment {} on {}", reply.id, turns::place(reply)))
    }
}

impl Worded for MarkReviewed {
    fn sentence(&self, name: &str, _: &Self::Reply) -> Result<String, String> {
        Ok(format!("marked the changes of {name} as reviewed"))
    }
}

impl Worded for SendReview {
    const NEEDS_SURE_TARGET: bool = true;

    fn sentence(&self, name: &str, reply: &Self::Reply) -> Result<String, String> {
        let Some(prompt) = &reply.prompt else {
            return Ok(format!("{name} has no draft comments, so nothing was sent or marked"));
        };
        let marked = if reply.marked { ", and marked its changes as reviewed" } else { "" };
        let comments = words::count(reply.sent as usize, "comment");
        Ok(format!("queued {comments} for {name} as {}{marked}", prompt.id))
    }
}
