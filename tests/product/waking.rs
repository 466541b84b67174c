//! What a sleeping agent keeps: its worktree, its tasks, its variables, and no more permission than it had.

use std::fs;
use std::path::Path;

use holdfast_testkit::matrix::Player;
use holdfast_testkit::{
    Agent, Process, Sandbox, Terminal, Tmux, Turn, Value, claude_binary, holdfast_binary, json,
    quoted, system_program, wait_for,
};

use crate::chat::Chat;
use crate::support::{agent_in, mentions, text};

/// Starts it with these flags, and lets it finish one turn.
pub fn prompted<'a>(sandbox: &'a Sandbox, player: Player, prefix: &str, flags: &str) -> Chat<'a> {
    let holdfast = sandbox.holdfast();
    holdfast.run(&["integrate", player.name()]).exits(0);
    let pane = Tmux::new(sandbox).session("api");
    pane.enter(&format!("{prefix}{} {flags}", player.command(sandbox)));
    let chat = Chat { player, pane, sandbox, holdfast };
    chat.wait_row("it", |row| row["status"] == "idle" && row["identity"]["verified"] == true);
    chat.prompt("Hello", [Turn::say("Hello to you.")]);
    chat.wait_reply("Hello to you.");
    chat
}

pub fn agent_of(row: &Value) -> Process {
    Process::find(row["agent"]["pid"].as_u64().unwrap().try_into().unwrap()).unwrap()
}

/// Wakes it with a prompt, and gives its row after the reply.
fn wake(chat: &Chat, word: &str) -> Value {
    chat.queue(word);
    chat.wait_reply(&format!("Heard {word}."))
}

fn sleep_and_wake(chat: &Chat, word: &str) -> Value {
    chat.run(&["sleep", "api"]);
    wake(chat, word)
}

fn screen(chat: &Chat) -> String {
    chat.run(&["capture", "api"]).stdout
}

/// Presses Shift-Tab, which goes to the next mode, and waits for the screen to name that.
fn switch_mode(chat: &Chat, shown: &str) {
    let row = chat.wait_row("it", |_| true);
    Tmux::new(chat.sandbox).run(&["send-keys", "-t", text(&row["pane"]["id"]), "BTab"]);
    wait_for(shown, || screen(chat), |screen| screen.contains(shown));
}

fn make_repository(sandbox: &Sandbox) {
    let script = "git init -q; echo '*.local' >.gitignore; git add .; git commit -qm Start";
    sandbox.shell(sandbox.project(), script);
}

fn deferred_call(tool: &str, input: Value, reply: &str) -> [Turn; 3] {
    let search = Turn::call("ToolSearch", json!({"query": format!("select:{tool}")}));
    [search, Turn::call(tool, input), Turn::say(reply)]
}

fn environment_of(process: Process) -> String {
    String::from_utf8_lossy(&fs::read(format!("/proc/{}/environ", process.pid)).unwrap()).into()
}

fn assert_not_stored(sandbox: &Sandbox, secret: &str) {
    let search = format!("grep -rlaD skip {secret} . || true");
    assert_eq!(sandbox.shell(sandbox.state(), &search), "");
}

fn assert_keeps_its_worktree(chat: &Chat, worktree: &Path) {
    fs::write(worktree.join("notes.local"), "the only copy").unwrap();
    let awake = sleep_and_wake(chat, "Again");
    assert_eq!(awake["cwd"], json!(worktree));
    assert_eq!(agent_of(&awake).folder().as_deref(), Some(worktree));
    assert_eq!(chat.sandbox.shell(worktree, "git worktree list | wc -l"), "2");
    chat.run(&["kill", "api"]);
    assert_eq!(fs::read_to_string(worktree.join("notes.local")).unwrap(), "the only copy");
}

#[test]
fn claude_code_wakes_in_its_own_worktree_and_in_its_last_mode() {
    let sandbox = Sandbox::new();
    make_repository(&sandbox);
    let flags = "--worktree feat --permission-mode acceptEdits";
    let chat = prompted(&sandbox, Player::Claude, "", flags);
    sleep_and_wake(&chat, "First");
    assert!(screen(&chat).contains("accept edits on"), "{}", screen(&chat));
    switch_mode(&chat, "plan mode on");
    sleep_and_wake(&chat, "Second");
    assert!(screen(&chat).contains("plan mode on"), "{}", screen(&chat));
    assert_keeps_its_worktree(&chat, &sandbox.project().join(".claude/worktrees/feat"));
    // The shell that it left does not answer to its name.
    chat.holdfast.run(&["kill", "api"]).exits(4);
    assert!(chat.pane.shell().is_alive());
}

