//! Answering, replying and correcting from the page.

use holdfast_testkit::{
    Browser, Classifier, Claude, Device, Sandbox, Terminal, Tmux, Turn, json, wait_until,
};

use super::Server;
use super::page::{self, SEND, SESSION_MENU, fill, inspect, item, reply};
use crate::support::{agent_in, brief, question, turn, wait_summarised};

#[test]
#[ignore = "CI plays a sample"]
fn the_real_claude_code_is_prompted_and_answered_from_a_phone() {
    let sandbox = Sandbox::new();
    let pane = Tmux::new(&sandbox).session("api");
    let claude = Claude::start(&pane);
    let server = Server::start(&sandbox);
    sandbox.holdfast().wait_status(claude.process, "idle");
    let options =
        ["Linux", "BSD", "macOS"].map(|label| json!({ "label": label, "description": label }));
    let questions = [("Which platforms?", true), ("Which one first?", false)].map(|(text, several)| {
        json!({ "question": text, "header": &text[6..9], "multiSelect": several, "options": options })
    });
    let extras = question("Which extras?", ["Docs", "Tests", "Icons"], true);
    let prompt = "Plan the \"$(release)\"";
    let turns = [
        Turn::bash("touch marker.txt", "Make the marker"),
        Turn::call("AskUserQuestion", json!({ "questions": questions })),
        Turn::call("AskUserQuestion", json!({ "questions": [extras] })),
        Turn::say("All planned."),
    ];
    sandbox.model().on("Plan the", turns);

    let browser = page::open(&sandbox, Device::Phone, &server);
    browser.click(".opener");
    reply(&browser, prompt, "Send");
    sandbox.holdfast().wait_row(claude.process, "the prompt", |row| row["request"] == prompt);
    browser.see(".dock .ask:has-text('touch marker.txt')");

    browser.click(".back");
    browser.click(".row:has-text('touch marker.txt') button:has(:text-is('Yes'))");
    wait_until("the command to run", || sandbox.project().join("marker.txt").exists());
    browser.click(".row label:has-text('Linux')");
    browser.click(".row label:has-text('macOS')");
    browser.click(".row button:text-is('Answer')");
    browser.click(".row:has-text('Which one first?') button:has(:text-is('macOS'))");
    browser.click(".row button:has-text('Submit')");

    browser.click(".row:has-text('Which extras?') .opener");
    browser.click(".dock label:has-text('Tests')");
    fill(&browser, "#reply", "and a changelog");
    inspect(&browser);
    browser.click(SEND);
    let screen = pane.wait_text("All planned.");
    assert!(
        screen.contains("Linux, macOS") && screen.contains("Tests, and a changelog"),
        "{screen}"
    );
    browser.assert_no_problems();
}

#[test]
fn a_tap_on_a_row_that_has_just_moved_does_nothing() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox);
    let mut agents = ["one", "two"].map(|name| agent_in(&sandbox, name));
    for agent in &agents {
        agent.prompt("Work");
        sandbox.holdfast().wait_status(agent.process, "working");
        agent.finish("Done.");
        sandbox.holdfast().wait_row(agent.process, "unread", |row| row["unread"] == true);
    }
    let browser = Browser::open(&sandbox, Device::Phone, &server.url);
    // Two turns that end within a second may stand either way round.
    let top = sandbox.holdfast().board().sessions()[0].clone();
    agents.sort_by_key(|agent| top["agent"]["pid"] != agent.process.pid);
    browser.expect("document.querySelectorAll('.read').length", 2);
    let aim = browser.step("centre", ".read >> nth=0");
    // The page's clock stands still, so that a slow machine cannot make the tap late.
    let set_clock =
        |ms: u32| browser.step("evaluate", format!("void (performance.now = () => {ms})"));
    set_clock(1_000_000);
    agents[0].process.kill();
    browser.expect("document.querySelectorAll('.row').length", 1);
    assert_eq!(browser.step("centre", ".read"), aim);
    browser.step("tap", aim.clone());
    browser.see(".notice:has-text('nothing was done')");
    assert_eq!(browser.step("posts", ()), json!([]));

    set_clock(1_001_000);
    browser.step("tap", aim);
    sandbox.holdfast().wait_row(agents[1].process, "read", |row| row["unread"] == false);
}

