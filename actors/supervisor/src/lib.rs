//! The supervisor: starts, pings, adopts and restarts the roles. It carries none of their data.

mod keeper;
mod manager;
mod requests;
mod scope;
mod spares;
mod watch;

use holdfast_config::Settings;
use holdfast_protocol::{Home, Role};
use holdfast_runtime::actor::{Address, Task};
use holdfast_runtime::link::Incoming;
use holdfast_runtime::role;
use holdfast_runtime::role::Context;
use holdfast_wire::supervisor::{Request, RoleStatus};

use self::keeper::Keeper;
use self::requests::{Requests, SupervisedRole};

/// Runs the supervisor until it is told to stop.
pub fn run(home: &Home) -> anyhow::Result<()> {
    role::run(home, Role::Supervisor, start)
}

async fn start(context: Context) -> anyhow::Result<Address<Incoming<Request>>> {
    // The spares live outside every actor, so that no panic closes them.
    let spares = spares::Spares::default();
    Task::spawn(spares.clone().keep_in_sync(context.home.clone())).detach();
    let mut kept = Vec::new();
    // The tree stops its actors in reverse, so each role stops before those that it relies on.
    for &role in Role::SUPERVISED.iter().chain(Role::OPTIONAL) {
        let (status, reader) = tokio::sync::watch::channel(RoleStatus {
            name: role.to_string(),
            ..RoleStatus::default()
        });
        let (shared, spares) = (context.clone(), spares.clone());
        let build =
            move |address| Ok(Keeper::new(&shared, role, spares.clone(), status.clone(), address));
        let keeper = context.tree.spawn(role.name(), build).await?;
        kept.push(SupervisedRole { role, keeper, status: reader });
    }
    let shared = context.clone();
    let build = move |_| {
        let remembering = remember_settings(shared.clone());
        Ok(Requests {
            settings: shared.settings.clone(),
            kept: kept.clone(),
            spares: spares.clone(),
            _remembering: remembering,
        })
    };
    let requests = context.tree.spawn("requests", build).await?;
    Task::spawn(manager::report_to_systemd(context.tree.clone())).detach();
    Ok(requests)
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
