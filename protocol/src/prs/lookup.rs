//! Finding records on the board. Every client filters and routes through these.

use serde::Serialize;

use super::record::{Pr, PrStatus};
use super::reference::Reference;
use crate::board::Board;
use crate::session::{Session, SessionId};
use crate::text;

/// A record, and the session that has it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Match {
    /// The record.
    #[serde(flatten)]
    pub pr: Pr,
    /// The session's id.
    pub session: SessionId,
    /// The session's name.
    pub session_name: String,
}

/// The records of these sessions: active, then done, and with `history` then removed.
pub fn all<'a>(sessions: impl IntoIterator<Item = &'a Session>, history: bool) -> Vec<Match> {
    let mut matches = Vec::new();
    for session in sessions.into_iter().filter(|session| session.identity.verified) {
        let records = session.prs.iter().chain(&session.pr_history);
        let shown = records.filter(|pr| history || pr.status != PrStatus::Removed);
        let (id, name) = (&session.id, &session.name);
        matches.extend(shown.map(|pr| Match {
            pr: pr.clone(),
            session: id.clone(),
            session_name: name.clone(),
        }));
    }
    matches.sort_by_key(|one| one.pr.status);
    matches
}

/// The records that `query` names, or whose name, title and context hold all of its words.
pub fn search<'a>(
    sessions: impl IntoIterator<Item = &'a Session>,
    query: &str,
    history: bool,
) -> Vec<Match> {
    let (reference, query) = (query.parse::<Reference>(), text::folded(query));
    let is_match = |pr: &Pr| {
        let said =
            text::folded(&format!("{} {}", pr.title.as_deref().unwrap_or_default(), pr.context));
        match &reference {
            // A number is matched whole, so that 12 does not find #123.
            Ok(reference) => {
                reference.matches(&pr.key())
                    || said.split(|c: char| !c.is_alphanumeric()).any(|word| word == query.trim())
            }
            Err(_) => {
                let is_number = |word: &str| word.trim_start_matches('#') == pr.number.to_string();
                query.split_whitespace().all(|word| {
                    said.contains(word) || pr.repo.as_str().contains(word) || is_number(word)
                })
            }
        }
    };
    all(sessions, history).into_iter().filter(|one| is_match(&one.pr)).collect()
}

/// What to do with a request about a pull request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    /// Exactly one session is active on it.
    Route,
    /// The user must choose among the candidates.
    Ask,
    /// No session has it.
    None,
}

/// Where a request about a pull request should go.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Route {
    /// What to do.
    pub decision: Decision,
    /// The session, if the decision is to route.
    pub session: Option<SessionId>,
    /// The active matches, then the done ones.
    pub candidates: Vec<Match>,
    /// Machines that may have a match that we cannot see. While there is one, the decision is to ask.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stale_machines: Vec<String>,
}

/// Routes to the only active match. A done one is offered, and is never a fallback.
pub fn route(board: &Board, reference: &Reference) -> Route {
    let Board { sessions, health, .. } = board;
    let mut candidates = all(sessions, false);
    candidates.retain(|one| reference.matches(&one.pr.key()));
    let active: Vec<_> =
        candidates.iter().filter(|one| one.pr.status == PrStatus::Active).collect();
    let stale_machines = health.stale_machines.clone();
    let (decision, session) = match active[..] {
        // A stale board may lack a second match.
        _ if !stale_machines.is_empty() => (Decision::Ask, None),
        [only] if !health.stale => (Decision::Route, Some(only.session.clone())),
        _ if candidates.is_empty() => (Decision::None, None),
        _ => (Decision::Ask, None),
    };
    Route { decision, session, candidates, stale_machines }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn board(records: &[(&str, u64, &str)]) -> Board {
        let session = |&(name, number, status): &(&str, u64, &str)| {
            let pr = json!({"repo": "acme/api", "number": number, "status": status, "context": "Fix the Login"});
            let list = if status == "removed" { "pr_history" } else { "prs" };
            json!({"id": name, "identity": {"verified": true}, list: [pr]})
        };
        serde_json::from_value(json!({"sessions": records.iter().map(session).collect::<Vec<_>>()}))
            .unwrap()
    }

    #[test]
    fn only_a_single_active_match_is_routed_to() {
        let decide = |records| {
            let route = route(&board(records), &"api#12".parse().unwrap());
            (route.decision, route.session.map(|id| id.to_string()), route.candidates.len())
        };
        assert_eq!(
            decide(&[("a", 12, "done"), ("b", 12, "active")]),
            (Decision::Route, Some("b".into()), 2)
        );
        assert_eq!(decide(&[("a", 12, "active"), ("b", 12, "active")]), (Decision::Ask, None, 2));
        assert_eq!(decide(&[("a", 12, "done")]), (Decision::Ask, None, 1));
        assert_eq!(
            decide(&[("a", 12, "removed"), ("b", 123, "active")]),
            (Decision::None, None, 0)
        );
    }

    #[test]
    fn search_takes_a_reference_or_words_and_finds_removed_records_only_in_history() {
        let board = board(&[("a", 12, "removed"), ("b", 123, "done")]);
        let count = |query, history| search(&board.sessions, query, history).len();
        assert_eq!([count("12", false), count("12", true)], [0, 1]);
        assert_eq!(
            [count("login FIX", false), count("api 123", true), count("logout", true)],
            [1, 1, 0]
        );
    }
}
