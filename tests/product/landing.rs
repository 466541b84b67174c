//! Updating a task, and landing it.

mod crashes;
mod habits;
mod pull_requests;

use std::path::{Path, PathBuf};

use holdfast_testkit::{
    CheckoutState, Sandbox, SandboxBuilder, Tmux, json, wait_until, write_script,
};

use crate::support::text;
use crate::toy::{self, try_start, wait_row};

/// An agent that takes no time, and runs each prompt that begins with `run`.
const AGENT: &str = r#"#!/bin/bash
while read -rp 'toy> ' line; do echo 'thinking'; [[ $line != 'run '* ]] || bash -c "${line#run }"; done
"#;

fn sandbox(builder: SandboxBuilder) -> Sandbox {
    let sandbox = toy::install_in(builder.build());
    write_script(&sandbox.root().join("toy"), AGENT);
    sandbox
}

/// Starts a task, runs a script in its worktree, and gives that.
#[track_caller]
fn task(sandbox: &Sandbox, name: &str, more: &[&str], script: &str) -> PathBuf {
    let args = [&["--worktree", "--in", "tmux", "--name", name], more].concat();
    let path =
        PathBuf::from(text(&try_start(sandbox, &sandbox.project(), &args).exits(0).json()["cwd"]));
    sandbox.shell(&path, script);
    path
}

fn log(sandbox: &Sandbox) -> String {
    sandbox.shell(sandbox.project(), "git log --reverse --format=%s main | paste -sd,")
}

fn hook(sandbox: &Sandbox, name: &str, script: &str) {
    write_script(
        &sandbox.project().join(".git/hooks").join(name),
        &format!("#!/bin/sh\n{script}\n"),
    );
}

/// The command exits with this code and these words, and leaves both checkouts as they were.
#[track_caller]
fn assert_stopped(sandbox: &Sandbox, task: &Path, args: &[&str], (code, words): (i32, &str)) {
    let state = || [task, &sandbox.project()].map(|root| CheckoutState::of(sandbox, root));
    let before = state();
    sandbox.holdfast().run(args).exits(code).complains(words);
    assert_eq!(state(), before, "{words}");
}

/// Runs `ask`, and gives the prompt that it has queued. A draft keeps that from being typed, and it
/// is cancelled.
#[track_caller]
fn take_prompt(sandbox: &Sandbox, name: &str, ask: impl FnOnce()) -> String {
    let holdfast = sandbox.holdfast();
    Tmux::new(sandbox).run(&["send-keys", "-t", &format!(":{name}"), "draft"]);
    wait_until("the draft", || holdfast.run(&["capture", name]).stdout.contains("toy> draft"));
    ask();
    let prompt = holdfast.json(&["queue", "ls"])["queue"][0].take();
    holdfast.run(&["queue", "cancel", text(&prompt["id"])]).exits(0);
    Tmux::new(sandbox).run(&["send-keys", "-t", &format!(":{name}"), "C-u"]);
    text(&prompt["text"]).to_owned()
}

