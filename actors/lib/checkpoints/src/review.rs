//! Comments on lines: keeping them, following their lines, and wording them as a prompt.

mod following;

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use holdfast_protocol::operations::AddComment;
use holdfast_protocol::review::{Comment, CommentState, MAX_COMMENT_BYTES, MAX_COMMENTS};
use holdfast_protocol::{Failure, FailureKind, text};
use holdfast_runtime::task::blocking;
use serde::{Deserialize, Serialize};

use self::following::follow;
use crate::access::Access;
use crate::checkpoints::Checkpoints;
use crate::disk::Disk;
use crate::state::Id;

/// How much of a line is quoted.
const QUOTED_CHARS: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StoredReview {
    /// The checkpoint up to which the changes have been reviewed.
    pub mark: Option<u64>,
    /// Where the mark goes once the comments that are being sent have reached the queue.
    pub sending_mark: Option<u64>,
    pub comments: Vec<StoredComment>,
    pub last_id: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StoredComment {
    pub id: String,
    pub path: String,
    /// Its line in `content`, or in the old file if that line was removed.
    pub line: u32,
    pub text: String,
    pub quote: String,
    pub is_on_removed_line: bool,
    /// The id of the file's content when it was written, and a checkpoint from that time.
    pub content: Option<String>,
    pub checkpoint: Option<u64>,
    pub conversation: Option<String>,
    /// The id of the prompt that has it. Until `is_sent`, the queue may not have that prompt.
    pub prompt: Option<String>,
    pub is_sent: bool,
}

fn usage(message: String) -> Failure {
    Failure::new(FailureKind::Usage, message)
}

impl StoredReview {
    /// Gives the comment its id.
    pub fn add(&mut self, comment: StoredComment) -> Result<StoredComment, Failure> {
        if self.comments.len() >= MAX_COMMENTS {
            let oldest = self.comments.iter().position(|it| it.is_sent).ok_or_else(|| {
                usage(format!("there are {MAX_COMMENTS} drafts, which is the limit; send them"))
            })?;
            self.comments.remove(oldest);
        }
        self.last_id += 1;
        let comment = StoredComment { id: self.last_id.to_string(), ..comment };
        self.comments.push(comment.clone());
        Ok(comment)
    }
}

impl Checkpoints {
    /// The contents of files at a checkpoint, or with none, as they are now.
    async fn contents(
        &self,
        access: &Access,
        paths: Vec<String>,
        checkpoint: Option<u64>,
    ) -> Result<HashMap<String, Vec<u8>>, Failure> {
        let checkpoint = checkpoint.filter(|number| self.at_or_before(*number) == Some(*number));
        let mut ids = HashMap::new();
        if let Some(number) = checkpoint.filter(|_| !paths.is_empty()) {
            let listing = self.listing_at(number).await?;
            let id =
                |path: &String| Some((path.clone(), listing.get(path.as_bytes())?.file?.id()?));
            ids.extend(paths.iter().filter_map(id));
        }
        let stored = access.read(&Vec::from_iter(ids.values().copied())).await?;
        let (root, is_sha256) = (access.layout().root.clone(), access.private.is_sha256());
        blocking(move || {
            let mut disk = Disk::open(&root).map_err(Failure::failed)?;
            let content = |path: String| {
                let id = ids.get(&path).copied();
                if let Some(content) = id.and_then(|id| stored.get(&id)) {
                    return Some((path, content.clone()));
                }
                // A file that has not changed yet may be only on the disk.
                let (file, content) = disk.read(path.as_bytes(), is_sha256).ok()?;
                (checkpoint.is_none() || file.id() == id).then_some((path, content))
            };
            Ok(paths.into_iter().filter_map(content).collect())
        })
        .await
    }

    /// Checks a new comment, and keeps the content that it is about. It has no id yet.
    pub async fn anchor(&self, access: &Access, new: AddComment) -> Result<StoredComment, Failure> {
        let AddComment { path, line, quote, checkpoint, .. } = new;
        let text = text::block(&new.text, usize::MAX);
        if text.is_empty() || text.len() > MAX_COMMENT_BYTES {
            return Err(usage(format!("a comment has 1 to {MAX_COMMENT_BYTES} bytes of text")));
        }
        let whole = access.layout().root.join(&path);
        let inside = whole.strip_prefix(&access.layout().root).map(|it| it.components().collect());
        let path = inside.map_or(path, |it: std::path::PathBuf| it.to_string_lossy().into_owned());
        let path = path.strip_prefix("./").unwrap_or(&path).to_owned();
        let ignored =
            access.private.git.output(&["check-ignore", "--quiet", "--", &path], &[]).await?;
        let is_secret = ignored.code == Some(0)
            || access
                .private
                .secrets_among(&[path.as_bytes()])
                .await
                .is_ok_and(|it| !it.is_empty());
        let mut content =
            self.contents(access, vec![path.clone()], checkpoint).await?.remove(&path);
        let is_on_removed_line = quote.as_ref().is_some_and(|quote| quote.starts_with('-'));
        let found = content.as_deref().map(text::decode).map(|all| {
            let found = all.lines().nth((line as usize).wrapping_sub(1)).map(str::to_owned);
            found.ok_or(all.lines().count())
        });
        let shown_path = text::line(&path, 500);
        let quote = match (found, quote) {
            (Some(Ok(found)), _) if !is_on_removed_line => found,
            (_, Some(quote)) => {
                content.take_if(|_| !is_on_removed_line);
                quote.get(1..).unwrap_or_default().to_owned()
            }
            (Some(found), None) => {
                let count = found.err().unwrap_or_default();
                return Err(usage(format!("{shown_path} has no line {line}; it has {count}")));
            }
            (None, None) => {
                let message = format!(
                    "the checkout has no file {shown_path} that can be read; a path starts at its top"
                );
                return Err(Failure::new(FailureKind::NotFound, message));
            }
        };
        let content = content.filter(|_| !is_secret);
        access.objects.write(content.as_slice()).await?;
        Ok(StoredComment {
            path,
            line,
            text,
            quote: text::line(&quote, QUOTED_CHARS),
            is_on_removed_line,
            content: content.map(|content| access.id_of(&content).to_string()),
            checkpoint: checkpoint.or(self.last()),
            ..StoredComment::default()
        })
    }

    /// Each comment at the place that its line has at a checkpoint, or with none, now.
    pub async fn locate(
        &self,
        access: &Access,
        comments: &[StoredComment],
        checkpoint: Option<u64>,
    ) -> Result<Vec<Comment>, Failure> {
        let paths = |all: &[StoredComment]| all.iter().map(|it| it.path.clone()).collect();
        let mut comments = comments.to_vec();
        let mut files = self.contents(access, paths(&comments), checkpoint).await?;
        let mut diffs = HashMap::new();
        for comment in comments.iter_mut().filter(|it| !files.contains_key(&it.path)) {
            let from = comment.checkpoint.and_then(|number| self.at_or_before(number));
            let Some((from, to)) = from.zip(checkpoint.or(self.last())) else { continue };
            if let Entry::Vacant(place) = diffs.entry(from) {
                place.insert(self.diff(access, [from, to], false).await.unwrap_or_default());
            }
            let mut changed = diffs[&from].files.iter();
            let renamed = changed.find(|file| file.old_path.as_ref() == Some(&comment.path));
            comment.path = renamed.map_or(&comment.path, |file| &file.path).clone();
        }
        if !diffs.is_empty() {
            files = self.contents(access, paths(&comments), checkpoint).await?;
        }
        let content_id = |comment: &StoredComment| Id::parse(comment.content.as_ref()?);
        let anchors = access.read(&Vec::from_iter(comments.iter().filter_map(content_id))).await?;
        let place = move |comment: StoredComment| {
            let old = content_id(&comment).and_then(|id| anchors.get(&id));
            let old = old.map(|bytes| text::decode(bytes));
            let new = files.get(&comment.path).map(|bytes| text::decode(bytes)).unwrap_or_default();
            let (line, has_changed) = match old {
                old if comment.is_on_removed_line => {
                    let is_it = |line: &&str| text::line(line, QUOTED_CHARS) == comment.quote;
                    let count = |all: &str| all.lines().filter(is_it).count();
                    (comment.line, count(&new) > count(&old.unwrap_or_default()))
                }
                Some(old) => follow(&old, &new, comment.line),
                None => (comment.line, false),
            };
            let state = match (has_changed, comment.is_sent) {
                (true, _) => CommentState::Changed,
                (false, true) => CommentState::Sent,
                (false, false) => CommentState::Draft,
            };
            let StoredComment { id, path, text, quote, is_sent: sent, .. } = comment;
            Comment {
                id,
                path,
                line,
                text,
                state,
                sent,
                quote,
                removed: comment.is_on_removed_line,
            }
        };
        Ok(blocking(move || comments.into_iter().map(place).collect()).await)
    }
}

pub fn prompt<'a>(comments: impl IntoIterator<Item = &'a Comment>) -> String {
    let paragraph = |Comment { path, line, quote, text, state, removed, .. }: &Comment| {
        let side = match (removed, state) {
            (true, _) => " (a removed line)",
            (false, CommentState::Changed) => " (as the line was before)",
            (false, _) => "",
        };
        let quote = if quote.is_empty() { String::new() } else { format!("> {quote}\n") };
        format!("\n\n{}:{line}{side}\n{quote}{text}", text::line(path, 500))
    };
    let paragraphs: String = comments.into_iter().map(paragraph).collect();
    format!("I have reviewed your changes. Please address these comments.{paragraphs}")
}
