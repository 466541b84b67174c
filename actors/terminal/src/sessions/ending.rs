//! How sessions end: killed by the user, or by themselves.

use std::time::{Duration, Instant};

use holdfast_protocol::escrow::EscrowId;
use holdfast_runtime::link::Responder;
use holdfast_runtime::task::blocking;
use holdfast_runtime::unwind;
use holdfast_wire::terminal::{Exit, Reply, Request};

use super::Sessions;
use super::shutdown::{Endings, LONGEST_GAP};
use crate::message::Message;

/// How long a session that ended by itself stays open, for a client that was about to attach.
const REMOVAL_DELAY: Duration = Duration::from_secs(2);
/// Sessions that keep failing must not push older snapshots out of the history.
const ARCHIVE_REST: Duration = Duration::from_secs(60);

impl Sessions {
    pub fn kill(&mut self, id: EscrowId, responder: Responder<Request>) {
        let Some(open) = self.open.get_mut(&id).filter(|open| open.exit.is_none()) else {
            return responder.reply(self.get(id).map(|_| Reply::Done));
        };
        open.killed = true;
        let (session, address) = (open.session.clone(), self.address.clone());
        self.in_background(async move {
            unwind::restarting("killing a session", || session.end_jobs()).await;
            let mut progress = session.progress.subscribe();
            let exit = progress.wait_for(|now| now.exit.is_some()).await.map(|now| now.exit);
            let exit = exit.ok().flatten().unwrap_or(Exit::Unknown);
            address.send(Message::Killed(id, exit, responder)).await;
        });
    }

    pub async fn killed(&mut self, id: EscrowId, exit: Exit, responder: Responder<Request>) {
        // The pump's `Exited` message may still be queued behind this one.
        if self.open.get(&id).is_some_and(|open| open.killed) {
            self.exited(id, exit, String::new()).await;
        }
        responder.reply(Ok(Reply::Ended { id, exit }));
    }

    pub async fn exited(&mut self, id: EscrowId, exit: Exit, last_output: String) {
        let Some(open) = self.open.get_mut(&id) else { return };
        open.exit = Some(exit);
        let (panel, killed) = (open.panel.clone(), open.killed);
        let quiet = open.session.audience().last_input.map(|then| then.elapsed());
        self.tell(Reply::Ended { id, exit });
        if let Ok(escrow) = self.escrow() {
            // The holder also lets go of a session whose program has exited.
            let _ = blocking(move || escrow.release(id, panel.token)).await;
        }
        if killed {
            self.open.remove(&id);
            self.unsaved = true;
            self.save_and_claim().await;
            return;
        }
        self.ended.remember(panel.clone(), exit, last_output);
        self.endings.note(panel, exit, quiet);
        self.forgetting_endings = Some(self.after(LONGEST_GAP, Message::ForgetEndings));
        if self.removing_ended.is_none() {
            self.removing_ended = Some(self.after(REMOVAL_DELAY, Message::RemoveEnded));
        }
    }

    /// Called once it is clear that the machine was not shutting down.
    pub fn forget_endings(&mut self) {
        self.unsaved |= !self.endings.worth_keeping().is_empty();
        (self.endings, self.forgetting_endings) = (Endings::default(), None);
    }

    pub fn close_ended(&mut self) {
        self.open.retain(|_, open| open.exit.is_none());
        self.unsaved = true;
    }

    pub async fn remove_ended(&mut self) {
        self.removing_ended = None;
        self.close_ended();
        self.save_and_claim().await;
        if self.endings.look_like_shutdown(self.open.len())
            && self.archived_for_deaths.is_none_or(|then| then.elapsed() > ARCHIVE_REST)
        {
            self.archived_for_deaths = Some(Instant::now());
            let snapshots = self.snapshots.clone();
            if let Err(error) = blocking(move || snapshots.archive()).await {
                tracing::error!("{error:#}");
            }
            self.save_and_claim().await;
        }
    }
}
