//! From a client's terminal to the program.

use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use holdfast_screen::detach::{Detector, Found};
use tokio::io::unix::AsyncFd;
use tokio::sync::mpsc;

use super::spare_core::SpareCore;
use super::{Client, Ownership};

/// Keys kept for a program that is not reading, so that the detach key behind them is still seen.
const MAX_WAITING_KEY_BYTES: usize = 1 << 20;
const ECHO_TIMEOUT: Duration = Duration::from_micros(200);

/// Reads nothing for a client in the background: job control does not apply to this process, which
/// would take keys meant for the shell.
async fn read_keys(
    terminal: &AsyncFd<Arc<OwnedFd>>,
    ownership: &Ownership,
    keys: &mut [u8],
) -> std::io::Result<Option<usize>> {
    loop {
        let mut readiness = terminal.readable().await?;
        // Checking for input first avoids the far costlier check of the client's process.
        if rustix::io::ioctl_fionread(terminal) == Ok(0) && !readiness.ready().is_read_closed() {
            readiness.clear_ready();
            continue;
        }
        if ownership.is_in_background() {
            return Ok(None);
        }
        if let Ok(length) = readiness.try_io(|fd| Ok(rustix::io::read(fd, &mut *keys)?)) {
            return length.map(Some);
        }
    }
}

impl Client {
    /// Keeps the thread running until the program answers, since waking it again would take longer
    /// than a shell takes to echo. Other sessions are served meanwhile.
    async fn stay_awake_for_echo(&self) {
        let (began, end) = (Instant::now(), self.session.progress.borrow().end);
        while self.session.progress.borrow().end == end && began.elapsed() < ECHO_TIMEOUT {
            // The program may be waiting for this very core.
            std::thread::yield_now();
            tokio::task::yield_now().await;
        }
    }

    pub(super) async fn type_keys(
        &self,
        terminal: AsyncFd<Arc<OwnedFd>>,
        mut early_keys: mpsc::Receiver<Vec<u8>>,
        mut detector: Detector,
    ) -> anyhow::Result<()> {
        let (mut waiting, mut read) = (Vec::new(), [0; 4096]);
        let mut spare_core = SpareCore::default();
        loop {
            let reading = read_keys(&terminal, &self.ownership, &mut read);
            let due = detector.due();
            let held_back = async move {
                tokio::time::sleep_until(due?.into()).await;
                Some(())
            };
            let length = tokio::select! {
                biased;
                written = self.session.write(&waiting), if !waiting.is_empty() => {
                    // Keys for a program that has closed its terminal have nowhere to go.
                    waiting.drain(..written.unwrap_or(waiting.len()));
                    if spare_core.exists(Instant::now(), holdfast_os::idle_time) {
                        self.stay_awake_for_echo().await;
                    }
                    continue;
                }
                Some(keys) = early_keys.recv(), if waiting.len() < MAX_WAITING_KEY_BYTES => {
                    waiting.extend(keys);
                    continue;
                }
                length = reading, if waiting.len() < MAX_WAITING_KEY_BYTES => {
                    match length.context("its terminal closed")? {
                        Some(0) => bail!("its terminal closed"),
                        length => length,
                    }
                }
                Some(()) = held_back => Some(0),
            };
            let now = Instant::now();
            let found = match length {
                Some(length) => detector.filter(&read[..length], now, &mut waiting),
                None => Found { detach: true, ..Found::default() },
            };
            if found.detach {
                let _ = rustix::io::write(self.session.master(), &waiting);
                self.detached.notify_one();
                // The terminal is the user's again, and not another key may be read from it.
                drop(terminal);
                return std::future::pending().await;
            }
            if self.session.audience().note_presence(self.id, &found, now) {
                self.session.audience_changed.notify_one();
            }
            if found.suspend {
                self.session.resume_if_suspended();
            }
            if self.session.audience().typed(self.id) {
                self.session.fit().await;
            }
        }
    }
}
