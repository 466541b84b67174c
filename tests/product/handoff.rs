//! Passing a session to another agent.

use std::fs;

use holdfast_testkit::steps::{self, Victim, kill_at};
use holdfast_testkit::{
    Agent, Gate, Pty, Sandbox, Sshd, Terminal, Turn, claude_binary, json, quoted, run, wait_for,
    write_script,
};

use crate::stopped::outcomes;
use crate::support::{brief, has_replied, text};
use crate::toy::{self, try_start, wait_row};

const STEPS: [&str; 8] = [
    "handoff-recorded",
    "sleep-signalled",
    "handoff-ended",
    "start-noted",
    "start-launched",
    "start-queued",
    "wake-verified",
    "handoff-started",
];

#[test]
fn after_a_limit_codex_takes_the_name_the_queue_the_turns_and_the_pull_request() {
    let sandbox = Agent::Codex.sandbox();
    let (holdfast, model, gate) = (sandbox.holdfast(), sandbox.model(), Gate::default());
    toy::commit_first(&sandbox);
    sandbox.install("claude", claude_binary());
    sandbox.install("codex", Agent::Codex.program());
    model.on(
        "Fix line two",
        [Turn::bash("sed -i 2s/.*/two/ app.txt", "Edit it"), Turn::say("I have edited line two.")],
    );
    let mut start = holdfast.command(&[
        "start",
        "-w",
        "--agent",
        "claude",
        "--name",
        "api",
        "Fix line two",
        "--",
        "--allowedTools",
        "Bash",
    ]);
    // Claude Code knows such limits only with a subscription.
    run(start.env_remove("ANTHROPIC_API_KEY").env("CLAUDE_CODE_OAUTH_TOKEN", "dummy")).exits(0);
    let before =
        wait_row(&sandbox, "api", "its reply", |row| has_replied(row, "I have edited line two."));
    holdfast
        .run(&[
            "pr",
            "set",
            "api",
            "acme/api#7",
            "--status",
            "active",
            "--context",
            "Its own change",
        ])
        .exits(0);
    let reset = jiff::Timestamp::now().as_second().cast_unsigned() + 3600;
    model.on("Spell it out", [Turn::usage_limit(reset).held_by(&gate)]);
    holdfast.run(&["review", "api", "--comment", "app.txt:2", "Spell it out"]).exits(0);
    holdfast.run(&["review", "api", "--send"]).exits(0);
    wait_row(&sandbox, "api", "its turn", |row| row["status"] == "working");
    holdfast.run(&["send", "api", "Then test it", "--queue"]).exits(0);
    holdfast.run(&["handoff", "api", "--agent", "codex"]).exits(5).complains("it is working");
    gate.open();
    wait_row(&sandbox, "api", "the limit", |row| {
        row["limit"].is_object() && row["status"] != "working"
    });
    holdfast.run(&["handoff", "api", "--agent", "kimi"]).exits(1).complains("not on the PATH");

    model.on("Then test it", [Turn::say("Tested.")]);
    let mut handoff =
        holdfast.command(&["handoff", "api", "--agent", "codex", "Be brief.", "--json"]);
    let variables = Agent::Codex.variables(&sandbox);
    let done = run(handoff.envs(variables.split(' ').filter_map(|pair| pair.split_once('='))))
        .exits(0)
        .json();
    assert_eq!(
        json!([done["from"], done["agent"], done["prs"]]),
        json!(["claude", "codex", ["acme/api#7"]])
    );
    let row = wait_row(&sandbox, "api", "the queued prompt", |row| has_replied(row, "Tested."));
    assert_eq!(
        json!([row["id"], row["cwd"], row["agent"]["kind"]]),
        json!([before["id"], before["cwd"], "codex"])
    );
    assert_eq!((brief(&row["prs"]).as_str(), holdfast.board().sessions().len()), ("7 active", 1));
    let said = holdfast.run(&["transcript", "api"]).stdout;
    for part in [
        "Be brief.",
        "usage limit",
        "Fix line two",
        "I have edited line two.",
        "1 (+1 -1)",
        "app.txt:2: Spell it out",
    ] {
        assert!(
            said.find(part).is_some_and(|at| Some(at) < said.find("Then test it")),
            "{part}: {said}"
        );
    }
    assert_eq!(outcomes(&sandbox, "api"), json!([["codex", null], ["claude", "limit"]]));
    let old = holdfast.json(&["history", "api"])["conversations"][1].clone();
    assert_eq!(
        (&old["conversation"], &old["prs"]),
        (&before["identity"]["conversation"], &json!([]))
    );
    holdfast.run(&["undo", "api", "--turn", "1"]).exits(0);
    assert_eq!(sandbox.shell(text(&row["cwd"]), "git status --porcelain"), "");
}

