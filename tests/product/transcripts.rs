//! History and usage stay true when transcripts are archived, nested, unreadable or deleted.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::PathBuf;

use holdfast_testkit::matrix::Player;
use holdfast_testkit::{
    Agent, Sandbox, Terminal, Tmux, Turn, Value, holdfast_binary, json, quoted, run,
};

use crate::chat::Chat;
use crate::support::{agent_in, mentions, text, turn};

fn write(sandbox: &Sandbox, path: &str, lines: &[Value]) -> PathBuf {
    let file = sandbox.home().join(path);
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(&file, lines.iter().map(|line| format!("{line}\n")).collect::<String>()).unwrap();
    file
}

fn request(words: &str) -> Value {
    json!({"type": "user", "cwd": "/work/api", "timestamp": "2026-01-01T10:00:00Z", "message": {"content": words}})
}

fn command(name: &str, arguments: &str) -> Value {
    request(&format!("<command-name>{name}</command-name><command-args>{arguments}</command-args>"))
}

fn reply(id: &str, output: u64) -> Value {
    let message = json!({"id": id, "content": "Said.", "usage": {"input_tokens": 1, "output_tokens": output}});
    json!({"type": "assistant", "timestamp": "2026-01-01T10:00:01Z", "message": message})
}

/// One field of each item of a list, by another.
fn table(list: &Value, key: &str, field: &str) -> Value {
    let pair = |one: &Value| (text(&one[key]).to_owned(), one[field].clone());
    Value::Object(list.as_array().unwrap().iter().map(pair).collect())
}

fn outputs(sandbox: &Sandbox) -> Value {
    table(&sandbox.holdfast().json(&["usage", "--by", "session"])["rows"], "key", "output")
}

fn listed(sandbox: &Sandbox, words: &str, field: &str) -> Value {
    table(&sandbox.holdfast().json(&["history", words])["conversations"], "conversation", field)
}

#[test]
fn codex_out_of_credits_is_at_a_limit_and_its_archived_conversation_is_kept() {
    let player = Player::Other(Agent::Codex);
    let sandbox = player.sandbox();
    let chat = Chat::start(&sandbox, player);
    let wait_limit = |words: &str| {
        let row =
            chat.wait_row(words, |row| mentions(&row["error"], words) && row["limit"].is_object());
        assert_eq!(row["limit"], json!({"resets_at": null}));
    };
    chat.prompt("First try", [Turn::limit_of_kind("workspace_owner_credits_depleted")]);
    wait_limit("out of credits");
    // A member is first asked whether to tell the workspace's owner.
    chat.prompt("Second try", [Turn::limit_of_kind("workspace_member_usage_limit_reached")]);
    chat.wait_ask("dialog");
    chat.run(&["keys", "api", "n"]);
    wait_limit("spend cap");
    chat.prompt("Name a fruit", [Turn::say("A quince.")]);
    chat.wait_reply("A quince.");
    let row = chat.wait_row("its tokens", |row| row["usage"]["output"].is_number());
    let (id, before) = (text(&row["identity"]["conversation"]), outputs(&sandbox));
    assert_eq!(before[id], row["usage"]["output"]);
    chat.run(&["kill", "api"]);

    let archiving = Tmux::new(&sandbox).session("archiving");
    let (variables, program) = (Agent::Codex.variables(&sandbox), quoted(Agent::Codex.program()));
    archiving.launch(&format!("env {variables} {program} archive {id}"));
    holdfast_testkit::wait_for(
        "the archived conversation",
        || json!([listed(&sandbox, "quince", "archived"), archiving.screen()]),
        |seen| seen[0] == json!({id: true}),
    );
    assert_eq!(outputs(&sandbox), before);
    assert_eq!(listed(&sandbox, "quince", "transcript_gone"), json!({id: false}));
    assert_eq!(chat.run(&["transcript", id, "--last"]).stdout, "A quince.\n");
}

