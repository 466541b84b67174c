//! Subscribers that stop reading cost the publisher a bounded amount of memory.

use std::io::Write;
use std::os::unix::net::UnixStream;

use holdfast_protocol::frame;
use holdfast_protocol::hello::{Channel, Hello};
use holdfast_testkit::Sandbox;
use holdfast_wire::Call;
use holdfast_wire::publisher::Request;

use crate::support::agent_in;

/// The limit on what all subscribers have not read, and as much again for their connections.
const MAX_GROWTH_BYTES: u64 = 32 << 20;

#[test]
fn two_hundred_subscribers_that_never_read_share_one_limit_and_delay_nobody() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let agent = agent_in(&sandbox, "api");
    holdfast.wait_status(agent.process, "idle");
    let (publisher, events) = (holdfast.role("publisher").process, holdfast.events());
    let before = publisher.peak_memory_bytes();
    // Each has a call id of its own, so that no two can share a message.
    let subscribe = |id| {
        let mut stream = UnixStream::connect(holdfast.socket("publisher")).unwrap();
        let call = Call::new(id, Request::Subscribe { all: false, history: false });
        stream.write_all(&frame::encode(&Hello::new(Channel::Calls)).unwrap()).unwrap();
        stream.write_all(&frame::encode(&call).unwrap()).unwrap();
        stream
    };
    let _stalled: Vec<_> = (1..=200).map(subscribe).collect();

    // The row grows to about 70 KB, and all of it is sent at each change.
    let context = "\u{1f600}".repeat(240);
    for number in 1..=60 {
        let reference = format!("acme/api#{number}");
        let set = ["pr", "set", "api", &reference, "--status", "active", "--context", &context];
        holdfast.run(&set).exits(0);
    }
    agent.prompt("Carry on");
    events.wait_json_line("the last change", |line| line["session"]["status"] == "working");
    let growth = publisher.peak_memory_bytes() - before;
    assert!(growth < MAX_GROWTH_BYTES, "it grew by {} MiB", growth >> 20);
    let states = events.json_lines().into_iter().filter(|line| line["type"] == "state");
    assert_eq!(states.count(), 1, "the subscriber that reads was dropped");
}
