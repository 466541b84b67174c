//! Reading a client's keys: the detach key, Ctrl-Z, pastes and focus, wherever reads split them.

use std::time::{Duration, Instant};

/// The longest key sequence waited for; kitty's longest is well under this.
const MAX_SEQUENCE_BYTES: usize = 32;
/// How long Esc and Alt-[ are held back, in case they start the detach key. Nobody notices this.
const ESCAPE_TIMEOUT: Duration = Duration::from_millis(10);
/// How long the rest of a longer sequence is waited for. No key ends there, so more should come.
const SEQUENCE_TIMEOUT: Duration = Duration::from_secs(1);
/// A lone key after this much silence is typed, even if the end of a paste never came.
const PASTE_TIMEOUT: Duration = Duration::from_secs(5);
const ESCAPE: u8 = 0x1b;
const BELL: u8 = 0x07;
const CTRL_Z: u8 = 0x1a;
const CONTROL: u32 = 4;
/// Caps Lock and Num Lock, which kitty reports as modifiers.
const LOCKS: u32 = 64 | 128;
/// The bit of a mouse report that says that the pointer only moved.
const MOTION: u32 = 32;

/// What one read held.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Found {
    pub detach: bool,
    pub suspend: bool,
    /// The terminal's last report of whether it has the focus.
    pub focus: Option<bool>,
    /// A key, click or paste after any such report. The terminal's answers to queries are none.
    pub key: bool,
}

pub struct Detector {
    control_byte: u8,
    in_paste: bool,
    /// Inside an OSC, DCS or APC string, which only answers a query.
    in_string: bool,
    /// The escape sequence that has begun and not ended.
    sequence: Vec<u8>,
    /// How many of its bytes the program has been given, because the rest was slow to come.
    passed: usize,
    last_read: Option<Instant>,
}

impl Detector {
    pub fn new(control_byte: u8) -> Detector {
        let (in_paste, in_string) = (false, false);
        Detector {
            control_byte,
            in_paste,
            in_string,
            sequence: Vec::new(),
            passed: 0,
            last_read: None,
        }
    }

    /// When bytes that are held back should be passed on, by a call of `filter` with an empty read.
    pub fn due(&self) -> Option<Instant> {
        let patience = if self.sequence.len() <= 2 { ESCAPE_TIMEOUT } else { SEQUENCE_TIMEOUT };
        self.last_read.filter(|_| self.passed < self.sequence.len()).map(|read| read + patience)
    }

    /// Appends to `keys` what is meant for the program, up to the detach key if that comes.
    pub fn filter(&mut self, read: &[u8], now: Instant, keys: &mut Vec<u8>) -> Found {
        let mut found = Found::default();
        if read.is_empty() {
            if self.due().is_some_and(|due| due <= now) {
                found.key = !self.in_string;
                self.pass(keys);
            }
            return found;
        }
        let silence = self.last_read.replace(now).map_or(Duration::ZERO, |then| now - then);
        self.in_string &= silence < SEQUENCE_TIMEOUT;
        self.in_paste &= silence < PASTE_TIMEOUT || read.len() > MAX_SEQUENCE_BYTES;
        for &byte in read {
            self.take(byte, keys, &mut found);
            if found.detach {
                break;
            }
        }
        found
    }

    fn pass(&mut self, keys: &mut Vec<u8>) {
        keys.extend(&self.sequence[self.passed..]);
        self.passed = self.sequence.len();
    }

    fn end_sequence(&mut self, keys: &mut Vec<u8>) {
        self.pass(keys);
        self.sequence.clear();
        self.passed = 0;
    }

    fn take(&mut self, byte: u8, keys: &mut Vec<u8>, found: &mut Found) {
        match (self.sequence.len(), byte) {
            (_, ESCAPE) => {
                self.end_sequence(keys);
                self.sequence.push(byte);
            }
            (1, b'[') | (2..MAX_SEQUENCE_BYTES, b' '..=b'?') => self.sequence.push(byte),
            (1, b']' | b'P' | b'_' | b'\\') => {
                self.in_string = byte != b'\\' && !self.in_paste;
                self.end_sequence(keys);
                keys.push(byte);
            }
            (2.., b'@'..=b'~') => {
                self.in_string = false;
                self.note_sequence(byte, found);
                if !found.detach {
                    self.end_sequence(keys);
                    keys.push(byte);
                }
            }
            _ => {
                self.end_sequence(keys);
                let is_answer = self.in_string && (byte == BELL || byte >= b' ');
                self.in_string &= byte >= b' ';
                found.key |= !is_answer;
                if !is_answer && !self.in_paste {
                    found.detach = byte == self.control_byte;
                    found.suspend |= byte == CTRL_Z;
                }
                keys.extend((!found.detach).then_some(byte));
            }
        }
    }

    /// Notes the meaning of the CSI sequence that `last` ends.
    fn note_sequence(&mut self, last: u8, found: &mut Found) {
        match (&self.sequence[2..], last) {
            (b"200", b'~') => self.in_paste = true,
            (b"201", b'~') => self.in_paste = false,
            _ if self.in_paste => {}
            ([], b'I' | b'O') => (found.focus, found.key) = (Some(last == b'I'), false),
            ([b'<', mouse @ ..], _) => found.key |= fields(mouse)[0][0] & MOTION == 0,
            ([b'?' | b'>', ..], _) | (_, b'R' | b'n' | b't' | b'y') => {}
            (parameters, _) => {
                let fields = fields(parameters);
                let is_release = fields.get(1).is_some_and(|event| event.get(1) == Some(&3));
                if !is_release {
                    found.key = true;
                    found.detach = is_control_key(self.control_byte, &fields, last);
                    found.suspend |= is_control_key(CTRL_Z, &fields, last);
                }
            }
        }
    }
}

/// The numbers of each parameter. There is at least one parameter, and one number in each.
fn fields(parameters: &[u8]) -> Vec<Vec<u32>> {
    let numbers = |field: &str| field.split(':').map(|part| part.parse().unwrap_or(0)).collect();
    String::from_utf8_lossy(parameters).split(';').map(numbers).collect()
}

/// Kitty sends `CSI code;modifiers[:event] u`, and modifyOtherKeys `CSI 27;modifiers;code ~`.
fn is_control_key(control_byte: u8, fields: &[Vec<u32>], last: u8) -> bool {
    let (codes, modifiers) = match (last, fields) {
        (b'u', [codes, modifiers, ..]) => (codes, modifiers),
        (b'~', [marker, modifiers, codes]) if marker == &[27] => (codes, modifiers),
        _ => return false,
    };
    // The third code is the key at that place on a US keyboard.
    let key = u32::from((control_byte | 0x40).to_ascii_lowercase());
    (codes[0] == key || codes.get(2) == Some(&key))
        && modifiers[0].wrapping_sub(1) & !LOCKS == CONTROL
}

#[cfg(test)]
mod tests;
