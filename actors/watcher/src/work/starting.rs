//! The steps of a start: the worktree, the pane, and the first prompt.

mod command;
pub mod source;

use std::path::{Path, PathBuf};

use holdfast_agents::forking;
use holdfast_agents::starting::{self, PromptArguments};
use holdfast_board::observation::LiveRow;
use holdfast_git::Checkout;
use holdfast_git::adding::slug;
use holdfast_git::command::Git;
use holdfast_git::layout::Layout;
use holdfast_os::ProcessId;
use holdfast_panes::launch::Launch;
use holdfast_protocol::history::Placement;
use holdfast_protocol::operations::Started;
use holdfast_protocol::prs::Reference;
use holdfast_protocol::session::SessionId;
use holdfast_protocol::work::Start;
use holdfast_protocol::{Failure, crash, image};
use holdfast_tracking::secrets;
use holdfast_wire::new_ticket;

use self::command::Command;
use self::source::Source;
use super::choosing::{DEPTH_VARIABLE, find_folder, next_depth, usage};
use super::journal::Journal;
use super::launching;
use super::set_up::Requester;
use super::shared::Shared;
use super::worktrees::{Worktree, with_project};
use crate::messages::{ToBoard, ToTurns, ask, interrupted};
use crate::sharing::Sharing;
use crate::{images, task_port};

/// What a start is to run, apart from its folder and its name, which a worktree may change.
struct Plan {
    kind: String,
    launch: Launch,
    sharing: Option<Sharing>,
    /// The argument that has the prompt. It reaches the pane through a file.
    last_argument: String,
}

/// The first words of whatever names the task best.
fn name_for(start: &Start, original: Option<&LiveRow>) -> Option<String> {
    let pr = start.pr.as_ref().and_then(|pr| pr.parse::<Reference>().ok());
    let of_pr = pr.map(|pr| format!("pr-{}", pr.number));
    // A name goes into a branch, notifications and the model's calls, where nothing can mask it.
    let harmless_prompt = start.prompt.clone().filter(|it| slug(it) == slug(&secrets::mask(it)));
    let sources = [&start.name, &start.branch, &of_pr, &harmless_prompt];
    let of_original = || Some(slug(&original?.name)? + "-fork");
    sources.into_iter().flatten().find_map(|text| slug(text)).or_else(of_original)
}

pub async fn start(shared: &Shared, mut start: Start) -> Result<Started, Failure> {
    let pictures = images::read(&shared.actors, &start.pictures).await?;
    if !pictures.is_empty() {
        start.prompt.take_if(|text| text.trim().is_empty());
        start.prompt.get_or_insert_with(|| image::WORDLESS.to_owned());
    }
    let clean = |text| holdfast_agents::prompt::cleaned(text, false);
    start.prompt = start.prompt.as_deref().map(clean).transpose()?;
    start.name.as_deref().map(holdfast_board::names::check).transpose()?;
    if start.environment.is_empty() {
        start.environment = std::env::vars_os().collect();
    }
    let environment = holdfast_os::text_variables(start.environment.iter().cloned());
    start.worktree |= start.fork.is_some() || start.base.is_some() || start.pr.is_some();
    let (command, source, name) = match start.fork.clone() {
        Some(_) if start.base.is_some() || start.pr.is_some() => {
            return Err(usage("a fork has the base of its original, and no pull request"));
        }
        Some(id) => {
            let row = command::original(shared, &id).await?;
            let command = command::forking(shared, &start, &row, environment).await?;
            let source = Source::to_copy(shared, &mut start, &row).await?;
            (command, Some(source), name_for(&start, Some(&row)))
        }
        None => {
            start.folder = find_folder(&start.folder)?;
            let source = Source::to_build_on(shared, &mut start).await?;
            (command::fresh(shared, &start, environment).await?, source, name_for(&start, None))
        }
    };
    let Command { rules, words, mut variables, account, sharing } = command;
    if let Some(prompt) = start.prompt.as_deref().filter(|_| !pictures.is_empty()) {
        images::check_prompt(prompt, &rules.kind, !shared.actors.links.is_off())?;
        // They are stored anew, so that none expires during the start.
        images::store(&shared.actors, None, pictures).await?;
    }
    let mut _counting = None;
    if let Some(assistant) = start.assistant {
        _counting = Some(shared.turn(Path::new(DEPTH_VARIABLE)).await);
        let depth = next_depth(shared, assistant).await?;
        variables.insert(DEPTH_VARIABLE.to_owned(), Some(depth.to_string()));
    }

    // Pictures go only through the queue.
    let as_argument = start.prompt.as_deref().filter(|_| start.pictures.is_empty());
    let as_argument =
        as_argument.and_then(|prompt| starting::prompt_arguments(&rules, &start.arguments, prompt));
    let mut journal = Journal::new(&shared.context.home, new_ticket());
    // An agent that is run as a plain command gets no row that could show its prompt arriving.
    let is_unwatched = as_argument.is_some() && rules.is_headless_with(&start.arguments);
    journal.note.prompt = start.prompt.clone().filter(|_| !is_unwatched);
    journal.note.pictures.clone_from(&start.pictures);
    journal.note.is_argument = as_argument.is_some();
    let PromptArguments { before, last } = as_argument.unwrap_or_default();
    let launch = Launch {
        name: name.unwrap_or_else(|| rules.kind.clone()),
        command: [words, start.arguments.clone(), before].concat(),
        folder: start.folder.clone(),
        variables,
        account,
    };
    let plan = Plan { kind: rules.kind.clone(), launch, sharing, last_argument: last };

    let busy = shared.work_on(journal.id).ok_or_else(interrupted)?;
    let outcome = carry_out(shared, &start, source, &mut journal, plan).await;
    if outcome.is_err() {
        journal.revoke();
        journal.close();
    }
    drop(busy);
    shared.upkeep_due.notify_one();
    outcome
}

