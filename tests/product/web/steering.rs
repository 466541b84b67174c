//! A day's steering from the page alone.

use holdfast_testkit::matrix::Player;
use holdfast_testkit::{Agent, Browser, Device, Turn};

use super::Server;
use crate::chat::{Chat, long_answer};

fn is_steered_from_the_page(player: Player, device: Device) {
    let sandbox = player.sandbox();
    let chat = Chat::start(&sandbox, player);
    let server = Server::start(&sandbox);
    let browser = Browser::open(&sandbox, device, &server.url);
    let reply = |words: &str, button: &str, answer: &str| {
        sandbox.model().on(words, [Turn::say(answer)]);
        browser.click("#reply");
        browser.step("type", words);
        browser.click(&format!(".reply button:text-is('{button}')"));
        browser.expect("document.getElementById('reply').value", "");
    };
    browser.click(".opener");
    reply("Explain it", "Send", &long_answer());
    browser.expect("document.querySelector('.message.agent')?.innerText ?? ''", long_answer());

    let gate = chat.begin_turn("Take a while");
    reply("alpha", "Queue", "Heard <b>alpha</b> [here](javascript:alert(1)).");
    reply("bravo", "Queue", "Heard **bravo**.");
    browser.expect("document.querySelectorAll('.queue li').length", 2);
    gate.open();
    browser.see(".message strong:text-is('bravo')");
    browser.see(".message:has-text('Heard <b>alpha</b> here.')");
    browser.expect("document.querySelectorAll('.message b, .message a').length", 0);
    assert_eq!(chat.requests()[2..], ["alpha", "bravo"]);

    let _never_opened = chat.begin_turn("Take for ever");
    reply("charlie", "Queue", "Heard charlie.");
    browser.click("button:text-is('Interrupt')");
    browser.click(".queue button:text-is('Retry')");
    chat.wait_reply("Heard charlie.");

    chat.prompt("Clean up", [player.guarded_command("touch marker.txt")]);
    chat.wait_ask("permission");
    browser.see(".detail .ask button:has-text('Yes')");
    browser.click("#words");
    browser.step("type", "Leave it alone");
    browser.click("button:text-is('Refuse and instruct')");
    chat.wait_model_hears("Leave it alone");
    assert!(!sandbox.project().join("marker.txt").exists());

    chat.open_menu();
    browser.click(".detail button:text-is('Close dialog')");
    chat.wait_row("no menu", |row| row["status"] == "idle");
    browser.assert_no_problems();
}

#[test]
fn claude_code_is_steered_from_a_phone() {
    is_steered_from_the_page(Player::Claude, Device::Phone);
}

#[test]
fn codex_is_steered_from_a_desktop_browser() {
    is_steered_from_the_page(Player::Other(Agent::Codex), Device::Desktop);
}

#[test]
fn an_ended_conversation_is_found_read_and_resumed_from_the_page() {
    let sandbox = Player::Claude.sandbox();
    let chat = Chat::start(&sandbox, Player::Claude);
    chat.prompt("Name a fruit", [Turn::say("A quince.")]);
    chat.wait_reply("A quince.");
    chat.run(&["kill", "api"]);
    let server = Server::start(&sandbox);
    let browser = Browser::open(&sandbox, Device::Phone, &server.url);

    browser.click("button:text-is('History')");
    browser.click(".past:has-text('A quince.')");
    browser.see(".message:has-text('Name a fruit')");
    browser.click("button:text-is('Resume')");
    let row = chat.wait_reply("A quince.");
    assert_eq!(row["pane"]["kind"], "held");
    browser.click("button:text-is('Sleep')");
    chat.wait_row("sleep", |row| row["asleep"] == true);
    browser.assert_no_problems();
}

#[test]
fn a_task_is_started_reviewed_and_finished_from_a_phone() {
    let sandbox = Player::Claude.sandbox();
    crate::toy::commit_first(&sandbox);
    sandbox.install("claude", holdfast_testkit::claude_binary());
    sandbox.model().on("Fix the login", [Turn::say("Fixed.")]);
    let server = Server::start(&sandbox);
    let browser = Browser::open(&sandbox, Device::Phone, &server.url);
    let fill = |field: &str, words: &str| {
        browser.click(field);
        browser.step("type", words);
    };

    browser.click(".tools button:text-is('Start')");
    fill("#task", "Fix the login");
    fill("[name=folder]", "~/project");
    browser.click(".start .primary");
    browser.see(".message:has-text('Fixed.')");
    let task = sandbox.home().join("project.worktrees/fix-the-login");
    sandbox.shell(
        &task,
        "git checkout -qb '<b>x</b>'; echo '<img src=x onerror=alert(1)>' >'<i>.txt'",
    );
    browser.click("button:text-is('Show the diff')");
    browser.click(".line.added:has-text('<img src=x')");
    fill("#comment", "Delete <u>this</u>");
    browser.click("button:text-is('Keep')");
    browser.see("#changes:has-text('<b>x</b>')");
    browser.expect("document.querySelectorAll('main :is(b, i, u, img)').length", 0);
    sandbox.model().on("Delete <u>this</u>", [Turn::say("Deleted.")]);
    browser.click("button:text-is('Send 1 comment')");
    browser.see(".message:has-text('<i>.txt:1')");
    browser.see(".message:has-text('Deleted.')");
    sandbox.holdfast().wait_board("the turn and its prompt to be done", |board| {
        board.sessions().iter().all(|row| row["status"] == "idle" && row["queued"] == 0)
    });

    browser.click("button:text-is('Finish…')");
    browser.see("text=untracked files");
    sandbox.shell(&task, "rm '<i>.txt'");
    browser.click("button:text-is('Finish…')");
    browser.click("button:text-is('Finish it')");
    holdfast_testkit::wait_until("the worktree to go", || !task.exists());
}