#[test]
fn a_worktree_that_was_entered_in_mid_session_is_kept_too() {
    let sandbox = Sandbox::new();
    make_repository(&sandbox);
    let chat = prompted(&sandbox, Player::Claude, "", "");
    chat.prompt("Move", deferred_call("EnterWorktree", json!({"name": "mid"}), "Moved."));
    chat.wait_reply("Moved.");
    assert_keeps_its_worktree(&chat, &sandbox.project().join(".claude/worktrees/mid"));
}

#[test]
fn a_mode_that_was_changed_just_before_a_kill_is_the_one_that_is_resumed() {
    // Claude Code lets root skip permissions only in what it is told is a sandbox.
    let sandbox = Sandbox::builder().env("IS_SANDBOX", "1").build();
    let settings = r#"{"skipDangerousModePermissionPrompt": true}"#;
    fs::write(sandbox.home().join(".claude/settings.json"), settings).unwrap();
    let chat = prompted(&sandbox, Player::Claude, "", "--dangerously-skip-permissions");
    let _keeps_the_server = Tmux::new(&sandbox).session("other");
    let row = chat.wait_row("it", |_| true);
    switch_mode(&chat, "auto mode on");
    switch_mode(&chat, "manual mode on");
    chat.run(&["kill", "api"]);
    chat.run(&["resume", "-d", text(&row["identity"]["conversation"])]);
    let shown = wait_for("a mode", || screen(&chat), |screen| screen.contains(['⏸', '⏵']));
    assert!(shown.contains("manual mode on"), "{shown}");
    assert!(!agent_of(&chat.wait_row("it", |_| true)).command_line().contains("dangerously"));
}

#[test]
#[ignore = "CI plays this with Claude Code and Codex"]
fn gemini_wakes_in_its_worktree_and_in_its_last_mode() {
    let (player, sandbox) = (Player::Other(Agent::Gemini), Agent::Gemini.sandbox());
    let profile = format!("export {}\n", Agent::Gemini.variables(&sandbox));
    fs::write(sandbox.home().join(".bash_profile"), profile).unwrap();
    let file = sandbox.home().join(".gemini/settings.json");
    let mut settings: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    settings["experimental"]["worktrees"] = true.into();
    fs::write(file, settings.to_string()).unwrap();
    make_repository(&sandbox);
    let chat = prompted(&sandbox, player, "", "--worktree feat --approval-mode auto_edit");
    switch_mode(&chat, "Shift+Tab to manual");
    let awake = sleep_and_wake(&chat, "Again");
    assert_eq!(awake["cwd"], json!(sandbox.project().join(".gemini/worktrees/feat")));
    assert_eq!(sandbox.shell(sandbox.project(), "git worktree list | wc -l"), "2");
    assert!(screen(&chat).contains("Shift+Tab to manual"), "{}", screen(&chat));
}

#[test]
fn codex_wakes_in_its_worktree_with_the_permissions_that_were_chosen_last() {
    let (player, sandbox) = (Player::Other(Agent::Codex), Agent::Codex.sandbox());
    make_repository(&sandbox);
    let chat = prompted(&sandbox, player, "", "--worktree --yolo");
    let worktree =
        chat.wait_row("its folder", |row| mentions(&row["cwd"], "worktrees"))["cwd"].take();
    chat.run(&["send", "api", "/permissions", "--wait"]);
    chat.pane.wait_text("4. Read Only");
    chat.pane.press(holdfast_testkit::Key::Char('4'));
    chat.pane.wait_text(": Read Only");
    chat.wait_row("the menu to close", |row| row["status"] == "idle");
    assert_eq!(sleep_and_wake(&chat, "Again")["cwd"], worktree);
    assert_eq!(chat.pane.format("#{alternate_on}"), "0", "its shell has the terminal back");
    let last_turn = "grep -h turn_context $(grep -rl 'Heard Again' .codex/sessions) | tail -1";
    let last_turn = sandbox.shell(sandbox.home(), last_turn);
    assert!(last_turn.contains("read-only") && last_turn.contains("on-request"), "{last_turn}");
}

