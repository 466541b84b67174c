//! What agents have spent, and setting one up to name its conversation.

use std::process::Command;

use anyhow::Context;
use holdfast_agents::{Rulebook, starting};
use holdfast_protocol::history::Unreadable;
use holdfast_protocol::operations::ListUnreadable;
use holdfast_protocol::session::{Control, Session};
use holdfast_protocol::usage::By;

use super::service::Service;

pub fn parse_by(word: &str) -> Result<By, &'static str> {
    serde_json::from_value(word.to_lowercase().into())
        .map_err(|_| "expected day, project, session, agent or pr")
}

/// The transcripts that the latest listing or count left out. A service that cannot say gives none.
pub fn unreadable(service: &Service) -> Vec<Unreadable> {
    service.run_on(None, ListUnreadable).unwrap_or_default()
}

/// The kinds of agent that are on this process's `PATH`.
pub fn installed(service: &Service) -> Vec<String> {
    let book = Rulebook::load(&Rulebook::folder(&service.home));
    let path = std::env::var("PATH").unwrap_or_default();
    let found = book.agents.iter().filter(|rules| starting::installed(rules, &path).is_some());
    found.map(|rules| rules.kind.clone()).collect()
}

/// The kind of a row's agent, if `integrate` would verify it or let it be steered in any terminal.
pub fn integrable(row: &Session) -> Option<&str> {
    let is_hinted =
        row.control_hint.as_ref().is_some_and(|hint| hint.contains("holdfast integrate"));
    let kind = &row.agent.as_ref().filter(|_| row.id.machine().is_none())?.kind;
    let agent = holdfast_agents::builtin::find(kind)?;
    let would_verify =
        !row.identity.verified && !agent.names_its_conversation() && row.control != Control::Native;
    agent.integration.filter(|_| is_hinted || would_verify).map(|_| kind.as_str())
}

/// Runs `holdfast integrate` for a row's agent. A dry run gives the change, and a real one its last line.
pub fn integrate(row: &Session, dry_run: bool) -> anyhow::Result<String> {
    let kind = integrable(row)
        .with_context(|| format!("{} has no agent that `integrate` would help", row.name))?;
    let done = Command::new(holdfast_os::own_program()?)
        .args(["integrate", kind])
        .args(dry_run.then_some("--dry-run"))
        .output()?;
    anyhow::ensure!(
        done.status.success(),
        "{}",
        String::from_utf8_lossy(&done.stderr).trim().trim_start_matches("holdfast: ")
    );
    let printed = holdfast_protocol::text::plain(&String::from_utf8_lossy(&done.stdout));
    let (change, last) = printed.trim_end().rsplit_once('\n').unwrap_or((&printed, &printed));
    Ok(if dry_run { change } else { last }.trim_end().to_owned())
}
