//! Telling the user where an ignored file may be, when a turn has made it vanish.
//!
//! Ignored files are never read, so a copy of one cannot be told from the agent's own work.

use std::collections::BTreeSet;

use holdfast_git::refusing::listed;

use crate::state::{Changes, File, Name, shown};

#[derive(Default)]
pub struct Vanished {
    gone: BTreeSet<String>,
    /// The files that were ignored before, perhaps under another name. An undo leaves them.
    kept: BTreeSet<String>,
}

impl Vanished {
    /// Takes a path's version before the turn, and its version now.
    pub fn note(&mut self, name: &Name, old: Option<File>, current: Option<File>) {
        match (old, current) {
            (Some(File::Ignored), None) => self.gone.insert(shown(name)),
            (Some(File::Ignored), Some(file)) if file.id().is_some() => {
                self.kept.insert(shown(name))
            }
            _ => false,
        };
    }

    /// What to say of an undo that makes these changes.
    pub fn hints(self, changes: &Changes<File>) -> Vec<String> {
        if self.gone.is_empty() {
            return Vec::new();
        }
        let [gone, kept] = [self.gone, self.kept].map(Vec::from_iter);
        let replaces_content = changes.values().any(|[now, _]| now.and_then(File::id).is_some());
        let gone = listed(&gone);
        let moved = (!kept.is_empty())
            .then(|| format!("left in place, and perhaps moved from {gone}: {}", listed(&kept)));
        let copied = replaces_content.then(|| {
            format!("if the turn put {gone} into a file that is taken back, a redo brings that copy back")
        });
        moved.into_iter().chain(copied).collect()
    }
}
