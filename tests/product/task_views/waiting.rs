//! `wait` for several sessions, and for a task that stops.

use holdfast_testkit::{Process, json};

use crate::mcp::Assistant;
use crate::support::agent_in;
use crate::toy::{self, wait_row};

#[test]
fn a_wait_is_for_all_or_for_any_and_a_stopped_task_ends_it() {
    let sandbox = toy::sandbox();
    let holdfast = sandbox.holdfast();
    let [api, web] = ["api", "web"].map(|name| agent_in(&sandbox, name));
    api.prompt("Work");
    holdfast.wait_status(api.process, "working");
    holdfast.wait_status(web.process, "idle");
    assert_eq!(holdfast.run(&["wait", "api", "web", "--any"]).exits(0).stdout, "web idle\n");
    holdfast
        .run(&["wait", "api", "web", "--timeout", "0.2"])
        .exits(124)
        .complains("timed out; api is working");
    holdfast.run(&["wait", "web", "nobody", "--any"]).exits(4).complains("nobody");
    let assistant = Assistant::connect(&sandbox, None);
    let found = assistant.gets("wait", json!({"sessions": ["api", "web"], "any": true}));
    assert_eq!(found["sessions"][0]["name"], "web");
    let both = holdfast.spawn(&["wait", "api", "web"]);
    api.finish("Done.");
    assert_eq!(both.finish().exits(0).stdout, "api idle\nweb idle\n");

    toy::start(&sandbox, "task");
    let row = wait_row(&sandbox, "task", "its agent", |row| row["status"] == "idle");
    let never = holdfast.spawn(&["wait", "task", "--status", "waiting"]);
    Process::find(row["agent"]["pid"].as_u64().unwrap().try_into().unwrap()).unwrap().kill();
    never.finish().exits(4).complains("task has stopped");
    holdfast
        .run(&["wait", "task", "web", "--status", "idle,unknown"])
        .exits(4)
        .complains("task has stopped");
    let listed = holdfast.run(&["ls"]).exits(0).stdout;
    assert!(
        listed.lines().any(|line| line.contains(" task ") && line.contains(" stopped")),
        "{listed}"
    );
}
