//! Every screen and sheet, full of markup and long words: the markup stays text, nothing overflows, and axe-core passes.

use holdfast_testkit::{Browser, Device, GitHub, Worker, json};

use super::page::{self, SESSION_MENU, action, address, fill, item, visit};
use super::{Server, entitle};
use crate::feedback::set;
use crate::support::{agent_in, text, turn};
use crate::toy::{self, wait_row};

const MARKUP: &str = "<img src=x onerror=window.ran=1><script>window.ran=1</script>";
const FILE: &str = "<img src=x onerror=window.ran=1>.txt";
/// What the markup would have made.
const MADE: &str = "body :is(img[onerror], script, b, [href^='javascript' i])";

/// Waits for each of these, and gives what is wrong with the page.
#[track_caller]
fn flaws(browser: &Browser, shown: &[String]) -> Vec<String> {
    shown.iter().for_each(|selector| browser.see(selector));
    page::expect_count(browser, MADE, 0);
    let found = browser.step("flaws", ());
    found.as_array().unwrap().iter().map(|flaw| format!("{}: {}", shown[0], text(flaw))).collect()
}

/// An element that shows the markup as text.
fn marked(selector: &str) -> String {
    format!("{selector}:has-text('<img src=x onerror=window.ran=1>')")
}

fn sheet(title: &str) -> String {
    format!("#sheet-title:has-text('{title}')")
}

#[test]
fn every_screen_and_sheet_fits_passes_axe_and_shows_markup_as_text() {
    let sandbox = toy::install_in(GitHub::sandbox());
    let holdfast = sandbox.holdfast();
    let ugly = format!("{MARKUP} {}", "unbroken".repeat(12));
    let prs = json!([{"number": 12, "title": ugly, "checks": {"tests": "FAILURE"}}]);
    let _github = GitHub::start(&sandbox, "", prs);
    sandbox.shell(toy::start(&sandbox, "task"), "echo work >new.txt");
    toy::start(&sandbox, "spare");
    let ended = agent_in(&sandbox, "ended");
    turn(&ended, &ugly, &ugly);
    let worker = Worker::start(&sandbox, "api");
    worker.begin(&format!("Show\n\ndata: {ugly}"));
    sandbox.shell(sandbox.project(), &format!("echo '{ugly}' >'{FILE}'"));
    worker.agent.finish(&format!(
        "See {ugly}\n\n[here](javascript:window.ran=1) <javascript:window.ran=1> ![a](javascript:1)\n\n\
         [A link](https://a.test/)\n\n```js\nconst a = '{ugly}'; // so\n```\n\n| a | b |\n|-|-|\n| {ugly} | 2 |"
    ));
    entitle(&worker.agent, &ugly);
    wait_row(&sandbox, "api", "its reply", |row| row["status"] == "idle");
    set(&sandbox, "api", "acme/api#12", "active");
    holdfast.run(&["review", "api", "--comment", &format!("{FILE}:1"), &ugly]).exits(0);
    let mut asking = agent_in(&sandbox, "<b>asks");
    // An undo is refused while another agent is at work in the checkout.
    asking.move_to(&sandbox.home());
    asking.prompt("Build");
    asking.ask_permission(&ugly);
    holdfast.wait_status(asking.process, "waiting");
    holdfast.json(&["send", "<b>asks", &ugly, "--queue"]);
    ended.process.kill();
    holdfast.wait_board("one to end", |board| board.row(ended.process).is_none());

    let server = Server::start(&sandbox);
    let browser = page::open(&sandbox, Device::Phone, &server);
    visit(&browser, &address(&sandbox, "api", ""));
    fill(&browser, "#reply", &ugly);
    let of = |name, view| address(&sandbox, name, view);
    let (chat, changes, list) = (of("api", ""), of("api", "changes"), String::new());
    let menu = |label| vec![SESSION_MENU.to_owned(), item(label)];
    let click = |selector: &str| vec![selector.to_owned()];
    let stops = [
        (&list, vec![], [".row .title", ".row .ask", ".row .pr-title"].map(marked).to_vec()),
        (&list, click("[aria-label=Menu]"), vec![item("History")]),
        (
            &of("<b>asks", ""),
            vec![],
            vec![marked(".dock .ask"), marked(".prompt"), "#title:has-text('<b>asks')".into()],
        ),
        (
            &chat,
            vec![],
            ["#title", ".message.user", ".message p", ".code", "td"].map(marked).to_vec(),
        ),
        (&chat, click(SESSION_MENU), vec![item("Rename")]),
        (&chat, menu("Rename"), vec![sheet("Rename")]),
        (&chat, menu("to others"), vec![marked("dialog .output")]),
        (&chat, menu("Hand over"), vec!["dialog select".into()]),
        (&chat, vec![SESSION_MENU.into(), "dialog .item.danger".into()], vec![sheet("End api")]),
        (&chat, menu("Details"), vec![marked(".details dd")]),
        (&chat, menu("Pull requests"), vec![marked(".card .pr-title")]),
        (&of("api", "prs"), click("#add-pr"), vec![sheet("Pull request")]),
        (&changes, click(".line.added"), [".file .name", ".line", ".comment"].map(marked).to_vec()),
        (&changes, click("[aria-label='List of files']"), vec![marked("dialog .item")]),
        (&changes, click("[aria-label='Find in the changes']"), vec!["#diff-search".into()]),
        (&changes, click(".scopes button"), vec!["dialog .turn".into()]),
        (&changes, vec![action("Send")], vec![marked("dialog .output")]),
        (&changes, vec![action("Undo")], vec![marked("dialog p")]),
        (&of("task", "changes"), vec![action("Land")], vec![sheet("Land task")]),
        (&of("spare", ""), menu("Finish"), vec![sheet("Finish spare")]),
        (&"#history=img".into(), vec![], vec![marked(".past")]),
        (&format!("#conversation={}", ended.conversation), vec![], vec![marked(".message")]),
        (&"#usage".into(), vec![], vec![".plot".into()]),
        (&"#session=nobody".into(), vec![], vec!["text=No session on the board".into()]),
        (&list, click("button[aria-label=Search]"), vec!["#search".into()]),
    ];
    let mut found = Vec::new();
    for (address, way, shown) in stops {
        visit(&browser, address);
        way.iter().for_each(|selector| browser.click(selector));
        found.extend(flaws(&browser, &shown));
    }
    browser.step("press", "Escape");
    browser.step("press", "?");
    found.extend(flaws(&browser, &[sheet("Keys")]));
    assert_eq!(found, [] as [String; 0]);

    browser.expect("'ran' in window", false);
    // The service publishes no such address, so the page's own check is given one directly.
    let links = "import('/session/prs.js').then(({ prLink }) => ['javascript:1', 'https://a.test/']\
        .map((url) => prLink({ url }).children[0].props.href ?? null))";
    browser.expect(links, json!([null, "https://a.test/"]));
    browser.assert_no_problems();
}
