//! Finding the detach key among a client's keys, however its terminal encodes it.

/// The longest key sequence waited for; kitty's longest is well under this.
const MAX_SEQUENCE_BYTES: usize = 32;
const CONTROL: u32 = 4;
/// Caps Lock and Num Lock, which kitty reports as modifiers.
const LOCKS: u32 = 64 | 128;

pub struct Detector {
    control_byte: u8,
    in_paste: bool,
    /// The start of a key sequence that the last read cut off.
    unfinished: Vec<u8>,
}

impl Detector {
    pub fn new(control_byte: u8) -> Detector {
        Detector { control_byte, in_paste: false, unfinished: Vec::new() }
    }

    /// Appends to `keys` what is meant for the program, and says whether the detach key followed.
    pub fn filter(&mut self, read: &[u8], keys: &mut Vec<u8>) -> bool {
        let bytes = [&std::mem::take(&mut self.unfinished), read].concat();
        let mut rest = &bytes[..];
        while let Some(&first) = rest.first() {
            let mut length = 1;
            if let Some(after) = rest.strip_prefix(b"\x1b[") {
                let is_parameter = |byte: &&u8| byte.is_ascii_digit() || b";:".contains(byte);
                let count = after.iter().take(MAX_SEQUENCE_BYTES).take_while(is_parameter).count();
                match (&after[..count], after.get(count)) {
                    // Esc, or Alt-[, must go through at once. After a digit, more is sure to come.
                    ([], _) => {}
                    (_, None) => {
                        self.unfinished = rest.to_vec();
                        return false;
                    }
                    (b"200", Some(b'~')) => self.in_paste = true,
                    (b"201", Some(b'~')) => self.in_paste = false,
                    (parameters, Some(&last))
                        if !self.in_paste && self.is_key(parameters, last) =>
                    {
                        return true;
                    }
                    _ => {}
                }
                length = 2 + count;
            } else if first == self.control_byte && !self.in_paste {
                return true;
            }
            keys.extend(&rest[..length]);
            rest = &rest[length..];
        }
        false
    }

    /// Kitty sends `CSI code;modifiers[:event] u`, and modifyOtherKeys `CSI 27;modifiers;code ~`.
    fn is_key(&self, parameters: &[u8], last: u8) -> bool {
        let text = String::from_utf8_lossy(parameters);
        let numbers =
            |field: &str| field.split(':').map(|part| part.parse().unwrap_or(0)).collect();
        let fields: Vec<Vec<u32>> = text.split(';').map(numbers).collect();
        let (codes, modifiers) = match (last, &fields[..]) {
            (b'u', [codes, modifiers, ..]) => (codes, modifiers),
            (b'~', [marker, modifiers, codes]) if marker == &[27] => (codes, modifiers),
            _ => return false,
        };
        let is_release = modifiers.get(1) == Some(&3);
        // The third code is the key at that place on a US keyboard.
        let key = u32::from((self.control_byte | 0x40).to_ascii_lowercase());
        (codes[0] == key || codes.get(2) == Some(&key))
            && modifiers[0].wrapping_sub(1) & !LOCKS == CONTROL
            && !is_release
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filter(reads: &[&str]) -> (String, bool) {
        let (mut detector, mut keys) = (Detector::new(0x1c), Vec::new());
        let detached = reads.iter().any(|read| detector.filter(read.as_bytes(), &mut keys));
        (String::from_utf8(keys).unwrap(), detached)
    }

    #[test]
    fn the_key_is_found_in_every_encoding_and_not_passed_on() {
        for key in ["\x1c", "\x1b[92;5u", "\x1b[92;133:1u", "\x1b[1098::92;5u", "\x1b[27;5;92~"] {
            assert_eq!(filter(&[&format!("ab{key}cd")]), ("ab".into(), true), "{key:?}");
        }
        assert_eq!(filter(&["a\x1b[92", ";5u"]), ("a".into(), true));
    }

    #[test]
    fn other_keys_releases_and_pasted_text_pass_whole() {
        for keys in
            ["\x1b", "\x1b[", "\x1b[92u", "\x1b[92;7u", "\x1b[92;5:3u", "\x1b[200~\x1c\x1b[201~"]
        {
            assert_eq!(filter(&[keys]), (keys.into(), false), "{keys:?}");
        }
    }
}
