//! The classifier role: the real Claude Code as a model, the budget, settings and child processes.

mod accounts;
mod limits;

use std::fs;
use std::os::unix::fs::symlink;
use std::thread::{self, JoinHandle};

use holdfast_protocol::board::ModelHealth;
use holdfast_protocol::{Client, Home, Role};
use holdfast_testkit::{
    Claude, Gate, Page, Process, Sandbox, Signal, Turn, Value, Web, claude_binary, eventually,
    json, patience, system_program, wait_until,
};
use holdfast_wire::classifier::{Cause, Prompt, Reply, Request, Status};

use crate::support::{agent_in, mentions, wait_for_a_fresh_look};

const ANSWERS: &str = "[model]\nprovider = 'command'\ncommand = ['sh', '-c', 'echo {}']";

fn connect(sandbox: &Sandbox) -> Client {
    let home = Home::under(sandbox.state().parent().unwrap());
    let client = Client::connect(&home, Role::Classifier).unwrap();
    client.set_timeout(Some(patience())).unwrap();
    client
}

fn request(agent: &str, text: &str) -> Request {
    let schema = json!({"type": "object", "properties": {"word": {"type": "string"}}}).to_string();
    let prompt = Prompt { system: "Answer in a word.".into(), prompt: text.into(), schema };
    Request::Classify { agent: agent.into(), prompt }
}

fn call(sandbox: &Sandbox, text: &str) -> Reply {
    connect(sandbox).call(&request("claude", text)).unwrap()
}

fn call_meanwhile(sandbox: &Sandbox) -> JoinHandle<Option<Reply>> {
    let mut client = connect(sandbox);
    thread::spawn(move || client.call(&request("claude", "Hello")).ok())
}

fn cause(reply: &Reply) -> Option<Cause> {
    match reply {
        Reply::Unanswered(unanswered) => Some(unanswered.cause),
        Reply::Answered(_) => None,
        other => panic!("{other:?}"),
    }
}

/// The first status that holds, of those that are pushed.
fn wait_status(sandbox: &Sandbox, holds: impl Fn(&Status) -> bool) -> Status {
    let mut client = connect(sandbox);
    let mut reply = client.call(&Request::Subscribe).unwrap();
    loop {
        match reply {
            Reply::Status(status) if holds(&status) => return status,
            _ => reply = client.next_reply::<Request>().unwrap_or_else(|_| panic!("{reply:?}")),
        }
    }
}

fn reload(sandbox: &Sandbox, config: &str) {
    sandbox.configure(config);
    sandbox.holdfast().role("supervisor").process.signal(Signal::HUP);
}

/// Starts the service with a folder of its own on `PATH`, and returns the place for `claude` there.
fn start_with_own_path(sandbox: &Sandbox, config: &str) -> std::path::PathBuf {
    let bin = sandbox.root().join("bin");
    fs::create_dir(&bin).unwrap();
    let path = std::env::join_paths([&bin, system_program("sh").parent().unwrap()]).unwrap();
    sandbox.configure(config);
    holdfast_testkit::run(sandbox.holdfast().command(&["service", "start"]).env("PATH", path))
        .exits(0);
    bin.join("claude")
}

#[test]
fn auto_finds_claude_once_installed_and_its_calls_summarise_and_get_no_row() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let place = start_with_own_path(&sandbox, "[model]");
    let off = wait_status(&sandbox, |_| true);
    assert!(off.health == ModelHealth::Off && off.note.unwrap().contains("set `provider`"));

    let summary =
        json!({"done": "Fixed the parser", "active": [], "pending": [], "side": "", "paused": ""});
    let answer = json!({"pr_updates": [], "summary": summary, "title": "Parser fix"});
    let gate = Gate::default();
    sandbox.model().on("mend the parser", [Turn::call("StructuredOutput", answer).held_by(&gate)]);
    let agent = agent_in(&sandbox, "api");
    agent.prompt("Please mend the parser");
    agent.finish("The parser is fixed.");
    holdfast.wait_row(agent.process, "its request", |row| mentions(&row["request"], "parser"));
    symlink(claude_binary(), place).unwrap();
    let sent =
        eventually("the call", || sandbox.model().request_for("mend the parser").ok_or("none"))
            .body;
    assert!(mentions(&sent["model"], "haiku"), "{}", sent["model"]);
    let tools: Vec<_> =
        sent["tools"].as_array().unwrap().iter().map(|tool| &tool["name"]).collect();
    assert_eq!(tools, ["DeferredToolPlaceholder", "StructuredOutput"], "it can do nothing else");

    let ours = eventually("the call to register", || {
        let entries = Claude::registry_entries(&sandbox);
        entries.into_iter().find(|entry| entry["pid"] != agent.process.pid).ok_or("none")
    });
    assert_eq!(ours["cwd"], json!(sandbox.state().join("model")));
    wait_for_a_fresh_look(&sandbox);
    let board = holdfast.board();
    assert_eq!(board.sessions().len(), 1, "{}", board.0);

    gate.open();
    holdfast
        .wait_row(agent.process, "the summary", |row| row["summary"]["done"] == "Fixed the parser");
    let usage = wait_status(&sandbox, |_| true).usage.unwrap();
    assert!(usage.provider == "claude-cli" && usage.input_tokens >= 100, "{usage:?}");
    let other = connect(&sandbox).call(&request("codex", "Hello")).unwrap();
    assert_eq!(cause(&other), Some(Cause::NoProvider));
}

