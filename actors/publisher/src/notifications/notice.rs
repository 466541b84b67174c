//! What a notification says. As JSON, it is what a command or a plain webhook gets.

use std::time::Duration;

use holdfast_config::{BoardUrl, Cause};
use holdfast_protocol::session::{Session, SessionId};
use holdfast_protocol::text;
use holdfast_tracking::secrets;
use jiff::Timestamp;
use serde::Serialize;

/// About what a phone shows, and within ntfy's 4,096 bytes in any script.
const MAX_TITLE_CHARS: usize = 100;
const MAX_BODY_CHARS: usize = 300;

#[derive(Serialize)]
pub struct Notice {
    /// The most urgent of its sessions' causes.
    pub cause: Cause,
    pub title: String,
    pub body: String,
    /// Where the web board shows it. It never holds a token.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// How many sessions are waiting or to review, for the icon of a paired device.
    #[serde(skip)]
    pub badge: usize,
    sessions: Vec<Subject>,
}

#[derive(Serialize)]
struct Subject {
    id: SessionId,
    name: String,
    machine: String,
    project: String,
    cause: Cause,
    since: Timestamp,
    /// For `holdfast answer --ask`.
    ask: Option<String>,
}

impl Notice {
    /// Without `details`, it quotes nothing from a conversation.
    pub fn of(news: &[(Cause, &Session)], details: bool) -> Notice {
        let (title, body) = match news {
            &[(cause, row)] => {
                let detail = detail(cause, row).filter(|_| details);
                (headline(cause, row), detail.unwrap_or_else(|| format!("in {}", row.project)))
            }
            _ => {
                let lines: Vec<_> = news.iter().map(|&(cause, row)| headline(cause, row)).collect();
                (format!("{} sessions need you", news.len()), lines.join(", "))
            }
        };
        let subject = |&(cause, row): &(Cause, &Session)| Subject {
            id: row.id.clone(),
            name: row.name.clone(),
            machine: row.machine.clone(),
            project: row.project.clone(),
            cause,
            since: row.since,
            ask: row.ask.as_ref().map(|ask| ask.id.clone()),
        };
        Notice {
            cause: news.iter().map(|(cause, _)| *cause).min().unwrap_or(Cause::Finished),
            title: masked_line(&title, MAX_TITLE_CHARS),
            body: masked_line(&body, MAX_BODY_CHARS),
            url: None,
            badge: 0,
            sessions: news.iter().map(subject).collect(),
        }
    }

    /// Links it to its session on the web board, or to the list if it has several.
    pub fn linked(mut self, board: Option<&BoardUrl>) -> Notice {
        self.url = board.map(|board| match self.only_session() {
            Some(id) => board.session(id),
            None => board.board(),
        });
        self
    }

    pub fn only_session(&self) -> Option<&SessionId> {
        match &self.sessions[..] {
            [only] => Some(&only.id),
            _ => None,
        }
    }

    /// The same notice, which for one finished turn quotes the agent's reply.
    pub fn with_reply(news: &[(Cause, &Session)], details: bool) -> Notice {
        let mut notice = Notice::of(news, details);
        if let [(Cause::Finished, Session { reply: Some(reply), .. })] = news
            && details
        {
            notice.body = masked_line(reply, MAX_BODY_CHARS);
        }
        notice
    }
}

/// Secrets are masked first, so that the cut cannot leave part of one.
fn masked_line(text: &str, max_chars: usize) -> String {
    text::line(&secrets::mask(&text::plain(text)), max_chars)
}

fn headline(cause: Cause, row: &Session) -> String {
    let verb = match cause {
        Cause::Waiting => "is waiting",
        Cause::Failed if row.limit.is_some() => "has reached a usage limit",
        Cause::Failed => "failed",
        Cause::Pr => "has a pull request that needs work",
        Cause::Finished => "finished",
    };
    format!("{} {verb}", row.name)
}

fn detail(cause: Cause, row: &Session) -> Option<String> {
    match cause {
        Cause::Waiting => row.ask.as_ref().map(|ask| ask.text.clone()),
        Cause::Pr => row.pr_news.clone(),
        Cause::Failed => row.error.clone(),
        // The summary is still that of the turn before.
        Cause::Finished => row.request.clone().or_else(|| row.title.clone()),
    }
}

/// The most that one delivery may take.
pub const TIMEOUT: Duration = Duration::from_secs(10);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn without_details_nothing_of_the_conversation_is_sent() {
        let row = Session::default().with(|row| row.request = Some("Use the\nkey".into()));
        let sent = |details| serde_json::json!(Notice::of(&[(Cause::Finished, &row)], details));
        assert_eq!(sent(true)["body"], "Use the key");
        assert!(!sent(false).to_string().contains("key"));
    }
}
