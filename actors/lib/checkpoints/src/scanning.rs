//! Finding out how a checkout differs from its listing, and storing the new contents.
//!
//! git says which paths there are, which of them are ignored, and what is staged. The files are read
//! here, so that a checkpoint has their very bytes and permissions whatever git's settings are.

pub mod paths;

use std::collections::HashSet;
use std::io;
use std::path::PathBuf;

use holdfast_git::tree::{MAX_FILE_BYTES, MAX_READ_BYTES};
use holdfast_protocol::Failure;
use holdfast_runtime::task::blocking;
use rustix::fs::FileType;

use self::paths::{Found, Kind};
use crate::access::Access;
use crate::disk::{Disk, Stat, now_ns};
use crate::failures::cannot_store;
use crate::listing::{Entry, Listing};
use crate::log::Log;
use crate::moved_in;
use crate::objects::BATCH_BYTES;
use crate::state::{Delta, File, Id, Name, Staged, folders_above};

/// What opening a file costs, as so many bytes of reading.
const OPENING_BYTES: u64 = 4096;

pub struct Scan {
    /// Its number is still that of the checkpoint before.
    pub listing: Listing,
    pub delta: Delta,
    pub is_first: bool,
    /// The contents that have just been stored.
    pub stored: HashSet<Id>,
    /// What it cost to read files that had not changed, in bytes.
    pub wasted: u64,
    /// The stamp of git's index, if it can be trusted.
    pub index_stamp: Option<u64>,
}

/// What looking at a path came to. The error is one of permissions, or of the disk.
type Look = Result<Option<Stat>, ()>;

/// A scan whose changed files have yet to be read.
struct Reading {
    scan: Scan,
    disk: Disk,
    began_ns: i64,
    /// The place in the listing of each file to read, with the smallest last.
    unread: Vec<(usize, Stat)>,
    /// The folders that were ignored before.
    ignored: HashSet<Name>,
    room: u64,
}

/// The index is not read again while it has the stamp `known_index`.
pub async fn scan(
    access: &Access,
    folder: PathBuf,
    log: Log,
    known_index: Option<u64>,
) -> Result<Scan, Failure> {
    let (root, began_ns) = (access.layout().root.clone(), now_ns());
    let index = Stat::at(&access.layout().own.join("index"));
    let index_stamp = index.and_then(|index| index.lasting_stamp(began_ns));
    let is_index_known = index_stamp.is_some() && index_stamp == known_index;
    let look_at_known = blocking(move || {
        let (listing, mut disk) = (Listing::read(&folder, &log)?, Disk::open(&root)?);
        let entries = listing.iter().flat_map(|listing| &listing.entries);
        let looks: Vec<Look> = entries.map(|entry| disk.stat(&entry.name).map_err(drop)).collect();
        io::Result::Ok((listing, looks, disk))
    });
    let read_index = async || paths::staged(access).await.map(Some);
    let (known, found, mut staged, head) = tokio::try_join!(
        async { look_at_known.await.map_err(cannot_store) },
        paths::on_disk(access),
        async { if is_index_known { Ok(None) } else { read_index().await } },
        access.head(),
    )?;
    let (listing, looks, disk) = known;
    if listing.is_none() && staged.is_none() {
        staged = read_index().await?;
    }
    let (is_first, mut listing) = (listing.is_none(), listing.unwrap_or_default());
    let old_head = std::mem::replace(&mut listing.head, head.clone());
    let delta = Delta { head: [old_head, head], ..Delta::default() };
    let scan = Scan { listing, delta, is_first, stored: HashSet::new(), wasted: 0, index_stamp };
    let (unread, ignored, room) = (Vec::new(), HashSet::new(), MAX_READ_BYTES);
    let mut reading = Reading { scan, disk, began_ns, unread, ignored, room };
    reading = blocking(move || reading.compare(looks, found, staged)).await;

    let name = |(place, _): &(usize, _)| &reading.scan.listing.entries[*place].name[..];
    let names: Vec<_> = reading.unread.iter().map(name).collect();
    let mut secrets = access.private.secrets_among(&names).await?;
    let is_sha256 = access.private.is_sha256();
    while !reading.unread.is_empty() {
        let contents;
        (contents, reading, secrets) =
            blocking(move || (reading.read_some(&secrets, is_sha256), reading, secrets)).await;
        access.objects.write(&contents).await?;
    }
    let mut scan = reading.scan;
    let root = access.layout().root.clone();
    Ok(blocking(move || {
        scan.listing.entries.retain(|entry| entry.file.is_some() || entry.staged.is_some());
        moved_in::mark(&root, scan.listing.number, &mut scan.delta.files);
        scan
    })
    .await)
}

