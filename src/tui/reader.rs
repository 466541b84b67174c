//! A conversation that is open for reading: what has been loaded, and how far it is scrolled.

use holdfast_protocol::transcript::{Author, Page, Part};
use jiff::{SignedDuration, Timestamp};

/// How often the end is looked at for more.
const REFRESH_PERIOD: SignedDuration = SignedDuration::from_millis(900);
/// How many turns are loaded at first, and then at each step back.
const TURNS: u32 = 5;

/// What is at the top of the screen. It is kept by message, so that loading more moves nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Anchor {
    /// The end, which stays in view as the conversation grows.
    #[default]
    End,
    /// This line of this message.
    At(usize, usize),
}

#[derive(Default)]
pub struct Reader {
    /// The id of a session, or of a conversation.
    pub subject: String,
    pub page: Option<Page>,
    pub failure: Option<String>,
    pub anchor: Anchor,
    /// Whether tool calls show their output.
    pub is_unfolded: bool,
    wants_earlier: bool,
    /// When the last request was made, and whether it is still out.
    asked: Option<(Timestamp, bool)>,
}

impl Reader {
    pub fn new(subject: String) -> Reader {
        Reader { subject, ..Reader::default() }
    }

    /// What to ask for now, if anything. [`Reader::take`] must follow.
    pub fn next_part(&mut self, now: Timestamp) -> Option<Part> {
        let is_due = self.asked.is_none_or(|(at, is_out)| {
            !is_out && (self.wants_earlier || now.duration_since(at).abs() >= REFRESH_PERIOD)
        });
        is_due.then_some(())?;
        self.asked = Some((now, true));
        Some(match (self.page.as_ref(), std::mem::take(&mut self.wants_earlier)) {
            (Some(page), true) => Part::Turns { count: TURNS, before: Some(page.start) },
            (Some(page), _) if !page.from_screen && self.failure.is_none() => {
                Part::After { offset: page.end }
            }
            _ => Part::Turns { count: TURNS, before: None },
        })
    }

    pub fn take(&mut self, part: Part, loaded: Result<Page, String>) {
        self.asked = self.asked.map(|(at, _)| (at, false));
        self.failure = loaded.as_ref().err().cloned();
        let Ok(mut new) = loaded else { return };
        let is_same = |old: &&mut Page| old.conversation == new.conversation;
        match (part, self.page.as_mut().filter(is_same)) {
            (Part::After { .. }, Some(page)) => {
                page.end = new.end;
                page.messages.append(&mut new.messages);
            }
            (Part::Turns { before: Some(_), .. }, Some(page)) => {
                if let Anchor::At(message, _) = &mut self.anchor {
                    *message += new.messages.len();
                }
                (page.start, page.more) = (new.start, new.more);
                page.messages.splice(..0, new.messages);
            }
            (Part::Turns { before: None, .. }, Some(page)) if new.from_screen => *page = new,
            (Part::Turns { before: None, .. }, _) => {
                // A long reply is read from its start.
                let is_reply = new.messages.last().is_some_and(|last| last.role == Author::Agent);
                let last = new.messages.len().saturating_sub(1);
                self.anchor =
                    if is_reply && !new.from_screen { Anchor::At(last, 0) } else { Anchor::End };
                self.page = Some(new);
            }
            // The session has moved to another conversation.
            _ => (self.page, self.asked) = (None, None),
        }
    }

    /// The line at the top, given the line at which each message starts and the last possible top.
    pub fn top(&self, starts: &[usize], last: usize) -> usize {
        match self.anchor {
            Anchor::At(message, line) => {
                starts.get(message).map_or(last, |start| (start + line).min(last))
            }
            Anchor::End => last,
        }
    }

    pub fn scroll(&mut self, by: isize, starts: &[usize], last: usize) {
        let top = self.top(starts, last).saturating_add_signed(by).min(last);
        let message = starts.partition_point(|start| *start <= top).saturating_sub(1);
        let line = top.saturating_sub(starts.get(message).copied().unwrap_or(0));
        self.anchor = if top == last && by > 0 { Anchor::End } else { Anchor::At(message, line) };
        self.wants_earlier = top == 0 && by < 0 && self.page.as_ref().is_some_and(|page| page.more);
    }
}
