//! Wording, bands and search, shared by every front end. Nothing here does I/O.

pub mod bands;
pub mod complaint;
pub mod control;
pub mod diff;
pub mod digest;
pub mod limits;
pub mod markdown;
pub mod notice;
pub mod past;
pub mod search;
pub mod syntax;
pub mod task;
pub mod turns;
pub mod width;
pub mod words;
