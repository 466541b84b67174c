//! The service mends itself when a process dies or hangs, or its files go.

use std::fs;

use holdfast_testkit::{
    Claude, Holdfast, Role, Sandbox, Signal, Tmux, Turn, Value, wait_for, wait_until,
};

use crate::support::{agent_in, mentions, wait_for_a_fresh_look};

const SUPERVISOR: &str = "supervisor";

fn pids_except(roles: &[Role], name: &str) -> Vec<u32> {
    roles.iter().filter(|role| role.name != name).map(|role| role.process.pid).collect()
}

/// One line for each value under `path` that is not as it was.
fn differences(path: &str, old: &Value, new: &Value) -> String {
    match (old, new) {
        _ if old == new => String::new(),
        (Value::Object(one), Value::Object(other)) if one.keys().eq(other.keys()) => {
            let inner = |key| differences(&format!("{path}.{key}"), &one[key], &other[key]);
            one.keys().map(inner).collect()
        }
        (Value::Array(one), Value::Array(other)) if one.len() == other.len() => {
            let inner = |at| differences(&format!("{path}[{at}]"), &one[at], &other[at]);
            (0..one.len()).map(inner).collect()
        }
        _ => format!("{path} was {old}, and is {new}\n"),
    }
}

#[test]
fn killing_any_process_leaves_the_same_board() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let roles = holdfast.start();
    let finished = agent_in(&sandbox, "docs");
    finished.prompt("Write the docs");
    holdfast.wait_status(finished.process, "working");
    finished.finish("Written.");
    let pane = Tmux::new(&sandbox).session("api");
    let claude = Claude::start(&pane);
    claude.prompt("Create the marker file", [Turn::bash("touch marker.txt", "Make the marker")]);
    holdfast.wait_row(claude.process, "the whole ask", |row| {
        mentions(&row["ask"]["text"], "touch")
            && row["ask"]["options"][0].is_object()
            && mentions(&row["title"], "Scripted")
    });
    wait_for_a_fresh_look(&sandbox);
    let before = holdfast.board();
    assert_eq!(before.sessions().len(), 2, "{before:#}");

    for Role { name, .. } in &roles {
        let others = pids_except(&holdfast.roles(), name);
        holdfast.kill_and_recover(name);
        // The rows must come from the live chain of roles, not from what a survivor remembers.
        wait_for_a_fresh_look(&sandbox);
        let changes = || {
            let after = holdfast.board();
            let part = |key: &str| differences(key, &before.0[key], &after.0[key]);
            [part("sessions"), part("health")].concat()
        };
        wait_for(&format!("the same board without the old {name}"), changes, String::is_empty);
        assert_eq!(pids_except(&holdfast.roles(), name), others, "only the {name} is replaced");
    }
    claude.choose("1. Yes");
    holdfast.wait_status(claude.process, "idle");
}

#[test]
fn a_new_supervisor_adopts_the_live_roles_and_looks_after_them() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let before = holdfast.start();
    let events = holdfast.events();
    holdfast.role(SUPERVISOR).process.kill();

    let agent = agent_in(&sandbox, "api");
    events.wait_json_line("the roles to serve on alone", |line| {
        line["session"]["agent"]["pid"] == agent.process.pid
    });
    let after = holdfast.start();
    assert_eq!(pids_except(&after, SUPERVISOR), pids_except(&before, SUPERVISOR));
    assert_eq!(holdfast.processes().len(), after.len() + 1, "the roles and `events`");

    // It is not their parent, so no SIGCHLD tells it of this.
    assert_eq!(holdfast.kill_and_recover("watcher").restarts, 1);
    holdfast.wait_status(agent.process, "idle");
}

#[test]
fn a_hung_role_is_replaced() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let agent = agent_in(&sandbox, "api");
    let before = holdfast.start();
    holdfast.wait_status(agent.process, "idle");
    let hung = holdfast.role("watcher").process;

    hung.signal(Signal::STOP);
    agent.prompt("Carry on");
    hung.wait_ended();
    holdfast.wait_status(agent.process, "working");
    assert_eq!(holdfast.role("watcher").restarts, 1);
    assert_eq!(pids_except(&holdfast.roles(), "watcher"), pids_except(&before, "watcher"));
}

/// Puts a folder where the role's socket belongs, and waits until the role has failed more than once.
fn obstruct(holdfast: Holdfast<'_>, name: &str) -> Value {
    let row = || {
        holdfast.status()["roles"]
            .as_array()
            .unwrap()
            .iter()
            .find(|row| row["name"] == name)
            .unwrap()
            .clone()
    };
    let role = holdfast.role(name);
    // Stopped, it cannot bind again between the two steps.
    role.process.signal(Signal::STOP);
    fs::remove_file(holdfast.socket(name)).unwrap();
    fs::create_dir_all(holdfast.socket(name).join("occupied")).unwrap();
    role.process.kill();
    wait_for("repeated failures", row, |row| row["restarts"].as_u64() >= Some(3))
}

