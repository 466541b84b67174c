//! `holdfast mcp`, through the official SDK's client.

use std::cell::Cell;
use std::io::{PipeWriter, Write};
use std::path::PathBuf;

use holdfast_testkit::{
    Claude, Running, Sandbox, Terminal, Tmux, Turn, Value, holdfast_binary, json, quoted,
    system_program, wait_for,
};

use crate::support::{agent_in, mentions, text, wait_for_a_fresh_look};

pub struct Assistant {
    client: Running,
    orders: PipeWriter,
    last_id: Cell<u32>,
}

/// Node, the client's script, and the SDK that it loads.
fn client_command() -> [PathBuf; 3] {
    let node = system_program("node");
    let sdk = node.ancestors().nth(2).unwrap().join("mcp");
    assert!(sdk.exists(), "{} is missing; `tests/run` fetches the MCP SDK", sdk.display());
    [node, concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mcp/client.js").into(), sdk]
}

impl Assistant {
    /// With no `version`, it opens with the `initialize` of the older protocols.
    pub fn connect(sandbox: &Sandbox, version: Option<&str>) -> Assistant {
        let [node, client, sdk] = client_command();
        let (input, orders) = std::io::pipe().unwrap();
        let mut command = sandbox.command(&node);
        command.args([client, sdk]).arg(holdfast_binary()).args(version).stdin(input);
        Assistant { client: Running::start(&mut command), orders, last_id: Cell::new(0) }
    }

    fn begin(&self, name: &str, arguments: Value) -> u32 {
        let id = self.last_id.get() + 1;
        self.last_id.set(id);
        let order = json!({"id": id, "call": {"name": name, "arguments": arguments}});
        writeln!(&self.orders, "{order}").unwrap();
        id
    }

    fn cancel_all(&self) {
        writeln!(&self.orders, "{{}}").unwrap();
    }

    /// Call 0 is the list of tools.
    #[track_caller]
    fn result(&self, id: u32) -> Value {
        self.client.wait_json_line("a tool's result", |line| line["id"] == id)["result"].take()
    }

    #[track_caller]
    fn call(&self, name: &str, arguments: Value) -> Value {
        self.result(self.begin(name, arguments))
    }

    #[track_caller]
    pub fn gets(&self, name: &str, arguments: Value) -> Value {
        let mut result = self.call(name, arguments);
        assert_eq!(result["isError"], false, "{result:#}");
        result["structuredContent"].take()
    }

    /// The words of a tool error of this kind.
    #[track_caller]
    pub fn fails(&self, name: &str, arguments: Value, kind: &str) -> String {
        let result = self.call(name, arguments);
        let seen = (&result["isError"], &result["structuredContent"]["kind"]);
        assert_eq!(seen, (&json!(true), &json!(kind)), "{result:#}");
        text(&result["content"][0]["text"]).to_owned()
    }
}

fn set_pr(sandbox: &Sandbox, session: &str, status: &str) {
    let set = ["pr", "set", session, "acme/api#12", "--status", status, "--context", "Fix login"];
    sandbox.holdfast().json(&set);
}

#[test]
fn the_tools_are_listed_and_read_the_board_in_the_old_protocol_and_the_new() {
    let sandbox = Sandbox::new();
    let agent = agent_in(&sandbox, "api");
    agent.prompt("Mend the parser");
    let row =
        sandbox.holdfast().wait_row(agent.process, "its request", |row| row["request"].is_string());
    set_pr(&sandbox, "api", "active");
    for version in [None, Some("2026-07-28")] {
        let assistant = Assistant::connect(&sandbox, version);
        let listed = assistant.result(0);
        let named = |read_only: bool| -> Vec<_> {
            let tools = listed["tools"].as_array().unwrap().iter();
            let tools = tools.filter(|tool| tool["annotations"]["readOnlyHint"] == read_only);
            tools.map(|tool| text(&tool["name"])).collect()
        };
        assert_eq!(
            named(true),
            [
                "digest",
                "show",
                "pr_search",
                "pr_route",
                "wait",
                "transcript",
                "queue_ls",
                "history",
                "usage",
                "diff",
                "turns"
            ]
        );
        assert_eq!(named(false), ["send", "answer", "queue_cancel", "queue_retry", "pr_feedback"]);

        let digest = assistant.call("digest", json!({}));
        assert!(mentions(&digest["content"][0]["text"], "request: Mend the parser"), "{digest}");
        assert_eq!(assistant.gets("show", json!({"session": "api"}))["id"], row["id"]);
        let found = assistant.gets("pr_search", json!({"query": "login"}));
        assert_eq!(found, sandbox.holdfast().json(&["pr", "search", "login"]));
        assert_eq!(assistant.gets("pr_route", json!({"pr": "api#12"}))["session"], row["id"]);
        assert!(assistant.fails("show", json!({"session": 3}), "usage").contains("session"));
        assert!(mentions(&assistant.call("kill", json!({}))["protocolError"], "no tool"));
    }
}

#[test]
fn a_refusal_has_the_words_of_the_command_line_and_nothing_reaches_a_shell() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let shell = Tmux::new(&sandbox).session("shell");
    for name in ["author", "reviewer"] {
        holdfast.wait_status(agent_in(&sandbox, name).process, "idle");
        set_pr(&sandbox, name, "active");
    }
    let assistant = Assistant::connect(&sandbox, None);
    for (key, target, kind, code) in [
        ("pr", &["--pr", "12"][..], "ambiguous", 3),
        ("pr", &["--pr", "13"], "not_found", 4),
        ("session", &["shell"], "refused", 5),
    ] {
        let arguments = json!({key: target.last(), "text": "echo typed"});
        let words = assistant.fails("send", arguments, kind);
        let command = holdfast.run(&[&["send"], target, &["echo typed"]].concat()).exits(code);
        let words = words.replace("only the user can type that", "--raw allows that");
        assert_eq!(command.stderr, format!("holdfast: {words}\n"));
    }
    assert_eq!(assistant.gets("pr_route", json!({"pr": "12"}))["decision"], "ask");
    let raw = json!({"session": "shell", "text": "echo typed", "raw": true});
    assert!(assistant.fails("send", raw, "usage").contains("raw"));
    assistant.fails("send", json!({"session": "author", "pr": "12", "text": "Hi"}), "usage");
    wait_for_a_fresh_look(&sandbox);
    assert!(!shell.screen().contains("typed"));
}

