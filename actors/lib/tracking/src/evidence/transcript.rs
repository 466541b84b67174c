//! Evidence from a transcript: the rows after a place, less any that repeat earlier ones.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::io;
use std::path::Path;

use holdfast_transcript::{
    Entry, Item, Parser, Place, Question, Row, Speaker, Timeline, Transcript,
};
use jiff::SignedDuration;

use super::budget::{EXCHANGES, fits};

/// How far back a bootstrap or a backlog starts at the most, and how far back a replayed row's
/// original is looked for. It holds days of work.
const REACH_BYTES: u64 = 32 << 20;
/// Rows are written a little out of order. One that is older than this may be a replay.
const DISORDER: SignedDuration = SignedDuration::from_secs(2);

fn items(row: &Row) -> impl Iterator<Item = Item> {
    let said = |entry: &Entry| match entry {
        Entry::Request(text) | Entry::Interjection(text) | Entry::Answer(text) => {
            Some((Speaker::User, text.clone()))
        }
        Entry::Reply(text) => Some((Speaker::Agent, text.clone())),
        Entry::Call(call) if call.questions.is_empty() => {
            Some((Speaker::Tool, call.with_tool(&call.subject)))
        }
        Entry::Call(call) => {
            let asked = |one: &Question| format!("{} ({})", one.text, one.options.join(" / "));
            let questions: Vec<_> = call.questions.iter().map(asked).collect();
            Some((Speaker::Tool, call.with_tool(&questions.join("\n"))))
        }
        Entry::Returned { output, .. } => Some((Speaker::Output, output.clone())),
        _ => None,
    };
    let texts = row.entries.iter().filter_map(said).filter(|(_, text)| !text.trim().is_empty());
    texts.map(|(speaker, text)| Item { speaker, text, end: row.end })
}

/// A replayed row keeps its id, or else its time and its words.
fn fingerprints(row: &Row) -> impl Iterator<Item = u64> + use<> {
    fn hash(value: impl Hash) -> u64 {
        BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
    }
    let words = || items(row).map(|item| item.text).collect::<Vec<_>>();
    [row.id.as_ref().map(hash), row.at.map(|at| hash((at, words())))].into_iter().flatten()
}

/// What to read for one call.
#[derive(Clone, Debug)]
pub struct Plan {
    pub(crate) timeline: Timeline,
    pub(crate) from: Place,
    /// Rows no later than this are known to be old, wherever they stand.
    pub(crate) floor: Option<jiff::Timestamp>,
    pub(crate) budget_chars: usize,
}

pub fn read(path: &Path, parse: Parser, plan: &Plan) -> io::Result<Option<Gathered>> {
    let (transcript, from, end) = (Transcript::open(path, parse)?, &plan.from, &plan.timeline.end);
    if transcript.place(from.offset).ok().as_ref() != Some(from) || from.offset > end.offset {
        return Ok(None);
    }
    let is_request = |row: &Row| matches!(row.entries[..], [Entry::Request(_), ..]);
    let start = from.offset.max(end.offset.saturating_sub(REACH_BYTES));
    let mut requests = 0;
    let (earlier, span) = transcript.back_from(start, |row, _| {
        requests += usize::from(is_request(row));
        requests >= EXCHANGES
    })?;
    let mut seen: HashSet<_> = earlier.iter().flat_map(fingerprints).collect();
    let newest = earlier.iter().filter_map(|row| row.at).max();
    let history = earlier.iter().flat_map(items).collect();

    let (mut fresh, mut taken_to, mut is_all) = (Vec::<Item>::new(), end.offset, true);
    let mut times = (earlier.iter().rfind(|row| is_request(row)).and_then(|row| row.at), newest);
    let mut has_looked_far = false;
    transcript.forwards(span.end..end.offset, |row| {
        let is_early =
            row.at.zip(newest).is_some_and(|(at, newest)| newest.duration_since(at) > DISORDER);
        if is_early && !std::mem::replace(&mut has_looked_far, true) {
            let _ = transcript.forwards(start.saturating_sub(REACH_BYTES)..span.end, |old| {
                seen.extend(fingerprints(&old));
                true
            });
        }
        let is_repeat = fingerprints(&row).fold(false, |repeat, one| !seen.insert(one) | repeat);
        if is_repeat || row.at.is_some() && row.at <= plan.floor {
            return true;
        }
        let new: Vec<_> = items(&row).collect();
        let is_full = new.first().is_some_and(|first| !fits(&fresh, first, plan.budget_chars));
        if is_full && let Some(last) = fresh.last() {
            (taken_to, is_all) = (last.end, false);
            return false;
        }
        times = (row.at.filter(|_| is_request(&row)).or(times.0), row.at.or(times.1));
        fresh.extend(new);
        true
    })?;
    let end: Place = if is_all { end.clone() } else { transcript.place(taken_to)? };
    Ok(Some(Gathered { history, fresh, end, is_all, times }))
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Gathered {
    pub history: Vec<Item>,
    pub fresh: Vec<Item>,
    /// Where the next call's evidence starts.
    pub end: Place,
    pub is_all: bool,
    /// When the turn of the last request in the new evidence began, and when that evidence ends.
    pub times: (Option<jiff::Timestamp>, Option<jiff::Timestamp>),
}
