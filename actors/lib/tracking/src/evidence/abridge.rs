//! Shortening a text so that what a judge needs stays in it.
//!
//! This chooses what is shown, and judges nothing.

use std::collections::HashSet;

pub(super) const GAP: &str = "[…]";
/// A longer line is taken a sentence at a time, and a longer sentence in pieces.
const MAX_PIECE_CHARS: usize = 200;
/// The share of the room that is reserved for the start of the text, and again for its end.
const END_SHARE: usize = 6;

struct Piece<'a> {
    /// With the space that follows it.
    text: &'a str,
    chars: usize,
    worth: u8,
    /// Whether it says something that no earlier piece has.
    is_fresh: bool,
}

fn pieces(line: &str) -> impl Iterator<Item = &str> {
    let mut rest = line;
    std::iter::from_fn(move || {
        let limit = rest.char_indices().nth(MAX_PIECE_CHARS).map_or(rest.len(), |(at, _)| at);
        let head = &rest[..limit];
        let ends = [". ", "? ", "! ", "。", "？"]
            .iter()
            .filter_map(|mark| Some(head.find(mark)? + mark.len()));
        let sentence = ends.min().filter(|_| line.len() > MAX_PIECE_CHARS);
        let word = || head.rfind(' ').map(|at| at + 1).filter(|_| limit < rest.len());
        let (piece, after) = rest.split_at(sentence.or_else(word).unwrap_or(limit));
        rest = after;
        Some(piece).filter(|piece| !piece.is_empty())
    })
}

/// Whether it reads as a sentence: mostly letters, and not stamped or indented as a log's line is.
fn is_prose(text: &str) -> bool {
    let (words, trimmed) = (text.split_whitespace().count(), text.trim());
    let letters = trimmed.chars().filter(|c| c.is_alphabetic() || " ,'’，、".contains(*c)).count();
    let is_unspaced = trimmed.chars().filter(|c| c.len_utf8() > 2 && c.is_alphabetic()).count() > 5;
    let first = trimmed.split(' ').next().unwrap_or_default();
    let is_stamped = text.starts_with(['\t', '['])
        || text.starts_with("  ")
        || first.contains([':', '/'])
        || first.len() > 3 && first.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit());
    (words >= 4 || is_unspaced) && letters * 10 >= trimmed.chars().count() * 8 && !is_stamped
}

/// Whether it ends as a question does.
pub(super) fn asks(text: &str) -> bool {
    text.trim_end_matches(|c: char| c.is_whitespace() || "*_)\"”".contains(c))
        .ends_with(['?', '？'])
        && text.chars().any(char::is_alphabetic)
}

fn worth(text: &str) -> u8 {
    let lower = text.to_lowercase();
    let is_numbered = |mark: &&str| {
        lower.match_indices(mark).any(|(at, _)| {
            // `#3 0x7f…` in a stack trace, and `#12 DONE` in a build's log, start their lines.
            let is_apart = if mark.starts_with(char::is_alphabetic) {
                !lower[..at].ends_with(char::is_alphanumeric)
            } else {
                !lower[..at].trim().is_empty()
            };
            is_apart && lower[at + mark.len()..].starts_with(|c: char| c.is_ascii_digit())
        })
    };
    let has_address = ["/pull/", "/merge_requests/"].iter().any(is_numbered);
    let names_pr =
        ["#", "!", "pr ", "mr ", "pull request ", "merge request "].iter().any(is_numbered);
    match (has_address, names_pr, asks(text), is_prose(text)) {
        (true, ..) | (_, true, _, true) | (_, _, true, true) => 3,
        (_, true, ..) | (_, _, true, _) => 2,
        (.., prose) => prose.into(),
    }
}

