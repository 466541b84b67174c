//! The board in a browser: an HTTP server that is one more client of the publisher.

mod access;
mod api;
mod assets;
mod command;
mod error;
mod guard;
mod live;
mod notices;
mod role;
mod row;
mod server;
mod token;
mod waiting;

pub use self::command::Args;
pub use self::role::run as run_role;
