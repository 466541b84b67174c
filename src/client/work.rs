//! Starting a task, and finishing it.

use std::path::Path;

use holdfast_config::Place;
use holdfast_protocol::operations::{self, Finish, FinishWorktree};
use holdfast_protocol::session::SessionId;
use holdfast_protocol::work::{Choices, Finished, ListChoices, Start};
use serde::Serialize;

use super::service::{Service, is_missing};
use super::{held, history};
use crate::present::words;

#[derive(Serialize)]
pub struct Started {
    pub session: SessionId,
    pub name: String,
    cwd: String,
    branch: Option<String>,
    /// What it lacks of the session that it builds on, or is a copy of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    pub message: String,
}

/// Whether a folder, as it was typed, means the same wherever the caller is.
pub fn is_rooted(folder: &Path) -> bool {
    let typed = folder.to_string_lossy();
    let folder = Path::new(typed.trim());
    folder.is_absolute() || folder.starts_with("~")
}

/// What a start from this process's shell can choose from.
pub fn choices_from_shell(service: &Service) -> anyhow::Result<Choices> {
    service.run_on(None, ListChoices { folder: None, search_path: std::env::var("PATH").ok() })
}

/// Starts an agent. A board in a browser, or an assistant, has no environment to pass on.
pub fn start(
    service: &Service,
    task: Start,
    place: Option<Place>,
    is_from_shell: bool,
) -> anyhow::Result<Started> {
    let start = Start {
        folder: if is_rooted(&task.folder) {
            task.folder
        } else {
            std::path::absolute(&task.folder)?
        },
        placement: Some(history::placement(service, place, is_from_shell)),
        environment: std::env::vars_os().filter(|_| is_from_shell).collect(),
        umask: is_from_shell.then(|| held::caller().umask),
        ..task
    };
    let operations::Started { session, cwd, branch, note } = service.run_on(None, start)?;
    held::await_row(service, &session, |row| row.is_some());
    let row = service.find(session.as_str())?;
    let on = branch.as_ref().map(|branch| format!(" on {branch}")).unwrap_or_default();
    let waits = if row.ask.is_some() { "; a dialog waits for your answer" } else { "" };
    let noted = note.as_ref().map(|note| format!("; {note}")).unwrap_or_default();
    let message =
        holdfast_protocol::text::plain(&format!("started {}{on} in {cwd}{waits}{noted}", row.name));
    Ok(Started { session, name: row.name.clone(), cwd, branch, note, message })
}

#[derive(Serialize)]
pub struct Report {
    /// There is none for a worktree whose session had ended before.
    pub session: Option<SessionId>,
    name: String,
    #[serde(flatten)]
    pub finished: Finished,
    pub message: String,
}

/// Finishes the session that `query` names, or else the worktree with that name or path.
/// With `dry_run`, nothing is changed, and the message says what would be.
pub fn finish(service: &Service, query: &str, finish: Finish) -> anyhow::Result<Report> {
    let dry_run = finish.dry_run;
    let row = service.target(query);
    // A tmux session keeps the name of its first task, and may by now hold only another.
    let may_be_worktree = match &row {
        Ok(row) => {
            let is_inside = Path::new(&row.cwd).iter().any(|part| part == query);
            row.name != query && row.id.as_str() != query && !is_inside
        }
        Err(error) => is_missing(error),
    };
    let finish_worktree = || -> anyhow::Result<Report> {
        let path =
            std::fs::canonicalize(query).ok().filter(|_| query.contains('/') || query == ".");
        let worktree = path.map_or_else(|| query.to_owned(), |path| path.to_string_lossy().into());
        let finished = service.run_on(None, FinishWorktree { worktree, finish: finish.clone() })?;
        let message = words::finishing(None, &finished, dry_run);
        Ok(Report { session: None, name: query.to_owned(), finished, message })
    };
    let of_worktree = may_be_worktree.then(finish_worktree);
    if let Some(result) = of_worktree.filter(|it| !it.as_ref().is_err_and(is_missing)) {
        return result;
    }
    let row = row?;
    let finished = match service.run(row.id.as_str(), finish.clone()) {
        // The session has just ended, and its row was still on the board.
        Err(error) if is_missing(&error) && row.name == query => return finish_worktree(),
        result => result?.1,
    };
    if !dry_run {
        held::await_row(service, &row.id, |row| row.is_none());
    }
    let message = words::finishing(Some(&row.name), &finished, dry_run);
    Ok(Report { session: Some(row.id.clone()), name: row.name.clone(), finished, message })
}
