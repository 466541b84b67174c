//! What clients ask of the publisher.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::board::{Board, Change};
pub use crate::failure::Progress;
use crate::history::Conversation;
use crate::messages;
use crate::prs::{Context, Pr, PrStatus};
use crate::queue::QueuedPrompt;
use crate::session::{Session, SessionId};
pub use crate::steering::{Choice, Delivery};
use crate::transcript::{Page, Part};
use crate::work::{Diff, Finished};

/// The longest prompt that is typed. Anything longer is better given as a file.
pub const MAX_PROMPT_BYTES: usize = 256 << 10;
/// How long typing may take to begin, unless the caller allows less. A client waits 20 s for a reply.
pub const MAX_TYPING_DELAY_MS: u64 = 12_000;

/// A client's request. `session` is an id, a name or a pane id.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Request {
    /// One [`Reply::State`]. `all` adds tmux panes with no agent, and `history` removed PRs.
    List {
        #[serde(default)]
        all: bool,
        #[serde(default)]
        history: bool,
    },
    /// A [`Reply::State`], then a [`Reply::Changed`] for each change. A subscriber that falls
    /// far behind is disconnected, and gets the whole state when it subscribes again.
    Subscribe {
        #[serde(default)]
        all: bool,
        #[serde(default)]
        history: bool,
    },
    /// One [`Reply::Session`].
    Find { session: String },
    /// One [`Reply::Acted`].
    Act { session: String, action: Action },
    /// As [`Request::Find`], for a session that is to be typed into.
    FindTarget { session: String },
    /// One [`Reply::Ordered`], from this machine or from the one that is named.
    Order { machine: Option<String>, order: crate::order::Order },
    /// A request of a newer build.
    #[serde(other)]
    Unknown,
}

/// The publisher's answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reply {
    /// The whole board.
    State(Board),
    /// One change to it.
    Changed { revision: u64, change: Change },
    /// The session that was named.
    Session { session: Box<Session> },
    /// What an action came to, and the session as it was when the action began.
    Acted { session: Box<Session>, outcome: Outcome },
    /// What an order came to.
    Ordered { outcome: Outcome },
    /// A reply of a newer build.
    #[serde(other)]
    Unknown,
}

impl messages::Request for Request {
    type Reply = Reply;
}

/// Something to do with one session.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
// `Unknown` must come last, and keeps the discriminant that it was released with.
#[repr(u8)]
pub enum Action {
    /// Gives the [`Outcome::Signals`] behind its status.
    Explain,
    /// Gives its screen and scrollback as [`Outcome::Text`]: the last `lines`, or all.
    Capture { lines: Option<u32> },
    /// Clears its unread mark.
    MarkRead,
    /// The user's own correction of a record; gives [`Outcome::Recorded`]. With no context, the
    /// record keeps the one it has.
    SetPr { reference: String, status: PrStatus, context: Option<Context> },
    /// Takes an item, by number or text, off its summary for good; gives [`Outcome::Dismissed`].
    Dismiss { item: String },
    /// Types a prompt, if that is safe; gives [`Outcome::Sent`]. `now` allows it mid-turn, and
    /// `raw` in a session with no agent.
    Send {
        text: String,
        #[serde(default)]
        now: bool,
        #[serde(default)]
        raw: bool,
    },
    /// Answers the ask with this id: an option's number or label, `yes` or `no`. For a question
    /// that takes several, numbers with commas between. Gives [`Outcome::Answered`].
    Answer { ask: String, choice: String },
    /// Starts a ticket's time before its [`Action::Type`] is sent, so that a delay on the way
    /// counts against `within_ms`. Gives [`Outcome::Done`].
    Prepare { ticket: u64, within_ms: u64 } = 8,
    /// Types, unless `within_ms` pass before the first key, the ticket is aborted, or the caller's
    /// connection closes. The caller picks the ticket at random.
    Type { ticket: u64, within_ms: u64, typing: Typing },
    /// Keeps a ticket's typing from beginning; gives [`Outcome::Aborted`].
    Abort { ticket: u64 },
    /// Takes the item with exactly this text off its summary; gives [`Outcome::Dismissed`].
    DismissExact { text: String },
    /// Hides its error until the next one. With a text, only if that is still the error.
    ClearError { text: Option<String> },
    /// Gives part of its conversation as [`Outcome::Transcript`].
    Transcript { part: Part },
    /// Stores a prompt under `id`, to be typed once the agent can take it; gives
    /// [`Outcome::Queued`]. An id that is already in the queue adds nothing.
    Queue { id: String, text: String },
    /// Takes a place among its queued prompts, or keeps one for 3 s more; gives [`Outcome::Place`]
    /// within a second. A caller that waits to type by itself does this.
    TakePlace { place: Option<u64> },
    /// Gives that place up.
    LeavePlace { place: u64 },
    /// Gives it another name; gives [`Outcome::Stored`].
    Rename { name: String },
    /// Pins or unpins it; gives [`Outcome::Stored`].
    Pin { pinned: bool },
    /// Ends its idle agent and keeps its row; gives the memory freed as [`Outcome::Memory`].
    Sleep,
    /// Starts to wake it. Its row shows when that is done. Gives [`Outcome::Done`].
    Wake,
    /// Takes a sleeping session off the board. Gives [`Outcome::Done`].
    Remove,
    /// Gives the [`Outcome::Memory`] of its agent and all that the agent has started.
    Memory,
    /// Gives the [`Outcome::Diff`] of its checkout.
    Diff,
    /// Ends it, and removes the worktree that was made for it; gives [`Outcome::Finished`].
    /// With `dry_run` it is only checked.
    Finish { keep_branch: bool, dry_run: bool },
    /// Gives this moment as a test case for its rule file, as [`Outcome::Text`].
    Record,
    /// An action of a newer build.
    #[serde(other)]
    Unknown = 7,
}