#[test]
fn a_land_is_refused_with_nothing_changed_until_nothing_is_in_its_way() {
    let sandbox = sandbox(Sandbox::builder());
    let (holdfast, main) = (sandbox.holdfast(), sandbox.project());
    let fix = task(&sandbox, "fix", &[], "");
    let stopped = |code, words| assert_stopped(&sandbox, &fix, &["land", "fix"], (code, words));
    stopped(5, "nothing to land");
    sandbox.shell(
        &fix,
        "sed -i 1s/.*/staged/ app.txt; git add .; sed -i 5s/.*/unstaged/ app.txt; echo 1 >new",
    );
    sandbox.shell(&main, "echo 1 >other; git add .; git commit -qm Other");
    for (folder, change, words, undo) in [
        (
            &main,
            "echo mine >>app.txt",
            "overwrite what is not committed (app.txt)",
            "git checkout -q .",
        ),
        (&main, "rm app.txt", "(app.txt)", "git checkout -q ."),
        (
            &main,
            "echo new >.git/info/exclude; echo mine >new; git -C ../*/fix add -f new",
            "(new)",
            "rm new .git/info/exclude",
        ),
        (
            &main,
            "GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi HEAD",
            "a rebase of main",
            "git rebase --abort",
        ),
        (&main, "git branch -m trunk", "main no longer exists", "git branch -m main"),
        (&fix, "git worktree lock .", "lock", "git worktree unlock ."),
        (
            &fix,
            "git init -q lib; git -C lib commit -q --allow-empty -m L",
            "inside it (lib)",
            "rm -rf lib",
        ),
    ] {
        sandbox.shell(folder, change);
        stopped(5, words);
        sandbox.shell(folder, undo);
    }
    hook(
        &sandbox,
        "pre-commit",
        "echo \"lint: $TOKEN\"; test -n \"$TOKEN\" || { echo unset; exit 1; }",
    );
    stopped(1, "unset");
    assert_stopped(&sandbox, &fix, &["land", "fix", "--pr"], (5, "no remote"));
    holdfast.run(&["send", "fix", "run until [ -e ~/go ]; do sleep 0.05; done"]).exits(0);
    wait_row(&sandbox, "fix", "its turn", |row| row["status"] == "working");
    stopped(5, "is working");
    assert_stopped(&sandbox, &fix, &["update", "fix"], (5, "is working"));
    sandbox.shell(sandbox.home(), "touch go");
    holdfast.run(&["wait", "fix", "--status", "idle"]).exits(0);

    sandbox.shell(&fix, "setsid sleep 600 >/dev/null 2>&1 &");
    stopped(5, "sleep");

    // The user's changes in other files stay, and the caller's variables reach git and its hooks.
    hook(&sandbox, "post-merge", "git log -1 --format=%s ORIG_HEAD >~/merged");
    sandbox.shell(&main, "echo 2 >other; git add other; echo 3 >other; echo 4 >notes");
    let mut land = holdfast.command(&["land", "fix", "--json", "--stop", "-m", "#7 Fix it"]);
    let landed =
        holdfast_testkit::run(land.env("TOKEN", "1").env("GIT_AUTHOR_NAME", "Ann")).exits(0).json();
    assert_eq!((log(&sandbox), &landed["commits"]), ("First,Other,#7 Fix it".into(), &json!(1)));
    let left = "git log -1 --format='%H %an'; git status -s; git branch; grep '[a-z]' app.txt; cat new ~/merged";
    assert_eq!(
        sandbox.shell(&main, left),
        format!(
            "{} Ann\nMM other\n?? notes\n* main\nstaged\nunstaged\n1\nOther",
            text(&landed["commit"])
        )
    );
    assert!(!fix.exists() && holdfast.board().named("fix").is_none());
}

#[test]
fn of_two_tasks_that_fail_the_check_together_exactly_one_lands() {
    let sandbox = sandbox(Sandbox::builder());
    let holdfast = sandbox.holdfast();
    let check = "echo >>~/checks; until [ -e ~/go ]; do sleep 0.05; done; cat .env; ls *.part; test $(ls *.part | wc -l) = 1";
    sandbox.configure(&format!("[land]\ncheck = 'false'\n[land.checks]\n'~/project' = '{check}'"));
    let names = ["one", "two"];
    let paths = names
        .map(|name| task(&sandbox, name, &[], &format!("touch {name}.part; echo ignored >.env")));
    let lands = names.map(|name| holdfast.spawn(&["land", name]));
    holdfast.wait_board("one check, and one land that waits", |board| {
        let has =
            |words| board.sessions().iter().any(|row| row["progress"].to_string().contains(words));
        has("checking: echo") && has("waiting for its turn")
    });
    // A land holds up no start and no finish.
    task(&sandbox, "third", &[], "");
    holdfast.run(&["finish", "third"]).exits(0);
    sandbox.shell(sandbox.home(), "touch go");
    let mut done: Vec<_> =
        lands.into_iter().map(|land| land.finish()).zip(names).zip(paths).collect();
    done.sort_by_key(|((land, _), _)| land.status.code());
    let ((failed, loser), path) = done.pop().unwrap();
    let ((landed, winner), _) = done.pop().unwrap();
    landed.exits(0);
    failed.exits(5).complains("ignored\none.part\ntwo.part");
    assert_eq!(log(&sandbox), format!("First,{winner}"));
    wait_row(&sandbox, loser, "no progress", |row| {
        row["name"] == loser && row["progress"].is_null()
    });

    // A check may not change what lands.
    sandbox.shell(&path, &format!("git rm -q {winner}.part; git commit -qm Mend"));
    let configure = |settings: &str| sandbox.configure(&format!("[land]\n{settings}"));
    configure("check = 'echo more >>app.txt'");
    holdfast.run(&["land", loser]).exits(5).complains("because app.txt changed");
    sandbox.shell(&path, "git checkout -q .");

    // The agent is told of a failure with no second run, and the check's programs end with it.
    configure(
        "check = 'echo >>~/checks; echo stuck; sleep 600 & echo $! >~/pid; wait'\ntimeout = '300ms'",
    );
    holdfast.run(&["land", loser]).exits(5).complains("land.timeout");
    let pid: u32 = sandbox.wait_file("../pid").parse().unwrap();
    wait_until("the check to end", || sandbox.processes().iter().all(|it| it.pid != pid));
    let prompt = take_prompt(&sandbox, loser, || {
        holdfast
            .run(&["land", loser, "--ask-agent"])
            .exits(5)
            .complains("nothing has landed; asked");
    });
    assert!(prompt.contains("> stuck"));
    assert_eq!(sandbox.shell(sandbox.home(), "wc -l <checks"), "3");
    assert_eq!(log(&sandbox), format!("First,{winner}"));
}

