//! Recognising a dialog whose call reaches the transcript after the board has shown it.
//!
//! The screen and the transcript give one dialog different ids. Without this, an answer to the ask
//! that the user saw would be refused as meant for another.

use holdfast_protocol::session::short_hash;
use holdfast_transcript::Digest;
use serde::{Deserialize, Serialize};

/// An ask as the screen shows it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DrawnDialog {
    hash: String,
    /// Whether the transcript has the call that it asks about.
    has_call: bool,
}

impl DrawnDialog {
    /// `id_on_screen` is the id that the ask has without its call.
    pub fn new(id_on_screen: &str, has_call: bool, digest: &Digest) -> DrawnDialog {
        // Once a call has been answered, a dialog that looks the same is another.
        let approved = digest.open_calls.iter().filter(|(_, approved)| *approved).count();
        let hash = short_hash(&format!("{:?}/{approved}/{id_on_screen}", digest.last_ended()));
        DrawnDialog { hash, has_call }
    }

    /// Whether this is the `earlier` dialog, whose call has been recorded since.
    pub fn completes(&self, earlier: &DrawnDialog) -> bool {
        self.has_call && !earlier.has_call && self.hash == earlier.hash
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_completes_only_the_dialog_that_lacked_it() {
        let (same, mut answered) = (Digest::default(), Digest::default());
        answered.open_calls.push_back((holdfast_transcript::Call::default(), true));
        let shown = DrawnDialog::new("screen", false, &same);
        let recorded = DrawnDialog::new("screen", true, &same);
        assert!(recorded.completes(&shown));
        assert!(!DrawnDialog::new("another", true, &same).completes(&shown));
        assert!(!DrawnDialog::new("screen", true, &answered).completes(&shown));
        assert!(!recorded.completes(&recorded) && !shown.completes(&recorded));
    }
}
