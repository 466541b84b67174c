//! The mark, word and colour of each state that a row can be in, for both boards.

use holdfast_protocol::board::Urgency;
use holdfast_protocol::session::Session;
use ratatui::style::{Modifier, Style};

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

    /// The name of its colour.
    pub fn colour(self) -> String {
        match self.style.fg {
            Some(colour) => colour.to_string().to_lowercase(),
            None if self.style.add_modifier.contains(Modifier::DIM) => "faint".into(),
            None => "normal".into(),
        }
    }
}

/// Where a session is listed, unless it is pinned or the list goes by project.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Group {
    Band(Urgency),
    Limited,
    Shells,
}

impl Group {
    pub fn of(session: &Session) -> Group {
        if session.limit.is_some() { Group::Limited } else { Group::counting(session) }
    }

    /// The group that a session is counted in. One at a usage limit counts in its band.
    pub fn counting(session: &Session) -> Group {
        if words::is_shell(session) { Group::Shells } else { Group::Band(Urgency::of(session)) }
    }

    /// Its place in the list.
    pub fn rank(self) -> usize {
        let all = BANDS.map(Group::Band).into_iter().chain([Group::Limited, Group::Shells]);
        all.take_while(|other| *other != self).count()
    }

    pub fn heading(self) -> &'static str {
        match self {
            Group::Band(Urgency::Waiting) => "Waiting on you",
            Group::Band(Urgency::Attention) => "To review",
            Group::Band(Urgency::Working) => "Working",
            Group::Band(Urgency::Idle) => "Idle",
            Group::Band(Urgency::Other) => "Unknown",
            Group::Limited => "At a usage limit",
            Group::Shells => "Shells",
        }
    }

    pub fn badge(self) -> Badge {
        match self {
            Group::Band(urgency) => band(urgency),
            Group::Limited => Badge { style: PLAIN, ..ERROR },
            Group::Shells => SHELL,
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
