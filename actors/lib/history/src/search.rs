//! Finding what the user and the agent said, at about the speed of reading the files.
//!
//! The raw bytes are searched for a part of the query that JSON leaves as it is. Only the lines
//! that have it are parsed, and only their messages count.

use std::collections::BTreeSet;
use std::io::Read;

use holdfast_os::small_file;
use holdfast_protocol::prs::{Pr, PrStatus, Reference};
use holdfast_protocol::text;
use holdfast_transcript::{Entry as Said, parse_line};
use memchr::memmem::Finder;
use unicode_normalization::UnicodeNormalization;

use crate::entry::Entry;

/// A chunk of this size stays in the processor's cache while it is lower-cased and searched.
const CHUNK_BYTES: usize = 128 << 10;
/// A longer line is an image or a tool's output, and is passed over.
const MAX_LINE_BYTES: usize = 4 << 20;
const MATCH_CHARS: usize = 200;
/// How much of a long line is shown before the word that was found.
const LEAD_CHARS: usize = 60;

pub struct Search {
    /// As `text::folded` gives them. One message must hold them all.
    words: Vec<String>,
    reference: Option<Reference>,
    /// A line that matches has at least one of these, once its ASCII letters are lowered.
    needles: Vec<Finder<'static>>,
}

#[derive(Default)]
pub struct Buffers {
    raw: Vec<u8>,
    lowered: Vec<u8>,
}

/// The longest part of a word that stands in JSON whatever its case, or else its usual spellings.
fn needles(words: &[String]) -> Vec<String> {
    let is_safe = |c: char| c.is_ascii_alphanumeric() || " -_.,:;#@!?()[]{}*+%$~^|".contains(c);
    let runs = words.iter().flat_map(|word| word.split(|c| !is_safe(c)));
    if let Some(run) = runs.max_by_key(|run| run.len()).filter(|run| run.len() >= 2) {
        return vec![run.to_owned()];
    }
    let Some(letter) = words.iter().flat_map(|word| word.chars()).max() else { return Vec::new() };
    // A letter may be written as a plainer one and its accents, or a syllable as its sounds.
    let parts = letter.nfd().filter(|part| !part.is_ascii() && *part != letter);
    let both_cases =
        |one: char| [one.to_string(), one.to_uppercase().to_string().to_ascii_lowercase()];
    let cases: BTreeSet<_> = parts.chain([letter]).flat_map(both_cases).collect();
    let escaped = |one: &String| one.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect();
    cases.iter().map(escaped).chain(cases.clone()).collect()
}

impl Search {
    /// `None` if there is nothing to search for.
    pub fn new(query: &str) -> Option<Search> {
        let words: Vec<_> = query.split_whitespace().map(text::folded).collect();
        let reference = query.parse::<Reference>().ok();
        let needles = match &reference {
            Some(Reference { number, .. }) => {
                ["#", "/pull/", "pr "].map(|sign| format!("{sign}{number}")).into()
            }
            None => needles(&words),
        };
        let needles = needles.iter().map(|needle| Finder::new(needle).into_owned()).collect();
        (!words.is_empty()).then_some(Search { words, reference, needles })
    }

    /// The line that shows why a conversation matches. Without `buffers`, no file is read.
    pub fn find(&self, entry: &Entry, buffers: Option<&mut Buffers>) -> Option<String> {
        let prs = entry.prs();
        let record = |pr: &Pr| format!("{} {}: {}", pr.key(), pr.status, pr.context);
        if let Some(reference) = &self.reference
            && let Some(pr) = prs.iter().find(|pr| reference.matches(&pr.key()))
        {
            return (pr.status != PrStatus::Removed).then(|| record(pr));
        }
        let find_in = |said: &str| self.line_in(said, entry.project());
        let mut kept =
            prs.iter().filter(|pr| pr.status != PrStatus::Removed && self.reference.is_none());
        buffers
            .and_then(|buffers| self.find_in_file(entry, buffers))
            .or_else(|| find_in(entry.title()?))
            .or_else(|| find_in(entry.session_name()?))
            .or_else(|| kept.find_map(|pr| find_in(&record(pr))))
    }

