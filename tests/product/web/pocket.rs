//! The page as a phone uses it, and as a desktop with many tabs does.

use holdfast_testkit::matrix::Player;
use holdfast_testkit::{Agent, Browser, Device, Sandbox, Terminal, Turn, Value, json, wait_until};

use super::page::{self, CONFIRM, FAILURE, OPEN, SEND, action, fill, inspect, reply};
use super::{Server, free_port};
use crate::chat::{Chat, long_answer};
use crate::support::{agent_in, text, turn};

#[test]
fn a_phone_is_paired_follows_a_notification_reads_answers_queues_and_comments() {
    let sandbox = Player::Claude.sandbox();
    let port = free_port();
    sandbox.configure(&format!(
        "[web]\nenabled = true\nport = {port}\nurl = 'http://127.0.0.1:{port}'\n\
         [notify]\non = ['waiting']\ncommand = ['sh', '-c', 'cat >~/notice']"
    ));
    crate::toy::commit_first(&sandbox);
    let chat = Chat::start(&sandbox, Player::Claude);
    let link = chat.holdfast.json(&["web", "pair"])["url"].take();
    let browser = Browser::open(&sandbox, Device::Phone, text(&link));
    browser.step("skipPauses", ());
    browser.see(".row .project:has-text('project')");
    browser.expect("location.hash", "");
    chat.prompt("Explain it", [Turn::say(&long_answer())]);
    chat.wait_reply("Line 1");
    let gate = holdfast_testkit::Gate::default();
    chat.prompt(
        "Edit it",
        [Turn::bash("sed -i 2s/.*/two/ app.txt", "Edit"), Turn::say("Edited.").held_by(&gate)],
    );
    let notice: Value = serde_json::from_str(&sandbox.wait_file("../notice")).unwrap();
    assert_eq!(
        notice["url"],
        format!("http://127.0.0.1:{port}/#session={}", text(&notice["sessions"][0]["id"]))
    );
    browser.see(".row button:has(:text-is('Yes'))");

    browser.step("newTab", ());
    browser.step("goto", notice["url"].clone());
    browser.expect(OPEN, "api");
    browser.expect("document.querySelector('.message.agent')?.innerText ?? ''", long_answer());
    browser.expect(
        "document.querySelector('.dock .options').getBoundingClientRect().bottom < innerHeight",
        true,
    );
    inspect(&browser);
    browser.click(".dock button:has(:text-is('Yes'))");
    sandbox.model().on("alpha", [Turn::say("Heard **alpha**.")]);
    browser.step("gone", ".dock");
    reply(&browser, "alpha", "Queue");
    browser.see(".pending .prompt");
    gate.open();
    browser.see(".message strong:text-is('alpha')");
    chat.wait_row("the reply to be read", |row| row["status"] == "idle" && row["unread"] == false);

    browser.click(".tabs a:has-text('Changes')");
    browser.click(".line.added");
    browser.step("type", "Keep the digit");
    browser.click("button:text-is('Add comment')");
    browser.click(&action("Send 1 comment"));
    browser.click(CONFIRM);
    chat.wait_model_hears("Keep the digit");
    browser.step("back", ());
    browser.see("#reply");
    browser.step("back", ());
    browser.expect(OPEN, "");
    browser.assert_no_problems();
}

fn takes_nothing_that_was_not_meant(player: Player, device: Device) {
    let sandbox = player.sandbox().by_keys();
    let chat = Chat::start(&sandbox, player);
    let server = Server::start(&sandbox);
    let browser = page::open(&sandbox, device, &server);
    browser.click(".opener");

    chat.pane.paste("half a thought");
    chat.pane.wait_text("half a thought");
    sandbox.model().on("alpha", [Turn::say("Heard alpha.")]);
    fill(&browser, "#reply", "alpha");
    browser.click(SEND);
    browser.see(".obstacle:has-text('half a thought')");
    browser.see(FAILURE);
    // It looks at both sizes, whatever the device.
    let inspect_once = || (device == Device::Phone).then(|| inspect(&browser));
    inspect_once();
    browser.click("button:text-is('Erase that text')");
    browser.step("gone", FAILURE);
    browser.step("gone", ".obstacle");
    wait_until("the draft to go", || !chat.pane.screen().contains("half a thought"));

    browser.step("withhold", "api/send");
    browser.click(SEND);
    chat.wait_reply("Heard alpha.");
    browser.step("reload", ());
    browser.expect("document.getElementById('reply')?.value", "");
    page::expect_count(&browser, FAILURE, 0);
    assert_eq!(chat.requests(), ["alpha"]);

    chat.prompt("Clean up", [player.guarded_command("touch marker.txt")]);
    let ask = chat.wait_ask("permission");
    page::visit(&browser, "");
    browser.see(".row button:text-is('More…')");
    browser.expect(
        r#"/always|ask again|session/i.test(document.querySelector('.row .options').innerText)"#,
        false,
    );
    browser.click(".row button:text-is('More…')");
    browser.click(".dock .options button >> nth=1");
    browser.see("dialog:has-text('more than this one request')");
    inspect_once();
    assert_eq!(chat.wait_ask("permission"), ask);
    browser.click("button:text-is('Grant it')");
    wait_until("the command to run", || sandbox.project().join("marker.txt").exists());
    browser.assert_no_problems();
}

