//! The clients that follow the board, and what each of them sees of a change.

use std::collections::HashMap;

use holdfast_protocol::board::{Board, Change};
use holdfast_runtime::link::{Broadcast, Responder};
use holdfast_wire::publisher::{Reply, Request};

use crate::state::{Published, View};

#[derive(Default)]
pub struct Subscribers(Vec<(Responder<Request>, View)>);

impl Subscribers {
    pub fn add(&mut self, mut responder: Responder<Request>, view: View, board: Board) {
        self.0.retain(|(responder, _)| responder.is_connected());
        if responder.push([Reply::State(board)]) {
            self.0.push((responder, view));
        }
    }

    pub fn tell(&mut self, published: &[Published]) {
        let mut by_view: HashMap<_, Broadcast> = HashMap::new();
        self.0.retain_mut(|(responder, view)| {
            let replies = published.iter().filter_map(|one| {
                Some(Reply::Changed { revision: one.revision, change: as_seen(one, *view)? })
            });
            responder.push_shared(by_view.entry((view.all, view.history)).or_default(), replies)
        });
    }
}

/// To a client that lists no plain panes, a pane whose agent exits is a row that leaves.
fn as_seen(published: &Published, view: View) -> Option<Change> {
    match &published.change {
        Change::Session { session } if !view.lists(session) => {
            published.was_listed.then(|| Change::Removed { id: session.id.clone() })
        }
        Change::Session { session } => Some(Change::Session { session: view.of(session).into() }),
        Change::Removed { .. } if !view.all && !published.was_listed => None,
        change => Some(change.clone()),
    }
}
