//! What Holdfast alone knows of a row: since when, and whether the user has seen it.

use holdfast_testkit::{Sandbox, StandIn, Tmux};

use crate::support::{agent_in, wait_for_a_fresh_look};

#[test]
fn unread_marks_what_happened_out_of_sight_until_the_pane_is_viewed() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let tmux = Tmux::new(&sandbox);
    let pane = tmux.session("api");
    let agent = StandIn::start(&pane);
    agent.prompt("First");
    assert_eq!(holdfast.wait_status(agent.process, "working")["unread"], false);
    agent.finish("Done.");
    holdfast.wait_row(agent.process, "the unread reply", |row| {
        row["status"] == "idle" && row["unread"] == true
    });

    tmux.attach(&pane);
    holdfast.wait_row(agent.process, "read", |row| row["unread"] == false);
    agent.prompt("Second");
    holdfast.wait_status(agent.process, "working");
    agent.finish("Done in plain sight.");
    assert_eq!(holdfast.wait_status(agent.process, "idle")["unread"], false);

    tmux.run(&["select-window", "-t", pane.new_window().id()]);
    wait_for_a_fresh_look(&sandbox);
    agent.prompt("Third");
    agent.ask_permission("touch marker.txt");
    holdfast.wait_row(agent.process, "the unread ask", |row| {
        row["status"] == "waiting" && row["unread"] == true
    });
}

#[test]
fn id_since_and_unread_survive_a_restart() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let tmux = Tmux::new(&sandbox);
    let read_pane = tmux.session("read");
    let agents = [agent_in(&sandbox, "unread"), StandIn::start(&read_pane)];
    // The two differ only in that one was viewed, which no file of the agent's records.
    for agent in &agents {
        agent.prompt("Write the docs");
        holdfast.wait_status(agent.process, "working");
        agent.finish("Written.");
        holdfast.wait_row(agent.process, "unread", |row| row["unread"] == true);
    }
    tmux.attach(&read_pane);
    holdfast.wait_row(agents[1].process, "read", |row| row["unread"] == false);
    tmux.run(&["detach-client", "-s", "read"]);
    let before = holdfast.board();

    holdfast.run(&["service", "stop"]).exits(0);
    // Newer times in the registry must not move `since`.
    agents.iter().for_each(|agent| agent.set_status("idle"));
    holdfast.start();
    wait_for_a_fresh_look(&sandbox);
    let after = holdfast.board();
    assert_ne!(after.0["epoch"], before.0["epoch"]);
    assert_eq!(after.sessions(), before.sessions());
}

#[test]
fn a_turn_that_ends_while_the_service_is_down_is_unread() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let agent = agent_in(&sandbox, "api");
    agent.prompt("Write the docs");
    let before = holdfast.wait_status(agent.process, "working");
    holdfast.run(&["service", "stop"]).exits(0);

    agent.finish("Written.");
    let after = holdfast.wait_status(agent.process, "idle");
    assert_eq!(after["id"], before["id"]);
    assert_eq!(after["unread"], true);
}
