//! The actor that lists, reads, resumes and forgets conversations, live or ended.

mod forgetting;
mod outcome;
mod resuming;
mod waking;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use holdfast_agents::Rulebook;
use holdfast_board::conversation::Kept;
use holdfast_board::forgetting::Forgetting;
use holdfast_board::{Conversations, Input};
use holdfast_history::{Catalog, Entry};
use holdfast_panes::held::Terminal;
use holdfast_protocol::history::Query;
use holdfast_protocol::operations::{CountUsage, Found, ReadConversation};
use holdfast_protocol::session::SessionId;
use holdfast_protocol::transcript::Page;
use holdfast_protocol::usage::{By, Total};
use holdfast_protocol::{Failure, Role};
use holdfast_runtime::actor::{Address, Task, Worker};
use holdfast_runtime::link::Link;
use holdfast_runtime::role::Context;
use holdfast_runtime::task;
use holdfast_wire::store;
use tokio::sync::Mutex;

use crate::messages::{Actors, ToBoard, ToHistory, ask, send_after};
use crate::store_link;

/// The first pruning waits this long, so that it does not slow the start.
const FIRST_PRUNE_AFTER: Duration = Duration::from_secs(30);
const MAX_PRUNE_PERIOD: Duration = Duration::from_secs(3600);
/// How long the catalog stays in memory after its last use.
const CATALOG_LIFETIME: Duration = Duration::from_secs(1800);

/// Requests run in tasks and take turns, so that a long search keeps no ping waiting.
pub struct History {
    worker: Arc<Mutex<Finder>>,
    context: Context,
    own: Address<ToHistory>,
    tasks: Vec<Task>,
    next_prune: Task,
}

/// What the requests share.
struct Finder {
    context: Context,
    actors: Actors,
    store: Link<store::Request>,
    terminal: Terminal,
    /// Dropped when it has not been used for a while.
    catalog: Option<(Catalog, Instant)>,
    /// The conversations that were resumed a moment ago, which may not be verified yet.
    launched: HashMap<String, (SessionId, Instant)>,
    forgetting: Progress,
}

/// How far the watcher has come with the saved plans to forget.
#[derive(Default)]
struct Progress {
    /// `None` until their file has been read.
    plans: Option<Vec<Forgetting>>,
    /// Whether every plan has had a pass since a conversation was last deleted.
    is_up_to_date: bool,
    failures: u32,
    next_try: Option<Task>,
}

impl History {
    pub fn new(
        context: &Context,
        actors: &Actors,
        own: Address<ToHistory>,
    ) -> anyhow::Result<History> {
        let (home, link) = (&context.home, own.clone());
        let store =
            Link::open(home, Role::Store, None, link.clone(), |_| ToHistory::GoOnForgetting);
        let terminal = Link::open(home, Role::Terminal, None, link, |_| ToHistory::GoOnForgetting);
        let worker = Finder {
            context: context.clone(),
            actors: actors.clone(),
            store,
            terminal: terminal.into(),
            catalog: None,
            launched: HashMap::new(),
            forgetting: Default::default(),
        };
        let kept_for = context.settings.borrow().config.history.kept_for();
        Ok(History {
            worker: Mutex::new(worker).into(),
            context: context.clone(),
            tasks: vec![own.send_on_change(context.settings.clone(), || ToHistory::Prune)],
            next_prune: send_after(&own, FIRST_PRUNE_AFTER.min(kept_for), ToHistory::Prune),
            own,
        })
    }
}

impl Worker for History {
    type Message = ToHistory;

    async fn handle(&mut self, message: ToHistory) -> anyhow::Result<()> {
        if matches!(message, ToHistory::Prune) {
            let kept_for = self.context.settings.borrow().config.history.kept_for();
            let pause = (kept_for / 4).clamp(Duration::from_secs(1), MAX_PRUNE_PERIOD);
            self.next_prune = send_after(&self.own, pause, ToHistory::Prune);
        }
        let worker = self.worker.clone();
        self.tasks.retain(|task| !task.is_finished());
        self.tasks.push(Task::spawn(async move { worker.lock().await.take(message).await }));
        Ok(())
    }
}

