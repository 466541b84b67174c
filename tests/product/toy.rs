//! An agent that starts at once, for the tests that are about git or need exact timing.

use std::fs;
use std::path::{Path, PathBuf};

use holdfast_testkit::{Finished, Sandbox, SandboxBuilder, Value, wait_for, write_script};

use crate::support::text;

/// It runs each prompt as a shell command.
const SCRIPT: &str = r#"#!/bin/bash
[ -z "$1" ] || { echo "toy: unknown option $1"; exit 2; }
while read -rp 'toy> ' line; do echo 'thinking'; sleep 1.5; bash -c "$line"; done
"#;
const RULES: &str = r#"programs = ["toy"]
input = '(?m)^toy>(.*)\z'
rule = [{ name = "idle", status = "idle", input = true }, { name = "busy", status = "working", screen = '.' }]
"#;

/// A sandbox whose project is a repository with one commit.
pub fn sandbox() -> Sandbox {
    sandbox_with(SCRIPT, "")
}

/// The same, but the agent takes its first prompt as an argument, and exits after it if given `-p`.
pub fn sandbox_with_argument(builder: SandboxBuilder) -> Sandbox {
    let script = r#"#!/bin/bash
[ "$1" != -p ] || exec bash -c "${2#--prompt=}"
[ -z "$1" ] || { echo 'thinking'; bash -c "${1#--prompt=}"; }
while read -rp 'toy> ' line; do echo 'thinking'; bash -c "$line"; done
"#;
    let rules = "headless = ['-p']\n[startup]\nprompt = ['--prompt={prompt}']\n";
    install(builder.build(), script, rules)
}

/// The same with another script, and more rules.
pub fn sandbox_with(script: &str, more_rules: &str) -> Sandbox {
    install(Sandbox::new(), script, more_rules)
}

fn install(sandbox: Sandbox, script: &str, more_rules: &str) -> Sandbox {
    let (program, rules) =
        (sandbox.root().join("toy"), sandbox.config_file().with_file_name("agents"));
    fs::create_dir_all(&rules).unwrap();
    fs::write(rules.join("toy.toml"), [RULES, more_rules].concat()).unwrap();
    write_script(&program, script);
    sandbox.install("toy", program);
    commit_first(&sandbox);
    sandbox
}

pub fn commit_first(sandbox: &Sandbox) {
    sandbox.shell(sandbox.project(), "git init -q; seq 20 >app.txt; printf '.env\\nbuild/\\n' >.gitignore; git add .; git commit -qm First");
}

pub fn try_start(sandbox: &Sandbox, folder: &Path, args: &[&str]) -> Finished {
    sandbox.holdfast().run(&[&["start", "--json", "-C", folder.to_str().unwrap()], args].concat())
}

/// Starts it in a worktree, and gives that.
#[track_caller]
pub fn start(sandbox: &Sandbox, name: &str) -> PathBuf {
    text(&try_start(sandbox, &sandbox.project(), &["--worktree", "--name", name]).exits(0).json()["cwd"]).into()
}

#[track_caller]
pub fn wait_row(
    sandbox: &Sandbox,
    name: &str,
    what: &str,
    holds: impl Fn(&Value) -> bool,
) -> Value {
    wait_for(what, || sandbox.holdfast().board().named(name).cloned().unwrap_or_default(), holds)
}

/// The message of a row's warning, or the empty text.
pub fn warning<'a>(row: &'a Value, code: &str) -> &'a str {
    let found =
        row["warnings"].as_array().into_iter().flatten().find(|warning| warning["code"] == code);
    found.map_or("", |warning| text(&warning["message"]))
}

/// Adds the usual agent, and the repository, to a sandbox of another kind.
pub fn install_in(sandbox: Sandbox) -> Sandbox {
    install(sandbox, SCRIPT, "")
}
