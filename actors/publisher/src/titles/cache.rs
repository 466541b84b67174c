//! The file that carries titles, and the requests spent, over a restart.

use std::path::PathBuf;
use std::{fs, io};

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::schedule::Schedule;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Saved<T> {
    version: u32,
    /// The same name and number on another host is another pull request.
    #[serde(default)]
    host: String,
    schedule: Option<T>,
}

pub struct Cache {
    /// None, if a newer build's file is in the way.
    path: Option<PathBuf>,
    host: String,
}

impl Cache {
    pub fn open(path: PathBuf, host: &str) -> (Cache, Schedule) {
        let bytes = fs::read(&path).unwrap_or_default();
        let any_version = serde_json::from_slice::<Saved<IgnoredAny>>(&bytes);
        let is_newer = any_version.is_ok_and(|saved| saved.version > VERSION);
        let saved = serde_json::from_slice::<Saved<Schedule>>(&bytes).ok();
        let saved = saved.filter(|saved| !is_newer && saved.host == host);
        let cache = Cache { path: (!is_newer).then_some(path), host: host.to_owned() };
        (cache, saved.and_then(|saved| saved.schedule).unwrap_or_default())
    }

    /// Not synced: all of it can be asked for again.
    pub fn save(&self, schedule: &Schedule) {
        let Some(path) = &self.path else { return };
        let write = || -> io::Result<()> {
            let draft = path.with_extension("new");
            let saved =
                Saved { version: VERSION, host: self.host.clone(), schedule: Some(schedule) };
            fs::write(&draft, serde_json::to_vec(&saved)?)?;
            fs::rename(draft, path)
        };
        if let Err(error) = write() {
            tracing::warn!("cannot write {}: {error}", path.display());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::titles::schedule::Outcome;

    #[test]
    fn a_damaged_file_is_replaced_a_newer_one_is_left_and_another_hosts_is_not_used() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("titles.json");
        for (found, kept) in [("{\"vers", false), (r#"{"version":2,"schedule":7}"#, true)] {
            fs::write(&path, found).unwrap();
            let (cache, mut schedule) = Cache::open(path.clone(), "a");
            schedule.record(Vec::new(), Outcome::default(), 5);
            cache.save(&schedule);
            assert_eq!(fs::read_to_string(&path).unwrap() == found, kept);
            assert_eq!(Cache::open(path.clone(), "a").1 == schedule, !kept);
            assert_eq!(Cache::open(path.clone(), "b").1, Schedule::default());
        }
    }
}