#[test]
fn the_real_claudes_failures_are_told_apart() {
    let stream = |stop_reason: &str| {
        let usage = json!({"input_tokens": 5, "output_tokens": 5});
        let message = json!({"id": "msg_1", "role": "assistant", "model": "m", "content": [], "usage": usage});
        let events = [
            json!({"type": "message_start", "message": message}),
            json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}),
            json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "So"}}),
            json!({"type": "content_block_stop", "index": 0}),
            json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}),
            json!({"type": "message_stop"}),
        ];
        let event =
            |data: Value| format!("event: {}\ndata: {data}\n\n", data["type"].as_str().unwrap());
        Page::new(200, events.map(event).concat()).header("content-type", "text/event-stream")
    };
    let error = |status, message: &str| {
        let error = json!({"type": "invalid_request_error", "message": message});
        Page::new(status, json!({"type": "error", "error": error}))
    };
    let web = Web::start(|_| Page::new(404, ""));
    let sandbox = Sandbox::builder().env("ANTHROPIC_BASE_URL", web.url()).build();
    symlink(claude_binary(), start_with_own_path(&sandbox, "[model]\nprovider = 'claude-cli'"))
        .unwrap();
    // It would be found unasked, but later.
    sandbox.holdfast().role("classifier").process.signal(Signal::HUP);
    wait_status(&sandbox, |status| status.health == ModelHealth::Ok);
    for (page, expected) in [
        (stream("refusal"), Cause::Refused),
        (stream("max_tokens"), Cause::Oversized),
        (error(400, "prompt is too long: 300000 tokens > 200000 maximum"), Cause::Oversized),
        (stream("end_turn"), Cause::Failed),
        (error(401, "invalid x-api-key"), Cause::Failed),
    ] {
        web.answer(move |_| page.clone());
        let reply = call(&sandbox, "Hello");
        assert_eq!(cause(&reply), Some(expected), "{reply:?}");
    }
    assert_eq!(wait_status(&sandbox, |_| true).health, ModelHealth::Failing);
}

#[test]
fn the_budget_counts_retries_survives_a_kill_and_follows_the_settings() {
    let web = Web::start(|_| Page::new(503, "").header("retry-after", 0));
    let sandbox = Sandbox::new();
    let config = format!("[model]\nprovider = 'openai'\nname = 'm'\nbase_url = '{}'", web.url());
    sandbox.configure(&format!("{config}\ncalls_per_hour = 2"));
    sandbox.holdfast().start();
    assert_eq!(cause(&call(&sandbox, "Hello")), Some(Cause::OverBudget));
    sandbox.holdfast().kill_and_recover("classifier");
    assert_eq!(cause(&call(&sandbox, "Hello")), Some(Cause::OverBudget));
    assert_eq!(wait_status(&sandbox, |_| true).health, ModelHealth::OverBudget);
    assert_eq!(web.visits().len(), 2);

    reload(&sandbox, ANSWERS);
    let usage = wait_status(&sandbox, |status| status.health == ModelHealth::Ok).usage.unwrap();
    assert_eq!((usage.provider.as_str(), usage.calls), ("command", 2));
    assert_eq!(cause(&call(&sandbox, "Hello")), None);
}

#[test]
fn a_spent_budget_comes_back_unasked_and_without_a_write() {
    let sandbox = Sandbox::new();
    sandbox.configure(ANSWERS);
    sandbox.holdfast().start();
    let file = sandbox.state().join("model-usage.json");
    assert!(!file.exists());
    // On a busy machine the first hours may end before the role is back.
    for doublings in 0.. {
        let at = jiff::Timestamp::now().as_second() - 3600 + (2 << doublings);
        let saved = json!({"version": 1, "value": [{"at": at, "calls": 240}]}).to_string();
        fs::write(&file, &saved).unwrap();
        sandbox.holdfast().kill_and_recover("classifier");
        if wait_status(&sandbox, |_| true).health == ModelHealth::OverBudget {
            let status = wait_status(&sandbox, |status| status.health == ModelHealth::Ok);
            assert_eq!(status.usage.unwrap().calls, 0);
            return assert_eq!(fs::read_to_string(&file).unwrap(), saved);
        }
        assert!(doublings < 5, "the saved budget was never in force");
    }
}

