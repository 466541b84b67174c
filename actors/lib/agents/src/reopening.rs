//! What is learned from a running agent so that it can be opened again as it was.

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use holdfast_os::{ProcessId, small_file};

use crate::direnv;
use crate::rules::{Rules, SeenModes};
use crate::variables::Variables;

/// The most that is read of a transcript's first line.
const MAX_HEADER_BYTES: u64 = 1 << 20;

pub struct Reopening {
    process: ProcessId,
    modes: Vec<SeenModes>,
    /// Read when the first command is made, by when any wrapper has started the agent.
    direnv_folder: Option<Option<String>>,
    recorded_folder: Option<(PathBuf, PathBuf)>,
}

impl Reopening {
    pub fn new(process: ProcessId) -> Reopening {
        Reopening { process, modes: Vec::new(), direnv_folder: None, recorded_folder: None }
    }

    pub fn read_screen(&mut self, rules: &Rules, screen: &str, is_at_rest: bool) {
        rules.read_modes(&mut self.modes, screen, is_at_rest);
    }

    /// The command that resumes `conversation`. If direnv gave the agent variables, direnv runs
    /// that command, so that they come back without being stored.
    pub fn command(
        &mut self,
        rules: &Rules,
        arguments: &[String],
        variables: &Variables,
        conversation: Option<&str>,
    ) -> Option<Vec<String>> {
        let command = rules.resume_in(&self.modes, arguments, conversation)?;
        let folder = self.direnv_folder.get_or_insert_with(|| {
            let found = holdfast_os::variables(self.process.pid, &direnv::VARIABLES)?;
            direnv::loaded_folder(&found).map(str::to_owned)
        });
        let Some(folder) = folder else { return Some(command) };
        Some([direnv::runner(folder, variables), command].concat())
    }

    /// The folder that the agent works in, which is not its launcher's once it has made a worktree.
    pub fn folder(
        &mut self,
        rules: &Rules,
        arguments: &[String],
        transcript: Option<&Path>,
    ) -> Option<PathBuf> {
        let Some(path) = transcript.filter(|_| rules.works_elsewhere(arguments)) else {
            return holdfast_os::working_folder(self.process.pid);
        };
        if self.recorded_folder.as_ref().is_none_or(|(of, _)| of != path) {
            self.recorded_folder = recorded_folder(rules, path).map(|it| (path.to_owned(), it));
        }
        self.recorded_folder.as_ref().map(|(_, folder)| folder.clone())
    }
}

fn recorded_folder(rules: &Rules, transcript: &Path) -> Option<PathBuf> {
    let file = small_file::open(transcript).ok()?.take(MAX_HEADER_BYTES);
    let header: serde_json::Value =
        serde_json::from_str(&BufReader::new(file).lines().next()?.ok()?).ok()?;
    Some(header.pointer(rules.history.as_ref()?.cwd.as_ref()?)?.as_str()?.into())
}
