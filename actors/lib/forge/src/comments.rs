//! What people have written on a pull request, and whose words are passed on.

use serde_json::Value;

use crate::facts::nodes;
use crate::writers::Writers;

/// The fields of a pull request that list what was written. Each page's cursor is a variable.
pub const FIELDS: &str = "
    latestOpinionatedReviews(first: 20) { nodes {
      id state body url isMinimized viewerDidAuthor authorCanPushToRepository author { __typename login } } }
    reviewThreads(first: 50, after: $threads) {
      pageInfo { hasNextPage endCursor }
      nodes { isResolved isOutdated path line originalLine comments(last: 30) { nodes {
        id body url state isMinimized viewerDidAuthor author { __typename login }
        pullRequestReview { authorCanPushToRepository } } } } }
    reviews(first: 100, after: $reviews) {
      pageInfo { hasNextPage endCursor }
      nodes { id state body url isMinimized viewerDidAuthor authorCanPushToRepository author { __typename login } } }
    comments(first: 100, after: $comments) {
      pageInfo { hasNextPage endCursor }
      nodes { id body url isMinimized viewerDidAuthor authorAssociation author { __typename login } } }";

/// Where a comment stands, in the order in which they are passed on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    RequestForChanges,
    Thread,
    /// The body of a review that neither approves nor asks for changes.
    Review,
    Conversation,
}

pub struct Comment<'a> {
    pub place: Place,
    pub node: &'a Value,
    /// Null, unless it is in a thread.
    pub thread: &'a Value,
}

/// The comments that are open, from every page of one pull request.
pub fn open(pages: &[Value]) -> Vec<Comment<'_>> {
    let mut all = Vec::new();
    let mut add = |place, node, thread| all.push(Comment { place, node, thread });
    for review in pages.iter().take(1).flat_map(|pr| nodes(&pr["latestOpinionatedReviews"])) {
        if review["state"] == "CHANGES_REQUESTED" {
            add(Place::RequestForChanges, review, &Value::Null);
        }
    }
    for pr in pages {
        for thread in nodes(&pr["reviewThreads"]).filter(|thread| thread["isResolved"] == false) {
            nodes(&thread["comments"]).for_each(|comment| add(Place::Thread, comment, thread));
        }
        for review in nodes(&pr["reviews"]).filter(|review| review["state"] == "COMMENTED") {
            add(Place::Review, review, &Value::Null);
        }
        nodes(&pr["comments"]).for_each(|comment| add(Place::Conversation, comment, &Value::Null));
    }
    all.retain(|Comment { node, .. }| {
        let has_words = node["body"].as_str().is_some_and(|body| !body.trim().is_empty());
        has_words && node["state"] != "PENDING" && node["isMinimized"] != true
    });
    all.sort_by_key(|comment| comment.place);
    all
}

/// The login of an author who is no bot. A bot and a person can have the same one.
fn person(node: &Value) -> Option<&str> {
    node["author"]["login"].as_str().filter(|_| node["author"]["__typename"] != "Bot")
}

/// Who can push, as far as the pull request itself tells: its reviewers, and the repository's owner.
pub fn writers_in(pages: &[Value]) -> Writers {
    let mut writers = Writers::default();
    for node in pages.iter().flat_map(|pr| nodes(&pr["reviews"]).chain(nodes(&pr["comments"]))) {
        let is_owner = (node["authorAssociation"] == "OWNER").then_some(true);
        let can_push = is_owner.or(node["authorCanPushToRepository"].as_bool());
        writers.known.extend(person(node).map(str::to_owned).zip(can_push));
    }
    writers
}

/// The people in the conversation, latest first: those that GitHub links with the repository, and the
/// others. A member who keeps that private is shown as a contributor, or as nothing.
pub fn people<'a>(comments: &[Comment<'a>]) -> [Vec<&'a str>; 2] {
    let [mut associated, mut others] = [Vec::new(), Vec::new()];
    for comment in comments.iter().rev().filter(|comment| comment.place == Place::Conversation) {
        match comment.node["authorAssociation"].as_str() {
            Some("MEMBER" | "COLLABORATOR" | "CONTRIBUTOR") => {
                associated.extend(person(comment.node))
            }
            _ => others.extend(person(comment.node)),
        }
    }
    [associated, others]
}

impl Comment<'_> {
    /// Whether its author can push, or is one of the `bots` that the settings name.
    pub fn is_trusted(&self, writers: &Writers, bots: &[String]) -> bool {
        let Some(login) = self.node["author"]["login"].as_str() else { return false };
        if person(self.node).is_none() {
            return bots
                .iter()
                .any(|bot| bot.trim().trim_end_matches("[bot]").eq_ignore_ascii_case(login));
        }
        match self.place {
            Place::Conversation => writers.known.get(login) == Some(&true),
            Place::Thread => self.node["pullRequestReview"]["authorCanPushToRepository"] == true,
            Place::RequestForChanges | Place::Review => {
                self.node["authorCanPushToRepository"] == true
            }
        }
    }
}