#[test]
fn an_agent_with_a_scheduled_task_is_left_alone() {
    let sandbox = Sandbox::new();
    let chat = prompted(&sandbox, Player::Claude, "", "");
    let task = json!({"cron": "7 3 1 1 *", "prompt": "Check it", "recurring": true});
    chat.prompt("Plan it", deferred_call("CronCreate", task, "Planned."));
    chat.wait_reply("Planned.");
    let shown = screen(&chat);
    let id = shown.split("Scheduled ").nth(1).unwrap().split(' ').next().unwrap();
    chat.holdfast.run(&["sleep", "api"]).exits(5).complains("scheduled task");

    // The task outlives its conversation, and the watcher that saw it made.
    chat.run(&["send", "api", "/clear", "--wait"]);
    chat.prompt("Anew", [Turn::say("Begun anew.")]);
    chat.holdfast.kill_and_recover("watcher");
    chat.wait_reply("Begun anew.");
    chat.holdfast.run(&["sleep", "api"]).exits(5).complains("scheduled task");
    assert!(!screen(&chat).contains("/exit"));

    chat.prompt("Drop it", deferred_call("CronDelete", json!({"id": id}), "Dropped."));
    chat.wait_reply("Dropped.");
    chat.run(&["sleep", "api"]);
}

#[test]
fn it_wakes_with_direnv_s_variables_through_a_profile_that_replaces_the_shell() {
    let sandbox = Sandbox::new();
    let direnv = quoted(system_program("direnv"));
    let profile = "export FROM_PROFILE=yes\nexec /bin/sh\n";
    fs::write(sandbox.home().join(".bash_profile"), profile).unwrap();
    let allow = format!("echo export FROM_DIRENV=hunter2 >.envrc; {direnv} allow");
    sandbox.shell(sandbox.project(), &allow);
    let chat =
        prompted(&sandbox, Player::Claude, &format!("eval \"$({direnv} export bash)\"; "), "");
    let environment = environment_of(agent_of(&sleep_and_wake(&chat, "Again")));
    assert!(
        environment.contains("FROM_DIRENV=hunter2") && environment.contains("FROM_PROFILE=yes")
    );
    assert_not_stored(&sandbox, "hunter2");

    // An `.envrc` that has changed is not run, and the agent does not start without it.
    chat.run(&["sleep", "api"]);
    fs::write(sandbox.project().join(".envrc"), "export FROM_DIRENV=other").unwrap();
    chat.queue("Blocked");
    chat.wait_row("the cause", |row| row["warnings"].to_string().contains("direnv allow"));
}

#[test]
fn start_in_tmux_runs_the_agent_once_whatever_the_profile_runs() {
    let sandbox = Sandbox::new();
    let (holdfast, agent) = (sandbox.holdfast(), sandbox.root().join("agent"));
    holdfast_testkit::write_script(
        &agent,
        "#!/bin/sh\ntest -t 0 && echo ran >>runs\necho broken; exit 3\n",
    );
    sandbox.install("claude", agent);
    let _keeps_the_server = Tmux::new(&sandbox).session("other");
    for profile in ["exec /bin/sh", "exec bash -i", "/bin/sh", "exec true", "read -r answer"] {
        fs::write(sandbox.home().join(".bash_profile"), profile).unwrap();
        holdfast
            .run(&["start", "-d", "--agent", "claude", "--in", "tmux"])
            .exits(1)
            .complains("broken");
        assert_eq!(sandbox.shell(sandbox.project(), "cat runs; rm runs"), "ran", "{profile}");
    }
}

#[test]
fn a_secret_among_its_flags_is_not_stored_and_what_they_forbid_stays_forbidden() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let settings = json!({"env": {"KEY": "hunter2"}, "permissions": {"deny": ["Bash(rm:*)"]}});
    let line = format!("{} --settings {}\n", quoted(claude_binary()), quoted(settings.to_string()));
    // From a file, because the session's output would have a line that is typed.
    fs::write(sandbox.project().join("agent"), line).unwrap();
    let shell = holdfast.hold_shell("api");
    holdfast.run(&["send", "api", "--raw", ". ./agent"]).exits(0);
    let pane = Tmux::new(&sandbox).session("other");
    let chat = Chat { player: Player::Claude, pane, sandbox: &sandbox, holdfast };
    chat.wait_row("it", |row| row["status"] == "idle" && row["identity"]["verified"] == true);
    wake(&chat, "Hello");
    wait_for("a snapshot", || shell.saved(), |it| it["resume"].to_string().contains("--resume"));

    let command = agent_of(&sleep_and_wake(&chat, "First")).command_line();
    assert!(command.contains("hunter2"), "a watcher that saw the key passes it on: {command}");
    chat.run(&["sleep", "api"]);
    holdfast.kill_and_recover("watcher");
    let command = agent_of(&wake(&chat, "Second")).command_line();
    assert!(command.contains("Bash(rm:*)") && !command.contains("hunter2"), "{command}");
    assert_not_stored(&sandbox, "hunter2");

    chat.run(&["kill", "api"]);
    holdfast.run(&["kill", "api"]).exits(4);
    assert!(shell.process.is_alive());
}

