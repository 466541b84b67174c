//! The modes a program can set, many of which alacritty hides or ignores.

use alacritty_terminal::vte::ansi::KeyboardModesApplyBehavior;

pub const APPLICATION_CURSOR: u16 = 1;
pub const AUTOWRAP: u16 = 7;
pub const CURSOR_BLINK: u16 = 12;
pub const CURSOR_VISIBLE: u16 = 25;
pub const BRACKETED_PASTE: u16 = 2004;
const REVERSE_VIDEO: u16 = 5;
const FOCUS_REPORTS: u16 = 1004;
const ALTERNATE_SCROLL: u16 = 1007;
const COLOUR_SCHEME_REPORTS: u16 = 2031;
/// These exclude one another, and resetting any of them turns the mouse off.
const MOUSE_PROTOCOLS: [u16; 4] = [9, 1000, 1002, 1003];
const MOUSE_ENCODINGS: [u16; 4] = [1005, 1006, 1015, 1016];

/// Twice what kitty keeps. Beyond it the oldest entry goes, as the protocol asks.
const MAX_KEYBOARD_DEPTH: usize = 16;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Modes {
    /// The private modes that differ from a reset terminal's, in the order they were changed:
    /// where a terminal has only one mouse encoding, the last one set wins.
    pub private: Vec<(u16, bool)>,
    pub insert: bool,
    pub newline: bool,
    pub application_keypad: bool,
    /// The parameter of `DECSCUSR`; 0 is the user's own choice.
    pub cursor_style: u8,
    pub modify_other_keys: u8,
}

/// What a private mode is before a program touches it.
#[derive(PartialEq)]
enum InitialState {
    Is(bool),
    UsersChoice,
}

/// `None` for a mode that is not a plain switch known here.
fn initial_state(mode: u16) -> Option<InitialState> {
    match mode {
        AUTOWRAP | CURSOR_VISIBLE => Some(InitialState::Is(true)),
        CURSOR_BLINK | ALTERNATE_SCROLL => Some(InitialState::UsersChoice),
        APPLICATION_CURSOR
        | REVERSE_VIDEO
        | FOCUS_REPORTS
        | BRACKETED_PASTE
        | COLOUR_SCHEME_REPORTS => Some(InitialState::Is(false)),
        _ => (MOUSE_PROTOCOLS.contains(&mode) || MOUSE_ENCODINGS.contains(&mode))
            .then_some(InitialState::Is(false)),
    }
}

impl Modes {
    pub fn switch(&mut self, mode: u16, on: bool) {
        let Some(initial_state) = initial_state(mode) else { return };
        if MOUSE_PROTOCOLS.contains(&mode) {
            self.private.retain(|(other, _)| !MOUSE_PROTOCOLS.contains(other));
        }
        self.forget(mode);
        if initial_state != InitialState::Is(on) {
            self.private.push((mode, on));
        }
    }

    pub fn forget(&mut self, mode: u16) {
        self.private.retain(|(other, _)| *other != mode);
    }

    /// Whether a private mode is on, or `None` if it is unknown.
    pub fn get(&self, mode: u16) -> Option<bool> {
        let changed = self.private.iter().find(|(other, _)| *other == mode);
        changed.map(|(_, on)| *on).or_else(|| Some(initial_state(mode)? == InitialState::Is(true)))
    }

    pub fn is_set(&self, mode: u16) -> bool {
        self.get(mode) == Some(true)
    }
}

/// One screen's kitty keyboard flags.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Keyboard {
    /// The flags in force while nothing is pushed.
    pub base: u8,
    pub pushed: Vec<u8>,
}

impl Keyboard {
    pub fn flags(&self) -> u8 {
        self.pushed.last().copied().unwrap_or(self.base)
    }

    pub fn push(&mut self, flags: u8) {
        if self.pushed.len() == MAX_KEYBOARD_DEPTH {
            self.pushed.remove(0);
        }
        self.pushed.push(flags);
    }

    pub fn pop(&mut self, count: usize) {
        if count > self.pushed.len() {
            self.base = 0;
        }
        self.pushed.truncate(self.pushed.len().saturating_sub(count));
    }

    pub fn set(&mut self, flags: u8, how: KeyboardModesApplyBehavior) {
        let current = self.pushed.last_mut().unwrap_or(&mut self.base);
        match how {
            KeyboardModesApplyBehavior::Replace => *current = flags,
            KeyboardModesApplyBehavior::Union => *current |= flags,
            KeyboardModesApplyBehavior::Difference => *current &= !flags,
        }
    }
}