#[test]
fn a_wait_is_bounded_can_be_cancelled_and_outlasts_a_crash() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let agent = agent_in(&sandbox, "api");
    agent.prompt("Work");
    holdfast.wait_status(agent.process, "working");
    let assistant = Assistant::connect(&sandbox, None);
    let wait = |seconds: u32| json!({"session": "api", "timeout_seconds": seconds});
    assert_eq!(assistant.fails("wait", wait(2), "timed_out"), "timed out; api is working");
    assistant.fails("wait", wait(601), "usage");

    // The server is full until these really end.
    for _ in 0..65 {
        assistant.begin("wait", wait(600));
    }
    assistant.client.wait_json_line("the call too many", |line| {
        line["result"]["structuredContent"]["kind"] == "unavailable"
    });
    assistant.cancel_all();
    wait_for("room", || assistant.call("digest", json!({})), |result| result["isError"] == false);

    holdfast.kill_and_recover("watcher");
    let waiting = assistant.begin("wait", wait(600));
    holdfast.kill_and_recover("publisher");
    agent.finish("Done.");
    assert_eq!(assistant.result(waiting)["structuredContent"]["status"], "idle");

    let working = json!({"session": "api", "status": ["working"], "timeout_seconds": 600});
    let waiting = assistant.begin("wait", working);
    wait_for_a_fresh_look(&sandbox);
    agent.process.kill();
    assert_eq!(assistant.result(waiting)["content"][0]["text"], "api has ended");
}

#[test]
fn an_assistant_sends_and_answers_questions_but_approves_only_with_leave() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let pane = Tmux::new(&sandbox).session("api");
    let claude = Claude::start(&pane);
    holdfast.wait_row(claude.process, "verified", |row| row["identity"]["verified"] == true);
    set_pr(&sandbox, "api", "active");
    let options = ["Postgres", "SQLite"].map(|label| json!({"label": label, "description": label}));
    let question = json!({"question": "Which database?", "header": "Store", "multiSelect": false, "options": options});
    let turns = [
        Turn::call("AskUserQuestion", json!({"questions": [question]})),
        Turn::bash("touch marker.txt", "Make the marker"),
        Turn::say("All done."),
    ];
    sandbox.model().on("Set up storage", turns);

    let assistant = Assistant::connect(&sandbox, None);
    for command in ["!touch marker.txt", " /permissions"] {
        assistant.fails("send", json!({"session": "api", "text": command}), "refused");
    }
    let sent = assistant.gets("send", json!({"pr": "api#12", "text": "Set up storage"}));
    assert_eq!(sent["outcome"], "delivered");
    let ask_of = |kind: &str| {
        let is_whole =
            |row: &Value| row["ask"]["kind"] == kind && row["ask"]["options"][1].is_object();
        holdfast.wait_row(claude.process, kind, is_whole);
        assistant.gets("wait", json!({"session": "api"}))["ask"]["id"].take()
    };
    let answer = |ask: &Value, choice| json!({"session": "api", "ask": ask, "choice": choice});
    let question = ask_of("question");
    assert_eq!(assistant.gets("answer", answer(&question, "2"))["label"], "SQLite");

    let permission = ask_of("permission");
    assert!(assistant.fails("answer", answer(&permission, "yes"), "refused").contains("[mcp]"));
    assistant.fails("answer", answer(&question, "1"), "refused");
    assistant.fails("send", json!({"session": "api", "text": "1", "now": true}), "refused");
    sandbox.configure("[mcp]\napprove = ['plan', 'dialog']");
    assistant.fails("answer", answer(&permission, "1"), "refused");
    sandbox.configure("[mcp]\napprove = ['permissions']");
    assert!(assistant.fails("answer", answer(&permission, "1"), "failed").contains("mcp.approve"));
    wait_for_a_fresh_look(&sandbox);
    assert_eq!(ask_of("permission"), permission);
    assert!(!sandbox.project().join("marker.txt").exists());

    sandbox.configure("[mcp]\napprove = ['permission']");
    assert_eq!(assistant.gets("answer", answer(&permission, "yes"))["label"], "Yes");
    pane.wait_text("All done.");
    assert!(sandbox.project().join("marker.txt").exists());
}

