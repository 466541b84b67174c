//! The actor around the pure board: it feeds it inputs and carries out its effects.

mod worktrees;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use holdfast_board::queue::{Attempt, Report};
use holdfast_board::sleeping::cannot_sleep;
use holdfast_board::{Board, Conversations, Effect, Gone, Input, Now};
use holdfast_config::Settings;
use holdfast_panes::Pane;
use holdfast_protocol::session::SessionId;
use holdfast_protocol::{Failure, FailureKind, Role};
use holdfast_runtime::actor::{Address, Task, Worker};
use holdfast_runtime::link::{Event, Link};
use holdfast_runtime::role::Context;
use holdfast_wire::watcher::Reply;
use holdfast_wire::{classifier, store};
use jiff::Timestamp;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::timeout;

use self::worktrees::Worktrees;
use crate::messages::{
    Actors, HOLD, Responder, SessionReply, ToBoard, ToCheckouts, ToHistory, ToMeter, ToObserver,
    ToSummaries, ToTurns, ToTypist, call, interrupted,
};

const PRUNE_PERIOD: Duration = Duration::from_secs(30);
/// How long the end of a turn goes unpublished while its checkpoint is taken.
const TURN_END_PATIENCE: Duration = Duration::from_secs(1);

pub struct BoardActor {
    board: Board,
    actors: Actors,
    boot_id: String,
    settings: watch::Receiver<Arc<Settings>>,
    store: Arc<Link<store::Request>>,
    worktrees: Worktrees,
    subscribers: Vec<Responder>,
    /// Attempts that wait to hear whether they may type.
    permits: HashMap<u64, oneshot::Sender<bool>>,
    /// Requests that wait for the first state, and for the store to be read.
    refreshing: Vec<oneshot::Sender<()>>,
    wanting_panes: Vec<oneshot::Sender<Vec<Pane>>>,
    wanting_conversations: Vec<oneshot::Sender<Conversations>>,
    wanting_rows: Vec<(SessionId, SessionReply)>,
    /// Timers and calls under way. They end with this actor, so none reports to its successor.
    tasks: Vec<Task>,
}

fn now() -> Now {
    Now { instant: Instant::now(), wall: Timestamp::now() }
}

impl BoardActor {
    pub fn new(
        context: &Context,
        actors: &Actors,
        own: Address<ToBoard>,
    ) -> anyhow::Result<BoardActor> {
        let store_event = |event| {
            ToBoard::Input(match event {
                Event::Down => Input::StoreDisconnected,
                Event::Up | Event::Pushed(_) => Input::StoreConnected,
            })
        };
        let others = actors.clone();
        let tasks = vec![
            own.send_every(PRUNE_PERIOD, || ToBoard::Prune),
            own.send_on_change(context.settings.clone(), || ToBoard::SettingsChanged),
            Task::spawn(async move {
                others.summaries.send(ToSummaries::SendStatus).await;
                others.observer.send(ToObserver::SendAll).await;
            }),
        ];
        let settings = context.settings.borrow().clone();
        Ok(BoardActor {
            board: Board::new(holdfast_os::machine_name(), settings, now()),
            actors: actors.clone(),
            boot_id: holdfast_os::boot_id()?,
            settings: context.settings.clone(),
            store: Link::open(&context.home, Role::Store, None, own, store_event).into(),
            worktrees: Worktrees::default(),
            subscribers: Vec::new(),
            permits: HashMap::new(),
            refreshing: Vec::new(),
            wanting_panes: Vec::new(),
            wanting_conversations: Vec::new(),
            wanting_rows: Vec::new(),
            tasks,
        })
    }

    fn decide(&mut self, input: Input) {
        for effect in self.board.handle(input, now()) {
            self.carry_out(effect);
        }
    }

