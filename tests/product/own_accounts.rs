//! Under `provider = "auto"`, a session's text goes through that session's account, or nowhere.

use std::fs;
use std::path::PathBuf;

use holdfast_testkit::{
    Claude, Model, Sandbox, StandIn, Terminal, Tmux, Turn, Value, claude_binary, eventually, json,
    quoted, run, write_script,
};

use crate::forgetting::files_with;
use crate::support::{agent_in, text, turn};
use crate::toy;

const WORK_KEY: &str = "sk-ant-api03-the-key-of-the-work-account-0001";

/// Puts a `claude` on the `PATH` that notes its variables and input, and fails by quoting its key.
fn start_with_noting_claude(sandbox: &Sandbox, variables: &[(&str, &str)]) {
    let script = format!(
        "#!/bin/sh\n{{ env; cat; }} >{0}/call.$$\necho \"bad key $ANTHROPIC_AUTH_TOKEN\" >&2; exit 1\n",
        quoted(sandbox.root())
    );
    write_script(&sandbox.root().join("bin/claude"), &script);
    sandbox.configure("[model]");
    run(sandbox.holdfast().command(&["service", "start"]).envs(variables.iter().copied())).exits(0);
}

fn calls_with(sandbox: &Sandbox, words: &str) -> Vec<String> {
    let files = fs::read_dir(sandbox.root()).unwrap().flatten();
    let calls = files.filter(|file| file.file_name().to_string_lossy().starts_with("call."));
    let calls = calls.map(|file| fs::read_to_string(file.path()).unwrap());
    calls.filter(|call| call.contains(words)).collect()
}

/// Has a stand-in with these variables and flags say `words`, and gives its row's warning.
fn warning_for(sandbox: &Sandbox, variables: &str, flags: &str, words: &str) -> String {
    let pane = Tmux::new(sandbox).session(words);
    let agent = StandIn::start_by(sandbox, pane.tmux_address(), |line| {
        pane.launch(&format!("env {variables} {line} {flags}"))
    });
    turn(&agent, words, "Done.");
    let failure = |row: &Value| {
        let warnings = row["warnings"].as_array()?;
        let found = warnings.iter().find(|warning| warning["code"] == "model_failed")?;
        Some(found["message"].as_str()?.to_owned())
    };
    let row = sandbox.holdfast().wait_row(agent.process, "a warning", |row| failure(row).is_some());
    agent.process.kill();
    failure(&row).unwrap()
}

#[test]
fn a_call_has_the_sessions_variables_and_none_of_the_services() {
    let sandbox = Sandbox::new();
    let work = [
        ("CLAUDE_CONFIG_DIR", "/srv/service-only"),
        ("CLAUDE_CODE_USE_VERTEX", "service-only"),
        ("CLAUDE_CODE_OAUTH_TOKEN", "service-only"),
        ("AWS_PROFILE", "service-only"),
        ("https_proxy", "http://service-only.invalid"),
    ];
    start_with_noting_claude(&sandbox, &work);
    let token = format!("ANTHROPIC_AUTH_TOKEN={WORK_KEY}");
    let own = ["CLAUDE_CODE_USE_BEDROCK=1", "CLAUDE_CODE_USE_FOUNDRY=1", "AWS_REGION=own", &token];
    let warning = warning_for(&sandbox, &own.join(" "), "", "Quince");
    assert!(warning.ends_with("bad key [key]"), "{warning}");
    warning_for(&sandbox, "", "", "Medlar");

    for call in calls_with(&sandbox, "") {
        assert!(!call.contains("service-only"), "{call}");
        let has = |line: &&str| call.lines().any(|one| one == *line);
        assert_eq!(own.each_ref().map(has), [call.contains("Quince"); 4], "{call}");
    }
    assert!(
        !calls_with(&sandbox, "Quince").is_empty() && !calls_with(&sandbox, "Medlar").is_empty()
    );
    assert_eq!(files_with(&sandbox, WORK_KEY), [] as [PathBuf; 0]);
}

