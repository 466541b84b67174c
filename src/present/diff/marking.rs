//! Marking the syntax of a diff's lines, and the words that differ between a line's two versions.

use std::ops::Range;

use similar::DiffOp;
use similar::algorithms::{Capture, Replace, myers};
use unicode_segmentation::UnicodeSegmentation;

use super::line::{DiffLine, Kind, Part};
use crate::present::syntax::{Language, Parser, Token};

/// How much of one diff is marked. The rest of it stays plain.
pub const MAX_MARKED_BYTES: usize = 256 << 10;
const MAX_COMPARED_BYTES: usize = 1000;

/// Marks the first lines that fit in `room`, and takes their bytes off that.
pub fn mark(path: &str, lines: &mut [DiffLine], room: &mut usize) {
    let fits = |line: &&DiffLine| {
        *room = room.saturating_sub(line.text.len());
        *room > 0
    };
    let count = lines.iter().take_while(fits).count();
    let lines = &mut lines[..count];
    let language = Language::of(path);
    let mut parsers = None::<[Parser; 2]>;
    let changed = changed_words(lines);
    for (line, changed) in lines.iter_mut().zip(changed) {
        let tokens = match (line.kind, &mut parsers) {
            (Kind::Hunk, _) => {
                parsers = language.map(|language| [language.parser(), language.parser()]);
                continue;
            }
            (_, None) => Vec::new(),
            (Kind::Removed, Some([old, _])) => old.line(line.code()),
            (Kind::Added, Some([_, new])) => new.line(line.code()),
            (Kind::Same, Some([old, new])) => {
                old.line(line.code());
                new.line(line.code())
            }
        };
        line.parts = parts(line.code(), &tokens, &changed);
    }
}

/// For each line, the bytes that differ from its other version. A run of removed lines is paired, in
/// order, with the added lines that follow it.
fn changed_words(lines: &[DiffLine]) -> Vec<Vec<Range<usize>>> {
    let (mut changed, mut start) = (vec![Vec::new(); lines.len()], 0);
    let runs: Vec<_> = lines.chunk_by(|a, b| a.kind == b.kind).collect();
    for pair in runs.windows(2) {
        if (pair[0][0].kind, pair[1][0].kind) == (Kind::Removed, Kind::Added) {
            for (at, (old, new)) in pair[0].iter().zip(pair[1]).enumerate() {
                [changed[start + at], changed[start + pair[0].len() + at]] =
                    compare(old.code(), new.code()).unwrap_or_default();
            }
        }
        start += pair[0].len();
    }
    changed
}

/// Gives nothing for two lines that have little in common.
fn compare(old: &str, new: &str) -> Option<[Vec<Range<usize>>; 2]> {
    (old.len().max(new.len()) <= MAX_COMPARED_BYTES).then_some(())?;
    fn words(line: &str) -> Vec<&str> {
        line.split_word_bounds().flat_map(|word| word.split_inclusive(['.', ':'])).collect()
    }
    let (old_words, new_words) = (words(old), words(new));
    let bytes = |words: &[&str], range: Range<usize>| {
        let offset = |count: usize| words[..count].iter().map(|word| word.len()).sum::<usize>();
        offset(range.start)..offset(range.end)
    };
    let (mut changed, mut shared) = ([Vec::new(), Vec::new()], 0);
    let mut steps = Replace::new(Capture::new());
    let Ok(()) =
        myers::diff(&mut steps, &old_words, 0..old_words.len(), &new_words, 0..new_words.len());
    for step in steps.into_inner().into_ops() {
        let sides = [bytes(&old_words, step.old_range()), bytes(&new_words, step.new_range())];
        match step {
            DiffOp::Equal { .. } => shared += old[sides[0].clone()].trim().len(),
            _ => changed.iter_mut().zip(sides).for_each(|(ranges, range)| ranges.push(range)),
        }
    }
    (shared * 3 >= old.trim().len().max(new.trim().len())).then_some(changed)
}

fn parts(code: &str, tokens: &[(usize, Token)], changed: &[Range<usize>]) -> Vec<Part> {
    let (mut parts, mut tokens, mut token) =
        (Vec::<Part>::new(), tokens.iter().peekable(), Token::Plain);
    for (offset, character) in code.char_indices() {
        while let Some((_, next)) = tokens.next_if(|(start, _)| *start <= offset) {
            token = *next;
        }
        let changed = changed.iter().any(|range| range.contains(&offset));
        match parts.last_mut().filter(|last| (last.token, last.changed) == (token, changed)) {
            Some(last) => last.text.push(character),
            None => parts.push(Part { text: character.into(), token, changed }),
        }
    }
    if parts.iter().all(|part| part.token == Token::Plain && !part.changed) {
        Vec::new()
    } else {
        parts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marked(path: &str, texts: &[&str], mut room: usize) -> Vec<String> {
        let line = |text: &&str| {
            let kind = match &text[..1] {
                "@" => Kind::Hunk,
                "+" => Kind::Added,
                _ => Kind::Removed,
            };
            DiffLine { kind, number: 1, text: text.to_string(), parts: Vec::new() }
        };
        let mut lines: Vec<_> = texts.iter().map(line).collect();
        mark(path, &mut lines, &mut room);
        let part = |part: &Part| match (part.changed, part.token) {
            (true, _) => format!("[{}]", part.text),
            (false, Token::Plain) => part.text.clone(),
            (false, token) => format!("{token:?}({})", part.text),
        };
        lines[1..].iter().map(|line| line.parts.iter().map(part).collect()).collect()
    }

    #[test]
    fn syntax_and_the_words_that_differ_are_marked() {
        assert_eq!(
            marked("a.go", &["@@", "-return é + old // why", "+return é + \"new\" // why"], 100),
            [
                "Keyword(return) é + [old] Comment(// why)",
                "Keyword(return) é + [\"new\"] Comment(// why)"
            ]
        );
    }

    #[test]
    fn lines_with_little_in_common_and_no_known_language_stay_plain() {
        assert_eq!(marked("notes.unknown", &["@@", "-one thing", "+quite another"], 100), ["", ""]);
    }

    #[test]
    fn lines_past_the_limit_stay_plain() {
        assert_eq!(marked("a.go", &["@@", "+// one", "+// two"], 12), ["Comment(// one)", ""]);
    }
}
