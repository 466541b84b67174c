//! The adapter of an agent that has none of its own, and is known by its rule file or its reports.

mod conversation;
mod follower;
mod quiet_start;
mod screen;

use std::path::PathBuf;
use std::sync::Arc;

use holdfast_os::{Process, ProcessId};

use self::follower::RuledFollower;
use crate::adapter::{Adapter, Announced, Controls, Follower};
use crate::definition::Definition;
use crate::reports;
use crate::rules::{ProcessKind, Rules};

pub struct Ruled {
    pub rules: Arc<Rules>,
    pub definition: Option<&'static Definition>,
    pub reports: PathBuf,
}

impl Adapter for Ruled {
    fn folders(&self) -> Vec<PathBuf> {
        vec![self.reports.clone()]
    }

    /// Programs that no rules know are followed by the one adapter that has no kind.
    fn announced(&mut self) -> Vec<Announced> {
        if !self.rules.kind.is_empty() {
            return Vec::new();
        }
        let announced = |process| {
            let filed = reports::read(&reports::path(&self.reports, process))?;
            filed.announces.then_some(Announced { process, detached: false, is_weak: true })
        };
        reports::sweep(&self.reports).into_iter().filter_map(announced).collect()
    }

    fn recognises(&self, process: &Process) -> bool {
        self.rules.kind_of(process) == Some(ProcessKind::Chat)
    }

    fn controls(&self) -> Arc<dyn Controls> {
        self.rules.clone()
    }

    fn follow(&self, process: ProcessId) -> Box<dyn Follower> {
        let report_file = reports::path(&self.reports, process);
        Box::new(RuledFollower::new(process, self.rules.clone(), self.definition, report_file))
    }
}
