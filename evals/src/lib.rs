//! The evals: cases as data, played through the watcher's own prompt, validation and ledger.

pub mod answers;
pub mod case;
pub mod play;
pub mod report;
pub mod score;
pub mod script;
mod world;
