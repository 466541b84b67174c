//! What the board shows at different sizes.

use holdfast_protocol::board::{Change, Health, ModelHealth, ModelUsage, Persistence};
use holdfast_protocol::session::Warning;
use ratatui::crossterm::event::KeyCode;
use ratatui::style::Color;
use unicode_width::UnicodeWidthStr;

use crate::tui::fixtures::{Rig, classified, dozen, id, many};
use crate::tui::model::Event;
use crate::tui::view;

fn ill_health() -> Change {
    let warnings = ["tmux is not installed", "the store cannot write"];
    let warnings = warnings.map(|message| Warning::new("test", message)).into();
    let (persistence, model) = (Persistence::Degraded, ModelHealth::Failing);
    Change::Health { health: Health { persistence, model, warnings, ..Health::default() } }
}

#[test]
fn a_wide_row_says_everything_on_one_line_under_its_band() {
    let rig = Rig::new(dozen(), 200, 40);
    let lines = [
        &["Holdfast", "▲ 2 waiting", "◆ 2 to review", "● 3 working", "○ 4 idle", "model off"][..],
        &["Waiting on you 2"],
        &["▌▲*", "waiting", "api", "Fix the login", "Bash: cargo test -p auth", "7m"],
        &["To review 2"],
        &["✗", "error", "deploy", "529 Overloaded"],
        &["Working 3"],
        &["●", "parser", "compiler", "Recover from errors", "Edit: src", "✓ 1/3", "1 job", "25m"],
        &["?", "unknown", "remote", "!", "stale"],
    ];
    assert!(lines.map(|parts| rig.line_with(parts)).is_sorted());
}

#[test]
fn a_narrow_row_says_the_same_on_two_lines() {
    let rig = Rig::new(dozen(), 60, 24);
    let first = rig.line_with(&["●", "parser", "compiler", "Recover from errors", "25m"]);
    assert_eq!(rig.line_with(&["Edit: src/parse/recover.rs", "✓ 1/3", "1 job"]), first + 1);
}

#[test]
fn ten_lines_show_every_session_that_needs_the_user_and_why() {
    let rig = Rig::new(dozen(), 60, 10);
    rig.line_with(&["▲", "api", "Bash: cargo test -p auth"]);
    rig.line_with(&["▲", "billing", "Which queue should invoices use?"]);
    rig.line_with(&["◆*", "docs"]);
    rig.line_with(&["✗", "deploy", "529"]);
    rig.line_with(&["Enter go", "? help", "1/12"]);
}

#[test]
fn wide_characters_leave_the_columns_straight() {
    let screen = Rig::new(dozen(), 120, 24).screen();
    let column = |part| screen.lines().find_map(|line| Some(line[..line.find(part)?].width()));
    assert_eq!(column("設定画面を翻訳").unwrap(), column("Edit: src").unwrap());
    assert_eq!(column(" 5m").unwrap(), column("25m").unwrap());
}

#[test]
fn the_selected_row_is_in_view_all_the_way_down_and_up() {
    for (width, height) in [(60, 10), (80, 24), (120, 12), (30, 3)] {
        let mut rig = Rig::new(many(60), width, height);
        for key in ["j"; 59].into_iter().chain(["k"; 59]) {
            let selected = rig.keys(key).model.selected().unwrap().id.clone();
            assert!(rig.model.drawn.rows.iter().any(|(_, id)| *id == selected), "{}", rig.screen());
        }
    }
}

#[test]
fn the_panel_goes_beside_or_below_the_list_or_nowhere() {
    let option = "2. Yes, always";
    let beside = Rig::new(dozen(), 200, 40);
    assert!(beside.line_with(&[option]) < beside.line_with(&["scratch"]));
    let below = Rig::new(dozen(), 120, 45);
    assert!(below.line_with(&[option]) > below.line_with(&["scratch"]));
    Rig::new(many(60), 100, 40).line_with(&["Screen ─"]);
    assert!(!Rig::new(dozen(), 80, 24).screen().contains(option));
}

