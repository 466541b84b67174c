//! Finding the session that a pull request leads to.

use holdfast_protocol::operations::{FeedbackSent, GetFeedback};
use holdfast_protocol::prs::{BranchPr, Decision, Feedback, Match, Pr, Reference, Route};
use holdfast_protocol::session::SessionId;
use holdfast_protocol::{Failure, FailureKind, prs};

use super::history::{self, EndedRecord};
use super::service::Service;
use crate::present::words;

pub fn parse_reference(text: &str) -> Result<Reference, Failure> {
    text.parse().map_err(|error| Failure::new(FailureKind::Usage, format!("{text:?}: {error}")))
}

pub fn route(service: &Service, reference: &str) -> anyhow::Result<Route> {
    let reference = parse_reference(reference)?;
    Ok(prs::route(&service.board(false, false)?, &reference))
}

/// A route, and the ended conversations that had the pull request. None of those is routed to.
#[derive(serde::Serialize)]
pub struct Routed {
    #[serde(flatten)]
    pub route: Route,
    pub ended: Vec<EndedRecord>,
    /// The sessions whose checkout is on its branch. That alone routes to none.
    on_branch: Vec<OnBranch>,
}

impl Routed {
    pub fn of(service: &Service, reference: &str) -> anyhow::Result<Routed> {
        let (reference, board) = (parse_reference(reference)?, service.board(false, false)?);
        let on_branch = board.on_branch(&reference).map(|row| OnBranch {
            session: row.id.clone(),
            session_name: row.name.clone(),
            pr: row.branch_pr().cloned(),
        });
        let ended = history::who_had(service, &reference);
        Ok(Routed { route: prs::route(&board, &reference), ended, on_branch: on_branch.collect() })
    }

    /// The session that it leads to, or the failure that says what the user can choose from or resume.
    pub fn target(&self, reference: &str) -> Result<String, Failure> {
        let Route { session, decision, candidates, stale_machines, .. } = &self.route;
        let (kind, mut message) = match (session, decision) {
            (Some(session), _) => return Ok(session.to_string()),
            (None, Decision::Ask) => {
                (FailureKind::Ambiguous, doubt(reference, candidates, stale_machines))
            }
            (None, _) => (FailureKind::NotFound, format!("no session has {reference}")),
        };
        for OnBranch { session, session_name, .. } in &self.on_branch {
            message += &format!("\n{session_name} ({session}) has its branch checked out.");
        }
        if !self.ended.is_empty() {
            message += "\nThese ended conversations had it; `holdfast resume ID` reopens one:";
        }
        for EndedRecord { pr, conversation, project, .. } in &self.ended {
            message += &format!("\n  {conversation}  {project}  {}", record(pr));
        }
        Err(Failure::new(kind, message))
    }
}

/// Why no single session can be chosen, and the candidates.
fn doubt(reference: &str, candidates: &[Match], stale_machines: &[String]) -> String {
    let mut message = match stale_machines {
        [] => format!("no single session is known to be active on {reference}"),
        stale => {
            format!("a session on {} may have {reference}, but cannot be seen", stale.join(" or "))
        }
    };
    if !candidates.is_empty() {
        message += "; name one of:";
    }
    for Match { pr, session, session_name } in candidates {
        message += &format!("\n  {session}  {session_name}  {}", record(pr));
    }
    message
}

fn record(pr: &Pr) -> String {
    format!("{} {}: {}", pr.key(), pr.status, pr.context)
}

#[derive(serde::Serialize)]
pub struct OnBranch {
    pub session: SessionId,
    pub session_name: String,
    pub pr: Option<BranchPr>,
}

#[derive(serde::Serialize)]
pub struct Told {
    #[serde(flatten)]
    pub feedback: Feedback,
    /// The session that it was queued for, and the prompt's id.
    session: Option<SessionId>,
    id: Option<String>,
    pub message: String,
}

/// What a pull request needs. With `send`, that is queued for the session that it routes to.
pub fn feedback(service: &Service, reference: &str, send: bool) -> anyhow::Result<Told> {
    let routed = Routed::of(service, reference)?;
    if send {
        routed.target(reference)?;
    }
    let machine = routed.route.session.as_ref().and_then(SessionId::machine);
    let FeedbackSent { feedback, prompt } =
        service.run_on(machine, GetFeedback { pr: reference.to_owned(), send })?;
    let mut message = match &prompt {
        Some(prompt) => format!("queued for {} as {}", prompt.session_name, prompt.id),
        None if feedback.text.is_empty() && feedback.checks_hidden.is_some() => {
            format!("{} has no open comment or conflict", feedback.url)
        }
        None if feedback.text.is_empty() => {
            format!("{} has no failing check, open comment or conflict", feedback.url)
        }
        None => feedback.text.split_once("\n\n").map_or("", |(_, items)| items).to_owned(),
    };
    if let Some(reason) = &feedback.checks_hidden {
        message += &format!("\n\nNot all of its checks are known: {reason}");
    }
    if feedback.withheld > 0 {
        message += &format!(
            "\n\nLeft out: {} from people who are not known to have write access.",
            words::count(feedback.withheld as usize, "comment")
        );
    }
    Ok(Told {
        feedback,
        session: routed.route.session.filter(|_| prompt.is_some()),
        id: prompt.map(|prompt| prompt.id),
        message,
    })
}
