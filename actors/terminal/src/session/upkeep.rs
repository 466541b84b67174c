//! Keeping a session's screen close behind its log, saved, and out of memory while nobody needs it.

use std::convert::Infallible;
use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::sleep;

use super::Session;

/// With less than this unseen, the screen is left to catch up when it is needed.
pub const CATCH_UP_BYTES: u64 = 32 << 10;
const QUIET_TIME: Duration = Duration::from_millis(20);
/// Programs set their modes as they start. Later output is checkpointed seldom, to spare the disk.
const FIRST_CHECKPOINT_DELAY: Duration = Duration::from_secs(3);
const CHECKPOINT_PERIOD: Duration = Duration::from_secs(60);
/// How long a session with no client is quiet before it gives its memory back.
const REST_DELAY: Duration = Duration::from_millis(600);
/// The same after somebody has read its screen, as the watcher does every second for some agents.
const REST_DELAY_AFTER_READING: Duration = Duration::from_secs(5);

impl Session {
    pub(super) fn unseen_bytes(&self) -> u64 {
        self.progress.borrow().whole.saturating_sub(self.displayed.load(Ordering::Relaxed))
    }

    /// At most three quarters of the log are ever unseen, so the log always reaches back to the checkpoint.
    pub(super) async fn catch_up(&self) {
        self.checkpoint_after(self.cap_bytes / 4).await;
    }

    /// Saves the screen if it has changed, so that its modes outlast a long drain.
    pub async fn checkpoint(&self) {
        self.checkpoint_after(1).await;
    }

    async fn checkpoint_after(&self, bytes: u64) {
        self.maintain_display(move |display, end| display.checkpoint(end, bytes)).await;
        self.may_have_grown.notify_one();
    }

    pub(super) async fn keep_checkpoint_recent(&self) -> Infallible {
        let (mut progress, mut delay) = (self.progress.subscribe(), FIRST_CHECKPOINT_DELAY);
        loop {
            let _ = progress.changed().await;
            sleep(std::mem::replace(&mut delay, CHECKPOINT_PERIOD)).await;
            progress.mark_unchanged();
            self.checkpoint().await;
        }
    }

    /// Catches the screen up in large batches, or in a pause, so that an attach finds it ready.
    pub(super) async fn keep_screen_current(&self, behind: &Notify) -> Infallible {
        loop {
            behind.notified().await;
            let mut before = 0;
            while (CATCH_UP_BYTES..self.cap_bytes / 2).contains(&self.unseen_bytes())
                && std::mem::replace(&mut before, self.unseen_bytes()) != before
            {
                sleep(QUIET_TIME).await;
            }
            self.catch_up().await;
        }
    }

    pub(super) async fn unload_when_quiet(&self) -> Infallible {
        let mut progress = self.progress.subscribe();
        loop {
            let was_read = self.was_read.swap(false, Ordering::Relaxed);
            progress.mark_unchanged();
            sleep(if was_read { REST_DELAY_AFTER_READING } else { REST_DELAY }).await;
            if self.was_read.load(Ordering::Relaxed) || progress.has_changed().unwrap_or(false) {
                continue;
            }
            if self.audience().is_empty() {
                self.rest().await;
            }
            tokio::select! {
                _ = progress.changed() => {}
                () = self.may_have_grown.notified() => {}
            }
        }
    }

    async fn rest(&self) {
        self.log.lock().rest();
        // Saving may wait for the disk, so it is never done on the thread that moves the bytes.
        let mut display = self.display.clone().lock_owned().await;
        if display.is_loaded() {
            let displayed = self.displayed.clone();
            holdfast_runtime::task::blocking(move || {
                if display.unload(CATCH_UP_BYTES) {
                    displayed.store(display.offset(), Ordering::Relaxed);
                    holdfast_os::give_back_free_memory();
                }
            })
            .await;
        }
    }
}
