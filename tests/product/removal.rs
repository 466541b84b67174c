//! No work goes with a worktree, whether `finish` removes it or a start that has failed.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use holdfast_testkit::{Sandbox, holdfast_binary, json, run, wait_until};

use crate::support::{agent_in, text};
use crate::toy::{self, start, try_start, wait_row};
use crate::worktrees::{assert_refused, everything};

#[test]
fn the_work_of_an_agent_that_exits_at_once_stays_and_finish_knows_it() {
    let sandbox = toy::sandbox_with_argument(Sandbox::builder());
    let (holdfast, main) = (sandbox.holdfast(), sandbox.project());
    let before = everything(&sandbox);
    let commit = "echo fix >>app.txt; git commit -qam Quick";
    for (name, prompt, stake, clear) in [
        ("commits", commit, "Quick", "git reset -q --hard main"),
        ("fails", "echo note >new.txt; exit 3", "new.txt", "rm new.txt"),
    ] {
        let task = sandbox.home().join("project.worktrees").join(name);
        try_start(&sandbox, &main, &["--worktree", "--name", name, prompt, "--", "-p"])
            .exits(1)
            .complains(&format!("its work stays in {}", task.display()));
        holdfast.run(&["finish", name]).exits(5).complains(stake);
        sandbox.shell(&task, clear);
        holdfast.run(&["finish", task.to_str().unwrap()]).exits(0);
        holdfast.run(&["finish", name]).exits(4);
    }
    assert_eq!(everything(&sandbox), before);

    sandbox.configure("[start]\nsetup = 'echo note >half; exit 3'");
    holdfast.run(&["service", "reload"]).exits(0);
    try_start(&sandbox, &main, &["--worktree", "--name", "half"]).exits(1).complains("work stays");
    assert_eq!(sandbox.shell(sandbox.home(), "cat project.worktrees/half/half"), "note");
}

const IGNORED_FILES: &str = r"
    printf '%s\n' '*.local' venv/ .venv/ target/ cache/ /node_modules/ node_modules.old/ __pycache__/ >>../../project/.git/info/exclude
    mkdir -p build/deep venv .venv target cache node_modules node_modules.old build/__pycache__
    echo 'Signature: 8a477f597d28d172789f06886806bc55' >target/CACHEDIR.TAG; echo Notes >cache/CACHEDIR.TAG
    for file in .env notes.local build/deep/out venv/a node_modules.old/a vendor/node_modules/a.local \
        .venv/pyvenv.cfg target/a node_modules/a build/__pycache__/a; do echo $file >$file; done
    chmod 700 build/deep/out; ln -s ../nowhere build/link; mkfifo build/pipe";

/// Finishes a task that has ignored files of every kind, and gives the folder that keeps them.
fn finish_with_ignored_files(sandbox: &Sandbox) -> String {
    let tracked = "mkdir -p vendor/node_modules; touch vendor/node_modules/lib.js";
    sandbox.shell(sandbox.project(), &format!("{tracked}; git add .; git commit -qm Vendor"));
    let task = start(sandbox, "task");
    sandbox.shell(&task, IGNORED_FILES);
    let done = sandbox.holdfast().json(&["finish", "task"]);
    let kept = text(&done["kept"]);
    assert!(text(&done["message"]).contains(kept) && !task.exists(), "{done}");
    assert_eq!(
        sandbox.shell(kept, "echo $(find . ! -type d | LC_ALL=C sort)"),
        "./.env ./build/deep/out ./build/link ./cache/CACHEDIR.TAG ./node_modules.old/a \
         ./notes.local ./vendor/node_modules/a.local ./venv/a"
    );
    assert_eq!(
        sandbox.shell(kept, "cat notes.local; stat -c %a build/deep/out; readlink build/link"),
        "notes.local\n700\n../nowhere"
    );
    kept.to_owned()
}

