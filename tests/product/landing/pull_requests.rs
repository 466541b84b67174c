//! `land --pr`, with the scripted GitHub and a bare repository in place of its git server.

use holdfast_testkit::steps::{self, Victim, kill_at};
use holdfast_testkit::{GitHub, Sandbox, holdfast_binary, json};

use super::{assert_stopped, hook, sandbox, task};
use crate::toy::wait_row;

fn with_remote(sandbox: &Sandbox) -> GitHub<'_> {
    let github = GitHub::start(sandbox, "", json!([]));
    let url = format!("http://{}/acme/api", github.host);
    let script = format!(
        "git clone -q --bare . ~/api.git; git remote add origin {url}; git config url.$HOME/api.git.insteadOf {url}"
    );
    sandbox.shell(sandbox.project(), &script);
    github
}

fn pushed(sandbox: &Sandbox, branch: &str) -> String {
    sandbox.shell(
        sandbox.home(),
        &format!("git -C api.git log --reverse --format=%s {branch} | paste -sd,"),
    )
}

#[test]
fn a_pull_request_is_opened_once_and_a_push_that_fails_changes_nothing() {
    let sandbox = sandbox(Sandbox::builder());
    let (github, holdfast) = (with_remote(&sandbox), sandbox.holdfast());
    let fix = task(&sandbox, "fix", &[], "echo 1 >new; git add new; echo 2 >new");
    assert_stopped(&sandbox, &fix, &["land", "fix", "--pr"], (5, "no GitHub token"));
    let land = |more: &[&str]| {
        let mut land = holdfast.command(&[&["land", "fix", "--pr", "--json"], more].concat());
        holdfast_testkit::run(land.env("GH_ENTERPRISE_TOKEN", "dummy-token"))
    };
    let state = || holdfast_testkit::CheckoutState::of(&sandbox, &fix);

    let before = state();
    hook(&sandbox, "pre-push", "echo 'not on a Friday' >&2; exit 1");
    land(&[]).exits(1).complains("not on a Friday");
    assert_eq!((state(), github.proposals()), (before, vec![]));
    hook(&sandbox, "pre-push", "git diff --quiet HEAD");
    let report = format!("run '{}' report --conversation first", holdfast_binary().display());
    holdfast.run(&["send", "fix", &report]).exits(0);
    wait_row(&sandbox, "fix", "its conversation", |row| {
        row["identity"]["verified"] == true && row["status"] == "idle"
    });
    let address = land(&["--draft", "-m", "Fix it\n\nBecause."]).exits(0).json()["pr"].take();
    assert_eq!(address, format!("http://{}/acme/api/pull/101", github.host));
    let proposal = json!({"repositoryId": "acme/api", "baseRefName": "main", "headRefName": "fix", "title": "Fix it", "body": "Because.", "draft": true});
    assert_eq!(github.proposals(), std::slice::from_ref(&proposal));
    assert_eq!(sandbox.shell(&fix, "git status -sb"), "## fix...origin/fix");
    wait_row(&sandbox, "fix", "its record", |row| {
        row["prs"][0]["number"] == 101 && row["prs"][0]["status"] == "active"
    });

    // A branch that has been pushed is merged with its base, so the next push needs no force.
    sandbox.shell(sandbox.project(), "touch other; git add .; git commit -qm Other");
    assert_eq!(holdfast.json(&["update", "fix"])["method"], "merge");
    assert_eq!(land(&[]).exits(0).json()["pr"], address);
    let history = pushed(&sandbox, "--first-parent fix");
    assert_eq!(history, "First,Fix it,Merge branch 'main' into fix");

    sandbox.shell(&fix, "git commit -q --amend -m Rewritten; touch more");
    let before = state();
    land(&[]).exits(5).complains("the push was rejected");
    assert_eq!((state(), pushed(&sandbox, "--first-parent fix")), (before, history));
    assert_eq!((github.proposals(), pushed(&sandbox, "main")), (vec![proposal], "First".into()));
}

#[test]
fn a_kill_at_each_step_opens_one_pull_request() {
    let sandbox = sandbox(steps::sandbox().env("GH_ENTERPRISE_TOKEN", "dummy-token"));
    let (github, holdfast) = (with_remote(&sandbox), sandbox.holdfast());
    let fix = task(&sandbox, "fix", &[], "touch new");
    let args = ["land", "fix", "--pr", "-m", "Fix"];
    for step in ["land-committed", "land-pushed", "land-opened"] {
        kill_at(&sandbox, step, Victim::Watcher, || holdfast.spawn(&args)).finish().exits(1);
        super::crashes::wait_for_warning(&sandbox, "land --pr \"fix\"");
        wait_row(&sandbox, "fix", "its row", |row| row["stale"] == false);
    }
    holdfast.run(&args).exits(0);
    assert_eq!((github.proposals().len(), &*pushed(&sandbox, "fix")), (1, "First,Fix"));
    assert_eq!(sandbox.shell(&fix, "git status -s"), "");

    // The pull request is squashed on the host. The task is then updated, and only has to be finished.
    sandbox.shell(sandbox.project(), "git merge -q --squash fix; git commit -qm Squashed");
    assert_eq!(holdfast.json(&["update", "fix"])["method"], "merge");
    assert_eq!(holdfast.json(&["land", "fix"])["commits"], 0);

    // A fork's code is updated with no hook, and does not land.
    let fork = "git checkout -q --detach main^; touch theirs; git add .; git commit -qm Theirs";
    sandbox.shell(
        sandbox.project(),
        &format!("{fork}; git push -q origin HEAD:refs/pull/7/head; git checkout -q main"),
    );
    let fork = task(&sandbox, "fork", &["--pr", "7"], "git push -q origin main");
    hook(&sandbox, "commit-msg", "exit 1");
    assert_eq!(holdfast.json(&["update", "fork"])["method"], "merge");
    assert_stopped(&sandbox, &fork, &["land", "fork", "--pr"], (5, "a fork's pull request"));
}
