//! Finding each agent's transcripts.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use holdfast_agents::rules::{History, Rules};
use holdfast_agents::{Rulebook, Variables, builtin, glob};
use holdfast_board::conversation::Kept;
use holdfast_config::Config;

use crate::unreadable::FailedPaths;

/// One folder of one agent.
pub struct Source {
    pub rules: Arc<Rules>,
    pub layout: History,
    pub folder: PathBuf,
    /// What makes the agent use this folder.
    pub variables: Variables,
}

impl Source {
    /// The usual folders, those of the settings, and those that `kept` conversations have used.
    pub(crate) fn all<'a>(
        book: &Rulebook,
        config: &Config,
        kept: impl Iterator<Item = &'a Kept> + Clone,
    ) -> Vec<Arc<Source>> {
        let mut sources = Vec::new();
        for rules in &book.agents {
            let Some(layout) = &rules.history else { continue };
            let usual = std::env::home_dir().map(|home| home.join(&layout.folder));
            let chosen = layout.variable.as_ref().and_then(std::env::var_os);
            let chosen = chosen.filter(|value| !value.is_empty());
            let more =
                builtin::find(&rules.kind).into_iter().flat_map(|it| (it.more_folders)(config));
            let mut folders: Vec<_> =
                usual.iter().cloned().chain(chosen.map(PathBuf::from)).chain(more).collect();
            folders.sort();
            folders.dedup();
            let used: BTreeSet<_> = (kept.clone().filter(|kept| kept.agent == rules.kind))
                .filter_map(|kept| kept.variables.get(layout.variable.as_ref()?)?.as_ref())
                .map(PathBuf::from)
                .filter(|folder| folder.is_absolute())
                .collect();
            for folder in used {
                let real = folder.canonicalize().ok();
                if real.is_some() && folders.iter().all(|known| known.canonicalize().ok() != real) {
                    folders.push(folder);
                }
            }
            for folder in folders {
                let value = Some(&folder).filter(|_| usual.as_ref() != Some(&folder));
                let value = value.map(|folder| folder.to_string_lossy().into_owned());
                let variables =
                    layout.variable.clone().map(|name| (name, value)).into_iter().collect();
                let (rules, layout) = (rules.clone(), layout.clone());
                sources.push(Arc::new(Source { rules, layout, folder, variables }));
            }
        }
        sources
    }

    /// Its transcripts, archived or not. The folders that cannot be listed are added to `failed`.
    pub(crate) fn files(&self, failed: &mut FailedPaths) -> Vec<Listed> {
        let mut files = Vec::new();
        let archived = self.layout.archived.iter().map(|pattern| (pattern, true));
        for (pattern, is_archived) in archived.chain([(&self.layout.files, false)]) {
            let found = glob::search(&self.folder, pattern);
            files.extend(found.files.into_iter().map(|path| Listed { path, is_archived }));
            failed.folders.extend(found.unreadable);
        }
        files
    }
}

pub(crate) struct Listed {
    pub path: PathBuf,
    pub is_archived: bool,
}
