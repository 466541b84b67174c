//! The command of a start: a new conversation of the chosen agent, or a copy of a session's.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use holdfast_agents::environment::{Environment, with_own};
use holdfast_agents::rules::Rules;
use holdfast_agents::{Resuming, Rulebook, Variables, direnv, forking, starting};
use holdfast_board::conversation::Kept;
use holdfast_board::observation::LiveRow;
use holdfast_panes::account::Account;
use holdfast_protocol::history::Placement;
use holdfast_protocol::session::SessionId;
use holdfast_protocol::work::Start;
use holdfast_protocol::{Failure, FailureKind};
use holdfast_runtime::task;

use crate::messages::{ToBoard, ask, session_ended};
use crate::sharing::{self, Joining, Sharing};
use crate::store_link;
use crate::work::choosing::{choose_agent, usage};
use crate::work::finishing;
use crate::work::shared::{Shared, with_store};

/// All of it but the user's own arguments and the prompt.
pub struct Command {
    pub rules: Arc<Rules>,
    pub words: Vec<String>,
    pub variables: Variables,
    pub account: Account,
    pub sharing: Option<Sharing>,
}

/// An assistant's agent has its depth in a variable, which a daemon would lack or pass on to all.
fn may_join(shared: &Shared, start: &Start) -> bool {
    !shared.actors.links.is_off() && start.assistant.is_none()
}

fn prepare(
    shared: &Shared,
    rules: &Rules,
    environment: &Environment,
) -> Result<(Vec<String>, Variables), Failure> {
    let may_link = !shared.actors.links.is_off();
    starting::prepare(rules, environment, &shared.context.home, may_link).map_err(Failure::failed)
}

pub async fn fresh(
    shared: &Shared,
    start: &Start,
    environment: Environment,
) -> Result<Command, Failure> {
    let path = environment.get("PATH").map_or("", String::as_str);
    let (rules, program) = choose_agent(shared, start, path).await?;
    let (arguments, variables) = prepare(shared, &rules, &environment)?;
    // A held session gets all of the caller's variables, and a tmux window those of a login shell.
    let is_in_tmux = matches!(start.placement, Some(Placement::Tmux { .. }));
    let applies = |folder: &&str| {
        Path::new(folder).canonicalize().is_ok_and(|folder| start.folder.starts_with(folder))
    };
    let runner = direnv::loaded_folder(&environment).filter(|it| is_in_tmux && applies(it));
    let runner = runner.map(|folder| direnv::runner(folder, &variables)).unwrap_or_default();
    let account = account_of_caller(&rules, start, &environment);
    let joining = if may_join(shared, start) { Joining::IfAlike } else { Joining::Never };
    let sharing = Sharing::of(&rules, environment, joining, runner.len() + 1);
    let words = [runner, vec![program.to_string_lossy().into_owned()], arguments].concat();
    Ok(Command { rules, words, variables, account, sharing })
}

fn account_of_caller(rules: &Rules, start: &Start, environment: &Environment) -> Account {
    let names = starting::account_variables(rules, environment);
    start.placement.as_ref().map(|it| Account::of_caller(&names, it)).unwrap_or_default()
}

/// The session that is to be forked, once a fresh screen has shown its present mode.
pub async fn original(shared: &Shared, id: &SessionId) -> Result<LiveRow, Failure> {
    let row = async || {
        let rows = shared.actors.fresh_rows().await?;
        rows.into_iter().find(|row| row.id == *id).ok_or_else(session_ended)
    };
    // In the middle of a turn, its files and its transcript would not be of the same moment.
    match finishing::why_not_at_rest(shared, &row().await?).await? {
        Some(why) => Err(Failure::new(FailureKind::Refused, format!("{why}; nothing was forked"))),
        None => row().await,
    }
}

