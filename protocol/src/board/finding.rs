//! Which row a user's word names.

use crate::failure::{Failure, FailureKind};
use crate::session::Session;

/// The one row that `query` names: by id, name, position, pane id, tmux session, or label.
pub fn find<'a>(
    rows: impl Iterator<Item = &'a Session> + Clone,
    query: &str,
) -> Result<&'a Session, Failure> {
    let in_tmux_session = |row: &Session| {
        let colons_before = usize::from(row.id.machine().is_some());
        let colon = row.position.match_indices(':').nth(colons_before);
        colon.is_some_and(|(at, _)| row.position[..at] == *query) && !row.guest
    };
    let ways: [&dyn Fn(&Session) -> bool; 8] = [
        &|row| row.id.as_str() == query,
        // A pane whose agent has exited gives way to the agent that now runs beside it.
        &|row| row.name == query && !(row.is_plain() && in_tmux_session(row)),
        &|row| row.position == query && (query.contains(':') || !row.guest),
        &|row| row.pane.id.eq_ignore_ascii_case(query),
        &|row| row.agent.is_some() && in_tmux_session(row),
        &|row| row.name == query,
        &in_tmux_session,
        &|row| row.label.as_deref() == Some(query),
    ];
    for matches in ways {
        match rows.clone().filter(|row| matches(row)).collect::<Vec<_>>()[..] {
            [] => {}
            [only] => return Ok(only),
            ref several => return Err(ambiguous(query, several)),
        }
    }
    let message = format!(
        "no session is called {query:?}; `holdfast ls --all` lists them, and `holdfast history` finds those that have ended"
    );
    Err(Failure::new(FailureKind::NotFound, message))
}

/// The same, for typing. A position such as `main:1.0` that has changed owner is ambiguous.
pub fn find_target<'a>(
    rows: impl Iterator<Item = &'a Session> + Clone,
    query: &str,
) -> Result<&'a Session, Failure> {
    let found = find(rows.clone(), query)?;
    let is_position = query.matches(':').count() > usize::from(found.id.machine().is_some());
    let is_new_owner = |row: &&Session| {
        let has_changed = row.id != found.id || row.position_changed_owner;
        is_position && row.position == query && row.pane.socket == found.pane.socket && has_changed
    };
    let Some(owner) = rows.clone().find(is_new_owner) else { return Ok(found) };
    let mut message = format!("the position {query} has changed owner; use one of these ids:");
    for row in rows.filter(|row| row.id == owner.id || row.id == found.id) {
        message += &format!("\n  {}  {}  now at {}", row.id, row.name, row.position);
    }
    Err(Failure::new(FailureKind::Ambiguous, message))
}

fn ambiguous(query: &str, matches: &[&Session]) -> Failure {
    let mut message = format!("{query:?} names {} sessions; use one of these ids:", matches.len());
    for row in matches {
        let (pane, about) = (&row.pane, row.title.as_ref().unwrap_or(&row.cwd));
        message += &format!("\n  {}  {}  {} {}  {about}", row.id, row.name, pane.kind, pane.id);
    }
    Failure::new(FailureKind::Ambiguous, message)
}
