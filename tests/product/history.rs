//! Conversations that outlive their panes: records, search, resuming and forgetting.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use holdfast_testkit::matrix::Player;
use holdfast_testkit::{
    Agent, Classifier, Key, Pane, Pty, Sandbox, StandIn, Terminal, Tmux, Turn, Value,
    holdfast_binary, json, quoted, wait_for, wait_until,
};

use crate::chat::Chat;
use crate::support::{agent_in, brief, mentions, text, turn, wait_for_a_fresh_look};

fn listed(sandbox: &Sandbox, args: &[&str]) -> Vec<Value> {
    let all = sandbox.holdfast().json(&[&["history"], args].concat());
    all["conversations"].as_array().unwrap().clone()
}

/// Writes a conversation as Claude Code left it before Holdfast was installed.
fn old_conversation(sandbox: &Sandbox, id: &str, day: u8, said: [&str; 2]) -> PathBuf {
    let line = |role: &str, words: &str| {
        let message = json!({ "role": role, "content": [{ "type": "text", "text": words }] });
        let at = format!("2026-01-{day:02}T10:00:00Z");
        json!({ "type": role, "uuid": format!("{id}-{role}"), "sessionId": id, "timestamp": at,
            "cwd": sandbox.project(), "gitBranch": "fix-login", "message": message })
    };
    let file = sandbox.home().join(format!(".claude/projects/old/{id}.jsonl"));
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(&file, format!("{}\n{}\n", line("user", said[0]), line("assistant", said[1])))
        .unwrap();
    file
}

fn is_on_disk(sandbox: &Sandbox, words: &str) -> bool {
    ["store.redb", "backup/store.redb"].iter().any(|file| {
        let bytes = fs::read(sandbox.state().join(file)).unwrap_or_default();
        bytes.windows(words.len()).any(|part| part == words.as_bytes())
    })
}

fn a_removed_record_stays_removed(player: Player) {
    let sandbox = player.sandbox();
    let (holdfast, classifier) = (sandbox.holdfast(), Classifier::start(&sandbox, ""));
    let update = |number: u64, status: &str| json!({ "repo": "acme/api", "number": number, "status": status, "context": "As asked" });
    classifier.judge([
        ("Review acme/api#12", update(12, "active")),
        ("Hand it over", update(12, "removed")),
        ("Fix acme/api#13", update(13, "active")),
    ]);
    let chat = Chat::start(&sandbox, player);
    for (prompt, links) in [
        ("Review acme/api#12", "12 active"),
        ("Hand it over", ""),
        ("Fix acme/api#13", "13 active"),
    ] {
        let reply = format!("Done: {}.", prompt.len());
        chat.prompt(prompt, [Turn::say(&reply)]);
        chat.wait_row(links, |row| {
            row["status"] == "idle"
                && brief(&row["prs"]) == links
                && row["summary"]["done"] == *reply
        });
    }
    let conversation = chat.wait_row("it", |_| true)["identity"]["conversation"].clone();
    // From now on the model would bring the removed record back, if it were asked.
    classifier.script(move |call| Some(call.answer([update(12, "active")])));
    let calls = classifier.calls().len();
    let is_whole_again = || {
        let row = chat.wait_row("its records", |row| {
            row["status"] == "idle"
                && row["identity"]["conversation"] == conversation
                && row["summary"].is_object()
        });
        assert_eq!(
            brief(&holdfast.json(&["pr", "ls", "--history"])["prs"]),
            "13 active, 12 removed"
        );
        assert_eq!(classifier.calls().len(), calls, "nothing new was said");
        row
    };

    let _keeps_tmux_running = Tmux::new(&sandbox).session("other");
    holdfast.run(&["kill", "api"]).exits(0);
    holdfast.wait_board("no agent", |board| board.sessions().is_empty());
    let route = holdfast.run(&["pr", "route", "api#13", "--json"]).exits(4).json();
    assert_eq!(
        (&route["decision"], &route["ended"][0]["conversation"]),
        (&json!("none"), &conversation)
    );
    holdfast.run(&["attach", "api#13"]).exits(4).complains("holdfast resume");
    assert_eq!(listed(&sandbox, &["api#13"])[0]["conversation"], conversation);
    assert_eq!(brief(&holdfast.json(&["pr", "ls", "--ended"])["prs"]), "13 active");
    assert_eq!(holdfast.board().warning("cut_off"), None);

    let session = holdfast.json(&["resume", "api#13", "--in", "tmux"])["session"].take();
    assert_eq!(is_whole_again()["id"], session);
    assert_eq!(
        holdfast.json(&["resume", &text(&conversation)[..20]])["session"],
        session,
        "no second copy"
    );

    holdfast.json(&["pin", "api"]);
    sandbox.cut_the_power();
    let is_told = |board: &holdfast_testkit::Board| {
        board
            .warning("cut_off")
            .is_some_and(|words| words.starts_with("1 conversation was cut off"))
    };
    assert!(
        holdfast.wait_board("the notice", is_told).sessions().is_empty(),
        "nothing starts unasked"
    );
    assert!(holdfast.run(&["doctor"]).stdout.contains("holdfast resume --all"));
    holdfast.run(&["resume", "--all", "--in", "tmux"]).exits(0);
    is_whole_again();
    holdfast.wait_board("no notice", |board| board.warning("cut_off").is_none());
}

