//! Names that stay put, labels, pins and marking as read.

use holdfast_testkit::{Sandbox, StandIn, Tmux, json};

use crate::support::{agent_in, turn};
use crate::toy;

#[test]
fn a_name_follows_its_pane_and_a_position_that_changed_owner_takes_no_typing() {
    let sandbox = Sandbox::new();
    let (holdfast, tmux) = (sandbox.holdfast(), Tmux::new(&sandbox));
    let first_pane = tmux.session("main");
    let first = StandIn::start(&first_pane);
    holdfast.wait_status(first.process, "idle");
    let second_pane = first_pane.split();
    let second = StandIn::start(&second_pane);
    let wait = |agent: &StandIn, name: &str, position: &str| {
        holdfast
            .wait_row(agent.process, name, |row| row["name"] == name && row["position"] == position)
    };
    wait(&first, "main", "main:0.0");
    wait(&second, "main:0.1", "main:0.1");
    assert_eq!(holdfast.json(&["show", "main:0.0"])["name"], "main");

    tmux.run(&["swap-pane", "-s", first_pane.id(), "-t", second_pane.id()]);
    wait(&first, "main", "main:0.1");
    holdfast.kill_and_recover("watcher");
    wait(&second, "main:0.1", "main:0.0");
    for position in ["main:0.0", "main:0.1"] {
        holdfast.run(&["send", position, "--queue", "Hello"]).exits(3).complains("changed owner");
        holdfast.run(&["kill", position]).exits(3);
        holdfast.run(&["show", position]).exits(0);
    }

    holdfast.run(&["rename", "main:0.1", "main"]).exits(2).complains("already");
    holdfast.run(&["rename", "main:0.1", "a:b"]).exits(2);
    assert_eq!(holdfast.json(&["rename", "main:0.1", "log in"])["durable"], true);
    holdfast.run(&["pin", "log in"]).exits(0);
    holdfast.run(&["service", "restart"]).exits(0);
    assert_eq!(wait(&second, "log in", "main:0.0")["pinned"], true);
    holdfast.run(&["pin", "log in", "--off"]).exits(0);
    assert_eq!(holdfast.json(&["show", "log in"])["pinned"], false);
}

#[test]
fn a_window_that_the_user_named_gives_a_label_that_resolves_last() {
    let sandbox = Sandbox::new();
    let (holdfast, tmux) = (sandbox.holdfast(), Tmux::new(&sandbox));
    let (api, web) = (agent_in(&sandbox, "api"), agent_in(&sandbox, "web"));
    assert_eq!(holdfast.wait_status(api.process, "idle")["label"], json!(null));
    tmux.run(&["rename-window", "-t", "api", "fix: the login"]);
    tmux.run(&["rename-window", "-t", "web", "api"]);
    holdfast.wait_row(web.process, "a label", |row| row["label"] == "api");
    for query in ["api", "fix: the login"] {
        assert_eq!(holdfast.json(&["show", query])["name"], "api");
    }
    assert!(holdfast.run(&["ls"]).stdout.contains("api (fix: the login)"));

    for agent in [&api, &web] {
        turn(agent, "Work", "## All **done**");
        holdfast.wait_row(agent.process, "unread", |row| row["unread"] == true);
    }
    assert!(holdfast.run(&["ls"]).stdout.contains(" All done"));
    assert_eq!(holdfast.json(&["mark-read", "--all"])["sessions"].as_array().unwrap().len(), 2);
    assert!(holdfast.board().sessions().iter().all(|row| row["unread"] == false));
}

#[test]
fn a_task_does_not_inherit_the_name_of_the_tmux_session_that_it_was_opened_in() {
    let sandbox = toy::sandbox();
    let (holdfast, api) = (sandbox.holdfast(), agent_in(&sandbox, "api"));
    holdfast.wait_status(api.process, "idle");
    toy::try_start(&sandbox, &sandbox.project(), &["--in", "tmux", "--name", "two"]).exits(0);
    holdfast.run(&["kill", "api"]).exits(0);
    toy::wait_row(&sandbox, "two", "its place", |row| row["position"] == "api");
    holdfast.run(&["kill", "api"]).exits(4);
    holdfast.run(&["send", "api", "Hello"]).exits(4);
    holdfast.run(&["rename", "two", "three"]).exits(0);
    holdfast.run(&["kill", "api"]).exits(4);
    holdfast.run(&["show", "three"]).exits(0);
}

#[test]
fn a_task_is_not_named_after_a_secret_in_its_prompt() {
    let sandbox = toy::sandbox();
    let started = toy::try_start(&sandbox, &sandbox.project(), &["--worktree", "DB_PASS=zq7 true"]);
    let started = started.exits(0).json();
    assert_eq!([&started["name"], &started["branch"]], ["toy", "toy"]);
}
