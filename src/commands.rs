//! One module per command.

pub mod attach;
pub mod capture;
pub mod events;
pub mod ls;
pub mod role;
pub mod service;
pub mod show;
pub mod wait;
