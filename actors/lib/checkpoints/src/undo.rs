//! Reversing the changes between checkpoints, and nothing else.
//!
//! A plan is worked out from a fresh checkpoint, and refused unless all of it can be done. The state
//! that it leads to is then logged as a checkpoint of its own, before any file is touched. Carrying
//! it out can be repeated, so after a kill those two checkpoints are all that is needed to finish.

mod applying;
mod branch;
mod merging;
mod obstacles;
mod vanished;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use holdfast_git::refusing::listed;
use holdfast_protocol::Failure;
use jiff::Timestamp;

use self::merging::Merger;
use self::vanished::Vanished;
use crate::access::Access;
use crate::checkpoints::Checkpoints;
use crate::disk::Disk;
use crate::failures::refusal;
use crate::listing::Listing;
use crate::objects;
use crate::state::{Changes, Delta, File, Name, shown};

/// Changes to reverse, and the checkpoints before and after them.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub before: u64,
    pub after: u64,
    /// When they began, if they are a turn's. An undo makes no commits of its own.
    pub at: Option<Timestamp>,
}

pub struct Plan {
    delta: Delta,
    /// The results of merges, which no git folder has yet.
    contents: Vec<Vec<u8>>,
    /// The files that cannot be taken back, since checkpoints do not cover them.
    pub skipped: Vec<String>,
    /// What becomes of commits and branches.
    pub notes: Vec<String>,
    /// Where the user may find an ignored file that has vanished.
    pub hints: Vec<String>,
}

impl Plan {
    /// The files that are written or deleted.
    pub fn files(&self) -> Vec<String> {
        self.delta.files.keys().filter(|name| !name.ends_with(b"/")).map(|it| shown(it)).collect()
    }

    /// The other files whose staged version changes.
    pub fn staged(&self) -> Vec<String> {
        let names = self.delta.staged.keys().filter(|name| !self.delta.files.contains_key(*name));
        names.map(|name| shown(name)).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.delta.is_empty()
    }
}

/// The version that each path has come to so far, where that is not the listing's.
struct Targets<T>(BTreeMap<Name, Option<T>>);

impl<T: Clone + PartialEq> Targets<T> {
    fn get(&self, name: &Name, listed: Option<T>) -> Option<T> {
        self.0.get(name).cloned().unwrap_or(listed)
    }

    fn into_changes(self, listed: impl Fn(&Name) -> Option<T>) -> Changes<T> {
        let changes = self.0.into_iter().map(|(name, target)| ([listed(&name), target], name));
        changes.filter(|([old, new], _)| old != new).map(|(sides, name)| (name, sides)).collect()
    }
}

