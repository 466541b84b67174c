//! What the page shows, as the board changes and as the service comes and goes.

use std::path::Path;

use holdfast_testkit::{Browser, Classifier, Claude, Device, Sandbox, StandIn, Tmux, Turn, json};

use super::page::FAILURE;
use super::{Server, entitle};
use crate::support::{agent_in, turn};

const NAMES: &str = "[...document.querySelectorAll('.row')].map((row) => row.ariaLabel).join()";

#[test]
fn rows_change_live_and_keep_the_focus_and_a_half_typed_reply() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox);
    let browser = Browser::open(&sandbox, Device::Desktop, &server.url);
    browser.see("text=No agents are running");
    let api = agent_in(&sandbox, "api");
    browser.expect(NAMES, "api");
    api.prompt("Clean up");
    browser.see(".row.working:has-text('Clean up')");
    let site = agent_in(&sandbox, "site");
    browser.expect(NAMES, "api,site");
    browser.step("type", "jj");
    site.prompt("Build the site");
    site.ask_permission("rm -r build");
    browser.see(".row.waiting:has-text('rm -r build')");
    browser.expect(NAMES, "site,api");
    browser.expect("document.title", "(1) Holdfast");
    browser.expect("document.activeElement.closest('.row')?.ariaLabel", "site");

    browser.step("type", "\nrHalf a ");
    site.finish("Built.");
    api.ask_permission("make clean");
    browser.expect(NAMES, "api,site");
    browser.step("type", "thought");
    browser.expect("document.activeElement.value", "Half a thought");

    site.prompt("Deploy it");
    browser.see(".row.working:has-text('Deploy it')");
    browser.click("button:text-is('Send now')");
    browser.see(FAILURE);
    browser.step("reload", ());
    browser.expect("document.getElementById('reply')?.value", "Half a thought");
    browser.click("#reply");
    browser.step("press", "End");
    site.process.kill();
    browser.see("text=This session has ended");
    // None of these letters is taken for a command.
    browser.step("type", ", still");
    browser.expect("document.activeElement.value", "Half a thought, still");
    browser.step("reload", ());
    browser.see(".unsent:text-is('Half a thought, still')");
    browser.assert_no_problems();
}

#[test]
fn the_page_recovers_from_the_death_of_the_publisher_the_service_and_the_server() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let agent = agent_in(&sandbox, "api");
    let server = Server::start(&sandbox);
    let browser = Browser::open(&sandbox, Device::Desktop, &server.url);
    browser.click(".opener");
    browser.step("type", "rKeep this");
    let follows = |request: &str| {
        agent.prompt(request);
        browser.see(&format!("main.live .row:has-text('{request}')"));
        browser.expect("document.activeElement.value", "Keep this");
    };
    holdfast.kill_and_recover("publisher");
    follows("After the publisher");

    holdfast.run(&["service", "stop"]).exits(0);
    browser.see("[role=alert]:has-text('service is not running')");
    browser.expect("document.title", "Disconnected · Holdfast");
    assert_eq!(server.refusal("GET /api/sessions/api/capture", json!(0)), "503 unavailable");
    assert_eq!(holdfast.status()["running"], false, "an open page does not start the service");
    holdfast.start();
    follows("After the service");

    server.running.process().kill();
    browser.see("[role=alert]:has-text('cannot be reached')");
    let port = server.address.rsplit(':').next().unwrap();
    let _server = Server::start_with(&sandbox, &["--port", port]);
    follows("After the server");
    browser.assert_no_problems();
}

/// Name, title, request and outcome.
const WORK: [[&str; 4]; 11] = [
    [
        "billing",
        "Retry failed invoices",
        "Retry invoices that failed with a timeout",
        "Retries added, with backoff",
    ],
    [
        "search",
        "Faster indexing",
        "Profile the indexer and fix the slowest part",
        "Indexing batched",
    ],
    [
        "docs",
        "Rewrite the install guide",
        "Rewrite the install guide for 2.0",
        "Install guide rewritten",
    ],
    [
        "infra",
        "Move CI to the new runners",
        "Move the nightly jobs to the new runners",
        "Nightly jobs moved",
    ],
    ["mobile", "Übersetzungen prüfen", "Update the German strings", "Strings updated"],
    ["auth", "Rotate signing keys", "Add a second signing key and rotate", "Keys rotate daily"],
    [
        "export",
        "Stream large CSV exports without holding every row in memory",
        "Stream the export",
        "Exports stream",
    ],
    ["web", "Dark mode", "Add a dark theme to the settings page", "Dark theme added"],
    [
        "queue",
        "Flaky worker test",
        "Find out why the worker test is flaky",
        "Race in shutdown fixed",
    ],
    ["sdk", "Release 3.1", "Prepare the changelog for 3.1", "Changelog written"],
    ["metrics", "Latency dashboard", "Add p99 latency to the dashboard", "Panel added"],
];

/// Leaves its screenshots in `target/tmp/web`.
#[test]
#[ignore = "CI plays a sample"]
fn one_and_twelve_sessions_fit_a_phone_and_a_desktop() {
    let sandbox = Sandbox::new();
    let (holdfast, classifier) = (sandbox.holdfast(), Classifier::start(&sandbox, ""));
    classifier.script(|call| {
        let mut answer = call.answer([]);
        answer["summary"]["pending"] =
            json!([{ "text": "Update the changelog", "waits_on_you": false }]);
        Some(answer)
    });
    let server = Server::start(&sandbox);
    let pane = Tmux::new(&sandbox).session("api");
    let claude = Claude::start(&pane);
    claude.prompt("Fix the login timeout", [Turn::bash("cargo test login", "Run the login tests")]);
    holdfast.wait_row(claude.process, "options", |row| row["ask"]["options"][0].is_object());
    let start = |number: usize| -> StandIn {
        let [name, title, request, outcome] = WORK[number % WORK.len()];
        let name = if number < WORK.len() { name.into() } else { format!("{name}-{number}") };
        let agent = agent_in(&sandbox, &name);
        entitle(&agent, title);
        match number % 3 {
            0 => agent.prompt(request),
            _ => turn(&agent, request, outcome),
        }
        if number % 7 == 1 {
            holdfast.wait_row(agent.process, "its request", |row| row["request"] == request);
            let pr = format!("acme/api#{}", 400 + number);
            holdfast.json(&["pr", "set", &name, &pr, "--status", "active", "--context", outcome]);
            turn(&agent, "Open a pull request", outcome);
        }
        agent
    };

    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("web");
    let browser = Browser::open(&sandbox, Device::Desktop, &server.url);
    let mut agents = Vec::new();
    for count in [1, 12] {
        agents.extend((agents.len()..count - 1).map(&start));
        for device in [Device::Phone, Device::Desktop] {
            let look = |view: &str| {
                let overflows = "[...document.querySelectorAll('html, .head, .heading, .scroll, .foot')]\
                    .filter((one) => one.scrollWidth > one.clientWidth).length";
                browser.expect(overflows, 0);
                let stem = folder.join(format!("{count}-{device:?}-{view}").to_lowercase());
                browser.step("screenshots", stem.to_str());
            };
            browser.start_afresh(device, &server.url);
            browser.expect("document.querySelectorAll('.row').length", count);
            look("list");
            browser.step("press", "n");
            browser.see(".dock .ask:has-text('cargo test login')");
            look("detail");
            browser.assert_no_problems();
        }
    }
    holdfast.run(&["service", "stop"]).exits(0);
    browser.see("[role=alert]");
    browser.step("screenshots", folder.join("disconnected").to_str());
}
