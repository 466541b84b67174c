//! Setting an agent up to name its conversation and open a link, as edits to its own files.
//!
//! An edit turns text into text. It is a splice at a position that a parser found, so every other
//! byte stays, and undoing it gives back the text from before.

pub mod jsonc;
pub(crate) mod lines;
pub(crate) mod templates;

use std::env;
use std::path::{self, Path, PathBuf};

use anyhow::Context;
use holdfast_protocol::Home;

/// The edits that set an agent up, in the order to make them. They are undone in reverse.
pub type Integration = fn() -> anyhow::Result<Vec<Edit>>;

/// A change to one of an agent's files. To both functions, no file is the empty text.
pub struct Edit {
    pub path: PathBuf,
    pub add: Box<Add>,
    pub remove: fn(&str) -> anyhow::Result<String>,
    /// The folder of Holdfast's own that the file is in, if it is. That goes with its last file.
    pub own_folder: Option<PathBuf>,
}

type Add = dyn Fn(&str, &Reporter) -> anyhow::Result<String>;

impl Edit {
    pub(crate) fn new(
        path: PathBuf,
        add: impl Fn(&str, &Reporter) -> anyhow::Result<String> + 'static,
        remove: fn(&str) -> anyhow::Result<String>,
    ) -> Edit {
        Edit { path, add: Box::new(add), remove, own_folder: None }
    }

    /// Whether the file already has the change.
    pub fn is_applied(&self, reporter: &Reporter) -> bool {
        let text = holdfast_os::small_file::read(&self.path).unwrap_or_default();
        (self.add)(&text, reporter).is_ok_and(|added| added == text)
    }
}

/// How a hook reaches this instance of Holdfast, whatever the agent's `PATH` and folder.
pub struct Reporter {
    pub(crate) program: String,
    /// `HOLDFAST_HOME`, if it is set.
    pub(crate) home: Option<String>,
    pub(crate) state: String,
}

impl Reporter {
    pub fn from_env(home: &Home) -> anyhow::Result<Reporter> {
        let text = |path: &Path| {
            let text = path.to_str().map(str::to_owned);
            text.with_context(|| format!("settings cannot name {path:?}, which is not UTF-8"))
        };
        let program =
            holdfast_os::own_program().context("cannot tell where the holdfast program is")?;
        Ok(Reporter {
            program: text(&program)?,
            home: variable(Home::VARIABLE)?.as_deref().map(text).transpose()?,
            state: text(home.state())?,
        })
    }
}

/// The folder in the variable `name`, or else `default` under the user's home.
pub(crate) fn folder(name: &str, default: &str) -> anyhow::Result<PathBuf> {
    let folder = variable(name)?.or_else(|| Some(env::home_dir()?.join(default)));
    folder.with_context(|| format!("cannot tell where the agent's files are: set HOME or {name}"))
}

pub(crate) fn variable(name: &str) -> anyhow::Result<Option<PathBuf>> {
    let value = env::var_os(name).filter(|value| !value.is_empty());
    value.map(path::absolute).transpose().with_context(|| format!("cannot use {name}"))
}

/// Where Holdfast keeps the files that it starts this kind of agent with.
pub(crate) fn start_folder(home: &Home, kind: &str) -> PathBuf {
    home.state().join("integrations").join(kind)
}
