//! Awkward paths and limits, and neighbours that hang.

use holdfast_chaos::Load;
use holdfast_chaos::faults::kill_together;
use holdfast_chaos::invariants::assert_same_session;
use holdfast_testkit::{Classifier, Sandbox, Signal, holdfast_binary, run};

#[test]
fn a_home_of_200_bytes_with_spaces_survives_every_kill() {
    let home = format!("Application Support/{}/it's here", "a long name ".repeat(15));
    let sandbox = Sandbox::builder().holdfast_home(&home).build();
    assert!(home.len() > 200);
    let (holdfast, mut load) = (sandbox.holdfast(), Load::start(&sandbox));
    for role in holdfast.roles() {
        holdfast.kill_and_recover(&role.name);
        load.assert_shells_are_whole();
    }
    load.assert_linked(&[1]);
}

#[test]
fn a_soft_limit_of_256_descriptors_holds_more_sessions_than_it_would_allow() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let mut limited = sandbox.command("prlimit");
    run(limited.arg("--nofile=256:").arg(holdfast_binary()).args(["service", "start"])).exits(0);
    let hold = |number| holdfast.hold(&format!("s{number}"), &["sleep", "infinity"]);
    let sessions: Vec<_> = (0..130).map(hold).collect();
    assert!(holdfast.role("terminal").process.descriptors().len() > 256);
    kill_together(holdfast, &["holder", "terminal"]);
    sessions.iter().for_each(|session| assert_same_session(holdfast, session));
}

#[test]
fn a_model_that_hangs_delays_no_status_and_no_correction() {
    let sandbox = Sandbox::new();
    let classifier = Classifier::start(&sandbox, "");
    let (release, hang) = std::sync::mpsc::channel::<()>();
    let hang = std::sync::Mutex::new(hang);
    classifier.script(move |call| {
        let _ = hang.lock().unwrap().recv();
        Some(call.answer([]))
    });
    let (holdfast, load) = (sandbox.holdfast(), Load::start(&sandbox));
    let roles = holdfast.roles();
    load.assert_board_is_live();
    classifier.wait_call("Carry on");

    load.assert_board_is_live();
    assert_eq!(load.link(2)["durable"], true);
    assert_eq!(holdfast.roles(), roles);
    drop(release);
    holdfast.wait_row(load.agent.process, "a summary", |row| row["summary"]["done"] == "Done.");
    load.assert_linked(&[1, 2]);
}

#[test]
fn a_subscriber_that_never_reads_is_dropped_and_catches_up_when_it_wakes() {
    let sandbox = Sandbox::new();
    let (holdfast, load) = (sandbox.holdfast(), Load::start(&sandbox));
    let [stalled, reading] = [(); 2].map(|()| holdfast.events());
    for events in [&stalled, &reading] {
        events.wait_json_line("the first board", |_| true);
    }
    stalled.process().signal(Signal::STOP);
    let publisher = holdfast.role("publisher").process;
    let memory = publisher.anonymous_memory_bytes();

    // Each of these changes the row, until the socket and the queue behind it are full.
    load.agent.prompt(&"A long request. ".repeat(250));
    let is_dropped = || holdfast.log("publisher").contains("messages unread");
    for turn in (0..3000).take_while(|_| !is_dropped()) {
        let (status, context) = (["done", "active"][turn % 2], format!("Turn {turn}"));
        holdfast
            .run(&["pr", "set", "api", "acme/api#1", "--status", status, "--context", &context])
            .exits(0);
    }
    assert!(is_dropped());
    assert!(publisher.anonymous_memory_bytes() < memory + (8 << 20));

    stalled.process().signal(Signal::CONT);
    load.link(77);
    for events in [&stalled, &reading] {
        events.wait_json_line("the last change", |line| line.to_string().contains("pull/77"));
    }
}
