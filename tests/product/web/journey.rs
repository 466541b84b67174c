//! A task from its start to its landing, from the page alone, with real Claude Code.

use holdfast_testkit::{Browser, Device, Sandbox, Turn, claude_binary, json};

use super::Server;
use super::page::{inspect, photograph, type_in};
use crate::support::has_replied;
use crate::toy::{self, wait_row};

const SETTINGS: &str = "[start]\nin = 'held'\n[land]\ncheck = 'grep -q Two app.txt'\n";
const ADDED: &str =
    "[...document.querySelectorAll('.line.added code')].map((one) => one.textContent)";

fn comment(browser: &Browser, line: &str, words: &str) {
    browser.click(&format!(".line.added:has(code:text-is('{line}'))"));
    browser.step("type", words);
}

fn send_review(browser: &Browser) {
    browser.click("button:text-is('Add comment')");
    browser.click("button:text-is('Send 1 comment')");
    browser.click("dialog button:text-is('Send')");
}

fn starts_reviews_twice_undoes_and_lands(device: Device) {
    let sandbox = Sandbox::new();
    toy::commit_first(&sandbox);
    sandbox.configure(SETTINGS);
    sandbox.install("claude", claude_binary());
    let allowing = json!({"permissions": {"defaultMode": "default", "allow": ["Bash"]}});
    sandbox.shell(sandbox.home(), &format!("echo '{allowing}' >.claude/settings.json"));
    for (marker, command, reply) in [
        ("Spell them", "sed -i '2s/.*/two/; 18s/.*/eighteen/' app.txt", "Spelled."),
        ("Use a capital", "sed -i 2s/two/Two/ app.txt", "Capitalised."),
        ("Shout it", "sed -i 2s/Two/TWO/ app.txt; rm .gitignore", "Shouted."),
    ] {
        sandbox.model().on(marker, [Turn::bash(command, "Edit it"), Turn::say(reply)]);
    }
    let wait_reply = |reply: &str| {
        wait_row(&sandbox, "spell-them", reply, |row| has_replied(row, reply));
    };
    let server = Server::start(&sandbox);
    let browser = Browser::open(&sandbox, device, &server.url);
    let look = |screen: &str| {
        // An inspection is at both sizes.
        if device == Device::Phone {
            inspect(&browser);
        }
        photograph(&browser, &format!("journey-{screen}-{device:?}"));
    };

    browser.click("a[href='#start']");
    type_in(&browser, "#start-task", "Spell them");
    type_in(&browser, "#start-folder", "~/project");
    browser.see("#start-base:has-text('main')");
    browser.click("#start-button");
    browser.see(".message.agent:has-text('Spelled.')");
    wait_reply("Spelled.");

    browser.click(".tabs a:has-text('Changes')");
    browser.expect(ADDED, json!(["two", "eighteen"]));
    comment(&browser, "two", "Use a capital");
    browser.step("reload", ());
    send_review(&browser);
    wait_reply("Capitalised.");

    // The second round has only what is new, with the first one's comment at its line.
    browser.expect(ADDED, json!(["Two"]));
    browser.see(".chunk .comment:has-text('sent, line changed'):has-text('Use a capital')");
    look("second-round");
    comment(&browser, "Two", "Shout it");
    send_review(&browser);
    wait_reply("Shouted.");
    browser.expect(ADDED, json!(["TWO"]));

    browser.click(".action:has-text('Land')");
    type_in(&browser, "dialog textarea", "Spell two numbers");
    browser.click("dialog .primary");
    browser.see(".notice.failed button:text-is('Ask the agent')");
    browser.step("reload", ());
    browser.see(".notice.failed:has-text('has not landed')");
    look("failed-check");

    // A land that fails has committed the turn, so its undo is a change on top of that commit.
    browser.click(".action:has-text('Undo')");
    browser.see("dialog:has-text('turn 3'):has-text('.gitignore')");
    browser.click("dialog .danger");
    browser.see(".notice button:text-is('Redo')");
    browser.click(".tabs a:has-text('Chat')");
    browser.see(".undone:has-text('taken back')");
    browser.expect("document.querySelectorAll('.message.tool').length", 3);
    browser.click(".tabs a:has-text('Changes')");
    browser.click(".scopes a:text-is('All')");
    browser.expect(ADDED, json!(["Two", "eighteen"]));
    wait_row(&sandbox, "spell-them", "its one file", |row| row["git"]["files"] == 1);
    browser.see(".tabs a:has-text('Changes') .tag:text-is('1')");

    browser.click(".action:has-text('Land')");
    browser.expect("document.querySelector('dialog textarea').value", "Spell two numbers");
    browser.click("dialog label:has-text('Squash')");
    browser.click("dialog .primary");
    browser.see(".list .notice:has-text('on main')");
    browser.expect("location.hash", "");
    let landed =
        sandbox.shell(sandbox.project(), "git log --format=%s; sed -n '2p;18p' app.txt; ls -A");
    assert_eq!(
        landed.lines().collect::<Vec<_>>(),
        ["Spell two numbers", "First", "Two", "eighteen", ".git", ".gitignore", "app.txt"]
    );
    browser.assert_no_problems();
}

#[test]
fn a_task_is_started_reviewed_twice_undone_and_landed_on_a_phone() {
    starts_reviews_twice_undoes_and_lands(Device::Phone);
}

#[test]
#[ignore = "CI plays this on a phone"]
fn a_task_is_started_reviewed_twice_undone_and_landed_on_a_desktop() {
    starts_reviews_twice_undoes_and_lands(Device::Desktop);
}
