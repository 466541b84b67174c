//! Skimming a flood ends as feeding it does.

use proptest::prelude::*;

use super::grammar::{noise, output, size, text};
use super::state::assert_same;
use super::{Screen, seeded};
use crate::Scanner;
use crate::tests::Size;

fn plain_line() -> impl Strategy<Value = String> {
    let pen = "(\x1b\\[(|0|1|7|22|4:3|31|44|0;35|38;5;[0-9])m)?";
    (pen, text(), "(\r\n|\r\n|\r\n|\n|\r|\t)").prop_map(|(pen, text, end)| pen + &text + &end)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_skimmed_screen_is_the_same_as_a_fed_one(
        size in size(), history in 0..6usize, cut in any::<prop::sample::Index>(),
        floods in prop::collection::vec(
            (prop::collection::vec(output(), 0..8), prop::collection::vec(plain_line(), 0..90)), 1..4,
        ),
    ) {
        let all: String = floods.iter().map(|(odd, lines)| odd.concat() + &lines.concat()).collect();
        let (mut fed, mut skimmed) = (Screen::new(size, history), Screen::new(size, history));
        fed.feed(all.as_bytes());
        let (first, second) = all.as_bytes().split_at(cut.index(all.len() + 1));
        skimmed.skim_in_steps(first, 1);
        skimmed.skim_in_steps(second, 1);
        assert_same(&fed, &skimmed);
        prop_assert_eq!(fed.has_dropped_history(), skimmed.has_dropped_history());
        prop_assert_eq!(fed.paint(true), skimmed.paint(true));
    }

    #[test]
    fn a_screen_that_skips_what_the_scanner_calls_plain_is_the_same_as_a_fed_one(
        size in size(), history in 0..6usize, chunk_bytes in 1..200usize, odd in noise(),
        cut in any::<prop::sample::Index>(), lines in prop::collection::vec(plain_line(), 0..200),
    ) {
        let (all, mut scanner) = ([odd, lines.concat().into()].concat(), Scanner::default());
        all.chunks(chunk_bytes).for_each(|chunk| drop(scanner.scan(chunk)));
        let all = &all[..all.len() - scanner.unfinished()];
        let (before, plain) = all.split_at(all.len() - scanner.plain_bytes() as usize);
        let (mut fed, mut skipped) = (Screen::new(size, history), Screen::new(size, history));
        fed.feed(all);
        skipped.feed(before);
        if !skipped.skip_to(&plain[cut.index(plain.len() / 2 + 1)..]) {
            skipped.feed(plain);
        }
        assert_same(&fed, &skipped);
        prop_assert_eq!(fed.has_dropped_history(), skipped.has_dropped_history());
        prop_assert_eq!(fed.paint(true), skipped.paint(true));
    }
}

#[test]
fn lines_that_nobody_could_see_are_not_emulated() {
    let mut screen = Screen::new(Size { columns: 20, rows: 5 }, 10);
    let flood: String = (0..1000).map(|number| format!("\x1b[1m{number}\r\n")).collect();
    screen.skim(flood.as_bytes());
    assert!(screen.emulator.history.pushed() < 20);
    assert!(screen.text().contains("986\n987\n"));
}

#[test]
fn only_text_and_colours_count_as_plain_and_their_tail_is_enough() {
    let flood: String = (0..100).map(|number| format!("\x1b[1m{number}\x1b[0m\r\n")).collect();
    for odd in ["\x1b[?1h", "\x1b[>4;2m", "\x0e", "\x1bPq\x1b\\", "\x1b]2;title\x07", "\x1b[1\x18"]
    {
        let mut scanner = Scanner::default();
        scanner.scan(format!("{flood}{odd}\r\n").as_bytes());
        assert_eq!(scanner.plain_bytes(), 0, "{odd:?}");
        flood.as_bytes().chunks(47).for_each(|chunk| drop(scanner.scan(chunk)));
        assert_eq!(scanner.plain_bytes(), flood.len() as u64, "{odd:?}");
    }
    let mut screen = Screen::new(Size { columns: 20, rows: 5 }, 10);
    assert!(!screen.skip_to(&flood.as_bytes()[flood.len() - 100..]), "too few lines");
    assert!(screen.skip_to(&flood.as_bytes()[flood.len() - 400..]));
    assert!(screen.text().ends_with("98\n99\n"));
}
