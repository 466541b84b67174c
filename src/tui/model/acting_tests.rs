//! Answering, replying and correcting from the board.

use holdfast_protocol::board::Change;
use holdfast_protocol::operations::{Answer, SetPr};
use holdfast_protocol::prs::PrStatus;
use holdfast_protocol::steering::{Answered, Choice, Delivery, Response};
use ratatui::crossterm::event::KeyCode::{Char, Down, Enter, Esc, Left, PageDown, Right, Tab};
use ratatui::crossterm::event::{Event as Input, KeyEvent, KeyModifiers};

use super::*;
use crate::client::steering::Worded;
use crate::tui::fixtures::{Rig, classified, id};
use crate::tui::sheet::Intent;

/// On `api`'s permission, which has been there for a second.
fn board() -> Rig {
    let mut rig = Rig::new(classified(), 60, 16);
    rig.pass(1_000);
    rig
}

fn acts(rig: &mut Rig) -> Vec<(SessionId, Intent)> {
    let act = |effect| if let Effect::Act(id, action) = effect { Some((id, action)) } else { None };
    rig.effects().into_iter().filter_map(act).collect()
}

fn answer(name: &str, ask: &str, choice: &str) -> [(SessionId, Intent); 1] {
    let choice = Choice::Positions(choice.split(',').map(|one| one.parse().unwrap()).collect());
    [(
        id(name),
        Intent::Answer(Answer {
            ask: ask.into(),
            response: Response::Choose { choice, allow_cut: false },
        }),
    )]
}

fn send(text: &str, now: bool) -> [(SessionId, Intent); 1] {
    [(id("docs"), Intent::Send { text: text.into(), now })]
}

fn answered(label: &str) -> Acted {
    let answer = Answer { ask: String::new(), response: Response::Cancel };
    let message = answer
        .sentence("api", &Answered { label: label.into(), confirmed: true, note: None })
        .unwrap();
    Acted::Done { went_well: true, message }
}

fn control(letter: char) -> Event {
    Event::Input(Input::Key(KeyEvent::new(Char(letter), KeyModifiers::CONTROL)))
}

fn paste(text: &str) -> Event {
    Event::Input(Input::Paste(text.into()))
}

fn replace_ask(row: &mut Session) {
    let ask = row.ask.as_mut().unwrap();
    (ask.id, ask.text) = ("next".into(), "Bash: git push --force".into());
}

#[test]
fn an_answer_names_the_ask_on_the_screen_and_is_sent_once() {
    let mut rig = board();
    rig.keys("a").line_with(&["2. Yes, always"]);
    assert_eq!(acts(rig.keys("93").keys("1").press(Enter)), answer("api", "api-ask", "3"));
    let answered = answered("No");
    rig.send(Event::Acted(id("api"), Ok(answered))).line_with(&["answered api: No"]);
    assert!(rig.model.acting.sheet.is_none());
}

#[test]
fn a_number_in_the_list_only_proposes_its_option() {
    let mut rig = board();
    rig.keys("4").line_with(&["api offers 3 options"]);
    assert_eq!(acts(rig.keys("2")), []);
    assert_eq!(acts(rig.press(Enter)), answer("api", "api-ask", "2"));
}

#[test]
fn an_ask_replaced_under_an_open_sheet_gets_no_answer() {
    let mut rig = board();
    rig.keys("a").edit("api", replace_ask).pass(5_000).keys("1").press(Enter);
    rig.line_with(&["answered or replaced"]);
    assert_eq!(acts(&mut rig), []);
    assert_eq!(acts(rig.press(Esc).keys("a").pass(500).keys("1")), answer("api", "next", "1"));
}

#[test]
fn an_ask_that_comes_under_the_finger_is_not_answered_until_it_could_be_read() {
    let mut rig = board();
    assert_eq!(acts(rig.edit("api", replace_ask).pass(499).keys("a1")), []);
    rig.line_with(&["only just appeared"]);

    let mut rig = board();
    assert_eq!(acts(rig.change(Change::Removed { id: id("api") }).keys("a1")), []);
    assert_eq!(acts(rig.pass(500).keys("1")), answer("billing", "billing-ask", "1"));
}

#[test]
fn a_held_key_does_not_answer_the_next_ask() {
    let mut rig = board();
    assert_eq!(acts(rig.keys("11")), answer("api", "api-ask", "1"));
    let answered = answered("Yes");
    rig.edit("api", replace_ask).send(Event::Acted(id("api"), Ok(answered)));
    for _ in 0..40 {
        assert_eq!(acts(rig.pass(50).keys("1")), []);
    }
}

#[test]
fn an_ask_that_was_never_drawn_is_not_answered() {
    let mut model = board().model;
    let mut row = model.selected().unwrap().clone();
    replace_ask(&mut row);
    let change = Change::Session { session: row.into() };
    model.update(Event::Feed(Update::Changed { revision: 1, change }), model.now);
    let later = model.now + SignedDuration::from_secs(5);
    for key in "a1".chars() {
        assert_eq!(model.update(Event::Input(Input::Key(Char(key).into())), later), None);
    }
}

