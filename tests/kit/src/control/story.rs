//! A day's steering of Claude Code or Codex in a terminal that Holdfast cannot see.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

use super::{Place, Steered};
use crate::matrix::Player;
use crate::model::Turn;
use crate::sandbox::Sandbox;
use crate::terminal::Key;
use crate::wait::wait_until;

const DRAFT: &str = "half a thought";

/// Plays it, and panics at the first thing that is wrong.
pub fn play(player: Player) -> String {
    // Claude Code has limits only with a subscription.
    let subscribed = || {
        let token = "sk-ant-oat01-dummy-token-for-the-local-mock";
        Sandbox::builder()
            .env("ANTHROPIC_API_KEY", "")
            .env("CLAUDE_CODE_OAUTH_TOKEN", token)
            .build()
    };
    let sandbox = if player == Player::Claude { subscribed() } else { player.sandbox() };
    let agent = Steered::native(&sandbox, player, Place::Pty);
    let row = agent.row();
    assert_eq!(
        (&row["pane"]["kind"], &row["identity"]["verified"]),
        (&json!("process"), &json!(true))
    );
    agent.type_draft(DRAFT);
    prompts(&agent);
    long_command(&agent);
    refusal(&agent);
    agent.interrupt_a_turn();
    interrupted_command(&agent);
    agent.terminal.wait_text(DRAFT);
    plan(&agent);
    "passed".to_owned()
}

fn numbered(start: &str) -> String {
    let line = |number| format!("{start} line {number} of a text that no dialog has room for");
    (1..=200).map(line).collect::<Vec<_>>().join("\n")
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn prompts(agent: &Steered) {
    let reset = SystemTime::now().duration_since(UNIX_EPOCH).expect("the time").as_secs() + 3600;
    let prompt = "Mind $1 and `this`,\n\n  and a second paragraph";
    agent.sandbox.model().on(prompt, [Turn::say("Minded.").with_limit_used(42, reset)]);
    assert_eq!(agent.run("send", &[prompt, "--reply"]).stdout, "Minded.\n");
    let request = agent.wait_request(prompt);
    assert!(!request.body.to_string().contains(DRAFT));
    let named = &request.user_agent;
    assert!(!named.contains("holdfast") && !named.contains("daemon"), "its calls say {named}");
    let row = agent.wait_idle();
    assert_eq!(row["identity"]["conversation"], json!(request.conversation));
    assert_eq!(row["request"], prompt);
    agent.wait_row("its plan's limits", |row| row["plan_limits"][0].is_object());
    let limit = &agent.holdfast.json(&["usage", "--limits"])["limits"][0];
    assert_eq!((text(&limit["window"]), &limit["percent_used"]), ("5h", &json!(42)));
    assert_eq!(limit["resets_at"], jiff::Timestamp::from_second(reset as i64).unwrap().to_string());
    assert!(agent.send_picture(), "the model got only the picture's name");
    agent.terminal.wait_text(DRAFT);
}

/// The ask keeps its id, and can be answered, after the watcher has been killed.
fn long_command(agent: &Steered) {
    let command = format!("cat >>long <<END\n{}\nEND", numbered("command"));
    agent.send("Run the long one", &[], [agent.player.guarded_command(&command)]);
    let ask = agent.wait_ask("command line 200 ");
    assert!(text(&ask["text"]).ends_with(&command) && ask["cut"] == false, "{ask:#}");
    agent.holdfast.kill_and_recover("watcher");
    assert_eq!(agent.wait_ask("command line 200 "), ask);
    agent.answer(&ask, &["yes"]);
    agent.wait_idle();
    let written = std::fs::read_to_string(agent.sandbox.project().join("long"));
    assert_eq!(written.expect("the command's file"), numbered("command") + "\n");
    agent.try_run("answer", &["yes", "--ask", text(&ask["id"])]).exits(5);
}

/// A plain no ends the turn and holds the queue. One with words goes on with those.
fn refusal(agent: &Steered) {
    agent.send("Make a mess", &[], [agent.player.guarded_command("touch mess")]);
    let ask = agent.wait_ask("touch mess");
    agent.run("send", &["Afterwards", "--queue", "--id", "next"]);
    agent.answer(&ask, &["no"]);
    agent.wait_row("a held prompt", |row| text(&row["stalled_prompt"]).contains("held"));
    agent.holdfast.run(&["queue", "cancel", "next"]).exits(0);
    agent.send("Make another", &[], [agent.player.guarded_command("touch mess")]);
    agent.answer(&agent.wait_ask("touch mess"), &["--text", "Tidy up instead"]);
    agent.wait_model_hears("Tidy up instead");
    agent.wait_idle();
    assert!(!agent.sandbox.project().join("mess").exists());
}

fn interrupted_command(agent: &Steered) {
    let command = agent.player.guarded_command("touch begun; sleep 600");
    agent.send("Wait for long", &[], [command]);
    agent.answer(&agent.wait_ask("sleep 600"), &["yes"]);
    wait_until("the command to begin", || agent.sandbox.project().join("begun").exists());
    let said = agent.run("interrupt", &["--json"]).json();
    let is_running = |one: &crate::Process| one.command_line().trim_end() == "sleep 600";
    assert_eq!(said["left_running"], agent.sandbox.processes().iter().any(is_running));
    agent.wait_idle();
}

fn plan(agent: &Steered) {
    let is_claude = agent.player == Player::Claude;
    for shown in if is_claude { &["accept edits on", "plan mode on"][..] } else { &["Plan mode"] } {
        agent.terminal.press(Key::BackTab);
        agent.terminal.wait_text(shown);
    }
    let plan = numbered("- plan");
    let proposal = match is_claude {
        true => Turn::call("ExitPlanMode", json!({})),
        false => Turn::say(&format!("<proposed_plan>\n{plan}\n</proposed_plan>")),
    };
    let question = agent.player.question("Which database?", ["Postgres", "SQLite"]);
    let first = agent.send("Plan a cache", &[], [question, proposal]).body.to_string();
    let instruction = if is_claude { "Plan mode is active" } else { "You are in **Plan Mode**" };
    assert!(first.contains(instruction), "the first request is not in plan mode");
    if is_claude {
        // The instructions name the file that the model is to write its plan to.
        let file = first.split_whitespace().find(|word| word.contains("/.claude/plans/"));
        let file =
            file.and_then(|word| word.split_inclusive(".md").next()).expect("the plan's file");
        crate::sandbox::write_file(std::path::Path::new(file), &plan);
    }

    agent.answer(&agent.wait_ask("Which database?"), &["SQLite"]);
    let ask = agent.wait_ask("plan line 200 ");
    assert_eq!(
        (text(&ask["kind"]), text(&ask["text"]), &ask["cut"]),
        ("plan", &*plan, &json!(false))
    );
    agent.wait_model_hears(if is_claude { r#"=\"SQLite\""# } else { r#"[\"SQLite\"]"# });
    agent.answer(&ask, &["yes"]);
    agent.wait_model_hears(if is_claude {
        "approved your plan"
    } else {
        "You are now in Default mode"
    });
    agent.wait_idle();
}
