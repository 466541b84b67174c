//! A clock that jumps, and a machine that stands still.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::time::{Duration, Instant};

use holdfast_chaos::faults::kill_together;
use holdfast_chaos::invariants::assert_kept;
use holdfast_chaos::{App, Load};
use holdfast_testkit::{Classifier, Sandbox, Signal, example_binary, quoted, run, system_program};

const DAY_SECONDS: i64 = 86_400;

#[test]
fn a_clock_that_jumps_either_way_drops_nothing_and_stalls_nothing() {
    let sandbox = Sandbox::new();
    let (holdfast, _classifier) = (sandbox.holdfast(), Classifier::start(&sandbox, ""));
    let clock = sandbox.root().join("clock");
    let set_clock = |days: i64| {
        symlink((days * DAY_SECONDS).to_string(), clock.with_extension("next")).unwrap();
        fs::rename(clock.with_extension("next"), &clock).unwrap();
    };
    set_clock(0);
    let mut start = holdfast.command(&["service", "start"]);
    run(start
        .env("LD_PRELOAD", example_binary("libjumping_clock.so"))
        .env("JUMPING_CLOCK", &clock))
    .exits(0);
    let mut load = Load::start(&sandbox);
    // Nothing claims this one, so only its time limit could drop it.
    let orphan = App::legacy(&sandbox).leave_orphan(&sandbox, "");
    let mut stamps = Vec::new();

    for offset in [400, -400, 0] {
        let roles = holdfast.roles();
        set_clock(offset);
        load.assert_board_is_live();
        let words = format!("Finished at {offset}.");
        load.agent.prompt("Once more");
        load.agent.finish(&words);
        holdfast.wait_row(load.agent.process, "a summary", |row| row["summary"]["done"] == *words);
        assert_eq!(holdfast.roles(), roles);

        kill_together(holdfast, &["terminal", "watcher", "classifier"]);
        load.assert_shells_are_whole();
        load.assert_linked(&[1]);
        assert_kept(holdfast, &orphan.id, orphan.process, "draining");
        let log = holdfast.log("watcher");
        stamps.push(log.lines().last().unwrap()[..4].to_owned());
    }
    assert!(stamps[1] < stamps[2] && stamps[2] < stamps[0], "the clock never moved: {stamps:?}");
}

#[test]
fn after_a_minute_at_a_standstill_nothing_is_restarted_and_no_missed_work_is_made_up() {
    let sandbox = Sandbox::new();
    let (holdfast, classifier) = (sandbox.holdfast(), Classifier::start(&sandbox, ""));
    // The watcher asks tmux once a second, so counting that shows a burst of missed ticks.
    let (tmux, counted) = (system_program("tmux"), sandbox.root().join("tmux-calls"));
    let counting = sandbox.home().join("tmux");
    let script =
        format!("#!/bin/sh\nprintf . >>{}\nexec {} \"$@\"\n", quoted(&counted), quoted(&tmux));
    fs::write(&counting, script).unwrap();
    fs::set_permissions(&counting, fs::Permissions::from_mode(0o700)).unwrap();
    let path = std::env::join_paths([&sandbox.home(), tmux.parent().unwrap()]).unwrap();
    run(holdfast.command(&["service", "start"]).env("PATH", path)).exits(0);
    let mut load = Load::start(&sandbox);
    let (roles, mut everything) = (holdfast.roles(), sandbox.processes());
    // Parents stop first and go on last, or a shell would see its job stop and take the terminal.
    everything.sort();

    everything.iter().for_each(|process| _ = process.try_signal(Signal::STOP));
    // The length of the standstill is the fault, so there is no condition to wait for.
    std::thread::sleep(Duration::from_secs(60));
    let tmux_calls = || fs::metadata(&counted).unwrap().len();
    let (calls_before, model_calls, resumed) =
        (tmux_calls(), classifier.calls().len(), Instant::now());
    everything.iter().rev().for_each(|process| _ = process.try_signal(Signal::CONT));

    load.assert_shells_are_whole();
    load.assert_linked(&[1]);
    assert_eq!(classifier.calls().len(), model_calls);
    load.assert_board_is_live();
    let calls = tmux_calls() - calls_before;
    assert!(calls <= 2 * resumed.elapsed().as_secs() + 10, "{calls} calls of tmux");
    assert_eq!(holdfast.roles(), roles);
}
