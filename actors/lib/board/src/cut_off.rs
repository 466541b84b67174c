//! Which conversations were ended from outside: by a reboot, a logout, or a tmux server's death.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use holdfast_protocol::session::{PaneKind, SessionId, Warning};
use holdfast_wire::store::{Table, session_key};
use serde::{Deserialize, Serialize};

use crate::interface::{Gone, Now};
use crate::record::Record;
use crate::row::{Row, Rows};
use crate::storage::Storage;
use crate::stored_session::StoredSession;

/// At a shutdown, agents may end this long before their tmux server and Holdfast do.
const SHUTDOWN_TIME: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Mark {
    conversation: String,
    session: SessionId,
    /// Whether it is not yet known why its agent left.
    is_in_doubt: bool,
}

impl Record for Mark {
    const TABLE: Table = Table::CutOff;
}

fn key(conversation: &str) -> String {
    format!("cut-off/{conversation}")
}

#[derive(Default)]
pub struct CutOffs {
    /// `None` until the store has been read.
    marks: Option<BTreeMap<String, SessionId>>,
    /// The agents that have just left, of which it is not yet known why.
    leaving: Vec<(Mark, Instant)>,
    /// Those that had just left when Holdfast itself last stopped.
    doubted: Vec<Mark>,
    is_check_due: bool,
    /// Whether the stored panes have been checked since the start.
    pub has_checked: bool,
}

impl CutOffs {
    pub fn load(&mut self, storage: &mut Storage) {
        storage.want(Table::CutOff, "");
        if self.marks.is_none() && storage.is_loaded(Table::CutOff, "") {
            let (doubted, sure): (Vec<_>, _) =
                storage.all::<Mark>().partition(|mark| mark.is_in_doubt);
            self.marks =
                Some(sure.into_iter().map(|mark| (mark.conversation, mark.session)).collect());
            self.doubted = doubted;
            self.is_check_due = true;
        }
    }

    pub fn conversations(&self) -> impl Iterator<Item = &String> {
        self.marks.iter().flat_map(BTreeMap::keys)
    }

    /// Whether the stored panes are to be checked now.
    pub fn take_check(&mut self, storage: &Storage) -> bool {
        storage.is_loaded(Table::Sessions, "") && std::mem::take(&mut self.is_check_due)
    }

    /// Several agents that leave together look like a shutdown, so they are marked on disk until
    /// Holdfast has outlived them.
    pub fn note_leaving(&mut self, row: &mut Row, storage: &mut Storage, now: Now) {
        let Some(conversation) = row.leave(storage, now) else { return };
        let mark = Mark { conversation, session: row.id.clone(), is_in_doubt: true };
        self.leaving.push((mark, now.instant));
        if self.leaving.len() > 1 {
            self.leaving.iter().for_each(|(mark, _)| storage.put(&key(&mark.conversation), mark));
        }
        self.is_check_due = true;
    }

    pub fn tick(&mut self, storage: &mut Storage, now: Now) {
        for (mark, _) in self.leaving.extract_if(.., |(_, at)| now.instant - *at > SHUTDOWN_TIME) {
            storage.remove(&key(&mark.conversation));
        }
        self.is_check_due |= self.leaving.len() > 1;
    }

    pub fn checked(&mut self, gone: &[Gone], rows: &Rows, storage: &mut Storage) {
        let Some(marks) = &mut self.marks else { return };
        self.has_checked = true;
        let has_lost_server =
            |id: &SessionId| gone.iter().any(|one| one.id == *id && one.has_lost_its_server);
        let lost = self.leaving.extract_if(.., |(mark, _)| has_lost_server(&mark.session));
        let mut found: Vec<_> = lost.map(|(mark, _)| mark).collect();
        for mark in std::mem::take(&mut self.doubted) {
            let stored = storage.get::<StoredSession>(&session_key(&mark.session));
            let has_lost_its_pane = gone.iter().any(|one| one.id == mark.session)
                && stored.is_some_and(|stored| stored.pane.kind != PaneKind::Tmux);
            storage.remove(&key(&mark.conversation));
            found.extend((has_lost_its_pane || has_lost_server(&mark.session)).then_some(mark));
        }
        // A conversation that is stored as open, and has no row, ended while Holdfast was down.
        let rowless = gone.iter().filter(|one| !rows.contains_key(&one.id));
        for Gone { id, has_lost_its_server } in rowless {
            let Some(mut stored) = storage.get::<StoredSession>(&session_key(id)) else { continue };
            let Some(entered) = stored.entered.as_mut().filter(|entered| entered.is_open) else {
                continue;
            };
            entered.is_open = false;
            if *has_lost_its_server || stored.pane.kind != PaneKind::Tmux {
                let conversation = entered.conversation.clone();
                found.push(Mark { conversation, session: id.clone(), is_in_doubt: false });
            }
            storage.put(&session_key(id), &stored);
        }
        for mark in found {
            let has_it =
                |row: &Row| row.conversation() == Some(&mark.conversation) && !row.is_stopped();
            if !rows.values().any(has_it) {
                storage.put(&key(&mark.conversation), &Mark { is_in_doubt: false, ..mark.clone() });
                marks.insert(mark.conversation, mark.session);
            }
        }
    }

    /// Takes back the marks for which `is_over` holds, given the conversation and its session.
    pub fn clear(&mut self, storage: &mut Storage, is_over: impl Fn(&str, &SessionId) -> bool) {
        let leaving =
            self.leaving.extract_if(.., |(mark, _)| is_over(&mark.conversation, &mark.session));
        leaving.for_each(|(mark, _)| storage.remove(&key(&mark.conversation)));
        if let Some(marks) = &mut self.marks {
            let cleared =
                marks.extract_if(.., |conversation, session| is_over(conversation, session));
            cleared.for_each(|(conversation, _)| storage.remove(&key(&conversation)));
        }
    }

    pub fn warning(&self) -> Option<Warning> {
        let (subject, them) = match self.conversations().count() {
            0 => return None,
            1 => ("1 conversation was".to_owned(), "it"),
            count => (format!("{count} conversations were"), "them"),
        };
        let remedy = format!(
            "`holdfast resume --all` reopens {them}, and `holdfast resume --dismiss` hides this"
        );
        Some(Warning::new("cut_off", format!("{subject} cut off; {remedy}")))
    }
}
