//! What Holdfast can tell of each agent.

use serde::Serialize;

use crate::builtin;
use crate::rules::Rules;

#[derive(Serialize)]
pub struct Levels {
    pub status: bool,
    /// When its conversation is verified: `always`, `start or integrate`, `integrate`, or never.
    pub conversation: Option<&'static str>,
    pub usage: bool,
}

impl Rules {
    pub fn levels(&self) -> Levels {
        let definition = builtin::find(&self.kind);
        let has_proof = definition.is_some_and(|it| it.adapter.is_some() || it.binder.is_some());
        let conversation = match definition.and_then(|agent| agent.integration) {
            _ if self.identity.is_some() || has_proof => Some("always"),
            Some(_) if self.start.is_some() => Some("start or integrate"),
            Some(_) => Some("integrate"),
            None => None,
        };
        Levels { status: self.reads_screen(), conversation, usage: self.usage.is_some() }
    }
}
