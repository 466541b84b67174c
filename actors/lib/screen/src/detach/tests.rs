//! Keys cut into reads at every pair of points.

use super::*;

const DETACH_KEYS: [&str; 5] =
    ["\x1c", "\x1b[92;5u", "\x1b[92;133:1u", "\x1b[1098::92;5u", "\x1b[27;5;92~"];

/// What the program gets, and whether the client detaches, with `pause` after each read.
fn filter(reads: &[&str], pause: Duration) -> (String, bool) {
    let (mut detector, mut keys, mut now) = (Detector::new(0x1c), Vec::new(), Instant::now());
    let detached = reads.iter().any(|read| {
        let found = detector.filter(read.as_bytes(), now, &mut keys);
        now += pause;
        found.detach || detector.filter(&[], now, &mut keys).detach
    });
    (String::from_utf8(keys).unwrap(), detached)
}

fn splits(text: &str) -> impl Iterator<Item = [&str; 3]> {
    (0..=text.len())
        .flat_map(move |end| (0..=end).map(move |at| [&text[..at], &text[at..end], &text[end..]]))
}

#[test]
fn the_key_is_found_after_a_paste_that_holds_it_wherever_reads_split_them() {
    for key in DETACH_KEYS {
        let before = format!("a\x1b[200~{key}\x1b]\x1b[\x1b[201~b");
        for reads in splits(&format!("{before}{key}c")) {
            assert_eq!(filter(&reads, Duration::ZERO), (before.clone(), true), "{reads:?}");
            let (keys, detached) = filter(&reads, ESCAPE_TIMEOUT);
            let leaked = keys.strip_prefix(&before).unwrap();
            assert!(detached && "\x1b[".starts_with(leaked), "{reads:?}");
        }
    }
}

#[test]
fn other_keys_releases_and_unfinished_sequences_pass_whole() {
    let long = format!("\x1b[{}u", "1;".repeat(20));
    for keys in ["\x1b", "\x1b\x1b[", "\x1b[9", "\x1b[92u", "\x1b[92;7u", "\x1b[92;5:3u", &long] {
        for reads in splits(keys) {
            assert_eq!(filter(&reads, SEQUENCE_TIMEOUT), (keys.into(), false), "{reads:?}");
        }
    }
}

#[test]
fn a_paste_that_never_ends_does_not_trap_the_user() {
    assert_eq!(filter(&["\x1b[200~a", "\x1c"], PASTE_TIMEOUT), ("\x1b[200~a".into(), true));
}

#[test]
fn only_what_a_person_does_counts_as_a_key() {
    let found =
        |read: &str| Detector::new(0x1c).filter(read.as_bytes(), Instant::now(), &mut vec![]);
    for read in ["a", "\x1b[A", "\x1bb", "\x1b[97u", "\x1b[<0;3;4M", "\x1b[200~a", "\x1b]1;a\x07b"]
    {
        assert!(found(read).key, "{read:?}");
    }
    let answers = ["\x1b[3;4R", "\x1b[?62c", "\x1b[?1u", "\x1b]11;rgb:0/0/0\x07", "\x1bP>|a\x1b\\"];
    for read in answers.into_iter().chain(["\x1b[<35;3;4M", "\x1b[97;1:3u"]) {
        assert_eq!(found(read), Found::default(), "{read:?}");
    }
    assert_eq!(found("a\x1b[O"), Found { focus: Some(false), ..Found::default() });
}
