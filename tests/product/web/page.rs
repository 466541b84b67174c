//! Steps and selectors that the tests of the page share.

use holdfast_testkit::{Browser, Device, Sandbox, json};

use super::Server;
use crate::support::text;
use crate::toy::wait_row;

pub const SESSION_MENU: &str = "[aria-label='Session menu']";
pub const SEND: &str = ".composer .send";
pub const CONFIRM: &str = "dialog .primary";
pub const FAILURE: &str = ".notice.failed";
/// The name of the session that is open.
pub const OPEN: &str = "document.querySelector('.heading #title strong')?.textContent ?? ''";

/// Opens the board, in a browser whose clicks do not wait for the page to settle.
#[track_caller]
pub fn open(sandbox: &Sandbox, device: Device, server: &Server) -> Browser {
    let browser = Browser::open(sandbox, device, &server.url);
    browser.step("skipPauses", ());
    browser.see("main.live");
    browser
}

/// The address of a session's screen, such as `changes`. The conversation's is the empty one.
#[track_caller]
pub fn address(sandbox: &Sandbox, session: &str, view: &str) -> String {
    let row = wait_row(sandbox, session, "its row", |row| row["id"].is_string());
    let id = text(&row["id"]).bytes().map(|byte| format!("%{byte:02X}")).collect::<String>();
    format!("#session={id}{}{view}", if view.is_empty() { "" } else { "&view=" })
}

/// Opens an address afresh from the list, with no notice left on show.
#[track_caller]
pub fn visit(browser: &Browser, address: &str) {
    let script = format!(
        "Promise.all([import('/core/address.js'), import('/core/notices.js')]).then(([{{ go, replace }}, notices]) => \
         {{ replace(''); go({}); notices.closeNotice() }})",
        json!(address)
    );
    browser.step("evaluate", script);
}

/// A menu's item.
pub fn item(label: &str) -> String {
    format!("dialog .item:has-text('{label}')")
}

/// One of the buttons under a diff.
pub fn action(label: &str) -> String {
    format!(".actions button:has-text('{label}')")
}

#[track_caller]
pub fn fill(browser: &Browser, field: &str, words: &str) {
    browser.step("fill", json!([field, words]));
}

/// Types key by key, where `fill` sets the whole text at once.
#[track_caller]
pub fn type_in(browser: &Browser, field: &str, words: &str) {
    browser.click(field);
    browser.step("type", words);
}

/// Sends what the reply box's button offers, and waits until the box is empty again.
#[track_caller]
pub fn reply(browser: &Browser, words: &str, button: &str) {
    fill(browser, "#reply", words);
    browser.click(&format!("{SEND}:is([aria-label={button}], :text-is('{button}'))"));
    browser.expect("document.getElementById('reply').value", "");
}

#[track_caller]
pub fn expect_count(browser: &Browser, selector: &str, count: usize) {
    browser.expect(&format!("document.querySelectorAll({}).length", json!(selector)), count);
}

/// Asserts that nothing overflows sideways and that axe-core passes, at both sizes.
#[track_caller]
pub fn inspect(browser: &Browser) {
    assert_eq!(browser.step("flaws", ()), json!([]));
}

/// Leaves screenshots of the screen, in light and in dark.
#[track_caller]
pub fn photograph(browser: &Browser, name: &str) {
    browser.step("screenshots", format!("{}/web/{name}", env!("CARGO_TARGET_TMPDIR")));
}
