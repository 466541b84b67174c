//! `holdfast service`: starting, stopping and looking at the service itself.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::bail;
use holdfast_protocol::messages::holder;
use holdfast_protocol::messages::supervisor::{RoleState, RoleStatus};
use holdfast_protocol::{Client, Role};
use holdfast_runtime::config::Settings;
use holdfast_runtime::lock;
use holdfast_runtime::os::ProcessId;
use rustix::process::Signal;
use serde::Serialize;

use crate::output::{self, Output, PLAIN};
use crate::service::{RETRY_PERIOD, START_TIMEOUT, Service};

/// How long a process has between SIGTERM and SIGKILL. The supervisor stops every role meanwhile.
const STOP_GRACE: Duration = Duration::from_secs(15);

/// Start, stop or inspect the background service
#[derive(clap::Args)]
#[command(after_help = "Example:\n  holdfast service status")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Start it, and wait until every role is up
    #[command(after_help = "Example:\n  holdfast service start")]
    Start,
    /// Stop it; held sessions stay alive in escrow
    #[command(after_help = "Example:\n  holdfast service stop")]
    Stop {
        /// End the held sessions too
        #[arg(long)]
        all: bool,
    },
    /// Stop it and start it again
    #[command(after_help = "Example:\n  holdfast service restart")]
    Restart,
    /// Say how each role is doing; starts nothing
    #[command(after_help = "Example:\n  holdfast service status --json")]
    Status,
    /// Run it in the foreground
    #[command(after_help = "Example:\n  holdfast service run")]
    Run,
}

impl Args {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        match self.command {
            Command::Start => start(service)?,
            Command::Stop { all } => stop(service, all)?,
            Command::Restart => {
                // Settings that would keep it from starting must not stop it.
                Settings::load(service.home.config_file())?;
                stop(service, false)?;
                start(service)?;
            }
            Command::Status => match Settings::load(service.home.config_file()) {
                Ok(settings) => settings.warnings.iter().for_each(|warning| output::note(warning)),
                Err(error) => output::note(&error.to_string()),
            },
            Command::Run => {
                service.prepare()?;
                return holdfast_supervisor::run(&service.home);
            }
        }
        let status = Status::of(service);
        output.report(&status, || status.text())
    }
}

fn start(service: &Service) -> anyhow::Result<()> {
    service.start()?;
    let deadline = Instant::now() + START_TIMEOUT;
    loop {
        let roles = Status::of(service).roles;
        let Some(late) = roles.iter().find(|role| role.state != RoleState::Up) else {
            return Ok(());
        };
        if Instant::now() > deadline {
            let cause = late.last_error.as_deref().unwrap_or("it has not answered yet");
            bail!("the {} is not up: {cause}", late.name);
        }
        sleep(RETRY_PERIOD);
    }
}

/// Stops the supervisor, which stops the roles, and then any role that had no supervisor.
fn stop(service: &Service, all: bool) -> anyhow::Result<()> {
    for &role in [Role::Supervisor].iter().chain(Role::SUPERVISED.iter().rev()) {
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

fn holds_nothing(service: &Service) -> bool {
    let listed = Client::connect(&service.home, Role::Holder)
        .and_then(|mut holder| holder.call(&holder::Request::List));
    matches!(listed, Ok(holder::Reply::Sessions { sessions }) if sessions.is_empty())
}

fn end(process: ProcessId, signal: Signal) -> bool {
    process.signal(signal);
    process.signal(Signal::CONT);
    let deadline = Instant::now() + STOP_GRACE;
    while !process.is_gone() && Instant::now() < deadline {
        sleep(RETRY_PERIOD);
    }
    process.is_gone()
}

#[derive(Serialize)]
struct Status {
    running: bool,
    escrow_socket: String,
    roles: Vec<RoleStatus>,
}

impl Status {
    /// What the supervisor says or, if it cannot, what the roles' locks do.
    fn of(service: &Service) -> Status {
        let by_lock = |&role: &Role| {
            let pid = lock::holder(&service.home, role).map(|process| process.pid);
            let state = match pid {
                None => RoleState::Down,
                Some(_) if role == Role::Supervisor => RoleState::Starting,
                Some(_) => RoleState::Up,
            };
            RoleStatus { name: role.to_string(), pid, state, ..RoleStatus::default() }
        };
        let all = [Role::Supervisor].iter().chain(Role::SUPERVISED);
        let roles = service.roles().unwrap_or_else(|_| all.map(by_lock).collect());
        Status {
            running: service.is_running(),
            escrow_socket: service.home.escrow_socket().to_string_lossy().into_owned(),
            roles,
        }
    }

    fn text(&self) -> String {
        if self.roles.iter().all(|role| role.pid.is_none()) {
            return "The service is not running. Any command that needs it starts it.".to_owned();
        }
        if self.roles.iter().all(|role| role.pid.is_none() || role.name == Role::Holder.name()) {
            return "The service is not running. The holder keeps the held sessions alive; `service stop --all` ends them.".to_owned();
        }
        let row = |role: &RoleStatus| {
            let pid = role.pid.map(|pid| pid.to_string()).unwrap_or_default();
            let error =
                holdfast_protocol::text::line(role.last_error.as_deref().unwrap_or(""), 500);
            [role.name.clone(), role.state.to_string(), pid, role.restarts.to_string(), error]
                .map(|cell| (PLAIN, cell))
        };
        let headings = ["ROLE", "STATE", "PID", "RESTARTS", "LAST ERROR"];
        output::table(headings, self.roles.iter().map(row).collect())
    }
}