    fn line_in(&self, said: &str, project: &str) -> Option<String> {
        let place = |line: &str| match &self.reference {
            Some(reference) => mention(&text::folded(line), reference, project),
            None => text::folded(line).find(self.words.iter().max_by_key(|word| word.len())?),
        };
        let lower = text::folded(said);
        (self.reference.is_some() || self.words.iter().all(|word| lower.contains(word)))
            .then_some(())?;
        let (line, at) = said.lines().find_map(|line| Some((line, place(line)?)))?;
        if line.len() <= MATCH_CHARS {
            return Some(text::line(line, MATCH_CHARS));
        }
        // `at` counts the bytes of composed letters.
        let line = text::composed(line);
        let before = line.char_indices().take_while(|(start, _)| *start < at).count();
        let skipped = before.saturating_sub(LEAD_CHARS);
        let mark = if skipped > 0 { "…" } else { "" };
        let shown: String = line.chars().skip(skipped).take(2 * MATCH_CHARS).collect();
        Some(text::line(&format!("{mark}{shown}"), MATCH_CHARS))
    }

    fn find_in_file(
        &self,
        entry: &Entry,
        Buffers { raw, lowered }: &mut Buffers,
    ) -> Option<String> {
        let mut file = small_file::open(entry.path()?).ok()?;
        let (parse, project) = (holdfast_agents::parser(entry.agent()), entry.project());
        // `raw` starts with this much of a line that the last read did not finish.
        let mut begun = 0;
        loop {
            raw.resize(raw.len().max(begun + CHUNK_BYTES), 0);
            let read = file.read(&mut raw[begun..begun + CHUNK_BYTES]).ok()?;
            let filled = begun + read;
            let last_feed = memchr::memrchr(b'\n', &raw[begun..filled]).map(|at| begun + at + 1);
            let end = if read == 0 { filled } else { last_feed.unwrap_or(0) };
            lowered.clear();
            lowered.extend(raw[..end].iter().map(u8::to_ascii_lowercase));
            for needle in &self.needles {
                let mut from = 0;
                while let Some(at) = needle.find(&lowered[from..]).map(|at| from + at) {
                    let start = memchr::memrchr(b'\n', &raw[..at]).map_or(0, |feed| feed + 1);
                    from = memchr::memchr(b'\n', &raw[at..end]).map_or(end, |feed| at + feed);
                    let row = parse_line(&raw[start..from], parse).unwrap_or_default();
                    for entry in row.entries {
                        if let Said::Request(said)
                        | Said::Interjection(said)
                        | Said::Answer(said)
                        | Said::Reply(said) = entry
                            && let Some(line) = self.line_in(&said, project)
                        {
                            return Some(line);
                        }
                    }
                }
            }
            if read == 0 {
                return None;
            }
            if end > 0 {
                raw.copy_within(end..filled, 0);
            }
            begun = if filled - end > MAX_LINE_BYTES { 0 } else { filled - end };
        }
    }
}

/// Where a lower-case line names the pull request. A bare number counts in the project of that name.
fn mention(line: &str, reference: &Reference, project: &str) -> Option<usize> {
    let number = reference.number.to_string();
    let is_it = |&(at, _): &(usize, &str)| {
        let (before, after) = (&line[..at], &line[at + number.len()..]);
        let named = ["/pull/", "#", " pr "].iter().find_map(|sign| before.strip_suffix(sign));
        let Some(named) = named.or((before == "pr ").then_some("")) else { return false };
        let is_in_name = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
        let repository = named.rsplit(|c| !is_in_name(c)).next().filter(|_| !before.ends_with(' '));
        let repository = repository.filter(|name| !name.is_empty()).unwrap_or(project);
        !after.starts_with(|c: char| c.is_ascii_digit())
            && reference.name().is_none_or(|name| name.eq_ignore_ascii_case(repository))
    };
    line.match_indices(&number).find(is_it).map(|(at, _)| at)
}
