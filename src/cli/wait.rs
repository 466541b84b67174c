//! `holdfast wait`: blocks until a session has a status.

use std::time::Duration;

use holdfast_protocol::session::{Session, Status};

use crate::client::service::Service;
use crate::client::wait::until;
use crate::output;
use crate::output::Output;
use crate::present::words::parse_status;

/// Wait until a session has one of these statuses
#[derive(clap::Args)]
#[command(after_help = "A session is not idle while a prompt is on its way to it.\n\
    Exits 4 if the session ends, and 124 on the timeout.\n\n\
    Example:\n  holdfast wait api --status idle,waiting --timeout 10m")]
pub struct Args {
    /// An id, a name, or a tmux pane id
    session: String,
    /// working, waiting, idle or unknown
    #[arg(long, required = true, value_delimiter = ',', value_parser = parse_status)]
    status: Vec<Status>,
    /// Give up after this long, such as 500ms, 30s or 1h
    #[arg(long, value_parser = parse_timeout)]
    timeout: Option<Duration>,
}

/// A duration, where a bare number is seconds, as for timeout(1).
pub fn parse_timeout(text: &str) -> Result<Duration, humantime::DurationError> {
    let seconds = text.parse().ok().and_then(|number| Duration::try_from_secs_f64(number).ok());
    seconds.map_or_else(|| humantime::parse_duration(text), Ok)
}

impl Args {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        let wanted = |session: &Session| self.status.iter().any(|one| session.has_reached(*one));
        let session = until(service, &self.session, self.timeout, wanted)?;
        // Standard output stays one word, which scripts compare.
        if let Some(error) = session.error.as_ref().filter(|_| !output.json) {
            output::note(&format!("{} has an error: {error}", session.name));
        }
        output.report(&session, || session.status.to_string())
    }
}
