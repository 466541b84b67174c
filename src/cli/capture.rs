//! `holdfast capture`: a session's screen and scrollback as text.

use holdfast_protocol::operations::{Capture, Captured};
use serde_json::json;

use crate::cli::show;
use crate::client::service::Service;
use crate::output::Output;

/// Print a session's screen and scrollback
#[derive(clap::Args)]
#[command(after_help = "Example:\n  holdfast capture api --lines 50")]
pub struct Args {
    /// An id, a name, or a tmux pane id
    session: String,
    /// Only the last N lines
    #[arg(short = 'n', long, value_name = "N")]
    lines: Option<u32>,
}

impl Args {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        match service.run(&self.session, Capture { lines: self.lines }) {
            Ok((session, Captured { text })) => {
                output.report(&json!({"id": session.id, "text": text}), || text.clone())
            }
            Err(error) => show::report_ended(service, output, &self.session, self.lines, error),
        }
    }
}
