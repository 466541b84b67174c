//! Carrying out `forget` and `[history] keep` in every file of the state folder.
//!
//! A plan is saved first. Each step can be repeated, and all are repeated until one pass gets to the
//! end. What a live session needs is left, and the plan stays until a later pass can delete that too.

mod files;
mod traces;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use holdfast_board::forgetting::{Forgetting, Need, Records, Subject};
use holdfast_board::observation::LiveRow;
use holdfast_git::made::Made;
use holdfast_protocol::session::SessionId;
use holdfast_protocol::{Failure, FailureKind, Home, crash, operations, text};
use holdfast_runtime::task;
use holdfast_wire::store::{Entry, Request, Table};
use holdfast_wire::terminal;
use jiff::Timestamp;

use super::Finder;
use crate::messages::{ToBoard, ToHistory, ToTurns, ask, call, interrupted, send_after};
use crate::{images, store_link};

/// What is still needed, with the sentences that tell the user of it.
type Needs = BTreeMap<Need, Vec<String>>;

/// How often a plan that waits for a live session or a worktree looks whether that has ended.
const WAIT_PERIOD: Duration = Duration::from_secs(3);
/// The pause after a pass that failed. It doubles with each further failure, up to the second.
const RETRY_PAUSES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(120)];

/// How long a store that is restarting is waited for.
const STORE_PATIENCE: Duration = Duration::from_secs(2);

impl Finder {
    pub(super) async fn forget(&mut self, query: &str) -> Result<operations::Forgotten, Failure> {
        let (entry, board) = self.find(query).await?;
        let (id, rows) = (entry.id().to_owned(), self.rows().await?);
        if let Some((session, false)) = board.live.get(&id) {
            let row = rows.iter().find(|row| row.id == *session);
            let name = row.map_or(session.as_str(), |row| &row.name);
            let message = format!("{name} has that conversation open; end it first");
            return Err(Failure::new(FailureKind::Refused, message));
        }
        let (home, own) = (self.context.home.clone(), entry.clone());
        let search = task::blocking(move || {
            let said = traces::Said::if_unverified(&own);
            (said.held_sessions(&home), said.requests)
        });
        let (shown_in, requests) = search.await;
        let subject = Subject {
            shown_in,
            requests,
            id: id.clone(),
            first_request: entry.first_request().map(str::to_owned),
            cwd: Some(entry.cwd().to_owned()),
        };
        let plan = self.records(&Records::TABLES).await?.plan_forget(&subject, &rows);
        let kept: Vec<_> = self.begin(plan).await?.into_values().flatten().collect();
        Ok(operations::Forgotten { conversation: id, kept })
    }

    /// Forgets what is older than `[history] keep`.
    pub(super) async fn forget_expired(&mut self) -> Result<(), Failure> {
        let (board, rows) = (self.ask_board().await?, self.rows().await?);
        let kept_for = self.context.settings.borrow().config.history.kept_for();
        // A plan that is under way would otherwise be made again at each try.
        let planned = self.plans().await?;
        if planned.iter().any(|plan| plan.waits_for.is_none()) {
            return Ok(());
        }
        let is_wanted = |id: &String| board.live.contains_key(id) || board.cut_off.contains(id);
        let records = self.records(&Records::TABLES).await?;
        let mut known: Vec<_> = records.kept.iter().flat_map(|kept| kept.sessions()).collect();
        known.extend(rows.iter().map(|row| row.id.clone()));
        let folder = self.actors.images.clone();
        task::blocking(move || images::expire(&folder, kept_for, &known)).await;
        match records.plan_expiry((kept_for, Timestamp::now()), is_wanted, &rows) {
            Some(plan) => self.begin(plan).await.map(drop),
            None => Ok(()),
        }
    }

    async fn begin(&mut self, plan: Forgetting) -> Result<Needs, Failure> {
        let mut plans = self.plans().await?;
        plans.push(plan);
        crash::point("forget-planned");
        self.save_plans(plans.clone()).await?;
        crash::point("forget-recorded");
        // It may delete a conversation that an earlier plan waits for.
        self.forgetting.is_up_to_date = false;
        self.try_again_after(RETRY_PAUSES[0]);
        self.pass(plans.len() - 1).await.map_err(|failure| Failure {
            message: format!(
                "not everything is deleted yet: {}. Holdfast keeps trying until it is",
                failure.message
            ),
            ..failure
        })
    }

