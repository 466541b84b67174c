//! Working through a list on several threads, in order.

use std::sync::atomic::{AtomicUsize, Ordering};

/// More would only wait for the disk, and take memory.
const MAX_THREADS: usize = 4;

/// The results of `work` for the start of `items`: all of them, or as many as were begun before
/// `is_enough` held. Each thread has a scratch value of its own.
pub fn map<T: Sync, S: Default, R: Send>(
    items: &[T],
    is_enough: impl Fn() -> bool + Sync,
    work: impl Fn(&T, &mut S) -> R + Sync,
) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let take_turns = || {
        let (mut done, mut scratch) = (Vec::new(), S::default());
        while !is_enough() {
            let place = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(place) else { break };
            done.push((place, work(item, &mut scratch)));
        }
        done
    };
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let threads = cores.min(MAX_THREADS).min(items.len());
    let mut done: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..threads).map(|_| scope.spawn(take_turns)).collect();
        let join = |thread: std::thread::ScopedJoinHandle<'_, _>| {
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        threads.into_iter().flat_map(join).collect()
    });
    done.sort_unstable_by_key(|(place, _)| *place);
    done.into_iter().map(|(_, result)| result).collect()
}
