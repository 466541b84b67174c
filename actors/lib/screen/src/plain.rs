//! Recognising plain output, which is only text and changes of pen.

pub const ESC: u8 = 0x1b;
/// They choose a character set, which outlasts a line.
pub const SHIFTS: [u8; 2] = [0x0e, 0x0f];

// The states of `is_plain`. Each is the place of its own six bits in an entry of `NEXT_STATES`.
const IN_TEXT: u32 = 0;
const AFTER_ESCAPE: u32 = 6;
const IN_PARAMETERS: u32 = 12;
const NOT_PLAIN: u32 = 18;

/// For each byte, the state that follows each state.
static NEXT_STATES: [u32; 256] = {
    let (mut table, mut at) = ([0; 256], 0);
    while at < table.len() {
        let byte = at as u8;
        let in_text = match byte {
            ESC => AFTER_ESCAPE,
            _ if byte == SHIFTS[0] || byte == SHIFTS[1] => NOT_PLAIN,
            _ => IN_TEXT,
        };
        let after_escape = if byte == b'[' { IN_PARAMETERS } else { NOT_PLAIN };
        let in_parameters = match byte {
            b'm' => IN_TEXT,
            _ if is_parameter(&byte) => IN_PARAMETERS,
            _ => NOT_PLAIN,
        };
        table[at] = (in_text << IN_TEXT)
            | (after_escape << AFTER_ESCAPE)
            | (in_parameters << IN_PARAMETERS)
            | (NOT_PLAIN << NOT_PLAIN);
        at += 1;
    }
    table
};

/// Whether all of `bytes` is plain, with no sequence left open. It takes one shift for each byte and
/// no branch, which for coloured lines is several times faster than finding each sequence.
pub fn is_plain(bytes: &[u8]) -> bool {
    let next = |state: u32, byte: &u8| NEXT_STATES[usize::from(*byte)].wrapping_shr(state);
    let (blocks, rest) = bytes.as_chunks::<4>();
    let state = blocks
        .iter()
        .fold(IN_TEXT, |state, [a, b, c, d]| next(next(next(next(state, a), b), c), d));
    rest.iter().fold(state, next) % 32 == IN_TEXT
}

pub fn has_shift(bytes: &[u8]) -> bool {
    memchr::memchr2(SHIFTS[0], SHIFTS[1], bytes).is_some()
}

/// Whether this body of a control sequence is that of SGR.
pub fn changes_pen(csi: &[u8]) -> bool {
    csi.strip_suffix(b"m").is_some_and(|parameters| parameters.iter().all(is_parameter))
}

pub const fn is_parameter(byte: &u8) -> bool {
    matches!(byte, b'0'..=b';')
}
