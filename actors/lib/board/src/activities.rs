//! Telling the keeper of checkpoints what each row's agent is doing.
//!
//! A turn's end is published only once its checkpoint has been taken, or has had its time. So
//! whatever the user or a script does on seeing that end is no part of the turn.

use std::collections::HashMap;

use holdfast_protocol::session::SessionId;

use crate::interface::Effect;
use crate::row::{Row, Rows};
use crate::turns::Activity;

#[derive(Default)]
pub struct Activities {
    told: HashMap<SessionId, Activity>,
    /// Whether the keeper has restarted, and knows of none.
    pub is_forgotten: bool,
}

impl Activities {
    pub fn advance(&mut self, rows: &mut Rows, effects: &mut Vec<Effect>) {
        let is_forgotten = std::mem::take(&mut self.is_forgotten);
        for row in rows.values_mut().filter(|row| is_forgotten || row.is_outdated) {
            let earlier = self.told.get(&row.id);
            let is_unclear = row.observation.is_settling
                || row.observation.is_unreachable
                || row.agent().is_some_and(|agent| agent.stale.is_some());
            let now = match is_unclear {
                true => earlier.cloned(),
                false => Activity::of(&row.naming.name, &row.observation, earlier),
            };
            if now.as_ref() == earlier && !(is_forgotten && now.is_some()) {
                continue;
            }
            let is_turn_end = earlier.zip(now.as_ref()).is_some_and(|(earlier, now)| {
                !now.is_busy && (earlier.is_busy || earlier.turn_began != now.turn_began)
            });
            row.awaited_checkpoints += u32::from(is_turn_end);
            self.told.remove(&row.id);
            self.told.extend(now.clone().map(|now| (row.id.clone(), now)));
            effects.push(Effect::Activity { session: row.id.clone(), activity: now, is_turn_end });
        }
    }

    pub fn leave(&mut self, left: &[Row], effects: &mut Vec<Effect>) {
        for row in left {
            // A row with no agent claims its session's turns too.
            if self.told.remove(&row.id).is_some() || row.observation.checkout.is_some() {
                let session = row.id.clone();
                effects.push(Effect::Activity { session, activity: None, is_turn_end: false });
            }
        }
    }
}
