//! The ranges of the store that the board works with, and the writes that have yet to reach it.

use std::collections::{BTreeMap, BTreeSet};

use holdfast_protocol::board::Persistence;
use holdfast_protocol::session::Warning;
use holdfast_protocol::{Failure, text};
use holdfast_tracking::{Lookup, Scope, ScopeStore, Stored};
use holdfast_wire::store::{Entry, Range, Reply, Request, Table};

use crate::record::{Record, version_of};

/// A write ends with the value that takes it past this size, well within a request's limit.
const MAX_WRITE_BYTES: usize = 1 << 20;
/// Records wait for the store before they are published, but not for longer than this.
const MAX_TICKS_IN_FLIGHT: u32 = 3;
/// How often an idle store is asked whether its file is still whole. Every write asks that too.
const TICKS_BETWEEN_CHECKS: u32 = 3;

/// The keys of one table that start with some text. That text is empty, or ends with a slash.
type Prefix = (Table, String);

enum InFlight {
    Scan(Range),
    Write(BTreeSet<String>),
}

/// A state machine: [`Storage::next_request`] says what to ask the store, one request at a time.
#[derive(Default)]
pub struct Storage {
    values: BTreeMap<String, Vec<u8>>,
    loaded: BTreeSet<Prefix>,
    wanted: BTreeSet<Prefix>,
    /// The rest of a range whose first pages have been read.
    unfinished: Option<Range>,
    unwritten: BTreeSet<String>,
    in_flight: Option<InFlight>,
    ticks_in_flight: u32,
    ticks_since_answer: u32,
    error: Option<String>,
    /// Set by a failure, so that the next try waits for a tick.
    is_backing_off: bool,
    notice: Option<String>,
    /// Whether to ask the store for its notice, which also makes it check its file.
    is_notice_due: bool,
    /// The file that the store last answered from.
    file: Option<u64>,
}

impl Storage {
    /// Has a range read from the store, unless it is loaded.
    pub fn want(&mut self, table: Table, prefix: &str) {
        if !self.is_loaded(table, prefix) {
            self.wanted.insert((table, prefix.to_owned()));
        }
    }

    /// Takes what is held of a range to be all of it.
    pub fn mark_loaded(&mut self, table: Table, prefix: &str) {
        self.wanted.remove(&(table, prefix.to_owned()));
        self.loaded.insert((table, prefix.to_owned()));
    }

    /// Whether a key is in a range that has been read. Until then its absence here proves nothing.
    pub fn is_loaded(&self, table: Table, key: &str) -> bool {
        let ends = key.match_indices('/').map(|(at, _)| at + 1).chain([0]);
        ends.into_iter().any(|end| self.loaded.contains(&(table, key[..end].to_owned())))
    }

    /// Whether a range has been asked for, and its answer can be expected.
    pub fn is_loading(&self) -> bool {
        !self.wanted.is_empty() && !self.is_failing()
    }

    /// Whether the store has every change.
    pub fn is_written(&self) -> bool {
        self.unwritten.is_empty() && !matches!(self.in_flight, Some(InFlight::Write(_)))
    }

    /// Whether the store has the latest value of `key`.
    pub fn is_durable(&self, key: &str) -> bool {
        !self.unwritten.contains(key)
            && !matches!(&self.in_flight, Some(InFlight::Write(keys)) if keys.contains(key))
    }

    pub fn is_failing(&self) -> bool {
        self.error.is_some()
    }

    pub fn get<T: Record>(&self, key: &str) -> Option<T> {
        T::decode(self.values.get(key)?)
    }

    /// The loaded records of one table.
    pub fn all<T: Record>(&self) -> impl Iterator<Item = T> {
        let values = self.values.iter().filter(|(key, _)| Table::of(key) == T::TABLE);
        values.filter_map(|(_, bytes)| T::decode(bytes))
    }

    /// Saves a record, unless that could write over one that was not read or not understood.
    pub fn put<T: Record>(&mut self, key: &str, record: &T) {
        debug_assert_eq!(Table::of(key), T::TABLE);
        let Some(bytes) = record.encode() else { return };
        let is_replaceable =
            |old: &Vec<u8>| *old != bytes && version_of(old).is_none_or(|old| old <= T::VERSION);
        if self.is_loaded(T::TABLE, key) && self.values.get(key).is_none_or(is_replaceable) {
            self.values.insert(key.to_owned(), bytes);
            self.unwritten.insert(key.to_owned());
        }
    }

    pub fn remove(&mut self, key: &str) {
        if self.values.remove(key).is_some() {
            self.unwritten.insert(key.to_owned());
        }
    }

    /// Deletes a record whether or not it is loaded.
    pub fn delete(&mut self, key: &str) {
        self.values.remove(key);
        self.unwritten.insert(key.to_owned());
    }

    /// Gives a key that is durable only once every other change is, since keys are written in order.
    pub fn last_write(&mut self) -> String {
        self.delete(&char::MAX.to_string());
        char::MAX.to_string()
    }

    /// Deletes every record of a loaded range, and stops keeping the range.
    pub fn remove_range(&mut self, table: Table, prefix: &str) {
        let is_inside =
            |key: &String, _: &mut _| Table::of(key) == table && key.starts_with(prefix);
        self.unwritten.extend(self.values.extract_if(.., is_inside).map(|(key, _)| key));
        self.loaded.remove(&(table, prefix.to_owned()));
    }

    /// Tries again after a failure, and counts a request that has been out for long as one.
    pub fn tick(&mut self) {
        self.ticks_in_flight = if self.in_flight.is_some() { self.ticks_in_flight + 1 } else { 0 };
        if self.ticks_in_flight > MAX_TICKS_IN_FLIGHT {
            self.fail("the store does not answer".into());
        }
        self.ticks_since_answer += 1;
        self.is_notice_due |= self.ticks_since_answer >= TICKS_BETWEEN_CHECKS && self.is_written();
        self.is_backing_off = false;
    }

