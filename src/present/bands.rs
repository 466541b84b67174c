//! The mark, word and colour of each state that a row can be in.

use holdfast_protocol::board::Urgency;
use holdfast_protocol::session::Session;
use ratatui::style::Style;

use crate::present::words;

const PLAIN: Style = Style::new();
const FAINT: Style = PLAIN.dim();

/// How a state is shown.
#[derive(Clone, Copy)]
pub struct Look {
    pub mark: &'static str,
    pub word: &'static str,
    pub style: Style,
}

pub const ERROR: Look = Look { mark: "✗", word: "error", style: PLAIN.red() };

pub const SHELL: Look = Look { mark: "$", word: "shell", style: FAINT };
pub const ASLEEP: Look = Look { mark: "z", word: "asleep", style: FAINT };

impl Look {
    /// This look for a count of `number` sessions.
    pub fn counted(self, number: usize) -> Look {
        match self.word {
            "error" if number != 1 => Look { word: "errors", ..self },
            "shell" if number != 1 => Look { word: "shells", ..self },
            _ => self,
        }
    }
}

pub const BANDS: [Urgency; 5] =
    [Urgency::Waiting, Urgency::Attention, Urgency::Working, Urgency::Idle, Urgency::Other];

pub fn band(urgency: Urgency) -> Look {
    let (mark, word, style) = match urgency {
        Urgency::Waiting => ("▲", "waiting", PLAIN.yellow().bold()),
        Urgency::Attention => ("◆", "to review", PLAIN.green()),
        Urgency::Working => ("●", "working", PLAIN.cyan()),
        Urgency::Idle => ("○", "idle", PLAIN),
        Urgency::Other => ("?", "unknown", FAINT),
    };
    Look { mark, word, style }
}

pub fn status(session: &Session) -> Look {
    match Urgency::of(session) {
        Urgency::Attention if session.error.is_some() => ERROR,
        Urgency::Working if session.error.is_some() => Look { word: "working", ..ERROR },
        _ if words::is_shell(session) => SHELL,
        Urgency::Idle if session.asleep => ASLEEP,
        urgency => Look { word: session.status.name(), ..band(urgency) },
    }
}
