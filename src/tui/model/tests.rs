//! How the board answers keys, clicks and updates.

use holdfast_protocol::board::Change;
use holdfast_protocol::session::Status;
use ratatui::crossterm::event::KeyCode::{BackTab, Backspace, Enter, Esc, PageDown, Tab};
use ratatui::crossterm::event::{Event as Input, MouseButton, MouseEventKind};

use super::*;
use crate::tui::fixtures::{Rig, dozen, id, many};

/// Too small for a preview, so that the only effects are those of keys.
fn small() -> Rig {
    Rig::new(dozen(), 60, 10)
}

fn jumps(rig: &mut Rig) -> Vec<String> {
    let name =
        |effect| if let Effect::Jump(session) = effect { Some(session.name.clone()) } else { None };
    rig.effects().into_iter().filter_map(name).collect()
}

#[test]
fn the_selection_follows_its_session_when_rows_move() {
    let mut rig = small();
    rig.keys("j").edit("billing", |row| (row.status, row.ask) = (Status::Idle, None));
    assert_eq!((rig.selected(), rig.model.position()), ("billing", Some(10)));
    rig.line_with(&["▌", "billing"]);
    assert_eq!(rig.keys("p").selected(), "billing");
}

#[test]
fn a_selected_session_that_ends_passes_the_selection_to_its_neighbour() {
    let mut rig = small();
    assert_eq!(rig.keys("j").change(Change::Removed { id: id("billing") }).selected(), "docs");
    assert_eq!(rig.keys("G").change(Change::Removed { id: id("remote") }).selected(), "scratch");
}

#[test]
fn the_detail_of_a_session_that_ends_closes_and_says_why() {
    let mut rig = small();
    rig.keys(" ").change(Change::Removed { id: id("api") }).line_with(&["api has ended"]);
    assert_eq!(rig.model.mode, Mode::List);
}

#[test]
fn movement_stops_at_both_ends() {
    let mut rig = small();
    assert_eq!(rig.keys("k").selected(), "api");
    assert_eq!(rig.press(PageDown).selected(), "parser");
    assert_eq!(rig.keys("Gj").selected(), "remote");
    assert_eq!(rig.keys("g").selected(), "api");
}

#[test]
fn tab_goes_round_the_sessions_that_need_the_user() {
    let mut rig = small();
    let visited = [Tab, Tab, Tab, Tab, BackTab].map(|key| rig.press(key).selected().to_owned());
    assert_eq!(visited, ["billing", "docs", "deploy", "api", "deploy"]);
}

#[test]
fn tab_keeps_its_place_in_the_queue_when_a_read_session_leaves_it() {
    let mut rig = small();
    rig.press(Tab).press(Tab).edit("docs", |row| row.unread = false);
    assert_eq!(rig.press(Tab).selected(), "deploy");
}

#[test]
fn tab_says_when_nothing_else_needs_the_user() {
    Rig::new(many(1), 60, 10).press(Tab).line_with(&["Nothing else needs you."]);
}

#[test]
fn only_opening_the_detail_of_an_unread_session_marks_it_read() {
    let mut rig = small();
    assert_eq!(rig.keys("jjkk").effects(), []);
    assert_eq!(rig.keys(" ").effects(), [Effect::MarkRead(id("api"))]);
    assert!(!rig.press(Tab).effects().contains(&Effect::MarkRead(id("billing"))));
    assert!(rig.press(Tab).effects().contains(&Effect::MarkRead(id("docs"))));
}

#[test]
fn projects_go_by_name_and_keep_the_published_order_within() {
    let mut rig = small();
    assert_eq!(rig.keys("p").shown()[..5], ["api", "flaky", "parser", "perf", "scratch"]);
    assert_eq!(rig.keys("p").shown()[..3], ["api", "billing", "docs"]);
}

#[test]
fn search_is_fuzzy_takes_words_from_any_field_and_selects_the_best() {
    assert_eq!(small().keys("/blng").shown(), ["billing"]);
    assert_eq!(small().keys("/compiler LINK").shown(), ["perf"]);
    assert_eq!(small().keys("/529").shown(), ["deploy"]);
    assert_eq!(small().keys("/日本").shown(), ["翻訳"]);
    let mut rig = small();
    assert_eq!(rig.keys("/web").shown(), ["docs", "翻訳", "web"]);
    assert_eq!(rig.selected(), "web");
}

