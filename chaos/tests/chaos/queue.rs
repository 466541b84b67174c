//! Queued prompts reach the real Claude Code while roles are killed at random.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use holdfast_chaos::Prompts;
use holdfast_testkit::{Claude, Sandbox, Tmux};

const ROLES: [&str; 7] =
    ["watcher", "store", "publisher", "terminal", "holder", "classifier", "supervisor"];
/// How many prompts are queued ahead of the one that is being typed.
const AHEAD: u64 = 5;

/// Stops the kills, however the test ends.
struct Stop<'a>(&'a AtomicBool);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect(name))
}

#[test]
fn queued_prompts_arrive_once_and_in_order_under_random_kills() {
    let (count, seed) = (setting("HOLDFAST_QUEUE_PROMPTS", 20), setting("HOLDFAST_QUEUE_SEED", 1));
    println!("`chaos/queue {count} {seed}` repeats this run");
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let pane = Tmux::new(&sandbox).session("window");
    // A held session, so that the terminal role's death matters too.
    let held = holdfast.hold_shell("api");
    held.attach(&pane, "api>");
    let mut prompts = Prompts::to(&sandbox, Claude::start(&pane));

    let is_over = AtomicBool::new(false);
    let kills = std::thread::scope(|scope| {
        let killer = scope.spawn(|| {
            let (mut random, mut kills) = (fastrand::Rng::with_seed(seed), 0);
            while !is_over.load(Ordering::Relaxed) {
                // The pause is what makes the moment of a kill random.
                std::thread::sleep(Duration::from_millis(random.u64(..1500)));
                holdfast.kill_and_recover(ROLES[random.usize(..ROLES.len())]);
                kills += 1;
            }
            kills
        });
        let stop = Stop(&is_over);
        for _ in 0..count {
            prompts.queue_one();
            prompts.wait_until_at_most(AHEAD);
        }
        prompts.wait_until_at_most(0);
        drop(stop);
        killer.join().unwrap()
    });

    prompts.check_arrivals();
    println!("{prompts}, {kills} kills");
    assert!(prompts.doubted.len() <= 2, "uncertain: {:?}", prompts.doubted);
}