    fn carry_out(&mut self, effect: Effect) {
        let actors = self.actors.clone();
        match effect {
            Effect::Ready => self.tell_subscribers(self.state()),
            Effect::Publish(changes) => self.tell_subscribers(Some(Reply::Changes { changes })),
            Effect::Store(request) => {
                let call = self.store.call(request);
                self.start(async { Input::StoreAnswered(call.await) });
            }
            Effect::Gather(id, plan) => self.start(async move {
                let gathering = actors.summaries.ask(|reply| ToSummaries::Gather(plan, reply));
                Input::Gathered(id, gathering.await.unwrap_or_default())
            }),
            Effect::Classify(id, request) => self.start(classify(actors, id, request)),
            Effect::CheckPanes => self.check_panes(),
            Effect::Panes(panes) => drop(self.actors.panes.send_replace(panes)),
            Effect::CheckSleep(id, kind) => self.start(async move {
                let checked = crate::sleeping::check(&actors, &id, kind).await;
                Input::SleepChecked(id, checked)
            }),
            Effect::Exit(id) => self.start(async move {
                let freed = call(&actors.typist, |reply| ToTypist::Exit(id.clone(), reply)).await;
                let worded = |why: Failure| {
                    if why.kind == FailureKind::Refused { cannot_sleep(why.message) } else { why }
                };
                Input::Exited(id, freed.map_err(worded))
            }),
            Effect::Wake(id, placement) => {
                self.send(&actors.history, ToHistory::Wake(id, placement))
            }
            Effect::ReadAccount(id, process) => self.start(async move {
                let account = crate::sleeping::read_account(&actors, &id).await;
                Input::Account(id, process, account.unwrap_or_default())
            }),
            Effect::AskGit(root) => self.send(&actors.checkouts, ToCheckouts::Read(root, None)),
            Effect::HeadMoved(root) => self.send(&actors.checkouts, ToCheckouts::CheckRefs(root)),
            Effect::ForgetCheckout(root) => self.send(&actors.checkouts, ToCheckouts::Forget(root)),
            Effect::Activity { session, activity, is_turn_end } => {
                let (done, taken) = oneshot::channel();
                self.send(&actors.turns, ToTurns::Activity(session.clone(), activity, done));
                if is_turn_end {
                    self.start(async {
                        let _ = timeout(TURN_END_PATIENCE, taken).await;
                        Input::Checkpointed(session)
                    });
                }
            }
            Effect::Meter(id, kind, path) => self.send(&actors.metering, ToMeter(id, kind, path)),
            Effect::Deliver(attempt, ticket) => self.start(deliver(actors, attempt, ticket)),
            Effect::Permit(number, is_given) => {
                let _ = self.permits.remove(&number).map(|reply| reply.send(is_given));
            }
            Effect::Reply(reply) => reply(),
        }
    }

    fn send<M: Send + 'static>(&mut self, actor: &Address<M>, message: M) {
        self.tasks.retain(|task| !task.is_finished());
        self.tasks.push(actor.send_when(async { message }));
    }

    fn read_worktrees(&mut self) {
        if !self.worktrees.are_read {
            let store = self.store.clone();
            let reading =
                async move { ToBoard::Worktrees(crate::store_link::all(&store).await.ok()) };
            self.tasks.push(self.actors.board.send_when(reading));
        }
    }

    fn tell_tasks(&mut self) {
        self.worktrees.tasks().into_iter().for_each(|tasks| self.decide(tasks));
    }

    fn check_panes(&mut self) {
        let stored = self.board.stored_panes().into_iter().flatten();
        let gone = stored.filter_map(|(id, pane)| {
            let has_lost_its_server = pane.has_lost_its_server(&self.boot_id);
            (has_lost_its_server || pane.is_gone(&self.boot_id))
                .then_some(Gone { id, has_lost_its_server })
        });
        self.decide(Input::Gone(gone.collect()));
    }

    fn start(&mut self, work: impl Future<Output = Input> + Send + 'static) {
        self.tasks.retain(|task| !task.is_finished());
        self.tasks.push(self.actors.board.send_when(async { ToBoard::Input(work.await) }));
    }

    fn state(&self) -> Option<Reply> {
        self.board.state().map(|(health, sessions)| Reply::State { health, sessions })
    }

    fn tell_subscribers(&mut self, reply: Option<Reply>) {
        self.subscribers.retain_mut(|subscriber| subscriber.push(reply.clone()));
    }

    fn answer_waiting_requests(&mut self) {
        let board = &self.board;
        for (id, reply) in self.wanting_rows.extract_if(.., |(id, _)| !board.awaits_checkpoint(id))
        {
            let _ = reply.send(board.session(&id).map(|(row, at)| (row.clone(), at)));
        }
        if self.board.is_ready() {
            for reply in self.wanting_conversations.drain(..) {
                let _ = reply.send(self.board.conversations());
            }
            self.refreshing.drain(..).for_each(|reply| _ = reply.send(()));
        }
        if !self.wanting_panes.is_empty()
            && let Some(panes) = self.board.stored_panes()
        {
            let panes: Vec<_> = panes.into_iter().map(|(_, pane)| pane).collect();
            self.wanting_panes.drain(..).for_each(|reply| drop(reply.send(panes.clone())));
        }
    }
}

