//! Keeping an ask's id when its call reaches the transcript after the board has shown its dialog.
//!
//! The screen and the transcript give one dialog different ids. Without this, an answer to the ask
//! that the user saw would be refused as meant for another.

use std::time::{Duration, Instant};

use holdfast_transcript::Digest;

/// Changes whenever a call is answered, after which a dialog that looks the same is another.
type Progress = (Option<String>, usize);

fn progress(digest: &Digest) -> Progress {
    let approved = digest.open_calls.iter().filter(|(_, approved)| *approved).count();
    (digest.last_ended().map(str::to_owned), approved)
}

#[derive(Default)]
pub struct AskIds {
    lacks_call_since: Option<Instant>,
    /// The id that the board may have shown.
    shown: Option<(String, Progress)>,
    /// An id that names a call, and the shown id that is published in its place.
    kept: Option<(String, String)>,
}

impl AskIds {
    /// Notes an ask that has no call yet. The board shows it once it has been `held_back` that long.
    pub fn note_shown(&mut self, id: &str, held_back: Duration, digest: &Digest) {
        // An id stands for one call only, or an answer could reach a later dialog that looks the same.
        let is_taken = self.kept.as_ref().is_some_and(|(_, shown)| shown == id);
        if self.lacks_call_since.get_or_insert_with(Instant::now).elapsed() >= held_back
            && !is_taken
        {
            self.shown = Some((id.to_owned(), progress(digest)));
        }
    }

    /// The id for an ask that is `recorded` in the transcript, given its id `on_screen`.
    pub fn of_recorded(
        &mut self,
        recorded: String,
        on_screen: impl FnOnce() -> Option<String>,
        digest: &Digest,
    ) -> String {
        self.lacks_call_since = None;
        if let Some((shown, then)) = self.shown.take()
            && then == progress(digest)
            && on_screen().as_ref() == Some(&shown)
        {
            self.kept = Some((recorded.clone(), shown));
        }
        match &self.kept {
            Some((known, shown)) if *known == recorded => shown.clone(),
            _ => recorded,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HELD_BACK_FOR: Duration = Duration::from_millis(180);

    #[test]
    fn only_the_dialog_that_was_shown_takes_over_its_id() {
        let id_after = |lacked_for: Duration, on_screen: &str, later: &Digest| {
            let lacks_call_since = Some(Instant::now() - lacked_for);
            let mut ids = AskIds { lacks_call_since, ..AskIds::default() };
            ids.note_shown("screen", HELD_BACK_FOR, &Digest::default());
            let id = ids.of_recorded("call".into(), || Some(on_screen.into()), later);
            assert_eq!(ids.of_recorded("call".into(), || None, later), id);
            if id == "screen" {
                ids.note_shown("screen", Duration::ZERO, later);
            }
            assert_eq!(ids.of_recorded("next".into(), || Some(on_screen.into()), later), "next");
            id
        };
        let (same, mut answered) = (Digest::default(), Digest::default());
        answered.open_calls.push_back((holdfast_transcript::Call::default(), true));
        assert_eq!(id_after(HELD_BACK_FOR, "screen", &same), "screen");
        assert_eq!(id_after(HELD_BACK_FOR, "another", &same), "call");
        assert_eq!(id_after(HELD_BACK_FOR, "screen", &answered), "call");
    }
}