/// The SDK skips a line that is not JSON, so this reads the output itself.
#[test]
fn standard_output_is_all_protocol_even_when_a_call_starts_the_service_with_a_warning() {
    let sandbox = Sandbox::new();
    sandbox.configure("[mcp]\naprove = []");
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "0"}});
    let lines = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "digest"}}),
    ];
    let (input, mut requests) = std::io::pipe().unwrap();
    let server = Running::start(sandbox.holdfast().command(&["mcp"]).stdin(input));
    lines.iter().for_each(|line| writeln!(requests, "{line}").unwrap());
    let digest = server.wait_json_line("the digest", |line| line["id"] == 2);
    assert!(mentions(&digest["result"]["content"][0]["text"], "no sessions"), "{digest}");
    drop(requests);
    assert_eq!(server.finish().exits(0).complains("mcp.approve").stdout.lines().count(), 2);
    assert_eq!(sandbox.holdfast().run(&["mcp"]).exits(0).stdout, "", "no client is no error");
}

#[test]
fn assistants_start_at_most_eight_live_sessions() {
    let sandbox = crate::toy::sandbox();
    sandbox.configure("[mcp]\nallow = ['start']");
    let assistant = Assistant::connect(&sandbox, None);
    let task = |name: &str| json!({"prompt": "true", "name": name, "folder": sandbox.project()});
    for number in 1..=8 {
        assistant.gets("start", task(&format!("task-{number}")));
    }
    let refusal = assistant.fails("start", task("ninth"), "refused");
    assert!(refusal.contains("started 8 live sessions"), "{refusal}");
    crate::toy::try_start(&sandbox, &sandbox.project(), &["--name", "by-the-user"]).exits(0);

    sandbox.holdfast().run(&["kill", "task-1"]).exits(0);
    sandbox.holdfast().wait_board("one fewer", |board| board.named("task-1").is_none());
    assistant.gets("start", task("ninth"));
}

#[test]
fn agents_start_agents_only_two_levels_deep() {
    let sandbox = crate::toy::sandbox();
    sandbox.configure("[mcp]\nallow = ['start']");
    // Each toy runs this as an assistant of its own, and so starts the next toy.
    let call = json!({"id": 1, "call": {"name": "start", "arguments": {"prompt": "sh multiply"}}});
    let [node, client, sdk] = client_command();
    let words = [&node, &client, &sdk, &holdfast_binary()].map(quoted).join(" ");
    let script = format!("{{ echo '{call}'; cat; }} | {words} >>results &\nwait\n");
    std::fs::write(sandbox.project().join("multiply"), script).unwrap();
    crate::toy::try_start(&sandbox, &sandbox.project(), &["sh multiply"]).exits(0);

    let results = || std::fs::read_to_string(sandbox.project().join("results")).unwrap_or_default();
    wait_for("a refusal", results, |all| all.contains("only 2 levels deep"));
    assert_eq!(sandbox.holdfast().board().sessions().len(), 3);
}

#[test]
fn an_assistant_reads_turns_and_needs_leave_to_undo_or_review() {
    let sandbox = Sandbox::new();
    crate::toy::commit_first(&sandbox);
    let worker = holdfast_testkit::Worker::start(&sandbox, "api");
    worker.turn("echo one >one.txt");
    worker.turn("echo two >two.txt");
    let (assistant, api) = (Assistant::connect(&sandbox, None), json!({"session": "api"}));
    assert_eq!(assistant.gets("turns", api.clone())["turns"][1]["number"], 2);
    for (turn, path) in [(json!(1), "one.txt"), (json!("last"), "two.txt")] {
        let diff = assistant.gets("diff", json!({"session": "api", "turn": turn}));
        assert_eq!(json!([diff["files"][0]["path"], diff["git"]["files"]]), json!([path, 1]));
    }
    for tool in ["undo", "review"] {
        assert!(assistant.fails(tool, api.clone(), "refused").contains("`allow`"));
    }
    sandbox.configure("[mcp]\nallow = ['undo', 'review']");
    let comment = json!({"path": "one.txt", "line": 1, "text": "Why?"});
    assistant.gets("review", json!({"session": "api", "comment": comment}));
    assert_eq!(assistant.gets("review", api.clone())["comments"][0]["state"], "draft");
    assert_eq!(assistant.gets("undo", api)["files"], json!(["two.txt"]));
}
