//! What the two ends of a transcript say of its conversation.

use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;
use std::sync::Arc;

use holdfast_agents::prompt::{is_command, own_words};
use holdfast_git::Checkout;
use holdfast_os::small_file;
use holdfast_protocol::text;
use holdfast_transcript::{Digest, Entry, Row, parse_line, read_back};
use jiff::Timestamp;
use serde_json::Value;

use crate::files::{Listed, Source};
use crate::unreadable;

/// How far into a file its folder and its first request are looked for.
const MAX_HEAD_BYTES: u64 = 1 << 20;
const TITLE_CHARS: usize = 100;
const REPLY_CHARS: usize = 300;

pub struct Summary {
    pub source: Arc<Source>,
    pub path: PathBuf,
    pub is_archived: bool,
    pub id: String,
    pub cwd: PathBuf,
    pub checkout: Checkout,
    pub branch: Option<String>,
    /// The agent's or the user's title.
    pub title: Option<String>,
    /// The start of the first request. A command counts only if the model went to work on it.
    pub first_request: Option<String>,
    pub reply: Option<String>,
    /// `None` if no row of it says anything.
    pub last_active: Option<Timestamp>,
}

impl Summary {
    /// `None` for a subagent's transcript.
    pub fn of(
        source: &Arc<Source>,
        file: &Listed,
        modified: Timestamp,
    ) -> io::Result<Option<Summary>> {
        let path = file.path.clone();
        let (layout, parse) = (&source.layout, holdfast_agents::parser(&source.rules.kind));
        let [mut id, mut cwd, mut branch, mut first_request] = [const { None }; 4];
        let (mut early_title, mut last_command) = (None, None);
        for line in BufReader::new(small_file::open(&path)?.take(MAX_HEAD_BYTES)).split(b'\n') {
            let line = line?;
            let value: Value = parse_line(&line, |text| text.parse().ok()).unwrap_or_default();
            let at = |pointer: &Option<String>| value.pointer(pointer.as_ref()?);
            if at(&layout.subagent).is_some() {
                return Ok(None);
            }
            for (field, pointer) in
                [(&mut id, &layout.id), (&mut cwd, &layout.cwd), (&mut branch, &layout.branch)]
            {
                *field = field.take().or_else(|| Some(at(pointer)?.as_str()?.to_owned()));
            }
            for entry in parse_line(&line, parse).into_iter().flat_map(|row| row.entries) {
                match entry {
                    Entry::Request(request) if is_command(&request) => {
                        last_command = Some(text::line(&request, TITLE_CHARS))
                    }
                    Entry::Reply(_) | Entry::Call(_) if first_request.is_none() => {
                        first_request = last_command.take()
                    }
                    Entry::Request(request) => {
                        first_request = Some(text::line(&own_words(&request), TITLE_CHARS))
                    }
                    Entry::Title { text, .. } => early_title = Some(text),
                    _ => {}
                }
            }
            if first_request.is_some() {
                break;
            }
        }
        let is_reply = |row: &Row| row.entries.iter().any(|entry| matches!(entry, Entry::Reply(_)));
        let rows = read_back(&path, parse, is_reply);
        let reply = rows.iter().flat_map(|row| &row.entries).find_map(|entry| match entry {
            Entry::Reply(reply) => Some(text::block(reply, REPLY_CHARS)),
            _ => None,
        });
        let digest = Digest::of(rows);
        let has_content = digest.has_content() || first_request.is_some() || last_command.is_some();
        if !has_content {
            unreadable::check_file(&path)?;
        }
        let Some(id) = id.or_else(|| layout.id_in(&path)) else { return Ok(None) };
        let beside = |file: &String| small_file::read(&path.parent()?.join(file)).ok();
        let cwd = cwd.or_else(|| beside(layout.cwd_file.as_ref()?)).unwrap_or_default();
        let cwd = PathBuf::from(cwd.trim_end_matches('\n'));
        let line = |words: String| text::line(&words, REPLY_CHARS);
        Ok(Some(Summary {
            source: source.clone(),
            is_archived: file.is_archived,
            id,
            checkout: if cwd.is_absolute() { Checkout::of(&cwd) } else { Checkout::default() },
            branch: branch.map(line).filter(|branch| !branch.is_empty()),
            title: digest.user_title.or(digest.agent_title).or(early_title).map(line),
            last_active: has_content.then(|| digest.newest.unwrap_or(modified)),
            path,
            cwd,
            first_request,
            reply,
        }))
    }
}