/// How a conversation whose agent has gone is resumed, and its transcript.
async fn as_kept(shared: &Shared, id: &str) -> Result<(Resuming, Option<PathBuf>), Failure> {
    let is_it = |kept: &Kept| kept.id == id;
    let on_board = ask(&shared.actors.board, ToBoard::Conversations).await?.kept;
    let kept = match on_board.into_iter().find(is_it) {
        Some(kept) => Some(kept),
        None => with_store(|| store_link::all(&shared.store)).await?.into_iter().find(is_it),
    };
    let Kept { resume, variables, transcript, .. } = kept.unwrap_or_default();
    Ok((Resuming { resume, variables, ..Resuming::default() }, transcript))
}

/// The copy has the original's flags, profile and account, whatever the caller's shell has.
pub async fn forking(
    shared: &Shared,
    start: &Start,
    LiveRow { name, seen, .. }: &LiveRow,
    environment: Environment,
) -> Result<Command, Failure> {
    let cannot = |why: &str| Failure::failed(format!("{name} cannot be forked: {why}"));
    let agent = seen.agent.as_ref().ok_or_else(|| cannot("it has no agent"))?;
    let (state, process) = (&agent.state, agent.process);
    if start.agent.as_ref().is_some_and(|kind| !kind.trim().eq_ignore_ascii_case(&state.kind)) {
        return Err(usage(format!("a fork of {name} has its agent, which is {}", state.kind)));
    }
    let book = Rulebook::load(&Rulebook::folder(&shared.context.home));
    let rules = book.agents.into_iter().find(|rules| rules.kind == state.kind && rules.can_fork());
    let rules = rules.ok_or_else(|| {
        cannot(&format!(
            "no command is known that copies a conversation of {} to another folder",
            state.kind
        ))
    })?;
    let conversation = seen.conversation().cloned().ok_or_else(|| {
        let reason =
            state.identity.reason.as_ref().map(|it| format!(" ({it})")).unwrap_or_default();
        cannot(&format!("its conversation is not verified{reason}"))
    })?;
    let (resuming, transcript) = match process.is_gone() {
        true => as_kept(shared, &conversation).await?,
        false => {
            let transcript = state.timeline.as_ref().and_then(|it| it.file());
            (state.resuming.clone(), transcript.map(|(path, _)| path))
        }
    };
    if rules.history.is_some() && !transcript.as_ref().is_some_and(|path| path.exists()) {
        return Err(cannot("its conversation has no transcript; it may have had no prompt yet"));
    }
    let resume = state.resuming.resume_with_secrets.clone().or(resuming.resume).unwrap_or_default();
    let environment = with_own(environment, &resuming.variables);
    let (arguments, prepared) = prepare(shared, &rules, &environment)?;
    let mut variables = resuming.variables;
    variables.extend(prepared);

    let (own_rules, wanted, mut account) =
        (rules.clone(), environment.clone(), seen.account.clone());
    let reading = task::blocking(move || {
        let words =
            forking::command(&own_rules, resume, &conversation, transcript.as_deref(), &wanted);
        if !process.is_gone() {
            account =
                Account::of_agent(&starting::account_variables(&own_rules, &wanted), process)?;
            account.of_daemon = sharing::daemon_account(&own_rules, &wanted);
        }
        std::io::Result::Ok((words, account))
    });
    let (words, mut account) = reading.await.map_err(|error| cannot(&error.to_string()))?;
    let mut words = words.ok_or_else(|| cannot("the command that started it is not known"))?;
    // The original has these already if Holdfast started it.
    if arguments.last().is_some_and(|last| !words.contains(last)) {
        words.extend(arguments);
    }
    let joining = match &account.of_daemon {
        _ if !may_join(shared, start) => Joining::Never,
        Some(daemon) => Joining::IfAccount(Some(daemon.clone())),
        None => Joining::IfSameKeys,
    };
    if account.is_empty() {
        account = account_of_caller(&rules, start, &environment);
    }
    let sharing = Sharing::of(&rules, environment, joining, words.len());
    Ok(Command { rules, words, variables, account, sharing })
}
