//! Which host a pull request is on, when the model or the user names only its repository.

use holdfast_protocol::prs::{PrKey, Reference, Repo};

use crate::answer::mentions;
use crate::ledger::{Record, Update};
use crate::scope::Situation;

/// The pull requests whose addresses are in a text, the last first.
fn addresses(text: &str) -> Vec<(PrKey, bool)> {
    let words =
        text.rsplit(|c: char| c.is_whitespace() || !c.is_ascii() || "()<>[]\"'`,;*|".contains(c));
    let addressed = |word: &str| {
        let reference: Reference = word.trim_end_matches(['.', ':']).parse().ok()?;
        let key = reference.key()?;
        Some((PrKey { repo: key.repo.on(reference.host()?), ..key }, reference.is_merge_request()))
    };
    words.filter(|word| word.contains('/')).filter_map(addressed).collect()
}

impl Situation {
    /// The remotes, each with a host. An address for ssh lacks the configured host's port.
    pub(crate) fn hosted_remotes(&self) -> Vec<Repo> {
        let is_usual =
            |repo: &Repo| repo.host().is_none_or(|host| self.host.split(':').next() == Some(host));
        let hosted = |repo: &Repo| if is_usual(repo) { repo.on(&self.host) } else { repo.clone() };
        self.remotes.iter().map(hosted).collect()
    }
}

/// `host/path`, without the host's port, since a model's answer cannot hold a colon.
fn with_host(repo: &Repo) -> String {
    match repo.host().and_then(|host| host.split(':').next()) {
        Some(host) => format!("{host}/{repo}"),
        None => repo.to_string(),
    }
}

/// How one prompt writes repositories: by their path, and with the host only where a path is on two.
pub(crate) struct Spelling(Vec<Repo>);

impl Spelling {
    pub fn new(situation: &Situation, recorded: impl Iterator<Item = Repo>) -> Spelling {
        let linked = situation.branch_pr.iter().chain(&situation.linked_prs);
        let linked = linked.flat_map(|url| addresses(url)).map(|(key, _)| key.repo);
        Spelling(situation.hosted_remotes().into_iter().chain(recorded).chain(linked).collect())
    }

    pub fn repo(&self, repo: &Repo) -> String {
        let is_twin = |other: &Repo| other.as_str() == repo.as_str() && other != repo;
        if self.0.iter().any(is_twin) { with_host(repo) } else { repo.to_string() }
    }

    /// The pull request at this address, such as `acme/api#12`.
    pub fn pr(&self, url: &str) -> String {
        match addresses(url).first() {
            Some((key, true)) => format!("{}!{}", self.repo(&key.repo), key.number),
            Some((key, false)) => format!("{}#{}", self.repo(&key.repo), key.number),
            None => url.to_owned(),
        }
    }
}

/// Gives a model's update its host, or `None` if its repository is one that the model made up.
/// `fresh` and `earlier` are the lower-case text that the model was sent.
pub fn place(
    mut update: Update,
    records: &[Record],
    situation: &Situation,
    fresh: &str,
    earlier: &str,
) -> Option<Update> {
    let (said, number) = (update.key.repo.as_str().to_owned(), update.key.number);
    let is_named = |repo: &Repo| repo.as_str() == said || with_host(repo) == said;
    let linked = situation.branch_pr.iter().chain(&situation.linked_prs);
    let facts = linked.fold(earlier.to_owned(), |all, url| all + "\n" + url);
    let (new, old) = (addresses(fresh), addresses(&facts));
    let address = |Record { said, .. }: &Record| (said.key.clone(), said.is_merge_request);
    let recorded: Vec<_> = records.iter().map(address).collect();
    let both = recorded.iter().filter(|(key, _)| new.iter().any(|(other, _)| other == key));
    let mut known =
        both.chain(&new).chain(&recorded).chain(&old).filter(|(key, _)| is_named(&key.repo));
    let same = known.clone().find(|(key, _)| key.number == number);
    let is_mentioned = || [fresh, earlier].iter().any(|text| mentions(text, &update.key.repo));
    let found = same
        .map(|(key, _)| key.repo.clone())
        .or_else(|| situation.hosted_remotes().into_iter().find(is_named))
        .or_else(|| Some(known.clone().next()?.0.repo.clone()))
        .or_else(|| is_mentioned().then(|| update.key.repo.on(&situation.host)))?;
    let is_marked = found.host() != Some(&situation.host) && fresh.contains(&format!("!{number}"));
    update.is_merge_request =
        is_marked || known.any(|(key, is_merge_request)| key.repo == found && *is_merge_request);
    update.key.repo = found;
    Some(update)
}
