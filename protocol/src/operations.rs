//! What a client can have the service do. Each operation is one type, and names its reply.
//!
//! A new one goes in a list below. The service then does not compile until it has a handler.

mod conversations;
mod live_screen;
mod pictures;
mod reading;
mod rows;
mod steering;
mod tasks;
mod turns;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::conversations::*;
pub use self::live_screen::*;
pub use self::pictures::*;
pub use self::reading::*;
pub use self::rows::*;
pub use self::steering::*;
pub use self::tasks::*;
pub use self::turns::*;
use crate::failure::{Failure, Progress};
use crate::history::{Query, Unreadable};
use crate::queue::QueuedPrompt;
use crate::review::{Comment, Review, Reviewed};
use crate::steering::{Answered, Delivery};
use crate::transcript::Page;
use crate::turns::{Turns, Undone};
use crate::usage::Total;
use crate::work::{
    Choices, Diff, Finished, Land, LandWorktree, Landed, ListChoices, Start, Update, Updated,
};

/// Something for the service to do or to tell.
pub trait Operation: Serialize + DeserializeOwned {
    /// What it comes to.
    type Reply: Serialize + DeserializeOwned;
    /// How it is to be called.
    const KIND: Kind;
}

/// How an operation is to be called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// It is safe to ask again if the connection breaks.
    Repeatable,
    /// It must not be carried out twice.
    Once,
    /// The same, and git or a set-up command may make it take minutes.
    Slow,
    /// It types, so it goes with a [`Ticket`].
    Typing,
}

/// The reply to a change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stored<T = ()> {
    /// What was changed.
    #[serde(flatten)]
    pub value: T,
    /// Whether the change has reached the disk.
    pub durable: bool,
}

/// A reply in the form in which it crosses a socket.
pub fn encode<O: Operation>(reply: O::Reply) -> Result<serde_json::Value, Failure> {
    serde_json::to_value(reply).map_err(Failure::failed)
}

/// The reply that [`encode`] was given.
pub fn decode<O: Operation>(reply: serde_json::Value) -> Result<O::Reply, Failure> {
    serde_json::from_value(reply).map_err(|_| Failure::unexpected_reply())
}

macro_rules! operations {
    ($(#[$meta:meta])* $any:ident { $($operation:ident: $kind:ident -> $reply:ty,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(tag = "type", rename_all = "snake_case")]
        #[allow(clippy::large_enum_variant, reason = "one is made for each request")]
        pub enum $any {
            $($operation($operation),)*
            #[serde(other)]
            Unknown,
        }

        $(impl Operation for $operation {
            type Reply = $reply;
            const KIND: Kind = Kind::$kind;
        }

        impl From<$operation> for $any {
            fn from(operation: $operation) -> $any {
                $any::$operation(operation)
            }
        })*
    };
}

operations! {
    /// Any operation on one session.
    SessionOperation {
        Explain: Repeatable -> Vec<Signal>,
        Capture: Repeatable -> Captured,
        WatchScreen: Repeatable -> LiveScreen,
        TypeStrokes: Typing -> Typed,
        RecordCase: Repeatable -> String,
        ReadTranscript: Repeatable -> Page,
        MeasureMemory: Repeatable -> u64,
        MarkRead: Repeatable -> Stored,
        Rename: Repeatable -> Stored,
        Pin: Repeatable -> Stored,
        ClearError: Once -> Stored,
        Dismiss: Once -> Stored<Dismissed>,
        SetPr: Once -> Stored<Recorded>,
        Sleep: Once -> Slept,
        Wake: Once -> Stored,
        RemoveSleeper: Once -> Stored,
        QueuePrompt: Repeatable -> Stored<QueuedPrompt>,
        SendPrompt: Typing -> Delivery,
        Answer: Typing -> Answered,
        Interrupt: Typing -> Interrupted,
        StopWork: Once -> (),
        PressKeys: Typing -> (),
        ReadDraft: Repeatable -> Draft,
        ClearDraft: Typing -> (),
        Prepare: Once -> (),
        Abort: Once -> Progress,
        ShowDiff: Slow -> Diff,
        ListTurns: Slow -> Turns,
        Undo: Slow -> Undone,
        ShowReview: Slow -> Review,
        AddComment: Slow -> Comment,
        DeleteComment: Slow -> Comment,
        MarkReviewed: Slow -> Reviewed,
        SendReview: Slow -> Reviewed,
        SendComments: Slow -> Stored<QueuedPrompt>,
        Update: Slow -> Updated,
        Land: Slow -> Landed,
        HandOff: Slow -> HandedOff,
        Finish: Slow -> Finished,
    }
}

operations! {
    /// Any operation that is about no single live session.
    MachineOperation {
        ListQueue: Repeatable -> Vec<QueuedPrompt>,
        CancelPrompt: Once -> Stored<QueuedPrompt>,
        RetryPrompt: Once -> Stored<QueuedPrompt>,
        Query: Once -> Found,
        ReadConversation: Once -> Page,
        Resume: Slow -> crate::session::SessionId,
        Forget: Once -> Forgotten,
        DismissCutOff: Once -> Stored,
        CountUsage: Slow -> Vec<Total>,
        ListUnreadable: Slow -> Vec<Unreadable>,
        StorePicture: Repeatable -> String,
        ReadPicture: Repeatable -> String,
        ListChoices: Slow -> Choices,
        Start: Slow -> Started,
        FinishWorktree: Slow -> Finished,
        LandWorktree: Slow -> Landed,
        GetFeedback: Slow -> FeedbackSent,
    }
}
