//! Keeping the snapshot and the holder's claims in step with the open sessions.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use holdfast_config::Restore;
use holdfast_protocol::escrow::{EscrowClient, EscrowError, EscrowId};
use holdfast_protocol::session::Warning;
use holdfast_protocol::{Client, ClientError, Failure, FailureKind, Role, crash, text};
use holdfast_runtime::actor::Task;
use holdfast_runtime::task::blocking;
use holdfast_wire::holder;
use holdfast_wire::terminal::{Note, Reply};

use super::{Open, Sessions, not_launched};
use crate::message::Message;
use crate::snapshots::Panel;

/// The terminal role's owner id. One holder never serves two terminal roles.
const OWNER: &str = "686f6c64-6661-4374-8000-7465726d696e";
const LAUNCH_RETRY: Duration = Duration::from_millis(10);
/// How soon a changed folder or conversation is saved, and a failed save or claim tried again.
const UPKEEP_DELAY: Duration = Duration::from_secs(1);
/// How often sessions that are left draining are counted again.
const DRAINING_RECOUNT: Duration = Duration::from_secs(5);
/// Up to this many, a claim takes less time than starting a program does.
const FEW_SESSIONS: usize = 32;

impl Sessions {
    pub fn escrow(&self) -> Result<Arc<EscrowClient>, Failure> {
        self.escrow.clone().ok_or_else(not_launched)
    }

    fn restores_by_itself(&self) -> bool {
        self.context.settings.borrow().config.terminal.restore == Restore::Auto
    }

    pub async fn launch(&mut self) {
        let socket = self.context.home.escrow_socket();
        let connect = move || EscrowClient::connect(socket, OWNER.parse().ok()?).ok();
        self.escrow = blocking(connect).await.map(Arc::new);
        if self.escrow.is_none() || self.escrowed().await.is_err() {
            self.escrow = None;
            self.upkeep = Some(self.after(LAUNCH_RETRY, Message::Launch));
            return;
        }
        // Subscribers hear nothing until they can be told everything.
        let mut subscribers = std::mem::take(&mut self.subscribers);
        self.save_and_claim().await;
        subscribers.retain_mut(|subscriber| subscriber.push(self.state()));
        self.subscribers = subscribers;
    }

    /// The pid of each session in escrow. It also notes which of ours are left draining.
    pub async fn escrowed(&mut self) -> Result<BTreeMap<EscrowId, u32>, Failure> {
        let home = self.context.home.clone();
        let listed = blocking(move || {
            let mut holder = Client::connect(&home, Role::Holder)?;
            let _ = holder.set_timeout(Some(UPKEEP_DELAY * 3));
            holder.call(&holder::Request::List)
        });
        let unavailable =
            |error: ClientError| Failure::new(FailureKind::Unavailable, error.to_string());
        let holder::Reply::Sessions { sessions } = listed.await.map_err(unavailable)? else {
            return Err(Failure::unexpected_reply());
        };
        let ours = sessions.iter().filter(|row| row.owner == OWNER.parse().ok());
        self.draining = ours.map(|row| row.id).filter(|id| !self.open.contains_key(id)).collect();
        Ok(sessions.iter().map(|row| (row.id, row.pid)).collect())
    }

    async fn take_back_draining(&mut self) {
        let Ok(pids) = self.escrowed().await else { return };
        if !self.restores_by_itself() {
            return;
        }
        let snapshots = self.snapshots.clone();
        for panel in blocking(move || snapshots.all_panels()).await {
            let id = panel.id;
            if self.draining.contains(&id)
                && let Err(error) = self.reattach(panel, &pids).await
            {
                // Most likely the holder went away, and then the rest would fail as slowly.
                tracing::warn!("cannot reattach {id} yet: {error:#}");
                if !matches!(error.downcast_ref(), Some(EscrowError::Denied(_))) {
                    return;
                }
            }
        }
    }