    pub fn next_request(&mut self) -> Option<Request> {
        if self.in_flight.is_some() || self.is_backing_off {
            return None;
        }
        if let Some(range) = self.next_range() {
            self.in_flight = Some(InFlight::Scan(range.clone()));
            return Some(Request::Scan(range));
        }
        // After a failure even an empty write is worth making: it shows that the store is back.
        if self.unwritten.is_empty() && self.error.is_none() {
            return None;
        }
        let entries = self.take_unwritten();
        let keys = entries.iter().map(|entry| entry.key.clone()).collect();
        self.in_flight = Some(InFlight::Write(keys));
        Some(Request::Write { entries })
    }

    fn next_range(&mut self) -> Option<Range> {
        if let Some(range) = self.unfinished.take() {
            return Some(range);
        }
        let table = self.wanted.first().map(|(table, _)| *table);
        let table = table.or(std::mem::take(&mut self.is_notice_due).then_some(Table::Sessions))?;
        let wanted = self.wanted.iter().filter(|(of, _)| *of == table);
        let prefixes = wanted.map(|(_, prefix)| prefix.clone()).collect();
        Some(Range { table, prefixes, after: None })
    }

    fn take_unwritten(&mut self) -> Vec<Entry> {
        let (mut entries, mut bytes) = (Vec::new(), 0);
        while bytes < MAX_WRITE_BYTES
            && let Some(key) = self.unwritten.pop_first()
        {
            let value = self.values.get(&key).cloned();
            bytes += key.len() + value.as_ref().map_or(0, Vec::len);
            entries.push(Entry { key, value });
        }
        entries
    }

    /// The writes that a process must make before it exits, the one in flight included.
    pub fn last_writes(&mut self) -> Vec<Request> {
        if let Some(InFlight::Write(keys)) = self.in_flight.take() {
            self.unwritten.extend(keys);
        }
        let batches =
            std::iter::from_fn(|| Some(self.take_unwritten()).filter(|all| !all.is_empty()));
        batches.map(|entries| Request::Write { entries }).collect()
    }

    pub fn answered(&mut self, answer: Result<Reply, Failure>) {
        let Some(asked) = self.in_flight.take() else { return };
        (self.ticks_in_flight, self.ticks_since_answer) = (0, 0);
        match (asked, answer) {
            (InFlight::Write(_), Ok(Reply::Written { file })) => self.answered_from(file),
            (InFlight::Scan(range), Ok(Reply::Scanned { entries, next, notice, file })) => {
                self.answered_from(file);
                self.notice = notice;
                self.take_page(range, entries, next);
            }
            (asked, answer) => {
                if let InFlight::Write(keys) = asked {
                    self.unwritten.extend(keys);
                }
                self.fail(answer.err().unwrap_or_else(Failure::unexpected_reply).message);
            }
        }
    }

    fn take_page(&mut self, range: Range, entries: Vec<Entry>, next: Option<String>) {
        for Entry { key, value } in entries {
            // A value that was salvaged from a damaged file may be only part of one.
            let value = value.filter(|value| version_of(value).is_some());
            if let Some(value) = value.filter(|_| self.is_durable(&key)) {
                self.values.insert(key, value);
            }
        }
        match next {
            Some(_) => self.unfinished = Some(Range { after: next, ..range }),
            None => range.prefixes.iter().for_each(|prefix| self.mark_loaded(range.table, prefix)),
        }
    }

    /// A different file may lack what the last one had, so it is given everything.
    fn answered_from(&mut self, file: Option<u64>) {
        self.error = None;
        if std::mem::replace(&mut self.file, file).is_some_and(|earlier| Some(earlier) != file) {
            self.write_everything_again();
        }
    }

    fn write_everything_again(&mut self) {
        self.unwritten.extend(self.values.keys().cloned());
        self.is_notice_due = true;
    }

    pub fn fail(&mut self, cause: String) {
        (self.error, self.is_backing_off) = (Some(cause), true);
    }

    /// A store that has just started may have a new, empty file, so it is given everything.
    pub fn connected(&mut self) {
        (self.file, self.is_backing_off) = (None, false);
        self.write_everything_again();
    }

    pub fn health(&self) -> (Persistence, Vec<Warning>) {
        let failing = self.error.as_ref().map(|cause| {
            let message = format!("changes are kept in memory only: {}", text::line(cause, 300));
            Warning::new("store_failing", message)
        });
        let is_ok = failing.is_none() && !self.loaded.is_empty();
        let notice = self.notice.iter().map(|notice| Warning::new("store_corrupt", notice));
        let persistence = if is_ok { Persistence::Ok } else { Persistence::Degraded };
        (persistence, failing.into_iter().chain(notice).collect())
    }
}

impl ScopeStore for Storage {
    fn load(&self, scope: &Scope) -> Lookup {
        match self.values.get(scope.key()) {
            _ if !self.is_loaded(Table::Scopes, scope.key()) => Lookup::Unreadable,
            None => Lookup::Nothing,
            Some(bytes) => Stored::decode(bytes)
                .map_or(Lookup::Unreadable, |found| Lookup::Found(found.into())),
        }
    }

    fn save(&mut self, scope: &Scope, stored: &Stored) {
        self.put(scope.key(), stored);
    }

    fn is_settled(&self, scope: &Scope) -> bool {
        self.is_durable(scope.key()) || self.is_failing()
    }
}

#[cfg(test)]
mod tests;
