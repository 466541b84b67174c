//! Bringing a task up to its base, and landing it.

use holdfast_protocol::queue::QueuedPrompt;
use holdfast_protocol::session::{Session, SessionId};
use holdfast_protocol::text;
use holdfast_protocol::work::{Land, LandWorktree, Landed, Update, UpdateMethod, Updated};
use serde::Serialize;

use super::held;
use super::service::{Service, is_missing};
use crate::present::words;

#[derive(Serialize)]
pub struct Report<T> {
    pub session: SessionId,
    pub name: String,
    #[serde(flatten)]
    pub done: T,
    pub message: String,
}

/// This machine's variables and pids mean nothing on another, and may be secrets.
fn is_here(row: &Session) -> bool {
    row.id.machine().is_none()
}

fn asked_to(name: &str, what: &str, prompt: &QueuedPrompt) -> String {
    format!("asked {name} to {what} (prompt {})", prompt.id)
}

fn resolve(base: &str, conflicts: &[String]) -> String {
    format!("resolve its conflict with {base} in {}", holdfast_git::refusing::listed(conflicts))
}

pub fn update(
    service: &Service,
    query: &str,
    mut update: Update,
) -> anyhow::Result<Report<Updated>> {
    let row = service.target(query)?;
    update.environment.retain(|_| is_here(&row));
    let (_, done) = service.run(row.id.as_str(), update)?;
    let (name, base) = (&row.name, &done.base);
    let gained = words::count(done.commits as usize, "commit");
    let message = match (&done.prompt, done.method) {
        (Some(prompt), _) => asked_to(name, &resolve(base, &done.conflicts), prompt),
        (None, None) => format!("{name} is up to date with {base}"),
        (None, Some(UpdateMethod::Merge)) => {
            format!("merged {base} into {name}, which gained {gained}")
        }
        (None, Some(_)) => format!("rebased {name} on {base}, and it gained {gained}"),
    };
    Ok(Report { session: row.id, name: row.name, done, message: text::plain(&message) })
}

pub fn land(service: &Service, query: &str, mut land: Land) -> anyhow::Result<Report<Landed>> {
    let row = match service.target(query) {
        Err(error) if is_missing(&error) => {
            return complete(service, query, land).unwrap_or(Err(error));
        }
        found => found?,
    };
    land.environment.retain(|_| is_here(&row));
    land.caller = is_here(&row).then(std::process::id);
    let (_, done) = service.run(row.id.as_str(), land)?;
    if done.finished.is_some() {
        held::await_row(service, &row.id, |row| row.is_none());
    }
    let message = landing_words(&row.name, &done);
    Ok(Report { session: row.id, name: row.name, done, message })
}

/// Completes a land that was cut off when its row had gone, if there is one of this name.
fn complete(service: &Service, name: &str, land: Land) -> Option<anyhow::Result<Report<Landed>>> {
    let report = service.run_on(None, LandWorktree { worktree: name.into(), land }).map(|done| {
        let message = landing_words(name, &done);
        Report { session: SessionId::default(), name: name.into(), done, message }
    });
    Some(report).filter(|it| !it.as_ref().is_err_and(is_missing))
}

fn landing_words(name: &str, done: &Landed) -> String {
    let (base, commit) = (&done.base, done.commit.get(..10).unwrap_or_default());
    let check = done.check.as_deref();
    let outcome = match (&done.prompt, &done.pr) {
        (Some(prompt), _) => {
            let what = check
                .map_or_else(|| resolve(base, &done.conflicts), |it| format!("make `{it}` pass"));
            format!("nothing has landed; {}", asked_to(name, &what, prompt))
        }
        (None, Some(pr)) => format!("pushed {name} at {commit} to {pr}"),
        (None, None) if done.commits == 0 => format!("{base} has all of {name} already"),
        (None, None) => {
            let gained = words::count(done.commits as usize, "commit");
            let checked = check.map_or("with no check".into(), |it| format!("after `{it}` passed"));
            format!("landed {name} on {base} {checked}: {gained}, up to {commit}")
        }
    };
    let finished = done.finished.as_ref().map(|it| words::finishing(None, it, false));
    let parts: Vec<_> =
        [Some(outcome), finished, done.note.clone()].into_iter().flatten().collect();
    text::plain(&parts.join("; "))
}
