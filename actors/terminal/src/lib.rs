//! The terminal role.

pub mod screen;
