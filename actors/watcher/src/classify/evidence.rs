//! Evidence: what a session has said and done, in order, and how much of it is new.

mod screen;
mod transcript;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use holdfast_protocol::text;
use jiff::Timestamp;
pub use screen::ScreenLines;
use serde::{Deserialize, Serialize};

use super::secrets;
use crate::transcript::{Digest, Parser, Place, Tail};

/// The most new evidence in one call: about 4,000 tokens.
pub const CHUNK_CHARS: usize = 16_000;
/// How many exchanges a summary is given, the new ones included.
const EXCHANGES: usize = 4;
/// What an item costs besides its text.
const ITEM_OVERHEAD_CHARS: usize = 20;

/// A point in a scope's evidence. Each new baseline starts an epoch, so points never move back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    pub epoch: u32,
    pub offset: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Speaker {
    User,
    Agent,
    /// A tool call.
    Tool,
    /// What a tool gave back.
    Output,
    /// Lines of a terminal, whoever wrote them.
    Screen,
}

impl Speaker {
    pub fn name(self) -> &'static str {
        match self {
            Speaker::User => "user",
            Speaker::Agent => "agent",
            Speaker::Tool => "tool_call",
            Speaker::Output => "tool_output",
            Speaker::Screen => "screen",
        }
    }

    fn max_chars(self) -> usize {
        match self {
            Speaker::User | Speaker::Agent | Speaker::Screen => 2000,
            Speaker::Tool => 240,
            Speaker::Output => 480,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    pub speaker: Speaker,
    pub text: String,
    /// The offset just after it.
    pub end: u64,
}

/// `text` in about `max_chars`, keeping its start and its end.
fn abridge(text: &str, max_chars: usize) -> String {
    let head = text.char_indices().nth(max_chars / 2).map(|(at, _)| at);
    let tail = text.char_indices().nth_back(max_chars / 2).map(|(at, _)| at);
    match head.zip(tail).filter(|(head, tail)| head + 8 < *tail) {
        Some((head, tail)) => format!("{} […] {}", &text[..head], &text[tail..]),
        None => text.to_owned(),
    }
}

impl Item {
    /// The item as a model may see it. Secrets are masked with a margin around what is kept, so
    /// that the cut cannot leave half of one unrecognised.
    fn for_model(self, max_chars: usize) -> Item {
        const MARGIN_CHARS: usize = 600;
        let masked = secrets::mask(&text::plain(&abridge(&self.text, max_chars + MARGIN_CHARS)));
        Item { text: abridge(masked.trim(), max_chars), ..self }
    }

    fn cost(&self) -> usize {
        self.text.len().min(self.speaker.max_chars()) + ITEM_OVERHEAD_CHARS
    }
}

#[derive(Clone, Debug)]
enum Source {
    Transcript { path: PathBuf, parse: Parser },
    Lines(Arc<[Item]>),
}

/// Where a session's evidence is, and how far it has come. It is cheap, and reads nothing.
#[derive(Clone, Debug)]
pub struct Timeline {
    source: Source,
    pub(super) end: Place,
    /// The offsets just after the user's last words, and after the last content of any kind.
    pub(super) last_request: u64,
    pub(super) last_content: u64,
    pub(super) newest: Option<Timestamp>,
    pub(super) in_turn: bool,
}

impl Default for Timeline {
    fn default() -> Timeline {
        Timeline::of_lines(Arc::default(), 0)
    }
}

impl PartialEq for Timeline {
    fn eq(&self, other: &Timeline) -> bool {
        self.end == other.end
    }
}

impl Timeline {
    pub(crate) fn following(path: &Path, tail: &Tail, digest: &Digest) -> Timeline {
        Timeline {
            source: Source::Transcript { path: path.to_owned(), parse: tail.parser() },
            end: tail.place(),
            last_request: digest.request_end,
            last_content: digest.content_end,
            newest: digest.newest,
            in_turn: digest.in_turn,
        }
    }

    /// Grows whenever the user says something.
    pub(crate) fn last_request(&self) -> u64 {
        self.last_request
    }

    /// A saved transcript of any agent, as it is now.
    pub fn of_transcript(path: &Path) -> io::Result<Timeline> {
        let mut tail = Tail::new(crate::agents::parse_any_row);
        let digest = Digest::of(tail.look(path)?.rows);
        Ok(Timeline::following(path, &tail, &digest))
    }

    fn of_lines(items: Arc<[Item]>, offset: u64) -> Timeline {
        let end = Place { offset, ..Place::default() };
        Timeline {
            source: Source::Lines(items),
            end,
            last_request: 0,
            last_content: offset,
            newest: None,
            in_turn: false,
        }
    }

    /// As much of the end as one call takes.
    pub(super) fn last_items(&self) -> io::Result<Vec<Item>> {
        let plan =
            Plan { timeline: self.clone(), from: self.end.clone(), floor: None, budget_chars: 0 };
        let mut items = plan.read()?.map(|read| read.history).unwrap_or_default();
        let mut spent = 0;
        let fitting = items.iter().rev().take_while(|item| {
            spent += item.cost();
            spent <= CHUNK_CHARS
        });
        items.drain(..items.len() - fitting.count());
        Ok(items.into_iter().map(whole).collect())
    }
}

/// What to read for one call.
#[derive(Clone, Debug)]
pub struct Plan {
    pub(super) timeline: Timeline,
    pub(super) from: Place,
    /// Rows no later than this are known to be old, wherever they stand.
    pub(super) floor: Option<Timestamp>,
    pub(super) budget_chars: usize,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Gathered {
    pub history: Vec<Item>,
    pub fresh: Vec<Item>,
    /// Where the next call's evidence starts.
    pub end: Place,
    pub is_all: bool,
}

/// What a [`Plan`] found: evidence, `None` if the timeline no longer goes on from there, or an error.
#[derive(Debug)]
pub struct Gathering(pub(super) io::Result<Option<Gathered>>);

impl Default for Gathering {
    fn default() -> Gathering {
        Gathering(Err(io::Error::other("the read was interrupted")))
    }
}

impl Plan {
    /// Reads the evidence. It may block on a disk.
    pub fn gather(&self) -> Gathering {
        let prepare = |read: Gathered| Gathered {
            history: recent_exchanges(read.history, &read.fresh),
            fresh: read.fresh.into_iter().map(whole).collect(),
            ..read
        };
        Gathering(self.read().map(|read| read.map(prepare)))
    }

    fn read(&self) -> io::Result<Option<Gathered>> {
        match &self.timeline.source {
            _ if self.timeline.end.offset == 0 => {
                Ok(Some(Gathered { is_all: true, ..Gathered::default() }))
            }
            Source::Transcript { path, parse } => transcript::read(path, *parse, self),
            Source::Lines(items) => {
                let (history, after) =
                    items.split_at(items.partition_point(|item| item.end <= self.from.offset));
                let mut fresh = Vec::new();
                for item in after {
                    if !fits(&fresh, item, self.budget_chars) {
                        break;
                    }
                    fresh.push(item.clone());
                }
                let end = Place {
                    offset: fresh.last().map_or(self.timeline.end.offset, |item| item.end),
                    ..Place::default()
                };
                Ok(Some(Gathered {
                    history: history.to_vec(),
                    is_all: fresh.len() == after.len(),
                    fresh,
                    end,
                }))
            }
        }
    }
}

/// The first item always fits, or it would never be sent.
fn fits(taken: &[Item], next: &Item, budget_chars: usize) -> bool {
    taken.is_empty() || taken.iter().chain([next]).map(Item::cost).sum::<usize>() <= budget_chars
}

pub(super) fn cost(items: &[Item]) -> usize {
    items.iter().map(Item::cost).sum()
}

fn whole(item: Item) -> Item {
    let max_chars = item.speaker.max_chars();
    item.for_model(max_chars)
}

/// The requests before the new evidence, each with its final reply. A turn that the new evidence
/// goes on with keeps its last few remarks too.
fn recent_exchanges(history: Vec<Item>, fresh: &[Item]) -> Vec<Item> {
    const OLD_CHARS: usize = 600;
    const REMARKS: usize = 3;
    let is_request = |item: &&Item| item.speaker == Speaker::User;
    let mut requests_left =
        EXCHANGES.saturating_sub(fresh.iter().filter(is_request).count()).max(1);
    let mut replies_left = if fresh.first().filter(is_request).is_some() { 1 } else { REMARKS };
    let mut kept = Vec::new();
    for item in history.into_iter().rev() {
        match item.speaker {
            _ if requests_left == 0 => break,
            Speaker::User => (requests_left, replies_left) = (requests_left - 1, 1),
            Speaker::Screen => requests_left -= 1,
            Speaker::Agent if replies_left > 0 => replies_left -= 1,
            Speaker::Agent | Speaker::Tool | Speaker::Output => continue,
        }
        kept.push(item.for_model(OLD_CHARS));
    }
    kept.reverse();
    kept
}