#[test]
fn retry_after_holds_back_every_call_and_the_key_is_shown_nowhere() {
    let web = Web::start(|visit| {
        let error = json!({"message": format!("Too many for {}", visit.headers["x-api-key"])});
        Page::new(429, json!({"error": error})).header("retry-after", 600)
    });
    // The proxy is one that would be seen to be used.
    let proxy = Web::start(|_| Page::new(502, ""));
    let sandbox =
        Sandbox::builder().env("MY_KEY", "sk-secret").env("http_proxy", proxy.url()).build();
    let holdfast = sandbox.holdfast();
    sandbox.configure(&format!(
        "[model]\nprovider = 'anthropic'\nname = 'm'\napi_key_env = 'MY_KEY'\nbase_url = '{}'",
        web.url()
    ));
    holdfast.start();
    let replies = [call(&sandbox, "One"), call(&sandbox, "Two")];
    assert_eq!(replies.each_ref().map(cause), [Some(Cause::Failed); 2]);
    assert_eq!((web.visits().len(), proxy.visits().len()), (1, 0));
    let board = holdfast.wait_board("the cause", |board| {
        board.0["health"]["model"] == "failing"
            && mentions(&board.0["health"]["model_note"], "Too many")
    });
    assert!(!format!("{replies:?}{}{}", board.0, holdfast.log("classifier")).contains("sk-secret"));
}

/// A service whose model never answers, and starts a helper for each call.
fn hanging() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.configure("[model]\nprovider = 'command'\ncommand = ['sh', '-c', 'sleep 987 & wait']");
    sandbox.holdfast().start();
    sandbox
}

fn wait_helpers(sandbox: &Sandbox, count: usize) -> Vec<Process> {
    eventually("the helpers", || {
        let mut helpers = sandbox.processes();
        helpers.retain(|process| process.command_line().starts_with("sleep 987"));
        if helpers.len() == count { Ok(helpers) } else { Err(format!("{helpers:?}")) }
    })
}

#[test]
fn a_calls_processes_end_with_the_role_even_when_it_is_killed() {
    let sandbox = hanging();
    for signal in [Signal::KILL, Signal::TERM] {
        let classifier = sandbox.holdfast().role("classifier").process;
        let caller = call_meanwhile(&sandbox);
        let helper = wait_helpers(&sandbox, 1)[0];
        classifier.signal(signal);
        helper.wait_ended();
        classifier.wait_ended();
        assert_eq!(caller.join().unwrap(), None);
    }
}

#[test]
fn three_calls_run_at_once_and_those_of_a_caller_that_left_are_abandoned() {
    let sandbox = hanging();
    let mut client = connect(&sandbox);
    // The first call also waits for the role's hello; the others are sent and left waiting.
    client.call(&Request::Subscribe).unwrap();
    client.set_timeout(Some(std::time::Duration::ZERO)).unwrap();
    for _ in 0..6 {
        client.call(&request("claude", "Hello")).unwrap_err();
    }
    let helpers = wait_helpers(&sandbox, 3);
    drop(client);
    wait_until("the helpers to end", || !helpers.iter().any(|helper| helper.is_alive()));

    reload(&sandbox, ANSWERS.replace("'sh'", "'bash'").as_str());
    wait_status(&sandbox, |status| status.note.as_ref().unwrap().contains("bash"));
    assert_eq!(cause(&call(&sandbox, "Hello")), None);
    assert_eq!(wait_status(&sandbox, |_| true).usage.unwrap().calls, 4);
}

#[test]
fn a_program_that_is_cut_short_has_time_to_save_even_when_the_role_is_killed() {
    let sandbox = Sandbox::new();
    let script = "trap 'sleep 0.2; echo saved >~/project/login; exit' TERM; sleep 987 & wait";
    sandbox.configure(&format!(
        "[model]\nprovider = 'command'\ncommand = {}",
        json!(["sh", "-c", script])
    ));
    sandbox.holdfast().start();
    for signal in [Signal::KILL, Signal::TERM] {
        let classifier = sandbox.holdfast().role("classifier").process;
        let caller = call_meanwhile(&sandbox);
        wait_helpers(&sandbox, 1);
        classifier.signal(signal);
        assert_eq!(sandbox.wait_file("login"), "saved");
        fs::remove_file(sandbox.project().join("login")).unwrap();
        classifier.wait_ended();
        assert_eq!(caller.join().unwrap(), None);
    }
}