/// Something to type into a session.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Typing {
    /// As [`Action::Send`], but it may also give [`Outcome::Unchecked`].
    Prompt { text: String, now: bool, raw: bool },
    /// As [`Action::Answer`]. `allow_cut` says that the user has read the screen, and so may
    /// approve an ask that is cut.
    Answer { ask: String, choice: Choice, allow_cut: bool },
    /// Answers a question in the user's own words, or refuses a permission or a plan with an
    /// instruction. Gives [`Outcome::Answered`].
    Words { ask: String, text: String },
    /// Closes a dialog or a menu. Gives [`Outcome::Answered`].
    Cancel { ask: String },
    /// Ends the running turn. Gives [`Outcome::Interrupted`].
    Interrupt,
    /// Presses keys by their names, such as `Escape` or `C-u`. Gives [`Outcome::Done`].
    Keys { keys: Vec<String> },
    /// Empties the agent's input box. Gives [`Outcome::Done`].
    ClearDraft,
    /// A kind of a newer build.
    #[serde(other)]
    Unknown,
}

impl Typing {
    /// What an [`Action::Send`] or an [`Action::Answer`] types.
    pub fn of(action: &Action) -> Option<Typing> {
        match action.clone() {
            Action::Send { text, now, raw } => Some(Typing::Prompt { text, now, raw }),
            Action::Answer { ask, choice } => {
                Some(Typing::Answer { ask, choice: Choice::Words(choice), allow_cut: false })
            }
            _ => None,
        }
    }
}

/// What an [`Action`] came to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
// `Unknown` must come last, and keeps the discriminant that it was released with.
#[repr(u8)]
pub enum Outcome {
    /// It was done, and there is nothing to tell.
    Done,
    /// The signals behind a status.
    Signals { signals: Vec<Signal> },
    /// Captured text.
    Text { text: String },
    /// The record as it now is, and whether it has reached the disk.
    Recorded { pr: Pr, durable: bool },
    /// The item's text, and whether its dismissal has reached the disk.
    Dismissed { item: String, durable: bool },
    /// What became of a prompt.
    Sent { outcome: Delivery },
    /// The option that was chosen, and whether the dialog was then seen to go.
    Answered { label: String, confirmed: bool },
    /// How far an aborted ticket had come.
    Aborted { progress: Progress } = 9,
    /// Part of a conversation.
    Transcript { page: Page },
    /// A prompt as it now is, and whether that has reached the disk.
    Queued { prompt: QueuedPrompt, durable: bool },
    /// Prompts, in the order in which they are typed.
    Queue { queue: Vec<QueuedPrompt> },
    /// The caller's place in the queue, and whether it is its turn to type.
    Place { place: u64, is_next: bool },
    /// A change was made, and has or has not reached the disk.
    Stored { durable: bool },
    /// The key was pressed, and the turn was or was not seen to end.
    Interrupted { confirmed: bool },
    /// Conversations, and where to go on if the search has not ended.
    History { conversations: Vec<Conversation>, next: Option<u32> },
    /// The session that has a conversation, and whether it has just been started.
    Opened { session: SessionId, is_new: bool },
    /// An amount of memory.
    Memory { bytes: u64 },
    /// A session that has been started, its folder and its branch.
    Started { session: SessionId, cwd: String, branch: Option<String> },
    /// What a checkout has changed.
    Diff { diff: Box<Diff> },
    /// What has been removed.
    Finished { finished: Finished },
    /// What a pull request needs, and the prompt that was queued about it.
    Feedback { feedback: Box<crate::prs::Feedback>, prompt: Option<QueuedPrompt> },
    /// A report of what was spent.
    Usage { rows: Vec<crate::usage::Total> },
    /// Transcripts that cannot be read.
    Unreadable { files: Vec<crate::history::Unreadable> },
    /// A conversation is forgotten, apart from what is still needed, which `kept` describes. When
    /// nothing is, the answer is [`Outcome::Text`] with its id.
    PartlyForgotten { conversation: String, kept: Vec<String> },
    /// An outcome of a newer build.
    #[serde(other)]
    Unknown = 7,
}

/// One thing that the watcher saw.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Signal {
    /// Where it looked.
    pub source: String,
    /// What it found.
    pub value: String,
    /// When the source said so.
    pub at: Option<Timestamp>,
}
