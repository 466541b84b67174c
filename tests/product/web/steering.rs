//! A day's steering from the page alone.

use holdfast_testkit::matrix::Player;
use holdfast_testkit::{Agent, Device, Turn};

use super::Server;
use super::page::{self, SESSION_MENU, expect_count, fill, item};
use crate::chat::{Chat, long_answer};

fn is_steered_from_the_page(player: Player, device: Device) {
    let sandbox = player.sandbox();
    let chat = Chat::start(&sandbox, player);
    let server = Server::start(&sandbox);
    let browser = page::open(&sandbox, device, &server);
    let reply = |words: &str, button: &str, answer: &str| {
        sandbox.model().on(words, [Turn::say(answer)]);
        page::reply(&browser, words, button);
    };
    browser.click(".opener");
    reply("Explain it", "Send", &long_answer());
    browser.expect("document.querySelector('.message.agent')?.innerText ?? ''", long_answer());

    let gate = chat.begin_turn("Take a while");
    reply("alpha", "Queue", "Heard <b>alpha</b> [here](javascript:alert(1)).");
    reply("bravo", "Queue", "Heard **bravo**.");
    expect_count(&browser, ".pending .prompt", 2);
    gate.open();
    browser.see(".message strong:text-is('bravo')");
    browser.see(".message:has-text('Heard <b>alpha</b> here.')");
    browser.expect("document.querySelectorAll('.message b, .message a').length", 0);
    assert_eq!(chat.requests()[2..], ["alpha", "bravo"]);

    let _never_opened = chat.begin_turn("Take for ever");
    reply("charlie", "Queue", "Heard charlie.");
    browser.click("[aria-label=Interrupt]");
    browser.click(".prompt button:text-is('Retry')");
    chat.wait_reply("Heard charlie.");

    chat.prompt("Clean up", [player.guarded_command("touch marker.txt")]);
    chat.wait_ask("permission");
    browser.see(".dock button:has-text('Yes')");
    page::reply(&browser, "Leave it alone", "Refuse");
    chat.wait_model_hears("Leave it alone");
    assert!(!sandbox.project().join("marker.txt").exists());

    chat.open_menu();
    browser.click(".dock .ask.dialog [aria-label='Close its dialog']");
    chat.wait_row("no menu", |row| row["status"] == "idle");
    browser.assert_no_problems();
}

#[test]
fn claude_code_is_steered_from_a_phone() {
    is_steered_from_the_page(Player::Claude, Device::Phone);
}

#[test]
#[ignore = "CI plays a sample"]
fn codex_is_steered_from_a_desktop_browser() {
    is_steered_from_the_page(Player::Other(Agent::Codex), Device::Desktop);
}

#[test]
fn an_ended_conversation_is_found_read_and_resumed_from_the_page() {
    let sandbox = crate::toy::install_in(Player::Claude.sandbox());
    let chat = Chat::start(&sandbox, Player::Claude);
    chat.prompt("Name a fruit", [Turn::say("A quince.")]);
    chat.wait_reply("A quince.");
    chat.run(&["kill", "api"]);
    let server = Server::start(&sandbox);
    let browser = page::open(&sandbox, Device::Phone, &server);

    browser.click("[aria-label=Menu]");
    browser.click(&item("History"));
    browser.click(".past:has-text('A quince.')");
    browser.see(".message:has-text('Name a fruit')");
    browser.click("button:text-is('Resume it to reply')");
    let row = chat.wait_reply("A quince.");
    assert_eq!(row["pane"]["kind"], "held");
    browser.click(SESSION_MENU);
    browser.click(&item("Sleep"));
    chat.wait_row("sleep", |row| row["asleep"] == true);
    let says_that_a_reply_wakes_it = |state: &str| {
        fill(&browser, "#reply", "Go on");
        browser.see(&format!(".hint:has-text('{state}. A reply wakes it.')"));
        expect_count(&browser, ".hint button", 0);
    };
    says_that_a_reply_wakes_it("It is asleep");

    chat.run(&["start", "--agent", "toy", "--worktree", "--name", "task"]);
    chat.run(&["kill", "task"]);
    crate::toy::wait_row(&sandbox, "task", "a stopped task", |row| row["stopped"] == true);
    page::visit(&browser, "#session=task");
    browser.expect(page::OPEN, "task");
    says_that_a_reply_wakes_it("Its agent has ended");
    browser.assert_no_problems();
}
