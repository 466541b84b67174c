//! One row of the board, with the fields that were added after the first release.

use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Serialize};

use super::flat::{AskDetail, WithAskDetail};
use crate::prs::{BranchPr, PrKey, Standing};
use crate::session;

/// One row of the board. It dereferences to [`session::Session`], which has most of its fields.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Session {
    #[serde(flatten)]
    inner: WithAskDetail,
    /// How the agent's last reply begins.
    pub reply: Option<String>,
    /// How many of its prompts are in the queue and not finished.
    pub queued: u32,
    /// Whether a prompt is on its way, so that a turn will begin with nothing more from the user.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub prompt_pending: bool,
    /// Whether the user has pinned it.
    pub pinned: bool,
    /// The name that the user has given its tmux window.
    pub label: Option<String>,
    /// Where it is now, such as `main:1.0`. Unlike its name, this changes with splits and swaps.
    pub position: String,
    /// Whether that position was another session's before.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub position_changed_owner: bool,
    /// Whether its tmux session or held session bears a name that is not its own. That name does
    /// not lead to it, so that it cannot pass to this row from an agent that has ended.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub guest: bool,
    /// The folder of its repository, or else its own. Two projects may share a name, but not this.
    pub project_path: String,
    /// Whether its agent has been ended to free memory. A prompt wakes it.
    pub asleep: bool,
    /// What git says of its checkout, if it is in one.
    pub git: Option<crate::work::Git>,
    /// What its pull request has come to need, until the user has seen that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pr_news: Option<String>,
    /// What its conversation has spent, if its agent records that.
    pub usage: Option<crate::usage::Usage>,
    /// The usage limit that ended its last turn.
    pub limit: Option<crate::usage::Limit>,
    /// The bytes of memory that its agent's processes use. It is measured only on demand.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory: Option<u64>,
}

impl Session {
    /// This row after `change`, since it cannot be built with a struct literal.
    pub fn with(mut self, change: impl FnOnce(&mut Session)) -> Session {
        change(&mut self);
        self
    }

    /// Its position. The first release had none, and used the position as the name.
    pub(super) fn place(&self) -> &str {
        if self.position.is_empty() { &self.name } else { &self.position }
    }

    /// What the host says of one of its records' pull requests.
    pub fn standing(&self, key: &PrKey) -> Standing {
        self.inner.standings.get(key).copied().unwrap_or_default()
    }

    /// Replaces all of those.
    pub fn set_standings(&mut self, all: impl IntoIterator<Item = (PrKey, Standing)>) {
        self.inner.standings =
            all.into_iter().filter(|(_, standing)| *standing != Standing::default()).collect();
    }

    /// Whether a wait for `status` is over. An agent with a prompt on its way is not idle for long.
    pub fn has_reached(&self, status: session::Status) -> bool {
        self.status == status && !(status == session::Status::Idle && self.prompt_pending)
    }

    /// The open pull request of its checkout's branch.
    pub fn branch_pr(&self) -> Option<&BranchPr> {
        self.git.as_ref()?.pr.as_ref()
    }

    /// This row as it is sent to a program that may be of the first release.
    pub fn for_wire(mut self) -> Session {
        self.inner.is_for_wire = true;
        self
    }

    /// The rest of the ask. It means nothing while there is no ask.
    pub fn ask_detail(&self) -> &AskDetail {
        &self.inner.ask_detail
    }

    /// The same, to change.
    pub fn ask_detail_mut(&mut self) -> &mut AskDetail {
        &mut self.inner.ask_detail
    }
}

impl From<session::Session> for Session {
    fn from(session: session::Session) -> Session {
        let mut row = Session::default();
        *row = session;
        row
    }
}

impl From<Session> for session::Session {
    fn from(row: Session) -> session::Session {
        row.inner.session
    }
}

impl Deref for Session {
    type Target = session::Session;

    fn deref(&self) -> &session::Session {
        &self.inner.session
    }
}

impl DerefMut for Session {
    fn deref_mut(&mut self) -> &mut session::Session {
        &mut self.inner.session
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frame;

    #[test]
    fn the_detail_is_inside_the_ask_and_the_first_release_still_reads_the_row() {
        let ask = session::Ask { text: "Write: a.txt".into(), ..Default::default() };
        let first = session::Session { ask: Some(ask), name: "api".into(), ..Default::default() };
        let mut row = Session::from(first.clone());
        row.ask_detail_mut().detail = Some("hello".into());

        let json = serde_json::to_value(&row).unwrap();
        assert_eq!((&json["name"], &json["ask"]["detail"]), (&"api".into(), &"hello".into()));
        let bytes = frame::encode(&row).unwrap();
        assert_eq!(frame::read::<Session>(&mut &bytes[..], bytes.len()).unwrap(), row);
        assert_eq!(frame::read::<session::Session>(&mut &bytes[..], bytes.len()).unwrap(), first);
    }
}
