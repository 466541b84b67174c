//! Surviving a panic in work that must go on, such as reading a PTY.

use std::panic::AssertUnwindSafe;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use futures_util::FutureExt;

use crate::task::CATCHING;

/// The pause after a panic doubles between these, so that one that repeats takes little time.
const PAUSES: (Duration, Duration) = (Duration::from_millis(10), Duration::from_secs(1));
/// Work that ran for this long before it panicked is not failing repeatedly.
const HEALTHY_RUN: Duration = Duration::from_secs(10);

/// Locks a mutex, even if its last holder panicked.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What `work` comes to, or `None` if it panicked, which is logged under `name`.
pub async fn caught<T>(name: &str, work: impl Future<Output = T>) -> Option<T> {
    let outcome = AssertUnwindSafe(CATCHING.scope((), work)).catch_unwind().await;
    outcome.inspect_err(|_| tracing::error!("{name} panicked")).ok()
}

/// Runs what `start` gives, and starts it again after each panic.
pub async fn restarting<F: Future>(name: &str, mut start: impl FnMut() -> F) -> F::Output {
    let mut pause = PAUSES.0;
    loop {
        let began = Instant::now();
        if let Some(done) = caught(name, start()).await {
            return done;
        }
        if began.elapsed() > HEALTHY_RUN {
            pause = PAUSES.0;
        }
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(PAUSES.1);
    }
}
