//! The first prompt arrives once, answers no start-up dialog, and counts as work on its way.

use std::sync::atomic::{AtomicBool, Ordering};

use holdfast_testkit::matrix::Player;
use holdfast_testkit::{Agent, Sandbox, Tmux, Turn, claude_binary, eventually, wait_for};

use crate::support::text;
use crate::toy::{self, try_start, wait_row};

/// How often the model has been given a prompt that was scripted by [`script`].
fn times_asked(sandbox: &Sandbox, marker: &str) -> usize {
    let mut requests = sandbox.model().requests();
    // After a turn, Qwen Code shows the conversation to a helper of its own.
    requests.retain(|request| !request.body.to_string().contains("memory extraction subagent"));
    requests.iter().filter(|request| request.marker.as_deref() == Some(marker)).count()
}

fn script(sandbox: &Sandbox, marker: &str) {
    sandbox.model().on(marker, [Turn::say("Done once."), Turn::say("Done twice.")]);
}

/// A sandbox in which `start` finds this agent, and the arguments that keep it offline.
fn sandbox_of(player: Player) -> (Sandbox, Vec<&'static str>) {
    let sandbox = player.sandbox();
    let Player::Other(agent) = player else {
        sandbox.install("claude", claude_binary());
        return (sandbox, Vec::new());
    };
    sandbox.install(agent.name(), agent.program());
    let profile = format!("export {}\n", agent.variables(&sandbox));
    std::fs::write(sandbox.home().join(".bash_profile"), profile).unwrap();
    (sandbox, agent.arguments().split_whitespace().collect())
}

/// `2` is the digit that trusts the parent folder in one agent, and refuses in others.
fn start_in_an_untrusted_folder(player: Player) {
    let ((sandbox, arguments), prompt) = (sandbox_of(player), "Fix issue 2");
    let (holdfast, folder) = (sandbox.holdfast(), sandbox.root().join("untrusted"));
    sandbox.shell(sandbox.root(), "git init -q untrusted");
    let has_dialog = match player {
        Player::Claude => true,
        Player::Other(Agent::Qwen) => {
            let file = sandbox.home().join(".qwen/settings.json");
            let settings = std::fs::read_to_string(&file).unwrap();
            let with_trust = r#""security":{"folderTrust":{"enabled":true},"#;
            std::fs::write(file, settings.replace(r#""security":{"#, with_trust)).unwrap();
            true
        }
        Player::Other(agent) => {
            [Agent::Codex, Agent::Gemini, Agent::Copilot, Agent::Kimi].contains(&agent)
        }
    };
    script(&sandbox, prompt);
    let options = ["--agent", player.name(), "--in", "tmux", "--name", "api", prompt, "--"];
    try_start(&sandbox, &folder, &[&options[..], &arguments].concat()).exits(0);
    if has_dialog {
        let row = wait_row(&sandbox, "api", "the dialog", |row| row["status"] == "waiting");
        let (tmux, pane) = (Tmux::new(&sandbox), text(&row["pane"]["id"]));
        // This is longer than a prompt waits before it is typed.
        holdfast.run(&["wait", "api", "--status", "idle,working", "--timeout", "3s"]).exits(124);
        assert!(holdfast.run(&["capture", "api"]).stdout.to_lowercase().contains("trust"));
        if matches!(player, Player::Other(Agent::Gemini | Agent::Codex)) {
            wait_row(&sandbox, "api", "the dialog's question", |row| {
                let asked = row["ask"]["text"].as_str().unwrap_or_default();
                asked.starts_with("Do you trust") || asked.starts_with("Trust this folder?")
            });
        }
        assert_eq!(times_asked(&sandbox, prompt), 0, "{}", player.name());
        if player == Player::Claude {
            let row =
                wait_row(&sandbox, "api", "options", |row| row["ask"]["options"][1].is_object());
            holdfast.run(&["answer", "api", "yes", "--ask", text(&row["ask"]["id"])]).exits(0);
        } else {
            tmux.run(&["send-keys", "-t", pane, "Enter"]);
        }
    }
    let screen = || holdfast.run(&["capture", "api"]).stdout;
    wait_for(player.name(), screen, |screen| screen.contains("Done once."));
    holdfast.run(&["wait", "api", "--status", "idle"]).exits(0);
    assert_eq!(times_asked(&sandbox, prompt), 1, "{}", player.name());
    assert_eq!(holdfast.json(&["show", "api"])["queued"], 0, "{}", player.name());
}

#[test]
fn geminis_trust_dialog_gets_no_key_and_the_prompt_arrives_once_after_it() {
    start_in_an_untrusted_folder(Player::Other(Agent::Gemini));
}

#[test]
fn codexs_trust_dialog_gets_no_key_and_the_prompt_arrives_once_after_it() {
    start_in_an_untrusted_folder(Player::Other(Agent::Codex));
}

#[test]
#[ignore = "CI plays a sample"]
fn every_agent_in_an_untrusted_folder_under_load() {
    let players = Agent::ALL.map(Player::Other).into_iter().chain([Player::Claude]);
    let is_over = AtomicBool::new(false);
    let failed: Vec<_> = std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(2, usize::from) {
            scope.spawn(|| {
                while !is_over.load(Ordering::Relaxed) {
                    std::hint::spin_loop();
                }
            });
        }
        let fails = |&player: &Player| {
            scope.spawn(move || start_in_an_untrusted_folder(player)).join().is_err()
        };
        let failed = players.filter(fails).map(Player::name).collect();
        is_over.store(true, Ordering::Relaxed);
        failed
    });
    assert_eq!(failed, [] as [&str; 0]);
}

