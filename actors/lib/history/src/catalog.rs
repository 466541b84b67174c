//! Every conversation, with each file read again only when it has changed.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use holdfast_agents::Rulebook;
use holdfast_board::conversation::Kept;
use holdfast_config::Config;
use holdfast_protocol::history::{Conversation, Query, Unreadable};
use holdfast_protocol::prs::{Pr, PrStatus, Reference};
use holdfast_protocol::usage::{By, Total};
use holdfast_protocol::{Failure, FailureKind, text};
use jiff::Timestamp;

use crate::entry::Entry;
use crate::files::{Listed, Source};
use crate::parallel;
use crate::search::{Buffers, Search};
use crate::summary::Summary;
use crate::unreadable::{self, FailedPaths};

/// A search answers with what it has after this long, and says where to go on.
const SEARCH_SLICE: Duration = Duration::from_millis(700);
/// The most conversations in one answer.
const MAX_LISTED: usize = 10_000;
/// How many candidates an ambiguous query is told.
const MAX_CANDIDATES: usize = 20;
/// An unreadable transcript is known by its path: at least this much of an id, in one of its last parts.
const MIN_ID_CHARS: usize = 4;
const NAMING_PARTS: usize = 4;

/// A file's length, and when its content or its permissions last changed.
type Stamp = (u64, i64, i64);

#[derive(Default)]
pub struct Catalog {
    /// By path. A subagent's transcript has no summary. A file that could not be read is not here.
    files: HashMap<OsString, (Stamp, Option<Arc<Summary>>)>,
    /// By id.
    pub kept: HashMap<String, Arc<Kept>>,
    /// Holdfast's own folder. A transcript there is a copy, which goes when its session ends.
    pub own_files: Option<PathBuf>,
    spending: crate::spending::Spending,
    failed: FailedPaths,
    /// What the rules say of each agent that deletes old transcripts, by its kind.
    cleanups: HashMap<String, String>,
}

impl Catalog {
    /// Every folder that has transcripts.
    pub fn sources(&self, book: &Rulebook, config: &Config) -> Vec<Arc<Source>> {
        Source::all(book, config, self.kept.values().map(|kept| &**kept))
    }

    /// Brings the files up to date.
    pub fn scan(&mut self, sources: &[Arc<Source>]) {
        let mut found = Vec::new();
        for source in sources {
            found.extend(source.files(&mut self.failed).into_iter().map(|file| (source, file)));
        }
        self.cleanups = sources
            .iter()
            .filter_map(|source| Some((source.rules.kind.clone(), source.layout.cleanup.clone()?)))
            .collect();
        let known = &self.files;
        let look = |(source, file): &(&Arc<Source>, Listed), (): &mut ()| -> io::Result<_> {
            let metadata = file.path.metadata()?;
            let stamp = (metadata.len(), metadata.ctime(), metadata.ctime_nsec());
            let summary = match known.get(file.path.as_os_str()) {
                Some((old, summary)) if *old == stamp => summary.clone(),
                _ => {
                    let modified = Timestamp::from_second(metadata.mtime()).unwrap_or_default();
                    Summary::of(source, file, modified)?.map(Arc::new)
                }
            };
            Ok((stamp, summary))
        };
        let results = parallel::map(&found, || false, look);
        self.files.clear();
        for ((_, Listed { path, .. }), result) in found.into_iter().zip(results) {
            match result {
                Ok(read) => drop(self.files.insert(path.into_os_string(), read)),
                Err(_) => drop(self.failed.files.insert(path)),
            }
        }
    }

    /// What scans and counts have left out, and still cannot be read.
    pub fn unreadable(&mut self) -> Vec<Unreadable> {
        self.failed.recheck()
    }

    /// What has been spent. A report by day or by agent needs no scan before it.
    pub fn usage(
        &mut self,
        sources: &[Arc<Source>],
        by: By,
        since: Option<Timestamp>,
    ) -> Vec<Total> {
        let entries = self.entries(false);
        self.spending.report(sources, &entries, by, since, &mut self.failed)
    }

    /// Newest first. Of two files of one conversation, the newer stands for it.
    fn entries(&self, only_stored: bool) -> Vec<Entry> {
        let mut files = HashMap::<&str, &Arc<Summary>>::new();
        let summaries = self.files.values().filter_map(|(_, summary)| summary.as_ref());
        for file in summaries.filter(|_| !only_stored) {
            let newest = files.entry(&file.id).or_insert(file);
            if file.last_active > newest.last_active {
                *newest = file;
            }
        }
        let joined = |kept: &Arc<Kept>| Entry {
            file: files.remove(&*kept.id).cloned(),
            kept: Some(kept.clone()),
            cleanup: None,
        };
        let mut entries: Vec<_> = self.kept.values().map(joined).collect();
        let unkept =
            |file: &Arc<Summary>| Entry { file: Some(file.clone()), kept: None, cleanup: None };
        entries.extend(files.into_values().map(unkept));
        entries
            .sort_by(|a, b| b.last_active().cmp(&a.last_active()).then_with(|| a.id().cmp(b.id())));
        entries
    }

