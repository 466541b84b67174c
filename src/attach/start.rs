//! `holdfast start`: an agent on a task, in a worktree of its own if asked.

use std::path::PathBuf;

use holdfast_config::Place;
use holdfast_protocol::work::Start;

use super::existing;
use super::resume::{can_go, parse_place};
use crate::client::service::Service;
use crate::client::{send, work};
use crate::output::Output;

/// Start an agent on a task, in a git worktree of its own if you like
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  holdfast start --worktree 'Fix the login'\n  holdfast start --pr 12 'Review this' -- --model opus"
)]
pub struct Args {
    /// The first prompt; `-` reads it from standard input
    prompt: Option<String>,
    /// By default, the one last used in this project
    #[arg(long)]
    agent: Option<String>,
    /// The session's name; by default, the prompt's first words
    #[arg(long)]
    name: Option<String>,
    /// Start in this folder
    #[arg(short = 'C', long, value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    /// Make a branch and a worktree for it
    #[arg(short, long)]
    worktree: bool,
    /// The worktree's branch, which is made unless it exists
    #[arg(long, requires = "worktree", conflicts_with = "pr")]
    branch: Option<String>,
    /// Where the new branch starts; by default, at what is checked out
    #[arg(long, value_name = "REF", requires = "worktree", conflicts_with = "pr")]
    base: Option<String>,
    /// Make a worktree of this pull request's branch
    #[arg(long, value_name = "REF")]
    pr: Option<String>,
    /// Give a fork's pull request the included files and the set-up command too
    #[arg(long, requires = "pr")]
    trust: bool,
    /// tmux or held; by default, tmux when this runs inside tmux
    #[arg(long = "in", value_name = "WHERE", value_parser = parse_place)]
    place: Option<Place>,
    /// Do not go to it
    #[arg(short, long)]
    detach: bool,
    /// Further arguments for the agent
    #[arg(last = true, value_name = "AGENT_ARGS")]
    arguments: Vec<String>,
}

impl Args {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        let start = Start {
            prompt: if self.prompt.as_deref() == Some("-") {
                Some(send::read_input()?)
            } else {
                self.prompt
            },
            agent: self.agent,
            arguments: self.arguments,
            name: self.name,
            folder: self.folder,
            worktree: self.worktree,
            branch: self.branch,
            base: self.base,
            pr: self.pr,
            trust: self.trust,
            requester: Some(std::process::id()),
            ..Start::default()
        };
        let started = work::start(service, start, self.place, true)?;
        if can_go(self.detach, output) {
            return existing::attach(service, service.find(started.session.as_str())?);
        }
        output.report(&started, || started.message.clone())
    }
}
