//! `holdfast start`: an agent on a task, in a worktree of its own if asked.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use holdfast_config::Place;
use holdfast_protocol::work::Start;
use serde_json::json;

use super::existing;
use super::resume::{can_go, parse_place};
use crate::client::service::Service;
use crate::client::{reply, send, work};
use crate::output::{self, Output};

/// Start an agent on a task, in a git worktree of its own if you like
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  holdfast start --worktree 'Fix the login'\n  holdfast start --pr 12 'Review this' -- --model opus\n  holdfast start --fork fix-the-login 'Try it with cookies'",
    group = clap::ArgGroup::new("makes_worktree").multiple(true),
)]
pub struct Args {
    /// The first prompt; `-` reads it from standard input
    prompt: Option<String>,
    /// The agent; by default `[start] agent`, or else the one last used in this project
    #[arg(long)]
    agent: Option<String>,
    /// The session's name; by default, the prompt's first words. One that is taken gets a number
    #[arg(long)]
    name: Option<String>,
    /// Start in this folder
    #[arg(short = 'C', long, value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    /// Make a branch and a worktree for it
    #[arg(short, long, group = "makes_worktree")]
    worktree: bool,
    /// The worktree's branch, which is made unless it exists
    #[arg(long, requires = "makes_worktree", conflicts_with = "pr")]
    branch: Option<String>,
    /// Make a worktree that builds on this ref or task, and not on what is checked out
    #[arg(long, value_name = "REF|SESSION", group = "makes_worktree", conflicts_with = "pr")]
    base: Option<String>,
    /// Copy this session's conversation and files into a new worktree
    #[arg(long, value_name = "SESSION", group = "makes_worktree", conflicts_with_all = ["pr", "base"])]
    fork: Option<String>,
    /// Make a worktree of this pull request's branch
    #[arg(long, value_name = "REF")]
    pr: Option<String>,
    /// Give a fork's pull request the included files, set-up and teardown too
    #[arg(long, requires = "pr")]
    trust: bool,
    /// tmux or held; by default `[start] in`, or else tmux when this runs inside tmux
    #[arg(long = "in", value_name = "WHERE", value_parser = parse_place)]
    place: Option<Place>,
    /// Do not go to it
    #[arg(short, long)]
    detach: bool,
    /// Wait for the turn to end and print the reply; exit 3 if it stops at an ask
    #[arg(long, requires = "prompt")]
    reply: bool,
    /// Give up waiting for the reply after this long
    #[arg(long, requires = "reply", value_parser = reply::parse_timeout)]
    timeout: Option<Duration>,
    /// Further arguments for the agent
    #[arg(last = true, value_name = "AGENT_ARGS")]
    arguments: Vec<String>,
}

impl Args {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        let is_piped = self.prompt.as_deref() == Some("-");
        let prompt = if is_piped { Some(send::read_input()?) } else { self.prompt };
        let deadline = self.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let start = Start {
            prompt: prompt.clone(),
            fork: self.fork.map(|query| service.target(&query)).transpose()?.map(|row| row.id),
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
        if let Some(prompt) = prompt.filter(|_| self.reply) {
            started.note.iter().for_each(|note| output::note(note));
            let (ending, has_arrived) =
                reply::wait_for_first(service, started.session.as_str(), &prompt, deadline)?;
            let mut report = json!(started);
            (report["outcome"], report["checked"]) =
                (json!(if has_arrived { "delivered" } else { "queued" }), json!(true));
            return ending.report(output, report);
        }
        if can_go(self.detach, output) {
            started.note.iter().for_each(|note| output::note(note));
            return existing::attach(service, service.find(started.session.as_str())?);
        }
        output.report(&started, || started.message.clone())
    }
}
