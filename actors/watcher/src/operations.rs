//! The handler of each operation. The matches have no wildcard, so a missing one does not compile.

use std::mem::take;
use std::time::Duration;

use holdfast_board::{Input, Parts, ReplyTo, Request};
use holdfast_protocol::operations::{
    Captured, Draft, MachineOperation, Operation, PressKeys, SendPrompt, SessionOperation, Stored,
    encode,
};
use holdfast_protocol::session::SessionId;
use holdfast_protocol::steering::Delivery;
use holdfast_protocol::{Failure, FailureKind, Obstacle};
use holdfast_wire::key::Key;
use serde_json::Value;

use crate::messages::{
    Act, Actors, Subject, ToBoard, ToHistory, ToObserver, ToTurns, ToTypist, ToWork, TurnRequest,
    call,
};
use crate::tickets::Ticket;
use crate::{images, live_screen, reading, stopping, typist};

/// The most keys in one request.
const MAX_KEYS: usize = 32;

/// Runs a handler, which must give the reply that its operation names.
async fn run<O: Operation, F>(operation: O, handler: impl FnOnce(O) -> F) -> Result<Value, Failure>
where
    F: Future<Output = Result<O::Reply, Failure>>,
{
    encode::<O>(handler(operation).await?)
}

/// One request about one session.
pub struct Call {
    pub actors: Actors,
    pub id: SessionId,
    pub ticket: Ticket,
}

impl Call {
    pub async fn run(&self, operation: SessionOperation) -> Result<Value, Failure> {
        use SessionOperation as Op;
        let Call { actors, id, .. } = self;
        match operation {
            Op::Explain(op) if self.is_asleep() => run(op, |_| async { Ok(Vec::new()) }).await,
            Op::Explain(op) => {
                run(op, |_| call(&actors.observer, |to| ToObserver::Explain(id.clone(), to))).await
            }
            Op::Capture(_) if self.is_asleep() => Err(Failure::failed(format!(
                "it has no screen: {}",
                self.dormancy().await.sentence()
            ))),
            Op::Capture(op) => {
                run(op, |op| async move {
                    Ok(Captured { text: reading::screen(actors, id.clone(), op.lines).await? })
                })
                .await
            }
            Op::WatchScreen(_) | Op::TypeStrokes(_) if self.is_asleep() => {
                Err(Failure::refused(self.dormancy().await))
            }
            Op::WatchScreen(op) => run(op, |op| live_screen::watch(actors, id, op)).await,
            Op::TypeStrokes(op) => {
                run(op, |op| live_screen::type_strokes(actors, id, &self.ticket, op)).await
            }
            Op::RecordCase(op) => run(op, |_| reading::record(actors, id.clone())).await,
            Op::ReadTranscript(op) => {
                run(op, |op| reading::transcript(actors, id.clone(), op.part)).await
            }
            Op::MeasureMemory(op) => run(op, |_| reading::memory(actors, id.clone())).await,
            Op::MarkRead(op) => run(op, |op| self.change(|it| it.mark_read(op))).await,
            Op::Rename(op) => run(op, |op| self.change(|it| it.rename(op))).await,
            Op::Pin(op) => run(op, |op| self.change(|it| it.pin(op))).await,
            Op::ClearError(op) => run(op, |op| self.change(|it| it.clear_error(op))).await,
            Op::Dismiss(op) => run(op, |op| self.change(|it| it.dismiss(op))).await,
            Op::SetPr(op) => run(op, |op| self.change(|it| it.set_pr(op))).await,
            Op::Sleep(op) => run(op, |_| self.ask_board(|to| Request::sleep(id.clone(), to))).await,
            Op::Wake(op) => run(op, |op| self.change(|it| it.wake(op))).await,
            Op::RemoveSleeper(op) => run(op, |op| self.change(|it| it.remove_sleeper(op))).await,
            Op::QueuePrompt(op) => {
                run(op, |mut op| async {
                    let images = take(&mut op.images);
                    let images = images::take_in(actors, id, &mut op.text, images).await?;
                    let add = |it: &mut Parts| it.queue_prompt(op, images, None);
                    self.ask_board(|to| Request::change(id.clone(), add, to).once_settled()).await
                })
                .await
            }
            Op::SendPrompt(op) => run(op, |op| self.send(op)).await,
            Op::Answer(op) => run(op, |op| self.act(|to| Act::Answer(op, to))).await,
            Op::Interrupt(op) => run(op, |_| self.act(Act::Interrupt)).await,
            Op::StopWork(op) => run(op, |_| stopping::stop_work(actors, id)).await,
            Op::PressKeys(op) => run(op, |op| self.press(op)).await,
            Op::ReadDraft(op) if self.is_asleep() => {
                run(op, |_| async { Ok(Draft::default()) }).await
            }
            Op::ReadDraft(op) => run(op, |_| typist::read_draft(actors, id)).await,
            Op::ClearDraft(op) => {
                run(op, |op| self.act(|to| Act::ClearDraft(op.expected, to))).await
            }
            Op::Prepare(op) => {
                run(op, |op| async move {
                    actors.tickets.open(&op.ticket);
                    Ok(())
                })
                .await
            }
            Op::Abort(op) => run(op, |op| async move { Ok(actors.tickets.abort(op.ticket)) }).await,
            Op::ShowDiff(op) => run(op, |op| self.ask_turns(op, TurnRequest::Diff)).await,
            Op::ListTurns(op) => {
                run(op, |op| self.ask_turns(op, |_, to| TurnRequest::List(to))).await
            }
            Op::Undo(op) => run(op, |op| self.ask_turns(op, TurnRequest::Undo)).await,
            Op::ShowReview(op) => run(op, |op| self.ask_turns(op, TurnRequest::ShowReview)).await,
            Op::AddComment(op) => run(op, |op| self.ask_turns(op, TurnRequest::AddComment)).await,
            Op::DeleteComment(op) => {
                run(op, |op| self.ask_turns(op, TurnRequest::DeleteComment)).await
            }
            Op::MarkReviewed(op) => {
                run(op, |op| self.ask_turns(op, TurnRequest::MarkReviewed)).await
            }
            Op::SendReview(op) => run(op, |op| self.ask_turns(op, TurnRequest::SendReview)).await,
            Op::SendComments(op) => {
                run(op, |op| self.ask_turns(op, TurnRequest::SendComments)).await
            }
            Op::Update(op) => run(op, |op| self.ask_work(op, ToWork::Update)).await,
            Op::Land(op) => {
                let land = |id, op, to| ToWork::Land(Subject::Session(id), op, to);
                run(op, |op| self.ask_work(op, land)).await
            }
            Op::HandOff(op) => run(op, |op| self.ask_work(op, ToWork::HandOff)).await,
            Op::Finish(op) => {
                run(op, |op| {
                    call(&actors.work, |to| ToWork::Finish(Subject::Session(id.clone()), op, to))
                })
                .await
            }
            Op::Unknown => Err(Failure::unknown_request()),
        }
    }

