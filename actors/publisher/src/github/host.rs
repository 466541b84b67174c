//! Keeping up with one GitHub host.

use std::path::Path;
use std::time::{Duration, Instant};

use holdfast_forge::facts::Subject;
use holdfast_forge::github::{GitHub, Rejected};
use holdfast_forge::schedule::{Pace, Schedule, Wanted};
use holdfast_forge::token;
use jiff::Timestamp;
use tokio::sync::watch;

use super::cache::Cache;
use crate::github_view::{GitHubView, HostView};

/// How soon a `gh auth login`, `switch` or `logout` is noticed.
const TOKEN_LIFE: Duration = Duration::from_secs(600);
/// More than there are places to find one.
const MAX_REJECTED_TOKENS: usize = 8;

pub struct Host {
    name: String,
    github: GitHub,
    is_configured: bool,
    is_enabled: bool,
    cache: Cache,
    schedule: Schedule,
    view: watch::Sender<GitHubView>,
    /// Why the last answer kept a pull request from the token.
    refusal: Option<String>,
}

impl Host {
    pub fn open(
        name: &str,
        settings: &holdfast_config::GitHub,
        folder: &Path,
        is_due: bool,
        view: watch::Sender<GitHubView>,
    ) -> Option<Host> {
        let github = holdfast_forge::api_of(name, settings)
            .inspect_err(|error| tracing::warn!("no titles: the address of {name} is {error}"))
            .ok()?;
        let is_configured = settings.host() == name;
        let file = if is_configured {
            "github-titles.json".to_owned()
        } else {
            format!("github-titles.{name}.json")
        };
        let (cache, mut schedule) = Cache::open(folder.join(file), &github.site);
        if is_due {
            schedule.owe_all();
        }
        let host = Host {
            name: name.to_owned(),
            github,
            is_configured,
            is_enabled: settings.enabled,
            cache,
            schedule,
            view,
            refusal: None,
        };
        host.share();
        Some(host)
    }

    fn share(&self) {
        let site = Some(self.github.site.clone()).filter(|_| self.is_configured);
        let now = HostView {
            site,
            facts: self.schedule.all_facts(),
            refusal: self.refusal.clone(),
            quiet_until: self.schedule.quiet_until(),
        };
        self.view.send_if_modified(|view| {
            view.hosts.insert(self.name.clone(), now.clone()) != Some(now)
        });
    }

    pub async fn run(mut self, mut changes: watch::Receiver<Wanted>) {
        let (mut token, mut sought, mut rejected) = (None, None::<Instant>, Vec::new());
        loop {
            let (mut wanted, now) =
                (changes.borrow_and_update().clone(), Timestamp::now().as_second());
            if wanted.is_empty() && self.refusal.take().is_some() {
                self.share();
            }
            let is_token_due = sought.is_none_or(|at| at.elapsed() > TOKEN_LIFE);
            let is_anonymous = token.is_none() && !is_token_due;
            let needs_token =
                |subject: &Subject| !self.is_configured || !matches!(subject, Subject::Pr(_));
            let has_unasked =
                is_anonymous && wanted.extract_if(.., |it, _| needs_token(it)).count() > 0;
            let token_due = has_unasked.then_some(now + TOKEN_LIFE.as_secs() as i64);
            let next = self.schedule.next(&wanted, now).into_iter().chain(token_due).min();
            let next = next.filter(|_| self.is_enabled);
            if next.is_none_or(|next| next > now) {
                let pause = Duration::from_secs(next.unwrap_or(now).abs_diff(now));
                tokio::select! {
                    () = tokio::time::sleep(pause), if next.is_some() => continue,
                    changed = changes.changed() => if changed.is_ok() { continue } else { return },
                }
            }
            if is_token_due {
                let found = token::find(&self.name, self.is_configured, &rejected).await;
                // A new token may see what could not be seen before.
                if sought.is_some() && found.is_some() && found != token {
                    self.schedule.owe_all();
                }
                (token, sought) = (found, Some(Instant::now()));
                continue;
            }
            let pace = if token.is_some() { Pace::GRAPHQL } else { Pace::ANONYMOUS };
            let batch = self.schedule.take(&wanted, pace, now);
            self.cache.save(&self.schedule);
            match self.github.ask(&batch, token.as_deref()).await {
                Ok(outcome) => {
                    self.refusal = outcome.refusal.clone();
                    self.schedule.record(batch, outcome, Timestamp::now().as_second());
                    self.cache.save(&self.schedule);
                    self.share();
                }
                Err(Rejected) => {
                    tracing::warn!("{} rejected a token, which is not used again", self.name);
                    rejected.splice(..0, token.take());
                    rejected.truncate(MAX_REJECTED_TOKENS);
                    sought = None;
                }
            }
        }
    }
}
