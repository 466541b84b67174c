//! The supervisor: starts, pings, adopts and restarts the roles. It carries none of their data.

mod keeper;
mod spares;
mod watch;

use holdfast_protocol::messages::supervisor::{Reply, Request, RoleState, RoleStatus};
use holdfast_protocol::{Failure, Home, Role};
use holdfast_runtime::actor::{Address, Task, Worker};
use holdfast_runtime::config::Settings;
use holdfast_runtime::link::Incoming;
use holdfast_runtime::role::{self, Context};
use keeper::Keeper;

/// Runs the supervisor until it is told to stop.
pub fn run(home: &Home) -> anyhow::Result<()> {
    role::run(home, Role::Supervisor, start)
}

async fn start(context: Context) -> anyhow::Result<Address<Incoming<Request>>> {
    // Outside every actor, so that no panic closes them.
    let spares = spares::Spares::default();
    tokio::spawn(spares.clone().keep_in_step(context.home.clone()));
    let mut statuses = Vec::new();
    // The tree stops its actors in reverse, so each role stops before those that it relies on.
    for &role in Role::SUPERVISED {
        let (status, reader) = tokio::sync::watch::channel(RoleStatus {
            name: role.to_string(),
            ..RoleStatus::default()
        });
        let (shared, spares) = (context.clone(), spares.clone());
        let build =
            move |address| Ok(Keeper::new(&shared, role, spares.clone(), status.clone(), address));
        context.tree.spawn(role.name(), build).await?;
        statuses.push(reader);
    }
    let shared = context.clone();
    let build = move |_| {
        Ok(Desk { statuses: statuses.clone(), _remembering: remember_settings(shared.clone()) })
    };
    context.tree.spawn("desk", build).await
}

/// Keeps a copy of the settings whenever they are good, for roles that start when they are not.
fn remember_settings(mut context: Context) -> Task {
    Task::spawn(async move {
        loop {
            match Settings::load(context.home.config_file()) {
                Ok(settings) => settings.remember(&context.home),
                Err(error) => tracing::warn!("{error}"),
            }
            if context.settings.changed().await.is_err() {
                return;
            }
        }
    })
}

/// Answers `service status`.
struct Desk {
    statuses: Vec<tokio::sync::watch::Receiver<RoleStatus>>,
    _remembering: Task,
}

impl Worker for Desk {
    type Message = Incoming<Request>;

    async fn handle(
        &mut self,
        Incoming { request, responder }: Self::Message,
    ) -> anyhow::Result<()> {
        responder.reply(match request {
            Request::Status => {
                let own = RoleStatus {
                    name: Role::Supervisor.to_string(),
                    pid: Some(std::process::id()),
                    state: RoleState::Up,
                    ..RoleStatus::default()
                };
                let roles = self.statuses.iter().map(|status| status.borrow().clone());
                Ok(Reply::Status { roles: [own].into_iter().chain(roles).collect() })
            }
            Request::Unknown => Err(Failure::unknown_request()),
        });
        Ok(())
    }
}