    /// Saves the open sessions, and `opening` ones whose programs are about to start.
    pub async fn save(&mut self, opening: Vec<Panel>, clean: bool) -> anyhow::Result<()> {
        if !self.archived {
            self.find_cut_off().await;
            let snapshots = self.snapshots.clone();
            blocking(move || snapshots.archive()).await?;
            crash::point("terminal-rotated");
            self.archived = true;
        }
        let panels = self.open.values().map(|open| open.panel.clone()).chain(opening);
        let (snapshots, panels) = (self.snapshots.clone(), panels.collect());
        let (ended, cut_off) = (self.endings.worth_keeping(), self.cut_off.clone());
        blocking(move || snapshots.save(panels, ended, cut_off, clean)).await?;
        self.unsaved = false;
        Ok(())
    }

    /// Takes back draining sessions, saves the snapshot if it has changed, and claims its sessions.
    /// Returns how many orphans the claim dropped.
    pub async fn save_and_claim(&mut self) -> u32 {
        if !self.draining.is_empty() {
            self.take_back_draining().await;
        }
        let saved = if self.unsaved { self.save(Vec::new(), false).await } else { Ok(()) };
        let (escrow, paths) = (self.escrow.clone(), self.context.home.snapshot_paths());
        // Nothing is claimed after a failed save: the old snapshot may lack a session, and the claim would end it.
        let claimed = match escrow.filter(|_| saved.is_ok()) {
            Some(escrow) => blocking(move || escrow.claim(&paths)).await,
            None => Ok(0),
        };
        let warning = |code, error: String| Warning::new(code, text::line(&error, 500));
        self.trouble = match (saved, &claimed) {
            (Err(error), _) => Some(warning("snapshot_unsaved", format!("{error:#}"))),
            (_, Err(error)) => {
                Some(warning("claims_blocked", format!("{error}; orphans are kept meanwhile")))
            }
            (Ok(()), Ok(_)) => None,
        };
        let dropped = claimed.unwrap_or(0);
        if dropped > 0 {
            let _ = self.escrowed().await;
        }
        let is_owed =
            self.trouble.is_some() || !self.draining.is_empty() && self.restores_by_itself();
        let delay = is_owed
            .then_some(UPKEEP_DELAY)
            .or((!self.draining.is_empty()).then_some(DRAINING_RECOUNT));
        self.upkeep = delay.map(|delay| self.after(delay, Message::Upkeep));
        if self.warnings() != self.warned {
            self.warned = self.warnings();
            self.tell(Reply::Warnings { warnings: self.warnings() });
        }
        dropped
    }

    /// The same, but among many sessions a moment later, since a claim lists every one. A session
    /// that is not claimed yet is safe: only a later claim drops any, and that reads the snapshot.
    pub async fn save_and_claim_soon(&mut self) {
        if self.unsaved || self.open.len() <= FEW_SESSIONS {
            self.save_and_claim().await;
        } else if self.upkeep.as_ref().is_none_or(Task::is_finished) {
            self.upkeep = Some(self.after(UPKEEP_DELAY, Message::Upkeep));
        }
    }

    pub fn warnings(&self) -> Vec<Warning> {
        let draining = (!self.draining.is_empty()).then(|| {
            let count = self.draining.len();
            let message = format!(
                "held sessions left draining: {count}; `holdfast snapshot restore` brings them back"
            );
            Warning::new("sessions_draining", message)
        });
        self.trouble.iter().cloned().chain(draining).chain(self.cut_off_warning()).collect()
    }

    /// A resume that failed, or has yet to finish, keeps its note until another command is proved.
    pub fn annotate(&mut self, id: EscrowId, note: Note) -> Reply {
        if let Some(Open { panel, exit: None, .. }) = self.open.get_mut(&id)
            && if panel.resuming { note.resume.is_some() } else { panel.note != note }
        {
            (panel.note, panel.resuming) = (note, false);
            if !std::mem::replace(&mut self.unsaved, true) {
                self.upkeep = Some(self.after(UPKEEP_DELAY, Message::Upkeep));
            }
        }
        Reply::Done
    }

    pub async fn delete(&mut self, wanted: String) -> Result<Reply, Failure> {
        let snapshots = self.snapshots.clone();
        let id = blocking(move || snapshots.delete(&wanted)).await?;
        self.forget_endings();
        self.cut_off_panels().await;
        let dropped = self.save_and_claim().await;
        let warning = self.trouble.as_ref().map(|trouble| trouble.message.clone());
        Ok(Reply::Deleted { id, dropped, warning })
    }
}
