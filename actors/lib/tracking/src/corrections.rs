//! Which record or summary item the user's words mean.

use holdfast_protocol::prs::{PrKey, Reference};
use holdfast_protocol::session::Summary;
use holdfast_protocol::{Failure, FailureKind};

use crate::ledger::Record;
use crate::scope::Situation;
use crate::summary;

/// A reference that lacks its repository or host means one of the records, or else of the git remotes.
pub(crate) fn resolve(
    reference: &Reference,
    records: &[Record],
    situation: &Situation,
) -> Result<PrKey, Failure> {
    let known = records.iter().map(|record| record.said.key.clone()).collect();
    let remotes = situation.hosted_remotes().into_iter();
    let of_remotes = remotes.map(|repo| PrKey { repo, number: reference.number }).collect();
    let host = reference.host().unwrap_or(&situation.host);
    let named = reference.key().map(|key| PrKey { repo: key.repo.on(host), ..key });
    for mut keys in [known, of_remotes, Vec::from_iter(named)] {
        keys.retain(|key| reference.matches(key));
        match &keys[..] {
            [] => {}
            [only] => return Ok(only.clone()),
            several => {
                let is_one_host = several.iter().all(|key| key.repo.host() == keys[0].repo.host());
                let name = |key: &PrKey| match is_one_host {
                    true => key.to_string(),
                    false => format!("{}/{key}", key.repo.host().unwrap_or_default()),
                };
                let names = several.iter().map(name).collect::<Vec<_>>().join(" or ");
                return Err(Failure::new(FailureKind::Ambiguous, format!("that could be {names}")));
            }
        }
    }
    let number = reference.number;
    let message = format!("no record or git remote says whose that is; write owner/name#{number}");
    Err(Failure::new(FailureKind::NotFound, message))
}

pub(crate) fn all_items(summary: &Summary) -> impl Iterator<Item = &str> {
    summary.items().chain([&summary.done, &summary.side, &summary.paused].map(String::as_str))
}

pub(crate) fn gone(item: &str) -> Failure {
    Failure::new(FailureKind::NotFound, format!("{item:?} is no longer in its summary"))
}

pub(crate) fn choose(
    wanted: &str,
    summary: &Summary,
    dismissed: &[String],
) -> Result<String, Failure> {
    let numbered =
        wanted.parse::<usize>().ok().map(|number| summary.items().nth(number.wrapping_sub(1)));
    let all = || all_items(summary);
    let gist = summary::gist(wanted);
    let exact = all().find(|item| summary::gist(item) == gist);
    let mut found: Vec<_> = match numbered.or(exact.map(Some)) {
        Some(item) => item.into_iter().collect(),
        // The whole text of a dismissed item never stands for a part of another.
        None if dismissed.iter().any(|item| summary::gist(item) == gist) => {
            return Err(gone(wanted));
        }
        None => all().filter(|item| summary::gist(item).contains(&gist)).collect(),
    };
    found.retain(|_| !gist.is_empty());
    match found[..] {
        [only] => Ok(only.to_owned()),
        [] => {
            Err(Failure::new(FailureKind::NotFound, format!("its summary has no item {wanted:?}")))
        }
        _ => Err(Failure::new(
            FailureKind::Ambiguous,
            format!("that could be:\n  {}", found.join("\n  ")),
        )),
    }
}