/// `text` in about `max_chars`. Besides its two ends it keeps what names a pull request, then
/// questions, then prose among a log's lines. A line that repeats another but for its numbers goes first.
pub fn abridge(text: &str, max_chars: usize) -> String {
    if text.chars().nth(max_chars + GAP.len()).is_none() {
        return text.to_owned();
    }
    let (mut seen, mut shapes) = (HashSet::new(), HashSet::new());
    let mut all = Vec::new();
    for text in text.split_inclusive('\n').flat_map(pieces) {
        let worth = worth(text);
        let is_new_shape = shapes.insert(text.replace(|c: char| c.is_ascii_digit(), ""));
        let is_new = text.trim().is_empty() || seen.insert(text.trim());
        let is_fresh = is_new && (is_new_shape || worth > 1 || text.trim().is_empty());
        all.push(Piece { text, chars: text.chars().count(), worth, is_fresh });
    }
    let prose = all.iter().filter(|piece| piece.worth > 0).count();
    // Prose is preferred only in a text that also has other lines.
    let least = if prose * 2 > all.len() { 2 } else { 1 };

    let (mut kept, mut room) = (vec![false; all.len()], max_chars);
    let mut keep = |at: usize, limit: &mut usize, room: &mut usize| {
        let is_joined = at > 0 && kept[at - 1] || kept.get(at + 1) == Some(&true);
        let cost = all[at].chars + if is_joined { 0 } else { GAP.len() };
        let fits = kept[at] || cost <= *limit.min(room);
        if fits && !std::mem::replace(&mut kept[at], true) {
            (*limit, *room) = (*limit - cost, *room - cost);
        }
        fits
    };
    let fresh: Vec<_> =
        (0..all.len()).filter(|&at| all[at].is_fresh || at + 1 == all.len()).collect();
    let ends = |share: usize,
                room: &mut usize,
                keep: &mut dyn FnMut(usize, &mut usize, &mut usize) -> bool| {
        let mut limit = *room / share;
        fresh.iter().rev().all(|&at| keep(at, &mut limit, room));
        let mut limit = if share == 2 { *room } else { max_chars / share };
        fresh.iter().all(|&at| keep(at, &mut limit, room));
    };
    ends(END_SHARE, &mut room, &mut keep);
    for worth in (least..=3).rev() {
        for &at in fresh.iter().rev().filter(|&&at| all[at].worth == worth) {
            keep(at, &mut room.clone(), &mut room);
        }
    }
    ends(2, &mut room, &mut keep);

    let mut short = String::new();
    for (at, piece) in all.iter().enumerate() {
        if kept[at] {
            short += piece.text;
        } else if at == 0 || kept[at - 1] {
            short += &format!("{GAP}{}", if short.ends_with('\n') { "\n" } else { " " });
        }
    }
    short
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_matters_is_kept_from_the_middle_within_the_same_room() {
        let log: String = (0..90).map(|n| format!("2026-01-01T10:00:{n} INFO worker_{n:x}: job {n} took {n}ms\n#{n} 0x7f{n:x} in poll ()\n")).collect();
        let prose: String = (0..60)
            .map(|n| {
                format!("The cache {} is filled when the module starts. ", "ab".repeat(n % 30 + 1))
            })
            .collect();
        let cases = [
            (&log, "https://github.com/acme/api/pull/77\n", 480),
            (&log, "Anyway, could you take over the login fix and get it green\n", 2000),
            (&log, "请接手登录修复并且让测试通过\n", 2000),
            (&prose, "Should I drop the old table now? ", 2000),
            (&prose, "I have handed !12 to the platform team. ", 600),
        ];
        for (filler, needle, room) in cases {
            let short =
                abridge(&format!("First words.\n{filler}{needle}{filler}\nLast words."), room);
            assert!(
                short.contains(needle.trim())
                    && short.starts_with("First")
                    && short.ends_with("Last words."),
                "{short}"
            );
            assert!(short.chars().count() <= room + 10, "{} for {room}", short.chars().count());
        }
    }

    #[test]
    fn a_repeated_line_is_shown_once() {
        assert_eq!(
            abridge(&("start\n".to_owned() + &"retrying\n".repeat(200) + "end"), 100),
            "start\nretrying\n[…]\nend"
        );
    }
}
