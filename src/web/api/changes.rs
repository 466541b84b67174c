//! The handlers for a session's turns, its diffs and their comments.

use axum::extract::{Path, State};
use holdfast_protocol::operations::{AddComment, ListTurns, SendComments, ShowDiff, ShowReview};
use holdfast_protocol::work::Git;
use serde::Deserialize;
use serde_json::json;

use super::calls::{Body, Parameters, Reply, Shared, usage};
use super::steering::with_message;
use crate::client::changes;
use crate::client::queue::{self, Queued};
use crate::present::{diff, turns};

pub async fn turns(State(api): Shared, Path(session): Path<String>) -> Reply {
    api.call(move |service| {
        let listed = service.run(&session, ListTurns)?.1;
        let mut reply = json!(listed);
        reply["remark"] = json!(turns::remark(&listed));
        for (place, turn) in listed.turns.iter().enumerate() {
            reply["turns"][place]["change"] = json!(turns::change(turn));
            reply["turns"][place]["marks"] = json!(turns::marks(turn));
        }
        Ok(reply)
    })
    .await
}

#[derive(Deserialize)]
pub struct Scope {
    turn: Option<String>,
    #[serde(default)]
    unreviewed: bool,
    #[serde(default)]
    keep_unread: bool,
}

pub async fn show_diff(
    State(api): Shared,
    Path(session): Path<String>,
    parameters: Parameters<Scope>,
) -> Reply {
    let Scope { turn, unreviewed, keep_unread } = parameters?.0;
    let scope = changes::scope(turn.as_deref(), unreviewed)?;
    api.call(move |service| {
        let changes = match keep_unread {
            true => service.run(&session, ShowDiff { scope })?.1,
            false => changes::read_diff(service, &session, scope)?,
        };
        let Git { files, insertions, deletions, .. } = changes.git;
        Ok(json!({
            "summary": diff::summary(&changes),
            "note": changes.cut.then_some(diff::CUT),
            "scope": changes.scope,
            "turn": changes.turn,
            "size": turns::size(files, insertions, deletions),
            "counts": { "files": files, "insertions": insertions, "deletions": deletions },
            "checkpoint": changes.checkpoint,
            "files": diff::shown(&changes),
        }))
    })
    .await
}

pub async fn review(
    State(api): Shared,
    Path(session): Path<String>,
    parameters: Parameters<ShowReview>,
) -> Reply {
    let asked = parameters?.0;
    api.call(move |service| {
        let review = service.run(&session, asked)?.1;
        let mut reply = json!(review);
        for (place, comment) in review.comments.iter().enumerate() {
            reply["comments"][place]["label"] = json!(turns::state(comment));
        }
        Ok(reply)
    })
    .await
}

#[derive(Deserialize)]
pub struct Commenting {
    comments: Vec<AddComment>,
    id: Option<String>,
}

pub async fn send_comments(
    State(api): Shared,
    Path(session): Path<String>,
    body: Body<Commenting>,
) -> Reply {
    let Commenting { mut comments, id } = body?.0;
    if comments.is_empty() {
        return Err(usage("there are no comments"));
    }
    // With a quote, a comment is taken even if its line cannot be found.
    comments.iter_mut().for_each(|comment| _ = comment.quote.get_or_insert_default());
    api.call(move |service| {
        let (row, id) = (service.target(&session)?, id.unwrap_or_else(queue::new_id));
        let queued = service.run(row.id.as_str(), SendComments { comments, id })?.1;
        Ok(with_message(&Queued::of(queued)))
    })
    .await
}
