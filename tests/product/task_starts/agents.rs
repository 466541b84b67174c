//! Real agents' forks, ports and background commands.

use holdfast_testkit::matrix::Player;
use holdfast_testkit::{Agent, Sandbox, Turn, Value, claude_binary, json, write_script};

use super::processes::{install_server, server};
use crate::support::text;
use crate::toy::{self, wait_row};

fn sandbox(player: Player) -> Sandbox {
    let sandbox = player.sandbox();
    toy::commit_first(&sandbox);
    install_server(&sandbox);
    match player {
        Player::Claude => sandbox.install("claude", claude_binary()),
        Player::Other(agent) => {
            let script = sandbox.root().join("agent");
            write_script(
                &script,
                &format!("#!/bin/sh\nexec {} \"$@\"\n", player.command(&sandbox)),
            );
            sandbox.install(agent.name(), script);
        }
    }
    sandbox
}

/// Starts a task whose agent takes this step, which is approved if it asks. Gives its row.
fn start(sandbox: &Sandbox, name: &str, words: &[&str], step: Turn) -> Value {
    let (prompt, reply) = (format!("Do the {name} task"), format!("The {name} task is done."));
    sandbox.model().on(&prompt, [step, Turn::say(&reply)]);
    let start = ["start", "--name", name, "--reply", "--json", "--timeout", "120", &prompt];
    let started = sandbox.holdfast().run(&[&start, words].concat());
    let report: Value = started.stdout.parse().unwrap_or_else(|_| panic!("{started}"));
    if report["reply"] == reply {
        started.exits(0);
    } else {
        started.exits(3);
        sandbox
            .holdfast()
            .run(&["answer", name, "yes", "--ask", text(&report["ask"]["id"])])
            .exits(0);
    }
    wait_row(sandbox, name, &reply, |row| {
        row["reply"] == reply && row["status"] == "idle" && row["identity"]["verified"] == true
    })
}

/// Forks the task `first`, and checks that the fork goes on from it in a folder of its own.
fn fork(sandbox: &Sandbox, player: Player, first: &Value) -> Value {
    let step = player.guarded_command("printenv HOLDFAST_PORT >forked");
    let second = start(sandbox, "second", &["--fork", "first"], step);
    let asked = sandbox.model().request_for("Do the second task").unwrap();
    assert!(asked.body.to_string().contains("The first task is done."));
    assert_ne!(second["identity"]["conversation"], first["identity"]["conversation"]);
    let folder = sandbox.home().join("project.worktrees");
    assert_eq!(second["cwd"], json!(folder.join("second")));
    assert_eq!(sandbox.shell(&folder, "grep -l '^2' */forked; rm second/forked"), "second/forked");
    assert_eq!((&second["control"], &second["ports"]), (&first["control"], &json!([])));
    second
}

#[test]
fn claude_code_is_forked_and_its_background_command_ends_with_its_session() {
    let sandbox = sandbox(Player::Claude);
    let command =
        json!({"command": "serve background", "description": "Serve", "run_in_background": true});
    let words = ["--worktree", "--in", "tmux", "--", "--allowedTools", "Bash"];
    let first = start(&sandbox, "first", &words, Turn::call("Bash", command));
    let (background, port) = server(&sandbox, "background");
    wait_row(&sandbox, "first", "its port", |row| row["ports"] == json!([port]));
    let holdfast = sandbox.holdfast();
    fork(&sandbox, Player::Claude, &first);
    holdfast.run(&["finish", "first"]).exits(0);
    assert!(!background.is_alive());

    holdfast.run(&["send", "second", "/exit"]);
    wait_row(&sandbox, "second", "it to stop", |row| row["stopped"] == true);
    start(&sandbox, "third", &["--fork", "second"], Turn::bash("true", "Do nothing"));
    let asked = sandbox.model().request_for("Do the third task").unwrap();
    assert!(asked.body.to_string().contains("The second task is done."));
    assert_eq!(holdfast.board().named("second").unwrap()["stopped"], true);
}

#[test]
fn codex_has_its_port_under_its_daemon_which_outlives_the_task_that_started_it() {
    let player = Player::Other(Agent::Codex);
    let (sandbox, words) = (sandbox(player), ["--worktree", "--", "-s", "read-only"]);
    let (holdfast, root) = (sandbox.holdfast(), sandbox.root().display());
    let serve = format!(
        "setsid {root}/serve left >/dev/null 2>&1 & until [ -e ~/left ]; do sleep 0.1; done"
    );
    let first = start(&sandbox, "first", &words, player.guarded_command(&serve));
    let (left, port) = server(&sandbox, "left");
    wait_row(&sandbox, "first", "its port", |row| {
        row["ports"] == json!([port]) && row["control"] == "native"
    });
    let second = fork(&sandbox, player, &first);
    let rollout =
        format!("cat .codex/sessions/*/*/*/*{}.jsonl", text(&second["identity"]["conversation"]));
    let recorded =
        sandbox.shell(sandbox.home(), &format!("{rollout} | grep turn_context | tail -1"));
    assert!(recorded.contains(r#""type":"read-only""#), "{recorded}");

    let daemons = crate::codex_daemon::daemons(&sandbox);
    holdfast.run(&["finish", "first"]).exits(5).complains(&format!("serve (pid {}", left.pid));
    let finished = holdfast.json(&["finish", "first", "--stop"]);
    assert_eq!((&finished["ignored"], &finished["kept"]), (&json!([]), &Value::Null));
    assert!(!left.is_alive() && daemons.iter().all(|daemon| daemon.is_alive()));
}

#[test]
#[ignore = "slow; `tests/run --test product pi_is_forked -- --ignored` runs it"]
fn pi_is_forked() {
    let player = Player::Other(Agent::Pi);
    let sandbox = sandbox(player);
    let first =
        start(&sandbox, "first", &["--worktree"], player.guarded_command("touch ran; rm ran"));
    fork(&sandbox, player, &first);
    assert_eq!(sandbox.holdfast().board().named("first").unwrap()["ports"], json!([]));
    sandbox.holdfast().run(&["finish", "first"]).exits(0);
}