#[test]
fn an_account_that_a_call_cannot_share_gets_none_and_the_row_says_why() {
    let sandbox = Sandbox::new();
    start_with_noting_claude(&sandbox, &[]);
    let (project, mut count) = (sandbox.project(), 0);
    let mut is_refused = |variables: &str, flags: &str, why: &str| {
        count += 1;
        let warning = warning_for(&sandbox, variables, flags, &format!("Quince{count}"));
        assert!(warning.starts_with("nothing is sent") && warning.contains(why), "{warning}");
        assert!(!warning.contains(WORK_KEY));
    };
    let keyed = json!({"env": {"ANTHROPIC_API_KEY": WORK_KEY}}).to_string();
    is_refused("", &format!("--settings {}", quoted(&keyed)), "ANTHROPIC_API_KEY in --settings");
    fs::write(project.join("work.json"), r#"{"apiKeyHelper": "pass work"}"#).unwrap();
    is_refused("", "--settings=work.json", "apiKeyHelper in --settings");
    is_refused("", "--settings deleted.json", "--settings cannot be read");
    is_refused("CLAUDE_CODE_OAUTH_TOKEN_FILE_DESCRIPTOR=3", "", "FILE_DESCRIPTOR");
    is_refused("HOME=/srv/elsewhere", "", "does not use the folder");
    is_refused("-i", "", "cannot be read");

    fs::create_dir(project.join(".claude")).unwrap();
    let local = project.join(".claude/settings.local.json");
    fs::write(&local, r#"{"env": {"CLAUDE_CODE_USE_BEDROCK": 1}}"#).unwrap();
    is_refused("", "", "CLAUDE_CODE_USE_BEDROCK in /");
    fs::write(&local, "{\"env\": ").unwrap();
    is_refused("", "", "settings.local.json cannot be read");
    fs::write(&local, r#"{"env": {"ANTHROPIC_MODEL": "opus", "CI": "1"}}"#).unwrap();
    fs::write(sandbox.home().join(".claude/settings.json"), keyed).unwrap();
    is_refused("", "--setting-sources project", "ignores the user settings");
    assert_eq!(calls_with(&sandbox, ""), [] as [String; 0]);

    warning_for(&sandbox, "", "--settings '{\"theme\": \"dark\"}'", "Medlar");
    assert_ne!(calls_with(&sandbox, "Medlar").len(), 0, "other settings are no obstacle");
}

#[test]
fn the_real_claude_code_is_summarised_at_the_server_that_its_own_folder_names() {
    let (sandbox, work) = (Sandbox::new(), Sandbox::new());
    sandbox.install("claude", claude_binary());
    sandbox.configure("[model]");
    sandbox.holdfast().start();
    let command = Claude::command_with_folder(&sandbox, "work");
    let settings = json!({"env": {"ANTHROPIC_BASE_URL": work.model().url()}});
    fs::write(sandbox.home().join("work/settings.json"), settings.to_string()).unwrap();
    let pane = Tmux::new(&sandbox).session("api");
    let agent = pane.launch(&command);
    sandbox.holdfast().wait_row(agent, "its input box", |row| {
        row["status"] == "idle" && row["identity"]["verified"] == true
    });
    work.model().on("Quince", [Turn::say("Noted.")]);
    sandbox.holdfast().send_after_turn(&["api", "Quince is next"]).exits(0);

    let sent_to = |model: &Model| {
        let bodies = model.requests().into_iter().map(|request| request.body.to_string());
        bodies.filter(|body| body.contains("Quince")).collect::<Vec<_>>()
    };
    eventually("the call for a summary", || {
        let is_sent = sent_to(work.model()).iter().any(|body| body.contains("pr_updates"));
        is_sent.then_some(()).ok_or_else(|| sandbox.holdfast().board())
    });
    assert_eq!(sent_to(sandbox.model()), [] as [String; 0]);
}

#[test]
fn a_session_gets_no_call_once_the_settings_that_chose_its_account_have_gone() {
    let sandbox = Sandbox::new();
    start_with_noting_claude(&sandbox, &[]);
    let (holdfast, folder) = (sandbox.holdfast(), sandbox.project().join(".claude"));
    fs::create_dir(&folder).unwrap();
    let settings = json!({"env": {"ANTHROPIC_BASE_URL": "http://work.invalid"}});
    fs::write(folder.join("settings.json"), settings.to_string()).unwrap();
    let agent = agent_in(&sandbox, "api");
    let is_told = |why: &'static str| move |row: &Value| row["warnings"].to_string().contains(why);
    turn(&agent, "Quince", "Done.");
    holdfast.wait_row(agent.process, "the reason", is_told("chooses this session's account"));

    fs::remove_dir_all(folder).unwrap();
    holdfast.run(&["service", "restart"]).exits(0);
    turn(&agent, "Medlar", "Done.");
    holdfast.wait_row(agent.process, "the reason", is_told("have changed since it started"));
    assert_eq!(calls_with(&sandbox, ""), [] as [String; 0]);
}

#[test]
fn an_agent_starts_wakes_and_resumes_on_the_account_that_its_shell_chose_or_not_at_all() {
    let (sandbox, work) = (Sandbox::new(), Sandbox::new());
    let holdfast = sandbox.holdfast();
    sandbox.install("claude", claude_binary());
    holdfast.start();
    let _keeps_the_server = Tmux::new(&sandbox).session("other");
    let from_work_shell = |args: &[&str]| {
        let account =
            [("ANTHROPIC_BASE_URL", &*work.model().url()), ("AWS_SESSION_TOKEN", WORK_KEY)];
        run(holdfast.command(args).envs(account)).exits(0);
    };
    let wait_reply = |word: &str| {
        toy::wait_row(&sandbox, "api", word, |row| {
            row["reply"] == word && row["status"] == "idle" && row["queued"] == 0
        })
    };
    for word in ["Quince", "Medlar", "Sloe"] {
        work.model().on(word, [Turn::say(word)]);
    }
    from_work_shell(&["start", "-d", "--in", "tmux", "--name", "api", "Quince"]);
    let conversation = wait_reply("Quince")["identity"]["conversation"].clone();
    holdfast.run(&["sleep", "api"]).exits(0);
    holdfast.run(&["send", "--queue", "api", "Medlar"]).exits(0);
    wait_reply("Medlar");

    // The values were only in memory.
    holdfast.run(&["sleep", "api"]).exits(0);
    holdfast.run(&["service", "restart"]).exits(0);
    holdfast.run(&["send", "--queue", "api", "Damson"]).exits(0);
    toy::wait_row(&sandbox, "api", "the reason", |row| {
        toy::warning(row, "wake_failed").contains("another account")
    });
    holdfast.run(&["kill", "api"]).exits(0);
    from_work_shell(&["resume", "-d", "--in", "tmux", text(&conversation)]);
    holdfast.run(&["send", "--queue", "api", "Sloe"]).exits(0);
    toy::wait_row(&sandbox, "api", "its reply", |row| row["reply"] == "Sloe");

    let requests = sandbox.model().requests();
    assert!(!requests.iter().any(|request| request.body.to_string().contains("Quince")));
    assert_eq!(files_with(&sandbox, WORK_KEY), [] as [PathBuf; 0]);
}

#[test]
fn usage_and_history_read_the_folder_that_a_session_chose() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let agent =
        Tmux::new(&sandbox).session("api").launch(&Claude::command_with_folder(&sandbox, "work"));
    let row = holdfast.wait_row(agent, "its input box", |row| {
        row["status"] == "idle" && row["identity"]["verified"] == true
    });
    sandbox.model().on("Quince", [Turn::say("Medlar.")]);
    holdfast.send_after_turn(&["api", "Quince"]).exits(0);
    holdfast
        .wait_row(agent, "its reply", |row| row["reply"] == "Medlar." && row["usage"].is_object());
    holdfast.run(&["kill", "api"]).exits(0);
    let found = holdfast.json(&["history", "Medlar"]);
    assert_eq!(found["conversations"][0]["conversation"], row["identity"]["conversation"]);
    assert_eq!(holdfast.json(&["usage", "--by", "agent"])["rows"][0]["key"], "claude");
}
