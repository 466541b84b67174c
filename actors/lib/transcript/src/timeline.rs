//! Where a session's conversation can be read, and how far it has come.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::entry::Parser;
use crate::file::Place;
use crate::tail::Tail;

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
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    pub speaker: Speaker,
    pub text: String,
    /// The offset just after it.
    pub end: u64,
}

#[derive(Clone, Debug)]
pub enum Source {
    Transcript { path: PathBuf, parse: Parser },
    Lines(Arc<[Item]>),
}

impl Default for Source {
    fn default() -> Source {
        Source::Lines(Arc::default())
    }
}

/// Lines are only ever added, which moves the timeline's end, so they need no comparing.
impl PartialEq for Source {
    fn eq(&self, other: &Source) -> bool {
        match (self, other) {
            (Source::Transcript { path, .. }, Source::Transcript { path: other, .. }) => {
                path == other
            }
            (Source::Lines(lines), Source::Lines(others)) => lines.len() == others.len(),
            _ => false,
        }
    }
}

/// Where a session's evidence is, and how far it has come. It is cheap, and reads nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Timeline {
    #[serde(skip)]
    pub source: Source,
    pub end: Place,
    /// The offsets just after the user's last words, and after the last content of any kind.
    pub last_request: u64,
    pub last_content: u64,
    pub newest: Option<Timestamp>,
    pub in_turn: bool,
}

impl Timeline {
    /// Whether a turn is open, and nothing has followed the user's last words.
    pub fn ends_with_request(&self) -> bool {
        self.in_turn && self.last_content == self.last_request
    }

    pub fn following(path: &Path, tail: &Tail, digest: &Digest) -> Timeline {
        Timeline {
            source: Source::Transcript { path: path.to_owned(), parse: tail.parser() },
            end: tail.place(),
            last_request: digest.request_end,
            last_content: digest.content_end,
            newest: digest.newest,
            in_turn: digest.in_turn,
        }
    }

    /// The transcript's file and its format, unless the conversation is read from a screen.
    pub fn file(&self) -> Option<(PathBuf, Parser)> {
        let Source::Transcript { path, parse } = &self.source else { return None };
        Some((path.clone(), *parse))
    }

    /// A saved transcript as it is now.
    pub fn of_transcript(path: &Path, parse: Parser) -> io::Result<Timeline> {
        let mut tail = Tail::new(parse);
        let digest = Digest::of(tail.read_new(path)?.rows);
        Ok(Timeline::following(path, &tail, &digest))
    }
}