#[test]
fn a_base_that_moves_during_the_check_is_checked_again_and_the_caller_may_leave() {
    let sandbox = sandbox(Sandbox::builder());
    let check =
        "git log --format=%s | paste -sd, >>~/checked; until [ -e ~/go ]; do sleep 0.05; done";
    sandbox.configure(&format!("[land]\ncheck = '{check}'"));
    let path = task(&sandbox, "fix", &[], "git commit -q --allow-empty -m A; touch new");
    let land = sandbox.holdfast().spawn(&["land", "fix", "--squash", "-m", "B"]);
    sandbox.wait_file("../checked");
    drop(land);
    sandbox.shell(sandbox.project(), "touch other; git add .; git commit -qm Other; touch ~/go");
    wait_until("the task to be finished", || !path.exists());
    assert_eq!(log(&sandbox), "First,Other,B");
    assert_eq!(sandbox.shell(sandbox.home(), "cat checked"), "B,A,First\nB,A,Other,First");
}

#[test]
fn a_conflict_changes_nothing_and_lands_once_the_agent_has_done_as_it_was_told() {
    let sandbox = sandbox(Sandbox::builder());
    let holdfast = sandbox.holdfast();
    let fix = task(&sandbox, "fix", &[], "sed -i 1s/.*/mine/ app.txt");
    sandbox.shell(sandbox.project(), "sed -i 1s/.*/theirs/ app.txt; git commit -qam Theirs");
    for command in ["update", "land"] {
        assert_stopped(
            &sandbox,
            &fix,
            &[command, "fix"],
            (5, "fix conflicts with main in app.txt"),
        );
    }
    let prompt = take_prompt(&sandbox, "fix", || {
        let asked = holdfast.json(&["update", "fix", "--ask-agent"]);
        assert_eq!(asked["conflicts"], json!(["app.txt"]));
    });
    let commands: Vec<_> = prompt.split('`').skip(1).step_by(2).collect();
    let [begin, add, go_on] = commands[..] else { panic!("{prompt}") };
    sandbox.shell(
        &fix,
        &format!("git commit -qam Mine; ! {begin}; echo both >app.txt; {add} .; {go_on}"),
    );
    wait_row(&sandbox, "fix", "an empty queue", |row| {
        row["queued"] == 0 && row["prompt_pending"].is_null()
    });
    assert_eq!(holdfast.json(&["update", "fix"])["message"], "fix is up to date with main");
    holdfast.run(&["land", "fix"]).exits(0);
    assert_eq!(log(&sandbox), "First,Theirs,Mine");
}

