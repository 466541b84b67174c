//! A worktree is what the user would have made: with their umask, on their branch, and only while
//! they want it.

use holdfast_testkit::{Sandbox, Signal, Turn, claude_binary, holdfast_binary, quoted, wait_until};

use crate::support::text;
use crate::toy::{self, try_start, wait_row};
use crate::worktrees::everything;

#[test]
fn a_worktree_and_its_set_up_get_the_callers_umask() {
    let sandbox = toy::sandbox();
    sandbox.configure("[start]\nsetup = 'touch build/made'");
    let start = format!("{} start -d --worktree --name task", quoted(holdfast_binary()));
    sandbox.shell(
        sandbox.project(),
        &format!("mkdir build; touch build/key; echo build/ >.worktreeinclude; umask 027; {start}"),
    );
    let modes = "cd project.worktrees/task; echo $(stat -c %a . app.txt build build/made)";
    assert_eq!(sandbox.shell(sandbox.home(), modes), "750 640 750 640");
}

#[test]
fn a_branch_that_only_a_remote_has_is_followed() {
    let sandbox = toy::sandbox();
    let clone = sandbox.home().join("clone");
    sandbox.shell(
        sandbox.project(),
        "git branch feat/x $(git commit-tree -m Theirs -p HEAD HEAD^{tree}); git clone -q . ../clone",
    );
    try_start(&sandbox, &clone, &["--worktree", "--branch", "origin/feat/x"])
        .exits(2)
        .complains("--branch feat/x");
    let started =
        try_start(&sandbox, &clone, &["--worktree", "--branch", "feat/x"]).exits(0).json();
    let facts = "git log -1 --format=%s; git rev-parse --abbrev-ref @{upstream}";
    assert_eq!(sandbox.shell(text(&started["cwd"]), facts), "Theirs\norigin/feat/x");
}

#[test]
fn a_start_that_is_interrupted_during_its_set_up_starts_no_agent() {
    let sandbox = toy::sandbox();
    sandbox.configure("[start]\nsetup = 'echo >~/began; sleep 600'");
    let (holdfast, before) = (sandbox.holdfast(), everything(&sandbox));
    let start = holdfast.spawn(&["start", "--worktree", "touch ~/ran"]);
    sandbox.wait_file("../began");
    start.process().signal(Signal::INT);
    start.finish();
    wait_until("its branch to go", || sandbox.shell(sandbox.project(), "git branch") == "* main");
    assert_eq!(everything(&sandbox), before);
    assert!(holdfast.board().sessions().is_empty() && !sandbox.home().join("ran").exists());
}

#[test]
fn a_conversation_is_resumed_on_its_own_last_branch_and_never_in_another_task() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    toy::commit_first(&sandbox);
    sandbox.install("claude", claude_binary());
    let task = sandbox.home().join("project.worktrees/fix");
    let work = |prompt: &str, branching: &str| {
        sandbox.model().on(prompt, [Turn::say("Done.")]);
        try_start(&sandbox, &sandbox.project(), &["--worktree", "--name", "fix", prompt]).exits(0);
        let row = wait_row(&sandbox, "fix", "its reply", |row| {
            row["reply"] == "Done." && row["status"] == "idle" && row["queued"] == 0
        });
        sandbox.shell(&task, &format!("{branching} git commit -q --allow-empty -m '{prompt}'"));
        text(&row["identity"]["conversation"]).to_owned()
    };
    let first = work("Task one", "git branch -m renamed;");
    holdfast.run(&["finish", "fix", "--keep-branch"]).exits(0);
    let second = work("Task two", "");
    holdfast.run(&["resume", "-d", &first]).exits(1).complains("the task fix has that folder now");
    holdfast.run(&["finish", "fix", "--keep-branch"]).exits(0);

    holdfast.run(&["resume", "-d", "--worktree", &first]).exits(0);
    let place = "git branch --show-current; git log -1 --format=%s";
    assert_eq!(sandbox.shell(&task, place), "renamed\nTask one");
    holdfast.run(&["resume", "-d", "--worktree", &second]).exits(1).complains("has that folder");
}