#[test]
fn subagents_count_towards_their_conversation_wherever_the_agent_files_them() {
    let sandbox = Sandbox::new();
    write(&sandbox, ".claude/projects/p/a.jsonl", &[request("Go"), reply("m1", 1)]);
    for (path, output) in
        [("agent-1", 10), ("workflows/w/agent-2", 100), ("workflows/w/x/agent-3", 1000)]
    {
        write(
            &sandbox,
            &format!(".claude/projects/p/a/subagents/{path}.jsonl"),
            &[reply(path, output)],
        );
    }
    for (path, id, output) in [("session-2026-g", "g", 2), ("g/helper", "helper", 20)] {
        let spent = json!({"id": id, "type": "gemini", "content": "Said.", "tokens": {"input": 1, "output": output}});
        write(
            &sandbox,
            &format!(".gemini/tmp/p/chats/{path}.jsonl"),
            &[json!({"sessionId": id}), spent],
        );
    }
    assert_eq!(outputs(&sandbox), json!({"a": 1111, "g": 22}));
}

#[test]
fn what_cannot_be_read_is_reported_and_is_read_once_it_can_be() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let conversation = |path: &str, output| {
        write(
            &sandbox,
            &format!(".claude/projects/{path}.jsonl"),
            &[request("Go"), reply(path, output)],
        )
    };
    let locked = [
        conversation("p/locked", 1),
        conversation("q/in-a-locked-folder", 2).parent().unwrap().to_owned(),
        conversation("p/sound/subagents/agent-1", 4),
    ];
    conversation("p/sound", 8);
    fs::write(conversation("p/damaged", 16), "\0\0\0\n").unwrap();
    let set_mode = |mode| {
        locked
            .iter()
            .for_each(|path| fs::set_permissions(path, Permissions::from_mode(mode)).unwrap())
    };
    set_mode(0o000);
    if sandbox.home().metadata().unwrap().uid() == 0 {
        // Root reads any file, unless it gives up the right to.
        let mut start = sandbox.command("setpriv");
        start.arg("--bounding-set=-dac_override,-dac_read_search").arg(holdfast_binary());
        run(start.args(["service", "start"])).exits(0);
    }

    holdfast
        .run(&["history"])
        .exits(0)
        .complains("locked.jsonl: Permission denied")
        .complains("projects/q");
    holdfast
        .run(&["usage"])
        .exits(0)
        .complains("agent-1.jsonl")
        .complains("damaged.jsonl: no line");
    holdfast.run(&["resume", "locked", "-d"]).exits(1).complains("Permission denied");
    assert_eq!(holdfast.json(&["usage"])["unreadable"].as_array().unwrap().len(), 4);
    assert!(holdfast.run(&["doctor"]).stdout.contains("locked.jsonl"));
    assert_eq!(outputs(&sandbox), json!({"sound": 8}));

    set_mode(0o700);
    conversation("p/damaged", 16);
    assert_eq!(
        outputs(&sandbox),
        json!({"locked": 1, "in-a-locked-folder": 2, "sound": 12, "damaged": 16})
    );
    let all = holdfast.json(&["history"]);
    assert_eq!(
        (all["conversations"].as_array().unwrap().len(), &all["unreadable"]),
        (4, &json!([]))
    );
}

#[test]
fn a_conversation_with_no_title_is_named_after_the_first_thing_that_the_model_was_asked() {
    let sandbox = Sandbox::new();
    let cases = [
        (
            "cleared",
            vec![
                command("/clear", ""),
                command("/model", "opus"),
                request("Fix it"),
                reply("m", 1),
            ],
        ),
        (
            "skill",
            vec![command("/clear", ""), command("/review", "12"), reply("m", 1), request("Thanks")],
        ),
        ("path", vec![request("/etc/hosts is wrong"), request("And more")]),
        ("nothing", vec![command("/clear", "")]),
    ];
    for (id, lines) in cases {
        write(&sandbox, &format!(".claude/projects/p/{id}.jsonl"), &lines);
    }
    assert_eq!(
        listed(&sandbox, "", "title"),
        json!({"cleared": "Fix it", "skill": "/review 12", "path": "/etc/hosts is wrong", "nothing": null})
    );
}

