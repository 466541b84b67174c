//! The updates and lands that this board has begun.

use std::collections::HashMap;

use holdfast_protocol::session::SessionId;
use jiff::Timestamp;

use super::landing::{LandForm, Offer};

#[derive(Default)]
pub struct Jobs {
    /// The name of each session that this board is updating or landing.
    pub running: HashMap<SessionId, String>,
    /// The failures that came while the user was busy with something else.
    pub unseen: HashMap<SessionId, Offer>,
    /// What was filled in for each land, until that has succeeded.
    pub forms: HashMap<SessionId, LandForm>,
    /// When the open failure appeared, or a key was last ignored there.
    pub shown_at: Timestamp,
}

impl Jobs {
    pub fn has_unseen_failure(&self, id: &SessionId) -> bool {
        self.unseen.contains_key(id)
    }
}
