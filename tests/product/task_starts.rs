//! Forks, tasks that build on others, ports, and the processes in a worktree.

mod agents;
mod processes;

use holdfast_testkit::{CheckoutState, Value, json};

use crate::support::text;
use crate::toy::{self, start, try_start, wait_row};
use crate::worktrees::everything;

#[test]
fn a_task_builds_on_another_from_anywhere_and_its_name_says_its_repository() {
    let sandbox = toy::sandbox();
    let (holdfast, main, web) = (sandbox.holdfast(), sandbox.project(), sandbox.home().join("web"));
    sandbox.shell(sandbox.home(), "git clone -q project web");
    let names = [&main, &web].map(|folder| {
        let started =
            try_start(&sandbox, folder, &["--worktree", "--branch", "fix/x"]).exits(0).json();
        started["name"].clone()
    });
    assert_eq!(names, ["fix-x", "fix-x-web"]);

    let first = sandbox.home().join("project.worktrees/fix-x");
    sandbox.shell(&first, "touch done; git add done; git commit -qm Done; touch undone");
    let second = try_start(&sandbox, &sandbox.home(), &["--base", "fix-x", "--name", "second"]);
    let second = second.exits(0).json();
    assert!(text(&second["message"]).contains("fix-x has uncommitted work"), "{second}");
    assert_eq!(sandbox.shell(text(&second["cwd"]), "ls"), "app.txt\ndone");
    wait_row(&sandbox, "second", "its base", |row| row["git"]["base"] == "fix/x");

    sandbox.shell(&main, "git tag fix-x");
    let third = try_start(&sandbox, &main, &["--base", "fix-x", "--name", "third"]).exits(0).json();
    assert_eq!(
        (sandbox.shell(text(&third["cwd"]), "ls"), &third["note"]),
        ("app.txt".into(), &Value::Null)
    );

    let before = everything(&sandbox);
    try_start(&sandbox, &main, &["--base", "nothing"]).exits(4).complains("names no commit");
    holdfast.run(&["start", "--fork", "second"]).exits(1).complains("no command is known");
    assert_eq!(everything(&sandbox), before);
}

#[test]
fn a_fork_has_every_kind_of_uncommitted_work_and_its_original_is_only_read() {
    let script = r#"#!/bin/bash
[ -n "$NAMELESS" ] || holdfast report --conversation "chat-$$" --status idle
echo "$@" >~/arguments
while read -rp 'toy> ' line; do :; done
"#;
    let rules = "[resume]\nprogram = 'toy'\nwith = ['--resume', '{conversation}']\n[fork]\nwith = ['--fork', '{conversation}']\n";
    let sandbox = toy::sandbox_with(script, rules);
    let holdfast = sandbox.holdfast();
    sandbox.install("holdfast", holdfast_testkit::holdfast_binary());
    let first = start(&sandbox, "first");
    sandbox.shell(
        &first,
        "mkdir dir; touch gone staged-gone file dir/a kept.log; ln -s app.txt link; git add .; git commit -qm More
        echo staged >>app.txt; git add app.txt; echo unstaged >>app.txt; rm gone; git rm -q staged-gone
        git rm -q --cached kept.log; rm file; mkdir file; touch file/inner; rm -r dir; ln -s /tmp dir
        ln -sf nowhere link; echo x >'odd *\nname'; chmod +x odd*; echo y >'intended*'; git add -N 'intended*'
        touch intended2",
    );
    let row = wait_row(&sandbox, "first", "its chat", |row| row["identity"]["verified"] == true);
    let original = CheckoutState::of(&sandbox, &first);

    let fork = holdfast.json(&["start", "--fork", "first", "-C", "/"]);
    let mut copy = CheckoutState::of(&sandbox, text(&fork["cwd"]).as_ref());
    copy.files.insert(".git".into(), original.files[".git"].clone());
    assert_eq!((&copy.files, &copy.index), (&original.files, &original.index));
    assert_eq!(copy.head, original.head.replace("heads/first", "heads/first-fork"));
    assert_eq!(CheckoutState::of(&sandbox, &first), original);
    let arguments = format!("--fork {}", text(&row["identity"]["conversation"]));
    assert_eq!(sandbox.shell(sandbox.home(), "cat arguments"), arguments);
    wait_row(&sandbox, "first-fork", "its base", |row| row["git"]["base"] == json!("main"));

    let nameless = ["start", "--json", "--name", "nameless"];
    holdfast_testkit::run(holdfast.command(&nameless).env("NAMELESS", "1")).exits(0);
    let before = everything(&sandbox);
    holdfast.run(&["start", "--fork", "nameless"]).exits(1).complains("is not verified");
    assert_eq!(everything(&sandbox), before);
}