#[test]
fn a_held_session_does_not_inherit_the_name_of_an_agent_that_slept_when_it_began() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    holdfast.hold("api", &["bash", "-c", &format!("exec {}", quoted(claude_binary()))]);
    let pane = Tmux::new(&sandbox).session("other");
    let chat = Chat { player: Player::Claude, pane, sandbox: &sandbox, holdfast };
    chat.wait_row("it", |row| row["status"] == "idle" && row["identity"]["verified"] == true);
    wake(&chat, "Hello");
    chat.run(&["sleep", "api"]);
    let shell = holdfast.hold_shell("api");
    let position = wake(&chat, "Again")["position"].clone();

    chat.run(&["kill", "api"]);
    holdfast.run(&["kill", "api"]).exits(4);
    assert!(shell.process.is_alive(), "the agent woke at {position}");
    chat.run(&["kill", "api-2"]);
}

#[test]
fn the_other_panes_of_a_tmux_session_do_not_inherit_its_agents_name() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    agent_in(&sandbox, "api");
    holdfast.wait_board("the agent", |board| {
        board.named("api").is_some_and(|it| it["agent"].is_object())
    });
    Tmux::new(&sandbox).run(&["new-window", "-d", "-t", "api:", "sleep infinity"]);
    let wait_other_at = |position: &str| {
        let rows = || holdfast.json(&["ls", "--all"])["sessions"].take();
        let is_it = |row: &Value| row["name"] == "api:1" && row["position"] == position;
        wait_for("the other pane", rows, |rows| rows.as_array().unwrap().iter().any(is_it));
    };
    wait_other_at("api:1");
    holdfast.run(&["kill", "api"]).exits(0);
    holdfast.run(&["kill", "api"]).exits(4);
    wait_other_at("api");
    holdfast.run(&["kill", "api"]).exits(4);
    holdfast.run(&["kill", "api:1"]).exits(0);
}

#[test]
fn start_in_tmux_has_direnv_s_variables_and_an_envrc_that_was_never_allowed_stops_nothing() {
    for is_allowed in [true, false] {
        let sandbox = Sandbox::new();
        let (holdfast, direnv) = (sandbox.holdfast(), quoted(system_program("direnv")));
        sandbox.install("claude", claude_binary());
        holdfast.start();
        let pane = Tmux::new(&sandbox).session("other");
        fs::write(sandbox.project().join(".envrc"), "export AWS_SESSION_TOKEN=hunter2").unwrap();
        if is_allowed {
            sandbox.shell(sandbox.project(), &format!("{direnv} allow"));
        }
        // Only a held session gets the variables that direnv sets for a file that it refuses.
        let place = if is_allowed { "tmux" } else { "held" };
        let start = format!("{} start -d --in {place} --name api", quoted(holdfast_binary()));
        sandbox.shell(sandbox.project(), &format!("eval \"$({direnv} export bash)\"; {start}"));
        let chat = Chat { player: Player::Claude, pane, sandbox: &sandbox, holdfast };
        wake(&chat, "Hello");
        sleep_and_wake(&chat, "First");
        chat.run(&["sleep", "api"]);
        chat.run(&["service", "restart"]);
        let environment = environment_of(agent_of(&wake(&chat, "Again")));
        assert_eq!(environment.contains("AWS_SESSION_TOKEN=hunter2"), is_allowed);
        assert_not_stored(&sandbox, "hunter2");
    }
}

#[test]
fn a_conversation_is_resumed_right_after_its_last_resume_was_killed() {
    let sandbox = Sandbox::new();
    let chat = prompted(&sandbox, Player::Claude, "", "");
    let _keeps_the_server = Tmux::new(&sandbox).session("other");
    let conversation = chat.wait_row("it", |_| true)["identity"]["conversation"].clone();
    let mut session = json!("api");
    for place in ["held", "tmux", "held"] {
        chat.holdfast.run(&["kill", text(&session)]).exits(0);
        chat.holdfast.run(&["resume", "-d", "--in", place, text(&conversation)]).exits(0);
        session = chat.wait_row("its agent", |row| row["agent"].is_object())["id"].clone();
    }
}