impl Finder {
    async fn take(&mut self, message: ToHistory) {
        match message {
            ToHistory::Search(query, reply) => drop(reply.send(self.list(query).await)),
            ToHistory::Read(it, reply) => drop(reply.send(self.read(it).await)),
            ToHistory::Resume(it, reply) => drop(reply.send(self.resume(it).await)),
            ToHistory::Forget(it, reply) => drop(reply.send(self.forget(&it.conversation).await)),
            ToHistory::CountUsage(it, reply) => drop(reply.send(self.usage(it).await)),
            ToHistory::ListProjects(reply) => {
                let listed = self.with_catalog(true, |catalog| catalog.projects()).await;
                let _ = reply.send(listed.map(|(projects, _)| projects));
            }
            ToHistory::ListUnreadable(reply) => {
                let listed = self.with_catalog(false, |catalog| catalog.unreadable()).await;
                let _ = reply.send(listed.map(|(files, _)| files));
            }
            ToHistory::Wake(id, placement) => {
                if let Err(failure) = self.wake(&id, placement).await {
                    self.actors.tell_board(Input::WakeFailed(id, failure.message)).await;
                }
            }
            ToHistory::Prune => {
                self.catalog.take_if(|(_, used)| used.elapsed() > CATALOG_LIFETIME);
                if let Err(failure) = self.forget_expired().await {
                    tracing::warn!("cannot prune old conversations: {failure}");
                }
                holdfast_os::give_back_free_memory();
            }
            ToHistory::GoOnForgetting => self.go_on_forgetting().await,
        }
    }

    async fn usage(&mut self, CountUsage { by, since }: CountUsage) -> Result<Vec<Total>, Failure> {
        let (folder, settings) =
            (Rulebook::folder(&self.context.home), self.context.settings.borrow().clone());
        let report = move |catalog: &mut Catalog| {
            catalog.usage(&catalog.sources(&Rulebook::load(&folder), &settings.config), by, since)
        };
        Ok(self.with_catalog(!matches!(by, By::Day | By::Agent), report).await?.0)
    }

    async fn ask_board(&self) -> Result<Conversations, Failure> {
        ask(&self.actors.board, ToBoard::Conversations).await
    }

    /// Runs `work` on a thread, with the catalog up to date. `scans` says whether it needs the files.
    async fn with_catalog<T: Send + 'static>(
        &mut self,
        scans: bool,
        work: impl FnOnce(&mut Catalog) -> T + Send + 'static,
    ) -> Result<(T, Conversations), Failure> {
        let mut board = self.ask_board().await?;
        let (mut catalog, stored) = match self.catalog.take() {
            Some((catalog, _)) => (catalog, Vec::new()),
            None => (Catalog::default(), store_link::all::<Kept>(&self.store).await?),
        };
        catalog.own_files = Some(self.context.home.state().to_owned());
        let kept = stored.into_iter().chain(board.kept.drain(..));
        catalog.kept.extend(kept.map(|kept| (kept.id.clone(), kept.into())));
        let (folder, settings) =
            (Rulebook::folder(&self.context.home), self.context.settings.borrow().clone());
        let (catalog, done) = task::blocking(move || {
            if scans {
                catalog.scan(&catalog.sources(&Rulebook::load(&folder), &settings.config));
            }
            let done = work(&mut catalog);
            (catalog, done)
        })
        .await;
        self.catalog = Some((catalog, Instant::now()));
        Ok((done, board))
    }

    async fn find(&mut self, query: &str) -> Result<(Entry, Conversations), Failure> {
        let query = query.trim().to_owned();
        let (entry, board) = self.with_catalog(true, move |catalog| catalog.find(&query)).await?;
        Ok((entry?, board))
    }

    async fn list(&mut self, query: Query) -> Result<Found, Failure> {
        let scans = !query.only_stored && query.skip == 0;
        let worktrees: Arc<[_]> = store_link::all(&self.store).await.unwrap_or_default().into();
        let all = worktrees.clone();
        let search = move |catalog: &mut Catalog| {
            catalog.query(&query, |folder, at| Some(outcome::finished_task(&all, folder, at)?.1))
        };
        let ((mut conversations, next), board) = self.with_catalog(scans, search).await?;
        let kept = self.catalog.as_ref().map(|(catalog, _)| &catalog.kept);
        for one in &mut conversations {
            one.session = board.live.get(&one.conversation).map(|(session, _)| session.clone());
            one.cut_off = board.cut_off.contains(&one.conversation);
            let has_agent = board.live.get(&one.conversation).is_some_and(|(_, sleeps)| !sleeps);
            // An agent that is running may not have written its transcript yet.
            one.transcript_gone &= !has_agent;
            let kept = kept.and_then(|all| all.get(&one.conversation)).map(Arc::as_ref);
            // That would be the reply to an earlier request.
            one.reply.take_if(|_| !has_agent && kept.is_some_and(|kept| kept.open_turn.is_some()));
            one.outcome = outcome::outcome(one, kept, &worktrees, has_agent);
        }
        Ok(Found { conversations, next })
    }

    async fn read(&mut self, asked: ReadConversation) -> Result<Page, Failure> {
        let (entry, _) = self.find(&asked.conversation).await?;
        let (path, parse) =
            (entry.transcript()?.to_owned(), holdfast_agents::parser(entry.agent()));
        let read = task::blocking(move || holdfast_transcript::read_page(&path, parse, asked.part));
        let page = read.await.map_err(Failure::failed)?;
        Ok(Page { conversation: Some(entry.id().to_owned()), ..page })
    }
}
