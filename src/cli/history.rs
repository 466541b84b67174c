//! `holdfast history`: conversations, live or ended.

use holdfast_protocol::history::{Conversation, Unreadable};
use jiff::Timestamp;

use crate::client::service::Service;
use crate::client::{agents, history};
use crate::output::{self, BOLD, DIM, Output};
use crate::present::{past, words};

/// List or search conversations, newest first, also those from before Holdfast
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  holdfast history api#12\n  holdfast history login timeout --since 7d"
)]
pub struct Args {
    /// A pull request, a session's name, or words that you or the agent said in one message
    #[arg(value_name = "QUERY")]
    words: Vec<String>,
    /// Only those of the project with this name or folder
    #[arg(long, value_name = "NAME")]
    project: Option<String>,
    /// Only those active since then, such as 7d or 2026-12-24
    #[arg(long, value_name = "TIME", value_parser = words::parse_since)]
    since: Option<Timestamp>,
    /// At most this many
    #[arg(long, value_name = "N", default_value_t = history::DEFAULT_LIMIT)]
    limit: u32,
}

impl Args {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        let mut query = history::query(&self.words.join(" "), self.limit);
        let folder =
            |name: &String| std::fs::canonicalize(name).ok().filter(|_| name.contains(['/', '.']));
        query.project = self
            .project
            .map(|name| folder(&name).map_or(name, |path| path.to_string_lossy().into_owned()));
        query.since = self.since;
        if output.json {
            let conversations = history::list(service, query)?;
            return output::print_json(&Listed {
                conversations,
                unreadable: agents::unreadable(service),
            });
        }
        let mut count = 0;
        history::search(service, query, |found| {
            count += found.len();
            output::print(&found.iter().map(paragraph).collect::<String>())
        })?;
        for file in agents::unreadable(service) {
            output::note(&format!("left out: {file}"));
        }
        match count {
            0 => output::print("No conversation matches.")?,
            _ if count == self.limit as usize => {
                output::note("there may be more; --limit N lists them")
            }
            _ => {}
        }
        Ok(())
    }
}

#[derive(serde::Serialize)]
struct Listed {
    conversations: Vec<Conversation>,
    unreadable: Vec<Unreadable>,
}

fn paragraph(one: &Conversation) -> String {
    let title = past::heading(one);
    let facts = past::facts(one, Timestamp::now());
    let line = past::line(one).map(|line| format!("  {line}\n")).unwrap_or_default();
    format!("{BOLD}{title}{BOLD:#}\n  {DIM}{}  {facts}{DIM:#}\n{line}", one.conversation)
}
