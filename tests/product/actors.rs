//! An actor that panics restarts alone, and the service carries on.

use std::fs;

use holdfast_testkit::{steps, wait_for};

use crate::support::{agent_in, brief, turn};

/// Every actor, by role. The supervisor has one for each role that it keeps.
const ACTORS: &[(&str, &[&str])] = &[
    ("watcher", &["observer", "board", "summaries", "typist", "history"]),
    ("publisher", &["state", "notifications", "github", "machines"]),
    ("store", &["database"]),
    ("classifier", &["calls"]),
    ("holder", &["escrow"]),
    ("terminal", &["sessions"]),
    (
        "supervisor",
        &["requests", "holder", "store", "terminal", "classifier", "watcher", "publisher"],
    ),
];

fn failed_actors(log: &str) -> Vec<String> {
    let name =
        |line: &str| Some(line.split_once(" actor ")?.1.split_once(" failed: ")?.0.to_owned());
    log.lines().filter_map(name).collect()
}

#[test]
fn each_actor_restarts_alone_after_a_panic() {
    let sandbox = steps::sandbox().build();
    let holdfast = sandbox.holdfast();
    holdfast.start();
    let (agent, shell) = (agent_in(&sandbox, "api"), holdfast.hold_script("shell", "exec cat"));
    holdfast.wait_status(agent.process, "idle");
    holdfast
        .run(&["pr", "set", "api", "acme/api#1", "--status", "active", "--context", "Ours"])
        .exits(0);
    let processes = || holdfast.roles().into_iter().map(|role| role.process).collect::<Vec<_>>();
    let before = processes();

    for (role, actors) in ACTORS {
        for (index, actor) in actors.iter().enumerate() {
            fs::write(sandbox.root().join(format!("actor-{actor}-panics")), "").unwrap();
            // Any message sets the panic off. Roles are pinged; the supervisor has to be asked.
            let log = || {
                holdfast.run(&["service", "status"]);
                holdfast.log(role)
            };
            let log = wait_for(actor, log, |log| failed_actors(log).len() > index);
            assert_eq!(failed_actors(&log), actors[..=index]);

            let request = format!("Carry on without the {actor} of the {role}");
            turn(&agent, &request, "Done.");
            let row = holdfast.wait_row(agent.process, &request, |row| row["request"] == *request);
            assert_eq!(brief(&row["prs"]), "1 active");
            assert_eq!(processes(), before, "after a panic of {actor}");
        }
    }
    holdfast.wait_board("the shell", |board| {
        board.named("shell").is_some_and(|row| row["stale"] == false)
    });
    holdfast.run(&["send", "shell", "--raw", "still here"]).exits(0);
    shell.wait_output("still here");
}