    /// The conversations that match, and where to go on if there may be more within the limit.
    /// One whose task was finished since the query's time counts as active since then.
    pub fn query(
        &self,
        query: &Query,
        finished_at: impl Fn(&Path, Timestamp) -> Option<Timestamp>,
    ) -> (Vec<Conversation>, Option<u32>) {
        let mut entries = self.entries(query.only_stored);
        entries.retain(|entry| {
            let is_recent = entry.last_active().is_some_and(|at| {
                query
                    .since
                    .is_none_or(|since| at >= since || finished_at(entry.cwd(), at) >= Some(since))
            });
            is_recent && query.project.as_ref().is_none_or(|project| entry.is_in_project(project))
        });
        let rest = entries.get(query.skip as usize..).unwrap_or_default();
        let limit = (query.limit as usize).min(MAX_LISTED);
        let lines = match Search::new(&query.words) {
            None => vec![Some(None); rest.len().min(limit)],
            Some(search) => {
                let (began, found) = (Instant::now(), AtomicUsize::new(0));
                let is_enough =
                    || found.load(Ordering::Relaxed) >= limit || began.elapsed() > SEARCH_SLICE;
                parallel::map(rest, is_enough, |entry, buffers: &mut Buffers| {
                    let line = search.find(entry, (!query.only_stored).then_some(buffers))?;
                    found.fetch_add(1, Ordering::Relaxed);
                    Some(Some(line))
                })
            }
        };
        let (mut listed, mut passed) = (Vec::new(), 0);
        for (entry, line) in rest.iter().zip(lines) {
            if listed.len() == limit {
                break;
            }
            passed += 1;
            if let Some(line) = line {
                let mut one = entry.listed(query.with_removed);
                one.matching = line;
                let is_copy = entry.path().zip(self.own_files.as_ref());
                let is_copy = is_copy.is_some_and(|(path, own)| path.starts_with(own));
                one.transcript_gone = !query.only_stored && !is_copy && entry.has_lost_transcript();
                listed.push(one);
            }
        }
        let may_go_on = passed < rest.len() && listed.len() < query.limit as usize;
        (listed, may_go_on.then_some(query.skip + passed as u32))
    }

    /// The folder of each project, with when a conversation was last active in it.
    pub fn projects(&self) -> Vec<(PathBuf, Timestamp)> {
        let mut latest = HashMap::new();
        let entries = self.entries(false);
        for (path, at) in entries.iter().filter_map(|it| it.project_path().zip(it.last_active())) {
            latest.entry(path).or_insert(at);
        }
        latest.into_iter().map(|(path, at)| (path.to_owned(), at)).collect()
    }

    /// The latest conversation in this folder or below it, if there has been one since then.
    pub fn latest_in(&self, folder: &Path, agent: Option<&str>, since: Timestamp) -> Option<Entry> {
        self.entries(false).into_iter().find(|entry| {
            entry.cwd().starts_with(folder)
                && entry.last_active() >= Some(since)
                && agent.is_none_or(|kind| kind == entry.agent())
        })
    }

    /// The conversation with this id, with a record of this pull request, the latest whose session had
    /// this name, or the one whose id starts so.
    pub fn find(&self, query: &str) -> Result<Entry, Failure> {
        let (entries, reference) = (self.entries(false), query.parse::<Reference>().ok());
        let has_record = |entry: &Entry, status| {
            let is_it = |pr: &Pr| reference.as_ref().is_some_and(|it| it.matches(&pr.key()));
            reference.is_some() && entry.prs().iter().any(|pr| pr.status == status && is_it(pr))
        };
        let named = entries.iter().find(|entry| entry.session_name() == Some(query)).map(Entry::id);
        let ways: [&dyn Fn(&Entry) -> bool; 5] = [
            &|entry| entry.id() == query,
            &|entry| has_record(entry, PrStatus::Active),
            &|entry| has_record(entry, PrStatus::Done),
            &|entry| Some(entry.id()) == named,
            &|entry| !query.is_empty() && entry.id().starts_with(query),
        ];
        for matches in ways {
            let found: Vec<_> = entries.iter().filter(|entry| matches(entry)).collect();
            let line = |entry: &&Entry| {
                let title = entry.title().unwrap_or_default();
                format!("\n  {}  {}  {title}", entry.id(), entry.project())
            };
            match found[..] {
                [] => {}
                [only] => {
                    let cleanup = self.cleanups.get(only.agent()).cloned();
                    return Ok(Entry { cleanup, ..only.clone() });
                }
                _ => {
                    let list: String = found.iter().take(MAX_CANDIDATES).map(line).collect();
                    let message = format!(
                        "{query:?} is ambiguous: it names {} conversations; use one of these ids:{list}",
                        found.len()
                    );
                    return Err(Failure::new(FailureKind::Ambiguous, text::plain(&message)));
                }
            }
        }
        // Agents name a transcript, or its folder, after its conversation.
        let is_named = |path: &&PathBuf| {
            let mut names = path.iter().rev().take(NAMING_PARTS).map(|name| name.to_string_lossy());
            query.len() >= MIN_ID_CHARS && names.any(|name| name.contains(query))
        };
        for path in self.failed.files.iter().filter(is_named) {
            unreadable::require_readable(path)?;
        }
        let message = format!("no conversation matches {query:?}; `holdfast history` lists them");
        Err(Failure::new(FailureKind::NotFound, message))
    }
}