#[test]
fn ignored_files_are_kept_for_seven_days_and_only_what_is_plainly_rebuilt_is_deleted() {
    let sandbox = toy::sandbox();
    let kept = finish_with_ignored_files(&sandbox);
    sandbox.shell(&kept, "cp -a . ../younger; touch -d '6 days ago' ../younger");
    sandbox.shell(&kept, "touch -d '8 days ago' .");
    sandbox.holdfast().kill_and_recover("watcher");
    wait_until("the files to expire", || !Path::new(&kept).exists());
    assert!(Path::new(&kept).with_file_name("younger").join(".env").exists());
}

#[test]
fn ignored_files_are_kept_across_file_systems_and_nothing_goes_if_they_cannot_be() {
    let sandbox = toy::sandbox();
    let elsewhere = tempfile::tempdir_in("/dev/shm").expect("this test needs /dev/shm");
    let device = |path: &Path| path.metadata().unwrap().dev();
    assert_ne!(device(elsewhere.path()), device(sandbox.root()));
    sandbox.holdfast().start();
    let link = sandbox.state().join("kept");
    std::os::unix::fs::symlink(elsewhere.path(), &link).unwrap();
    let kept = finish_with_ignored_files(&sandbox);
    assert_eq!(device(Path::new(&kept)), device(elsewhere.path()));

    let task = start(&sandbox, "other");
    sandbox.shell(&task, "echo KEY=1 >.env");
    drop(elsewhere);
    let before = everything(&sandbox);
    sandbox.holdfast().run(&["finish", "other"]).exits(5).complains("cannot be kept");
    assert_eq!(everything(&sandbox), before);
}

#[test]
fn what_git_status_does_not_show_is_not_lost() {
    let sandbox = toy::sandbox();
    let (holdfast, main) = (sandbox.holdfast(), sandbox.project());
    sandbox.shell(
        &main,
        "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),lib
        mkdir lib src; touch src/a; git add src; git commit -qm More",
    );
    let task = start(&sandbox, "task");
    for (change, stake, undo) in [
        ("echo note >lib/notes", "files in a submodule's folder (lib)", "rm lib/notes"),
        ("git init -q src", "other checkouts inside it (src)", "rm -rf src/.git"),
        (
            "git update-ref refs/worktree/own $(git commit-tree -m Private HEAD^{tree})",
            "Private",
            "git update-ref -d refs/worktree/own",
        ),
    ] {
        sandbox.shell(&task, change);
        assert_refused(&sandbox, "task", stake);
        sandbox.shell(&task, undo);
    }
    sandbox.shell(
        &task,
        "git checkout -q --detach; git commit -q --allow-empty -m Adrift; git checkout -q task
        git update-index --assume-unchanged app.txt",
    );
    let done = holdfast.json(&["finish", "task"]);
    let saved = text(&done["saved_refs"][0]);
    assert_eq!(sandbox.shell(&main, &format!("git log -1 --format=%s {saved}")), "Adrift");
}

#[test]
fn what_is_written_as_the_agent_exits_is_not_lost() {
    let script = r#"#!/bin/bash
(trap 'sleep 0.5; echo late >late.txt; exit' HUP; touch ~/armed; while :; do sleep 0.05; done) &
read -rp 'toy> ' line
"#;
    let sandbox = toy::sandbox_with(script, "");
    let args = ["--worktree", "--in", "tmux", "--name", "task"];
    let started = try_start(&sandbox, &sandbox.project(), &args).exits(0).json();
    wait_until("the trap", || sandbox.home().join("armed").exists());
    sandbox.holdfast().run(&["finish", "task"]).exits(5).complains("late.txt");
    sandbox.shell(text(&started["cwd"]), "rm late.txt");
    assert_eq!(sandbox.holdfast().json(&["finish", "task"])["worktree"], started["cwd"]);
}

