//! `holdfast forget`: deletes what is stored of a conversation.

use holdfast_protocol::operations::Forget;

use crate::client::service::Service;
use crate::output::Output;

/// Delete what Holdfast has stored of a conversation, and never the agent's own files
#[derive(clap::Args)]
#[command(after_help = "Example:\n  holdfast forget 61fcd0b0")]
pub struct Args {
    /// The start of an id from `holdfast history`, or a session's name
    conversation: String,
}

impl Args {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        let forgotten = service.run_on(None, Forget { conversation: self.conversation })?;
        output.report(&forgotten, || {
            let (id, kept) = (&forgotten.conversation, &forgotten.kept);
            let mut words = format!("forgot {id}; the agent's own transcript is untouched");
            if !kept.is_empty() {
                words += "\nstill needed, and deleted as soon as it is not:\n  ";
                words += &kept.join("\n  ");
            }
            words
        })
    }
}
