//! What a form that starts a task offers: projects, agents and bases.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use holdfast_agents::native::Pictures;
use holdfast_agents::{Rulebook, builtin};
use holdfast_board::observation::LiveRow;
use holdfast_git::Checkout;
use holdfast_git::adding::Repository;
use holdfast_git::command::Git;
use holdfast_git::layout::Layout;
use holdfast_git::made::Made;
use holdfast_protocol::work::{
    AgentChoice, Bases, Choices, ListChoices, ProjectChoice, Start, TaskChoice,
};
use holdfast_protocol::{Failure, text};
use holdfast_runtime::task;

use super::choosing::{choose_agent, find_folder, installed};
use super::shared::Shared;
use crate::images;
use crate::messages::{ToBoard, ToHistory, ask, call};

/// An older project's folder is typed.
const MAX_PROJECTS: usize = 20;
const MAX_BRANCHES: usize = 200;

pub async fn choices(shared: &Shared, asked: ListChoices) -> Result<Choices, Failure> {
    let rows = ask(&shared.actors.board, ToBoard::Observations).await?;
    let mut used = call(&shared.actors.history, ToHistory::ListProjects).await?;
    used.extend(rows.iter().map(|row| (row.seen.project_path.clone(), row.seen.started)));
    used.sort_by_key(|(path, at)| (Reverse(*at), path.clone()));
    let (projects, folder) = task::blocking(move || {
        let projects = projects(used.into_iter().map(|(path, _)| path));
        let folder = asked.folder.or_else(|| Some(projects.first()?.folder.clone().into()));
        (projects, folder.and_then(|folder| find_folder(&folder).ok()))
    })
    .await;

    let path = asked.search_path.or_else(|| std::env::var("PATH").ok()).unwrap_or_default();
    let book = Rulebook::load(&Rulebook::folder(&shared.context.home));
    let agents = installed(&book, &path).iter().map(|(rules, _)| agent(&rules.kind)).collect();
    let start = Start { folder: folder.clone().unwrap_or_default(), ..Start::default() };
    let agent = choose_agent(shared, &start, &path).await.ok().map(|(rules, _)| rules.kind.clone());
    let bases = match &folder {
        Some(folder) if Layout::of(folder).is_some() => bases(shared, folder, &rows).await?,
        _ => None,
    };
    Ok(Choices { projects, agents, agent, folder: folder.as_deref().and_then(spelled), bases })
}

fn projects(newest_first: impl Iterator<Item = PathBuf>) -> Vec<ProjectChoice> {
    let mut seen = HashSet::new();
    let project = |path: PathBuf| {
        Some(ProjectChoice { name: Checkout::of(&path).project, folder: spelled(&path)? })
    };
    let is_new = |path: &PathBuf| path.is_absolute() && seen.insert(path.clone()) && path.is_dir();
    newest_first.filter(is_new).filter_map(project).take(MAX_PROJECTS).collect()
}

/// A path as it would be typed, unless it has what cannot be shown.
fn spelled(path: &Path) -> Option<String> {
    let home = std::env::home_dir().filter(|home| home.parent().is_some());
    let short = match home.as_ref().and_then(|home| path.strip_prefix(home).ok()) {
        Some(rest) => Path::new("~").components().chain(rest.components()).collect(),
        None => path.to_owned(),
    };
    short.to_str().filter(|it| !it.contains(char::is_control)).map(str::to_owned)
}

fn agent(kind: &str) -> AgentChoice {
    AgentChoice {
        kind: kind.to_owned(),
        name: builtin::find(kind).map_or(kind, |agent| agent.name).to_owned(),
        takes_pictures: images::way_of(kind) != Pictures::Named,
    }
}

async fn bases(shared: &Shared, folder: &Path, rows: &[LiveRow]) -> Result<Option<Bases>, Failure> {
    let repository = Repository::open(Git::new(folder).for_reading(), folder).await?;
    let Some((current, mut branches)) = repository.branches().await? else { return Ok(None) };
    let mut tasks = shared.worktrees().await?;
    tasks.retain(|task| task.common == repository.common && task.is_open());
    tasks.retain(|task| task.branch != current && branches.contains(&task.branch));
    tasks.sort_by_key(|task| Reverse(task.made_at.last().copied()));
    branches.retain(|name| *name != current && tasks.iter().all(|task| task.branch != *name));
    let cut = branches.len() > MAX_BRANCHES;
    branches.truncate(MAX_BRANCHES);
    let choice = |task: Made| {
        let row = rows.iter().find(|row| row.seen.folder.starts_with(&task.path));
        TaskChoice {
            name: text::plain(row.map_or(&task.name, |row| &row.name)),
            branch: task.branch,
        }
    };
    Ok(Some(Bases { current, tasks: tasks.into_iter().map(choice).collect(), branches, cut }))
}
