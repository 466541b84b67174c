//! What the publisher's actors tell each other.
//!
//! Each value has one writer and holds only its latest state, so a slow reader delays nobody and
//! an actor that restarts finds everything as it is now.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use holdfast_protocol::Failure;
use holdfast_protocol::session::{Session, SessionId, Warning};
use holdfast_runtime::link::Link;
use holdfast_wire::publisher::Request;
use tokio::sync::watch;

use crate::github_view::GitHubView;

pub type Rows = HashMap<SessionId, Arc<Session>>;

#[derive(Clone, Default)]
pub struct Shared {
    /// The published rows, from the state actor.
    pub rows: watch::Sender<Rows>,
    pub github: watch::Sender<GitHubView>,
    /// Each other machine, by its name.
    pub machines: watch::Sender<BTreeMap<String, MachineView>>,
    pub notification_warnings: watch::Sender<Vec<Warning>>,
}

/// Sets a shared value, and wakes its readers only if it has changed.
pub fn update<T: PartialEq>(shared: &watch::Sender<T>, value: T) {
    shared.send_if_modified(|old| std::mem::replace(old, value) != *old);
}

#[derive(Clone, Default)]
pub struct MachineView {
    pub rows: Rows,
    /// Why its rows are stale or missing.
    pub trouble: Option<Failure>,
    pub link: std::sync::Weak<Link<Request>>,
}
