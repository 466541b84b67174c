//! Finds the few things in a program's output that cannot wait for the emulator.

use memchr::{memchr, memrchr};

use crate::lexer::{Lexer, Token};
use crate::osc::{Command, MAX_STATUS_BYTES, MAX_TITLE_BYTES};
use crate::{osc, plain};

/// Watches one stream of output, chunk by chunk.
#[derive(Default)]
pub struct Scanner {
    lexer: Lexer,
    plain_bytes: u64,
}

/// What ended in one chunk.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Scanned {
    /// Whether [`Screen::feed_and_answer`](super::Screen::feed_and_answer) might have an answer.
    pub may_query: bool,
    /// The payloads of `OSC 7501`, each cut to 4 KiB.
    pub status: Vec<String>,
    /// The last title set.
    pub title: Option<String>,
    /// Whether the program last turned focus reports off, and not on.
    pub ends_focus_reports: bool,
}

impl Scanner {
    /// Takes the next chunk of the stream.
    pub fn scan(&mut self, chunk: &[u8]) -> Scanned {
        let mut scanned = Scanned::default();
        // The whole lines of a flood hold nothing to find, and leave the lexer as they found it.
        let after = |line_feed: Option<usize>| line_feed.map_or(0, |at| at + 1);
        let (first, last) = (after(memchr(b'\n', chunk)), after(memrchr(b'\n', chunk)));
        self.lex(&chunk[..first], &mut scanned);
        let lines = &chunk[first..last];
        if self.lexer.is_between_tokens() && plain::is_plain(lines) {
            self.plain_bytes += lines.len() as u64;
        } else {
            self.lex(lines, &mut scanned);
        }
        self.lex(&chunk[last..], &mut scanned);
        scanned
    }

    fn lex(&mut self, chunk: &[u8], scanned: &mut Scanned) {
        let (begun, mut plain) = (self.unfinished(), 0);
        self.lexer.lex(chunk, |token| match token {
            Token::Text(text) => plain += text.len(),
            Token::Csi(body) if plain::changes_pen(body) => plain += body.len() + 2,
            Token::Escape(body) => {
                scanned.may_query |= body == b"Z";
                scanned.ends_focus_reports |= body == b"c";
            }
            Token::Csi(body) => {
                scanned.may_query |= may_be_query(body);
                if let [b'?', modes @ .., switch @ (b'h' | b'l')] = body
                    && modes.split(|&byte| byte == b';').any(|mode| mode == b"1004")
                {
                    scanned.ends_focus_reports = *switch == b'l';
                }
            }
            Token::Osc { body, .. } => scanned.note_command(body),
        });
        // Counting bytes also finds the strings and the broken sequences, which yield no token.
        let is_plain = plain + self.unfinished() == begun + chunk.len() && !plain::has_shift(chunk);
        self.plain_bytes = if is_plain { self.plain_bytes + plain as u64 } else { 0 };
    }

    /// How many of the bytes before the [unfinished](Self::unfinished) ones are known to be only
    /// text and changes of pen. [`Screen::skip_to`](super::Screen::skip_to) can pass over those.
    pub fn plain_bytes(&self) -> u64 {
        self.plain_bytes
    }

    /// How many of the last bytes scanned belong to an escape sequence or character that has not
    /// ended. A sequence over 64 KiB counts as ended.
    pub fn unfinished(&self) -> usize {
        self.lexer.unfinished()
    }
}

impl Scanned {
    fn note_command(&mut self, body: &[u8]) {
        match osc::classify(body) {
            Command::Title(title) => self.title = Some(osc::text(title, MAX_TITLE_BYTES)),
            Command::Status(status) => self.status.push(osc::text(status, MAX_STATUS_BYTES)),
            Command::Colour => self.may_query |= body.contains(&b'?'),
            Command::Hyperlink | Command::Other => {}
        }
    }
}

fn may_be_query(csi: &[u8]) -> bool {
    matches!(
        csi,
        [.., b'c' | b'n' | b't'] | [.., b'$', b'p'] | [b'?', .., b'u' | b'm'] | [b'>', .., b'q']
    )
}
