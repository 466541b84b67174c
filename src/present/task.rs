//! The words for how a task stands with its base, and for what can be done next.

use holdfast_protocol::session::Session;
use holdfast_protocol::work::{Git, GitState};

pub const TURN_CUT_OFF: &str = "Its turn was cut off; a prompt has it go on";

/// What a stopped task's row says of its agent.
pub fn stopped(session: &Session) -> &'static str {
    match session.agent {
        Some(_) => "Its agent has exited; a prompt resumes it",
        None => "No agent runs in it; a handoff starts one",
    }
}

/// The checkout of a session that is a task.
pub fn git(session: &Session) -> Option<&Git> {
    session.git.as_ref().filter(|git| git.task)
}

/// How a checkout stands with its base, as a row marks it. Being behind or merged is news only of a task.
pub fn mark(session: &Session) -> Option<&'static str> {
    let git = session.git.as_ref()?;
    match git.state {
        GitState::Conflicts => Some("conflicts"),
        GitState::InProgress => Some("mid-merge"),
        GitState::Behind => git.task.then_some("behind"),
        GitState::Merged => git.task.then_some("merged"),
        GitState::Clean => None,
    }
}

/// What keeps a checkout from being merged into its base.
pub fn trouble(git: &Git) -> Option<String> {
    let base = base(git);
    match git.state {
        GitState::Conflicts if git.conflicts.is_empty() => Some(format!("Conflicts with {base}")),
        GitState::Conflicts => {
            Some(format!("Conflicts with {base} in {}", git.conflicts.join(", ")))
        }
        GitState::InProgress => Some("A rebase or a merge has stopped halfway".to_owned()),
        GitState::Behind | GitState::Merged | GitState::Clean => None,
    }
}

pub fn base(git: &Git) -> &str {
    git.base.as_deref().unwrap_or("its base")
}

/// `:3000 :5173`, or nothing.
pub fn ports(session: &Session) -> String {
    session.ports.iter().map(|port| format!(":{port}")).collect::<Vec<_>>().join(" ")
}

/// The command that gets past a session's usage limit.
pub fn handoff_offer(session: &Session) -> Option<String> {
    let is_one_word = session.name.chars().all(|it| it.is_alphanumeric() || "-_.".contains(it));
    let name = if is_one_word { &session.name } else { session.id.as_str() };
    session
        .limit
        .map(|_| format!("`holdfast handoff {name} --agent AGENT` has another agent carry on"))
}