    /// Goes on with the plans that were cut short, or whose wait may be over.
    pub(super) async fn go_on_forgetting(&mut self) {
        let pause = match self.pass_where_due().await {
            Ok(()) => {
                self.forgetting.failures = 0;
                WAIT_PERIOD
            }
            Err(failure) => {
                tracing::warn!("cannot finish forgetting yet: {failure}");
                self.forgetting.failures += 1;
                let doublings = 2u32.saturating_pow(self.forgetting.failures);
                RETRY_PAUSES[0].saturating_mul(doublings).min(RETRY_PAUSES[1])
            }
        };
        if self.forgetting.plans.as_ref().is_none_or(|plans| !plans.is_empty()) {
            self.try_again_after(pause);
        }
    }

    fn try_again_after(&mut self, pause: Duration) {
        let next_try = send_after(&self.actors.history, pause, ToHistory::GoOnForgetting);
        self.forgetting.next_try = Some(next_try);
    }

    async fn pass_where_due(&mut self) -> Result<(), Failure> {
        let plans = self.plans().await?;
        if plans.is_empty() {
            return Ok(());
        }
        let (rows, records) = (self.rows().await?, self.records(&[Table::Worktrees]).await?);
        let still_holds = |need: &Need| match need {
            Need::Session(id) => {
                rows.iter().any(|row| row.id == *id || row.seen.pane.session_id() == *id)
            }
            Need::Worktree(id) => {
                records.worktrees.iter().any(|made| made.id == *id && made.is_open())
            }
            Need::Conversation(_) => true,
        };
        // From the last, since a plan that is complete leaves the list.
        for (place, plan) in plans.iter().enumerate().rev() {
            let must_wait = plan.waits_for.as_ref().is_some_and(|all| all.iter().all(still_holds));
            if !(self.forgetting.is_up_to_date && must_wait) {
                self.pass(place).await?;
            }
        }
        self.forgetting.is_up_to_date = true;
        Ok(())
    }

    /// Deletes all that can be deleted of the plan at this place in the list.
    async fn pass(&mut self, place: usize) -> Result<Needs, Failure> {
        let mut plans = self.plans().await?;
        let mut plan = plans.get(place).cloned().ok_or_else(interrupted)?;
        let board = self.ask_board().await?;
        plan.conversations
            .retain(|id| board.live.get(id).is_none_or(|&(_, sleeps)| sleeps && plan.is_asked));
        // The rows are listed first, so that one which ends during the pass is waited for.
        let (rows, records) = (self.rows().await?, self.records(&Records::TABLES).await?);
        let mut needs = names_in_use(&plan, &rows);

        let deletion = records.deletion(&plan);
        let request = |to| ToBoard::Request(holdfast_board::Request::forget(deletion, to));
        let stored = call(&self.actors.board, request).await;
        if let Some((catalog, _)) = &mut self.catalog {
            plan.conversations.iter().for_each(|id| drop(catalog.kept.remove(id)));
        }
        if !stored?.durable {
            return Err(Failure::failed("the store is failing"));
        }
        crash::point("forget-records-deleted");
        self.forget_pictures(&plan).await?;
        // A later pass deletes no turn, but only what `finish` has since recorded of a worktree.
        let (conversations, sessions) = match plan.waits_for {
            None => (plan.conversations.clone(), plan.sessions.clone()),
            Some(_) => Default::default(),
        };
        call(&self.actors.turns, |to| ToTurns::Forget(conversations, sessions, to)).await?;
        self.forget_worktrees(&plan, &records, &mut needs).await?;
        crash::point("forget-worktrees-deleted");
        // A terminal role that is away must not keep the text in the database as well.
        let held = self.forget_held(&plan, &records, &mut needs).await;
        crash::point("forget-output-deleted");

        let waits_for: BTreeSet<_> = needs.keys().cloned().collect();
        if plan.waits_for.as_ref() != Some(&waits_for) {
            let erased = plan.clone();
            self.with_files(move |home| files::erase_copies(home, &erased)).await?;
            crash::point("forget-logs-erased");
            self.store.call(Request::Purge).await?;
            crash::point("forget-purged");
        }
        let sessions = held?;

        if waits_for.is_empty() {
            plans.remove(place);
        } else {
            plans[place] = Forgetting {
                sessions,
                names: plan.names,
                worktrees: plan.worktrees,
                waits_for: Some(waits_for),
                ..Forgetting::default()
            };
        }
        self.save_plans(plans).await.map(|()| needs)
    }

    async fn forget_pictures(&self, plan: &Forgetting) -> Result<(), Failure> {
        let in_use =
            ask(&self.actors.board, ToBoard::ImageCopies).await?.ok_or_else(interrupted)?;
        let (folder, plan) = (self.actors.images.clone(), plan.clone());
        let forget = move || images::forget(&folder, &plan.conversations, &plan.sessions, &in_use);
        let deleted = task::blocking(forget).await;
        deleted.map_err(|error| Failure::failed(format!("cannot delete a picture: {error}")))
    }