#[test]
fn a_failing_role_shows_its_last_error_and_recovers_when_the_cause_goes() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let agent = agent_in(&sandbox, "api");
    holdfast.start();

    let store = obstruct(holdfast, "store");
    assert_ne!(store["state"], "up");
    assert!(mentions(&store["last_error"], "store.sock"), "{store:#}");
    let status = holdfast.run(&["service", "status"]);
    assert!(status.stdout.contains("store.sock"), "{status}");
    agent.prompt("Work without a store");
    holdfast.wait_status(agent.process, "working");
    holdfast.wait_board("degraded health", |board| board.0["health"]["persistence"] == "degraded");

    fs::remove_dir_all(holdfast.socket("store")).unwrap();
    holdfast.roles();
    holdfast.wait_board("health to return", |board| board.0["health"]["persistence"] == "ok");
}

#[test]
fn rows_stay_but_are_stale_while_the_watcher_is_down() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let agent = agent_in(&sandbox, "api");
    holdfast.wait_status(agent.process, "idle");

    obstruct(holdfast, "watcher");
    holdfast.wait_board("a stale row", |board| {
        board.row(agent.process).is_some_and(|row| row["stale"] == true)
    });
    holdfast.run(&["wait", "api", "--status", "idle", "--timeout", "300ms"]).exits(124);

    fs::remove_dir_all(holdfast.socket("watcher")).unwrap();
    holdfast.run(&["wait", "api", "--status", "idle"]).exits(0);
}

#[test]
fn deleted_sockets_are_bound_again() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let before = holdfast.start();
    let sockets: Vec<_> = before.iter().map(|role| holdfast.socket(&role.name)).collect();
    sockets.iter().for_each(|socket| fs::remove_file(socket).unwrap());

    wait_until("every socket to be back", || sockets.iter().all(|socket| socket.exists()));
    holdfast.wait_status(agent_in(&sandbox, "api").process, "idle");
    assert_eq!(holdfast.roles(), before);
}

#[test]
fn every_role_exits_when_the_state_folder_is_deleted() {
    for supervised in [true, false] {
        let sandbox = Sandbox::new();
        let holdfast = sandbox.holdfast();
        holdfast.start();
        if !supervised {
            holdfast.role(SUPERVISOR).process.kill();
        }
        // A role may put its socket back while the folder is being emptied.
        wait_until("the folder to be deleted", || fs::remove_dir_all(sandbox.state()).is_ok());
        wait_for("no process to be left", || holdfast.processes().len(), |count| *count == 0);
        assert!(!sandbox.state().exists(), "a role made the folder again");
    }
}

#[test]
fn events_carries_on_with_the_whole_state_after_the_publisher_dies() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let agent = agent_in(&sandbox, "api");
    let row = holdfast.wait_status(agent.process, "idle");
    let events = holdfast.events();
    let first = events.json_lines().remove(0);

    holdfast.kill_and_recover("publisher");
    let next = events.wait_json_line("a new epoch", |line| line["epoch"] != first["epoch"]);
    assert_eq!(next["type"], "state");
    assert_eq!(
        next["sessions"][0]["id"], row["id"],
        "a new publisher does not show an empty board"
    );
    agent.prompt("Carry on");
    events.wait_json_line("the change", |line| line["session"]["status"] == "working");
}

#[test]
fn deleting_the_sockets_and_the_locks_starts_no_second_service() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let shell = holdfast.hold_script("shell", "echo ready");
    let roles = holdfast.roles();
    for folder in ["run", "locks"] {
        wait_until("its deletion", || fs::remove_dir_all(sandbox.state().join(folder)).is_ok());
    }

    holdfast.run(&["ls"]).exits(0);
    assert_eq!(holdfast.roles(), roles);
    assert_eq!(holdfast.processes().len(), roles.len());
    shell.wait_output("ready");
}

#[test]
fn a_panic_in_a_task_restarts_its_actor_or_else_its_role() {
    let sandbox = holdfast_testkit::steps::sandbox().build();
    let holdfast = sandbox.holdfast();
    holdfast.start();
    holdfast.wait_status(agent_in(&sandbox, "api").process, "idle");
    let (roles, epoch) = (holdfast.roles(), holdfast.board().0["epoch"].clone());

    fs::write(sandbox.root().join("publisher-task-panics"), "").unwrap();
    holdfast.run(&["show", "nosuch"]);
    holdfast.wait_board("a new actor", |board| {
        board.0["epoch"] != epoch && board.named("api").is_some()
    });
    assert_eq!(holdfast.roles(), roles, "only the actor restarts");

    // The task that serves a connection belongs to no actor.
    fs::write(sandbox.root().join("reload-panics"), "").unwrap();
    holdfast.run(&["service", "reload"]).exits(0);
    let status = || holdfast.status().to_string();
    wait_for("the cause in the status", status, |status| status.contains("a task panicked"));
    assert_eq!(holdfast.roles().iter().filter(|role| role.restarts > 0).count(), 1);
}