#[test]
fn letters_typed_or_pasted_are_never_commands_in_a_search() {
    let mut rig = small();
    rig.send(Event::Input(Input::Paste("q\n".into()))).keys("/q?j").press(Backspace);
    rig.send(Event::Input(Input::Paste("a\nb\x1b[2J".into())));
    assert_eq!((rig.effects(), rig.model.query.as_str()), (vec![], "q?a b"));
}

#[test]
fn a_search_with_no_match_has_nothing_to_jump_to_until_it_is_cleared() {
    let mut rig = small();
    rig.keys("/zzz").press(Enter).line_with(&["No session matches"]);
    assert_eq!(rig.effects(), []);
    assert_eq!((rig.press(Esc).shown().len(), rig.selected()), (12, "api"));
}

#[test]
fn enter_ends_a_search_with_a_jump_and_tab_keeps_it_as_a_filter() {
    let mut rig = small();
    assert_eq!(jumps(rig.keys("/flaky").press(Enter)), ["flaky"]);
    assert_eq!((rig.shown().len(), rig.selected()), (12, "flaky"));
    assert_eq!(rig.keys("/compiler").press(Tab).keys("j").shown(), ["parser", "perf"]);
    assert_eq!(rig.selected(), "perf");
}

#[test]
fn a_popup_closes_after_a_jump_but_not_after_a_failed_one() {
    let mut rig = small();
    assert_eq!(rig.send(Event::Jumped).effects(), []);
    rig.model.surroundings.popup = true;
    assert_eq!(rig.send(Event::Failed("no such pane".into())).effects(), []);
    assert_eq!(rig.send(Event::Jumped).effects(), [Effect::Quit]);
}

#[test]
fn a_failure_shows_until_a_key_or_for_a_while() {
    let mut rig = small();
    let failure = || Event::Failed("no such pane".into());
    rig.send(failure()).pass(9_000).line_with(&["✗ no such pane"]);
    assert!(rig.pass(1_000).model.notice.is_none());
    assert!(rig.send(failure()).keys("j").model.notice.is_none());
}

#[test]
fn a_click_selects_a_double_click_jumps_and_the_wheel_moves() {
    let click = MouseEventKind::Down(MouseButton::Left);
    let mut rig = Rig::new(dozen(), 60, 24);
    let second_line = rig.line_with(&["Which queue"]);
    assert_eq!(rig.mouse(click, second_line).selected(), "billing");
    assert!(jumps(rig.pass(500).mouse(click, second_line)).is_empty());
    assert_eq!(jumps(rig.pass(100).mouse(click, second_line)), ["billing"]);
    assert_eq!(rig.mouse(click, 0).mouse(MouseEventKind::ScrollDown, 0).selected(), "docs");
}

#[test]
fn the_selected_pane_is_captured_once_a_second_and_one_at_a_time() {
    let captured = |name| Event::Captured(id(name), Ok("$".into()));
    let mut rig = Rig::new(dozen(), 200, 40);
    assert_eq!(rig.effects(), [Effect::Capture(id("api"))]);
    assert_eq!(rig.send(captured("api")).pass(999).effects(), []);
    assert_eq!(rig.pass(1).effects(), [Effect::Capture(id("api"))]);
    assert_eq!(rig.pass(5_000).keys("jj").effects(), []);
    assert_eq!(rig.send(captured("api")).effects(), [Effect::Capture(id("docs"))]);
}

#[test]
fn nothing_is_captured_that_cannot_be_seen_or_reached() {
    let hides: [fn(&mut Rig) -> &mut Rig; 4] = [
        |rig| rig.keys("v"),
        |rig| rig.keys("?"),
        |rig| rig.keys("/editor"),
        |rig| rig.send(Event::Feed(Update::Lost)),
    ];
    for hide in hides {
        let mut rig = Rig::new(dozen(), 200, 40);
        hide(&mut rig).effects();
        rig.send(Event::Captured(id("api"), Ok(String::new())));
        assert_eq!(rig.pass(2_000).effects(), []);
    }
}

#[test]
fn a_lost_connection_keeps_rows_as_stale_and_the_selection_through_its_return() {
    let mut rig = small();
    let board = rig.model.board.clone();
    rig.keys("jj").send(Event::Feed(Update::Lost)).line_with(&["disconnected"]);
    rig.line_with(&["docs", "stale"]);
    rig.send(Event::Feed(Update::State(board))).line_with(&["store ok"]);
    assert_eq!((rig.selected(), rig.model.selected().unwrap().stale), ("docs", false));
}
