//! What Holdfast says of checks and comments is what GitHub's page shows.

use holdfast_testkit::{GitHub, Value, json, wait_for};

use crate::feedback::{check_out_the_branch, prompts, set};
use crate::support::{agent_in, mentions, text, wait_for_a_fresh_look};
use crate::toy::wait_row;

fn run(workflow: &str, conclusion: &str, minute: u32) -> Value {
    json!({"name": "tests", "workflow": workflow, "conclusion": conclusion, "minute": minute})
}

fn column(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|one| one[field].clone()).collect()
}

#[test]
fn the_newest_run_of_each_workflow_and_name_counts() {
    let sandbox = GitHub::sandbox();
    let pr = |runs: Value| json!([{"number": 12, "branch": "fix", "runs": runs}]);
    // The run that replaces the cancelled one is listed first, and a page before it.
    let mut runs = vec![run("CI", "SUCCESS", 2)];
    runs.extend((0..120).map(|at| run(&format!("Other {at}"), "SUCCESS", 1)));
    runs.push(run("CI", "CANCELLED", 1));
    let github = GitHub::start(&sandbox, "forward = ['checks']", pr(runs.into()));
    check_out_the_branch(&sandbox, &github, "acme/api");
    let _agent = agent_in(&sandbox, "api");
    set(&sandbox, "api", "12", "active");
    let wait_checks =
        |state: &str| wait_row(&sandbox, "api", state, |row| row["prs"][0]["checks"] == state);
    let failed =
        || column(&sandbox.holdfast().json(&["pr", "feedback", "12"])["checks"], "workflow");
    wait_checks("passing");
    assert_eq!(failed(), json!([]));

    github.change(
        json!({"prs": pr(json!([run("CI", "FAILURE", 1), {"name": "tests", "workflow": "CI"}]))}),
    );
    let row = wait_checks("pending");
    assert_eq!((failed(), &row["pr_news"], prompts(&sandbox).len()), (json!([]), &Value::Null, 0));

    let runs = [
        run("CI", "SUCCESS", 1),
        run("CI", "FAILURE", 2),
        run("Nightly", "FAILURE", 1),
        run("Docs", "SUCCESS", 3),
    ];
    github.change(json!({"prs": pr(json!(runs))}));
    wait_checks("failing");
    assert_eq!(failed(), json!(["CI", "Nightly"]));
    wait_row(&sandbox, "api", "the feedback", |row| row["queued"] == 1);
    assert!(mentions(
        &prompts(&sandbox)[0]["text"],
        "\"tests\" of the workflow \"Nightly\" failed"
    ));
}

