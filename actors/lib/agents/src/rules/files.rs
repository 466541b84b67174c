//! The keys of a rule file that describe the agent's own files.

use serde::Deserialize;

use super::pattern::Pattern;

/// What makes one run of an agent name its conversation, with no change to its settings.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Start {
    pub arguments: Vec<String>,
    /// The variable that names a further settings file. The file is what `integrate` would write.
    pub settings_variable: Option<String>,
}

/// Where an agent keeps its transcripts, and what their first lines say. A pointer is a JSON pointer.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct History {
    /// The variable that names its folder, and that folder's place in the home otherwise.
    pub variable: Option<String>,
    pub folder: String,
    /// The transcripts' paths in that folder. `*` is any text in a name, and `**` is any folders.
    pub files: String,
    /// The same, for transcripts that the user has archived.
    pub archived: Option<String>,
    /// For an agent that deletes old transcripts: a sentence that says so, and names its setting.
    pub cleanup: Option<String>,
    /// Points to the conversation's id. By default that is the file's name.
    pub id: Option<String>,
    /// Instead of `id`: the folder this many levels above the transcript is named after it.
    pub id_folder: Option<usize>,
    /// One conversation's transcript, as `files` with `{conversation}` for its id.
    pub transcript: Option<String>,
    pub cwd: Option<String>,
    /// Instead of `cwd`: a file that holds the folder's path, relative to the transcript's folder.
    pub cwd_file: Option<String>,
    pub branch: Option<String>,
    /// Points to something that only a subagent's transcript has.
    pub subagent: Option<String>,
}

/// A file of the agent's that names the conversation of one process. Paths are in `history.folder`,
/// and `{pid}` stands for the process's id.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Proof {
    pub file: String,
    /// What the file must hold, with `{start}` for the process's start. Without it, the process
    /// must have the file open. Either shows that an earlier process of that id did not leave it.
    pub holds: Option<String>,
    /// The first group of its last match is the conversation.
    pub conversation: Pattern,
}

/// Where a transcript's lines give tokens and cost, as JSON pointers.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct UsageFormat {
    /// Only lines that hold one of these texts are parsed.
    pub signs: Vec<String>,
    /// The subagents' transcripts, from the folder of their conversation's, with `{stem}` for its name
    /// and `{conversation}` for the id in its first line.
    pub subagents: Option<String>,
    pub time: Option<String>,
    /// Of the lines that agree in this, in any file, the last counts.
    pub key: Option<String>,
    /// Instead of `key`: running totals. A line counts unless they are those of the line before,
    /// or of a line that the `parent` had when this file was forked from it.
    pub totals: Option<String>,
    /// In the first line: the conversation that this one was forked from, and the one that a subagent works for.
    pub parent: Option<String>,
    pub owner: Option<String>,
    pub input: Option<String>,
    /// Whether `input` counts the cached input too.
    pub input_has_cache: bool,
    pub output: Option<String>,
    /// Output that `output` does not count.
    pub reasoning: Option<String>,
    pub cache_read: Option<String>,
    pub cache_write: Option<String>,
    /// In dollars: of one request, or of the conversation so far.
    pub cost: Option<String>,
    pub total_cost: Option<String>,
}

impl History {
    /// The id that a transcript's path gives.
    pub fn id_in(&self, path: &std::path::Path) -> Option<String> {
        Some(path.ancestors().nth(self.id_folder.unwrap_or(0))?.file_stem()?.to_str()?.to_owned())
    }
}
