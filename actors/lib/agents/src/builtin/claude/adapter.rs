//! Finding Claude Code through its registry, or by name while it has no entry there.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use holdfast_config::Config;
use holdfast_os::{Process, ProcessId};

use super::controls::ClaudeControls;
use super::follower::ClaudeFollower;
use super::homes::Homes;
use super::registry;
use crate::adapter::{Adapter, Announced, Controls, Follower};
use crate::rules::{ProcessKind, Rules};

pub struct Claude {
    rules: Arc<Rules>,
    homes: Homes,
    /// Entries already read that name a live agent with a row.
    known: HashMap<PathBuf, Announced>,
}

impl Claude {
    pub fn new(config: &Config, rules: Arc<Rules>) -> Claude {
        Claude { rules, homes: Homes::new(config), known: HashMap::new() }
    }
}

impl Adapter for Claude {
    fn folders(&self) -> Vec<PathBuf> {
        self.homes.all().iter().map(|home| registry::folder(home)).collect()
    }

    fn announced(&mut self) -> Vec<Announced> {
        // An agent stays known while it lives, whatever happens to its file.
        self.known.retain(|_, agent| !agent.process.is_gone());
        for (path, pid) in self.homes.all().iter().flat_map(|home| registry::files(home)) {
            if !self.known.contains_key(&path)
                && let Some(process) = ProcessId::of(pid)
                && let Ok(entry) = registry::read(&path, process)
                && entry.deserves_row()
            {
                let detached = entry.is_background();
                self.known.insert(path, Announced { process, detached, is_weak: false });
            }
        }
        self.known.values().copied().collect()
    }

    fn recognises(&self, process: &Process) -> bool {
        self.rules.kind_of(process) == Some(ProcessKind::Chat)
    }

    fn controls(&self) -> Arc<dyn Controls> {
        Arc::new(ClaudeControls(self.rules.clone()))
    }

    fn follow(&self, process: ProcessId) -> Box<dyn Follower> {
        Box::new(ClaudeFollower::new(process, self.homes.clone(), self.rules.clone()))
    }
}
