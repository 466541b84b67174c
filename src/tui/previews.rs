//! The latest capture of each pane that was looked at, and when the next is due.

use std::collections::HashMap;

use holdfast_protocol::session::SessionId;
use holdfast_protocol::text;
use jiff::{SignedDuration, Timestamp};

/// A capture costs a run of tmux; this is often enough to look live.
const REFRESH_PERIOD: SignedDuration = SignedDuration::from_secs(1);

/// A pane's lines, or why it could not be read.
pub type Capture = Result<Vec<String>, String>;

#[derive(Default)]
pub struct Previews {
    panes: HashMap<SessionId, Preview>,
    /// One capture at a time, so that a hung tmux or a held key piles nothing up.
    in_flight: bool,
}

struct Preview {
    asked_at: Timestamp,
    capture: Option<Capture>,
}

impl Previews {
    pub fn get(&self, id: &SessionId) -> Option<&Capture> {
        self.panes.get(id)?.capture.as_ref()
    }

    /// Whether to capture this pane now. If so, [`Previews::finish`] must follow.
    pub fn begin(&mut self, id: &SessionId, now: Timestamp) -> bool {
        // `abs`, because the clock may be set back.
        let is_recent = |last: &Preview| now.duration_since(last.asked_at).abs() < REFRESH_PERIOD;
        if self.in_flight || self.panes.get(id).is_some_and(is_recent) {
            return false;
        }
        let capture = self.panes.remove(id).and_then(|last| last.capture);
        self.panes.insert(id.clone(), Preview { asked_at: now, capture });
        self.in_flight = true;
        true
    }

    pub fn finish(&mut self, id: &SessionId, text: Result<String, String>) {
        self.in_flight = false;
        if let Some(preview) = self.panes.get_mut(id) {
            preview.capture = Some(text.map(|text| squeeze(&text)));
        }
    }

    /// Has the pane captured again at the next frame.
    pub fn expire(&mut self, id: &SessionId) {
        if let Some(preview) = self.panes.get_mut(id) {
            preview.asked_at = Timestamp::UNIX_EPOCH;
        }
    }

    pub fn retain(&mut self, is_live: impl Fn(&SessionId) -> bool) {
        self.panes.retain(|id, _| is_live(id));
    }
}

/// A full-screen program leaves most of its pane blank, and a preview has few lines to spend.
fn squeeze(screen: &str) -> Vec<String> {
    let screen = text::plain(screen).replace('\t', "    ");
    let lines = screen.trim_end().lines().map(|line| line.trim_end().to_owned());
    let mut lines: Vec<_> = lines.skip_while(String::is_empty).collect();
    lines.dedup_by(|line, above| line.is_empty() && above.is_empty());
    lines
}
