//! Finding a process's conversation, and its transcript, in the files that its rules describe.

use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;

use holdfast_os::{ProcessId, small_file};

use crate::rules::Rules;
use crate::{glob, variables};

/// The most that is read from a log at one time.
const MAX_LOG_BYTES: u64 = 8 << 20;

pub struct OwnFiles {
    rules: Arc<Rules>,
    process: ProcessId,
    folder: Option<PathBuf>,
    /// The log that the process has open, how far it has been read, and what it last named.
    log: Option<(PathBuf, u64, Option<String>)>,
    transcript: Option<(String, PathBuf)>,
}

impl OwnFiles {
    pub fn new(rules: Arc<Rules>, process: ProcessId) -> OwnFiles {
        let history = rules.history.as_ref().filter(|history| history.transcript.is_some());
        let folder = history.and_then(|history| {
            let variable = history.variable.as_deref().unwrap_or_default();
            variables::folder(process, variable, &history.folder)
        });
        OwnFiles { rules, process, folder, log: None, transcript: None }
    }

    /// The conversation that the agent's own file names for this very process.
    pub fn conversation(&mut self) -> Option<String> {
        let proof = self.rules.identity.as_ref()?;
        let file =
            self.folder.as_ref()?.join(proof.file.replace("{pid}", &self.process.pid.to_string()));
        let last_in = |text: &str| {
            Some(proof.conversation.0.captures_iter(text).last()?.get(1)?.as_str().to_owned())
        };
        if let Some(holds) = &proof.holds {
            let holds = holds.replace("{start}", &self.process.start.to_string());
            return last_in(&small_file::read(&file).ok().filter(|text| text.contains(&holds))?);
        }
        if self.log.is_none() {
            let (folder, name) = (file.parent()?.canonicalize().ok()?, file.file_name()?.to_str()?);
            let name = glob::Pattern::new(name).ok()?;
            let is_log = |path: &PathBuf| {
                path.parent() == Some(&folder)
                    && name.matches(&path.file_name().unwrap_or_default().to_string_lossy())
            };
            let open = holdfast_os::open_files(self.process.pid);
            self.log = open.into_iter().find(is_log).map(|path| (path, 0, None));
        }
        let (path, offset, named) = self.log.as_mut()?;
        let log = small_file::open(path).ok()?;
        let length = log.metadata().ok()?.len();
        let start = (*offset).min(length).max(length.saturating_sub(MAX_LOG_BYTES));
        let mut new = vec![0; (length - start) as usize];
        log.read_exact_at(&mut new, start).ok()?;
        new.truncate(new.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1));
        (*offset, *named) =
            (start + new.len() as u64, last_in(&String::from_utf8_lossy(&new)).or(named.take()));
        named.clone()
    }

    /// `None` if the rules give no path. Before the first prompt the path is empty, and reads as an empty file.
    pub fn transcript(&mut self, conversation: &str) -> Option<PathBuf> {
        let pattern = self.rules.history.as_ref()?.transcript.as_ref()?;
        let pattern = pattern.replace("{conversation}", conversation);
        if self.transcript.as_ref().is_none_or(|(known, _)| known != conversation)
            && !conversation.contains(['/', '*', '?', '['])
        {
            let file = glob::search(self.folder.as_ref()?, &pattern).files.pop();
            self.transcript = file.map(|file| (conversation.to_owned(), file));
        }
        Some(self.transcript.as_ref().map(|(_, path)| path.clone()).unwrap_or_default())
    }
}
