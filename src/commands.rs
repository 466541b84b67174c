//! One module per command.

pub mod attach;
pub mod capture;
pub mod escrow;
pub mod events;
pub mod kill;
pub mod ls;
pub mod new;
pub mod role;
pub mod service;
pub mod show;
pub mod snapshot;
pub mod wait;