async fn deliver(actors: Actors, attempt: Attempt, ticket: Option<u64>) -> Input {
    let ((ask, mut asked), (reply, report)) = (mpsc::channel(1), oneshot::channel());
    let (number, ticket) = (attempt.number, actors.tickets.for_attempt(ticket));
    let mut prompt = Some((attempt.session.clone(), attempt.text.clone()));
    prompt.take_if(|(_, text)| holdfast_agents::prompt::is_command(text));
    actors.typist.send(ToTypist::Attempt(attempt, ticket, ask, reply)).await;
    let mut prepared = None;
    while let Some((position, route, permit)) = asked.recv().await {
        if let Some((session, text)) = prompt.take() {
            prepared = Some((session.clone(), text.clone()));
            let taking = actors.turns.ask(|done| ToTurns::Prompting(session, text, done));
            let _ = timeout(HOLD, taking).await;
        }
        actors.board.send(ToBoard::Permit(number, position, route, permit)).await;
    }
    let report = report.await.unwrap_or(Report::CutOff);
    if let (Report::NotTyped(_), Some((session, text))) = (&report, prepared) {
        actors.turns.send(ToTurns::NotTyped(session, text)).await;
    }
    Input::Attempted(number, report)
}

async fn classify(actors: Actors, id: SessionId, request: classifier::Request) -> Input {
    let answer = actors.summaries.ask(|reply| ToSummaries::Classify(request, reply)).await;
    let lost =
        || Err(classifier::Unanswered { message: interrupted().message, ..Default::default() });
    // The conversation may have changed since the last look, and then this answer is not for it.
    actors.observer.ask(|done| ToObserver::LookNow(id.clone(), done)).await;
    Input::Classified(id, answer.unwrap_or_else(lost))
}

impl Worker for BoardActor {
    type Message = ToBoard;

    async fn handle(&mut self, message: ToBoard) -> anyhow::Result<()> {
        match message {
            ToBoard::Input(input) => {
                if matches!(input, Input::StoreConnected) {
                    self.read_worktrees();
                }
                let has_gone = matches!(input, Input::GitAnswered(_, None));
                self.decide(input);
                if has_gone {
                    self.tell_tasks();
                }
            }
            ToBoard::SettingsChanged => {
                let settings = self.settings.borrow().clone();
                self.decide(Input::Settings(settings));
            }
            ToBoard::Prune => {
                self.check_panes();
                self.read_worktrees();
                self.tell_tasks();
                crate::images::sweep(&self.actors.images, || self.board.image_copies());
            }
            ToBoard::Worktrees(stored) => {
                stored.into_iter().for_each(|all| self.worktrees.read(all));
                self.tell_tasks();
            }
            ToBoard::Worktree(id, made) => {
                self.worktrees.written(id, made.map(|made| *made));
                self.tell_tasks();
            }
            ToBoard::Conversations(reply) => self.wanting_conversations.push(reply),
            ToBoard::Subscribe(mut responder) => {
                responder.push(self.state());
                self.subscribers.push(responder);
            }
            ToBoard::Request(request) => {
                for effect in self.board.request(request, now()) {
                    self.carry_out(effect);
                }
            }
            ToBoard::Observations(reply) => drop(reply.send(self.board.observations())),
            ToBoard::ImageCopies(reply) => drop(reply.send(self.board.image_copies())),
            ToBoard::Permit(number, position, route, reply) => {
                self.permits.insert(number, reply);
                self.decide(Input::Typing(number, position, route));
            }
            ToBoard::Refreshed(responder) => self.refreshing.push(responder),
            ToBoard::StoredPanes(reply) => self.wanting_panes.push(reply),
            ToBoard::Session(id, reply) => self.wanting_rows.push((id, reply)),
        }
        self.answer_waiting_requests();
        Ok(())
    }

    async fn stop(&mut self) {
        for request in self.board.last_writes() {
            if let Err(failure) = self.store.call(request).await {
                return tracing::warn!("the last changes were not stored: {failure}");
            }
        }
    }
}
