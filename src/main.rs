//! The one binary: every command, and every role of the service.

mod admin;
mod attach;
mod cli;
mod client;
mod command_line;
mod mcp;
mod output;
mod present;
mod tui;
mod web;

use std::io::ErrorKind;
use std::process::ExitCode;

use holdfast_protocol::Failure;

use crate::present::complaint;

fn main() -> ExitCode {
    // Some launchers block signals. `attach` would then miss resizes, and so would every held shell.
    holdfast_os::signal_mask::clear();
    let Err(error) = command_line::run() else { return ExitCode::SUCCESS };
    // `holdfast ls | head -1` is no failure.
    if error.downcast_ref::<std::io::Error>().is_some_and(|io| io.kind() == ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    if let Some(attach::existing::ExitedWith(code)) = error.downcast_ref() {
        return ExitCode::from(*code);
    }
    output::note(&complaint::for_client(complaint::Client::CommandLine, &error));
    ExitCode::from(error.downcast_ref::<Failure>().map_or(1, Failure::exit_code))
}
