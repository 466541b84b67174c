//! Which agent a start runs, in which folder, and whether an assistant may start another.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use holdfast_agents::Rulebook;
use holdfast_agents::rules::Rules;
use holdfast_agents::starting;
use holdfast_os::ProcessId;
use holdfast_protocol::history::Query;
use holdfast_protocol::work::Start;
use holdfast_protocol::{Failure, FailureKind};

use super::shared::Shared;
use crate::messages::{ToHistory, call};

/// Counts the assistants' starts that led to a process.
pub const DEPTH_VARIABLE: &str = "HOLDFAST_START_DEPTH";
const MAX_DEPTH: u32 = 2;
/// The most live sessions that assistants may have started.
const MAX_STARTED_BY_ASSISTANTS: usize = 8;

pub fn usage(message: impl Into<String>) -> Failure {
    Failure::new(FailureKind::Usage, message)
}

/// The folder that the user means. A phone's keyboard adds a space, and no shell has expanded `~`.
pub fn find_folder(typed: &Path) -> Result<PathBuf, Failure> {
    let find = |path: &Path| {
        let home = std::env::home_dir().unwrap_or_default();
        let path = home.join(path.strip_prefix("~").unwrap_or(path));
        path.canonicalize().ok().filter(|folder| folder.is_dir())
    };
    let text = typed.to_str();
    let trimmed = [text.map(str::trim_start), text.map(str::trim)];
    let spellings = [typed].into_iter().chain(trimmed.into_iter().flatten().map(Path::new));
    let found = spellings.filter(|path| !path.as_os_str().is_empty()).find_map(find);
    found.ok_or_else(|| usage(format!("there is no folder {}", typed.display())))
}

/// The agents that are on this `PATH`, each with its program.
pub fn installed(book: &Rulebook, path: &str) -> Vec<(Arc<Rules>, PathBuf)> {
    let find = |rules: &Arc<Rules>| Some((rules.clone(), starting::installed(rules, path)?));
    book.agents.iter().filter_map(find).collect()
}

/// `path` is the `PATH` to look on.
pub async fn choose_agent(
    shared: &Shared,
    start: &Start,
    path: &str,
) -> Result<(Arc<Rules>, PathBuf), Failure> {
    let book = Rulebook::load(&Rulebook::folder(&shared.context.home));
    let mut installed = installed(&book, path);
    let known = || book.agents.iter().map(|rules| &*rules.kind).collect::<Vec<_>>().join(", ");
    let named = start.agent.clone().or_else(|| shared.config().start.agent);
    let missing = match named.map(|name| name.trim().to_lowercase()) {
        Some(name) if !book.agents.iter().any(|rules| rules.kind == name) => {
            return Err(usage(format!("no agent is called {name:?}; the agents are {}", known())));
        }
        Some(name) => {
            installed.retain(|(rules, _)| rules.kind == name);
            format!("{name} is not on the PATH")
        }
        None => format!("no agent is on the PATH; install one of {}", known()),
    };
    if installed.len() > 1
        && let Some(last) = last_agent(shared, &start.folder).await
    {
        installed.sort_by_key(|(rules, _)| rules.kind != last);
    }
    installed.into_iter().next().ok_or_else(|| Failure::failed(missing))
}

async fn last_agent(shared: &Shared, folder: &Path) -> Option<String> {
    let project =
        Some(holdfast_git::Checkout::of(folder).project_path.to_string_lossy().into_owned());
    let query = Query { project, limit: 1, only_stored: true, ..Query::default() };
    let mut found = call(&shared.actors.history, |to| ToHistory::Search(query, to)).await.ok()?;
    found.conversations.pop().map(|last| last.agent)
}

fn depth_of(pid: u32) -> Option<u32> {
    holdfast_os::variables(pid, &[DEPTH_VARIABLE])?.get(DEPTH_VARIABLE)?.parse().ok()
}

/// macOS hides the environment of `/bin/sh`, a pane's first process, so its children are asked too.
fn is_started_by_assistant(pane: u32) -> bool {
    holdfast_os::children(pane).into_iter().chain([pane]).any(|pid| depth_of(pid).is_some())
}

/// Refuses a start by which agents could multiply without end.
pub async fn next_depth(shared: &Shared, assistant: u32) -> Result<u32, Failure> {
    let process = ProcessId::of(assistant).and_then(|id| id.inspect().ok()?);
    let lineage = process.into_iter().flat_map(holdfast_os::lineage);
    let depth = lineage.filter_map(|process| depth_of(process.id.pid)).max().unwrap_or(0);
    let rows = shared.actors.fresh_rows().await?;
    let started =
        rows.iter().filter(|row| is_started_by_assistant(row.seen.pane.process.pid)).count();
    let why = match () {
        () if depth >= MAX_DEPTH => format!("agents may start agents only {MAX_DEPTH} levels deep"),
        () if started >= MAX_STARTED_BY_ASSISTANTS => format!(
            "assistants have started {started} live sessions, which is the limit; finish one first"
        ),
        () => return Ok(depth + 1),
    };
    Err(Failure::new(FailureKind::Refused, why))
}