    fn is_asleep(&self) -> bool {
        self.actors.pane_of(&self.id) == SessionId::default()
    }

    /// Why a row that has no pane has none.
    async fn dormancy(&self) -> Obstacle {
        let is_stopped = self.actors.row(&self.id).await.is_some_and(|row| row.stopped);
        if is_stopped { Obstacle::Stopped } else { Obstacle::Asleep }
    }

    /// A change is for the conversation that the session has at this moment, so that is looked at first.
    async fn ask_board<T>(
        &self,
        request: impl FnOnce(ReplyTo<T>) -> Request,
    ) -> Result<T, Failure> {
        self.actors.observer.ask(|done| ToObserver::LookNow(self.id.clone(), done)).await;
        call(&self.actors.board, |reply| ToBoard::Request(request(reply))).await
    }

    /// The session is looked at first, since a turn may have just begun or ended.
    async fn ask_turns<O, T>(
        &self,
        operation: O,
        request: impl FnOnce(O, ReplyTo<T>) -> TurnRequest,
    ) -> Result<T, Failure> {
        self.actors.observer.ask(|done| ToObserver::LookNow(self.id.clone(), done)).await;
        self.actors.row(&self.id).await;
        call(&self.actors.turns, |to| ToTurns::Request(self.id.clone(), request(operation, to)))
            .await
    }

    async fn ask_work<O, T>(
        &self,
        operation: O,
        request: impl FnOnce(SessionId, O, ReplyTo<T>) -> ToWork,
    ) -> Result<T, Failure> {
        call(&self.actors.work, |to| request(self.id.clone(), operation, to)).await
    }

