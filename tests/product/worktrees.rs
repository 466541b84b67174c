//! What `start`, `diff` and `finish` do to repositories of every shape, and what they refuse.

use holdfast_testkit::{Sandbox, Terminal, Tmux, Value, json};

use crate::support::text;
use crate::toy::{self, start, try_start, wait_row};

/// Every ref, worktree and file, with its content.
pub fn everything(sandbox: &Sandbox) -> String {
    sandbox.shell(sandbox.project(), "git for-each-ref; git worktree list; find .. -name .git -prune -o -path '../project*' -type f -exec cksum {} + | sort")
}

#[track_caller]
pub fn assert_refused(sandbox: &Sandbox, name: &str, stake: &str) {
    let before = everything(sandbox);
    sandbox.holdfast().run(&["finish", name]).exits(5).complains(stake);
    assert_eq!(everything(sandbox), before);
    assert!(sandbox.holdfast().board().named(name).is_some_and(|row| row["agent"].is_object()));
}

#[test]
fn finish_refuses_and_changes_nothing_while_work_is_at_stake() {
    let sandbox = toy::sandbox();
    sandbox.shell(
        sandbox.project(),
        r"echo KEY=1 >.env; printf '\xef\xbb\xbf.env\r\napp.txt\r\n' >.worktreeinclude",
    );
    let task = start(&sandbox, "task");
    let cases = [
        ("touch 'new é.txt'", "untracked files (new é.txt)", "rm new*"),
        ("echo more >>app.txt", "uncommitted changes (app.txt)", "git checkout -q ."),
        (
            "git update-index --assume-unchanged app.txt; echo more >>app.txt",
            "uncommitted changes (app.txt)",
            "git update-index --no-assume-unchanged app.txt; git checkout -q .",
        ),
        ("echo KEY=2 >.env", "copied files that were edited (.env)", "echo KEY=1 >.env"),
        ("git commit -q --allow-empty -m Precious", "Precious", "git reset -q --hard main"),
        (
            "git checkout -q --detach; git commit -q --allow-empty -m Adrift",
            "Adrift",
            "git checkout -q task",
        ),
        (
            "git update-index --skip-worktree app.txt; echo more >>app.txt",
            "uncommitted changes (app.txt)",
            "git update-index --no-skip-worktree app.txt; git checkout -q .",
        ),
        ("git init -q build/deep/lib", "checkouts inside it (build/deep/lib)", "rm -r build"),
        (
            "git worktree add -q build/own -b own",
            "other checkouts inside it",
            "git worktree remove build/own",
        ),
        ("git worktree lock .", "lock", "git worktree unlock ."),
        (
            "GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi HEAD",
            "a rebase under way",
            "git rebase --abort",
        ),
    ];
    for (change, stake, undo) in cases {
        sandbox.shell(&task, change);
        assert_refused(&sandbox, "task", stake);
        sandbox.shell(&task, undo);
    }
    let visitor = Tmux::new(&sandbox).session("visitor");
    visitor.enter("cd ../project.worktrees/task && echo in-$((1+1))");
    visitor.wait_text("in-2");
    assert_refused(&sandbox, "task", "in use by visitor");
    visitor.close();

    sandbox
        .shell(&task, "mkdir -p build; touch build/out; echo more >>app.txt; git commit -qam Kept");
    let done = sandbox.holdfast().json(&["finish", "task", "--keep-branch"]);
    assert_eq!(
        (&done["ignored"], &done["branch"], task.exists()),
        (&json!(["build/"]), &Value::Null, false)
    );
    assert_eq!(sandbox.shell(sandbox.project(), "git log -1 --format=%s task"), "Kept");
}

#[test]
fn finish_removes_nothing_that_holdfast_did_not_make_or_that_has_moved() {
    let sandbox = toy::sandbox();
    let (holdfast, main) = (sandbox.holdfast(), sandbox.project());
    sandbox.shell(&main, "git worktree add -q ../project.worktrees/own -b own");
    for folder in [main.clone(), sandbox.home().join("project.worktrees/own")] {
        let before = everything(&sandbox);
        try_start(&sandbox, &folder, &["--name", "guest"]).exits(0);
        assert_eq!(holdfast.json(&["finish", "guest"])["worktree"], Value::Null);
        assert_eq!((everything(&sandbox), holdfast.board().sessions().len()), (before, 0));
    }
    let moves = [
        ("a", "git worktree move $T $T-moved"),
        ("b", "mv $T $T-moved"),
        ("c", "mv $T $T-moved; ln -s $PWD $T"),
        ("d", "mv $T $T-moved; ln -s $T-moved $T"),
    ];
    for (name, change) in moves {
        let task = start(&sandbox, name);
        sandbox.shell(&main, &format!("T={}; {change}", task.display()));
        assert_refused(&sandbox, name, "moved or replaced");
    }
    let task = start(&sandbox, "e");
    sandbox.shell(
        &main,
        &format!("git worktree remove {0}; git worktree add -q {0} e", task.display()),
    );
    holdfast.run(&["finish", "e"]);
    assert!(task.join("app.txt").exists(), "the user made this one");
}

