//! Passing over a flood of plain lines that would scroll out of the history before anyone saw them.
//!
//! Text and colours are all that most floods hold. Of those, only the pen outlasts the scrolling,
//! so the screen ends exactly as if it had been fed every byte.

use memchr::{memchr, memchr3, memrchr_iter};

use crate::Screen;
use crate::plain::{ESC, SHIFTS, is_parameter};

/// How much is fed as it is, after something that is not plain.
const STEP_BYTES: usize = 4 << 10;

impl Screen {
    /// Like [`feed`](Self::feed), and much faster for more lines than the history keeps.
    pub fn skim(&mut self, bytes: &[u8]) {
        self.skim_in_steps(bytes, STEP_BYTES);
    }

    /// Ends as if it had been fed a run of [plain](crate::Scanner::plain_bytes) output, given only
    /// the `tail` of that. If the tail is not enough to tell, it changes nothing and says `false`.
    pub fn skip_to(&mut self, tail: &[u8]) -> bool {
        let reset = last_reset(&tail[..self.unseen_length(tail)]).filter(|_| self.may_skim());
        reset.inspect(|&reset| self.skim(&tail[reset..])).is_some()
    }

    fn may_skim(&self) -> bool {
        self.emulator.region == (0..self.emulator.rows()) && self.lexer.is_between_tokens()
    }

    /// How many of the first bytes of `plain` the rest would scroll out of the history.
    fn unseen_length(&self, plain: &[u8]) -> usize {
        // Enough to reach the bottom row, and then to replace every row and all of the history.
        let needed = self.emulator.history.max_lines() + 2 * self.emulator.rows();
        let mut line_ends = memrchr_iter(b'\n', plain).filter(|&at| plain[..at].ends_with(b"\r"));
        line_ends.nth(needed).map_or(0, |at| at - 1)
    }

    pub(super) fn skim_in_steps(&mut self, mut bytes: &[u8], step: usize) {
        while !bytes.is_empty() {
            let plain = if self.may_skim() { plain_length(bytes) } else { 0 };
            let unseen = self.unseen_length(&bytes[..plain]);
            self.take_pen(&bytes[..unseen]);
            let next = bytes.len().min(plain + step);
            let next = memchr(b'\n', &bytes[next..]).map_or(bytes.len(), |at| next + at + 1);
            self.feed(&bytes[unseen..next]);
            bytes = &bytes[next..];
        }
    }

    /// Leaves the pen as `plain` would.
    fn take_pen(&mut self, plain: &[u8]) {
        let mut rest = &plain[last_reset(plain).unwrap_or(0)..];
        while let Some(start) = memchr(ESC, rest)
            && let Some(length) = pen_change_length(&rest[start..])
        {
            self.feed(&rest[start..start + length]);
            rest = &rest[start + length..];
        }
    }
}

/// Where the pen is last made plain.
fn last_reset(plain: &[u8]) -> Option<usize> {
    let is_reset =
        |at: &usize| matches!(plain[at + 1..], [b'[', b'm', ..] | [b'[', b'0', b'm', ..]);
    memrchr_iter(ESC, plain).find(is_reset)
}

/// How many of the first bytes are only text and changes of pen.
fn plain_length(bytes: &[u8]) -> usize {
    let mut at = 0;
    while let Some(found) = memchr3(ESC, SHIFTS[0], SHIFTS[1], &bytes[at..]) {
        match pen_change_length(&bytes[at + found..]) {
            Some(length) => at += found + length,
            None => return at + found,
        }
    }
    bytes.len()
}

/// The length of the SGR sequence that `bytes` begin with.
fn pen_change_length(bytes: &[u8]) -> Option<usize> {
    let parameters = bytes.strip_prefix(b"\x1b[")?;
    let end = parameters.iter().position(|byte| !is_parameter(byte))?;
    (parameters[end] == b'm').then_some(end + 3)
}
