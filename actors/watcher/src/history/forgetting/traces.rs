//! Finding the sessions of a conversation that was never verified, by its text.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use holdfast_history::Entry;
use holdfast_protocol::escrow::EscrowId;
use holdfast_protocol::session::SessionId;
use holdfast_protocol::{Home, text};
use holdfast_transcript::{Entry as Line, Transcript};
use jiff::Timestamp;

/// How much of a message is looked for in an output log, in letters and digits.
const COMPARED_LETTERS: usize = 24;

/// The conversation's prompts with their times, and how its first reply begins.
#[derive(Default)]
pub struct Said {
    pub requests: Vec<(String, Timestamp)>,
    first_reply: Option<String>,
}

fn letters(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(|letter| letter.is_alphanumeric())
}

impl Said {
    /// Gives nothing for a conversation that was verified, whose record says where it has been.
    pub fn if_unverified(entry: &Entry) -> Said {
        let mut said = Said::default();
        let (None, Ok(path)) = (&entry.kept, entry.transcript()) else { return said };
        let file = Transcript::open(path, holdfast_agents::parser(entry.agent()));
        let read = file.and_then(|file| {
            file.forwards(0..path.metadata()?.len(), |row| {
                for one in row.entries {
                    match one {
                        Line::Request(text) => {
                            said.requests.push((text, row.at.unwrap_or_default()))
                        }
                        Line::Reply(text) => _ = said.first_reply.get_or_insert(text),
                        _ => {}
                    }
                }
                true
            })
        });
        if let Err(error) = read {
            tracing::warn!("a transcript that is to be forgotten cannot be read: {error}");
        }
        said
    }

    /// The held sessions whose output has both its first prompt and its first reply.
    pub fn held_sessions(&self, home: &Home) -> BTreeSet<SessionId> {
        let Some((request, _)) = self.requests.first() else { return BTreeSet::new() };
        let starts: Vec<String> = ([request].into_iter().chain(&self.first_reply))
            .map(|message| letters(message).take(COMPARED_LETTERS).collect())
            .collect();
        let is_telling = starts.len() > 1 || starts[0].chars().count() == COMPARED_LETTERS;
        if !is_telling || starts.iter().all(String::is_empty) {
            return BTreeSet::new();
        }
        let shows_them = |folder: &Path| {
            let mut missing = starts.clone();
            for file in folder.read_dir().into_iter().flatten().flatten() {
                let bytes = fs::read(file.path()).unwrap_or_default();
                let shown: String =
                    letters(&text::plain(&String::from_utf8_lossy(&bytes))).collect();
                missing.retain(|start| !shown.contains(start));
            }
            missing.is_empty()
        };
        let folders = home.output_root().read_dir().into_iter().flatten().flatten();
        let ids = folders
            .filter(|folder| shows_them(&folder.path()))
            .filter_map(|folder| EscrowId::from_bytes(folder.file_name().as_encoded_bytes()).ok());
        ids.map(|id| id.session_id()).collect()
    }
}
