//! What has been read of an agent's conversation: from its transcript, or else from its screen's lines.

use std::time::Instant;

use holdfast_protocol::session::{Job, JobKind};
use holdfast_transcript::{Digest, Parser, ScreenLines, Tail, Timeline};
use jiff::Timestamp;

use crate::adapter::View;
use crate::binding::Binding;

/// More background shells than a screen can plausibly count.
const MAX_SHELLS: usize = 64;

pub struct Conversation {
    id: Option<String>,
    tail: Tail,
    pub digest: Digest,
    lines: ScreenLines,
    lines_taken: Option<Instant>,
}

impl Conversation {
    pub fn new(parser: Parser) -> Conversation {
        let (id, digest, lines, lines_taken) = Default::default();
        Conversation { id, tail: Tail::new(parser), digest, lines, lines_taken }
    }

    pub fn follow(&mut self, binding: &Binding, view: &View) -> Option<Timeline> {
        let earlier = self.id.replace(binding.conversation.clone());
        if earlier.is_some_and(|earlier| earlier != binding.conversation) {
            (self.tail, self.digest) = (Tail::new(self.tail.parser()), Digest::default());
            self.lines.start_conversation();
        }
        if let Some(path) = &binding.transcript {
            if let Ok(news) = self.tail.read_new(path) {
                if news.restarted {
                    self.digest = Digest::default();
                }
                news.rows.into_iter().for_each(|row| self.digest.take(row));
            }
            return Some(Timeline::following(path, &self.tail, &self.digest));
        }
        // Until the scrollback has been seen there is no baseline, and nothing may be classified.
        if let Some(screen) =
            view.screen.filter(|screen| screen.has_history && Some(screen.taken) > self.lines_taken)
        {
            self.lines.take(&screen.text);
            self.lines_taken = Some(screen.taken);
        }
        (self.lines_taken.is_some() || !view.has_screen).then(|| self.lines.timeline())
    }

    pub fn jobs(&self, shells: usize, is_verified: bool, started: Option<Timestamp>) -> Vec<Job> {
        let launches =
            self.digest.launches.iter().filter(|launch| is_verified && launch.at >= started);
        let (named, agents): (Vec<_>, Vec<_>) = launches
            .map(|launch| Job { kind: launch.kind, label: launch.label.clone() })
            .partition(|job| job.kind == JobKind::Shell);
        // The screen counts the shells; the transcript names them, but does not always see them end.
        let unnamed =
            std::iter::repeat(Job { kind: JobKind::Shell, label: "Background command".into() });
        named.into_iter().rev().chain(unnamed).take(shells.min(MAX_SHELLS)).chain(agents).collect()
    }
}
