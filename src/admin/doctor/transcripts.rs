//! Findings about the agents' transcripts: which agents delete them, and which cannot be read.

use holdfast_agents::Rulebook;

use super::finding::{Finding, ok, warning};
use crate::client::service::Service;
use crate::client::{agents, history};
use crate::present::words;

pub fn findings(service: &Service) -> Vec<Finding> {
    let conversations = match history::list(service, history::query("", u32::MAX)) {
        Ok(conversations) => conversations,
        Err(error) => {
            return vec![warning("history", format!("{error:#}"), "see `holdfast service logs`")];
        }
    };
    let mut findings = Vec::new();
    for rules in &Rulebook::load(&Rulebook::folder(&service.home)).agents {
        let Some(cleanup) = rules.history.as_ref().and_then(|history| history.cleanup.as_ref())
        else {
            continue;
        };
        let own: Vec<_> = conversations.iter().filter(|one| one.agent == rules.kind).collect();
        match own.iter().filter(|one| one.transcript_gone).count() {
            0 if own.is_empty() => {}
            0 => findings.push(ok("history", cleanup)),
            gone => findings.push(warning(
                "history",
                format!("{} cannot be resumed for lack of a transcript; {cleanup}", words::count(gone, "conversation")),
                "raise that setting to keep the others; `holdfast history` marks those that are lost",
            )),
        }
    }
    let unreadable = agents::unreadable(service).into_iter();
    findings.extend(
        unreadable.map(|file| warning("history", file, "make it readable, or move it away")),
    );
    findings
}