#[test]
fn the_same_agent_takes_its_conversation_from_a_plain_terminal_into_a_held_session() {
    let sandbox = Sandbox::new();
    let (holdfast, terminal) = (sandbox.holdfast(), Pty::open(&sandbox));
    sandbox.install("claude", claude_binary());
    let agent = terminal.launch(&format!("{} Hello", quoted(claude_binary())));
    let before = holdfast.wait_row(agent, "its reply", |row| has_replied(row, "OK."));
    sandbox.model().on("Still there", [Turn::say("Yes.")]);
    holdfast.run(&["handoff", text(&before["id"]), "--agent", "claude", "Still there?"]).exits(0);
    let row =
        wait_row(&sandbox, text(&before["name"]), "its reply", |row| has_replied(row, "Yes."));
    assert_eq!(
        json!([row["id"], row["identity"], row["pane"]["kind"]]),
        json!([before["id"], before["identity"], "held"])
    );
    assert!(!sandbox.processes().contains(&agent));
}

/// Adds an agent that notes the first line of each prompt in `~/heard`.
pub fn install_heir(sandbox: &Sandbox) {
    let script = r#"#!/bin/bash
echo thinking; head -n 1 <<<"${1#--prompt=}" >>~/heard; until [ -e ~/go ]; do sleep 0.05; done
while read -rp 'heir> ' line; do echo thinking; echo "$line" >>~/heard; done
"#;
    let rules = sandbox.config_file().with_file_name("agents");
    let own = fs::read_to_string(rules.join("toy.toml")).unwrap().replace("toy", "heir");
    fs::write(rules.join("heir.toml"), own).unwrap();
    write_script(&sandbox.root().join("heir"), script);
    sandbox.install("heir", sandbox.root().join("heir"));
}

#[test]
fn a_handoff_on_another_machine_takes_none_of_this_ones_variables() {
    let remote = toy::sandbox_with_argument(Sandbox::builder());
    install_heir(&remote);
    try_start(&remote, &remote.project(), &["--agent", "toy", "--name", "task"]).exits(0);
    let sshd = Sshd::start(&remote);
    let local = sshd.caller();
    wait_row(&local, "devbox:task", "its agent", |row| row["status"] == "idle");
    let mut handoff = local.holdfast().command(&["handoff", "devbox:task", "--agent", "heir"]);
    run(handoff.env("LOCAL_SECRET", "1")).exits(0);
    let row = wait_row(&remote, "task", "its heir", |row| row["agent"]["kind"] == "heir");
    let variables = fs::read(format!("/proc/{}/environ", row["agent"]["pid"])).unwrap();
    assert!(!String::from_utf8_lossy(&variables).contains("LOCAL_SECRET"));
}

fn kill_a_handoff(step: &str, victim: Victim, start: &[&str]) {
    eprintln!("{victim:?} dies at {step}");
    let sandbox = toy::sandbox_with_argument(steps::sandbox());
    let holdfast = sandbox.holdfast();
    install_heir(&sandbox);
    let args = [&["--agent", "toy", "--in", "tmux", "--name", "task"], start].concat();
    let started = try_start(&sandbox, &sandbox.project(), &args).exits(0).json();
    sandbox.shell(text(&started["cwd"]), "echo work >new.txt");
    let handoff = ["handoff", "task", "--agent", "heir", "--in", "tmux", "Go on."];
    kill_at(&sandbox, step, victim, || holdfast.spawn(&handoff)).finish();
    holdfast.run(&handoff).exits(0);
    let queue = holdfast.json(&["queue", "ls"])["queue"].take();
    let mut open = queue.as_array().unwrap().iter().filter(|one| one["state"] != "cancelled");
    assert!(
        open.next().is_some_and(|one| one["session"] == started["session"]) && open.count() == 0,
        "{queue}"
    );
    let row = wait_row(&sandbox, "task", "its turn", |row| row["status"] == "working");
    assert_eq!((&row["id"], text(&row["agent"]["kind"])), (&started["session"], "heir"));
    sandbox.shell(sandbox.home(), "touch go");
    wait_row(&sandbox, "task", "its end", |row| row["status"] == "idle" && row["queued"] == 0);
    assert_eq!(sandbox.wait_file("../heard"), "Take over this task from toy. Go on.");
    assert_eq!(sandbox.shell(text(&started["cwd"]), "cat new.txt"), "work");
    let board = || holdfast.board();
    wait_for("one row", board, |it| {
        it.sessions().len() == 1 && it.0["health"]["warnings"] == json!([])
    });
}

#[test]
fn after_a_kill_the_same_command_completes_a_handoff() {
    for (step, start) in
        STEPS.into_iter().step_by(2).zip([&["--worktree"][..], &[]].into_iter().cycle())
    {
        kill_a_handoff(step, Victim::Watcher, start);
    }
}

#[test]
#[ignore = "CI plays a sample"]
fn every_victim_at_every_step_of_a_handoff() {
    for (victim, step) in
        Victim::ALL.into_iter().flat_map(|victim| STEPS.map(|step| (victim, step)))
    {
        kill_a_handoff(step, victim, &["--worktree"]);
        kill_a_handoff(step, victim, &[]);
    }
}
