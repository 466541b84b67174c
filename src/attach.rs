//! The commands that put a held session on this terminal.

mod connection;
pub mod existing;
mod frames;
pub mod handoff;
pub mod new;
pub mod resume;
pub mod start;
mod tty;
