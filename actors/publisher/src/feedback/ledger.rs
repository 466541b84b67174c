//! What has been sent and shown about each pull request, so that nothing is twice.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use holdfast_forge::details::OPENING;
use holdfast_forge::facts::Facts;
use holdfast_os::note_file::NoteFile;
use holdfast_protocol::prs::Checks;
use holdfast_protocol::session::{Session, SessionId, short_hash};
use holdfast_wire::watcher::Duty;
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;
/// How often a session is sent feedback on one pull request before the user must write to it.
pub const MAX_UNATTENDED: u32 = 3;
/// How long a pull request is remembered after its last news, in seconds.
const KEPT_FOR: i64 = 90 * 86_400;

/// A prompt that is stored before it is queued, so that after a crash it is queued under the same id.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outgoing {
    pub id: String,
    pub session: SessionId,
    pub text: String,
    pub duty: Duty,
    pub items: Vec<String>,
    pub head: String,
    /// Whether the user asked for it.
    pub is_asked: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Account {
    /// The ids of the items that have been sent, or that the user was told of instead.
    pub sent: BTreeSet<String>,
    /// The troubles that the user or the session has been told of, each with its commit.
    pub shown: BTreeSet<String>,
    pub outgoing: Option<Outgoing>,
    /// The prompts sent unasked since the user last wrote, and a hash of what they wrote then.
    pub unattended: u32,
    pub request: Option<String>,
    pub touched: i64,
}

/// A hash of the last thing that the user wrote to a session. Feedback does not count.
pub fn user_request(row: &Session) -> Option<String> {
    row.request.as_deref().filter(|text| !text.contains(OPENING)).map(short_hash)
}

impl Account {
    pub fn notice_user(&mut self, row: &Session) {
        let request = user_request(row);
        if row.request.is_some()
            && self.unattended + u32::from(self.outgoing.is_some()) > 0
            && request != self.request
        {
            self.unattended *= u32::from(request.is_none());
            self.request = request;
        }
    }
}

impl Outgoing {
    /// Whether a failure that it tells of is over.
    pub fn is_mended(&self, facts: &Facts) -> bool {
        let has = |word: &str| self.items.iter().any(|id| id.split(' ').nth(1) == Some(word));
        let has_moved =
            !facts.head.is_empty() && facts.head != self.head && (has("check") || has("conflicts"));
        facts.state != "open"
            || has_moved
            || has("check") && facts.standing.checks != Some(Checks::Failing)
            || has("conflicts") && facts.standing.conflicts == Some(false)
    }
}

pub struct Ledger {
    file: NoteFile,
    /// By the pull request's address.
    pub accounts: BTreeMap<String, Account>,
}

impl Ledger {
    pub fn open(path: PathBuf) -> Ledger {
        let (file, accounts) = NoteFile::open(path, VERSION);
        Ledger { file, accounts: accounts.unwrap_or_default() }
    }

    pub fn get(&self, url: &str) -> Account {
        self.accounts.get(url).cloned().unwrap_or_default()
    }

    /// Stores an account if it has changed. After a failure it is as it was, so nothing is sent unrecorded.
    pub fn put(&mut self, url: &str, account: &Account, now: i64) -> Result<(), String> {
        let before = self.get(url);
        if (Account { touched: before.touched, ..account.clone() }) == before {
            return Ok(());
        }
        self.accounts.retain(|_, old| now - old.touched < KEPT_FOR);
        self.accounts.insert(url.to_owned(), Account { touched: now, ..account.clone() });
        self.file
            .save(&self.accounts)
            .inspect_err(|_| drop(self.accounts.insert(url.to_owned(), before)))
    }
}
