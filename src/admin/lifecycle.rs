//! Starting, stopping and renewing the whole service without ending a held session.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use holdfast_config::Settings;
use holdfast_os::ProcessId;
use holdfast_protocol::hello::Channel;
use holdfast_protocol::{Client, Role};
use holdfast_runtime::{launch, lock};
use holdfast_wire::supervisor::{Reply, Request, RoleState, RoleStatus};
use holdfast_wire::{control, holder};
use rustix::process::Signal;

use super::status::Status;
use crate::client::service::{RETRY_PERIOD, START_TIMEOUT, Service, comes_true, kept_roles};
use crate::output;

/// How long a process has between SIGTERM and SIGKILL. The supervisor stops every role meanwhile.
const STOP_GRACE: Duration = Duration::from_secs(15);

/// Starts the service, and waits until every role is up.
pub fn start(service: &Service) -> anyhow::Result<()> {
    service.start()?;
    wait_for_roles(service, |role| role.state != RoleState::Up)
}

/// Stops the supervisor, which stops the roles, and then any role that had no supervisor.
pub fn stop(service: &Service, all: bool) -> anyhow::Result<()> {
    if !all {
        secure_spares(service)?;
    }
    for role in [Role::Supervisor].into_iter().chain(kept_roles().rev()) {
        if let Some(process) = lock::holder(&service.home, role)
            && (role != Role::Holder || all || holds_nothing(service))
            && !end(process, Signal::TERM)
            && !end(process, Signal::KILL)
        {
            bail!("the {role} (pid {}) does not stop", process.pid);
        }
    }
    Ok(())
}

/// Replaces each process with one of this program, one at a time, and stops at the first that
/// does not come up. The holder or the supervisor has every session all the while.
pub fn restart(service: &Service) -> anyhow::Result<()> {
    // The settings are checked first, so that a service which could not start again is not stopped.
    Settings::load(service.home.config_file())?;
    secure_spares(service)?;
    let running = |role| Some((role, lock::holder(&service.home, role)?));
    let old: Vec<_> = kept_roles().filter_map(running).collect();
    // The supervisor is killed, which leaves the roles to its successor. A request to stop would stop them too.
    if let Some(supervisor) = lock::holder(&service.home, Role::Supervisor)
        && !end(supervisor, Signal::KILL)
    {
        bail!("the supervisor (pid {}) does not stop", supervisor.pid);
    }
    let renewed = service.start().and_then(|()| {
        old.into_iter().try_for_each(|(role, process)| renew(service, role, process))?;
        start(service)
    });
    renewed.context("the restart stopped halfway, and held sessions are kept")
}

/// Has each running role read the settings again, and returns those that did. Starts nothing.
pub fn reload(service: &Service) -> anyhow::Result<Vec<Role>> {
    let settings = Settings::load(service.home.config_file())
        .map_err(|error| anyhow::anyhow!("{error}; the earlier settings stay in force"))?;
    settings.warnings.iter().for_each(|warning| output::note(warning));
    let is_running = |role: &Role| lock::holder(&service.home, *role).is_some();
    let reload = |role| {
        let deadline = Instant::now() + START_TIMEOUT;
        loop {
            let answer = Client::open(&service.home, role, Channel::Control)
                .and_then(|mut client| client.call(&control::Request::Reload));
            if answer.is_ok() || Instant::now() > deadline {
                return answer.map(|_| role).with_context(|| format!("the {role} did not reload"));
            }
            sleep(RETRY_PERIOD);
        }
    };
    kept_roles().filter(is_running).map(reload).collect()
}

fn renew(service: &Service, role: Role, old: ProcessId) -> anyhow::Result<()> {
    if !old.is_gone() {
        service.ask_once(Role::Supervisor, &Request::Renew { role: role.to_string() })?;
    }
    wait_for_roles(service, |status| {
        status.name == role.name() && (status.state != RoleState::Up || status.pid == Some(old.pid))
    })
}

fn wait_for_roles(service: &Service, is_late: impl Fn(&RoleStatus) -> bool) -> anyhow::Result<()> {
    let deadline = Instant::now() + START_TIMEOUT;
    while let Some(late) = Status::of(service).roles.into_iter().find(&is_late) {
        if Instant::now() > deadline {
            let cause = late.last_error.as_deref().unwrap_or("it has not answered yet");
            bail!("the {} is not up: {cause}", late.name);
        }
        sleep(RETRY_PERIOD);
    }
    Ok(())
}

/// While no holder runs, the supervisor's spares may be all that is left of the sessions. It may
/// go only once a holder has them; ours may start where the supervisor's own does not.
fn secure_spares(service: &Service) -> anyhow::Result<()> {
    let sole_copies = || match service.probe(Role::Supervisor, &Request::Status) {
        Ok(Reply::Status { sole_copies, .. }) => sole_copies,
        _ => 0,
    };
    if let Some(supervisor) = lock::holder(&service.home, Role::Supervisor) {
        supervisor.signal(Signal::CONT);
    }
    if sole_copies() > 0 && lock::holder(&service.home, Role::Holder).is_none() {
        let mut holder = launch::command(Role::Holder)?.spawn().context("cannot start a holder")?;
        std::thread::spawn(move || holder.wait());
    }
    let deadline = Instant::now() + START_TIMEOUT;
    while let count @ 1.. = sole_copies() {
        if Instant::now() > deadline {
            bail!(
                "no holder starts, and the supervisor has the only copy of {count} held sessions, so it \
                 stays. `holdfast service status` says why; `holdfast service stop --all` would end them"
            );
        }
        sleep(RETRY_PERIOD);
    }
    Ok(())
}

fn holds_nothing(service: &Service) -> bool {
    let listed = service.probe(Role::Holder, &holder::Request::List);
    matches!(listed, Ok(holder::Reply::Sessions { sessions }) if sessions.is_empty())
}

fn end(process: ProcessId, signal: Signal) -> bool {
    process.signal(signal);
    process.signal(Signal::CONT);
    comes_true(STOP_GRACE, || process.is_gone())
}
