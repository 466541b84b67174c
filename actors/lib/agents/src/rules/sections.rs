//! The sections of a rule file that say how an agent starts, edits, runs commands, refuses and changes its mode.

use serde::Deserialize;

use super::pattern::Pattern;

/// How to keep keys from an agent's start-up dialogs.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Startup {
    /// The arguments that give it a first prompt. The last has `{prompt}` in it.
    pub(crate) prompt: Vec<String>,
    /// Matches the screen once start-up is over, for an agent that draws its input box before that.
    pub(crate) done: Option<Pattern>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Commands {
    /// These end the agent.
    pub(super) exit: Vec<String>,
    pub(super) slow: Vec<SlowCommand>,
}

/// A command that goes on behind an empty input box. A prompt that is typed meanwhile goes to a
/// conversation that is closing, or is lost.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SlowCommand {
    pub(super) names: Vec<String>,
    /// Matches the notice with which it ends.
    pub(super) done: Pattern,
}

impl Default for Commands {
    fn default() -> Commands {
        Commands { exit: vec!["/exit".to_owned(), "/quit".to_owned()], slow: Vec::new() }
    }
}

/// Where an agent's settings name the keys that submit a prompt.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SubmitSetting {
    /// The variable that names the folder of its settings, and that folder in the home otherwise.
    pub(crate) variable: String,
    pub(crate) folder: String,
    /// TOML or JSON files in that folder, and JSON pointers into them. The first value found counts.
    pub(crate) files: Vec<String>,
    pub(crate) pointers: Vec<String>,
}

/// What the screen shows in each mode, for an agent that can be set to edit as vim does.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Vim {
    /// Matches in a mode where Escape only changes to normal mode.
    pub(crate) insert: Pattern,
    /// Matches in normal mode, if the usual keys delete nothing there.
    pub(crate) normal: Option<Pattern>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Refusal {
    /// Matches the output that the transcript records for a call that was refused.
    pub(crate) output: Option<Pattern>,
    /// Matches the label of an option after which the screen shows an interrupted turn.
    pub(crate) interrupting_option: Option<Pattern>,
    /// Whether a key that came after its dialog was answered shows only once another key follows.
    #[serde(default)]
    pub(crate) hides_late_key: bool,
}

/// One setting that decides what an agent may do unasked.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Permission {
    /// Matches each flag that chooses it, spelled `--flag` or `--flag=value`.
    pub(crate) flags: Pattern,
    /// What takes the place of those flags while the mode is not known.
    #[serde(default)]
    pub(crate) unknown: Vec<String>,
    /// Whether the agent restores the mode of a conversation that it resumes without such a flag.
    #[serde(default)]
    pub(crate) restored: bool,
    /// The safest first.
    #[serde(default)]
    pub(crate) mode: Vec<Mode>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mode {
    pub(crate) screen: Pattern,
    /// Matches a line of the transcript that records this mode.
    pub(crate) recorded: Option<Pattern>,
    /// The flags that choose it. Without this key, the flags that the agent was given stay.
    pub(crate) with: Option<Vec<String>>,
}

/// How a conversation is forked.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Fork {
    /// What takes the place of `resume.with`. `{folder}` stands for the new folder.
    pub with: Vec<String>,
    /// The flags that a resume keeps and a fork must not, such as one that names the old folder.
    pub without: Vec<String>,
}
