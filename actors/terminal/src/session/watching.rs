//! Waiting for a session's screen to change, for someone who watches it without attaching.

use std::time::Duration;

use holdfast_protocol::operations::{View, WATCH_PATIENCE};
use tokio::time::{Instant, sleep, timeout_at};

use super::Session;

/// How often at most the screen is compared while output leaves it as it was.
const COMPARISON_PERIOD: Duration = Duration::from_millis(15);

impl Session {
    /// The screen, once its digest is no longer `after` or [`WATCH_PATIENCE`] has passed.
    pub async fn watch(&self, after: Option<u64>) -> View {
        let (mut progress, until) = (self.progress.subscribe(), Instant::now() + WATCH_PATIENCE);
        let mut pause = Duration::ZERO;
        loop {
            progress.mark_unchanged();
            let view = self.with_display(|display, end| display.at(end).view()).await;
            let printed = async {
                if !pause.is_zero() {
                    sleep(pause).await;
                }
                progress.changed().await
            };
            let is_due = Some(view.digest) != after || Instant::now() >= until;
            if is_due || timeout_at(until, printed).await.is_err() {
                return view;
            }
            pause = COMPARISON_PERIOD;
        }
    }
}
