//! What the page does when it cannot read something, and when it counts a session as read.

use holdfast_testkit::{Sandbox, Worker, json};

use super::super::entitle;
use super::super::page::{address, expect_count, fill, visit};
use super::Stage;
use crate::toy::{commit_first, wait_row};

/// What says that there is nothing, or offers nothing but to wait.
const EMPTY: &str = ".pane .empty:not(.failure), #list .empty, .summary.empty";

#[test]
fn a_failed_read_is_said_moves_nothing_and_is_never_shown_as_empty() {
    let sandbox = Sandbox::new();
    commit_first(&sandbox);
    let (worker, _quiet) = (Worker::start(&sandbox, "api"), Worker::start(&sandbox, "quiet"));
    worker.turn("echo quince >notes.txt");
    sandbox.holdfast().json(&["send", "quiet", "Wait for me", "--queue"]);
    let stage = Stage::open(&sandbox);
    let browser = &stage.browser;
    let of = |name, view| address(&sandbox, name, view);
    for (request, screen, failure, content) in [
        ("/transcript", of("api", ""), ".failure", ".message:has-text('Done.')"),
        ("/diff", of("api", "changes"), ".failure", ".line:has-text('quince')"),
        ("/queue", of("quiet", ""), ".behind", ".prompt:has-text('Wait for me')"),
        ("/history", "#history".into(), ".failure", ".past:has-text('Done.')"),
        ("/usage", "#usage".into(), ".failure", ".plot"),
        ("/search", String::new(), ".notice.failed", ".group-heading:has-text('Matches')"),
    ] {
        eprintln!("{request}");
        // The page's own files have such names too, but they have been loaded.
        browser.step("cutOff", request);
        visit(browser, &screen);
        if request == "/search" {
            browser.click("button[aria-label=Search]");
            fill(browser, "#search", "api");
        }
        browser.see(failure);
        expect_count(browser, EMPTY, 0);
        browser.step("heal", ());
        browser.step("readAgain", request);
        browser.see(content);
        if request == "/diff" {
            browser.see("button:has-text('Mark reviewed')");
        }

        browser.step("markControls", ());
        browser.step("cutOff", request);
        // The second begins only once the page has dealt with the failure of the first.
        for _ in 0..2 {
            browser.step("readAgain", request);
        }
        browser.see(content);
        expect_count(browser, EMPTY, 0);
        assert_eq!(browser.step("evaluate", "movedControls()"), json!([]));
    }
    browser.assert_no_problems();
}

#[test]
fn a_session_is_read_only_once_its_newest_message_has_been_in_view() {
    let sandbox = Sandbox::new();
    commit_first(&sandbox);
    let worker = Worker::start(&sandbox, "api");
    let stage = Stage::open(&sandbox);
    let browser = &stage.browser;
    let wait_unread = |is_unread: bool| {
        wait_row(&sandbox, "api", "its mark", |row| row["unread"] == is_unread);
        browser.expect("document.title", if is_unread { "(1) Holdfast" } else { "Holdfast" });
    };
    let answer = |word: &str| {
        worker.begin("Go on");
        worker.agent.finish(&format!("{}{word}", "A paragraph.\n\n".repeat(40)));
        wait_unread(true);
    };
    let assert_stays_unread = |request: &str| {
        for _ in 0..3 {
            browser.step("readAgain", request);
        }
        assert_eq!(stage.row("api")["unread"], true);
    };

    answer("first");
    visit(browser, &address(&sandbox, "api", "changes"));
    assert_stays_unread("/diff");
    browser.click(".tabs a:has-text('Chat')");
    wait_unread(false);

    browser.step("evaluate", "document.getElementById('conversation').scrollTo(0, 0)");
    browser.see("[aria-label='Newest message']");
    answer("second");
    browser.see(".message:has-text('second')");
    assert_stays_unread("/transcript");
    browser.click("[aria-label='New messages']");
    wait_unread(false);

    let hide = |is_hidden: bool| {
        let script = format!(
            "Object.defineProperty(document, 'hidden', {{ value: {is_hidden}, configurable: true }});\
             document.dispatchEvent(new Event('visibilitychange'))"
        );
        browser.step("evaluate", script);
    };
    hide(true);
    answer("third");
    // A hidden page reads nothing, so later rows are the witness that it has had its chance.
    for title in ["One title", "Another"] {
        entitle(&worker.agent, title);
        browser.see(&format!("#title:has-text('{title}')"));
    }
    assert_eq!(stage.row("api")["unread"], true);
    hide(false);
    wait_unread(false);
    browser.assert_no_problems();
}
