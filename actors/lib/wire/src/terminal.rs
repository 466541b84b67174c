//! What the terminal role answers, and the frames of an attached client.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;

use holdfast_protocol::escrow::EscrowId;
use holdfast_protocol::operations::View;
use holdfast_protocol::session::{SessionId, Warning};
pub use holdfast_protocol::terminal::{Caller, Size};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::holder::PidAndStart;
use crate::made_names::MadeNames;

/// Names the held session that a process runs in.
pub const SESSION_VARIABLE: &str = "HOLDFAST_SESSION";

/// A request to the terminal role.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Request {
    /// Starts a session. With no command it runs the caller's shell.
    New {
        name: Option<String>,
        command: Vec<OsString>,
        folder: OsString,
        caller: Caller,
    },
    /// The open session with this name, board id or escrow id.
    Find {
        session: String,
    },
    /// The session with this name, board id or escrow id that last ended by itself.
    FindEnded {
        session: String,
    },
    /// Answered once the session has ended.
    Kill {
        id: EscrowId,
    },
    /// Screen and scrollback: at least the last `lines`, or all that is kept.
    Capture {
        id: EscrowId,
        lines: Option<u32>,
    },
    /// The visible text, plain or with its colours.
    Screen {
        id: EscrowId,
        styled: bool,
    },
    /// What the screen shows, as soon as its digest is no longer `after`, or else in a few seconds.
    Watch {
        id: EscrowId,
        after: Option<u64>,
    },
    /// Types keys or, with `paste`, text as a terminal would paste it. It does not begin after
    /// `by_ms` on the system's monotonic clock.
    Type {
        id: EscrowId,
        text: String,
        paste: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        by_ms: Option<u64>,
    },
    /// What a snapshot should say of a session, as the watcher sees it.
    Annotate {
        id: EscrowId,
        note: Note,
    },
    /// The whole list of sessions, and then each change to it.
    Subscribe,
    Snapshots,
    /// `snapshot` is an id, or `latest`.
    Restore {
        snapshot: String,
        caller: Caller,
    },
    /// Respawns the shells that a reboot or the like has cut off.
    RestoreCutOff {
        caller: Caller,
    },
    /// Stops counting those shells as cut off. The snapshots keep them.
    DismissCutOff,
    Delete {
        snapshot: String,
    },
    /// Takes conversations' text out of the snapshots and output logs of sessions that have ended.
    Forget(Forgotten),
    #[serde(other)]
    Unknown,
}

/// What leads to the text that is to be forgotten.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Forgotten {
    pub conversations: BTreeSet<String>,
    /// The sessions in which they were open.
    pub sessions: BTreeSet<SessionId>,
    /// What else has been open in those sessions. A command that resumes one of these is kept.
    pub other_conversations: BTreeSet<String>,
    pub names: MadeNames,
}

/// The terminal role's answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Reply {
    Done,
    Text {
        text: String,
    },
    View {
        view: View,
    },
    /// The one that was asked for, or to a subscriber one that opened.
    Session {
        session: Held,
    },
    Sessions {
        sessions: Vec<Held>,
    },
    Ended {
        id: EscrowId,
        exit: Exit,
    },
    /// What a session's program last said of itself, in its title and in `OSC 7501`.
    Signs {
        id: EscrowId,
        signs: Signs,
    },
    /// A session has printed something. It is said at once, and then at most once a second.
    Printed {
        id: EscrowId,
    },
    Warnings {
        warnings: Vec<Warning>,
    },
    Snapshots {
        snapshots: Vec<SnapshotSummary>,
        /// The sessions of the current snapshot.
        #[serde(default)]
        current: Vec<Named>,
    },
    EndedSession {
        session: EndedSession,
    },
    Restored(Restored),
    Deleted {
        id: String,
        dropped: u32,
        warning: Option<String>,
    },
    /// The sessions that keep their output logs because they are live.
    Forgot {
        live: Vec<Named>,
    },
    #[serde(other)]
    Unknown,
}

impl crate::Request for Request {
    type Reply = Reply;
}

/// An open session.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Held {
    pub id: EscrowId,
    pub name: String,
    pub process: PidAndStart,
    /// Whether a client has its terminal's focus, or a recent key.
    #[serde(default)]
    pub viewed: bool,
}

/// A session that ended by itself, as it is remembered for a while.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EndedSession {
    pub id: SessionId,
    pub name: String,
    pub exit: Exit,
    pub ended_at: Timestamp,
    /// The last lines of its output.
    pub text: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Signs {
    pub title: String,
    /// The last status report about the program as a whole, after `7501;`.
    pub report: Option<String>,
    pub reported_at: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Note {
    pub folder: String,
    /// The command that resumes its agent's verified conversation, or starts an agent afresh
    /// that was never prompted.
    pub resume: Option<Vec<String>>,
    /// The conversation that the command resumes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conversation: Option<String>,
    /// The variables that choose that agent's folders, with `None` for one that was not set.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub variables: BTreeMap<String, Option<String>>,
}

/// How a session's program ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Exit {
    Status {
        code: i32,
    },
    Signal {
        number: i32,
    },
    /// Only its parent can learn the status, and that was killed.
    #[serde(other)]
    Unknown,
}

/// One row of `snapshot list`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SnapshotSummary {
    pub id: String,
    pub saved_at: Option<Timestamp>,
    /// Whether the launch that wrote it stopped in order.
    pub clean: bool,
    pub sessions: Vec<Named>,
    /// Why it cannot be read.
    pub error: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Named {
    pub id: SessionId,
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// What became of each session of a snapshot.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Restored {
    pub reattached: Vec<Named>,
    pub respawned: Vec<Named>,
    pub already_live: Vec<Named>,
    pub failed: Vec<Named>,
}

/// What a client sends on the attach channel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum FromClient {
    /// The first frame. The client's terminal rides with it, non-blocking, and the role reads the
    /// keys from there: that saves a hop, and keys typed during a crash wait in the terminal.
    Attach {
        id: EscrowId,
        size: Size,
        detach_key: u8,
        /// How much of the output the terminal has shown, after a reconnection.
        offset: Option<u64>,
        /// Whether the role may also write to that terminal. See [`ToClient::Direct`].
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        direct: bool,
    },
    /// Answers a [`ToClient::Direct`] that asked, once all earlier output is on the terminal.
    Drawn,
    Resized {
        size: Size,
    },
    /// Keys that the client read itself while the role was away.
    Keys {
        #[serde(with = "serde_bytes")]
        bytes: Vec<u8>,
    },
    #[serde(other)]
    Unknown,
}

/// What a client receives on the attach channel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ToClient {
    /// Bytes for the terminal, which then shows the output up to `offset`.
    Output {
        offset: u64,
        #[serde(with = "serde_bytes")]
        bytes: Vec<u8>,
    },
    /// Until the next output, the role writes to the terminal itself, from the file that rides with
    /// this frame. The terminal shows up to `offset`, plus how far the file has moved from `position`.
    Direct {
        offset: u64,
        position: u64,
        wants_answer: bool,
    },
    Detached,
    Ended {
        exit: Exit,
    },
    Refused {
        failure: holdfast_protocol::Failure,
    },
    #[serde(other)]
    Unknown,
}
