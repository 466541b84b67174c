//! Summaries, `dismiss` and `replay`, and what is sent to the classifier when.

use std::fs;

use holdfast_testkit::{Call, Classifier, Sandbox, Tmux, Value, json};

use crate::support::{
    agent_in, brief, mentions, text, turn, wait_for_a_fresh_look, wait_summarised,
};

fn review() -> Value {
    json!({ "repo": "acme/api", "number": 12, "status": "active", "context": "Reviewing" })
}

#[test]
fn a_summary_keeps_its_rules_and_a_dismissed_item_stays_off() {
    let sandbox = Sandbox::new();
    let (holdfast, classifier) = (sandbox.holdfast(), Classifier::start(&sandbox, ""));
    let item = |text: &str, waits: bool| json!({ "text": text, "waits_on_you": waits });
    classifier.script(move |call| {
        let mut answer = call.answer([]);
        answer["title"] = json!("Parser rewrite");
        answer["summary"]["active"] = json!(["\x1b[2JLexing", "Parsing", "Emitting"]);
        answer["summary"]["pending"] = json!([
            item("Write the docs", false),
            item("Write the tests", false),
            item("Pick a name", true)
        ]);
        Some(answer)
    });
    let agent = agent_in(&sandbox, "api");
    agent.prompt("Rewrite the parser");
    let row = holdfast.wait_row(agent.process, "a summary", |row| row["summary"].is_object());
    assert_eq!(row["summary"]["active"], json!(["Lexing", "Parsing"]));
    assert_eq!(row["title"], "Parser rewrite");
    agent.finish("Parser rewritten.");
    let row = wait_summarised(&sandbox, agent.process, "Parser rewritten.");
    assert_eq!(row["summary"]["active"], json!([]));
    assert_eq!(row["summary"]["pending"][0], item("Pick a name", true));
    assert!(holdfast.run(&["digest"]).exits(0).stdout.contains("Pick a name"));

    holdfast.run(&["dismiss", "api", "write the"]).exits(3).complains("Write the tests");
    for missing in ["lunch", "0", "4", ""] {
        holdfast.run(&["dismiss", "api", missing]).exits(4);
    }
    holdfast.run(&["dismiss", "nobody", "1"]).exits(4);
    assert_eq!(
        holdfast.json(&["dismiss", "api", "DOCS"]),
        json!({ "session": row["id"], "item": "Write the docs", "durable": true })
    );
    assert_eq!(holdfast.json(&["dismiss", "api", "1"])["item"], "Pick a name");

    holdfast.kill_and_recover("watcher");
    turn(&agent, "Go on", "Went on.");
    let row = wait_summarised(&sandbox, agent.process, "Went on.");
    assert_eq!(row["summary"]["pending"], json!([item("Write the tests", false)]));
    let last = classifier.calls().pop().unwrap();
    assert_eq!(last.state()["dismissed"], json!(["Write the docs", "Pick a name"]));
    assert!(!last.asks_for("title"));
}

#[test]
fn each_half_of_an_answer_is_applied_alone_and_a_bad_one_is_named() {
    let sandbox = Sandbox::new();
    let (holdfast, classifier) = (sandbox.holdfast(), Classifier::start(&sandbox, ""));
    let agent = agent_in(&sandbox, "api");
    turn(&agent, "Hello", "Hello there.");
    wait_summarised(&sandbox, agent.process, "Hello there.");

    classifier.script(|_| Some(json!({ "summary": "fine", "pr_updates": [review()] })));
    turn(&agent, "Review acme/api#12", "Reading it.");
    let row = holdfast.wait_row(agent.process, "the record, and why the summary is old", |row| {
        brief(&row["prs"]) == "12 active" && mentions(&row["warnings"][0]["message"], "summary")
    });
    assert_eq!(row["summary"]["done"], "Hello there.");

    classifier.script(|_| Some(json!({ "summary": { "done": "Read it" }, "pr_updates": 12 })));
    turn(&agent, "Go on", "Went on.");
    let row = wait_summarised(&sandbox, agent.process, "Read it");
    assert_eq!(brief(&row["prs"]), "12 active");
    assert!(mentions(&row["warnings"][0]["message"], "pr_updates"), "{row}");
}