impl Reading {
    /// Goes through the listing, the disk's paths and the index together. All three are in order.
    fn compare(mut self, looks: Vec<Look>, found: Found, staged: Option<Vec<Entry>>) -> Reading {
        let old = std::mem::take(&mut self.scan.listing.entries);
        self.scan.listing.entries.reserve(old.len());
        let tracked = staged.as_ref().unwrap_or(&old).iter().filter(|it| it.staged.is_some());
        let found = found.in_order(tracked.map(|entry| &entry.name[..]));
        let has_new_index = staged.is_some();
        let mut old = old.into_iter().zip(looks).peekable();
        let mut staged = staged.into_iter().flatten().peekable();
        let mut found = found.iter().peekable();
        loop {
            let next = [
                old.peek().map(|(entry, _)| &entry.name[..]),
                staged.peek().map(|entry| &entry.name[..]),
                found.peek().map(|(name, _)| *name),
            ];
            let Some(least) = next.into_iter().flatten().min() else { break };
            let [is_old, is_staged, is_found] = next.map(|name| name == Some(least));
            let unknown =
                (!is_old).then(|| Entry { name: least.to_vec().into(), ..Entry::default() });
            let (mut entry, look) = match unknown {
                Some(entry) => (entry, None),
                None => old.next().map(|(entry, look)| (entry, Some(look))).unwrap_or_default(),
            };
            let now_staged = staged.next_if(|_| is_staged).and_then(|entry| entry.staged);
            if has_new_index && entry.staged != now_staged {
                let before = std::mem::replace(&mut entry.staged, now_staged);
                if !self.scan.is_first {
                    let sides = [before, entry.staged.clone()];
                    self.scan.delta.staged.insert(entry.name.clone(), sides);
                }
            }
            self.take(entry, found.next_if(|_| is_found).map(|(_, kind)| kind), look);
        }
        self.unread.sort_by_key(|(_, stat)| std::cmp::Reverse(stat.size));
        self
    }

    /// Adds a path to the new listing, with what git found there.
    fn take(&mut self, entry: Entry, kind: Option<Kind>, look: Option<Look>) {
        let (place, old, is_folder) =
            (self.scan.listing.entries.len(), entry.file, entry.name.ends_with(b"/"));
        if is_folder && old == Some(File::Ignored) {
            self.ignored.insert(entry.name.clone());
        }
        let is_covered = entry.staged.is_some() || kind == Some(Kind::Covered);
        let look = look.unwrap_or_else(|| self.disk.stat(&entry.name).map_err(drop));
        let new = match look {
            _ if kind == Some(Kind::Ignored) && !is_covered => Some(File::Ignored),
            Err(()) => Some(File::Uncovered(0)),
            Ok(Some(stat)) if is_folder && stat.kind == FileType::Directory => match old {
                // git does not list a folder that has been emptied, or that is inside an ignored one.
                Some(File::Ignored) if !is_covered => old,
                _ => Some(File::Folder(stat.permissions)),
            },
            Ok(Some(stat)) if !is_folder && stat.is_file_or_link() => match old {
                _ if !is_covered => Some(File::Ignored),
                Some(File::Uncovered(stamp)) if stamp == stat.stamp => old,
                Some(File::Regular(..) | File::Link(_)) if entry.stamp == stat.stamp => old,
                _ if stat.size > MAX_FILE_BYTES => Some(File::Uncovered(stat.stamp)),
                _ => {
                    self.unread.push((place, stat));
                    old
                }
            },
            Ok(_) => None,
        };
        self.scan.listing.entries.push(entry);
        self.set(place, new);
    }

    fn set(&mut self, place: usize, new: Option<File>) {
        let entry = &mut self.scan.listing.entries[place];
        let mut old = std::mem::replace(&mut entry.file, new);
        if old == new || self.scan.is_first {
            return;
        }
        // A file that comes to light in a folder which was ignored may have been there all along.
        let was_ignored = |folder: &[u8]| self.ignored.contains(serde_bytes::Bytes::new(folder));
        if old.is_none() && folders_above(&entry.name).any(was_ignored) {
            old = Some(File::Ignored);
        }
        self.scan.delta.files.insert(entry.name.clone(), [old, new]);
    }

    /// Reads files until there are enough new contents for one pack, and gives those.
    fn read_some(&mut self, secrets: &HashSet<Vec<u8>>, is_sha256: bool) -> Vec<Vec<u8>> {
        let (mut contents, mut bytes) = (Vec::new(), 0);
        while bytes < BATCH_BYTES
            && let Some((place, stat)) = self.unread.pop()
        {
            let entry = &mut self.scan.listing.entries[place];
            let uncovered = Some(File::Uncovered(stat.stamp));
            let read = match secrets.contains(&entry.name[..]) {
                true => Err(io::ErrorKind::PermissionDenied.into()),
                false => self.disk.read(&entry.name, is_sha256),
            };
            let (file, content) = match read {
                Ok(read) => read,
                Err(error) => {
                    self.set(place, uncovered.filter(|_| error.kind() != io::ErrorKind::NotFound));
                    continue;
                }
            };
            entry.stamp = stat.lasting_stamp(self.began_ns).unwrap_or(0);
            // The repository has what is staged, and it is copied from there when it is needed.
            let known = [entry.file.and_then(File::id), entry.staged.as_ref().and_then(Staged::id)];
            let (size, id) = (content.len() as u64, file.id());
            if entry.file == Some(file) {
                self.scan.wasted += size + OPENING_BYTES;
            } else if !known.contains(&id) {
                let Some(room) = self.room.checked_sub(size) else {
                    self.set(place, uncovered);
                    continue;
                };
                (self.room, bytes) = (room, bytes + size);
                self.scan.stored.extend(id);
                contents.push(content);
            }
            self.set(place, Some(file));
        }
        contents
    }
}