    async fn forget_worktrees(
        &self,
        plan: &Forgetting,
        records: &Records,
        needs: &mut Needs,
    ) -> Result<(), Failure> {
        let mut entries = Vec::new();
        for made in records.worktrees.iter().filter(|made| plan.worktrees.contains(&made.id)) {
            let path = text::line(&made.path.to_string_lossy(), usize::MAX);
            let heir = records.others(plan).find(|kept| kept.cwd.starts_with(&made.path));
            let (need, why) = match heir {
                _ if is_in_use(made, plan) => (Need::Worktree(made.id), "it is finished".into()),
                Some(kept) => (
                    Need::Conversation(kept.id.clone()),
                    format!("{}, which also ran there, is forgotten", text::plain(&kept.id)),
                ),
                None => {
                    entries.push(Entry { key: format!("worktree/{}", made.id), value: None });
                    continue;
                }
            };
            let words = format!("the name of the worktree {path} and its branch, until {why}");
            needs.entry(need).or_default().push(words);
        }
        if !entries.is_empty() {
            self.store.call(Request::Write { entries }).await?;
        }
        Ok(())
    }

    /// Gives the live held sessions whose output has the text.
    async fn forget_held(
        &self,
        plan: &Forgetting,
        records: &Records,
        needs: &mut Needs,
    ) -> Result<BTreeSet<SessionId>, Failure> {
        let shares_a_session =
            |sessions: Vec<_>| sessions.iter().any(|id| plan.sessions.contains(id));
        let others = records.others(plan).filter(|kept| shares_a_session(kept.sessions()));
        let request = terminal::Request::Forget(terminal::Forgotten {
            conversations: plan.conversations.clone(),
            other_conversations: others.map(|kept| kept.id.clone()).collect(),
            sessions: plan.sessions.clone(),
            names: plan.names.clone(),
        });
        let terminal::Reply::Forgot { live } = self.terminal.call(request).await? else {
            return Err(Failure::unexpected_reply());
        };
        for terminal::Named { id, name, .. } in &live {
            let words = format!("the output log of the held session {name}, until that ends");
            needs.entry(Need::Session(id.clone())).or_default().push(words);
        }
        Ok(live.into_iter().map(|named| named.id).collect())
    }

    async fn rows(&self) -> Result<Vec<LiveRow>, Failure> {
        // Until the board is ready it may lack rows that are live.
        ask(&self.actors.board, ToBoard::Refreshed).await?;
        ask(&self.actors.board, ToBoard::Observations).await
    }

    async fn records(&self, tables: &[Table]) -> Result<Records, Failure> {
        let read = || async {
            let mut records = Records::default();
            for &table in tables {
                store_link::each(&self.store, table, |entry| records.take(entry)).await?;
            }
            Ok(records)
        };
        store_link::retry_for(STORE_PATIENCE, read).await
    }

    async fn plans(&mut self) -> Result<Vec<Forgetting>, Failure> {
        if self.forgetting.plans.is_none() {
            self.forgetting.plans = Some(self.with_files(files::read_plans).await?);
        }
        Ok(self.forgetting.plans.clone().unwrap_or_default())
    }

    async fn save_plans(&mut self, plans: Vec<Forgetting>) -> Result<(), Failure> {
        if self.forgetting.plans.as_ref() != Some(&plans) {
            let saved = plans.clone();
            self.with_files(|home| files::save_plans(home, saved)).await?;
            self.forgetting.plans = Some(plans);
        }
        Ok(())
    }

    async fn with_files<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Home) -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T, Failure> {
        let home = self.context.home.clone();
        task::blocking(move || work(&home)).await.map_err(Failure::failed)
    }
}

/// A later pass goes by the record alone, which a `finish` that is under way is about to write.
fn is_in_use(made: &Made, plan: &Forgetting) -> bool {
    made.is_open() && (plan.waits_for.is_some() || made.under_way.is_some() || !made.is_gone())
}

/// The rows that stay, and that are called by one of the plan's names.
fn names_in_use(plan: &Forgetting, rows: &[LiveRow]) -> Needs {
    let mut needs = Needs::new();
    for LiveRow { id, name, seen } in rows {
        let goes = seen.conversation().is_some_and(|id| plan.conversations.contains(id));
        let is_named = [name, &seen.pane.name, &seen.pane.label].map(|it| plan.names.are_in(it));
        if !goes && is_named.contains(&true) {
            let words = format!("the name of the session {name}, until that ends");
            needs.insert(Need::Session(id.clone()), vec![words]);
        }
    }
    needs
}
