//! What an agent is told of the work that it takes over. No model writes it.

use std::fmt::Write;

use holdfast_board::BRIEF_START;
use holdfast_protocol::review::{Comment, CommentState};
use holdfast_protocol::session::{Session, TaskStatus};
use holdfast_protocol::text;
use holdfast_protocol::transcript::{Author, Message};
use holdfast_protocol::work::Git;
use holdfast_tracking::secrets;

/// The most of a request or a reply, and of a line of a list.
const MESSAGE_CHARS: usize = 4000;
const LINE_CHARS: usize = 500;
const MAX_REPLIES: usize = 2;
const MAX_LISTED: usize = 30;
const STANDING: &str = "\n\nIts work is in this checkout. This is where it stands.";
const FIRST_REQUEST: &str = "The first request";

/// What is known of a session besides its row.
#[derive(Default)]
pub struct Facts {
    pub first_request: Option<String>,
    /// The end of its conversation.
    pub messages: Vec<Message>,
    pub git: Option<Git>,
    pub comments: Vec<Comment>,
    /// The requests of the turns that the user has taken back.
    pub undone: Vec<String>,
}

/// The prompt for the next agent. Secrets are masked in all but the user's own `prompt`.
pub fn write(row: &Session, facts: &Facts, prompt: Option<&str>) -> String {
    let from = row.agent.as_ref().map(|agent| format!(" from {}", agent.kind)).unwrap_or_default();
    let why = match () {
        () if row.limit.is_some() => ", which has reached its usage limit",
        () if row.turn_cut_off => ", whose last turn was cut off",
        () => "",
    };
    let next =
        prompt.unwrap_or("Carry on with what is still to do. If nothing is, say so and wait.");
    let mut brief = String::new();
    let mut section = |heading: &str, body: String| {
        if !body.trim().is_empty() {
            let _ = write!(brief, "\n\n## {heading}\n{}", body.trim_end());
        }
    };
    let said =
        |author| facts.messages.iter().filter(move |one| one.role == author).map(|one| &one.text);
    let quoted = |text: &String| quote(text);
    let first = facts.first_request.as_deref().map(original).unwrap_or_default();
    // Of an earlier brief, only the line with the user's own words is a request.
    let own_words = |text: &String| match text.starts_with(BRIEF_START) {
        true => quote(text.split(STANDING).next().unwrap_or_default()),
        false => quote(text),
    };
    let last = said(Author::User).next_back().or(row.request.as_ref()).map(own_words);
    section(FIRST_REQUEST, first.clone());
    section("The latest request", last.filter(|last| *last != first).unwrap_or_default());
    section("Summary", list(summary(row)));
    let replies: Vec<_> = said(Author::Agent).map(quoted).collect();
    section("The last replies", replies[replies.len().saturating_sub(MAX_REPLIES)..].join("\n\n"));
    section(
        "Requests whose work the user has undone, and that are not to be done again",
        list(facts.undone.clone()),
    );
    section("The change so far", facts.git.as_ref().map(change).unwrap_or_default());
    let open = facts.comments.iter().filter(|it| it.sent && it.state != CommentState::Changed);
    section(
        "Open review comments",
        list(open.map(|it| format!("{}:{}: {}", it.path, it.line, it.text))),
    );
    section(
        "Pull requests",
        list(row.prs.iter().map(|pr| format!("{} ({}): {}", pr.url, pr.status, pr.context))),
    );
    format!("{BRIEF_START}{from}{why}. {next}{STANDING}{}", secrets::mask(&brief))
}

/// A message as a quotation, so that its own headings are not taken for those of the brief.
fn quote(message: &str) -> String {
    let lines: Vec<_> =
        text::block(message, MESSAGE_CHARS).lines().map(|line| format!("> {line}")).collect();
    lines.join("\n")
}

