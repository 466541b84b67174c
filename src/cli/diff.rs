//! `holdfast diff`: what a session's checkout has changed.

use std::io::{IsTerminal, Write};
use std::process::{Command, Stdio};

use clap::builder::styling::AnsiColor;

use crate::client::changes;
use crate::client::service::Service;
use crate::output::{self, BOLD, DIM, Output, PLAIN};
use crate::present::diff;

/// Show what a session has changed: in all, in one turn, or since your last review
#[derive(clap::Args)]
#[command(after_help = "Example:\n  holdfast diff api --stat\n  holdfast diff api --turn last")]
pub struct Args {
    /// An id, a name, or a tmux pane id
    session: String,
    /// Only the files and their sizes of change
    #[arg(long)]
    stat: bool,
    /// Only what this turn changed: a number from `holdfast turns`, or `last`
    #[arg(long, value_name = "N")]
    turn: Option<String>,
    /// Only what has changed since the last `holdfast review --send` or `--done`
    #[arg(long, conflicts_with = "turn")]
    unreviewed: bool,
}

impl Args {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        let scope = changes::scope(self.turn.as_deref(), self.unreviewed)?;
        let mut changes = changes::read_diff(service, &self.session, scope)?;
        if self.stat {
            changes.files.iter_mut().for_each(|file| file.patch.clear());
            let line = |file| format!("{}  {DIM}{}{DIM:#}\n", diff::title(file), diff::size(file));
            return output.report(&changes, || {
                changes.files.iter().map(line).collect::<String>() + &diff::summary(&changes)
            });
        }
        if output.json {
            return output::print_json(&changes);
        }
        let patch: String = changes.files.iter().map(|file| &*file.patch).collect();
        match std::io::stdout().is_terminal() {
            true if patch.is_empty() => output::print(&diff::summary(&changes))?,
            true => page(&coloured(&patch))?,
            false => std::io::stdout().write_all(patch.as_bytes())?,
        }
        for file in changes.files.iter().filter(|file| file.patch.is_empty() && !changes.cut) {
            output::note(&format!(
                "{} was not compared: it is too large, encrypted, unreadable, not fetched, or a repository",
                diff::title(file)
            ));
        }
        anyhow::ensure!(!changes.cut, diff::CUT);
        Ok(())
    }
}

fn coloured(patch: &str) -> String {
    let has_colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let mut is_in_hunk = false;
    let line = |line: &str| {
        is_in_hunk = line.starts_with('@') || is_in_hunk && !line.starts_with("diff ");
        let style = match line.chars().next() {
            _ if !has_colour => PLAIN,
            _ if !is_in_hunk => BOLD,
            Some('+') => AnsiColor::Green.on_default(),
            Some('-') => AnsiColor::Red.on_default(),
            Some('@') => AnsiColor::Cyan.on_default(),
            _ => PLAIN,
        };
        format!("{style}{}{style:#}\n", holdfast_protocol::text::plain(line))
    };
    patch.lines().map(line).collect()
}

/// git is asked outside the repository, so that the pager is the user's own choice.
fn page(text: &str) -> anyhow::Result<()> {
    let asked = Command::new("git").args(["var", "GIT_PAGER"]).current_dir("/").output()?;
    let mut pager = Command::new("/bin/sh");
    pager.arg("-c").arg(String::from_utf8_lossy(&asked.stdout).trim());
    let mut pager = pager
        .env("LESS", std::env::var_os("LESS").unwrap_or_else(|| "FRX".into()))
        .stdin(Stdio::piped())
        .spawn()?;
    // The user may quit before the end.
    let _ = pager.stdin.take().map(|mut input| input.write_all(text.as_bytes()));
    // The shell's code for a command that it cannot find.
    if pager.wait()?.code() == Some(127) { output::print(text) } else { Ok(()) }
}
