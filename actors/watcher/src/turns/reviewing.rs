//! Keeping comments, sending them once, and marking what has been reviewed.

use holdfast_checkpoints::review::{StoredComment, prompt};
use holdfast_protocol::operations::{
    AddComment, DeleteComment, ListQueue, MarkReviewed, QueuePrompt, SendComments, SendReview,
    ShowReview, Stored,
};
use holdfast_protocol::queue::{MAX_PROMPT_BYTES, QueuedPrompt};
use holdfast_protocol::review::{Comment, Review, Reviewed};
use holdfast_protocol::session::{SessionId, short_hash};
use holdfast_protocol::{Failure, FailureKind, crash, text};

use super::keeper::{Keeper, Who};
use super::keepers::{Keepers, Locked};

/// The session's keeper, once it is known of each comment whether a crash let it reach the queue.
async fn open(keepers: &Keepers, id: &SessionId) -> Result<(Who, Locked), Failure> {
    let (who, mut keeper) = keepers.of_session(id).await?;
    let is_unsettled = |comment: &StoredComment| comment.prompt.is_some() && !comment.is_sent;
    if comments(&keeper, &who).iter().any(is_unsettled) {
        let (all, none) = (ListQueue { session: None }, SessionId::default());
        let queue = keepers.shared.actors.change(&none, |it| it.list_queue(all)).await?.value;
        let place = keeper.claim(&who);
        let (series, mut was_queued) = (&mut keeper.ledger.series[place], false);
        for comment in series.review.comments.iter_mut().filter(|it| is_unsettled(it)) {
            comment.prompt.take_if(|id| queue.iter().all(|prompt| prompt.id != *id));
            comment.is_sent = comment.prompt.is_some();
            was_queued |= comment.is_sent;
        }
        series.mark_reviewed(series.review.sending_mark.filter(|_| was_queued));
        keeper.commit().await?;
    }
    Ok((who, keeper))
}

fn comments(keeper: &Keeper, who: &Who) -> Vec<StoredComment> {
    keeper.series(who).map(|series| series.review.comments.clone()).unwrap_or_default()
}

async fn locate(
    keeper: &mut Keeper,
    comments: &[StoredComment],
    checkpoint: Option<u64>,
) -> Result<Vec<Comment>, Failure> {
    if comments.is_empty() {
        return Ok(Vec::new());
    }
    // A file that has been renamed is found between checkpoints.
    if checkpoint.is_none() && comments.iter().any(|it| !keeper.root.join(&it.path).exists()) {
        let _ = keeper.take(None).await;
    }
    let access = keeper.checkpoints.access().await?;
    keeper.checkpoints.locate(&access, comments, checkpoint).await
}

pub async fn show(keepers: &Keepers, id: &SessionId, asked: ShowReview) -> Result<Review, Failure> {
    let (who, mut keeper) = open(keepers, id).await?;
    let stored = comments(&keeper, &who);
    let mut review = Review::default();
    if let Some(seen) = asked.checkpoint.filter(|_| keeper.shared.settings().enabled) {
        let now = keeper.take(None).await?;
        review.outdated = keeper.checkpoints.differ(seen, now).await.unwrap_or(true);
    }
    review.comments = locate(&mut keeper, &stored, asked.checkpoint).await?;
    // The agent will look for each line in the files as they are now.
    let drafts: Vec<_> = stored.into_iter().filter(|comment| !comment.is_sent).collect();
    let drafts = match review.outdated {
        true => locate(&mut keeper, &drafts, None).await?,
        false => review.comments.iter().filter(|comment| !comment.sent).cloned().collect(),
    };
    review.prompt = (!drafts.is_empty()).then(|| prompt(&drafts));
    Ok(review)
}

/// Adds a draft to the ledger, which has yet to be saved.
async fn keep(keeper: &mut Keeper, who: &Who, new: AddComment) -> Result<StoredComment, Failure> {
    let (access, replaced) = (keeper.checkpoints.access().await?, new.replaces.clone());
    let comment = keeper.checkpoints.anchor(&access, new).await?;
    let place = keeper.claim(who);
    let review = &mut keeper.ledger.series[place].review;
    review.comments.retain(|old| old.is_sent || Some(&old.id) != replaced.as_ref());
    review.add(StoredComment { conversation: who.conversation.clone(), ..comment })
}

pub async fn add(keepers: &Keepers, id: &SessionId, new: AddComment) -> Result<Comment, Failure> {
    let (who, mut keeper) = open(keepers, id).await?;
    let checkpoint = new.checkpoint;
    if checkpoint.is_none() && keeper.shared.settings().enabled {
        keeper.take(None).await?;
    }
    let comment = keep(&mut keeper, &who, new).await?;
    keeper.commit().await?;
    Ok(locate(&mut keeper, &[comment], checkpoint).await?.pop().unwrap_or_default())
}

