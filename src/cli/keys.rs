//! `holdfast keys`: presses named keys.

use holdfast_protocol::operations::PressKeys;

use crate::client::service::Service;
use crate::output::Output;

/// Press named keys in a session, for what no other command covers
#[derive(clap::Args)]
#[command(
    after_help = "A key is a letter, a digit, C- and a letter, or Enter, Escape, Up, Down, Left, Right, Tab, S-Tab, Space, Backspace, Delete, Home, End, PageUp or PageDown. Enter approves a dialog.\n\nExample:\n  holdfast keys api Down Down Enter"
)]
pub struct Args {
    /// An id, a name, or a tmux pane id
    session: String,
    /// At most 32 keys
    #[arg(required = true, value_name = "KEY")]
    keys: Vec<String>,
}

impl Args {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        super::steer(service, output, &self.session, PressKeys { keys: self.keys })
    }
}
