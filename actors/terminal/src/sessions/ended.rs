//! The exit status and last output of the sessions that most recently ended by themselves.

use std::collections::VecDeque;

use holdfast_wire::terminal::{EndedSession, Exit, Named};
use jiff::Timestamp;

use crate::snapshots::Panel;

/// These three keep the memory under 2 MiB, and still hold an error with its stack trace.
const MAX_SESSIONS: usize = 50;
const MAX_LINES: usize = 200;
const MAX_TEXT_BYTES: usize = 32 << 10;

/// Newest first.
#[derive(Default)]
pub struct Ended(VecDeque<(Panel, EndedSession)>);

impl Ended {
    pub fn remember(&mut self, panel: Panel, exit: Exit, text: String) {
        let Named { id, name, .. } = panel.named();
        let session = EndedSession { id, name, exit, ended_at: Timestamp::now(), text };
        self.0.push_front((panel, session));
        self.0.truncate(MAX_SESSIONS);
    }

    pub fn forget(&mut self, goes: impl Fn(&Panel) -> bool) {
        self.0.retain(|(panel, _)| !goes(panel));
    }

    pub fn find(&self, query: &str) -> Option<EndedSession> {
        self.0.iter().find(|(panel, _)| panel.is_called(query)).map(|(_, ended)| ended.clone())
    }
}

/// As much of the end of `text` as is remembered.
pub fn last_lines(text: &str) -> String {
    let length: usize = text.split_inclusive('\n').rev().take(MAX_LINES).map(str::len).sum();
    text[text.ceil_char_boundary(text.len() - length.min(MAX_TEXT_BYTES))..].to_owned()
}
