//! `holdfast transcript`: a session's conversation.

use std::time::Duration;

use holdfast_protocol::transcript::{Author, Message, Page, Part};

use crate::client::conversation::{self, DEFAULT_TURNS};
use crate::client::service::{Service, is_missing};
use crate::output::{self, BOLD, DIM, Output};

/// Print a session's conversation
#[derive(clap::Args)]
#[command(after_help = "Example:\n  holdfast transcript api --last")]
pub struct Args {
    /// A session, or a conversation from `holdfast history`
    session: String,
    /// The last N turns
    #[arg(long, value_name = "N", default_value_t = DEFAULT_TURNS, value_parser = clap::value_parser!(u32).range(1..))]
    turns: u32,
    /// Only the last reply, whole
    #[arg(long, conflicts_with_all = ["turns", "follow"])]
    last: bool,
    /// Go on printing what is said, until the session ends
    #[arg(short, long)]
    follow: bool,
}

impl Args {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        let id = match service.find(&self.session) {
            Err(error) if is_missing(&error) && !self.follow => self.session.clone(),
            found => found?.id.to_string(),
        };
        let mut page = match self.last {
            true => conversation::last_reply(service, &id)?,
            false => conversation::turns(service, &id, self.turns)?,
        };
        if page.from_screen {
            output::note(conversation::FROM_SCREEN);
        } else if page.more && !self.last && !output.json {
            output::note("the conversation goes further back; --turns N prints more");
        }
        let is_bare = self.last || page.from_screen;
        let text = |page: &Page| -> String {
            page.messages
                .iter()
                .map(|one| if is_bare { one.text.clone() } else { labelled(one) })
                .collect()
        };
        output.report(&page, || text(&page))?;
        if !self.follow {
            return Ok(());
        }
        anyhow::ensure!(
            !page.from_screen,
            "a screen cannot be followed; `holdfast attach` shows it live"
        );
        loop {
            std::thread::sleep(FOLLOW_PERIOD);
            let mut next =
                conversation::page(&service.quiet(), &id, Part::After { offset: page.end });
            if !next.as_ref().is_ok_and(|next| next.conversation == page.conversation) {
                // After `/clear` the new conversation is printed from its start.
                next = conversation::turns(&service.quiet(), &id, self.turns);
            }
            match next {
                Ok(next) if next.from_screen && service.find(&id)?.agent.is_none() => break,
                Ok(next) if next.from_screen => continue,
                Ok(next) => page = next,
                Err(error) if is_missing(&error) => break,
                Err(error) => return Err(error),
            }
            if !page.messages.is_empty() {
                output.report(&page, || text(&page))?;
            }
        }
        Ok(())
    }
}

const FOLLOW_PERIOD: Duration = Duration::from_millis(250);

/// A tool call is folded to its first line.
fn labelled(Message { role, text, .. }: &Message) -> String {
    match role {
        Author::User => {
            text.lines().map(|line| format!("{BOLD}> {line}{BOLD:#}\n")).collect::<String>() + "\n"
        }
        Author::Agent => format!("{}\n\n", text.trim_end()),
        Author::Tool => format!("{DIM}▸ {}{DIM:#}\n\n", text.lines().next().unwrap_or_default()),
    }
}