#[test]
fn odd_repositories_work_or_get_a_clear_error() {
    let sandbox = toy::sandbox();
    let (holdfast, home) = (sandbox.holdfast(), sandbox.home());
    let working = [
        ("detached", "git clone -q project detached; git -C detached checkout -q --detach", None),
        ("bare.git", "git clone -q --bare project bare.git", Some("main")),
        ("of-bare", "git -C bare.git worktree add -q ../of-bare -b topic", Some("topic")),
        ("mon été", "git clone -q project 'mon été'", Some("main")),
        (
            "outer",
            "git clone -q project outer; cd outer; git -c protocol.file.allow=always submodule -q add ../project lib; git commit -qm Add",
            Some("main"),
        ),
        ("outer/lib", "true", Some("main")),
        (
            "rebasing",
            "git clone -q project rebasing; cd rebasing; GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi HEAD",
            Some("main"),
        ),
    ];
    for (folder, script, base) in working {
        sandbox.shell(&home, script);
        let started = try_start(&sandbox, &home.join(folder), &["--worktree", "--name", "Ça va"])
            .exits(0)
            .json();
        assert_eq!(started["branch"], "ça-va", "{folder}");
        sandbox.shell(text(&started["cwd"]), "echo x >'a b é.txt'");
        let diff = holdfast.json(&["diff", "Ça va"]);
        assert_eq!(diff["files"][0]["path"], "a b é.txt", "{folder}: {diff}");
        assert!(base.is_none_or(|base| diff["git"]["base"] == base), "{folder}: {diff}");
        sandbox.shell(text(&started["cwd"]), "rm a\\ b*");
        assert_eq!(holdfast.json(&["finish", "Ça va"])["worktree"], started["cwd"], "{folder}");
    }

    sandbox.shell(&home, "git init -q empty; echo x >empty/first; mkdir plain");
    try_start(&sandbox, &home.join("empty"), &["--worktree"]).exits(1).complains("no commits");
    try_start(&sandbox, &home.join("plain"), &["--worktree"])
        .exits(1)
        .complains("not a git repository");
    try_start(&sandbox, &sandbox.project(), &["--pr", "12"]).exits(1).complains("no remote");
    try_start(&sandbox, &home.join("empty"), &["--name", "new"]).exits(0);
    assert_eq!(
        wait_row(&sandbox, "new", "git", |row| row["git"]["files"] == 1)["git"]["branch"],
        "main"
    );
}

#[test]
fn a_start_that_fails_says_why_and_leaves_nothing_and_five_at_once_succeed() {
    let sandbox = toy::sandbox();
    let (holdfast, before) = (sandbox.holdfast(), everything(&sandbox));
    let fails = |args: &[&str], code, why| {
        try_start(&sandbox, &sandbox.project(), &[&["--worktree", "true"], args].concat())
            .exits(code)
            .complains(why);
        assert_eq!(everything(&sandbox), before, "{why}");
        holdfast.wait_board("nothing", |board| {
            board.sessions().is_empty() && board.0["health"]["warnings"] == json!([])
        });
    };
    fails(&["--agent", "codex"], 1, "codex is not on the PATH");
    fails(&["--base", "nowhere"], 4, "names no commit");
    fails(&["--branch", "a..b"], 2, "cannot be the name");
    fails(&["--branch", "main"], 1, "already");
    for place in ["held", "tmux"] {
        fails(&["--in", place, "--", "--wrong"], 1, "toy: unknown option --wrong");
    }
    sandbox.configure("[start]\nsetup = 'echo No network; exit 3'");
    holdfast.run(&["service", "reload"]).exits(0);
    fails(&[], 1, "No network");

    sandbox.configure("");
    holdfast.run(&["service", "reload"]).exits(0);
    let starts =
        [(); 5].map(|()| holdfast.spawn(&["start", "--worktree", "--in", "tmux", "touch made"]));
    starts.into_iter().for_each(|start| drop(start.finish().exits(0)));
    let has_all = |board: &holdfast_testkit::Board| {
        board.sessions().iter().filter(|row| row["git"]["files"] == 1).count() == 5
    };
    holdfast.wait_board("five tasks done", has_all);
}

