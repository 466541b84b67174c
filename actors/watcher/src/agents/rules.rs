//! What is known about an agent as data: its programs, its screens and titles, and how it resumes.

mod load;
mod reading;
mod resume;

use std::path::Path;

use holdfast_protocol::session::{AskKind, Status};
use holdfast_runtime::os::{self, Process};
pub use load::{Rulebook, folder};
pub use reading::{Reading, Signs};
use regex_lite::Regex;
use serde::Deserialize;

use crate::typing::Key;

/// Programs that run a script, which is then what names the agent.
const INTERPRETERS: &[&str] =
    &["node", "MainThread", "node-MainThread", "bun", "deno", "python", "python3"];

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(Regex);

impl TryFrom<String> for Pattern {
    type Error = regex_lite::Error;

    fn try_from(source: String) -> Result<Pattern, regex_lite::Error> {
        Regex::new(&source).map(Pattern)
    }
}

/// One agent's file.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    /// The file's name, without `.toml`.
    #[serde(skip)]
    pub kind: String,
    version: Option<u32>,
    programs: Option<Vec<String>>,
    /// Arguments that make it a plain command, and not a chat.
    headless: Option<Vec<String>>,
    /// Matches the input box; its first group is what has been typed.
    input: Option<Pattern>,
    placeholder: Option<Pattern>,
    /// Its first group counts the background shells.
    jobs: Option<Pattern>,
    resume: Option<resume::Resume>,
    /// The first that matches decides.
    rule: Vec<Rule>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    name: String,
    #[serde(deserialize_with = "load::exact_word")]
    status: Status,
    #[serde(default, deserialize_with = "load::exact_word")]
    ask: AskKind,
    title: Option<Pattern>,
    /// Matches the last `OSC 7501` report.
    report: Option<Pattern>,
    /// Whether the input box must be there, or must not.
    input: Option<bool>,
    /// Matches the screen's last `lines`, which is where anything live is.
    screen: Option<Pattern>,
    lines: Option<usize>,
    /// Its first group, anywhere on the screen, is what is asked.
    text: Option<Pattern>,
    /// For a dialog whose options have no numbers.
    options: Option<Vec<FixedOption>>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct FixedOption {
    label: String,
    keys: Vec<Key>,
}

/// How a process relates to an agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    Chat,
    /// A one-shot command, a server or a daemon.
    Headless,
}

impl Rules {
    /// The rules of a program that only reports itself.
    pub fn none(kind: &str) -> Rules {
        Rules { kind: kind.to_owned(), ..Rules::default() }
    }

    /// Whether the screen can tell this agent's status at all.
    pub fn reads_screen(&self) -> bool {
        !self.rule.is_empty()
    }

    /// How many of `arguments` are the program: one, or up to the script that it runs.
    fn program_length(&self, arguments: &[String]) -> usize {
        let is_interpreted =
            arguments.first().is_some_and(|first| INTERPRETERS.contains(&file_name(first)));
        let script = arguments.iter().skip(1).position(|argument| !argument.starts_with('-'));
        script.filter(|_| is_interpreted).map_or(1, |place| place + 2).min(arguments.len())
    }

    /// Whether `process` is this agent, and what for.
    pub fn use_of(&self, process: &Process) -> Option<Use> {
        let is_named = |name: &str| self.programs.iter().flatten().any(|program| program == name);
        if !is_named(&process.name)
            && (self.programs.is_none() || !INTERPRETERS.contains(&&*process.name))
        {
            return None;
        }
        let arguments = os::arguments(process.id.pid);
        let (program, rest) = arguments.split_at(self.program_length(&arguments));
        (is_named(&process.name) || is_named(file_name(program.last()?)))
            .then(|| self.use_with(rest))
    }

    fn use_with(&self, arguments: &[String]) -> Use {
        let is_headless = |(at, argument): (usize, &String)| {
            // A word after a flag may be that flag's value, and then says nothing.
            let is_value =
                at > 0 && !argument.starts_with('-') && self.takes_value(&arguments[at - 1]);
            let word = argument.split('=').next().unwrap_or_default();
            !is_value && self.headless.iter().flatten().any(|headless| headless == word)
        };
        if arguments.iter().enumerate().any(is_headless) { Use::Headless } else { Use::Chat }
    }
}

fn file_name(path: &str) -> &str {
    let name = Path::new(path).file_name().and_then(|name| name.to_str()).unwrap_or_default();
    [".js", ".mjs", ".py"].iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(name)
}

#[cfg(test)]
mod tests;