#[test]
fn every_search_finds_an_accent_however_it_was_typed() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let composed = "caf\u{e9} \u{c9} \u{d55c} \u{304c} vi\u{1ec7}t";
    let apart = "cafe\u{301} E\u{301} \u{1112}\u{1161}\u{11ab} \u{304b}\u{3099} vie\u{323}\u{302}t";
    let _agents = [("one", composed), ("two", apart)].map(|(name, words)| {
        write(&sandbox, &format!(".claude/projects/p/{name}.jsonl"), &[request(words)]);
        let agent = agent_in(&sandbox, name);
        holdfast.wait_row(agent.process, "its identity", |row| row["identity"]["verified"] == true);
        holdfast.json(&["pr", "set", name, "acme/api#12", "--status", "done", "--context", words]);
        agent
    });
    for word in composed.split(' ').chain(apart.split(' ')) {
        let found = listed(&sandbox, word, "match");
        assert_eq!([&found["one"], &found["two"]], [composed, apart], "{word:?}");
        let records = holdfast.json(&["pr", "search", word]);
        assert_eq!(records["prs"].as_array().unwrap().len(), 2, "{word:?}");
    }
}

#[test]
fn the_board_finds_an_accent_however_it_was_typed() {
    let sandbox = Sandbox::new();
    let _agents = [
        ("one", "Fix the caf\u{e9}"),
        ("two", "Paint the cafe\u{301}"),
        ("three", "Shut the cafe"),
    ]
    .map(|(name, request)| {
        let agent = agent_in(&sandbox, name);
        agent.prompt(request);
        sandbox.holdfast().wait_row(agent.process, request, |row| row["request"] == request);
        agent
    });
    for (name, query) in [("first", "caf\u{e9}"), ("second", "cafe\u{301}")] {
        let board = Tmux::new(&sandbox).session(name);
        board.launch(&quoted(holdfast_binary()));
        board.wait_text("Shut the");
        board.press(holdfast_testkit::Key::Char('/'));
        board.paste(query);
        holdfast_testkit::wait_for(
            "the two with an accent",
            || board.screen(),
            |screen| {
                screen.contains("Fix the")
                    && screen.contains("Paint the")
                    && !screen.contains("Shut the")
            },
        );
    }
}

#[test]
fn a_deleted_transcript_is_marked_and_the_setting_that_deletes_them_is_named() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let said = json!({"type": "user", "content": "Hello", "timestamp": "2026-01-01T10:00:00Z"});
    write(&sandbox, ".gemini/tmp/p/chats/session-g.jsonl", &[json!({"sessionId": "g"}), said]);
    let agent = agent_in(&sandbox, "api");
    turn(&agent, "Review it", "Reviewed.");
    holdfast.wait_row(agent.process, "the reply", |row| row["reply"] == "Reviewed.");
    agent.process.kill();
    holdfast.wait_board("no agent", |board| board.sessions().is_empty());
    let id = agent.conversation.as_str();
    assert_eq!(listed(&sandbox, "", "transcript_gone"), json!({id: false, "g": false}));

    fs::remove_file(&agent.transcript_file).unwrap();
    assert_eq!(listed(&sandbox, "", "transcript_gone"), json!({id: true, "g": false}));
    assert!(holdfast.run(&["history"]).stdout.contains("transcript deleted"));
    holdfast.run(&["resume", id, "-d"]).exits(1).complains("cleanupPeriodDays");
    holdfast.run(&["transcript", id]).exits(4).complains("cleanupPeriodDays");
    let report = holdfast.run(&["doctor"]).stdout;
    let parts =
        ["1 conversation cannot be resumed", "cleanupPeriodDays", "general.sessionRetention"];
    assert!(parts.iter().all(|part| report.contains(part)), "{report}");
}
