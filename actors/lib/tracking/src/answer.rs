//! Checking the pull request half of a model's answer.

use holdfast_protocol::prs::{PrKey, Repo};
use serde_json::Value;

use crate::ledger::Update;

/// A model that gives more updates is listing what it saw, not judging it. One that gives this many is
/// asked again about the same evidence.
pub const MAX_UPDATES: usize = 8;

/// Why no update of an answer can be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unusable {
    #[error("the model's answer has no list of pr_updates")]
    Malformed,
    #[error("the model gave more than {MAX_UPDATES} updates")]
    TooMany,
}

fn key(item: &Value) -> Option<PrKey> {
    Some(PrKey {
        repo: Repo::nested(item["repo"].as_str()?).ok()?,
        number: item["number"].as_u64()?.try_into().ok()?,
    })
}

fn update(item: &Value) -> Option<Update> {
    let (status, context) =
        (item["status"].as_str()?.parse().ok()?, item["context"].as_str()?.parse().ok()?);
    Some(Update { key: key(item)?, status, context, is_merge_request: false })
}

/// The valid updates. An invalid item is dropped, and so are all updates to a key if they disagree.
pub fn updates(answer: &Value) -> Result<Vec<Update>, Unusable> {
    let items = answer["pr_updates"].as_array().ok_or(Unusable::Malformed)?;
    if items.len() > MAX_UPDATES {
        return Err(Unusable::TooMany);
    }
    // An invalid item counts as disagreeing with others of its key, since it may be the model's final verdict.
    let is_agreed = |one: &Update| {
        let mut same_key = items.iter().filter(|item| key(item).as_ref() == Some(&one.key));
        same_key.all(|item| update(item).as_ref() == Some(one))
    };
    Ok(items.iter().filter_map(update).filter(is_agreed).collect())
}

/// Whether lower-case `text` names this very repository, and not one that merely starts or ends so.
pub fn mentions(text: &str, repo: &Repo) -> bool {
    let continues = |character: char| character.is_ascii_alphanumeric() || "_-".contains(character);
    text.match_indices(repo.as_str()).any(|(at, found)| {
        let after = &text[at + found.len()..];
        let after = after.strip_prefix(".git").unwrap_or(after);
        !text[..at].ends_with(|c| continues(c) || c == '.')
            && !after.trim_start_matches('.').starts_with(continues)
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn item(repo: &str, number: Value, status: &str) -> Value {
        json!({"repo": repo, "number": number, "status": status, "context": "Review"})
    }

    #[test]
    fn bad_items_and_disagreements_cost_only_themselves() {
        let items = [
            item("Acme/API", json!(1), "active"),
            item("acme/api", json!(1), "done"),
            item("acme/api", json!(2), "done"),
            item("acme/api", json!("3"), "done"),
            item("acme/api", json!(4.5), "done"),
            item("acme/api", json!(1u64 << 53), "done"),
            item("acme/api", json!(6), "merged"),
            json!(null),
        ];
        let kept = updates(&json!({"pr_updates": items})).unwrap();
        assert_eq!(kept.iter().map(|one| one.key.to_string()).collect::<Vec<_>>(), ["acme/api#2"]);
        assert_eq!(updates(&json!({"pr_updates": vec![&items[2]; 9]})), Err(Unusable::TooMany));
        assert_eq!(updates(&json!([])), Err(Unusable::Malformed));
    }

    #[test]
    fn a_bad_item_still_contradicts_a_good_one_for_the_same_key() {
        let mut too_long = item("acme/api", json!(1), "removed");
        too_long["context"] = json!("x".repeat(241));
        let items = [item("acme/api", json!(1), "active"), too_long];
        assert_eq!(updates(&json!({"pr_updates": items})), Ok(Vec::new()));
    }

    #[test]
    fn a_repository_is_mentioned_only_by_its_whole_name() {
        let found = |text| mentions(text, &"acme/api".parse().unwrap());
        assert!(
            ["see acme/api.", "github.com/acme/api/pull/1", "host:acme/api.git", "acme/api#2"]
                .map(found)
                == [true; 4]
        );
        assert!(
            ["acme/api-v2", "not-acme/api", "acme/api.js", "acme api"].map(found) == [false; 4]
        );
    }
}