pub async fn delete(
    keepers: &Keepers,
    id: &SessionId,
    DeleteComment { id: wanted }: DeleteComment,
) -> Result<Comment, Failure> {
    let (who, mut keeper) = open(keepers, id).await?;
    let found = comments(&keeper, &who).into_iter().find(|comment| comment.id == wanted);
    let found = found.ok_or_else(|| {
        let message = format!("it has no comment with the id {:?}", text::line(&wanted, 100));
        Failure::new(FailureKind::NotFound, message)
    })?;
    let located = locate(&mut keeper, &[found], None).await?.pop().unwrap_or_default();
    let place = keeper.claim(&who);
    keeper.ledger.series[place].review.comments.retain(|comment| comment.id != wanted);
    keeper.commit().await.and(Ok(located))
}

/// The checkpoint that the user has seen, or with none, a new one.
async fn seen(keeper: &mut Keeper, checkpoint: Option<u64>) -> Result<Option<u64>, Failure> {
    match checkpoint {
        Some(number) => Ok(keeper.checkpoints.at_or_before(number)),
        None => keeper.take(None).await.map(Some),
    }
}

pub async fn mark(
    keepers: &Keepers,
    id: &SessionId,
    asked: MarkReviewed,
) -> Result<Reviewed, Failure> {
    keepers.shared.check_enabled()?;
    let (who, mut keeper) = open(keepers, id).await?;
    let seen = seen(&mut keeper, asked.checkpoint).await?;
    let place = keeper.claim(&who);
    keeper.ledger.series[place].mark_reviewed(seen);
    keeper.commit().await?;
    keeper.tell_row(&who).await;
    Ok(Reviewed { marked: true, ..Reviewed::default() })
}

/// Queues drafts as the prompt `id`, and marks the changes up to `seen` as reviewed. The drafts
/// name that prompt first, so that a crash cannot have them sent twice.
async fn queue(
    keeper: &mut Keeper,
    who: &Who,
    drafts: &[StoredComment],
    (id, text): (String, Option<String>),
    seen: Option<u64>,
) -> Result<Stored<QueuedPrompt>, Failure> {
    let text = match text {
        Some(text) => text,
        None => prompt(&locate(keeper, drafts, None).await?),
    };
    if text.len() > MAX_PROMPT_BYTES {
        let message =
            format!("the comments come to more than the {MAX_PROMPT_BYTES} bytes of a prompt");
        return Err(Failure::new(FailureKind::Usage, message));
    }
    let place = keeper.claim(who);
    let set = |keeper: &mut Keeper, prompt: Option<&String>, is_sent: bool| {
        let all = keeper.ledger.series[place].review.comments.iter_mut();
        let own = all.filter(|comment| drafts.iter().any(|draft| draft.id == comment.id));
        own.for_each(|comment| (comment.prompt, comment.is_sent) = (prompt.cloned(), is_sent));
    };
    set(keeper, Some(&id), false);
    keeper.ledger.series[place].review.sending_mark = seen;
    keeper.commit().await?;
    crash::point("review-named");
    let prompt = QueuePrompt { id: id.clone(), text, images: Vec::new() };
    let actors = &keeper.shared.actors;
    let queued = actors.change(&who.id, |it| it.queue_prompt(prompt, Vec::new(), None)).await?;
    crash::point("review-queued");
    // If the store has failed, the queue is asked again later whether it still has the prompt.
    set(keeper, Some(&id), queued.durable);
    keeper.ledger.series[place].mark_reviewed(seen);
    keeper.commit().await?;
    keeper.tell_row(who).await;
    Ok(queued)
}

pub async fn send(
    keepers: &Keepers,
    id: &SessionId,
    asked: SendReview,
) -> Result<Reviewed, Failure> {
    let (who, mut keeper) = open(keepers, id).await?;
    let mut drafts = comments(&keeper, &who);
    drafts.retain(|it| !it.is_sent && asked.only.as_ref().is_none_or(|only| only.contains(&it.id)));
    if drafts.is_empty() {
        return Ok(Reviewed::default());
    }
    // The agent may begin as soon as it has the prompt, so what was reviewed is fixed first.
    let marked = keeper.shared.settings().enabled;
    let seen = if marked { seen(&mut keeper, asked.checkpoint).await? } else { None };
    let id = short_hash(&holdfast_wire::new_ticket().to_string());
    let queued = queue(&mut keeper, &who, &drafts, (id, asked.text), seen).await?;
    Ok(Reviewed { sent: drafts.len() as u32, prompt: Some(queued.value), marked })
}

pub async fn send_new(
    keepers: &Keepers,
    id: &SessionId,
    SendComments { comments: new, id: key }: SendComments,
) -> Result<Stored<QueuedPrompt>, Failure> {
    let (who, mut keeper) = open(keepers, id).await?;
    let mut own = comments(&keeper, &who);
    own.retain(|comment| comment.prompt.as_ref() == Some(&key));
    if !own.is_empty() {
        return queue(&mut keeper, &who, &own, (key, None), None).await;
    }
    let (before, seen) = (keeper.ledger.clone(), keeper.take(None).await.ok());
    let sending = async {
        for comment in new {
            own.push(keep(&mut keeper, &who, comment).await?);
        }
        queue(&mut keeper, &who, &own, (key, None), seen).await
    };
    let queued = sending.await;
    if queued.is_err() {
        // The caller still has them, and would add them again.
        keeper.ledger = before;
        keeper.save().await?;
    }
    queued
}
