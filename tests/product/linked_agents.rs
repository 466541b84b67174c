//! An agent is known by its program, whatever its process is called.

use std::fs;
use std::os::unix::fs::symlink;

use holdfast_testkit::{Agent, Sandbox, Terminal, Tmux, quoted, system_program};

#[track_caller]
fn wait_kind(sandbox: &Sandbox, name: &str, kind: &str) {
    sandbox.holdfast().wait_board(&format!("{name} to be {kind}"), |board| {
        board.named(name).is_some_and(|row| row["agent"]["kind"] == kind)
    });
}

#[test]
fn codex_behind_a_link_of_any_name_has_a_row() {
    let sandbox = Agent::Codex.sandbox();
    sandbox.install("cx", Agent::codex_binary());
    let pane = Tmux::new(&sandbox).session("api");
    pane.launch(&format!("env {} cx --no-daemon", Agent::Codex.variables(&sandbox)));
    wait_kind(&sandbox, "api", "codex");
    sandbox.holdfast().wait_board("it to be idle", |board| {
        board.named("api").is_some_and(|row| row["status"] == "idle")
    });
}

#[test]
fn a_script_behind_links_and_a_program_named_for_its_version_are_known() {
    let sandbox = Sandbox::new();
    let (tmux, at) = (Tmux::new(&sandbox), |name| sandbox.home().join(name));
    fs::write(at("gemini.js"), "setInterval(() => {}, 1000)").unwrap();
    symlink("gemini.js", at("first")).unwrap();
    symlink(at("first"), at("g")).unwrap();
    tmux.session("linked").launch(&format!("node {}", quoted(at("g"))));
    // These two have the names that macOS gives to Claude Code's and Aider's processes.
    symlink(system_program("sleep"), at("2.1.358")).unwrap();
    let versioned = format!("bash -c 'exec -a claude $0 600' {}", quoted(at("2.1.358")));
    tmux.session("versioned").launch(&versioned);
    fs::write(at("aider"), "setInterval(() => {}, 1000)").unwrap();
    symlink(system_program("node"), at("Python")).unwrap();
    tmux.session("a \"b\\ c#").launch(&format!("{} {}", quoted(at("Python")), quoted(at("aider"))));

    wait_kind(&sandbox, "linked", "gemini");
    wait_kind(&sandbox, "versioned", "claude");
    // tmux itself doubles a backslash in a name.
    wait_kind(&sandbox, "a \"b\\\\ c#", "aider");
}