/// The request with which the work began, quoted. After an earlier handoff it is inside that brief.
fn original(first: &str) -> String {
    let inner = first
        .split_once(&format!("\n## {FIRST_REQUEST}\n"))
        .filter(|_| first.starts_with(BRIEF_START));
    match inner {
        Some((_, rest)) => {
            rest.lines().take_while(|line| line.starts_with('>')).collect::<Vec<_>>().join("\n")
        }
        None => quote(first.split(STANDING).next().unwrap_or_default()),
    }
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    let mut items = items.into_iter();
    let lines: String = items
        .by_ref()
        .take(MAX_LISTED)
        .map(|item| format!("- {}\n", text::line(&item, LINE_CHARS)))
        .collect();
    match items.count() {
        0 => lines,
        more => format!("{lines}- and {more} more"),
    }
}

fn summary(row: &Session) -> Vec<String> {
    let mut items = Vec::new();
    if let Some(summary) = &row.summary {
        items.extend((!summary.done.is_empty()).then(|| format!("Done: {}", summary.done)));
        items.extend(summary.active.iter().map(|text| format!("Under way: {text}")));
        items.extend(summary.pending.iter().map(|item| {
            format!(
                "{}: {}",
                if item.waits_on_you { "Waits for the user" } else { "To do" },
                item.text
            )
        }));
    }
    items.extend(row.tasks.iter().map(|task| match task.status {
        TaskStatus::Completed => format!("Done: {}", task.subject),
        TaskStatus::InProgress => format!("Under way: {}", task.subject),
        TaskStatus::Pending => format!("To do: {}", task.subject),
    }));
    items
}

fn change(Git { branch, base, ahead, files, insertions, deletions, .. }: &Git) -> String {
    let place = branch.as_ref().map(|branch| format!("Branch: {branch}\n")).unwrap_or_default();
    let since =
        base.as_ref().map(|base| format!("Base: {base}\nCommits: {ahead}\n")).unwrap_or_default();
    format!("{place}{since}Files changed, committed or not: {files} (+{insertions} -{deletions})")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_brief_has_no_secret_and_no_comment_that_was_not_sent_or_is_dealt_with() {
        let comment = |text: &str, sent, state| Comment {
            path: "a.rs".into(),
            line: 3,
            text: text.into(),
            sent,
            state,
            ..Comment::default()
        };
        let key = format!("ghp_{}", "a1B2c3".repeat(6));
        let facts = Facts {
            first_request: Some(format!("Log in with {key}")),
            messages: ["one", "two", "three"]
                .map(|text| Message::new(Author::Agent, text, None))
                .into(),
            comments: vec![
                comment("open", true, CommentState::Sent),
                comment("unsent", false, CommentState::Draft),
                comment("mended", true, CommentState::Changed),
            ],
            ..Facts::default()
        };
        let brief = write(&Session::default(), &facts, Some("Add tests."));
        assert!(
            brief.starts_with("Take over this task. Add tests.\n") && !brief.contains(&key),
            "{brief}"
        );
        assert!(
            brief.ends_with(
                "## The last replies\n> two\n\n> three\n\n## Open review comments\n- a.rs:3: open"
            ),
            "{brief}"
        );
    }

    #[test]
    fn a_second_brief_has_the_first_request_once_and_names_what_was_undone() {
        let mut facts =
            Facts { first_request: Some("Fix it\n\n## Steps\nOne".into()), ..Facts::default() };
        let first = write(&Session::default(), &facts, Some("Go on."));
        facts.messages = vec![Message::new(Author::User, &first, None)];
        (facts.first_request, facts.undone) = (Some(first), vec!["Rename it".into()]);
        let second = write(&Session::default(), &facts, None);
        let right = "## The first request\n> Fix it\n> \n> ## Steps\n> One\n\n## The latest request\n> Take over this task. Go on.\n\n\
            ## Requests whose work the user has undone, and that are not to be done again\n- Rename it";
        assert_eq!(second.split_once("stands.\n\n").unwrap().1, right);
    }
}
