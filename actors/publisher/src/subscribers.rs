//! The clients that follow the board, and what each of them sees of a change.

use holdfast_protocol::board::{Board, Change};
use holdfast_protocol::messages::publisher::{Reply, Request};
use holdfast_runtime::link::Responder;

use crate::state::Published;

#[derive(Default)]
pub struct Subscribers(Vec<Subscriber>);

struct Subscriber {
    responder: Responder<Request>,
    all: bool,
}

impl Subscribers {
    pub fn add(&mut self, mut responder: Responder<Request>, all: bool, board: Board) {
        self.0.retain(|subscriber| subscriber.responder.is_connected());
        if responder.push([Reply::State(board)]) {
            self.0.push(Subscriber { responder, all });
        }
    }

    pub fn tell(&mut self, published: &[Published]) {
        self.0.retain_mut(|Subscriber { responder, all }| {
            responder.push(published.iter().filter_map(|one| {
                Some(Reply::Changed { revision: one.revision, change: as_seen(one, *all)? })
            }))
        });
    }
}

/// To a client that lists no plain panes, a pane whose agent exits is a row that leaves.
fn as_seen(published: &Published, all: bool) -> Option<Change> {
    match &published.change {
        Change::Session { session } if !all && session.is_plain() => {
            published.was_listed.then(|| Change::Removed { id: session.id.clone() })
        }
        Change::Removed { .. } if !all && !published.was_listed => None,
        change => Some(change.clone()),
    }
}