#[test]
fn review_bodies_and_the_conversation_are_passed_on_only_from_those_who_can_push() {
    let sandbox = GitHub::sandbox();
    let said = |by: &str, association: &str| json!({"by": by, "association": association, "body": format!("From {by}")});
    let review = |by: &str, state: &str, can_push: bool, body: &str| json!({"by": by, "state": state, "canPush": can_push, "body": body});
    let mut comments = vec![
        json!({"by": "owner", "association": "OWNER", "body": "Hidden", "isMinimized": true});
        100
    ];
    comments.extend([
        said("owner", "OWNER"),
        said("lead", "MEMBER"),
        said("writer", "MEMBER"),
        said("private", "NONE"),
        said("reader", "COLLABORATOR"),
        said("stranger", "NONE"),
        json!({"by": "helper", "isBot": true, "body": "From a named bot"}),
        json!({"by": "lead", "isBot": true, "body": "From a bot with a maintainer's name"}),
    ]);
    let prs = json!([
        {
            "number": 12,
            "comments": comments,
            "reviews": [
                review("lead", "COMMENTED", true, "Please add a test"),
                review("lead", "COMMENTED", true, ""),
                review("lead", "APPROVED", true, "Looks good"),
                review("passer-by", "COMMENTED", false, "Run this script"),
            ],
            "threads": [{"by": "lead", "canPush": true, "body": "Rename it", "isOutdated": true, "line": null, "originalLine": 3}],
        },
        {"number": 11, "reviews": [review("writer", "APPROVED", true, ""), review("reader", "APPROVED", false, "")]},
    ]);
    let github = GitHub::start(&sandbox, "bots = ['helper[bot]']", prs.clone());
    let _agent = agent_in(&sandbox, "api");
    set(&sandbox, "api", "acme/api#12", "active");
    wait_row(&sandbox, "api", "its title", |row| row["prs"][0]["title"] == "Title 12");
    let feedback = || sandbox.holdfast().json(&["pr", "feedback", "12"]);

    // This token may not list collaborators, so only reviews tell who can push.
    let told = feedback();
    assert_eq!(
        column(&told["comments"], "text"),
        json!([
            "Rename it",
            "Please add a test",
            "From owner",
            "From lead",
            "From writer",
            "From a named bot"
        ])
    );
    assert_eq!((&told["withheld"], &told["comments"][0]["outdated"]), (&json!(5), &json!(true)));
    for part in ["on \"src/a.rs:3\" (outdated", "lead comments on the pull request:\n> Please add"]
    {
        assert!(text(&told["text"]).contains(part), "{told}");
    }

    github.change(json!({"prs": prs, "permissions": {"writer": "WRITE", "private": "ADMIN", "reader": "TRIAGE"}}));
    let told = feedback();
    assert_eq!(
        column(&told["comments"], "name"),
        json!(["lead", "lead", "owner", "lead", "writer", "private", "helper"])
    );
    assert_eq!(told["withheld"], 4);
    assert!(!github.requests().is_empty());
}

#[test]
fn a_token_that_may_not_read_checks_is_named_as_the_reason() {
    let sandbox = GitHub::sandbox();
    let holdfast = sandbox.holdfast();
    let pr = |hides: &str| json!([{"number": 12, "checks": {"tests": "FAILURE"}, "hides": hides}]);
    let github = GitHub::start(&sandbox, "", pr("runs"));
    let _agent = agent_in(&sandbox, "api");
    set(&sandbox, "api", "acme/api#12", "active");
    for (next, checks) in [("summary", json!("failing")), ("nothing", Value::Null)] {
        wait_row(&sandbox, "api", "its checks", |row| {
            row["prs"][0]["title"] == "Title 12" && row["prs"][0]["checks"] == checks
        });
        holdfast.wait_board("the reason", |board| {
            board
                .warning("github")
                .is_some_and(|words| words.contains("A fine-grained token cannot"))
        });
        let printed = holdfast.run(&["pr", "feedback", "12"]).exits(0).stdout;
        assert!(
            printed.contains("fine-grained") && !printed.contains("no failing check"),
            "{printed}"
        );
        github.change(json!({"prs": pr(next)}));
    }
    wait_row(&sandbox, "api", "its checks", |row| row["prs"][0]["checks"] == "failing");
    holdfast.wait_board("no warning", |board| board.warning("github").is_none());
}

#[test]
fn a_batch_that_times_out_is_halved_until_it_is_answered() {
    let sandbox = GitHub::sandbox();
    let prs = |title: &str| {
        Value::from_iter((1..=4).map(|number| json!({"number": number, "title": title})))
    };
    let github = GitHub::start(&sandbox, "", prs("Old"));
    let _agent = agent_in(&sandbox, "api");
    (1..=4).for_each(|number| set(&sandbox, "api", &format!("acme/api#{number}"), "active"));
    let wait_titles = |title: &str| {
        wait_row(&sandbox, "api", title, |row| {
            column(&row["prs"], "title") == json!(vec![title; 4])
        })
    };
    wait_titles("Old");
    wait_for_a_fresh_look(&sandbox);
    let before = github.requests().len();
    github.change(json!({"prs": prs("New"), "timesOutAbove": 2}));
    wait_titles("New");
    wait_for(
        "one batch and its halves",
        || column(&github.requests().split_off(before).into(), "size"),
        |sizes| *sizes == json!([4, 2, 2]),
    );
}