#[test]
fn a_prompt_that_looks_like_an_argument_or_is_long_arrives_once_and_is_waited_for() {
    let (sandbox, _) = sandbox_of(Player::Claude);
    let holdfast = sandbox.holdfast();
    let long = format!("{} the end", "Long 'text' $(of) \"words\";\n".repeat(1500));
    let start = |name: &str, prompt: &str| {
        script(&sandbox, prompt);
        std::fs::write(sandbox.home().join("prompt"), prompt).unwrap();
        let args = ["start", "--in", "tmux", "--name", name, "-", "--", "--allowedTools", "Bash"];
        let input = std::fs::File::open(sandbox.home().join("prompt")).unwrap();
        holdfast_testkit::run(holdfast.command(&args).stdin(input)).exits(0);
        holdfast.run(&["wait", name, "--status", "idle"]).exits(0);
        assert_eq!(times_asked(&sandbox, prompt), 1, "{name}");
    };
    start("option", "--version is wrong");
    start("long", &long);

    holdfast.run(&["sleep", "option"]).exits(0);
    script(&sandbox, "Go on");
    holdfast.run(&["send", "--queue", "option", "Go on"]).exits(0);
    holdfast.run(&["wait", "option", "--status", "idle"]).exits(0);
    let asked = ["Go on", "--version is wrong"].map(|marker| times_asked(&sandbox, marker));
    assert_eq!(asked, [1, 1]);
    // This is a subcommand. It goes last, since the agent's own instructions have the word too.
    start("word", "update");
}

#[test]
fn a_typed_first_prompt_waits_out_an_input_box_that_is_drawn_before_a_dialog() {
    let script = r#"#!/bin/bash
printf 'toy> '; sleep 0.5; printf '\nTrust it?'; read -r answer; echo "answer: $answer" >~/answer
while read -rp $'\ntoy> ' line; do echo 'thinking'; bash -c "$line"; done
"#;
    let sandbox = toy::sandbox_with(script, "");
    let args = ["--in", "tmux", "--name", "api", "echo once >>~/ran"];
    try_start(&sandbox, &sandbox.project(), &args).exits(0);
    let holdfast = sandbox.holdfast();
    eventually("the dialog", || {
        Some(holdfast.run(&["capture", "api"]).stdout)
            .filter(|it| it.contains("Trust it?"))
            .ok_or("")
    });
    let row = holdfast.json(&["show", "api"]);
    Tmux::new(&sandbox).run(&["send-keys", "-t", text(&row["pane"]["id"]), "yes", "Enter"]);
    holdfast.run(&["wait", "api", "--status", "idle"]).exits(0);
    assert_eq!(sandbox.shell(sandbox.home(), "cat answer ran"), "answer: yes\nonce");
}

#[test]
fn the_prompt_of_an_agent_that_is_killed_at_its_trust_dialog_is_held() {
    let (sandbox, _) = sandbox_of(Player::Claude);
    let (holdfast, folder) = (sandbox.holdfast(), sandbox.root().join("untrusted"));
    sandbox.shell(sandbox.root(), "git init -q untrusted");
    let folder = folder.to_str().unwrap();
    holdfast.run(&["start", "--in", "tmux", "--name", "api", "-C", folder, "Fix it"]).exits(0);
    wait_row(&sandbox, "api", "the dialog", |row| row["status"] == "waiting");
    holdfast.run(&["kill", "api"]).exits(0);
    let state = || holdfast.json(&["queue", "ls"])["queue"][0]["state"].clone();
    assert_eq!(holdfast_testkit::wait_for("its fate", state, |it| it != "typing"), "held");
}
