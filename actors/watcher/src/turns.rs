//! The actor that keeps checkpoints around each turn, takes turns back, and stores reviews.
//!
//! Each checkout has one [`keeper::Keeper`]. Every message runs in a task of its own, and those of
//! one checkout get its keeper in the order in which they came.

mod choosing;
mod following;
mod keeper;
mod keepers;
mod news;
mod recovering;
mod reviewing;
mod showing;
mod undoing;
mod upkeep;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use holdfast_board::Input;
use holdfast_board::turns::Activity;
use holdfast_git::layout::Layout;
use holdfast_protocol::Failure;
use holdfast_protocol::session::SessionId;
use holdfast_runtime::actor::{Address, Worker};
use holdfast_runtime::role::Context;
use holdfast_runtime::task::Task;

use self::keeper::Shared;
use self::keepers::{Keepers, Locked};
use crate::messages::{Actors, ToBoard, ToTurns, TurnRequest};

pub struct Turns {
    keepers: Arc<Keepers>,
    activities: HashMap<SessionId, Activity>,
    tasks: Vec<Task>,
}

impl Turns {
    pub fn new(context: &Context, actors: &Actors, own: Address<ToTurns>) -> anyhow::Result<Turns> {
        let keepers = Arc::new(Keepers::new(Shared::new(context, actors)));
        let tasks = vec![
            actors.board.send_when(async { ToBoard::Input(Input::TurnsRestarted) }),
            own.send_on_change(context.settings.clone(), || ToTurns::SettingsChanged),
            Task::spawn(upkeep::run(keepers.clone())),
        ];
        Ok(Turns { keepers, activities: HashMap::new(), tasks })
    }

    fn spawn(&mut self, work: impl Future<Output = ()> + Send + 'static) {
        self.tasks.retain(|task| !task.is_finished());
        self.tasks.push(Task::spawn(work));
    }

    /// Runs `work` with a checkout's keeper, after all that has asked for that keeper so far.
    fn with_keeper<F: Future<Output = Result<(), Failure>> + Send>(
        &mut self,
        root: PathBuf,
        work: impl FnOnce(Locked) -> F + Send + 'static,
    ) {
        let keepers = self.keepers.clone();
        self.spawn(async move {
            if let Err(failure) = async { work(keepers.lock(&root).await?).await }.await {
                tracing::info!("checkpoints of {}: {failure}", root.display());
            }
        });
    }

    fn observe(
        &mut self,
        id: SessionId,
        activity: Option<Activity>,
        done: tokio::sync::oneshot::Sender<()>,
    ) {
        let is_same = |old: &Activity| {
            activity
                .as_ref()
                .is_some_and(|new| (&new.root, new.process) == (&old.root, old.process))
        };
        if let Some(old) = self.activities.remove(&id).filter(|old| !is_same(old)) {
            let id = id.clone();
            self.with_keeper(old.root, async move |mut keeper| keeper.leave(&id).await);
        }
        let Some(activity) = activity else {
            return self.keepers.shared.claims_changed.notify_one();
        };
        self.activities.insert(id.clone(), activity.clone());
        let now = jiff::Timestamp::now();
        self.with_keeper(activity.root.clone(), async move |mut keeper| {
            keeper.observe(&id, (activity, now), done).await
        });
    }
}

async fn answer(keepers: &Keepers, id: &SessionId, request: TurnRequest) {
    use TurnRequest as R;
    match request {
        R::Diff(it, to) => drop(to.send(showing::diff(keepers, id, it.scope).await)),
        R::List(to) => drop(to.send(showing::turns(keepers, id).await)),
        R::Undo(it, to) => drop(to.send(undoing::undo(keepers, id, it).await)),
        R::ShowReview(it, to) => drop(to.send(reviewing::show(keepers, id, it).await)),
        R::AddComment(it, to) => drop(to.send(reviewing::add(keepers, id, it).await)),
        R::DeleteComment(it, to) => drop(to.send(reviewing::delete(keepers, id, it).await)),
        R::MarkReviewed(it, to) => drop(to.send(reviewing::mark(keepers, id, it).await)),
        R::SendReview(it, to) => drop(to.send(reviewing::send(keepers, id, it).await)),
        R::SendComments(it, to) => drop(to.send(reviewing::send_new(keepers, id, it).await)),
    }
}

impl Worker for Turns {
    type Message = ToTurns;

    async fn handle(&mut self, message: ToTurns) -> anyhow::Result<()> {
        let keepers = self.keepers.clone();
        let is_enabled = keepers.shared.settings().enabled;
        let root_of = |folder: PathBuf| Some(Layout::of(&folder).filter(|_| is_enabled)?.root);
        match message {
            ToTurns::Activity(id, activity, done) => self.observe(id, activity, done),
            ToTurns::Prompting(id, prompt, done) => {
                if let Some(activity) = self.activities.get(&id).filter(|it| !it.is_busy) {
                    self.with_keeper(activity.root.clone(), async move |mut keeper| {
                        keeper.prepare_for_prompt(&id, prompt, done).await
                    });
                }
            }
            ToTurns::NotTyped(id, prompt) => {
                if let Some(root) = self.activities.get(&id).map(|it| it.root.clone()) {
                    self.with_keeper(root, async move |mut keeper| {
                        keeper.withdraw(&id, &prompt).await
                    });
                }
            }
            ToTurns::Announced(process, expires, done) => {
                let found = self.activities.iter().find(|(_, it)| it.process == process);
                if let Some((id, root)) = found.map(|(id, it)| (id.clone(), it.root.clone())) {
                    self.with_keeper(root, async move |mut keeper| {
                        keeper.prepare_for_agent(&id, expires, done).await
                    });
                }
            }
            ToTurns::Checkpoint(folder, reply) => {
                if let Some(root) = root_of(folder) {
                    self.with_keeper(root, async move |mut keeper| {
                        let _ = reply.send(keeper.take(None).await?);
                        Ok(())
                    });
                }
            }
            ToTurns::Launched(id, folder, prompt, checkpoint) => {
                if let Some(root) = root_of(folder) {
                    self.with_keeper(root, async move |mut keeper| {
                        keeper.launched(id, prompt, checkpoint);
                        Ok(())
                    });
                }
            }
            ToTurns::Request(id, request) => {
                self.spawn(async move { answer(&keepers, &id, request).await })
            }
            ToTurns::Forget(conversations, sessions, reply) => self.spawn(async move {
                let _ = reply.send(upkeep::forget(&keepers, &conversations, &sessions).await);
            }),
            ToTurns::SettingsChanged => keepers.shared.claims_changed.notify_one(),
        }
        Ok(())
    }
}