#[test]
fn an_item_is_dismissed_and_a_removed_pull_request_is_found_only_in_history() {
    let sandbox = Sandbox::new();
    let (holdfast, classifier) = (sandbox.holdfast(), Classifier::start(&sandbox, ""));
    classifier.script(|call| {
        let mut answer = call.answer([]);
        answer["summary"]["pending"] = json!([{ "text": "Write the docs", "waits_on_you": false }]);
        Some(answer)
    });
    let (agent, _other) = (agent_in(&sandbox, "api"), agent_in(&sandbox, "site"));
    turn(&agent, "Rewrite the parser", "Rewritten.");
    wait_summarised(&sandbox, agent.process, "Rewritten.");
    let server = Server::start(&sandbox);
    let browser = page::open(&sandbox, Device::Desktop, &server);
    browser.click("[aria-label=api] .opener");
    browser.click(SESSION_MENU);
    browser.click(&item("Details"));
    browser.click("[aria-label='Dismiss: Write the docs']");
    holdfast.wait_row(agent.process, "no item", |row| row["summary"]["pending"] == json!([]));

    browser.click(SESSION_MENU);
    browser.click(&item("Pull requests"));
    browser.click("#add-pr");
    browser.step("type", "acme/api#12");
    browser.click("[name=context]");
    browser.step("type", "Reviewing\n");
    holdfast.wait_row(agent.process, "the record", |row| brief(&row["prs"]) == "12 active");
    browser.see(".row a[href='https://github.com/acme/api/pull/12']");
    browser.click("[aria-label='Correct acme/api#12']");
    browser.step("choose", json!(["[name=status]", "removed"]));
    browser.click("button:text-is('Save')");
    browser.step("gone", ".row a");

    browser.click("button[aria-label=Search]");
    browser.step("type", "api#12");
    browser.see("text=Nothing matches");
    browser.click("label:has-text('Removed pull requests')");
    browser.see("[aria-label=api] .pr.removed");
    browser.expect("document.querySelectorAll('.row').length", 1);
    browser.assert_no_problems();
}

#[test]
fn a_long_ask_is_shown_whole_and_a_cut_one_is_approved_only_after_its_screen_was_shown() {
    let sandbox = Sandbox::new();
    let pane = Tmux::new(&sandbox).session("api");
    let claude = Claude::start(&pane);
    let server = Server::start(&sandbox);
    let browser = page::open(&sandbox, Device::Desktop, &server);
    browser.click(".opener");
    let (short, file) = (sandbox.project().join("short.txt"), sandbox.project().join("long.txt"));
    let write = |file, lines: usize| {
        let content: String =
            (1..=lines).map(|number| format!("line {number} of text\n")).collect();
        Turn::call("Write", json!({ "file_path": file, "content": content }))
    };
    claude.prompt("Write a lot", [write(&short, 80), write(&file, 4000), Turn::say("Written.")]);

    let shown = "[...document.querySelectorAll('.asked, .asked *')].every((one) => one.scrollHeight <= one.clientHeight || !one.clientHeight)\
        && document.querySelector('.asked')?.innerText.match(/line \\d+ of text/g).length";
    browser.expect(shown, 80);
    browser.click(".dock .ask:not(:has(.cut)) button:has(:text-is('Yes'))");
    wait_until("the first file", || short.exists());

    browser.click(".dock .ask:has(.cut) button:has(:text-is('Yes'))");
    browser.see("dialog .output:has-text('of text')");
    inspect(&browser);
    assert!(!file.exists());
    browser.click("button:text-is('Answer anyway')");
    wait_until("the file", || file.exists());
    browser.assert_no_problems();
}
