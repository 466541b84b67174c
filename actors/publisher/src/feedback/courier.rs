//! Deciding what is new on each active pull request, and who is told.

mod answering;
mod fetching;
mod sending;

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use holdfast_config::{Forward, Settings};
use holdfast_forge::details::Item;
use holdfast_forge::facts::Facts;
use holdfast_protocol::prs::{BranchPr, PrKey, PrStatus};
use holdfast_protocol::session::{Session, SessionId};
use holdfast_protocol::{Failure, Obstacle};
use holdfast_runtime::link::Link;
use holdfast_runtime::role::Context;
use holdfast_wire::watcher::{PrNews, Request};
use jiff::Timestamp;
use tokio::sync::watch;

use super::ledger::{Ledger, MAX_UNATTENDED, user_request};
use crate::shared::Shared;

pub struct Courier {
    shared: Shared,
    settings: watch::Receiver<Arc<Settings>>,
    watcher: Link<Request>,
    ledger: Ledger,
    /// The facts for which each pull request's details were last read, and when to read them anyway.
    read_for: HashMap<String, (Facts, i64)>,
    /// When each point was spent, and until when nothing is to be asked.
    spent: VecDeque<i64>,
    quiet_until: i64,
    /// What the watcher has been told of each row's branch.
    branch_prs: HashMap<SessionId, String>,
}

fn now() -> i64 {
    Timestamp::now().as_second()
}

impl Courier {
    pub fn new(context: &Context, shared: &Shared, watcher: Link<Request>) -> Courier {
        Courier {
            shared: shared.clone(),
            settings: context.settings.clone(),
            watcher,
            ledger: Ledger::open(context.home.state().join("feedback.json")),
            read_for: HashMap::new(),
            spent: VecDeque::new(),
            quiet_until: 0,
            branch_prs: HashMap::new(),
        }
    }

    async fn call(&self, request: Request) -> Result<serde_json::Value, Failure> {
        self.watcher.call(request).await?.into_ran()
    }

    async fn tell(&self, row: &Session, news: PrNews) -> Result<(), Failure> {
        self.call(Request::Tell { id: row.id.clone(), news }).await.map(drop)
    }

    /// The rows, of any machine, that are active on each pull request.
    fn active(&self) -> BTreeMap<PrKey, Vec<Arc<Session>>> {
        let mut active = BTreeMap::<_, Vec<_>>::new();
        for row in self.shared.rows.borrow().values().filter(|row| row.identity.verified) {
            for pr in row.prs.iter().filter(|pr| pr.status == PrStatus::Active) {
                active.entry(pr.key()).or_default().push(row.clone());
            }
        }
        active
    }

    /// Looks at every active pull request. Says when to do so again even if nothing changes.
    pub async fn go_round(&mut self) -> Option<Duration> {
        self.tell_of_branches().await;
        let (active, mut has_failed) = (self.active(), false);
        let outgoing =
            self.ledger.accounts.iter().filter(|(_, account)| account.outgoing.is_some());
        for url in outgoing.map(|(url, _)| url.clone()).collect::<Vec<_>>() {
            has_failed |= self.follow(&url).await.is_err();
        }
        let urls: Vec<_> = active.keys().map(|key| self.shared.github.borrow().page(key)).collect();
        self.read_for.retain(|url, _| urls.contains(url));
        for ((key, rows), url) in active.iter().zip(&urls) {
            if let Err(failure) = self.consider(key, url, rows).await {
                tracing::warn!("no feedback on {url}: {failure}");
                has_failed = true;
            }
        }
        let times = self.read_for.values().map(|(_, at)| *at).chain([self.quiet_until]);
        let due = times.filter(|at| (now()..i64::MAX).contains(at));
        let next = due.chain(has_failed.then(|| now() + 2)).min()?;
        Some(Duration::from_secs(next.abs_diff(now()) + 1))
    }

    async fn tell_of_branches(&mut self) {
        let mut rows: Vec<_> = self.shared.rows.borrow().values().cloned().collect();
        rows.retain(|row| !row.stale && row.id.machine().is_none() && row.git.is_some());
        let mut told = std::mem::take(&mut self.branch_prs);
        for row in rows {
            let url = row.branch_pr().map(|pr| pr.url.clone());
            let news = PrNews::Branch { url: url.clone() };
            if told.remove(&row.id) == url || self.tell(&row, news).await.is_ok() {
                self.branch_prs.extend(url.map(|url| (row.id.clone(), url)));
            }
        }
    }

