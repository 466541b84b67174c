//! The acts on a session's row, its queue and its records. Each has a stand-in of its own, named by the new word.

use std::fs;

use holdfast_testkit::{Classifier, GitHub, Process, Pty, StandIn, json, wait_until};

use super::super::page::{CONFIRM, SESSION_MENU, address, fill, item, visit};
use super::{Act, Extent, Scene, Stage};
use crate::feedback::{prompts, set};
use crate::support::{agent_in, mentions, text, turn, wait_summarised};
use crate::toy::wait_row;

pub const ACTS: [Act<()>; 11] = [
    ("read", read),
    ("end", end),
    ("rename", rename),
    ("copy", copy),
    ("queue", remove_from_queue),
    ("correct", add_pull_request),
    ("dismiss", dismiss),
    ("feedback", send_feedback),
    ("pin", pin),
    ("integrate", integrate),
    ("cut-off", resume_all),
];

fn start(stage: &Stage, name: &str) -> StandIn {
    let agent = agent_in(stage.sandbox, name);
    wait_row(stage.sandbox, name, "an idle agent", |row| {
        row["status"] == "idle" && row["identity"]["verified"] == true
    });
    agent
}

/// How many prompts the queue has ever had for this session.
fn prompts_for(stage: &Stage, name: &str) -> usize {
    prompts(stage.sandbox).iter().filter(|prompt| prompt["session_name"] == name).count()
}

fn read<'a>(stage: &'a Stage, _: &(), name: &'a str) -> Scene<'a> {
    let agent = start(stage, name);
    turn(&agent, "Work", "Done.");
    wait_summarised(stage.sandbox, agent.process, "Done.");
    wait_row(stage.sandbox, name, "unread", |row| row["unread"] == true);
    let button = format!("[aria-label='Mark {name} read']");
    Scene::new(String::new(), button, || stage.row(name)["unread"] == false)
}

fn end<'a>(stage: &'a Stage, _: &(), name: &'a str) -> Scene<'a> {
    ending(stage, start(stage, name).process, name)
}

fn ending<'a>(stage: &Stage, agent: Process, name: &str) -> Scene<'a> {
    let scene = Scene::new(address(stage.sandbox, name, ""), CONFIRM, move || !agent.is_alive());
    scene.after(SESSION_MENU).after("dialog .item:has(:text-is('End'))")
}

fn remove_from_queue<'a>(stage: &'a Stage, _: &(), name: &'a str) -> Scene<'a> {
    start(stage, name).prompt("Work");
    wait_row(stage.sandbox, name, "its turn", |row| row["status"] == "working");
    // The first must not go too, when it slides under the finger.
    for prompt in ["First", "Second"] {
        stage.sandbox.holdfast().json(&["send", name, prompt, "--queue"]);
    }
    let button = ".prompt:has-text('Second') button:text-is('Remove')";
    Scene::new(address(stage.sandbox, name, ""), button, move || {
        let all = prompts(stage.sandbox);
        all.iter().filter(|it| it["session_name"] == name && it["state"] == "cancelled").count()
    })
    .whose_button_leaves()
}

fn rename<'a>(stage: &'a Stage, _: &(), name: &'a str) -> Scene<'a> {
    let old = format!("old-{name}");
    start(stage, &old);
    let is_named = || stage.row(name).is_object();
    let scene = Scene::new(address(stage.sandbox, &old, ""), CONFIRM, is_named);
    scene.after(SESSION_MENU).after(item("Rename")).typing("dialog input", name)
}

fn copy<'a>(stage: &'a Stage, _: &(), name: &'a str) -> Scene<'a> {
    let other = format!("other-{name}");
    let _agents = [name, &other].map(|name| start(stage, name));
    let conversation = address(stage.sandbox, name, "");
    visit(&stage.browser, &conversation);
    fill(&stage.browser, "#reply", "Rebase, please");
    let tick = format!("dialog label:has-text('{other}')");
    let scene = Scene::new(conversation, CONFIRM, move || prompts_for(stage, &other));
    scene.after(SESSION_MENU).after(item("to others")).after(tick)
}

fn add_pull_request<'a>(stage: &'a Stage, _: &(), name: &'a str) -> Scene<'a> {
    start(stage, name);
    let is_recorded = move || stage.row(name)["prs"][0]["context"] == name;
    let scene = Scene::new(address(stage.sandbox, name, "prs"), CONFIRM, is_recorded);
    scene.after("#add-pr").typing("[name=pr]", "acme/api#13").typing("[name=context]", name)
}

