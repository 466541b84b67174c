//! A checkpoint that comes after the moment that it stands for.
//!
//! What has changed since that moment may be the turn's work or the user's. It counts as the turn's
//! only if it threw work away, since taking that back destroys nothing.

use holdfast_protocol::Failure;
use holdfast_runtime::task::blocking;
use jiff::Timestamp;

use crate::access::Access;
use crate::disk::{Disk, Stat};
use crate::failures::cannot_store;
use crate::state::{Delta, File, Name, Staged, folders_above};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// It stands for the start of a turn, which was at this time.
    TurnBegan(Timestamp),
    /// The same, for a turn that began as the one before it ended, so that the user had no time for edits.
    TurnFollowed(Timestamp),
    /// It stands for the end of a turn, which is known to have lasted until this time.
    TurnEnded(Timestamp),
}

impl Doubt {
    /// Takes out of `delta` what is to count as coming after this checkpoint.
    pub(crate) async fn postpone(self, access: &Access, delta: &mut Delta) -> Result<(), Failure> {
        let (Doubt::TurnBegan(moment) | Doubt::TurnFollowed(moment) | Doubt::TurnEnded(moment)) =
            self;
        // Transcripts give times in whole milliseconds.
        let is_later = move |stat: Stat| stat.changed_ns / 1_000_000 > moment.as_millisecond();
        let names: Vec<Name> = delta.files.keys().cloned().collect();
        let (root, own) = (access.layout().root.clone(), access.layout().own.clone());
        let paths: Vec<_> = names.iter().map(|name| &name[..]).collect();
        let committed = access.committed(delta.head[0].commit, &paths).await?;
        let look = move || {
            let mut disk = Disk::open(&root)?;
            // A file that has gone leaves its time on the nearest folder that is still there.
            let mut changed = |name: &[u8]| {
                let mut places = [name].into_iter().chain(folders_above(name).rev());
                places.find_map(|place| disk.stat(place).ok()?).or_else(|| Stat::at(&root))
            };
            let later: Vec<_> = names.iter().map(|it| changed(it).is_some_and(is_later)).collect();
            std::io::Result::Ok((names, later))
        };
        let (names, later) = blocking(look).await.map_err(cannot_store)?;
        let was_written = |file| Stat::at(&own.join(file)).is_some_and(is_later);
        let has_moved = delta.head[0] != delta.head[1];
        let has_moved_later =
            has_moved && ["HEAD", "logs/HEAD", "reftable/tables.list"].into_iter().any(was_written);
        let is_all_later = !later.contains(&false)
            && has_moved == has_moved_later
            && (delta.staged.is_empty() || was_written("index"));
        if matches!(self, Doubt::TurnFollowed(_)) && is_all_later {
            *delta = Delta::none(delta.head[0].clone());
            return Ok(());
        }
        let is_start = !matches!(self, Doubt::TurnEnded(_));
        let mut has_postponed = false;
        for ((name, is_later), committed) in names.iter().zip(later).zip(committed) {
            let is_discarded = match delta.files[name][1] {
                None => true,
                Some(File::Folder(_) | File::Ignored) => continue,
                Some(file) => file.id().is_some() && file.id() == committed,
            };
            if is_later && is_discarded == is_start {
                delta.files.remove(name);
                delta.staged.remove(name);
                has_postponed = true;
            }
        }
        if is_start && has_postponed && !has_moved && was_written("index") {
            let paths: Vec<_> = delta.staged.keys().map(|name| &name[..]).collect();
            let mut committed = access.committed(delta.head[0].commit, &paths).await?.into_iter();
            delta.staged.retain(|_, [_, new]| {
                new.as_ref().and_then(Staged::id) != committed.next().flatten()
            });
        } else if !is_start && has_moved_later {
            delta.head[1] = delta.head[0].clone();
            delta.staged.clear();
        }
        Ok(())
    }
}