#[test]
fn finish_refuses_while_the_agent_works_asks_or_has_prompts_queued() {
    let sandbox = toy::sandbox_with_argument(Sandbox::builder());
    let (holdfast, main) = (sandbox.holdfast(), sandbox.project());
    let prompt = "until [ -e ~/go ]; do sleep 0.05; done";
    try_start(&sandbox, &main, &["--worktree", "--name", "task", prompt]).exits(0);
    assert_refused(&sandbox, "task", "is working");
    holdfast.run(&["send", "--queue", "task", "touch ~/second"]).exits(0);
    sandbox.shell(sandbox.home(), "touch go");
    holdfast.run(&["wait", "task", "--status", "idle"]).exits(0);
    assert!(sandbox.home().join("second").exists(), "the wait ended before the queue had");
    holdfast.run(&["finish", "task"]).exits(0);

    let agent = agent_in(&sandbox, "api");
    let id = text(&holdfast.wait_status(agent.process, "idle")["id"]).to_owned();
    holdfast.run(&["rename", &id, "api"]).exits(0);
    agent.prompt("Clean up");
    agent.ask_permission("rm -r build");
    holdfast.wait_status(agent.process, "waiting");
    assert_refused(&sandbox, "api", "waits at a dialog");
    // It draws no input box, so the prompt stays in the queue.
    holdfast.run(&["send", "--queue", "api", "Then test it"]).exits(0);
    agent.finish("Done.");
    let row = wait_row(&sandbox, "api", "its turn to end", |row| row["status"] == "idle");
    assert_eq!((&row["queued"], &row["prompt_pending"]), (&json!(1), &json!(true)));
    assert_refused(&sandbox, "api", "has prompts queued");
    let wait = ["wait", "api", "--status", "idle", "--timeout", "200ms"];
    holdfast.run(&wait).exits(124);
}

#[test]
fn finish_refuses_while_an_agent_runs_as_a_plain_command() {
    let sandbox = toy::sandbox_with_argument(Sandbox::builder());
    let (holdfast, prompt) = (sandbox.holdfast(), "echo >~/began; sleep 600; true");
    let _start = holdfast.spawn(&["start", "--in", "tmux", "--name", "task", prompt, "--", "-p"]);
    sandbox.wait_file("../began");
    wait_until("its row", || holdfast.run(&["show", "task"]).status.success());
    holdfast.run(&["finish", "task"]).exits(5).complains("is working");
}

#[test]
fn the_users_own_files_in_a_virtualenv_are_kept() {
    let sandbox = toy::sandbox();
    let task = start(&sandbox, "task");
    sandbox.shell(
        &task,
        "mkdir analysis; cd analysis; python3 -m venv --without-pip .; echo '*' >.gitignore
        echo 'Signature: 8a477f597d28d172789f06886806bc55' >CACHEDIR.TAG; mkdir data; touch model.py data/a",
    );
    let done = sandbox.holdfast().json(&["finish", "task"]);
    assert_eq!(
        sandbox.shell(text(&done["kept"]), "echo $(find . ! -type d | sort)"),
        "./analysis/data/a ./analysis/model.py"
    );
}

#[test]
fn read_only_folders_are_removed_and_another_users_stop_finish_before_it_begins() {
    let sandbox = toy::sandbox();
    // Root writes in any folder, unless it gives up the right to.
    let mut service = sandbox.command("setpriv");
    service.arg("--bounding-set=-dac_override,-fowner").arg(holdfast_binary());
    run(service.args(["service", "start"])).exits(0);
    let task = start(&sandbox, "task");
    sandbox.shell(
        &task,
        "mkdir -p build/cache build/db; touch build/cache/a build/db/a
        chmod 555 build/cache; chmod 755 build/db; chown 65534 build/db",
    );
    assert_refused(&sandbox, "task", "which you may not empty (build/db)");
    sandbox.shell(&task, "rm -r build/db");
    let done = sandbox.holdfast().json(&["finish", "task"]);
    assert!(!task.exists() && Path::new(text(&done["kept"])).join("build/cache/a").exists());
}

#[test]
fn a_branch_stays_while_another_task_is_built_on_it() {
    let sandbox = toy::sandbox();
    let (holdfast, main) = (sandbox.holdfast(), sandbox.project());
    sandbox.shell(start(&sandbox, "lower"), "echo more >>app.txt; git commit -qam Lower");
    try_start(&sandbox, &main, &["--worktree", "--name", "upper", "--base", "lower"]).exits(0);
    assert_eq!(holdfast.json(&["finish", "lower"])["branch"], json!(null));
    let git = &holdfast.json(&["diff", "upper"])["git"];
    assert_eq!([&git["base"], &git["files"]], [&json!("lower"), &json!(0)]);
}
