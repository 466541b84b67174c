//! The mark, word and colour of each state that a row can be in.

use holdfast_protocol::board::Urgency;
use holdfast_protocol::session::Session;
use ratatui::style::Style;

use crate::present::words;

const PLAIN: Style = Style::new();
const FAINT: Style = PLAIN.dim();

/// How a state is shown.
#[derive(Clone, Copy)]
pub struct Badge {
    pub mark: &'static str,
    pub word: &'static str,
    pub style: Style,
}

pub const ERROR: Badge = Badge { mark: "✗", word: "error", style: PLAIN.red() };

pub const SHELL: Badge = Badge { mark: "$", word: "shell", style: FAINT };
pub const ASLEEP: Badge = Badge { mark: "z", word: "asleep", style: FAINT };
pub const STOPPED: Badge = Badge { mark: "■", word: "stopped", style: FAINT };
pub const CUT_OFF: Badge = Badge { mark: "‖", word: "cut off", style: PLAIN.yellow() };

impl Badge {
    /// This badge for a count of `number` sessions.
    pub fn counted(self, number: usize) -> Badge {
        match self.word {
            "error" if number != 1 => Badge { word: "errors", ..self },
            "shell" if number != 1 => Badge { word: "shells", ..self },
            _ => self,
        }
    }
}

pub const BANDS: [Urgency; 5] =
    [Urgency::Waiting, Urgency::Attention, Urgency::Working, Urgency::Idle, Urgency::Other];

pub fn band(urgency: Urgency) -> Badge {
    let (mark, word, style) = match urgency {
        Urgency::Waiting => ("▲", "waiting", PLAIN.yellow().bold()),
        Urgency::Attention => ("◆", "to review", PLAIN.green()),
        Urgency::Working => ("●", "working", PLAIN.cyan()),
        Urgency::Idle => ("○", "idle", PLAIN),
        Urgency::Other => ("?", "unknown", FAINT),
    };
    Badge { mark, word, style }
}

pub fn status(session: &Session) -> Badge {
    match Urgency::of(session) {
        Urgency::Attention if session.error.is_some() => ERROR,
        Urgency::Working if session.error.is_some() => Badge { word: "working", ..ERROR },
        _ if words::is_shell(session) => SHELL,
        _ if words::is_cut_off(session) => CUT_OFF,
        urgency if session.stopped => Badge { style: band(urgency).style, ..STOPPED },
        Urgency::Idle if session.asleep => ASLEEP,
        urgency => Badge { word: words::status(session), ..band(urgency) },
    }
}