#[test]
fn a_draft_a_reload_and_a_standing_grant_are_safe_with_codex_on_a_phone() {
    takes_nothing_that_was_not_meant(Player::Other(Agent::Codex), Device::Phone);
}

#[test]
#[ignore = "CI plays a sample"]
fn a_draft_a_reload_and_a_standing_grant_are_safe_with_claude_code_on_a_desktop() {
    takes_nothing_that_was_not_meant(Player::Claude, Device::Desktop);
}

#[test]
fn eight_tabs_all_stay_live_and_act_and_a_late_action_never_runs() {
    let sandbox = Sandbox::new();
    let (server, agent) = (Server::start(&sandbox), agent_in(&sandbox, "api"));
    let browser = Browser::open(&sandbox, Device::Desktop, &server.url);
    for _ in 1..8 {
        browser.see(".row");
        browser.step("newTab", ());
        browser.step("goto", server.url.clone());
    }
    turn(&agent, "Work", "All done.");
    for tab in (0..8).rev() {
        browser.step("tab", tab);
        browser.see("main.live .row:has-text('All done.')");
    }
    let late = [("Holdfast-Deadline", "2020-01-01T00:00:00.000Z")];
    assert_eq!(server.request("POST /api/read", &late, "{}").status, 504);
    assert_eq!(sandbox.holdfast().board().sessions()[0]["unread"], true);
    browser.click(".read");
    sandbox.holdfast().wait_row(agent.process, "read", |row| row["unread"] == false);
}

#[test]
fn after_a_sleep_old_rows_are_not_live_and_the_page_is_installable() {
    let sandbox = Sandbox::new();
    let (server, agent) = (Server::start(&sandbox), agent_in(&sandbox, "api"));
    let browser = Browser::open(&sandbox, Device::Phone, &server.url);
    browser.see("main.live .row");
    browser.step(
        "evaluate",
        "void (navigator.setAppBadge = async (count) => { window.badge = count })",
    );
    server.running.process().signal(holdfast_testkit::Signal::STOP);
    turn(&agent, "Work", "All done.");
    browser.step("evaluate", "void (Date.now = ((now) => () => now() + 3.6e6)(Date.now))");
    browser.see("main.connecting");
    server.running.process().signal(holdfast_testkit::Signal::CONT);
    browser.see("main.live .row:has-text('All done.')");
    browser.expect("window.badge", 1);
    assert_eq!(browser.step("manifest", ()), json!({"errors": [], "display": "standalone"}));
}

#[test]
fn keys_search_and_targets_are_as_the_manual_says() {
    let sandbox = Sandbox::new();
    let (holdfast, server) = (sandbox.holdfast(), Server::start(&sandbox));
    let [api, site] = ["api", "site"].map(|name| agent_in(&sandbox, name));
    turn(&api, "Work", "Done.");
    holdfast.wait_row(api.process, "its reply", |row| row["reply"] == "Done.");
    holdfast.json(&[
        "pr",
        "set",
        "api",
        "acme/api#12",
        "--status",
        "active",
        "--context",
        "Fixing",
    ]);
    site.prompt("Build");
    site.ask_permission("make");
    holdfast.hold_shell("zz");
    let hidden_id = holdfast.board().named("zz").unwrap()["pane"]["id"].clone();
    let browser = Browser::open(&sandbox, Device::Phone, &server.url);
    for device in [Device::Phone, Device::Desktop] {
        browser.start_afresh(device, &server.url);
        browser.see(".row.waiting");
        if device == Device::Phone {
            browser.expect(
                "document.querySelector('.row .pr a').getBoundingClientRect().height >= 43.9",
                true,
            );
        }
        let after = |key: &str, open: &str, focused: &str| {
            browser.step("press", key);
            browser.expect(OPEN, open);
            browser.expect(&format!("document.activeElement.matches('{focused}')"), true);
        };
        after("n", "site", "#title");
        after("r", "site", "#reply");
        after("Escape", "site", "#title");
        after("Escape", "", "[aria-label=site] .opener");
        after("j", "", "[aria-label=api] .opener");
        after("r", "api", "#reply");
        after("Escape", "api", "#title");
        after("]", "site", "#title");
        after("Escape", "", ".opener");
        after("/", "", "#search");
        browser.step("type", &text(&hidden_id)[..8]);
        browser.see("text=Nothing matches");
        after("Escape", "", "#list");
        browser.expect("document.querySelectorAll('.row').length", 3);
        browser.step("goto", format!("http://{}/#session=nobody", server.address));
        browser.see("text=No session on the board has this address");
    }
}