#[test]
fn claude_codes_records_outlive_an_exit_and_a_power_cut() {
    a_removed_record_stays_removed(Player::Claude);
}

#[test]
fn codexs_records_outlive_an_exit_and_a_power_cut() {
    a_removed_record_stays_removed(Player::Other(Agent::Codex));
}

#[test]
fn a_search_matches_what_was_said_before_holdfast_was_installed() {
    let sandbox = Sandbox::new();
    old_conversation(
        &sandbox,
        "aaaa-1",
        1,
        ["Why is the \"Café\" login slow?", "First line.\nThe pool is too small."],
    );
    old_conversation(&sandbox, "aaaa-2", 2, ["Write the login page", "Written."]);
    let ids = |args: &[&str]| {
        listed(&sandbox, args)
            .iter()
            .map(|one| text(&one["conversation"]))
            .collect::<Vec<_>>()
            .join(" ")
    };

    assert_eq!(ids(&[]), "aaaa-2 aaaa-1");
    assert_eq!(ids(&["LOGIN", "--limit", "1"]), "aaaa-2");
    assert_eq!(ids(&["\"CAFÉ\""]), "aaaa-1");
    assert_eq!(ids(&["--since", "2026-01-02"]), "aaaa-2");
    for nothing in [&["sessionId"][..], &["assistant"], &["--project", "other"]] {
        assert_eq!(ids(nothing), "", "{nothing:?}");
    }
    let found = &listed(&sandbox, &["pool"])[0];
    assert_eq!(
        (text(&found["match"]), text(&found["branch"])),
        ("The pool is too small.", "fix-login")
    );
    assert_eq!(sandbox.holdfast().run(&["transcript", "aaaa-2", "--last"]).stdout, "Written.\n");
}

#[test]
fn a_resume_that_cannot_work_says_why_and_changes_nothing() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let resume = |id: &str| holdfast.run(&["resume", id, "-d"]);
    let torn = old_conversation(&sandbox, "aaaa-1", 1, ["One", "Done."]);
    fs::File::options().append(true).open(torn).unwrap().write_all(b"{\"type\":\"us").unwrap();
    let moved = old_conversation(&sandbox, "aaaa-2", 2, ["Two", "Done."]);
    fs::write(&moved, fs::read_to_string(&moved).unwrap().replace("/project", "/moved")).unwrap();
    let agent = agent_in(&sandbox, "api");
    turn(&agent, "Review it", "Reviewed.");
    holdfast.wait_row(agent.process, "the reply", |row| row["reply"] == "Reviewed.");
    holdfast.json(&[
        "pr",
        "set",
        "api",
        "acme/api#12",
        "--status",
        "active",
        "--context",
        "Reviewing",
    ]);
    agent.process.kill();
    holdfast.wait_board("no agent", |board| board.sessions().is_empty());
    fs::remove_file(&agent.transcript_file).unwrap();
    let before = listed(&sandbox, &[]);

    resume("aaaa-1").exits(1).complains("is torn");
    resume("aaaa-2").exits(1).complains("the folder of aaaa-2 has gone");
    resume("api#12").exits(1).complains("has gone from");
    resume("zzzz").exits(4).complains("no conversation matches");
    resume("aaaa-").exits(3).complains("aaaa-1").complains("aaaa-2");
    assert_eq!((before.len(), brief(&before[0]["prs"])), (3, "12 active".to_owned()));
    assert_eq!(listed(&sandbox, &[]), before);
    assert_eq!(holdfast.escrowed(), [] as [Value; 0]);
}

#[test]
fn forget_and_keep_delete_from_the_disk_and_leave_the_agents_files() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let [first, second] = [("one", "Marmalade"), ("two", "Quince")].map(|(name, secret)| {
        let agent = agent_in(&sandbox, name);
        turn(&agent, "Review it", "Reviewed.");
        holdfast.wait_row(agent.process, "the reply", |row| row["reply"] == "Reviewed.");
        holdfast.json(&["pr", "set", name, "acme/api#12", "--status", "done", "--context", secret]);
        agent.process.kill();
        holdfast.wait_board("no agent", |board| board.sessions().is_empty());
        agent
    });
    wait_until("both to be stored", || {
        is_on_disk(&sandbox, "Marmalade") && is_on_disk(&sandbox, "Quince")
    });

    holdfast.run(&["forget", &first.conversation]).exits(0);
    assert!(!is_on_disk(&sandbox, "Marmalade") && is_on_disk(&sandbox, "Quince"));
    assert_eq!(listed(&sandbox, &["api#12"]).len(), 1);
    sandbox.configure("[history]\nkeep = \"1s\"");
    wait_until("the other to be pruned", || !is_on_disk(&sandbox, "Quince"));
    assert_eq!(listed(&sandbox, &["api#12"]).len(), 0);
    assert!(first.transcript_file.exists() && second.transcript_file.exists());
}

