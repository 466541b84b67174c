//! One session: a keystroke, a flood, a reattach.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, sleep};
use std::time::Duration;

use crate::keeper::{Keeper, Kind};
use crate::report::{Figure, medians, milliseconds, row_beside};
use crate::window::Window;

const KEYS: usize = 2000;
const FLOOD_LINES: usize = 520_000;
const FLOOD_ROUNDS: usize = 15;
const SETTLING_TIME: Duration = Duration::from_millis(500);
const FLOODS: &str = "while :; do gate; cat log; finish; done";

fn echoing(keeper: &Keeper) -> Window {
    keeper.create("echo", "stty raw -echo; exec cat");
    let mut window = keeper.attach("echo");
    window.wait_quiet(SETTLING_TIME);
    window
}

fn echo_microseconds(window: &mut Window) -> f64 {
    sleep(Duration::from_millis(2));
    window.wait_quiet(Duration::ZERO);
    let time = milliseconds(|| {
        window.write(b"^");
        window.expect("^");
    });
    // Rubs it out, so that no repaint is taken for the next echo.
    window.write(b"\r \r");
    time * 1e3
}

fn with_every_core_busy<T>(work: impl FnOnce() -> T) -> T {
    let is_over = AtomicBool::new(false);
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while !is_over.load(Ordering::Relaxed) {
                    std::hint::spin_loop();
                }
            });
        }
        // The scope would wait for ever after a panic that left them running.
        let done = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        is_over.store(true, Ordering::Relaxed);
        done.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

pub fn echo() {
    let keepers = [Kind::Holdfast, Kind::Tmux].map(Keeper::new);
    let mut windows = keepers.each_ref().map(echoing);
    let [ours, tmux] = medians(KEYS, &mut windows, echo_microseconds);
    row_beside("keystroke echo, p50", ours, "µs", "tmux", tmux);

    let [busy, tmux] = with_every_core_busy(|| medians(KEYS, &mut windows, echo_microseconds));
    row_beside("the same, with every core busy", busy, "µs", "tmux", tmux);

    let [keeper, _] = keepers;
    let keeper = keeper.with_log(FLOOD_LINES / 10);
    keeper.create("flood", "while :; do cat log; done");
    sleep(SETTLING_TIME);
    let flooded = Figure::of((0..KEYS).map(|_| echo_microseconds(&mut windows[0])).collect());
    row_beside("echo beside a flooding session, p50", flooded, "µs", "alone", ours);
}

fn flood_rate((keeper, window): &mut (Keeper, Option<Window>)) -> f64 {
    let time = milliseconds(|| {
        keeper.open_gate("flood");
        keeper.wait_finished("flood", window.as_mut());
    });
    window.iter_mut().for_each(|window| window.wait_quiet(SETTLING_TIME / 5));
    keeper.wait_idle();
    keeper.log_megabytes() / time * 1e3
}

fn flooding(kind: Kind, is_attached: bool) -> (Keeper, Option<Window>) {
    let keeper = Keeper::new(kind).with_log(FLOOD_LINES);
    keeper.sandbox.configure("[terminal]\nrestore = \"manual\"");
    keeper.create("flood", FLOODS);
    let mut window = is_attached.then(|| keeper.attach("flood"));
    window.iter_mut().for_each(|window| window.wait_quiet(SETTLING_TIME));
    (keeper, window)
}

pub fn output() {
    let mut attached = [Kind::Holdfast, Kind::Dtach].map(|kind| flooding(kind, true));
    let [ours, dtach] = medians(FLOOD_ROUNDS, &mut attached, flood_rate);
    row_beside("output, attached", ours, "MB/s", "dtach", dtach);
    drop(attached);

    let kinds = [Kind::Holdfast, Kind::Tmux, Kind::Holdfast, Kind::Dtach];
    let mut detached = kinds.map(|kind| flooding(kind, false));
    detached[2].0.sandbox.holdfast().kill_and_recover("terminal");
    let [ours, tmux, draining, dtach] = medians(FLOOD_ROUNDS, &mut detached, flood_rate);
    row_beside("output, detached", ours, "MB/s", "tmux", tmux);
    row_beside("output, draining", draining, "MB/s", "dtach", dtach);
}

pub fn reattach() {
    let mut keepers = [Kind::Holdfast, Kind::Tmux].map(|kind| Keeper::new(kind).with_log(10_000));
    for keeper in &keepers {
        keeper.create("old", "cat log; echo the-last-line; finish");
        keeper.wait_finished("old", None);
    }
    let [ours, tmux] = medians(41, &mut keepers, |keeper| {
        sleep(SETTLING_TIME / 2);
        let mut window = None;
        milliseconds(|| window.insert(keeper.attach("old")).expect("the-last-line"))
    });
    row_beside("reattach with 10,000 lines of history", ours, "ms", "tmux", tmux);
}
