//! Evidence: what a session has said and done, in order, and how much of it is new.

mod abridge;
pub(crate) mod budget;
mod closing;
pub(crate) mod transcript;

use std::io;

use holdfast_protocol::text;
use holdfast_transcript::{Item, Place, Source, Speaker, Timeline};
use serde::{Deserialize, Serialize};

use self::abridge::abridge;
pub use self::budget::CHUNK_CHARS;
pub(crate) use self::budget::cost;
use self::budget::{EXCHANGES, fits, item_cost, max_chars};
use self::closing::abridge_reply;
use self::transcript::Gathered;
pub use self::transcript::Plan;
use crate::secrets;

/// A point in a scope's evidence. Each new baseline starts an epoch, so points never move back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    pub epoch: u32,
    pub offset: u64,
}

/// The item as a model may see it. Secrets are masked first, so that a cut cannot leave part of
/// one unrecognised.
fn for_model(item: Item, max_chars: usize) -> Item {
    let shorten = match item.speaker {
        Speaker::Agent | Speaker::Screen => abridge_reply,
        Speaker::User | Speaker::Tool | Speaker::Output => abridge,
    };
    Item { text: shorten(secrets::mask(&text::plain(&item.text)).trim(), max_chars), ..item }
}

/// As much of a timeline's end as one call takes.
pub(super) fn last_items(timeline: &Timeline) -> io::Result<Vec<Item>> {
    let from = timeline.end.clone();
    let plan = Plan { timeline: timeline.clone(), from, floor: None, budget_chars: 0 };
    let mut items = plan.read()?.map(|read| read.history).unwrap_or_default();
    let mut spent = 0;
    let fitting = items.iter().rev().take_while(|item| {
        spent += item_cost(item);
        spent <= CHUNK_CHARS
    });
    items.drain(..items.len() - fitting.count());
    Ok(items.into_iter().map(whole).collect())
}

/// What a [`Plan`] found: evidence, `None` if the timeline no longer goes on from there, or an error.
#[derive(Debug)]
pub struct Gathering(pub(crate) io::Result<Option<Gathered>>);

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
                let offset = fresh.last().map_or(self.timeline.end.offset, |item| item.end);
                Ok(Some(Gathered {
                    history: history.to_vec(),
                    is_all: fresh.len() == after.len(),
                    fresh,
                    end: Place { offset, ..Place::default() },
                    times: (None, None),
                }))
            }
        }
    }
}

fn whole(item: Item) -> Item {
    let limit = max_chars(item.speaker);
    for_model(item, limit)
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
        kept.push(for_model(item, OLD_CHARS));
    }
    kept.reverse();
    kept
}
