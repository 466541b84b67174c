//! Starting a task from the page, and what the service offers for that.

use holdfast_testkit::{Browser, Device, Value, json};

use super::Server;
use super::page::{inspect, photograph, type_in};
use crate::support::{mentions, text};
use crate::toy::{self, wait_row};

/// An agent that names its conversation, so that it can be forked.
const SCRIPT: &str = r#"#!/bin/bash
holdfast report --conversation "chat-$$" --status idle
while read -rp 'toy> ' line; do echo "$line" >>~/heard; done
"#;
const RULES: &str = "[resume]\nprogram = 'toy'\nwith = ['--resume', '{conversation}']\n\
    [fork]\nwith = ['--fork', '{conversation}']\n";
const FIELDS: &str = "[...document.querySelectorAll('.start :is(textarea, select, [type=text])')].map((it) => it.value)";

#[test]
fn the_service_offers_projects_agents_and_bases_and_finds_a_folder_as_it_was_typed() {
    let sandbox = toy::sandbox();
    sandbox.shell(
        sandbox.home(),
        "mkdir notes 'odd ' odd; git init -q empty; git -C project branch old",
    );
    toy::start(&sandbox, "one");
    let server = Server::start(&sandbox);
    let choices =
        |folder: &str| server.reply(&format!("GET /api/choices?folder={folder}"), json!({}));
    let first = choices("");
    assert_eq!(
        first,
        json!({
            "projects": [{"name": "project", "folder": "~/project"}],
            "agents": [{"kind": "toy", "name": "toy", "takes_pictures": false}],
            "agent": "toy",
            "folder": "~/project",
            "bases": {"current": "main", "tasks": [{"name": "one", "branch": "one"}], "branches": ["old"], "cut": false},
        })
    );
    for (typed, found) in [
        ("~/notes%20", json!("~/notes")),
        ("%20~/notes", json!("~/notes")),
        ("notes", json!("~/notes")),
        ("~/odd%20", json!("~/odd ")),
        ("~/empty", json!("~/empty")),
        ("~", json!("~")),
        ("~/nowhere", Value::Null),
    ] {
        let choices = choices(typed);
        assert_eq!((&choices["folder"], &choices["bases"]), (&found, &Value::Null), "{typed}");
    }

    let started = server.reply("POST /api/start", json!({"folder": "~/odd "}));
    assert_eq!(started["cwd"], json!(sandbox.home().join("odd ")));
    let started = sandbox.holdfast().json(&["start", "-C", "~/notes "]);
    assert_eq!(started["cwd"], json!(sandbox.home().join("notes")));
    let missing = server.reply("POST /api/start", json!({"folder": "~/nowhere"}));
    assert!(mentions(&missing["error"]["message"], "no folder ~/nowhere"), "{missing}");
    assert_eq!(server.refusal("POST /api/start", json!({"folder": " "})), "400 usage");

    let projects = choices("")["projects"].take();
    let mut folders: Vec<_> =
        projects.as_array().unwrap().iter().map(|it| text(&it["folder"])).collect();
    folders.sort_unstable();
    assert_eq!(folders, ["~/notes", "~/odd ", "~/project"]);
}

#[test]
fn the_form_loses_nothing_and_a_slow_start_makes_one_task_and_no_jump() {
    let sandbox = toy::sandbox_with(SCRIPT, RULES);
    sandbox.install("holdfast", holdfast_testkit::holdfast_binary());
    let go_on = sandbox.project().join("go-on");
    sandbox.configure(&format!("[start]\nsetup = 'until [ -e {go_on:?} ]; do sleep 0.05; done'"));
    sandbox.shell(sandbox.project(), &format!("git branch '<b>{}</b>'", "long-".repeat(20)));
    sandbox.holdfast().run(&["start", "-d", "--name", "first"]).exits(0);
    let server = Server::start(&sandbox);
    let browser = Browser::open(&sandbox, Device::Phone, &server.url);
    let open_form = || browser.click("a[href='#start']:visible >> nth=0");

    browser.step("drop", "api/choices*");
    open_form();
    browser.see(".start [role=alert]:has-text('could not be loaded')");
    type_in(&browser, "#start-task", "Fix <i>it</i>");
    browser.step("mend", ());
    browser.click(".start :text-is('Try again')");
    browser.see("#start-base:has-text('main (checked out)')");

    browser.step("choose", json!(["#start-project", "typed"]));
    type_in(&browser, "#start-folder", "~/proj");
    browser.click(".start summary");
    type_in(&browser, "#start-name", "second");
    browser.see(".start :text('There is no such folder')");
    browser.click("#start-button");
    browser.see(".notice.failed:has-text('no folder ~/proj')");
    browser.step("back", ());
    browser.step("reload", ());
    open_form();
    browser.expect(FIELDS, json!(["Fix <i>it</i>", "typed", "~/proj", "toy", "second", ""]));
    type_in(&browser, "#start-folder", "ect ");
    let base = format!("<b>{}</b>", "long-".repeat(20));
    browser.step("choose", json!(["#start-base", base]));
    inspect(&browser);
    photograph(&browser, "start");

    // A request is lost. Then a response is, and the button is tapped again before and after a reload.
    browser.step("drop", "api/start");
    browser.click("#start-button");
    browser.see(".notice.failed:has-text('never arrived')");
    browser.step("mend", ());
    browser.step("withhold", "api/start");
    browser.click("#start-button");
    let tap_again = || {
        browser.see("#start-button:text('Starting')");
        browser.step("evaluate", "document.getElementById('start-button').click()");
    };
    tap_again();
    let worktree = sandbox.home().join("project.worktrees/second");
    holdfast_testkit::wait_until("its worktree", || worktree.exists());
    browser.step("reload", ());
    tap_again();
    browser.click(".start .foot :text-is('Close')");
    browser.expect("location.hash", "");
    sandbox.cue("go-on");
    browser.see(".notice:has-text('Started second')");
    browser.expect("location.hash", "");
    let row = wait_row(&sandbox, "second", "its base", |row| row["git"]["base"] == base);
    assert_eq!(sandbox.wait_file("../heard").trim(), "Fix <i>it</i>");
    assert_eq!(sandbox.holdfast().board().sessions().len(), 2);
    assert_eq!(
        browser.step("posts", ()),
        json!(vec!["/api/start"; 3]),
        "one was refused, and one lost"
    );
    browser.step("mend", ());
    open_form();
    browser.expect(FIELDS, json!(["", "~/project", "toy", "", "", ""]));
    browser.assert_no_problems();

    browser.start_afresh(Device::Desktop, &server.url);
    open_form();
    browser.see("#start-base:has(optgroup[label='Stack on a task'])");
    photograph(&browser, "start-desktop");
    browser.step("evaluate", format!("location.hash = '#start={}'", text(&row["id"])));
    browser.see("#title:text-is('Fork second')");
    browser.step("type", "Try again");
    browser.step("press", "Control+Enter");
    let fork = wait_row(&sandbox, "try-again", "the fork", |row| row["git"]["base"] == base);
    browser.expect("location.hash", format!("#session={}", text(&fork["id"])));
    browser.assert_no_problems();
}
