//! Choosing between an agent's link and its keys, and carrying a request out through the link.
//!
//! Each sequence here hands over to the one for keys where the link is missing or less faithful. Once an
//! order has been given, keys are tried only if the link says that it did nothing.

mod answer;
mod interrupt;
mod prompt;

use holdfast_protocol::{Failure, Obstacle};

pub use self::answer::LinkedAnswer;
pub use self::interrupt::LinkedInterrupt;
pub use self::prompt::LinkedPrompt;

/// How the messages of a link say that a prompt was refused because a turn is running.
const WORKING: &str = "it is working";

/// A link's refusal of a prompt, with its obstacle if it has one.
fn refusal(reason: &str) -> Failure {
    match reason {
        WORKING => Failure::refused(Obstacle::Working),
        _ => Failure::not_typed(reason),
    }
}
