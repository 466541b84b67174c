//! Reading a pull request's details from GitHub, within a budget.

use holdfast_forge::details::Details;
use holdfast_forge::facts::Facts;
use holdfast_protocol::Failure;
use holdfast_protocol::prs::PrKey;

use super::{Courier, now};

/// The most points that details may cost in an hour unasked. The batches cost about as many.
const MAX_POINTS_PER_HOUR: usize = 100;
/// The pause after a failure, and between looks at a pull request with a check that may still fail.
const RETRY_SECONDS: i64 = 120;

impl Courier {
    pub(super) async fn fetch_within_budget(
        &mut self,
        key: &PrKey,
        url: &str,
        facts: &Facts,
    ) -> Option<Details> {
        self.spent.retain(|at| now() - at < 3600);
        let quiet_until =
            |host: &str| Some(self.shared.github.borrow().hosts.get(host)?.quiet_until);
        let host_quiet = key.repo.host().and_then(quiet_until);
        let is_spent = self.spent.len() >= MAX_POINTS_PER_HOUR;
        let room_at = self.spent.front().filter(|_| is_spent).map(|first| first + 3600);
        self.quiet_until = self.quiet_until.max(host_quiet.max(room_at).unwrap_or(0));
        (self.quiet_until <= now()).then_some(())?;
        let warn = |failure: &Failure| tracing::warn!("no feedback on {url}: {failure}");
        let fetched = self.fetch(key).await.inspect_err(warn).ok();
        let points = fetched.as_ref().map_or(1, |details| details.requests);
        self.spent.extend((0..points).map(|_| now()));
        let is_settled = fetched.as_ref().is_some_and(|details| {
            !details.is_incomplete && (!details.has_pending || facts.standing.troubles().is_empty())
        });
        let again_at = if is_settled { i64::MAX } else { now() + RETRY_SECONDS };
        self.read_for.insert(url.to_owned(), (facts.clone(), again_at));
        // The board would still show the older commit, and take the prompt for one that is out of date.
        fetched.filter(|details| details.head == facts.head)
    }

    pub(super) async fn fetch(&mut self, key: &PrKey) -> Result<Details, Failure> {
        let settings = self.settings.borrow().config.github.clone();
        if !settings.enabled {
            let message = "GitHub is turned off by `enabled = false` under [github]";
            return Err(Failure::failed(message));
        }
        let host = key.repo.host().unwrap_or_default();
        let token = holdfast_forge::token::find(host, host == settings.host(), &[]).await;
        let token = token.ok_or_else(|| {
            Failure::failed(format!(
                "feedback needs a GitHub token for {host}; run `gh auth login --hostname {host}`"
            ))
        })?;
        let github = holdfast_forge::api_of(host, &settings).map_err(Failure::failed)?;
        Details::fetch(&github, &token, key, &settings.bots).await.map_err(|trouble| {
            self.quiet_until =
                self.quiet_until.max(trouble.quiet_until.unwrap_or(0).min(now() + 3660));
            Failure::failed(trouble.message)
        })
    }
}