#[test]
fn a_pull_request_gets_its_branch_and_a_forks_gets_no_secret_or_set_up() {
    let sandbox = toy::sandbox();
    let (holdfast, clone) = (sandbox.holdfast(), sandbox.home().join("clone"));
    sandbox.configure("[start]\nsetup = 'mkdir build'");
    sandbox.shell(sandbox.home(), "git clone -q project clone; echo KEY=1 >clone/.env; echo .env >clone/.worktreeinclude; cd project
        for n in 1 2; do git checkout -q -b topic/$n main; echo $n >pr.txt; git add .; git commit -qm PR; git update-ref refs/pull/$n/head HEAD; done
        git checkout -q main; git branch -qD topic/2");
    for (args, branch, files) in [
        (&["1"][..], "topic/1", ".env build pr.txt"),
        (&["#2"], "pr-2", "pr.txt"),
        (&["2", "--trust"], "pr-2", ".env build pr.txt"),
    ] {
        let started = try_start(&sandbox, &clone, &[&["--pr"], args].concat()).exits(0).json();
        let listed = sandbox.shell(
            text(&started["cwd"]),
            "echo $(ls -d .env build pr.txt 2>/dev/null | LC_ALL=C sort)",
        );
        assert_eq!((text(&started["branch"]), &*listed), (branch, files));
        assert_eq!(holdfast.json(&["diff", text(&started["name"])])["git"]["ahead"], 1);
        holdfast.run(&["finish", text(&started["name"])]).exits(0);
    }
    try_start(&sandbox, &clone, &["--pr", "3"]).exits(4).complains("no pull request 3");
}

#[test]
fn a_diff_has_every_kind_of_change_and_runs_no_program_of_the_repository() {
    let sandbox = toy::sandbox();
    // These are named before any reading begins. They apply once the attributes are written.
    sandbox.shell(sandbox.project(), "git config filter.x.required true
        for key in filter.x.clean filter.x.process merge.x.driver; do git config $key 'touch ~/ran'; done");
    let (one, two) = (start(&sandbox, "one"), start(&sandbox, "two"));
    sandbox.shell(&two, "echo theirs >staged");
    sandbox.shell(&one, r"git mv app.txt moved.txt; git commit -qm Move; echo a >staged; git add staged; echo b >>moved.txt
        printf '\e]0;x\a\n' >untracked; echo '* filter=x diff=x merge=x' >../../project/.git/info/attributes
        for key in core.fsmonitor diff.x.textconv diff.x.command diff.external; do git config $key 'touch ~/ran'; done");
    let objects = || sandbox.shell(sandbox.project(), "find .git -type f -exec cksum {} + | sort");
    // A file that is made and removed at once still changes its folder's time.
    let touched = || [&one, &two].map(|folder| folder.metadata().unwrap().modified().unwrap());
    let (before, touched_before) = (objects(), touched());
    sandbox.holdfast().run(&["diff", "two"]).exits(0);
    let stat = sandbox.holdfast().run(&["diff", "one", "--stat"]).exits(0).stdout;
    assert!(
        stat.starts_with("app.txt → moved.txt  +1 −0\nstaged  +1 −0\nuntracked  +1 −0\n"),
        "{stat}"
    );
    let patch = sandbox.holdfast().run(&["diff", "one"]).stdout;
    wait_row(&sandbox, "two", "the conflict", |row| {
        toy::warning(row, "will_conflict").ends_with("one in staged")
    });
    assert_eq!((sandbox.home().join("ran").exists(), objects()), (false, before));
    assert_eq!(touched(), touched_before);
    std::fs::write(sandbox.home().join("patch"), patch).unwrap();
    sandbox.shell(sandbox.home(), "git clone -q project copy; cd copy; git apply ../patch; diff -r -x .git . ../project.worktrees/one");
}

#[test]
fn an_agents_own_commits_never_meet_our_lock() {
    let sandbox = toy::sandbox();
    let task = start(&sandbox, "task");
    let script = "n=0; until [ $n -ge 300 -a -e ~/enough ]; do n=$((n + 1)); echo $n >app.txt
        git -c maintenance.auto=false -c core.fsync=none commit -qam $n; done; echo $n";
    let commits: u32 = std::thread::scope(|scope| {
        let committing = scope.spawn(|| {
            holdfast_testkit::run(sandbox.command("bash").args(["-ec", script]).current_dir(&task))
        });
        let mut looks = 0;
        while !committing.is_finished() {
            looks +=
                u32::from(sandbox.holdfast().run(&["diff", "task", "--stat"]).status.success());
            if looks == 5 {
                std::fs::write(sandbox.home().join("enough"), "").unwrap();
            }
        }
        committing.join().unwrap().exits(0).stdout.trim().parse().unwrap()
    });
    wait_row(&sandbox, "task", "its commits", |row| row["git"]["ahead"] == commits);
}
