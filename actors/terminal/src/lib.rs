//! The terminal role: held sessions, their screens and logs, and the snapshots that name them.
//!
//! It is an escrow app like any other, so its death ends no shell.

mod client;
mod display;
mod message;
mod scope;
mod session;
mod sessions;
mod shared_log;
mod snapshots;
mod spawn;

use holdfast_protocol::hello::Channel;
use holdfast_protocol::{Home, Role};
use holdfast_runtime::actor::Address;
use holdfast_runtime::link::Service;
use holdfast_runtime::role;
use tokio::net::UnixStream;

use self::message::Message;
use self::sessions::Sessions;

/// Runs the terminal role until it is told to stop.
pub fn run(home: &Home) -> anyhow::Result<()> {
    role::run(home, Role::Terminal, async |context| {
        let shared = context.clone();
        let build = move |address| Ok(Sessions::new(shared.clone(), address));
        context.tree.spawn("sessions", build).await.map(Terminal)
    })
}

#[derive(Clone)]
struct Terminal(Address<Message>);

impl Service for Terminal {
    async fn serve(self, channel: Channel, stream: UnixStream) {
        if channel != Channel::Attach {
            self.0.serve(channel, stream).await;
        } else if let Err(error) = client::serve(stream, self.0).await {
            tracing::debug!("a client left: {error:#}");
        }
    }
}
