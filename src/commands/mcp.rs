//! `holdfast mcp`: the board as tools for an assistant.

use std::io::IsTerminal;

use crate::output;
use crate::service::Service;

/// Serve the board to an assistant, as an MCP server on standard input and output
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude mcp add --scope user holdfast -- holdfast mcp")]
pub struct Args {}

impl Args {
    pub fn run(self, service: &Service) -> anyhow::Result<()> {
        if std::io::stdin().is_terminal() {
            output::note("an MCP client starts this command; see `holdfast mcp --help`");
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let outcome = runtime.block_on(crate::mcp::serve(service.clone()));
        // A blocked read of standard input must not hold up the exit.
        runtime.shutdown_background();
        outcome
    }
}
