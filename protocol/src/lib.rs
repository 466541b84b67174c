//! What crosses a Holdfast socket or is shared on disk. Blocking, with no async runtime.
//!
//! A terminal app wants [`escrow`] and [`output_log`]; `examples/keeper.rs` is a whole one.
//!
//! Reading the board of a running service:
//!
//! ```no_run
//! use holdfast_protocol::messages::publisher::{Reply, Request};
//! use holdfast_protocol::{Client, Home, Role};
//!
//! let home = Home::from_env()?;
//! let mut client = Client::connect(&home, Role::Publisher)?;
//! if let Reply::State(board) = client.call(&Request::List { all: false, history: false })? {
//!     for session in board.sessions {
//!         println!("{} is {}", session.name, session.status);
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod board;
mod choice;
mod client;
#[doc(hidden)]
pub mod crash;
pub mod descriptors;
pub mod escrow;
mod failure;
pub mod frame;
pub mod hello;
pub mod history;
mod home;
pub mod image;
pub mod messages;
mod obstacle;
#[allow(missing_docs, reason = "each type's comment covers its fields")]
pub mod operations;
pub mod output_log;
pub mod prs;
pub mod queue;
mod readiness;
pub mod relay;
pub mod review;
mod role;
pub mod session;
pub mod socket;
pub mod steering;
#[allow(missing_docs, reason = "its fields are those of a process")]
pub mod terminal;
pub mod text;
pub mod transcript;
pub mod turns;
pub mod usage;
mod word_enums;
pub mod work;

pub use self::client::{Client, ClientError};
pub use self::failure::{Failure, FailureKind, Progress};
pub use self::home::Home;
pub use self::obstacle::Obstacle;
pub use self::role::Role;