/// The service keeps the same feedback in a queue only once, so each scene's pull request has a new author.
fn send_feedback<'a>(stage: &'a Stage, _: &(), name: &'a str) -> Scene<'a> {
    let board = stage.sandbox.holdfast().board();
    for row in board.sessions().iter().filter(|row| row["prs"][0]["number"] == 12) {
        set(stage.sandbox, text(&row["name"]), "acme/api#12", "removed");
    }
    start(stage, name);
    set(stage.sandbox, name, "acme/api#12", "active");
    let button = ".card:has-text('checks failing') button:text-is('Send its feedback')";
    Scene::new(address(stage.sandbox, name, "prs"), button, || prompts_for(stage, name))
}

fn dismiss<'a>(stage: &'a Stage, _: &(), name: &'a str) -> Scene<'a> {
    let agent = start(stage, name);
    turn(&agent, "Work", "Done.");
    wait_summarised(stage.sandbox, agent.process, "Done.");
    let is_dismissed = || stage.row(name)["summary"]["pending"] == json!([]);
    let details = address(stage.sandbox, name, "details");
    Scene::new(details, "[aria-label='Dismiss: Write the docs']", is_dismissed)
}

fn pin<'a>(stage: &'a Stage, _: &(), name: &'a str) -> Scene<'a> {
    start(stage, name);
    let is_pinned = || stage.row(name)["pinned"] == true;
    Scene::new(address(stage.sandbox, name, ""), item("Pin"), is_pinned).after(SESSION_MENU)
}

fn integrate<'a>(stage: &'a Stage, _: &(), name: &'a str) -> Scene<'a> {
    let holdfast = stage.sandbox.holdfast();
    holdfast.json(&["integrate", "claude", "--remove"]);
    let terminal = Pty::open(stage.sandbox);
    let agent = StandIn::start(&terminal);
    let row = holdfast
        .wait_row(agent.process, "a hint", |row| mentions(&row["control_hint"], "integrate"));
    holdfast.json(&["rename", text(&row["id"]), name]);
    let scene = Scene::new(address(stage.sandbox, name, ""), CONFIRM, move || {
        let _stays_open = &terminal;
        holdfast.json(&["integrate", "claude", "--dry-run"])["changes"] == json!([])
    });
    scene.after("button:has-text('Integrate its agent')")
}

/// A held shell dies with the service and its holder, as in a reboot that spares the browser.
fn resume_all<'a>(stage: &'a Stage, _: &(), name: &'a str) -> Scene<'a> {
    let holdfast = stage.sandbox.holdfast();
    let shell = holdfast.hold_shell(name);
    holdfast.run(&["service", "restart"]).exits(0);
    assert!(shell.saved().is_object());
    wait_until("the service and its holders to be gone", || {
        let mut processes = holdfast.processes();
        processes.retain(|process| *process != stage.server.running.process());
        Process::kill_together(&processes);
        processes.is_empty()
    });
    holdfast.wait_board("what was cut off", |board| {
        board.warning("shells_cut_off").is_some() && board.0["health"]["stale"] == false
    });
    visit(&stage.browser, "");
    stage.browser.see("main.live .row");
    Scene::new(String::new(), "button:text-is('Resume all')", move || {
        holdfast.board().sessions().iter().filter(|row| row["name"] == name).count()
    })
}

fn play(extent: Extent) {
    let sandbox = GitHub::sandbox();
    let classifier = Classifier::start(&sandbox, "");
    classifier.script(|call| {
        let mut answer = call.answer([]);
        answer["summary"]["pending"] = json!([{ "text": "Write the docs", "waits_on_you": false }]);
        Some(answer)
    });
    let settings = fs::read_to_string(sandbox.config_file()).unwrap();
    let model = settings.split("[github]").next().unwrap();
    let prs = json!([{"number": 12, "checks": {"tests": "FAILURE"}}, {"number": 13}]);
    let _github = GitHub::start(&sandbox, model, prs);
    let stage = Stage::open(&sandbox);
    start(&stage, "author");
    set(&sandbox, "author", "acme/api#12", "active");
    wait_row(&sandbox, "author", "its failing check", |row| row["pr_news"].is_string());

    let agent = start(&stage, "spared");
    stage.assert_lapses(&ending(&stage, agent.process, "spared"), || agent.prompt("Work"));
    stage.play(&(), &ACTS, extent);
}

#[test]
fn acts_on_a_session_keep_the_rules() {
    play(Extent::Sample);
}

#[test]
#[ignore = "takes minutes"]
fn acts_on_a_session_keep_the_rules_under_every_fault() {
    play(Extent::EveryFault);
}
