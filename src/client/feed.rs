//! Following the board through restarts of the service.

use std::time::{Duration, Instant};

use holdfast_protocol::board::{Board, Change};
use holdfast_protocol::{Client, ClientError, Role};
use holdfast_wire::publisher::{Reply, Request};

use super::service::Service;

const RECONNECT_PERIOD: Duration = Duration::from_millis(50);

/// What a follower learns next.
pub enum Update {
    /// The whole board: at the start, and after every reconnection.
    State(Board),
    Changed {
        revision: u64,
        change: Change,
    },
    /// The connection broke. A `State` follows once the service is back.
    Lost,
}

/// An endless subscription. It starts the service once; one that the user stops stays stopped.
pub struct Feed {
    home: holdfast_protocol::Home,
    request: Request,
    client: Option<Client>,
    first: Option<Reply>,
}

impl Feed {
    pub fn open(service: &Service, all: bool) -> anyhow::Result<Feed> {
        Feed::subscribe(service, Request::Subscribe { all, history: false })
    }

    /// With removed pull requests too, for a view that can show them.
    pub fn with_history(service: &Service) -> anyhow::Result<Feed> {
        Feed::subscribe(service, Request::Subscribe { all: false, history: true })
    }

    /// The same, for a part of the service, which waits for the publisher and starts nothing.
    pub fn once_published(service: &Service) -> Feed {
        let request = Request::Subscribe { all: false, history: true };
        Feed { home: service.home.clone(), request, client: None, first: None }
    }

    fn subscribe(service: &Service, request: Request) -> anyhow::Result<Feed> {
        let (client, first) = service.ask(Role::Publisher, &request)?;
        Ok(Feed { home: service.home.clone(), request, client: Some(client), first: Some(first) })
    }

    /// The next update, or `None` if `deadline` comes first.
    pub fn next_before(&mut self, deadline: Option<Instant>) -> Option<Update> {
        loop {
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            if self.first.is_none() && left == Some(Duration::ZERO) {
                return None;
            }
            match self.receive(left) {
                Ok(Reply::State(board)) => return Some(Update::State(board)),
                Ok(Reply::Changed { revision, change }) => {
                    return Some(Update::Changed { revision, change });
                }
                Ok(_) => {}
                Err(_) if self.client.take().is_some() => return Some(Update::Lost),
                Err(_) => std::thread::sleep(RECONNECT_PERIOD),
            }
        }
    }

    fn receive(&mut self, timeout: Option<Duration>) -> Result<Reply, ClientError> {
        if let Some(first) = self.first.take() {
            return Ok(first);
        }
        if let Some(client) = &mut self.client {
            let _ = client.set_timeout(timeout);
            return client.next_reply::<Request>();
        }
        let mut client = Client::connect(&self.home, Role::Publisher)?;
        let _ = client.set_timeout(timeout);
        let state = client.call(&self.request)?;
        self.client = Some(client);
        Ok(state)
    }
}

impl Iterator for Feed {
    type Item = Update;

    fn next(&mut self) -> Option<Update> {
        self.next_before(None)
    }
}
