//! The user's settings: what there is to set, and the defaults.

mod edits;
mod github;
mod load;
mod machine;
mod tables;
mod values;
mod web;
mod work;

pub use self::edits::Edits;
pub use self::github::{Forward, GitHub};
pub use self::load::{ConfigError, Settings};
pub use self::machine::{Machine, Machines};
pub use self::tables::{
    Approval, Cause, Claude, Config, Escrow, Mcp, McpTool, Model, Notify, Provider, Restore,
    SecretUrl, Terminal, Tmux, WebhookFormat,
};
pub use self::values::{DetachKey, HttpUrl, Span, UserPath};
pub use self::web::{BoardUrl, Web};
pub use self::work::{Checkpoints, Land, Place, Start};
