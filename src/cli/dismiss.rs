//! `holdfast dismiss`: takes an item off a summary for good.

use holdfast_protocol::operations::{ClearError, Dismiss, Dismissed, Stored};
use serde_json::json;

use crate::client::service::Service;
use crate::output::Output;
use crate::present::words::durability;

/// Take an item off a session's summary for good, or clear its error
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  holdfast dismiss api 'update the changelog'\n  holdfast dismiss api --error"
)]
pub struct Args {
    /// An id, a name, or a tmux pane id
    session: String,
    /// Its number in `show`, or any part of its text that no other item has
    #[arg(required_unless_present = "error")]
    item: Option<String>,
    /// Clear the session's error; the next one shows again
    #[arg(long, conflicts_with = "item")]
    error: bool,
}

impl Args {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        let Some(item) = self.item else {
            let (row, _) = service.run(&self.session, ClearError { error: None })?;
            let text = || format!("Cleared the error of {}.", row.name);
            return output.report(&json!({"session": row.id, "error": row.error}), text);
        };
        let (row, Stored { value: Dismissed { item }, durable }) =
            service.run(&self.session, Dismiss { item, exact: false })?;
        let text = || format!("Dismissed {item:?}{}", durability(durable));
        output.report(&json!({"session": row.id, "item": item, "durable": durable}), text)
    }
}