impl Checkpoints {
    /// Works out how to reverse these spans, which come oldest first, from the last checkpoint.
    pub async fn plan(&self, access: &Access, spans: &[Span]) -> Result<Plan, Failure> {
        let now: Listing = self.listing_at(self.last().unwrap_or(0)).await?;
        if let Some(operation) = &now.head.operation {
            return Err(refusal(format!("a {operation} is under way; finish or abort that first")));
        }
        let file_now = |name: &Name| now.get(name).and_then(|entry| entry.file);
        let staged_now = |name: &Name| now.get(name).and_then(|entry| entry.staged.clone());
        let (mut files, mut staged) = (Targets(BTreeMap::new()), Targets(BTreeMap::new()));
        let (mut merger, mut head, mut notes) = (Merger::new(access), now.head.clone(), Vec::new());
        let (mut skipped, mut overlaps) = (BTreeSet::new(), BTreeSet::new());
        let mut vanished = Vanished::default();
        let (mut disk, mut undone_move) =
            (Disk::open(&access.layout().root).map_err(Failure::failed)?, None);
        for span in spans.iter().rev() {
            let delta = self.between(span.before, span.after).await?;
            undone_move = delta.moved.clone().filter(|_| span.at.is_none());
            if let Some(operation) = &delta.head[0].operation {
                let why = format!(
                    "it began in the middle of a {operation}, which cannot be brought back"
                );
                return Err(refusal(why));
            }
            notes.extend(branch::reverse(access, &delta.head, span.at, &mut head).await?);
            for (name, sides @ [old, new]) in &delta.files {
                let current = files.get(name, file_now(name));
                if ![*old, *new, current].into_iter().all(File::is_covered) {
                    vanished.note(name, *old, current);
                    // A file that has merely come to be ignored is as it was.
                    let is_sha256 = access.private.is_sha256();
                    let mut is_intact =
                        || disk.read(name, is_sha256).is_ok_and(|it| Some(it.0) == *old);
                    if is_worth_naming(*sides, current) && !is_intact() {
                        skipped.insert(shown(name));
                    }
                    continue;
                }
                match merger.file(*new, current, *old).await? {
                    Some(target) => drop(files.0.insert(name.clone(), target)),
                    None => drop(overlaps.insert(shown(name))),
                }
            }
            for (name, [old, new]) in &delta.staged {
                let current = staged.get(name, staged_now(name));
                match merger.staged(new, current, old).await? {
                    Some(target) => drop(staged.0.insert(name.clone(), target)),
                    None => drop(overlaps.insert(shown(name))),
                }
            }
        }
        let (mut files, staged) = (files.into_changes(file_now), staged.into_changes(staged_now));
        obstacles::spare_files_from_folders(&now, &mut files);
        let head = [now.head.clone(), head];
        let moved = branch::other_branch(access, &head, undone_move).await?;
        notes.extend(branch::notes(&head, moved.as_ref(), spans.iter().all(|it| it.at.is_none())));
        let delta = Delta { files, staged, head, moved };
        overlaps.extend(obstacles::in_index(&now, &delta));
        overlaps.extend(obstacles::on_disk(access, &delta).await?);
        if !overlaps.is_empty() {
            let names = listed(&Vec::from_iter(overlaps));
            return Err(refusal(format!("later changes overlap in {names}")));
        }
        let contents = merger.into_contents();
        check_contents(access, &delta, &contents).await?;
        notes.dedup();
        let hints = vanished.hints(&delta.files);
        Ok(Plan { delta, contents, skipped: Vec::from_iter(skipped), notes, hints })
    }

    /// Logs the state that a plan leads to, and gives its number. The checkout is not changed yet.
    pub async fn record(&mut self, access: &Access, plan: Plan) -> Result<u64, Failure> {
        access.objects.write(&plan.contents).await?;
        let number = self.next_number();
        self.append(access, number, plan.delta, false, &HashSet::new()).await.and(Ok(number))
    }

    /// Takes the checkout from one checkpoint to another, later or earlier. What has reached the
    /// second already is passed over. Gives the files that were left since they are in neither state.
    pub async fn apply(&self, access: &Access, from: u64, to: u64) -> Result<Vec<String>, Failure> {
        let delta = self.between(from.min(to), from.max(to)).await?;
        applying::apply(access, if from > to { delta.reversed() } else { delta }).await
    }
}

/// Whether the user would expect this change to be taken back. Builds make and change ignored files
/// all the time, so of those only one that has been deleted is named.
fn is_worth_naming([old, new]: [Option<File>; 2], current: Option<File>) -> bool {
    match (old, new) {
        _ if current == old => false,
        (Some(File::Ignored), _) => current.is_none(),
        (None | Some(File::Folder(_)), Some(File::Ignored)) | (_, Some(File::Folder(_))) => false,
        _ => true,
    }
}

/// Refuses unless every content that is to be written or staged can be had.
async fn check_contents(access: &Access, delta: &Delta, merged: &[Vec<u8>]) -> Result<(), Failure> {
    let files = delta.files.iter().filter_map(|(name, [_, new])| Some((name, (*new)?.id()?)));
    let staged = delta.staged.iter().flat_map(|(name, [_, new])| {
        new.iter().flat_map(|staged| staged.blobs()).map(move |id| (name, id))
    });
    let needed: Vec<_> = files.chain(staged).collect();
    let ids: Vec<_> = needed.iter().map(|(_, id)| *id).collect();
    let mut found = objects::sizes(&access.private.git, &ids).await?;
    found.extend(merged.iter().map(|content| (access.id_of(content), 0)));
    let lost = needed.into_iter().filter(|(_, id)| !found.contains_key(id));
    match Vec::from_iter(lost.map(|(name, _)| shown(name)).collect::<BTreeSet<_>>()) {
        lost if lost.is_empty() => Ok(()),
        lost => Err(refusal(format!(
            "git has deleted the earlier versions of {} before they were copied",
            listed(&lost)
        ))),
    }
}