    async fn change<T: Send + Sync + 'static>(
        &self,
        change: impl FnOnce(&mut Parts) -> Result<T, Failure> + Send + Sync + 'static,
    ) -> Result<Stored<T>, Failure> {
        self.ask_board(|reply| Request::change(self.id.clone(), change, reply)).await
    }

    /// The queue takes the prompt back as soon as nothing waits for its reply.
    async fn send(&self, mut prompt: SendPrompt) -> Result<Delivery, Failure> {
        let images = take(&mut prompt.images);
        let images = images::take_in(&self.actors, &self.id, &mut prompt.text, images).await?;
        let (board, timeout) = (&self.actors.board, prompt.timeout_ms.map(Duration::from_millis));
        let request = |to| {
            ToBoard::Request(Request::send(
                self.id.clone(),
                prompt,
                images,
                self.ticket.number(),
                to,
            ))
        };
        let _alarm = timeout.map(|timeout| {
            board.send_when(async move {
                tokio::time::sleep(timeout).await;
                ToBoard::Input(Input::DeadlinePassed)
            })
        });
        tokio::select! {
            biased;
            failure = self.ticket.aborted() => Err(failure),
            delivery = call(board, request) => delivery,
        }
    }

    async fn act<T>(&self, act: impl FnOnce(ReplyTo<T>) -> Act) -> Result<T, Failure> {
        if self.is_asleep() {
            return Err(Failure::refused(self.dormancy().await));
        }
        call(&self.actors.typist, |to| ToTypist::Act(self.id.clone(), self.ticket.clone(), act(to)))
            .await
    }

    async fn press(&self, PressKeys { keys }: PressKeys) -> Result<(), Failure> {
        let usage = |message| Failure::new(FailureKind::Usage, message);
        if !(1..=MAX_KEYS).contains(&keys.len()) {
            return Err(usage(format!("give 1 to {MAX_KEYS} keys")));
        }
        let keys = keys.into_iter().map(Key::try_from).collect::<Result<_, _>>().map_err(usage)?;
        self.act(|to| Act::Press(keys, to)).await
    }
}

pub async fn run_here(actors: &Actors, operation: MachineOperation) -> Result<Value, Failure> {
    use MachineOperation as Op;
    let (history, work, none) = (&actors.history, &actors.work, &SessionId::default());
    match operation {
        Op::ListQueue(op) => {
            run(op, |op| async { Ok(actors.change(none, |it| it.list_queue(op)).await?.value) })
                .await
        }
        Op::CancelPrompt(op) => run(op, |op| actors.change(none, |it| it.cancel_prompt(op))).await,
        Op::RetryPrompt(op) => run(op, |op| actors.change(none, |it| it.retry_prompt(op))).await,
        Op::DismissCutOff(op) => {
            run(op, |op| actors.change(none, |it| it.dismiss_cut_off(op))).await
        }
        Op::Query(op) => run(op, |op| call(history, |to| ToHistory::Search(op, to))).await,
        Op::ReadConversation(op) => run(op, |op| call(history, |to| ToHistory::Read(op, to))).await,
        Op::Resume(op) => run(op, |op| call(history, |to| ToHistory::Resume(op, to))).await,
        Op::Forget(op) => run(op, |op| call(history, |to| ToHistory::Forget(op, to))).await,
        Op::CountUsage(op) => run(op, |op| call(history, |to| ToHistory::CountUsage(op, to))).await,
        Op::ListUnreadable(op) => run(op, |_| call(history, ToHistory::ListUnreadable)).await,
        Op::StorePicture(op) => run(op, |op| images::upload(actors, op.image)).await,
        Op::ReadPicture(op) => run(op, |op| images::read_encoded(actors, op.id)).await,
        Op::ListChoices(op) => run(op, |op| call(work, |to| ToWork::ListChoices(op, to))).await,
        Op::Start(op) => run(op, |op| call(work, |to| ToWork::Start(op.into(), to))).await,
        Op::FinishWorktree(op) => {
            run(op, |op| {
                call(work, |to| ToWork::Finish(Subject::Worktree(op.worktree), op.finish, to))
            })
            .await
        }
        Op::LandWorktree(op) => {
            run(op, |op| call(work, |to| ToWork::Land(Subject::Worktree(op.worktree), op.land, to)))
                .await
        }
        // The publisher has GitHub, and answers this one itself.
        Op::GetFeedback(_) | Op::Unknown => Err(Failure::unknown_request()),
    }
}
