//! Settling what a crash or a stop has cut off: an undo, and the turns that were running.

use holdfast_board::observation::LiveRow;
use holdfast_board::turns::Activity;
use holdfast_checkpoints::Doubt;
use holdfast_protocol::{Failure, crash};

use super::keeper::Keeper;
use crate::messages::{ToBoard, ask};

impl Keeper {
    pub async fn recover(&mut self) -> Result<(), Failure> {
        if let Err(failure) = self.finish_pending().await {
            tracing::warn!("an undo in {} was not finished: {failure}", self.root.display());
        }
        if self.ledger.series.iter().any(|series| series.running().is_some()) {
            // Until the board is ready it may lack rows that are live.
            ask(&self.shared.actors.board, ToBoard::Refreshed).await?;
            let rows = ask(&self.shared.actors.board, ToBoard::Observations).await?;
            for place in 0..self.ledger.series.len() {
                self.end_if_over(place, &rows).await;
            }
        }
        // A full disk must not keep the turns from being read.
        if let Err(failure) = self.save().await {
            tracing::warn!("{failure}");
        }
        Ok(())
    }

    /// Carries out the undo that the ledger says has begun, or if that fails, reverses it. Gives the
    /// files that were left since they have changed meanwhile.
    pub async fn finish_pending(&mut self) -> Result<Vec<String>, Failure> {
        let Some(pending) = self.ledger.pending.take() else { return Ok(Vec::new()) };
        let (before, after) = (pending.record.before, pending.record.after);
        let access = self.checkpoints.access().await?;
        let outcome = match self.checkpoints.apply(&access, before, after).await {
            Err(failure) if self.checkpoints.apply(&access, after, before).await.is_ok() => {
                return Err(Failure::failed(format!("{failure}; all was put back as it had been")));
            }
            outcome => outcome,
        };
        crash::point("undo-applied");
        // One that is half done is recorded too, so that it can be taken back.
        let other_way = if pending.is_redo { "undo" } else { "undo --redo" };
        self.ledger
            .series
            .get_mut(pending.series)
            .into_iter()
            .for_each(|it| it.complete(pending.clone()));
        outcome.map_err(|failure| {
            Failure::failed(format!(
                "{failure}; it is half done, and `{other_way}` takes that back"
            ))
        })
    }

    /// Ends a turn that was running, unless its agent is still in it.
    async fn end_if_over(&mut self, place: usize, rows: &[LiveRow]) {
        let series = &self.ledger.series[place];
        let Some(record) = series.running() else { return };
        let row = rows.iter().find(|row| row.id == series.session);
        let activity = row.and_then(|row| Activity::of(&row.name, &row.seen, None));
        let same = activity.filter(|it| {
            it.root == self.root && record.began.is_none_or(|began| it.turn_began == Some(began))
        });
        if same.as_ref().is_some_and(|activity| activity.is_busy) {
            return;
        }
        let is_recorded = same.is_some() && record.began.is_some();
        let ended = row.filter(|_| is_recorded).and_then(|row| row.seen.state()?.since);
        let lasted = ended.max(self.last_heartbeat()).unwrap_or(record.turn.at);
        let after = self.take(Some(Doubt::TurnEnded(lasted))).await;
        self.ledger.series[place].turns.last_mut().into_iter().for_each(|it| it.turn.late = true);
        self.end(place, after).await;
    }
}
