//! Output is neither lost nor doubled by a kill, and never waits for a client.

use holdfast_chaos::faults::kill_together;
use holdfast_chaos::invariants::{
    assert_numbered, assert_same_session, line_numbers, logged_output, print_numbered,
};
use holdfast_testkit::{Pty, Sandbox, Terminal, Tmux, await_cue, wait_for};

/// Who dies in each round.
const KILLS: [&[&str]; 4] = [&["terminal"], &["terminal"], &["holder"], &["holder", "terminal"]];

#[test]
fn a_flood_at_full_speed_is_logged_whole_through_repeated_kills() {
    let sandbox = Sandbox::new();
    sandbox.configure("[escrow]\nlog_cap_mib = 1024");
    let holdfast = sandbox.holdfast();
    let batch = print_numbered("n + 1", "n + 2000");
    let script =
        format!("until [ -e stop ]; do {batch}; ((n += 2000)); done; echo $n >count; echo the end");
    let flood = holdfast.hold_script("flood", &script);

    for names in KILLS.iter().cycle().take(12) {
        kill_together(holdfast, names);
        holdfast.wait_escrowed(&flood.escrow_id, "attached");
    }
    sandbox.cue("stop");
    let last = sandbox.wait_file("count").parse().unwrap();
    let capture = flood.wait_output("the end");
    assert_numbered("the log", &logged_output(&sandbox, &flood.escrow_id), 1..=last);
    let first = line_numbers(&capture).next().unwrap();
    assert!(last - first >= 1000, "the capture has only lines {first} to {last}");
    assert_numbered("the capture", &capture, first..=last);
    assert_same_session(holdfast, &flood);
}

#[test]
fn an_attached_client_and_capture_get_every_line_once_through_repeated_kills() {
    const ROUNDS: u64 = 12;
    // In all they fit the scrollback, so that `capture` can be held to every line.
    const LINES_A_ROUND: u64 = 400;
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let (cue, batch) = (await_cue("go$round"), print_numbered("n + 1", "n + 10"));
    let script = format!(
        "echo ready; for round in $(seq {ROUNDS}); do {cue}
           while ((n < round * {LINES_A_ROUND})); do {batch}; ((n += 10)); sleep 0.005; done
         done; echo the end"
    );
    let flood = holdfast.hold_script("flood", &script);
    let terminal = Pty::open(&sandbox);
    flood.attach(&terminal, "ready");

    for (round, names) in (1..=ROUNDS).zip(KILLS.iter().cycle()) {
        sandbox.cue(&format!("go{round}"));
        let before = (round - 1) * LINES_A_ROUND;
        let screen = || terminal.screen();
        wait_for("the next lines", screen, |screen| {
            line_numbers(screen).any(|number| number > before)
        });
        kill_together(holdfast, names);
    }
    terminal.wait_text("the end");
    assert_numbered("the client's terminal", &terminal.received(), 1..=ROUNDS * LINES_A_ROUND);
    assert_numbered("the capture", &flood.wait_output("the end"), 1..=ROUNDS * LINES_A_ROUND);
}

#[test]
fn a_frozen_client_blocks_nobody_and_is_repainted_when_it_thaws() {
    const LINES: u64 = 400_000;
    let sandbox = Sandbox::new();
    let lines = print_numbered("1", &LINES.to_string());
    let script = format!("echo ready; {}; {lines}; echo the end; echo >done", await_cue("go"));
    let flood = sandbox.holdfast().hold_script("flood", &script);
    let (frozen, other) = (Pty::open(&sandbox), Pty::open(&sandbox));
    let client = flood.attach(&frozen, "ready");
    flood.attach(&other, "ready");

    frozen.while_frozen(|| {
        sandbox.cue("go");
        sandbox.wait_file("done");
        other.wait_text("the end");
    });
    let screen = frozen.wait_text("the end");
    assert_numbered("the thawed screen", &screen, LINES - 37..=LINES);
    client.detach();
}

#[test]
fn modes_set_before_the_logs_start_survive_a_crash() {
    let sandbox = Sandbox::new();
    sandbox.configure("[escrow]\nlog_cap_mib = 1");
    let lines = print_numbered("1", "200000");
    let script = format!(r"printf '\e]2;Set long ago\a\e[?1002h'; {lines}; echo >done");
    let flood = sandbox.holdfast().hold_script("flood", &script);
    sandbox.wait_file("done");
    assert!(!logged_output(&sandbox, &flood.escrow_id).contains("Set long ago"));

    sandbox.holdfast().kill_and_recover("terminal");
    sandbox.holdfast().wait_escrowed(&flood.escrow_id, "attached");
    let pane = Tmux::new(&sandbox).session("outer");
    flood.attach(&pane, "line 200000.");
    let state = || pane.format("#{pane_title} #{mouse_button_flag}");
    wait_for("the title and the mouse mode", state, |state| state == "Set long ago 1");
}
