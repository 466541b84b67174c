//! The built-in rules against recorded screens, and the user's files on top of them.

use std::fs;
use std::sync::Arc;

use holdfast_protocol::session::Status;

use super::*;
use crate::adapter::{Controls, Input};
use crate::{Rulebook, builtin};

fn rules_with(files: &[(&str, &str)], kind: &str) -> (Arc<Rules>, Rulebook) {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    let book = Rulebook::load(folder.path());
    (book.agents.iter().find(|rules| rules.kind == kind).unwrap().clone(), book)
}

fn words(line: &str) -> Vec<String> {
    line.split(' ').map(String::from).collect()
}

/// Each file in an agent's `screens` folder has its labels, from `title:` to `input:`, and then a screen.
#[test]
fn recorded_screens_are_read_as_labelled() {
    let screens = |kind| {
        let folder = format!("{}/src/builtin/{kind}/screens", env!("CARGO_MANIFEST_DIR"));
        fs::read_dir(folder).into_iter().flatten().flatten().map(move |file| (kind, file))
    };
    let (mut count, mut misread) = (0, String::new());
    for (kind, file) in builtin::ALL.iter().flat_map(|agent| screens(agent.kind)) {
        let (name, text) =
            (file.file_name().into_string().unwrap(), fs::read_to_string(file.path()).unwrap());
        let (rules, book) = rules_with(&[], kind);
        assert_eq!(book.warnings, []);
        if let Some((_, read)) = crate::cases::Case::parse(&text).unwrap().misreading(&rules) {
            misread += &format!("{kind}/{name} is read as\n{read}\n");
        }
        count += 1;
    }
    assert!(misread.is_empty(), "{misread}");
    assert!(count > 10);
}

#[test]
fn prose_that_resembles_a_dialog_is_not_one_and_a_strange_screen_is_unknown() {
    let (codex, _) = rules_with(&[], "codex");
    let prose = "• It said:\nWould you like to run it?\n› 1. Yes, proceed (y)\n2. No\nPress enter to confirm\n";
    let screen = format!("{prose}──────\n› fix it\n──────\n? for shortcuts");
    assert_eq!(codex.read(&screen, &Signs::default()).status, Status::Idle);
    assert_eq!(codex.input(&screen), Input::Draft("fix it".into()));
    assert_eq!(codex.read("something else", &Signs::default()), Reading::default());
}

#[test]
fn a_question_whose_options_scroll_is_the_same_ask_but_cut_and_has_no_field() {
    let (gemini, _) = rules_with(&[], "gemini");
    let read = |options: &str| {
        let hint = "Enter to select · ↑/↓ to navigate · Esc to cancel";
        let screen = format!("╭────╮\nAnswer Questions\nWhich one?\n{options}\n{hint}\n╰────╯");
        let ask = gemini.read(&screen, &Signs::default()).ask.unwrap();
        (gemini.own_words(&screen, &ask).is_some(), ask)
    };
    let (has_field, whole) = read("● 1.  This\n  2.  That\n  3.  Enter a custom value");
    assert!(has_field && !whole.cut);
    let (has_field, scrolled) = read("▲\n● 1.  This\n  2.  That\n▼");
    assert!(!has_field && scrolled.cut);
    assert_eq!((scrolled.id, scrolled.text.as_str()), (whole.id, "Which one?"));
}

#[test]
fn a_command_is_a_draft_though_gemini_lists_commands_under_its_box() {
    let (gemini, _) = rules_with(&[], "gemini");
    let screen = "▄▄▄▄▄▄\n > /clear\n▀▀▀▀▀▀\n clear  Clear the screen\n workspace  sandbox\n ~/project  no sandbox";
    let input = gemini.input(screen);
    assert!(matches!(&input, Input::Draft(draft) if draft.starts_with("/clear\n")), "{input:?}");
}

#[test]
fn a_draft_with_a_dim_scroll_mark_beside_it_is_no_hint() {
    let (codex, _) = rules_with(&[], "codex");
    let input = codex.input("──────\n› fix the  \x1b[2m↑\x1b[0m\n  login\n──────");
    assert!(matches!(&input, Input::Draft(draft) if draft.ends_with("login")), "{input:?}");
}

#[test]
fn a_scrollbar_beside_a_dialog_leaves_its_ask_the_same() {
    let (qwen, _) = rules_with(&[], "qwen");
    let ask = |edge: &str| {
        let lines = [
            "? Shell ls",
            "",
            "› 1. Yes, allow once",
            "  2. No",
            "Waiting for user confirmation...",
        ];
        let screen = lines.map(|line| format!("{line:40}{edge}")).join("\n");
        qwen.read(&screen, &Signs::default()).ask.unwrap()
    };
    assert_eq!(ask("█"), ask(""));
}

#[test]
fn a_users_rule_goes_first_and_a_bad_file_is_named_and_left_out() {
    let mine =
        "\u{feff}[[rule]]\r\nname = 'mine'\r\nstatus = 'working'\r\nscreen = 'Pondering'\r\n";
    let bad = "[[rule]]\nname = 'x'\nstatus = 'wroking'";
    let (codex, book) = rules_with(&[("codex.toml", mine), ("gemini.toml", bad)], "codex");
    assert_eq!(
        codex.read("──────\n› \n──────\nPondering", &Signs::default()).rule.unwrap(),
        "mine"
    );
    assert_eq!(
        codex.read("──────\n› \n──────\nready", &Signs::default()).rule.unwrap(),
        "input-box"
    );
    assert!(
        book.warnings[0].message.contains("gemini.toml is ignored: line 3"),
        "{:?}",
        book.warnings
    );
}

#[test]
fn a_command_is_headless_by_its_flags_or_subcommand_and_not_by_a_flags_value() {
    let (codex, _) = rules_with(&[], "codex");
    let uses = ["-m o3 exec go", "--profile review", "--no-daemon"]
        .map(|line| codex.kind_with(&words(line)));
    assert_eq!(uses, [ProcessKind::Headless, ProcessKind::Chat, ProcessKind::Chat]);
}

#[test]
fn resuming_keeps_flags_and_drops_the_prompt_and_the_old_conversation() {
    for (kind, line, resumed) in [
        (
            "claude",
            "claude --verbose fix --model opus",
            "claude --verbose --model opus --resume ID",
        ),
        (
            "claude",
            "claude -r old --fork-session --add-dir a b",
            "claude --add-dir a b --resume ID",
        ),
        (
            "claude",
            "claude --session-id=old --effort=low go -- -x",
            "claude --effort=low --resume ID",
        ),
        ("codex", "codex resume old --no-daemon", "codex --no-daemon resume ID"),
        (
            "gemini",
            "/bin/node --big=1 /bin/gemini -y -i go",
            "/bin/node --big=1 /bin/gemini --resume ID --approval-mode plan",
        ),
    ] {
        assert_eq!(
            rules_with(&[], kind).0.resume(&words(line), Some("ID")).unwrap().join(" "),
            resumed
        );
    }
}
