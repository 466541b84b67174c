//! `holdfast queue`: lists, cancels and retries queued prompts.

use holdfast_protocol::queue::QueuedPrompt;
use holdfast_protocol::text;
use serde_json::json;

use crate::client::queue::{self, Queued};
use crate::client::service::Service;
use crate::output::{self, BOLD, DIM, Output, PLAIN};

/// List, cancel or retry queued prompts
#[derive(clap::Args)]
#[command(after_help = "`holdfast send --queue` adds one.\n\nExample:\n  holdfast queue ls api")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

impl Args {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        let (ids, change): (_, fn(&Service, &str) -> anyhow::Result<Queued>) = match self.command {
            Command::Ls { session } => {
                let queue = queue::list(service, session.as_deref())?;
                return output.report(&json!({"queue": queue}), || table(&queue));
            }
            Command::Cancel { ids } => (ids, queue::cancel),
            Command::Retry { ids } => (ids, queue::retry),
        };
        ids.iter().try_for_each(|id| {
            let changed = change(service, id)?;
            output.report(&changed, || changed.sentence())
        })
    }
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the prompts of one session, or of all; finished ones stay for a day
    #[command(visible_alias = "list", after_help = "Example:\n  holdfast queue ls api")]
    Ls { session: Option<String> },
    /// Take prompts back
    #[command(after_help = "Example:\n  holdfast queue cancel 7dq0m1ce")]
    Cancel {
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
    },
    /// Queue held or uncertain prompts again, for the conversation that their session has now
    #[command(after_help = "Example:\n  holdfast queue retry 7dq0m1ce")]
    Retry {
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
    },
}

fn table(queue: &[QueuedPrompt]) -> String {
    if queue.is_empty() {
        return "No prompts are queued.".to_owned();
    }
    let row = |prompt: &QueuedPrompt| {
        let style = if prompt.state.is_finished() { DIM } else { PLAIN };
        [
            (DIM, prompt.id.clone()),
            (style, prompt.session_name.clone()),
            (if prompt.state.needs_user() { BOLD } else { style }, prompt.state.to_string()),
            (style, text::line(&prompt.text, 40)),
            (style, prompt.reason.clone().unwrap_or_default()),
        ]
    };
    output::table(["ID", "SESSION", "STATE", "TEXT", "WHY"], queue.iter().map(row).collect())
}
