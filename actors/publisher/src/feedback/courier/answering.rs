//! `holdfast pr feedback`: the feedback on the pull request that the user names.

use std::collections::BTreeSet;

use holdfast_forge::details;
use holdfast_protocol::operations::FeedbackSent;
use holdfast_protocol::prs::{PrKey, Reference};
use holdfast_protocol::{Failure, FailureKind};

use super::Courier;

impl Courier {
    pub async fn answer(&mut self, text: &str, send: bool) -> Result<FeedbackSent, Failure> {
        let invalid = |error| Failure::new(FailureKind::Usage, format!("{text:?}: {error}"));
        let reference = text.parse::<Reference>().map_err(invalid)?;
        let key = self.resolve(&reference)?;
        let url = self.shared.github.borrow().page(&key);
        let details = self.fetch(&key).await?;
        let (mut feedback, _) = details::feedback(&url, &details.items);
        feedback.withheld = details.withheld;
        feedback.checks_hidden = details.checks_hidden.clone();
        let mut prompt = None;
        if send && !details.items.is_empty() {
            let rows = self.active().remove(&key).unwrap_or_default();
            let [row] = &rows[..] else {
                let message = format!("no single session is active on {key}");
                return Err(Failure::new(FailureKind::Ambiguous, message));
            };
            prompt = self.follow(&url).await?.filter(|waiting| !waiting.state.is_finished());
            if prompt.is_none() {
                let account = self.ledger.get(&url);
                prompt = self.send(&url, account, row, (&details, &details.items), None).await?;
            }
        }
        Ok(FeedbackSent { feedback, prompt })
    }

    fn resolve(&self, reference: &Reference) -> Result<PrKey, Failure> {
        let rows = self.shared.rows.borrow();
        let records =
            rows.values().flat_map(|row| &row.prs).filter(|pr| reference.matches(&pr.key()));
        if reference.is_merge_request()
            || records.clone().any(|pr| pr.url.contains("/merge_requests/"))
        {
            return Err(Failure::failed("feedback comes from GitHub only"));
        }
        let branches = rows.values().filter_map(|row| row.branch_pr()?.key());
        let branches = branches.filter(|key| reference.matches(key));
        let keys: BTreeSet<_> = records.map(|pr| pr.key()).chain(branches).collect();
        let github = self.shared.github.borrow();
        let named = reference.key().map(|key| PrKey {
            repo: key.repo.on(reference.host().unwrap_or(&github.usual_host)),
            ..key
        });
        if keys.len() > 1 {
            let pages: Vec<_> = keys.iter().map(|key| github.page(key)).collect();
            let message = format!("that could be {}", pages.join(" or "));
            return Err(Failure::new(FailureKind::Ambiguous, message));
        }
        let message = format!("no session has that; write owner/name#{}", reference.number);
        keys.into_iter().next().or(named).ok_or(Failure::new(FailureKind::NotFound, message))
    }
}
