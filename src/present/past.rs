//! The words for a conversation in a list of them.

use holdfast_protocol::history::{Conversation, Outcome};
use holdfast_protocol::text;
use jiff::Timestamp;

use super::markdown;
use super::words::age;

/// What a conversation's session was called, and its title.
pub fn heading(one: &Conversation) -> String {
    match (&one.name, &one.title) {
        (Some(name), Some(title)) if name != title => format!("{name}: {title}"),
        (Some(only), _) | (None, Some(only)) => only.clone(),
        (None, None) => "Untitled".to_owned(),
    }
}

/// How a conversation ended, where and when it was, and its pull requests.
pub fn facts(one: &Conversation, now: Timestamp) -> String {
    let state = if one.transcript_gone {
        "transcript deleted"
    } else if one.session.is_some() {
        "on the board"
    } else if one.cut_off && one.outcome != Some(Outcome::CutOff) {
        "cut off"
    } else if one.archived {
        "archived"
    } else {
        ""
    };
    let ago = format!("{} ago", age(one.last_active, now));
    let outcome = one.outcome.map_or("", |outcome| match outcome {
        Outcome::Landed => "landed",
        Outcome::Finished => "finished",
        Outcome::CutOff => "cut off",
        Outcome::Limit => "at a usage limit",
    });
    let branch = one.branch.as_deref().filter(|branch| Some(*branch) != one.name.as_deref());
    let facts = [outcome, &one.project, branch.unwrap_or_default(), &one.agent, &ago, state]
        .map(str::to_owned);
    let prs = one.prs.iter().map(|pr| format!("{} {}", pr.key(), pr.status));
    facts.into_iter().chain(prs).filter(|fact| !fact.is_empty()).collect::<Vec<_>>().join(" · ")
}

/// The line that a search found, or else how the last reply begins.
pub fn line(one: &Conversation) -> Option<String> {
    one.matching.clone().or_else(|| Some(text::line(&markdown::plain(one.reply.as_ref()?), 160)))
}
