//! Decides how to reach an agent, what to type or order, and when. It does no I/O and reads no clock.
//!
//! A paste and Enter can approve a dialog, or run in a shell after the agent has crashed, so every key
//! is decided from a fresh [`Snapshot`]. The caller of a [`Typist`] does what each [`Step`] says, and
//! hands back the result, until the step is `Done`.

mod answer;
mod dialog_keys;
mod draft;
mod evidence;
mod idle;
mod interrupt;
mod linked;
mod named_keys;
mod own_words;
mod pick;
mod prompt;
mod race;
mod snapshot;
mod step;
mod submission;
mod typist;

pub use self::answer::Answer;
pub use self::draft::{ClearDraft, ReadDraft};
pub use self::idle::CheckIdle;
pub use self::interrupt::Interrupt;
pub use self::linked::{LinkedAnswer, LinkedInterrupt, LinkedPrompt};
pub use self::named_keys::NamedKeys;
pub use self::prompt::Prompt;
pub use self::snapshot::{KeyBindings, LinkView, Snapshot};
pub use self::step::{Action, RowsWanted, Sequence, Step};
pub use self::typist::{REQUEST_TIME, Typist, expired};
