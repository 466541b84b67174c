//! Whether the machine has a core to spare. With one, staying awake for an echo saves a seventh of
//! its time. With none it adds a half, since the thread then gives its turn to whatever is busy.

use std::time::{Duration, Instant};

/// The system counts idle time in hundredths of a second, so a shorter period would say little.
const PERIOD: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct SpareCore {
    /// When the idle time was last read, and what it was.
    last: Option<(Instant, Duration)>,
    exists: bool,
}

impl SpareCore {
    /// Whether most of a core was idle between the last two readings of `idle_time`.
    pub fn exists(&mut self, now: Instant, idle_time: impl FnOnce() -> Option<Duration>) -> bool {
        if self.last.is_none_or(|(then, _)| now - then >= PERIOD)
            && let Some(idle) = idle_time()
            && let Some((then, idle_then)) = self.last.replace((now, idle))
        {
            self.exists = idle.saturating_sub(idle_then) >= (now - then) * 3 / 4;
        }
        self.exists
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_core_is_spare_only_after_a_period_in_which_one_was_idle() {
        let (mut core, start) = (SpareCore::default(), Instant::now());
        let readings =
            [(0, 9000), (100, 9200), (300, 9600), (400, 9600), (600, 9700), (900, 10_000)];
        let answers = readings.map(|(at, idle)| {
            core.exists(start + Duration::from_millis(at), || Some(Duration::from_millis(idle)))
        });
        assert_eq!(answers, [false, false, true, true, false, true]);
    }
}
