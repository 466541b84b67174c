//! Adding up what every conversation has spent.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use holdfast_protocol::usage::{By, Spent, Total};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::entry::Entry;
use crate::files::{Listed, Source};
use crate::meter::{self, Charge, Meter};
use crate::parallel;
use crate::unreadable::FailedPaths;

/// The key of what belongs to no project or pull request.
const NONE: &str = "none";

struct File<'a> {
    source: &'a Source,
    /// The transcript of its conversation, which for a subagent is another file.
    main: PathBuf,
    path: PathBuf,
    meter: Meter,
}

/// Every file's meter, so that a second report reads only what is new.
#[derive(Default)]
pub struct Spending(HashMap<PathBuf, Meter>);

impl Spending {
    pub(crate) fn report(
        &mut self,
        sources: &[Arc<Source>],
        entries: &[Entry],
        by: By,
        since: Option<Timestamp>,
        failed: &mut FailedPaths,
    ) -> Vec<Total> {
        let (mut files, mut seen) = (Vec::new(), HashSet::new());
        for source in sources.iter().filter(|source| source.rules.usage.is_some()) {
            for Listed { path: main, .. } in source.files(failed) {
                let subagents = meter::subagents(&source.rules, &main, failed);
                for path in subagents.into_iter().chain([main.clone()]) {
                    // Two files of one conversation share their subagents.
                    if seen.insert(path.clone()) {
                        let meter = self.0.remove(&path).unwrap_or_default();
                        files.push(File { source, main: main.clone(), path, meter });
                    }
                }
            }
        }
        // A message that a fork repeats belongs to the conversation that had it first.
        files.sort_by_cached_key(|file| {
            let created = holdfast_os::file::birth_time(&file.main)
                .or_else(|_| file.main.metadata()?.modified());
            (created.ok(), file.path.clone())
        });
        let shared: Vec<_> = files.iter_mut().map(Mutex::new).collect();
        let read = |file: &Mutex<&mut File>, (): &mut ()| {
            let file = &mut **file.lock().unwrap_or_else(PoisonError::into_inner);
            file.meter.read_new(&file.path, &file.source.rules)
        };
        let results = parallel::map(&shared, || false, read);
        let unread = files.iter().zip(results).filter(|(_, result)| result.is_err());
        failed.files.extend(unread.map(|(file, _)| file.path.clone()));
        let totals = add_up(&files, entries, by, since);
        self.0 = files.into_iter().map(|file| (file.path, file.meter)).collect();
        totals
    }
}

/// Each charge once, with the index of its file.
fn distinct(files: &[File]) -> Vec<(usize, Charge)> {
    let by_id: HashMap<_, _> =
        files.iter().filter_map(|file| Some((file.meter.id.as_ref()?, &file.meter))).collect();
    let (mut charges, mut places) = (Vec::<(usize, Charge)>::new(), HashMap::new());
    for (at, File { source, meter, .. }) in files.iter().enumerate() {
        if source.rules.usage.as_ref().is_some_and(|format| format.totals.is_some()) {
            let parent = meter.parent.as_ref().and_then(|parent| by_id.get(parent));
            let inherited: HashSet<_> = (parent.iter().flat_map(|parent| &parent.charges))
                .filter(|charge| Some(charge.at) <= meter.began)
                .map(|charge| charge.key)
                .collect();
            // A fork that copies nothing counts from zero, and may later reach the same totals as its parent.
            let is_copy = |charge: &&Charge| {
                let is_at_fork = |began| charge.at.duration_since(began).as_secs() < 2;
                inherited.contains(&charge.key) && meter.began.is_some_and(is_at_fork)
            };
            charges.extend(meter.charges.iter().skip_while(is_copy).map(|charge| (at, *charge)));
            continue;
        }
        for charge in &meter.charges {
            let place = *places.entry(charge.key).or_insert(charges.len());
            match charges.get_mut(place) {
                Some((_, first)) => {
                    first.spent = std::cmp::max_by_key(first.spent, charge.spent, Spent::tokens)
                }
                None => charges.push((at, *charge)),
            }
        }
    }
    charges
}

fn add_up(files: &[File], entries: &[Entry], by: By, since: Option<Timestamp>) -> Vec<Total> {
    let by_id: HashMap<_, _> = entries.iter().map(|entry| (entry.id(), entry)).collect();
    let by_path: HashMap<_, _> = files.iter().map(|file| (&file.path, file)).collect();
    let conversation = |file: &File| {
        let meter = &by_path.get(&file.main).copied().unwrap_or(file).meter;
        let named = meter.owner.clone().or(meter.id.clone());
        named.or_else(|| file.source.layout.id_in(&file.main)).unwrap_or_default()
    };
    let conversations: Vec<_> = files.iter().map(conversation).collect();
    let (zone, mut sums) = (TimeZone::system(), BTreeMap::<String, Spent>::new());
    for (at, charge) in distinct(files).into_iter().filter(|(_, charge)| Some(charge.at) >= since) {
        let entry = by_id.get(&*conversations[at]);
        let mut keys = match by {
            By::Day => vec![zone.to_datetime(charge.at).date().to_string()],
            By::Project => Vec::from_iter(entry.map(|entry| entry.project().to_owned())),
            By::Session => vec![holdfast_protocol::text::line(&conversations[at], 200)],
            By::Agent => vec![files[at].source.rules.kind.clone()],
            _ => entry
                .and_then(|entry| entry.kept.as_ref())
                .map(|kept| kept.tracked.active_at(charge.at))
                .unwrap_or_default(),
        };
        keys.retain(|key| !key.is_empty());
        keys.extend(keys.is_empty().then(|| NONE.to_owned()));
        let count = keys.len() as u64;
        for (key, place) in keys.into_iter().zip(0..) {
            let mut share = charge.spent;
            for part in share.parts().into_iter().flatten() {
                *part = *part / count + u64::from(place < *part % count);
            }
            sums.entry(key).or_default().add(share);
        }
    }
    let total = |(key, spent): (String, Spent)| {
        let mut total = Total::default();
        let entry = by_id.get(&*key).filter(|_| by == By::Session);
        total.title = entry.and_then(|entry| entry.title()).map(str::to_owned);
        (total.key, total.spent) = (key, spent);
        total
    };
    let mut totals: Vec<_> = sums.into_iter().map(total).collect();
    if by != By::Day {
        totals.sort_by_key(|total| std::cmp::Reverse(total.spent.tokens()));
    }
    totals
}
