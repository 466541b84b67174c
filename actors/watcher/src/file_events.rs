//! The fast path: hearing that a file has changed. The observer's tick finds what this misses.

use std::collections::{HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use holdfast_runtime::actor::{Address, Task};
use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;
use tokio::time::Instant;

/// Changed paths kept between two deliveries; further ones wait for the tick.
const MAX_CHANGED_PATHS: usize = 4096;
/// One change of an agent is a few writes, which are delivered at once. After that many in the
/// gathering time, the rest of a burst becomes one more delivery.
const PROMPT_DELIVERIES: u32 = 4;
const GATHERING_TIME: Duration = Duration::from_millis(20);

pub struct FileEvents {
    watcher: Option<RecommendedWatcher>,
    /// Each watched folder's inode, since a watch does not pass to a folder made again.
    folders: HashMap<PathBuf, u64>,
    /// Whether the system has refused a watch, as it does past its limit, since the last tick.
    was_refused: bool,
    _delivering: Task,
}

impl FileEvents {
    pub fn new<M: Send + 'static>(
        actor: Address<M>,
        changed: fn(HashSet<PathBuf>) -> M,
    ) -> FileEvents {
        let heard = Arc::new((Mutex::new(HashSet::new()), Notify::new()));
        let hearing = heard.clone();
        let hear = move |event: notify::Result<notify::Event>| {
            let mut paths = hearing.0.lock().unwrap_or_else(PoisonError::into_inner);
            if paths.len() < MAX_CHANGED_PATHS {
                paths.extend(event.into_iter().flat_map(|event| event.paths));
            }
            hearing.1.notify_one();
        };
        let config = notify::Config::default().with_event_kinds(EventKindMask::CORE);
        let watcher = RecommendedWatcher::new(hear, config)
            .inspect_err(|error| tracing::warn!("no file events, so only polling: {error}"))
            .ok();
        let _delivering = Task::spawn(async move {
            let (mut burst_ends, mut deliveries) = (Instant::now(), 0);
            loop {
                heard.1.notified().await;
                if deliveries >= PROMPT_DELIVERIES {
                    tokio::time::sleep_until(burst_ends).await;
                }
                if burst_ends <= Instant::now() {
                    (burst_ends, deliveries) = (Instant::now() + GATHERING_TIME, 0);
                }
                deliveries += 1;
                let paths =
                    std::mem::take(&mut *heard.0.lock().unwrap_or_else(PoisonError::into_inner));
                actor.send(changed(paths)).await;
            }
        });
        FileEvents { watcher, folders: HashMap::new(), was_refused: false, _delivering }
    }

    /// Starts watching `folder`, if it exists.
    pub fn watch(&mut self, folder: &Path) {
        if !self.folders.contains_key(folder)
            && let (Some(watcher), Some(inode)) = (&mut self.watcher, inode(folder))
        {
            match watcher.watch(folder, RecursiveMode::NonRecursive) {
                Ok(()) => _ = self.folders.insert(folder.to_owned(), inode),
                Err(_) => self.was_refused = true,
            }
        }
    }

    /// Whether every wanted folder that exists is watched.
    pub fn hears_all(&self) -> bool {
        self.watcher.is_some() && !self.was_refused
    }

    /// Watches these folders and no others.
    pub fn watch_only(&mut self, wanted: &HashSet<&Path>) {
        self.folders.retain(|folder, watched| {
            let keep = wanted.contains(folder.as_path()) && inode(folder) == Some(*watched);
            if let (false, Some(watcher)) = (keep, &mut self.watcher) {
                let _ = watcher.unwatch(folder);
            }
            keep
        });
        self.was_refused = false;
        wanted.iter().for_each(|folder| self.watch(folder));
    }
}

fn inode(folder: &Path) -> Option<u64> {
    folder.metadata().ok().map(|metadata| metadata.ino())
}
