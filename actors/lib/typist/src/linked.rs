//! Choosing between an agent's link and its keys, and carrying a request out through the link.
//!
//! Each sequence here hands over to the one for keys where the link is missing or less faithful. Once an
//! order has been given, keys are tried only if the link says that it did nothing.

mod answer;
mod interrupt;
mod prompt;

pub use self::answer::LinkedAnswer;
pub use self::interrupt::LinkedInterrupt;
pub use self::prompt::LinkedPrompt;
