//! `holdfast wait`: blocks until sessions have a status.

use std::time::Duration;

use holdfast_protocol::session::{Session, Status};

use crate::client::reply::parse_timeout;
use crate::client::service::Service;
use crate::client::wait::Wait;
use crate::output;
use crate::output::Output;
use crate::present::words::parse_status;

/// Wait until sessions are idle or waiting, or have another status
#[derive(clap::Args)]
#[command(after_help = "A session is not idle while a prompt is on its way to it.\n\
    Exits 4 if a session ends or a task stops (with --any, if all do), and 124 on the timeout.\n\n\
    Example:\n  holdfast wait api --status idle,waiting --timeout 10m\n  holdfast wait api web --any")]
pub struct Args {
    /// Each an id, a name, or a tmux pane id
    #[arg(required = true, value_name = "SESSION")]
    sessions: Vec<String>,
    /// Return as soon as one of them has the status
    #[arg(long)]
    any: bool,
    /// working, waiting, idle or unknown
    #[arg(long, default_value = "idle,waiting", value_delimiter = ',', value_parser = parse_status)]
    status: Vec<Status>,
    /// Give up after this long, such as 500ms, 30s or 1h
    #[arg(long, value_parser = parse_timeout)]
    timeout: Option<Duration>,
}

impl Args {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        let wanted = |session: &Session| self.status.iter().any(|one| session.has_reached(*one));
        let rows = Wait::new(&self.sessions, self.any).go_on(service, self.timeout, wanted)?;
        for row in rows.iter().filter(|_| !output.json) {
            if let Some(error) = &row.error {
                output::note(&format!("{} has an error: {error}", row.name));
            } else if row.turn_cut_off {
                output::note(&format!("the last turn of {} was cut off", row.name));
            }
        }
        if let ([_], [row]) = (&self.sessions[..], &rows[..]) {
            // Standard output stays one word, which scripts compare.
            return output.report(row, || row.status.to_string());
        }
        let line = |row: &Session| format!("{} {}\n", row.name, row.status);
        output.report(&serde_json::json!({"sessions": rows}), || rows.iter().map(line).collect())
    }
}