async fn carry_out(
    shared: &Shared,
    start: &Start,
    source: Option<Source>,
    journal: &mut Journal,
    mut plan: Plan,
) -> Result<Started, Failure> {
    let process = start.requester.and_then(ProcessId::of);
    let requester = Requester { environment: &start.environment, process };
    journal.note.name = start.name.clone().unwrap_or_else(|| plan.launch.name.clone());
    journal.save()?;
    crash::point("start-noted");
    if !start.worktree {
        let here = Checkout::of(&start.folder);
        let is_namesake = |row: &LiveRow| {
            row.name == journal.note.name && row.seen.project_path != here.project_path
        };
        if start.name.is_none()
            && ask(&shared.actors.board, ToBoard::Observations).await?.iter().any(is_namesake)
        {
            journal.note.name = with_project(&journal.note.name, &here.project);
        }
        let session = run(shared, start, journal, plan).await?;
        let branch = match Layout::of(&start.folder) {
            Some(layout) => layout.branch(&Git::new(&layout.root)).await,
            None => None,
        };
        let cwd = start.folder.to_string_lossy().into_owned();
        return Ok(Started { session, cwd, branch, note: None });
    }

    let mut worktree =
        Worktree::make(shared, start, source.as_ref(), requester, journal.id, &plan.launch.name)
            .await?;
    let (Worktree { repository, made, .. }, launch) = (&worktree, &mut plan.launch);
    let root = repository.checkout.as_ref().map(|layout| &layout.root);
    let inner = root.and_then(|root| start.folder.strip_prefix(root).ok());
    let inner = inner.map(|inner| made.path.join(inner).components().collect::<PathBuf>());
    launch.folder = inner.filter(|inner| inner.is_dir()).unwrap_or_else(|| made.path.clone());
    if start.fork.is_some() {
        forking::in_folder(&mut launch.command, &launch.folder);
    }
    journal.note.name.clone_from(&made.name);
    let cwd = launch.folder.to_string_lossy().into_owned();
    let running = async {
        requester.check_still_waiting()?;
        run(shared, start, journal, plan).await
    };
    match running.await {
        Ok(session) => {
            crash::point("start-running");
            // The agent runs, so this is no failure of the start. The upkeep tries again.
            if let Err(failure) = worktree.record_as_started(shared).await {
                tracing::warn!("the end of a start was not stored: {failure}");
            }
            Ok(Started {
                session,
                cwd,
                branch: Some(worktree.made.branch),
                note: source.and_then(|it| it.note),
            })
        }
        Err(failure) => {
            worktree.made.pane = journal.revoke().map(ProcessId::of_or_gone);
            Err(worktree.take_back(shared, failure).await)
        }
    }
}

async fn run(
    shared: &Shared,
    start: &Start,
    journal: &Journal,
    Plan { kind, mut launch, sharing, last_argument }: Plan,
) -> Result<SessionId, Failure> {
    journal.save()?;
    launch.name.clone_from(&journal.note.name);
    let _starting_daemon = match sharing {
        Some(sharing) => sharing.decide(&shared.actors, &mut launch.command).await,
        None => None,
    };
    task_port::give(&kind, &mut launch);
    launch.command.splice(..0, launching::wrapper(&journal.issue_ticket(&last_argument)?));
    let placement = start.placement.clone().unwrap_or(Placement::Held { caller: None });
    // An agent that has its prompt as an argument may act before it is first seen.
    let (folder, prompt) = (launch.folder.clone(), journal.note.prompt.clone());
    let checkpoint = match prompt.filter(|_| journal.note.is_argument) {
        Some(prompt) => Some(prompt).zip(shared.actors.checkpoint(folder.clone()).await),
        None => None,
    };
    let session = launch.start(placement, &shared.terminal, &shared.context.home).await?;
    if let Some((prompt, number)) = checkpoint {
        shared.actors.turns.send(ToTurns::Launched(session.clone(), folder, prompt, number)).await;
    }
    crash::point("start-launched");
    let (announced, last_words) = tokio::join!(
        launching::announce(shared, journal, &session),
        launching::await_agent(shared, journal, &session)
    );
    if let Some(screen) = last_words {
        journal.revoke();
        launching::abandon(shared, journal, &session).await;
        let colon = if screen.trim().is_empty() { "" } else { ":\n" };
        return Err(Failure::failed(format!("the agent exited as it started{colon}{screen}")));
    }
    // Otherwise the journal still has the prompt, and the upkeep stores it once it can.
    if announced.is_ok() {
        journal.close();
    }
    Ok(session)
}