#[test]
fn the_detail_shows_the_work_and_where_it_runs() {
    let mut rig = Rig::new(dozen(), 80, 24);
    rig.keys("jjjj ");
    for parts in [
        ["parser", "● working 25m"],
        ["Request", "Keep parsing after a typo"],
        ["Step", "Edit: src/parse/recover.rs"],
        ["Tasks", "✓ Find the sync points"],
        ["Jobs", "Survey other parsers (agent)"],
        ["Folder", "/home/dev/compiler"],
        ["Pane", "tmux %3 on devbox · claude, pid 4188"],
        ["Chat", "61fcd0b0"],
    ] {
        rig.line_with(&parts);
    }
    rig.keys(" G ").line_with(&["unverified: no record names this process"]);
    rig.line_with(&["Warning", "its tmux server does not answer"]);
}

#[test]
fn a_long_ask_leaves_its_options_in_the_panel_and_scrolls_whole_in_the_detail() {
    let mut rig = Rig::new(dozen(), 200, 24);
    let plan: String = (1..=80).map(|step| format!("step {step}\n")).collect();
    rig.edit("api", |row| row.ask.as_mut().unwrap().text = plan).line_with(&["3. No"]);
    assert!(!rig.keys(" ").screen().contains("step 80"));
    let last = rig.keys("Gjjj").line_with(&["step 80"]);
    assert_eq!(rig.keys("k").line_with(&["step 80"]), last + 1);
}

#[test]
fn the_preview_shows_the_end_of_its_own_pane_or_why_it_cannot() {
    let mut rig = Rig::new(dozen(), 200, 30);
    let text = "old\n".repeat(99) + "\x1b[31mreply\n\n\n\n\n> prompt\n\n\n";
    let reply = rig.send(Event::Captured(id("api"), Ok(text))).line_with(&["│ reply"]);
    assert_eq!(rig.line_with(&["> prompt"]), reply + 2);
    assert!(!rig.keys("j").screen().contains("> prompt"));
    rig.send(Event::Captured(id("billing"), Err("tmux hangs".into())));
    rig.line_with(&["No preview: tmux hangs"]);
}

#[test]
fn health_shows_on_every_page_and_help_has_every_warning() {
    for keys in ["", " ", "/", "?"] {
        let mut rig = Rig::new(dozen(), 60, 10);
        rig.change(ill_health()).keys(keys).line_with(&["▲ 2", "store degraded", "model failing"]);
        rig.line_with(&["! tmux is not installed", "+1"]);
        assert_eq!(rig.screen().contains("the store cannot write"), keys == "?");
    }
}

#[test]
fn an_empty_board_says_what_to_do_unless_nothing_is_watching() {
    let mut rig = Rig::new(Vec::new(), 60, 10);
    rig.line_with(&["Start `claude`"]);
    rig.change(Change::Health { health: Health { stale: true, ..Health::default() } });
    assert!(!rig.screen().contains("No agents"));
}

#[test]
fn colours_are_the_terminals_own_and_none_is_needed() {
    for keys in ["", " ", "?"] {
        let mut rig = Rig::new(dozen(), 200, 40);
        let coloured = rig.change(ill_health()).keys(keys).screen();
        assert!(rig.buffer.content.iter().any(|cell| cell.fg != Color::Reset));
        for cell in &rig.buffer.content {
            use Color::{Cyan, Green, Magenta, Red, Reset, Yellow};
            assert!(matches!(cell.fg, Reset | Red | Green | Yellow | Magenta | Cyan));
            assert_eq!(cell.bg, Reset);
        }
        rig.model.surroundings.colour = false;
        assert_eq!(rig.pass(0).screen(), coloured);
        assert!(rig.buffer.content.iter().all(|cell| cell.fg == Color::Reset));
    }
}

#[test]
fn no_size_panics_and_no_control_character_is_drawn() {
    let hostile = "a\x1b]0;title\x07\tb\n\u{202e}日本語👩‍👩‍👧e\u{301}".repeat(9);
    let mut sessions = dozen();
    let row = &mut sessions[0];
    (row.name, row.project, row.cwd) = (hostile.clone(), hostile.clone(), hostile.clone());
    (row.title, row.request) = (Some(hostile.clone()), Some(hostile.clone()));
    for width in [0, 1, 2, 3, 5, 11, 30, 100, 116, 160] {
        for height in [0, 1, 2, 3, 4, 9, 31] {
            let mut rig = Rig::new(sessions.clone(), width, height);
            rig.change(ill_health()).send(Event::Captured(id("api"), Ok(hostile.clone())));
            for key in " G ?G?p/語z".chars() {
                let screen = rig.press(KeyCode::Char(key)).screen().replace('\n', "");
                assert!(!screen.contains(|c: char| c.is_control() || c == '\u{202e}'));
            }
            rig.send(Event::Failed(hostile.clone()));
        }
    }
}

