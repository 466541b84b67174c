//! `holdfast handoff`: another agent carries on with a session's work.

use holdfast_config::Place;
use holdfast_protocol::operations::HandOff;

use super::existing;
use super::resume::{can_go, parse_place};
use crate::client::service::Service;
use crate::client::{handoff, send};
use crate::output::Output;

/// Have another agent carry on in a session's checkout, with its name and its queue
#[derive(clap::Args)]
#[command(
    after_help = "The new agent gets a brief of the work so far. With the agent that it has already, the conversation moves into a held session.\n\nExample:\n  holdfast handoff fix-the-login --agent codex 'Finish the tests'"
)]
pub struct Args {
    /// An id, a name, or a tmux pane id
    session: String,
    /// What to do next; `-` reads it from standard input
    prompt: Option<String>,
    /// The agent that takes over
    #[arg(long)]
    agent: String,
    /// tmux or held; by default `[start] in`, or else tmux when this runs inside tmux
    #[arg(long = "in", value_name = "WHERE", value_parser = parse_place)]
    place: Option<Place>,
    /// Do not go to it
    #[arg(short, long)]
    detach: bool,
}

impl Args {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        let prompt = match self.prompt.as_deref() {
            Some("-") => Some(send::read_input()?),
            _ => self.prompt,
        };
        let asked = HandOff { agent: self.agent, prompt, ..HandOff::default() };
        let report = handoff::hand_off(service, &self.session, asked, self.place, true)?;
        if can_go(self.detach, output) {
            return existing::attach(service, service.find(report.session.as_str())?);
        }
        output.report(&report, || report.message.clone())
    }
}