    async fn consider(
        &mut self,
        key: &PrKey,
        url: &str,
        rows: &[Arc<Session>],
    ) -> Result<(), Failure> {
        let Some(facts) = self.shared.github.borrow().facts(key).cloned() else { return Ok(()) };
        let (mut account, settings) =
            (self.ledger.get(url), self.settings.borrow().config.github.clone());
        let with_id = |words: &'static str| match words {
            // A request for changes outlasts the push that answers it, and is news only once.
            "changes requested" => (words, words.to_owned()),
            _ => (words, format!("{} {words}", facts.head)),
        };
        let troubles: Vec<_> = facts.standing.troubles().into_iter().map(with_id).collect();
        account.shown.retain(|id| {
            troubles.iter().any(|(_, open)| open == id)
                || id.starts_with(&facts.head) && id.ends_with("conflicts")
        });
        let is_on_branch =
            |row: &Session| row.branch_pr().and_then(BranchPr::key).as_ref() == Some(key);
        let is_ready = |row: &Session| {
            Obstacle::of_agent(row.status, &row.jobs).is_none()
                && !row.stale
                && row.id.machine().is_none()
                && row.queued == 0
        };
        let mut news = Vec::new();

        let forwards = settings.enabled && !settings.forward.is_empty() && facts.state == "open";
        if forwards
            && let [row] = rows
            && is_on_branch(row)
        {
            account.notice_user(row);
            self.ledger.put(url, &account, now()).map_err(Failure::failed)?;
            if !is_ready(row) || account.outgoing.is_some() {
                return Ok(());
            }
            let is_due =
                self.read_for.get(url).is_none_or(|(old, at)| *old != facts || *at <= now());
            let may_have_news =
                !troubles.is_empty() || settings.forward.contains(&Forward::Reviews);
            if is_due
                && may_have_news
                && let Some(details) = self.fetch_within_budget(key, url, &facts).await
            {
                let is_new = |item: &&Item| {
                    settings.forward.contains(&item.kind)
                        && !item.is_own
                        && !account.sent.contains(&item.id)
                };
                let items: Vec<_> = details.items.iter().filter(is_new).cloned().collect();
                if !items.is_empty() && account.unattended < MAX_UNATTENDED {
                    account.request = user_request(row);
                    let branch = row.git.as_ref().and_then(|git| git.branch.clone());
                    let is_sent =
                        |words: &str| items.iter().any(|item| item.kind == kind_of(words));
                    let sent = troubles.iter().filter(|(words, _)| is_sent(words));
                    account.shown.extend(sent.map(|(_, id)| id.clone()));
                    self.send(url, account, row, (&details, &items), branch).await?;
                    return Ok(());
                }
                news.extend((!items.is_empty()).then_some(
                    "more feedback, which is not sent again until you write to the session",
                ));
                account.sent.extend(items.into_iter().map(|item| item.id));
            }
        }

        // Those that can do something about it are told: the authors, if any is known.
        let has_author = rows.iter().any(|row| is_on_branch(row));
        let authors = rows.iter().filter(|row| is_on_branch(row) || !has_author);
        let ready: Vec<_> = authors.filter(|row| is_ready(row)).collect();
        let unshown = troubles.iter().filter(|(_, id)| !account.shown.contains(id));
        news.splice(..0, unshown.map(|(words, _)| *words));
        if !news.is_empty() && !ready.is_empty() {
            let text = format!("{key} at {:.7}: {}", facts.head, news.join(", "));
            for row in ready {
                self.tell(row, PrNews::Flag { text: text.clone() }).await?;
            }
            account.shown.extend(troubles.into_iter().map(|(_, id)| id));
        }
        self.ledger.put(url, &account, now()).map_err(Failure::failed)
    }
}

fn kind_of(trouble: &str) -> Forward {
    match trouble {
        "checks failing" => Forward::Checks,
        "conflicts" => Forward::Conflicts,
        _ => Forward::Reviews,
    }
}
