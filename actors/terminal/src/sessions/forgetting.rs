//! Taking a conversation's text out of the snapshots and output logs of sessions that have ended.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::Context;
use holdfast_protocol::escrow::EscrowId;
use holdfast_protocol::{Failure, Home, crash};
use holdfast_runtime::task::blocking;
use holdfast_wire::terminal::{Forgotten, Named, Note, Reply};

use super::Sessions;
use crate::snapshots::Panel;

/// What a snapshot calls a session whose name was made from a forgotten prompt.
const NEUTRAL_NAME: &str = "forgotten";

impl Sessions {
    /// The logs go first, because a snapshot's command may be all that ties one to the conversation.
    pub async fn forget(&mut self, mut what: Forgotten) -> Result<Reply, Failure> {
        let mut live: BTreeSet<_> = self.escrowed().await?.into_keys().collect();
        for (id, open) in &self.open {
            let _ = if open.exit.is_none() { live.insert(*id) } else { live.remove(id) };
        }
        let snapshots = self.snapshots.clone();
        let mut panels: Vec<_> = self.open.values().map(|open| open.panel.clone()).collect();
        panels.extend(blocking(move || snapshots.every_mention()).await);
        for panel in &panels {
            // An agent that was never verified has no command, and is known by its name alone.
            let is_named = panel.note.resume.is_none()
                && !live.contains(&panel.id)
                && what.names.are_in(&panel.name);
            if is_named || resumes_any(panel, &what.conversations) {
                what.sessions.insert(panel.id.session_id());
            }
        }
        let had_it = |id: &EscrowId| what.sessions.contains(&id.session_id());
        let named = |id: &EscrowId| match panels.iter().find(|panel| panel.id == *id) {
            Some(panel) => panel.named(),
            None => Named { id: id.session_id(), name: id.to_string(), error: None },
        };
        let reply =
            Reply::Forgot { live: live.iter().filter(|id| had_it(id)).map(named).collect() };

        self.open.retain(|id, open| open.exit.is_none() || !had_it(id));
        self.ended.forget(|panel| had_it(&panel.id) || what.names.are_in(&panel.name));
        let (home, ended, spared) = (self.context.home.clone(), what.clone(), live.clone());
        blocking(move || delete_logs(&home, &ended, &spared)).await.map_err(Failure::failed)?;
        crash::point("forget-output-logs-deleted");

        let names = what.names.clone();
        let clean = move |panel: &mut Panel| clean(panel, &what, live.contains(&panel.id));
        let in_memory = self.open.values_mut().map(|open| &mut open.panel);
        in_memory.chain(self.endings.panels_mut()).for_each(&clean);
        self.unsaved = true;
        self.save(Vec::new(), false).await.map_err(Failure::failed)?;
        crash::point("forget-snapshot-saved");
        let snapshots = self.snapshots.clone();
        blocking(move || snapshots.rewrite_history(clean, &names))
            .await
            .map_err(Failure::failed)?;
        Ok(reply)
    }
}

fn resumes_any(panel: &Panel, conversations: &BTreeSet<String>) -> bool {
    let mut words = panel.note.resume.iter().flatten();
    words.any(|word| conversations.iter().any(|id| word.ends_with(id.as_str())))
}

/// Leaves the id and the token, by which the snapshot claims the session.
fn clean(panel: &mut Panel, what: &Forgotten, is_live: bool) {
    let had_it = !is_live && what.sessions.contains(&panel.id.session_id());
    let mut loses_command = resumes_any(panel, &what.conversations)
        || had_it && !resumes_any(panel, &what.other_conversations);
    let mut folder = panel.note.folder.clone();
    if !is_live {
        if what.names.are_in(&panel.name) {
            NEUTRAL_NAME.clone_into(&mut panel.name);
        }
        let is_usable =
            |path: &&Path| path.exists() || !what.names.are_in(&*path.to_string_lossy());
        if let Some(above) = Path::new(&panel.note.folder).ancestors().find(is_usable) {
            folder = above.to_string_lossy().into_owned();
            // A command must never be run in another folder than its own.
            loses_command |= folder != panel.note.folder;
        }
    }
    if loses_command {
        (panel.note, panel.resuming) = (Note { folder, ..Note::default() }, false);
    }
}

/// A log's folder also has its checkpoints.
fn delete_logs(home: &Home, what: &Forgotten, live: &BTreeSet<EscrowId>) -> anyhow::Result<()> {
    let root = home.output_root();
    let folders = match fs::read_dir(&root) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        listed => listed.with_context(|| format!("cannot list {}", root.display()))?,
    };
    for folder in folders.flatten() {
        let id = EscrowId::from_bytes(folder.file_name().as_encoded_bytes());
        if id.is_ok_and(|id| what.sessions.contains(&id.session_id()) && !live.contains(&id))
            && let Err(error) = fs::remove_dir_all(folder.path())
            && error.kind() != ErrorKind::NotFound
        {
            return Err(error).context(format!("cannot delete {}", folder.path().display()));
        }
    }
    Ok(())
}
