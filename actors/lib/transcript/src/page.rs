//! Reading part of a transcript as messages, for a person.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::Path;

use holdfast_protocol::text;
use holdfast_protocol::transcript::{Author, Message, Page, Part};

use crate::entry::{Entry, Parser, Row};
use crate::file::{MAX_REACH_BYTES, Transcript};
use crate::repeats::{self, MAX_ROWS_APART};

/// A page ends with the row that takes its text past this size.
const MAX_PAGE_BYTES: usize = 2 << 20;
/// What is shown of a tool call, and of its output.
const MAX_TOOL_CHARS: usize = 4000;

pub fn read_page(path: &Path, parse: Parser, part: Part) -> io::Result<Page> {
    let transcript = Transcript::open_whole(path, parse)?;
    let length = path.metadata()?.len();
    let mut bytes = 0;
    let mut is_full = |row: &Row| {
        bytes += row.entries.iter().map(weight).sum::<usize>();
        bytes > MAX_PAGE_BYTES
    };
    let mut page = Page::default();
    let (mut shown, mut later) = (Vec::new(), Vec::new());
    let mut rows = match part {
        Part::After { offset } if offset <= length => {
            let mut rows = Vec::new();
            let reach = length.min(offset + MAX_REACH_BYTES);
            transcript.forwards(offset..reach, |row| {
                let has_room = !is_full(&row);
                rows.push(row);
                has_room
            })?;
            (page.start, page.end) = (offset, rows.last().map_or(offset, |row| row.end));
            if rows.iter().any(starts_turn) {
                let mut left = (0..MAX_ROWS_APART).rev();
                shown = transcript.back_from(offset, |_, _| left.next() == Some(0))?.0;
            }
            rows
        }
        Part::Turns { count, before } => {
            let mut turns = 0;
            let end = before.map_or(length, |before| before.min(length));
            let (rows, span) = transcript.back_from(end, |row, _| {
                turns += u32::from(starts_turn(row));
                turns >= count || is_full(row)
            })?;
            // A transcript starts with rows that say nothing, so look for one that does.
            let says_something = |row: &Row, _| row.entries.iter().any(|entry| weight(entry) > 0);
            let (earlier, skipped) = transcript.back_from(span.start, says_something)?;
            page.more = skipped.start > 0 || earlier.iter().any(|row| says_something(row, 0));
            (page.start, page.end) = (span.start, span.end);
            if rows.iter().rev().take(MAX_ROWS_APART).any(interjects) {
                transcript.forwards(span.end..length.min(span.end + MAX_REACH_BYTES), |row| {
                    later.push(row);
                    later.len() < MAX_ROWS_APART
                })?;
            }
            rows
        }
        _ => return Err(io::Error::other("it has been rewritten; read it from its end again")),
    };
    page.in_turn = crate::digest::Digest::of(rows.iter().cloned()).in_turn;
    repeats::keep_one(&shown, &mut rows, &later);
    page.messages = messages(rows);
    Ok(page)
}

fn starts_turn(row: &Row) -> bool {
    row.entries.iter().any(|entry| matches!(entry, Entry::Request(_)))
}

fn interjects(row: &Row) -> bool {
    row.entries.iter().any(|entry| matches!(entry, Entry::Interjection(_)))
}

/// About how many bytes an entry adds to a page.
fn weight(entry: &Entry) -> usize {
    match entry {
        Entry::Request(text)
        | Entry::Interjection(text)
        | Entry::Answer(text)
        | Entry::Reply(text)
        | Entry::Failed(text) => text.len(),
        Entry::Call(call) => (call.tool.len() + call.subject.len()).min(MAX_TOOL_CHARS),
        Entry::Returned { output, .. } => output.len().min(MAX_TOOL_CHARS),
        _ => 0,
    }
}

/// Agents write some rows twice: at a resume, or again whenever the row changes.
fn messages(rows: Vec<Row>) -> Vec<Message> {
    let (mut messages, mut ids) = (Vec::<Message>::new(), HashSet::new());
    let mut calls = HashMap::new();
    // The text of the last reply, while the next would be more of the same message.
    let mut open_reply: Option<String> = None;
    for Row { id, at, entries, .. } in rows {
        if id.is_some_and(|id| !ids.insert(id)) {
            continue;
        }
        for entry in entries {
            let (role, text) = match entry {
                Entry::Reply(text) => {
                    match (open_reply.replace(text.clone()), messages.last_mut()) {
                        (Some(earlier), _) if earlier == text => {}
                        (Some(_), Some(last)) => {
                            last.text += &format!("\n\n{}", text::plain(&text));
                        }
                        _ => messages.push(Message::new(Author::Agent, &text, at)),
                    }
                    continue;
                }
                Entry::Request(text) | Entry::Interjection(text) | Entry::Answer(text) => {
                    (Author::User, text)
                }
                Entry::Call(call) if calls.contains_key(&call.id) && !call.id.is_empty() => {
                    continue;
                }
                Entry::Call(call) => {
                    calls.insert(call.id.clone(), messages.len());
                    (Author::Tool, text::block(&call.with_tool(&call.subject), MAX_TOOL_CHARS))
                }
                Entry::Returned { output, .. } if output.trim().is_empty() => continue,
                Entry::Returned { call, output } => {
                    let output = text::block(&output, MAX_TOOL_CHARS);
                    let Some(&place) = calls.get(&call) else {
                        messages.push(Message::new(Author::Tool, &format!("Output\n{output}"), at));
                        open_reply = None;
                        continue;
                    };
                    messages[place].text += &format!("\n{output}");
                    continue;
                }
                Entry::Failed(text) => (Author::Tool, format!("Error: {text}")),
                Entry::Interrupted => (Author::Tool, "Interrupted".to_owned()),
                Entry::Woken => {
                    open_reply = None;
                    continue;
                }
                _ => continue,
            };
            open_reply = None;
            messages.push(Message::new(role, &text, at));
        }
    }
    messages
}
