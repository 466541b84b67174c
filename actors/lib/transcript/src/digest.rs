//! Where a conversation stands, folded from its rows.

use std::collections::VecDeque;

use holdfast_protocol::session::{JobKind, Task};
use holdfast_protocol::usage::Limit;
use jiff::Timestamp;

use crate::entry::{Call, Entry, Row};

/// The most open calls, jobs and recent results kept; the oldest go first.
const MAX_TRACKED: usize = 64;
const MAX_LINKED_PRS: usize = 5;
/// More than a row shows of a reply.
const REPLY_CHARS: usize = 400;

/// Work that a call left running.
#[derive(Clone, Debug, PartialEq)]
pub struct Launch {
    pub id: String,
    pub kind: JobKind,
    pub label: String,
    pub at: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Digest {
    pub request: Option<String>,
    /// How the last reply begins. A turn that ends without one leaves none.
    pub reply: Option<String>,
    has_replied_in_turn: bool,
    /// Whether the last thing said was a reply, which the next would continue.
    is_replying: bool,
    pub user_title: Option<String>,
    pub agent_title: Option<String>,
    pub error: Option<String>,
    /// The usage limit that `error` is.
    pub limit: Option<Limit>,
    pub tasks: Vec<Task>,
    /// The latest last.
    pub linked_prs: Vec<String>,
    pub plan_file: Option<String>,
    pub in_turn: bool,
    /// Whether the user stopped the last turn.
    pub was_interrupted: bool,
    /// Whether a call that changes a file has returned.
    pub has_edited: bool,
    pub turn_began: Option<Timestamp>,
    /// When the conversation last moved, which for a finished turn is its end.
    pub last_activity: Option<Timestamp>,
    /// The offsets just after the user's last words, and after the last content of any kind.
    pub request_end: u64,
    pub content_end: u64,
    /// The latest time on any row. A resume may write old rows again after it.
    pub newest: Option<Timestamp>,
    /// Calls with no result, oldest first, each with whether it is known to be approved.
    pub open_calls: VecDeque<(Call, bool)>,
    pub launches: VecDeque<Launch>,
    /// How many agents were running by the transcript's own last count.
    pub agents_running: usize,
    /// Rows are not strictly in order, so a result or an ending may come before what it ends.
    ended: VecDeque<String>,
}

fn keep<T>(list: &mut VecDeque<T>, item: T) {
    if list.len() >= MAX_TRACKED {
        list.pop_front();
    }
    list.push_back(item);
}

impl Digest {
    pub fn of(rows: impl IntoIterator<Item = Row>) -> Digest {
        let mut digest = Digest::default();
        rows.into_iter().for_each(|row| digest.take(row));
        digest
    }

    /// The digest of the conversation that follows this one in the same process: jobs go on.
    pub fn successor(&self) -> Digest {
        let (launches, agents_running) = (self.launches.clone(), self.agents_running);
        Digest { launches, agents_running, ..Digest::default() }
    }

    /// Whether anything has been said. An agent cannot resume a conversation that is still empty.
    pub fn has_content(&self) -> bool {
        self.content_end > 0
    }

    /// The id of the call or job that ended last.
    pub fn last_ended(&self) -> Option<&str> {
        self.ended.back().map(String::as_str)
    }

    pub fn take(&mut self, Row { at, end, entries, .. }: Row) {
        self.newest = self.newest.max(at);
        for entry in entries {
            match entry {
                Entry::Request(_) | Entry::Interjection(_) | Entry::Answer(_) => {
                    (self.request_end, self.content_end) = (end, end)
                }
                Entry::Reply(_) | Entry::Call(_) | Entry::Returned { .. } => self.content_end = end,
                _ => {}
            }
            self.take_entry(entry, at);
        }
    }

    fn take_entry(&mut self, entry: Entry, at: Option<Timestamp>) {
        match entry {
            Entry::Request(text) => {
                self.request = Some(text);
                self.begin_turn(at);
            }
            Entry::Woken => self.begin_turn(at),
            Entry::Interjection(text) => self.request = Some(text),
            Entry::Answer(_) | Entry::Joined(_) => {}
            Entry::PlanFile(path) => self.plan_file = Some(path),
            Entry::Reply(text) => {
                if !std::mem::replace(&mut self.is_replying, true) {
                    self.reply = Some(text.trim_start().chars().take(REPLY_CHARS).collect());
                }
                self.has_replied_in_turn = true;
                self.go_on(at);
            }
            Entry::Call(call) if self.ended.contains(&call.id) => {}
            Entry::Call(call) => {
                self.is_replying = false;
                self.go_on(at);
                keep(&mut self.open_calls, (call, false));
            }
            Entry::Approved { call } => {
                self.open_calls
                    .iter_mut()
                    .for_each(|(open, approved)| *approved |= open.id == call);
            }
            Entry::Returned { call, .. } => {
                self.has_edited |=
                    self.open_calls.iter().any(|(open, _)| open.id == call && open.edits());
                self.open_calls.retain(|(open, _)| open.id != call);
                keep(&mut self.ended, call);
            }
            Entry::Launched { job, .. } if self.ended.contains(&job) => {}
            Entry::Launched { call, job, kind } => {
                let open = self.open_calls.iter().find(|(open, _)| open.id == call);
                let label = open.map_or("", |(open, _)| open.label()).to_owned();
                self.launches.retain(|launch| launch.id != job);
                keep(&mut self.launches, Launch { id: job, kind, label, at });
            }
            Entry::JobEnded { job } => self.end_job(job),
            Entry::LinkedPr(url) => {
                self.linked_prs.retain(|old| *old != url);
                self.linked_prs.push(url);
                self.linked_prs.drain(..self.linked_prs.len().saturating_sub(MAX_LINKED_PRS));
            }
            Entry::Tasks(tasks) => self.tasks = tasks,
            Entry::Title { text, by_user: true } => self.user_title = Some(text),
            Entry::Title { text, by_user: false } => self.agent_title = Some(text),
            Entry::Failed(text) => {
                self.end_turn(at);
                (self.error, self.limit) = (Some(text), None);
            }
            Entry::Limited(resets_at) => self.limit = Some(Limit::until(resets_at)),
            Entry::TurnEnded => self.end_turn(at),
            Entry::Interrupted => {
                self.end_turn(at);
                self.was_interrupted = true;
            }
            Entry::AgentsRunning(count) => self.agents_running = count,
        }
    }

    fn begin_turn(&mut self, at: Option<Timestamp>) {
        self.open_calls.clear();
        (self.turn_began, self.has_replied_in_turn, self.is_replying) = (at, false, false);
        self.go_on(at);
    }

    fn go_on(&mut self, at: Option<Timestamp>) {
        (self.in_turn, self.was_interrupted, self.error) = (true, false, None);
        self.last_activity = at.or(self.last_activity);
    }

    fn end_turn(&mut self, at: Option<Timestamp>) {
        self.in_turn = false;
        self.reply.take_if(|_| !self.has_replied_in_turn);
        self.open_calls.clear();
        self.last_activity = at.or(self.last_activity);
    }

    fn end_job(&mut self, job: String) {
        let launch = self.launches.iter().position(|launch| launch.id == job);
        let kind = launch.and_then(|place| self.launches.remove(place)).map(|launch| launch.kind);
        if !self.ended.contains(&job) {
            self.agents_running -=
                usize::from(self.agents_running > 0 && kind != Some(JobKind::Shell));
            keep(&mut self.ended, job);
        }
    }
}
