//! What is known from every host, and what that adds to a row.

use std::collections::BTreeMap;

use holdfast_forge::facts::{Facts, Subject};
use holdfast_forge::github::{self, MAX_NUMBER};
use holdfast_forge::schedule::Wanted;
use holdfast_protocol::prs::{BranchPr, PrKey, Repo};
use holdfast_protocol::session::{Session, Warning};
use holdfast_protocol::work::Git;

#[derive(Clone, Default, PartialEq)]
pub struct HostView {
    /// Where its pages are, if the settings say.
    pub site: Option<String>,
    pub facts: BTreeMap<Subject, Facts>,
    pub refusal: Option<String>,
    pub quiet_until: i64,
}

#[derive(Clone, Default, PartialEq)]
pub struct GitHubView {
    /// The configured host.
    pub usual_host: String,
    pub hosts: BTreeMap<String, HostView>,
}

impl GitHubView {
    pub fn warnings(&self) -> impl Iterator<Item = Warning> {
        self.hosts.values().filter_map(|host| Some(Warning::new("github", host.refusal.as_ref()?)))
    }

    pub fn facts(&self, key: &PrKey) -> Option<&Facts> {
        self.hosts.get(key.repo.host()?)?.facts.get(&Subject::of(key))
    }

    pub fn page(&self, key: &PrKey) -> String {
        let host = key.repo.host().unwrap_or(&self.usual_host);
        let site = self.hosts.get(host).and_then(|host| host.site.clone());
        github::page(&site.unwrap_or_else(|| format!("https://{host}")), key)
    }

    fn remotes(&self, git: &Git) -> Vec<Repo> {
        let remotes = git.remotes.iter().flat_map(|address| Repo::from_address(address));
        let remotes = remotes.filter(|repo| !repo.is_nested());
        // An address for ssh may lack the host, or its port.
        let is_usual = |repo: &Repo| {
            repo.host().is_none_or(|host| self.usual_host.split(':').next() == Some(host))
        };
        remotes.map(|repo| if is_usual(&repo) { repo.on(&self.usual_host) } else { repo }).collect()
    }

    /// What to look up for a checkout's branch, each with its host.
    fn lookups(&self, git: &Git) -> Vec<(String, Subject)> {
        let Some(local) = &git.branch else { return Vec::new() };
        let upstream = git.upstream.as_deref().unwrap_or_default();
        let number = upstream
            .strip_prefix("refs/pull/")
            .and_then(|rest| rest.strip_suffix("/head")?.parse::<u64>().ok()?.try_into().ok());
        // A branch that was made from the trunk follows it, and is pushed under its own name.
        let trunk = git.base.as_deref().map(|base| base.trim_start_matches("origin/"));
        let followed = upstream.strip_prefix("refs/heads/");
        let branch = followed.filter(|name| Some(*name) != trunk).unwrap_or(local);
        let lookup = |repo: Repo| {
            let subject = number.map_or_else(
                || Subject::Branch { repo: repo.on(""), branch: branch.to_owned() },
                |number| Subject::of(&PrKey { repo: repo.clone(), number }),
            );
            (repo.host().unwrap_or_default().to_owned(), subject)
        };
        self.remotes(git).into_iter().map(lookup).collect()
    }

    /// A stranger's fork may have a branch of the same name, so the head must be in a remote.
    fn branch_key(&self, git: &Git) -> Option<PrKey> {
        let remotes = self.remotes(git);
        self.lookups(git).into_iter().find_map(|(host, subject)| {
            let facts =
                self.hosts.get(&host)?.facts.get(&subject).filter(|facts| facts.state == "open")?;
            let key = match &subject {
                Subject::Pr(key) => key,
                Subject::Branch { .. } => {
                    &facts.prs.iter().find(|(_, head)| remotes.contains(&head.on(&host)))?.0
                }
            };
            Some(PrKey { repo: key.repo.on(&host), number: key.number })
        })
    }

    /// What to ask each host about. Another machine looks up its own, with its own token.
    pub fn wanted<'a>(&self, rows: impl Iterator<Item = &'a Session>) -> BTreeMap<String, Wanted> {
        let mut wanted = BTreeMap::<String, Wanted>::new();
        let mut want = |host: &str, subject: Subject, is_link: bool| {
            if !matches!(&subject, Subject::Pr(key) if u64::from(key.number) > MAX_NUMBER) {
                *wanted.entry(host.to_owned()).or_default().entry(subject).or_default() |= is_link;
            }
        };
        for row in rows.filter(|row| row.id.machine().is_none()) {
            let links = row.prs.iter().map(|pr| (pr, true));
            let records = links.chain(row.pr_history.iter().map(|pr| (pr, false)));
            let records = records
                .filter(|(pr, _)| !pr.url.contains("/merge_requests/"))
                .map(|(pr, is_link)| (pr.key(), is_link));
            let of_branch = row.git.as_ref().and_then(|git| self.branch_key(git));
            for (key, is_link) in records.chain(of_branch.map(|key| (key, true))) {
                want(key.repo.host().unwrap_or(&self.usual_host), Subject::of(&key), is_link);
            }
            for (host, subject) in row.git.iter().flat_map(|git| self.lookups(git)) {
                want(&host, subject, true);
            }
        }
        wanted
    }

    /// Puts what is known into a row of this machine.
    pub fn fill(&self, row: &mut Session) {
        if row.id.machine().is_some() {
            return;
        }
        let records = row.prs.iter_mut().chain(&mut row.pr_history);
        for pr in records.filter(|pr| !pr.url.contains("/merge_requests/")) {
            let facts = self.facts(&pr.key()).cloned().unwrap_or_default();
            [pr.title, pr.state] =
                [facts.title, facts.state].map(|text| Some(text).filter(|text| !text.is_empty()));
            pr.url = self.page(&pr.key());
            pr.standing = facts.standing;
        }
        if let Some(git) = &mut row.git {
            git.pr = self.branch_key(git).and_then(|key| {
                let (facts, mut pr) =
                    (self.facts(&key).filter(|facts| facts.state == "open")?, BranchPr::default());
                (pr.repo, pr.number, pr.host) =
                    (key.repo.to_string(), key.number.into(), key.repo.host()?.to_owned());
                (pr.title, pr.url, pr.standing) =
                    (facts.title.clone(), self.page(&key), facts.standing);
                Some(pr)
            });
        }
    }
}