#[test]
fn a_stack_follows_its_parent_through_a_rebase_a_squash_and_a_merge_by_others() {
    let sandbox = sandbox(Sandbox::builder());
    let (holdfast, main) = (sandbox.holdfast(), sandbox.project());
    let commit =
        |name: &str| format!("echo {name} >top; touch {name}; git add .; git commit -qm {name}");
    let low = task(&sandbox, "low", &[], &format!("{}; {}", commit("L1"), commit("L2")));
    let mid = task(&sandbox, "mid", &["--base", "low"], &commit("M"));
    let high = task(&sandbox, "high", &["--base", "mid"], &format!("{}; touch draft", commit("H")));
    let history = |folder| sandbox.shell(folder, "git log --reverse --format=%s | paste -sd,");
    sandbox.shell(&main, "touch other; git add .; git commit -qm Other");
    holdfast.run(&["review", "mid", "--done"]).exits(0);
    for name in ["low", "mid"] {
        assert_eq!(holdfast.json(&["update", name])["method"], "rebase");
    }
    assert_eq!(history(&mid), "First,Other,L1,L2,M");
    assert_eq!(holdfast.json(&["diff", "mid", "--unreviewed"])["files"], json!([]));

    // A task lands in the checkout of the one that it builds on, beside that one's own changes.
    task(&sandbox, "side", &["--base", "low"], &format!("{}; git checkout HEAD^ top", commit("S")));
    sandbox.shell(&low, "touch unsaved");
    holdfast.run(&["send", "low", "run until [ -e ~/go ]; do sleep 0.05; done"]).exits(0);
    wait_row(&sandbox, "low", "its turn", |row| row["status"] == "working");
    assert_stopped(&sandbox, &low, &["land", "side"], (5, "low is at work in"));
    sandbox.shell(sandbox.home(), "touch go");
    holdfast.run(&["wait", "low", "--status", "idle"]).exits(0);
    // The agent there may ask for the land itself.
    let binary = holdfast_testkit::holdfast_binary().display().to_string();
    let own = format!(
        "run until {binary} ls | grep -q working; do sleep 0.05; done; {binary} land side --squash; echo $? >~/code"
    );
    holdfast.run(&["send", "low", &own]).exits(0);
    assert_eq!(sandbox.wait_file("../code"), "0");
    holdfast.run(&["wait", "low", "--status", "idle"]).exits(0);
    assert_eq!(sandbox.shell(&low, "git status -s; ls S"), "?? unsaved\nS");

    assert_eq!(
        holdfast.json(&["land", "low", "--squash", "-m", "Low"])["finished"]["branch"],
        "low"
    );
    wait_row(&sandbox, "mid", "its new base", |row| row["git"]["base"] == "main");
    holdfast.run(&["update", "mid"]).exits(0);
    assert_eq!(history(&mid), "First,Other,Low,M");

    sandbox.shell(&main, "git merge -q --squash mid; git commit -qm Mid");
    holdfast.run(&["finish", "mid"]).exits(0);
    assert_eq!(holdfast.json(&["update", "high"])["base"], "main");
    assert_eq!(
        (history(&high), high.join("draft").exists()),
        ("First,Other,Low,Mid,H".into(), true)
    );

    // A task that is merged already is only finished.
    sandbox.shell(&high, "rm draft");
    sandbox.shell(&main, "git merge -q high");
    assert!(text(&holdfast.json(&["land", "high"])["message"]).starts_with("main has all of high"));
    assert_eq!(sandbox.shell(&main, "git branch"), "* main");
}

#[test]
fn a_bare_repository_lands_and_a_base_that_is_no_local_branch_does_not() {
    let sandbox = sandbox(Sandbox::builder());
    let (holdfast, bare) = (sandbox.holdfast(), sandbox.home().join("bare.git"));
    sandbox.shell(
        sandbox.project(),
        "git clone -q --bare . ../bare.git; git update-ref refs/remotes/origin/main HEAD",
    );
    let started = try_start(&sandbox, &bare, &["--worktree", "--name", "fix"]).exits(0).json();
    sandbox.shell(text(&started["cwd"]), "touch new");
    holdfast.run(&["land", "fix"]).exits(0);
    assert_eq!(
        sandbox.shell(&bare, "git log -1 --format=%s --name-only main; git branch"),
        "fix\n\nnew\n* main"
    );

    let far = task(&sandbox, "far", &["--base", "origin/main"], "touch new");
    assert_stopped(&sandbox, &far, &["land", "far"], (5, "only as a pull request"));
    sandbox.shell(
        sandbox.project(),
        "git commit -q --allow-empty -m Far; git update-ref refs/remotes/origin/main HEAD",
    );
    assert_eq!(holdfast.json(&["update", "far"])["commits"], 1);
}

#[test]
fn a_check_that_was_just_added_is_run_and_one_that_cannot_be_read_stops_the_land() {
    let sandbox = sandbox(Sandbox::builder());
    let fix = task(&sandbox, "fix", &[], "touch new; git add .; git commit -qm New");
    for (settings, words) in [
        ("[land]\ncheck = 'false'", "`false` failed"),
        ("[land]\ncheck = 'false'\ntimeout = 'soon'", "may name a check"),
        ("[land]\nchek = 'false'", "did you mean `land.check`"),
        ("[lnad]\ncheck = 'false'", "did you mean `land`"),
    ] {
        sandbox.configure(settings);
        assert_stopped(&sandbox, &fix, &["land", "fix"], (5, words));
    }
    sandbox.configure("[land]\ncheck = 'true'\n[github]\nenabled = false\nenabeld = true");
    sandbox.holdfast().run(&["land", "fix"]).exits(0);
    assert!(log(&sandbox).ends_with("New"));
}
