//! What the model is shown of a session.

use holdfast_testkit::{Classifier, Sandbox, json};

use crate::feedback::set;
use crate::support::{agent_in, turn};

#[test]
fn the_options_of_a_closing_question_reach_the_model_also_as_history() {
    let sandbox = Sandbox::new();
    let classifier = Classifier::start(&sandbox, "");
    let agent = agent_in(&sandbox, "api");
    sandbox.holdfast().wait_status(agent.process, "idle");
    let report: String = (1..1200)
        .map(|number| format!("I have read the change in #{number} once more.\n"))
        .collect();
    let why = "This has a cost that takes a good many words to explain. ".repeat(5);
    let options = format!("1. Redis. {why}\n2. Postgres. {why}\n3. Plain files. {why}");
    turn(&agent, "Plan the cache", &format!("{report}\n{options}\n\nWhich do you want?"));
    let first = classifier.wait_call("Which do you want?");
    turn(&agent, "The second", "Starting on it.");
    for call in [first, classifier.wait_call("Starting on it.")] {
        let prompt = call.0["prompt"].to_string();
        let parts = ["1. Redis", "2. Postgres", "3. Plain files", "Which do you want?"];
        assert!(parts.iter().all(|part| prompt.contains(part)), "{prompt}");
    }
}

#[test]
fn a_repository_has_one_spelling_and_its_host_only_if_its_path_is_on_two() {
    let sandbox = Sandbox::new();
    let classifier = Classifier::start(&sandbox, "");
    sandbox
        .shell(sandbox.project(), "git init -q; git remote add origin git@github.com:acme/api.git");
    let agent = agent_in(&sandbox, "api");
    set(&sandbox, "api", "12", "active");
    agent.append(
        agent.line(json!({"type": "pr-link", "prUrl": "https://github.com/acme/api/pull/13"})),
    );
    let spellings = |words: &str| {
        turn(&agent, "Go on", words);
        let state = classifier.wait_call(words).state();
        json!([
            state["remotes"][0],
            state["linked_prs"][0],
            state["records"][0]["repo"],
            state["records"][1]["repo"]
        ])
    };
    assert_eq!(spellings("On one host."), json!(["acme/api", "acme/api#13", "acme/api", null]));
    set(&sandbox, "api", "https://git.example.com/acme/api/pull/12", "active");
    assert_eq!(
        spellings("On two hosts."),
        json!([
            "github.com/acme/api",
            "github.com/acme/api#13",
            "github.com/acme/api",
            "git.example.com/acme/api"
        ])
    );
}
