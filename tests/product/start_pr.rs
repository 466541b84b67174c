//! `start --pr` gives the pull request's own head and base, whatever the clone's refs say.

use holdfast_testkit::{GitHub, Sandbox, Value, json};

use crate::support::text;
use crate::toy::{self, try_start};

/// `project` is the remote. After it was cloned, `main` moved on and `release` branched off.
/// Pull request 1 is `topic` onto `main`, 2 is a fork's onto `release`, and so is 3, with no trial merge.
const HISTORY: &str = r"
    commit() { echo $1 >$1.txt; git add .; git commit -qm $1; }
    git checkout -qb topic; commit old; git checkout -q main
    git clone -q . ../clone; git -C ../clone branch -q topic origin/topic
    commit newer
    git checkout -q topic; git merge -q --no-edit main; commit one; git update-ref refs/pull/1/head HEAD
    git checkout -qb release main; commit release
    git checkout -q --detach; commit two; git update-ref refs/pull/2/head HEAD; git update-ref refs/pull/3/head HEAD
    git checkout -q --detach release; git merge -q --no-ff --no-edit refs/pull/2/head; git update-ref refs/pull/2/merge HEAD
    git checkout -q main";

/// Starts and finishes a task, and gives its branch, its base and the files of its diff.
fn review(sandbox: &Sandbox, number: &str, meanwhile: &str) -> Value {
    let (holdfast, clone) = (sandbox.holdfast(), sandbox.home().join("clone"));
    let started = try_start(sandbox, &clone, &["--pr", number, "--name", "pr"]).exits(0).json();
    assert_eq!(
        sandbox.shell(text(&started["cwd"]), "git rev-parse HEAD"),
        sandbox.shell(sandbox.project(), &format!("git rev-parse refs/pull/{number}/head"))
    );
    sandbox.shell(&clone, meanwhile);
    let diff = holdfast.json(&["diff", "pr"]);
    holdfast.run(&["finish", "pr"]).exits(0);
    let files: Vec<_> = diff["files"].as_array().unwrap().iter().map(|it| &it["path"]).collect();
    json!([started["branch"], diff["git"]["base"], files])
}

#[test]
fn a_stale_clone_gets_the_pull_requests_own_head_and_base() {
    let sandbox = toy::sandbox();
    let clone = sandbox.home().join("clone");
    sandbox.shell(sandbox.project(), HISTORY);
    let files = ["old.txt", "one.txt"];
    assert_eq!(review(&sandbox, "1", ""), json!(["topic", "origin/main", files]));
    assert_eq!(
        review(&sandbox, "2", "git fetch -q --prune"),
        json!(["pr-2", "origin/release", ["two.txt"]])
    );

    let own = "git checkout -q topic; git commit -q --allow-empty -m Mine; git checkout -q main";
    sandbox.shell(&clone, own);
    let deleted = "git -C ../project branch -qD topic; git fetch -q --prune";
    assert_eq!(review(&sandbox, "1", deleted), json!(["pr-1", "origin/main", files]));
    assert_eq!(sandbox.shell(&clone, "git log -1 --format=%s topic"), "Mine");
}

#[test]
fn github_names_the_base_of_a_pull_request_that_has_no_trial_merge() {
    let sandbox = toy::install_in(GitHub::sandbox());
    sandbox.shell(sandbox.project(), HISTORY);
    let prs = json!([{ "number": 3, "baseRefName": "release", "headRefName": "patch-1" }]);
    let github = GitHub::start(&sandbox, "", prs);
    let (url, remote) = (format!("http://{}/acme/api", github.host), sandbox.project());
    sandbox.shell(
        sandbox.home().join("clone"),
        &format!(
            "git remote set-url origin {url}; git config url.{}.insteadOf {url}",
            remote.display()
        ),
    );
    assert_eq!(review(&sandbox, "3", ""), json!(["pr-3", "origin/release", ["two.txt"]]));
    assert!(!github.requests().is_empty());
}