#[test]
fn links_get_lines_while_the_list_fits_and_a_badge_when_it_does_not() {
    let rig = Rig::new(classified(), 120, 24);
    let row = rig.line_with(&["docs", "Choose the install method", "2 open"]);
    assert_eq!(rig.line_with(&["acme/api#12  Shorter guide · Author; awaits review"]), row + 1);
    assert_eq!(rig.line_with(&["acme/api#123  Done  Repair anchors"]), row + 2);
    Rig::new(classified(), 120, 12).line_with(&["docs", "api#12 +1"]);
}

#[test]
fn the_detail_has_the_summary_and_removed_links_only_under_history() {
    let mut rig = Rig::new(classified(), 80, 30);
    rig.keys("jj ").line_with(&["For you", "Choose the install method"]);
    rig.line_with(&["Done", "Cut the quick start"]);
    rig.line_with(&["Open", "Add a picture"]);
    assert!(rig.line_with(&["PRs", "acme/api#12 "]) < rig.line_with(&["#123  Done"]));
    assert!(!rig.screen().contains("#7"));
    rig.keys("H").line_with(&["acme/api#7  Removed  Old theme"]);
    rig.line_with(&["history on"]);
}

#[test]
fn search_finds_a_pull_request_and_a_removed_one_only_under_history() {
    let mut rig = Rig::new(classified(), 120, 24);
    assert_eq!(rig.keys("G/api#12").shown(), ["docs", "perf"]);
    assert_eq!(rig.selected(), "docs", "the active one");
    assert_eq!(rig.press(KeyCode::Esc).keys("/anchors").shown(), ["docs"]);
    assert!(rig.press(KeyCode::Esc).keys("/#7").shown().is_empty());
    assert_eq!(rig.press(KeyCode::Tab).keys("H").selected(), "docs");
    rig.line_with(&["↳ acme/api#7  Removed", "Handed off"]);
}

#[test]
fn only_a_plain_web_address_becomes_a_link() {
    for (url, is_linked) in [
        ("https://github.com/acme/api/pull/12", true),
        ("file:///etc/passwd", false),
        ("https://example.com/\x1b\\\x1b[2J", false),
        ("", false),
    ] {
        for height in [12, 24] {
            let mut rig = Rig::new(classified(), 120, height);
            rig.edit("docs", |row| row.prs[0].url = url.into());
            let line = rig.line_with(&["docs"]) + usize::from(height == 24);
            view::embed_links(&rig.model, &rig.model.drawn, &mut rig.buffer);
            let cells = rig.buffer.content[line * 120..][..120].iter();
            let links: Vec<_> = cells.filter(|cell| cell.symbol().contains('\x1b')).collect();
            assert_eq!(!links.is_empty(), is_linked, "{url:?}");
            assert!(links.iter().all(|cell| cell.symbol().contains(&format!(";{url}\x1b\\"))));
        }
    }
}

#[test]
fn the_board_says_how_to_get_a_model_why_it_fails_and_what_it_has_used() {
    let health = |model, note: &str, usage| Change::Health {
        health: Health { model, model_note: Some(note.into()), usage, ..Health::default() },
    };
    let mut rig = Rig::new(dozen(), 120, 24);
    rig.change(health(ModelHealth::Off, "set a provider", None)).line_with(&["set a provider"]);
    rig.change(health(ModelHealth::Failing, "HTTP 401", None)).line_with(&["! HTTP 401"]);
    let usage =
        ModelUsage { calls: 9, calls_per_hour: 60, input_tokens: 1234, ..Default::default() };
    rig.change(health(ModelHealth::Ok, "text goes to x", Some(usage))).line_with(&["9/60 calls"]);
    rig.keys("?").line_with(&["text goes to x"]);
    rig.line_with(&["1234 tokens in"]);
}
