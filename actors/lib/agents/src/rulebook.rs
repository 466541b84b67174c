//! The built-in rule files, and the user's files that add to them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use holdfast_os::small_file;
use holdfast_protocol::session::Warning;
use holdfast_protocol::{Home, text};

use crate::builtin::ALL;
use crate::rules::Rules;

/// Every file is tried on the foreground of every pane.
const MAX_USER_FILES: usize = 64;

/// The rules of every agent.
#[derive(Clone, Default)]
pub struct Rulebook {
    pub agents: Vec<Arc<Rules>>,
    pub warnings: Vec<Warning>,
    /// The user's files as they were read, to tell whether they have changed.
    sources: Vec<(PathBuf, String)>,
}

fn read_sources(folder: &Path) -> Vec<(PathBuf, String)> {
    let mut paths = crate::glob::search(folder, "*.toml").files;
    paths.sort();
    let read = |path: &PathBuf| Some((path.clone(), small_file::read(path).ok()?));
    paths.iter().take(MAX_USER_FILES).filter_map(read).collect()
}

impl Rulebook {
    /// Where the user's files are.
    pub fn folder(home: &Home) -> PathBuf {
        home.config_file().with_file_name("agents")
    }

    /// A user's file that cannot be used is left out, with a warning.
    pub fn load(folder: &Path) -> Rulebook {
        let mut book = Rulebook { sources: read_sources(folder), ..Rulebook::default() };
        let built_in = ALL.iter().map(|agent| (Path::new(agent.kind), agent.rules));
        let of_user = book.sources.iter().map(|(path, source)| (&**path, &**source));
        for (path, source) in built_in.chain(of_user) {
            let kind = text::line(&path.file_stem().unwrap_or_default().to_string_lossy(), 40);
            let place = |kind: &String| book.agents.iter().position(|known| known.kind == *kind);
            let known = place(&kind);
            let rules = Rules::parse(&kind, source).and_then(|rules| {
                let base = known.or_else(|| place(rules.extends.as_ref()?));
                let Some(base) = base else { return Ok(rules) };
                book.agents[base].overridden_by(rules)
            });
            match (rules, known) {
                (Ok(rules), Some(known)) => book.agents[known] = rules.into(),
                (Ok(rules), None) => book.agents.push(rules.into()),
                (Err(cause), _) => {
                    let message = format!("{} is ignored: {cause}", path.display());
                    book.warnings.push(Warning::new("agent_rules", text::line(&message, 500)));
                }
            }
        }
        book
    }

    pub fn is_current(&self, folder: &Path) -> bool {
        self.sources == read_sources(folder)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_file_of_the_first_format_is_read() {
        Rules::parse(
            "aider",
            &std::fs::read_to_string(holdfast_golden::path("stored/1/aider.toml")).unwrap(),
        )
        .unwrap();
    }
}