#[test]
fn a_sheet_stays_with_its_session_when_rows_move_or_it_ends() {
    let mut rig = board();
    rig.keys("a").edit("billing", |row| row.since = Timestamp::UNIX_EPOCH);
    assert_eq!(acts(rig.keys("1")), answer("api", "api-ask", "1"));

    let mut rig = board();
    rig.keys("rhi").change(Change::Removed { id: id("api") }).pass(1_000).keys("q").press(Enter);
    assert_eq!((acts(&mut rig), rig.selected()), (vec![], "billing"));
    assert!(rig.line_with(&["> hiq"]) < rig.line_with(&["has left the board"]));
}

#[test]
fn several_options_are_ticked_and_sent_together() {
    let mut rig = board();
    rig.edit("api", |row| row.ask.as_mut().unwrap().multiple = true).pass(500);
    rig.keys("a").press(Enter).line_with(&["tick at least one"]);
    rig.keys("321 ").keys("2k ").line_with(&["3. [x] No"]);
    assert_eq!(acts(rig.press(Enter)), answer("api", "api-ask", "1,3"));
}

#[test]
fn ticked_boxes_go_with_the_users_own_words() {
    let mut rig = board();
    rig.edit("api", |row| row.ask.as_mut().unwrap().multiple = true).pass(500);
    let response =
        Response::ChooseAndAdd { choice: Choice::Positions(vec![2]), words: "mine".into() };
    let both = Intent::Answer(Answer { ask: "api-ask".into(), response });
    assert_eq!(acts(rig.keys("a2rmine").press(Enter)), [(id("api"), both)]);
}

#[test]
fn a_long_plan_scrolls_above_its_options() {
    let mut rig = board();
    let plan: String = (1..=20).map(|step| format!("step {step}.\n")).collect();
    rig.edit("api", |row| row.ask.as_mut().unwrap().text = plan).keys("a").pass(0);
    rig.line_with(&["PgDn read on"]);
    assert!(
        rig.press(PageDown).press(PageDown).line_with(&["step 20."]) < rig.line_with(&["3. No"])
    );
}

#[test]
fn a_refused_reply_is_kept_with_the_whole_reason_and_can_go_mid_turn() {
    let mut rig = board();
    rig.keys("jjrq1").send(control('j')).send(paste("two\rthree"));
    assert_eq!(acts(rig.press(Enter).keys("x").press(Enter)), send("q1\ntwo\nthree", false));
    let reason = "it is working ".repeat(20) + "THE END";
    rig.send(Event::Acted(id("docs"), Err(reason))).pass(60_000).line_with(&["THE END"]);
    rig.press(Esc).line_with(&["draft"]);
    assert_eq!(acts(rig.keys("r").send(control('s'))), send("q1\ntwo\nthree", true));
}

#[test]
fn only_a_delivered_reply_is_forgotten_even_after_its_sheet_was_left() {
    for (outcome, said) in [
        (Ok(Delivery::Delivered), "delivered to docs"),
        (Ok(Delivery::Unconfirmed), "✗ unconfirmed"),
        (Ok(Delivery::LeftInDraft), "✗ left in draft"),
        (Err("a dialog is open".to_owned()), "✗ docs: a dialog is open"),
    ] {
        let mut rig = board();
        rig.keys("jjrhello").press(Enter).press(Esc).keys("r").line_with(&["still under way"]);
        let is_kept = outcome != Ok(Delivery::Delivered);
        let outcome = outcome.map(Acted::Sent);
        rig.send(Event::Acted(id("docs"), outcome)).line_with(&[said]);
        assert_eq!(rig.keys("r").screen().contains("> hello"), is_kept);
    }
}

#[test]
fn the_item_that_was_shown_is_dismissed_though_the_summary_has_changed() {
    let mut rig = board();
    rig.keys("jjd").press(Down);
    rig.edit("docs", |row| row.summary.as_mut().unwrap().pending.reverse());
    let item = "Choose the install method".to_owned();
    assert_eq!(acts(rig.press(Enter)), [(id("docs"), Intent::Dismiss(item))]);
}

#[test]
fn a_pull_request_is_corrected_or_added_and_a_bad_one_is_explained() {
    let set = |name, reference: &str, status, context: &str| {
        let context = context.parse().ok();
        [(id(name), Intent::SetPr(SetPr { reference: reference.into(), status, context }))]
    };
    let corrected = set("docs", "acme/api#123", PrStatus::Removed, "Reviewed; two comments");
    assert_eq!(acts(board().keys("jjc2").press(Right).press(Enter)), corrected);

    let mut rig = board();
    rig.keys("cweb9").press(Enter).line_with(&["a pull request is written"]);
    rig.press(Left).keys("#").press(Tab).press(Tab).send(paste("Took it\nover")).press(Enter);
    assert_eq!(acts(&mut rig), set("api", "web#9", PrStatus::Active, "Took it over"));
}

#[test]
fn no_size_panics_with_a_sheet_open() {
    for (width, height) in
        [0, 1, 3, 12, 40].into_iter().flat_map(|w| [0, 1, 2, 3, 4, 9].map(|h| (w, h)))
    {
        let mut rig = Rig::new(classified(), width, height);
        for keys in ["a1", "jjr日本 語\u{301}", "d", "c", "c1"] {
            rig.keys(keys).send(paste("a\n\tb\x07")).press(Down).press(PageDown);
            assert!(rig.model.acting.sheet.is_some());
            assert!(!rig.screen().contains(['\t', '\x07']));
            rig.press(Esc);
        }
    }
}