#[test]
fn the_terminal_board_searches_reads_and_resumes() {
    let sandbox = Sandbox::new();
    let chat = Chat::start(&sandbox, Player::Claude);
    old_conversation(&sandbox, "aaaa-1", 1, ["Another matter", "Done."]);
    chat.prompt("Name a fruit", [Turn::say("A quince.")]);
    chat.wait_reply("A quince.");
    let board = Tmux::new(&sandbox).session("board");
    chat.run(&["kill", "api"]);
    board.launch(&quoted(holdfast_binary()));
    board.wait_text("No agents are running");

    board.press(Key::Char('o'));
    board.wait_text("Another matter");
    board.paste("quince");
    wait_for(
        "one match",
        || board.screen(),
        |screen| screen.contains("A quince.") && !screen.contains("Another"),
    );
    board.press(Key::Ctrl('i'));
    wait_for(
        "the conversation",
        || board.screen(),
        |screen| screen.contains("Name a fruit") && !screen.contains("Conversations:"),
    );
    board.press(Key::Enter);
    board.wait_text("resumed api");
    chat.wait_row("its reply", |row| mentions(&row["reply"], "A quince."));
}

/// An agent that has had a turn, and that stays when its terminal hangs up.
fn lingering_agent(pane: &Pane) -> StandIn {
    let sandbox = pane.sandbox();
    sandbox.shell(sandbox.home(), "mkfifo silent");
    let agent = StandIn::start_by(sandbox, pane.tmux_address(), |line| {
        pane.launch(&format!("env --ignore-signal=HUP {line} <>~/silent"))
    });
    turn(&agent, "Name a fruit", "A quince.");
    sandbox.holdfast().wait_row(agent.process, "its reply", |row| row["reply"] == "A quince.");
    agent
}

#[test]
fn an_agent_that_outlives_its_pane_leaves_the_conversation_its_name() {
    let sandbox = Player::Claude.sandbox();
    let holdfast = sandbox.holdfast();
    let agent = lingering_agent(&Tmux::new(&sandbox).session("api"));
    holdfast.run(&["kill", "api"]).exits(0);
    holdfast.wait_row(agent.process, "a row of its own", |row| {
        row["pane"]["kind"] == "process" && row["reply"] == "A quince."
    });
    agent.process.kill();
    holdfast.wait_board("no agent", |board| board.sessions().is_empty());
    // A stand-in cannot resume, so the real program takes its place.
    let program = sandbox.root().join(&agent.conversation).join("claude");
    fs::remove_file(&program).unwrap();
    std::os::unix::fs::symlink(holdfast_testkit::claude_binary(), program).unwrap();
    let session = holdfast.json(&["resume", &agent.conversation, "-d"])["session"].take();
    assert_eq!(holdfast.json(&["show", text(&session)])["name"], "api");
}

#[test]
fn an_agent_that_is_slow_to_follow_its_tmux_server_is_cut_off_all_the_same() {
    let sandbox = Player::Claude.sandbox();
    let (holdfast, tmux) = (sandbox.holdfast(), Tmux::new(&sandbox));
    let agent = lingering_agent(&tmux.session("api"));
    tmux.process().kill();
    holdfast.wait_board("the pane to go", |board| board.named("api").is_none());
    agent.process.kill();
    holdfast.wait_board("word of it", |board| board.warning("cut_off").is_some());
}

#[test]
fn held_agents_that_are_killed_just_before_a_restart_are_not_cut_off() {
    let sandbox = Sandbox::new();
    let (holdfast, names) = (sandbox.holdfast(), ["api", "web"]);
    let _terminals = names.map(|name| {
        let terminal = Pty::open(&sandbox);
        holdfast.hold_shell(name).attach(&terminal, &format!("{name}>"));
        let agent = StandIn::start(&terminal);
        turn(&agent, "Begin", "Done.");
        holdfast.wait_row(agent.process, "the reply", |row| row["reply"] == "Done.");
        terminal
    });
    for name in names {
        holdfast.run(&["kill", name]).exits(0);
    }
    holdfast.run(&["service", "restart"]).exits(0);
    wait_for_a_fresh_look(&sandbox);
    assert_eq!(holdfast.board().warning("cut_off"), None);
}
