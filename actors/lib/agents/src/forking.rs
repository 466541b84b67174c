//! Opening a copy of a conversation, with no more permission than the original has.

use std::path::Path;

use crate::environment::Environment;
use crate::rules::Rules;

/// How much of a transcript's end is searched for the agent's last mode.
const MODE_SEARCH_BYTES: u64 = 256 << 10;

/// [`Rules::with_safest_modes`], by the end of this transcript. It blocks.
pub fn in_safest_modes(
    rules: &Rules,
    resume: Vec<String>,
    conversation: &str,
    transcript: Option<&Path>,
) -> Vec<String> {
    let end =
        transcript.and_then(|it| holdfast_os::small_file::read_end(it, MODE_SEARCH_BYTES).ok());
    rules.with_safest_modes(resume, conversation, &end.unwrap_or_default())
}

/// The command that forks the conversation which `resume` would reopen. It blocks.
pub fn command(
    rules: &Rules,
    resume: Vec<String>,
    conversation: &str,
    transcript: Option<&Path>,
    environment: &Environment,
) -> Option<Vec<String>> {
    let resume = in_safest_modes(rules, resume, conversation, transcript);
    let mut command = rules.fork(&resume, conversation)?;
    if let Some(definition) = crate::builtin::find(&rules.kind) {
        command.extend((definition.fork_permissions)(transcript, environment));
    }
    Some(command)
}

/// Names the copy's folder in that command.
pub fn in_folder(command: &mut [String], folder: &Path) {
    for word in command.iter_mut().filter(|word| *word == "{folder}") {
        *word = folder.to_string_lossy().into_owned();
    }
}
