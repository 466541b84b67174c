//! The publisher: holds the one published state, and serves it to every client.
//!
//! The state actor answers clients. GitHub, feedback, notifications and other machines each have an actor
//! too, so that a failure in one of them disconnects nobody.

mod feedback;
mod github;
mod github_view;
mod machines;
mod notifications;
mod publishing;
mod shared;
mod state;
mod subscribers;

use holdfast_protocol::{Home, Role};
use holdfast_runtime::actor::Mailbox;
use holdfast_runtime::role;

use crate::notifications::Notifications;
use crate::shared::Shared;

/// Runs the publisher until it is told to stop.
pub fn run(home: &Home) -> anyhow::Result<()> {
    role::run(home, Role::Publisher, async |context| {
        let shared = Shared::default();
        context.spawn("github", Default::default(), &shared, github::GitHubActor::new).await?;
        context.spawn("machines", Default::default(), &shared, machines::Machines::new).await?;
        context.spawn("notifications", Default::default(), &shared, Notifications::new).await?;
        let feedback = Mailbox::default();
        let parts = (shared.clone(), feedback.address());
        context.spawn("feedback", feedback, &shared, feedback::FeedbackActor::new).await?;
        context.spawn("state", Default::default(), &parts, publishing::Publisher::new).await
    })
}