#[test]
fn an_unchanged_session_an_empty_one_and_a_plain_shell_get_no_call() {
    let sandbox = Sandbox::new();
    let (holdfast, classifier) = (sandbox.holdfast(), Classifier::start(&sandbox, ""));
    Tmux::new(&sandbox).session("shell");
    agent_in(&sandbox, "empty");
    let agent = agent_in(&sandbox, "api");
    turn(&agent, "Hello", "Hello there.");
    wait_summarised(&sandbox, agent.process, "Hello there.");

    agent.set_status("idle");
    agent.append(agent.line(json!({ "type": "ai-title", "aiTitle": "Greetings" })));
    for role in ["classifier", "watcher"] {
        wait_for_a_fresh_look(&sandbox);
        holdfast.kill_and_recover(role);
    }
    wait_for_a_fresh_look(&sandbox);
    let is_of_witness = |call: &Call| call.0["prompt"].to_string().contains("Bash: true");
    let calls: Vec<_> = classifier.calls().into_iter().filter(|one| !is_of_witness(one)).collect();
    assert_eq!(calls.len(), 1, "{calls:#?}");
    wait_summarised(&sandbox, agent.process, "Hello there.");
}

#[test]
fn an_open_task_list_or_the_setting_skips_the_summary_and_not_the_records() {
    for settings in ["summaries = false", ""] {
        let sandbox = Sandbox::new();
        let (holdfast, classifier) = (sandbox.holdfast(), Classifier::start(&sandbox, settings));
        classifier.judge([("Review", review())]);
        let agent = agent_in(&sandbox, "api");
        let tasks = sandbox.home().join(".claude/tasks").join(&agent.conversation);
        let set_task = |status: &str| {
            let task = json!({ "subject": "Read it", "status": status });
            fs::create_dir_all(&tasks).unwrap();
            fs::write(tasks.join("1.json"), task.to_string()).unwrap();
        };
        if settings.is_empty() {
            set_task("in_progress");
        }
        turn(&agent, "Review acme/api#12", "Reading it.");
        let row = holdfast.wait_row(agent.process, "a link", |row| row["prs"][0].is_object());
        assert_eq!(row["summary"], json!(null));
        assert!(!classifier.wait_call("Review").asks_for("summary"));
        if settings.is_empty() {
            set_task("completed");
            wait_summarised(&sandbox, agent.process, "Reading it.");
        }
    }
}

#[test]
fn secrets_are_masked_wherever_they_stand() {
    let sandbox = Sandbox::new();
    let (holdfast, classifier) = (sandbox.holdfast(), Classifier::start(&sandbox, ""));
    let agent = agent_in(&sandbox, "api");
    holdfast.wait_status(agent.process, "idle");
    let secret = "Zq7".repeat(8);
    let context = format!("Revoking ghp_{secret}");
    holdfast.json(&["pr", "set", "api", "acme/api#12", "--status", "done", "--context", &context]);
    agent.prompt(&format!("Deploy with sk-ant-api03-{secret}"));
    agent.ask_permission(&format!("deploy --token {secret}"));
    agent.finish(&format!("Set DB_PASSWORD={secret} for it"));
    wait_summarised(&sandbox, agent.process, "Set DB_PASSWORD=[secret] for it");
    turn(&agent, "Thanks", "You are welcome.");
    classifier.wait_call("Thanks");

    let sent = Value::from_iter(classifier.calls().into_iter().map(|call| call.0)).to_string();
    for kept in ["Revoking [secret]", "Deploy with [secret]", "--token [secret]"] {
        assert!(sent.contains(kept), "{kept} in {sent}");
    }
    assert!(!sent.contains("Zq7"), "{sent}");
}

#[test]
fn replay_makes_one_call_on_a_saved_transcript_or_says_why_not() {
    let sandbox = Sandbox::new();
    let (holdfast, classifier) = (sandbox.holdfast(), Classifier::start(&sandbox, ""));
    classifier.judge([("Review", review())]);
    let agent = agent_in(&sandbox, "api");
    turn(&agent, "Review acme/api#12", "Reading it.");
    agent.process.kill();
    let transcript = agent.transcript_file.to_str().unwrap();

    let prompt = holdfast.json(&["replay", transcript, "--prompt-only"]);
    assert!(text(&prompt["prompt"]).contains("Review acme/api#12"));
    assert_eq!(holdfast.status()["running"], false);
    let replayed = holdfast.json(&["replay", transcript]);
    assert_eq!(replayed["answer"]["pr_updates"], json!([review()]));
    assert!(replayed["seconds"].is_number() && replayed["tokens"].is_object(), "{replayed}");
    assert_eq!(Vec::from_iter(classifier.calls().into_iter().map(|call| call.0)), [prompt]);

    fs::write(sandbox.project().join("notes.txt"), b"no rows\n\xff\n").unwrap();
    holdfast.run(&["replay", "notes.txt"]).exits(1).complains("no conversation");
    holdfast.run(&["replay", "missing.jsonl"]).exits(1).complains("missing.jsonl");
    holdfast.run(&["replay", "."]).exits(1).complains("cannot replay");
    classifier.script(|_| None);
    holdfast.run(&["replay", transcript]).exits(1).complains("scripted outage");
}
