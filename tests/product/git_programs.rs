//! No program that a repository names is run by a reading, and no hook by anything, on old and new git.

use std::path::{Path, PathBuf};

use holdfast_testkit::{Sandbox, git_tool, quoted, write_script};

use crate::support::text;
use crate::toy::{self, start, try_start, wait_row};

/// Names a program for everything but a filter. Each one writes its name in `~/ran`.
const NAME_PROGRAMS: &str = r#"
    for key in core.fsmonitor core.pager core.alternateRefsCommand diff.external diff.x.command \
        diff.x.textconv merge.x.driver; do
        git config $key "echo $key >>~/ran #"
    done
    git config merge.default x
    git config includeIf.gitdir:**/worktrees/**.path in-worktrees
    for event in post-checkout post-index-change reference-transaction; do
        printf '#!/bin/sh\necho %s >>~/ran\n' $event >.git/hooks/$event; chmod +x .git/hooks/$event
        for place in --local --global --file=.git/in-worktrees; do
            git config $place "hook.on $event$place.command" "echo $event $place >>~/ran #"
            git config $place "hook.on $event$place.event" $event
        done
    done"#;

fn ran(sandbox: &Sandbox) -> String {
    std::fs::read_to_string(sandbox.home().join("ran")).unwrap_or_default()
}

/// Puts this git on the `PATH`. Once `~/meddle` exists, a filter with a new name is added to the
/// project just before each command, as an agent could do at any moment.
fn install_git(sandbox: &Sandbox, git: &Path) {
    let (wrapper, own) = (sandbox.root().join("git"), quoted(sandbox.project().join(".git")));
    let script = format!(
        r#"#!/bin/sh
if [ -e ~/meddle ]; then
    printf '[filter "f%s"]\nclean = "echo filter >>~/ran; cat"\n' $$ >>{own}/config
    echo "* filter=f$$ diff=x merge=x" >{own}/info/attributes
fi
exec {} "$@"
"#,
        quoted(git)
    );
    write_script(&wrapper, &script);
    sandbox.install("git", wrapper);
}

fn no_program_runs_with(git: PathBuf) {
    let sandbox = toy::sandbox();
    let (holdfast, main) = (sandbox.holdfast(), sandbox.project());
    install_git(&sandbox, &git);
    sandbox.shell(
        &main,
        "git clone -q --bare . ../remote.git; git remote add origin ../remote.git; cd ../remote.git
        git update-ref refs/pull/1/head $(git commit-tree -p main -m Fork main^{tree})",
    );
    sandbox.shell(&main, NAME_PROGRAMS);
    let tasks = ["one", "two"].map(|name| start(&sandbox, name));
    try_start(&sandbox, &main, &["--pr", "1", "--name", "fork"]).exits(0);
    assert_eq!(ran(&sandbox), "", "while starting");

    sandbox.shell(&main, "touch ~/meddle");
    for (task, name) in tasks.iter().zip(["one", "two"]) {
        sandbox.shell(task, &format!("echo {name} >>app.txt; echo new >{name}.txt"));
        assert_eq!(holdfast.json(&["diff", name])["git"]["insertions"], 2);
    }
    wait_row(&sandbox, "one", "the conflict", |row| {
        toy::warning(row, "will_conflict").ends_with("two in app.txt")
    });
    assert_eq!(ran(&sandbox), "", "while reading");

    holdfast.run(&["finish", "one"]).exits(5).complains("uncommitted changes (app.txt)");
    // The file is as it was, but git has to read it to find that out.
    sandbox.shell(&tasks[0], "seq 20 >app.txt; rm one.txt");
    holdfast.run(&["finish", "one"]).exits(0);
    assert_eq!((ran(&sandbox), tasks[0].exists()), (String::new(), false), "while finishing");

    // A git of the service's may name another filter just after this one has read its config.
    holdfast_testkit::wait_until("the user's own git to run what the test has named", || {
        sandbox.shell(&tasks[1], "git add --renormalize app.txt");
        ran(&sandbox).contains("filter")
    });
}

#[test]
fn no_program_runs_with_the_systems_git() {
    no_program_runs_with("/usr/bin/git".into());
}

#[test]
fn no_program_runs_with_the_git_that_turns_hooks_off_only_by_name() {
    no_program_runs_with(git_tool("2.54", "git"));
}

#[test]
fn no_program_runs_with_the_newest_git() {
    no_program_runs_with(git_tool("2.56", "git"));
}

#[test]
fn a_git_that_is_too_old_is_named_by_start_and_doctor_and_still_gives_a_diff() {
    let sandbox = toy::sandbox();
    let (holdfast, main) = (sandbox.holdfast(), sandbox.project());
    install_git(&sandbox, &git_tool("2.34", "git"));
    try_start(&sandbox, &main, &["--worktree"]).exits(1).complains("git 2.34 is too old");
    assert_eq!(sandbox.shell(&main, "git branch; ls .."), "* main\nproject");
    let report = holdfast.run(&["doctor"]).stdout;
    assert!(report.contains("git 2.34 is too old") && report.contains("2.38"), "{report}");

    sandbox.shell(&main, NAME_PROGRAMS);
    sandbox.shell(
        &main,
        "touch ~/meddle; echo more >>app.txt; for n in $(seq 300); do echo $n >f$n; done",
    );
    let started = try_start(&sandbox, &main, &["--name", "here"]).exits(0).json();
    assert_eq!(text(&started["branch"]), "main");
    assert_eq!(holdfast.json(&["diff", "here"])["git"]["insertions"], 301);
    assert_eq!(ran(&sandbox), "");
}

#[test]
fn a_submodules_config_and_the_users_own_filter_run_nothing() {
    let sandbox = toy::sandbox();
    sandbox.shell(
        sandbox.project(),
        r#"git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add ../lib lib; git commit -qm Add
        git config --global filter.own.clean 'echo own >>~/ran; cat'; echo '* filter=own' >.git/info/attributes
        cd lib; git config filter.x.clean 'echo filter >>~/ran; cat'; git config core.fsmonitor 'echo monitor >>~/ran #'
        echo '* filter=x' >.gitattributes; touch app.txt; echo more >>../app.txt"#,
    );
    try_start(&sandbox, &sandbox.project(), &["--name", "here"]).exits(0);
    let files = &sandbox.holdfast().json(&["diff", "here"])["files"];
    assert_eq!([text(&files[0]["path"]), text(&files[1]["path"])], ["app.txt", "lib"]);
    assert_eq!(ran(&sandbox), "");
}
