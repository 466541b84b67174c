//! What a conversation, History and Usage show on a phone.

use std::fs;

use holdfast_testkit::{Device, Sandbox, json};

use super::Server;
use super::page::{self, OPEN, expect_count, fill, visit};
use crate::support::{agent_in, text, turn};

/// Whether the conversation's last message ends with this word, and ends in view.
fn ends_in_view(word: &str) -> String {
    format!(
        "(() => {{ const last = [...document.querySelectorAll('.message')].at(-1);\
         const [own, frame] = [last, document.getElementById('conversation')].map((one) => one?.getBoundingClientRect());\
         return Boolean(last?.innerText.trim().endsWith('{word}')) && own.bottom <= frame.bottom && own.bottom > frame.top }})()"
    )
}

/// The words in a table's cells that are drawn on more than one line.
const BROKEN_WORDS: &str = r"[...document.querySelectorAll('td, th')].flatMap((cell) =>
    [...cell.textContent.matchAll(/\S+/g)].filter(({ 0: word, index }) => {
        const range = new Range();
        range.setStart(cell.firstChild, index);
        range.setEnd(cell.firstChild, index + word.length);
        return range.getClientRects().length > 1;
    }).map(([word]) => word))";

#[test]
fn a_conversation_follows_its_answers_and_draws_a_table_and_a_plan() {
    let sandbox = Sandbox::new();
    let (server, agent) = (Server::start(&sandbox), agent_in(&sandbox, "api"));
    let answer = |word: &str| turn(&agent, "Go on", &format!("{}{word}", "A line.\n\n".repeat(20)));
    sandbox.holdfast().wait_status(agent.process, "idle");
    let browser = page::open(&sandbox, Device::Phone, &server);
    browser.step("goto", format!("http://{}/#session=api", server.address));
    browser.expect(OPEN, "api");
    for word in ["one", "two", "three"] {
        answer(word);
        browser.expect(&ends_in_view(word), true);
    }

    let scroll_up = || {
        browser.step("evaluate", "document.getElementById('conversation').scrollTo(0, 0)");
        browser.see("[aria-label='Newest message']");
    };
    scroll_up();
    answer("four");
    browser.see(".message:has-text('four')");
    browser.expect("document.getElementById('conversation').scrollTop", 0);
    browser.click("[aria-label='New messages']");
    browser.expect(&ends_in_view("four"), true);
    expect_count(&browser, ".jump button", 0);

    scroll_up();
    browser.step("back", ());
    browser.expect(OPEN, "");
    browser.click(".opener");
    browser.expect(&ends_in_view("four"), true);

    let table = "| Endpoint | Requests | Errors | Median | Slowest | Owner | Remark |\n|-|-|-|-|-|-|-|\n\
        | authentication | 1204 | 17 | 1,380.25 | 98765 | infrastructure | Mostly fine since Tuesday |";
    turn(&agent, "Tabulate", table);
    expect_count(&browser, "td", 7);
    browser.expect(BROKEN_WORDS, json!([]));
    browser.expect("document.getElementById('conversation').scrollWidth", 390);

    agent.prompt("Plan it");
    let plan = "# The plan\n\n1. Read **all** of it\n2. Run `make`";
    let call = json!({ "type": "tool_use", "id": "toolu_1", "name": "ExitPlanMode", "input": { "plan": plan } });
    let message =
        json!({ "id": "msg_1", "role": "assistant", "content": [call], "stop_reason": "tool_use" });
    agent.append(agent.line(json!({ "type": "assistant", "message": message })));
    agent.set_status("waiting");
    for part in ["h3:text-is('The plan')", "strong:text-is('all')", "code:text-is('make')"] {
        browser.see(&format!(".asked {part}"));
    }
    browser.assert_no_problems();
}

#[test]
fn history_gives_more_and_marks_the_match_and_usage_has_the_services_days() {
    // This zone is 26 hours ahead of the phone's, so their dates always differ.
    let sandbox = Sandbox::builder().env("TZ", "AAA-14").build();
    let folder = sandbox.home().join(".claude/projects/p");
    fs::create_dir_all(&folder).unwrap();
    for number in 0..35 {
        let id = format!("00000000-0000-4000-8000-{number:012}");
        let line = |kind: &str, message| json!({"type": kind, "sessionId": id, "cwd": sandbox.project(), "timestamp": jiff::Timestamp::now().to_string(), "message": message});
        let request = if number == 7 { "Pick a Quince today" } else { "Do the usual" };
        let asked = line("user", json!({"role": "user", "content": request}));
        let said = line(
            "assistant",
            json!({"id": id, "role": "assistant", "content": [{"type": "text", "text": "Done."}], "usage": {"output_tokens": 10}}),
        );
        fs::write(folder.join(format!("{id}.jsonl")), format!("{asked}\n{said}\n")).unwrap();
    }
    let server = Server::start(&sandbox);
    let browser = page::open(&sandbox, Device::Phone, &server);
    browser.step("zone", "Etc/GMT+12");
    browser.step("atEachLoad", "Date.now = ((now) => () => now() - 864e5)(Date.now)");
    browser.step("reload", ());

    visit(&browser, "#history");
    expect_count(&browser, ".past", 30);
    browser.click("button:text-is('Show more')");
    expect_count(&browser, ".past", 35);
    expect_count(&browser, "#results .more", 0);
    fill(&browser, "#past-search", "quince");
    expect_count(&browser, ".past", 1);
    browser.see(".past mark:text-is('Quince')");

    visit(&browser, "#usage");
    browser.see("h3:text-is('350 tokens in 30 days')");
    let report = server.reply("GET /api/usage", json!(0));
    let today = text(&report["today"]).parse::<jiff::civil::Date>().unwrap();
    assert_ne!(browser.step("evaluate", "new Date().getDate()"), today.day());
    let shown = format!("{} 350 tokens", today.strftime("%a, %b %-d"));
    browser.expect("document.querySelector('.day').textContent", shown);
    browser.expect("document.querySelector('.plot .chosen .part-output').offsetHeight > 50", true);
    browser.assert_no_problems();
}
