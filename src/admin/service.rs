//! `holdfast service`: starting, stopping and looking at the service itself.

use anyhow::{Context, bail};
use holdfast_config::Settings;
use holdfast_protocol::Role;
use serde_json::json;

use super::status::Status;
use super::variables::Variables;
use super::{lifecycle, logout, logs};
use crate::client::manager::Manager;
use crate::client::service::{OLDER_SERVICE, Service};
use crate::client::{linger, service};
use crate::output;
use crate::output::Output;

/// Start, stop, install or inspect the background service
#[derive(clap::Args)]
#[command(after_help = "Example:\n  holdfast service status")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Start the service, and wait until every role is up
    #[command(after_help = "Example:\n  holdfast service start")]
    Start,
    /// Stop the service; held sessions stay alive
    #[command(after_help = "Example:\n  holdfast service stop")]
    Stop {
        /// End the held sessions too
        #[arg(long)]
        all: bool,
    },
    /// Replace each role with this program, one by one; held sessions carry on
    #[command(after_help = "Example:\n  holdfast service restart")]
    Restart,
    /// Read config.toml again now, and say what is wrong with it; starts nothing
    #[command(after_help = "Example:\n  holdfast service reload")]
    Reload,
    /// Say how each role is doing; starts nothing
    #[command(after_help = "Example:\n  holdfast service status --json")]
    Status,
    /// Run the service in the foreground; SIGTERM stops it, and SIGHUP reloads the settings
    #[command(after_help = "Example:\n  holdfast service run")]
    Run,
    /// Have systemd or launchd start the service at login, and again if it dies
    #[command(after_help = "Example:\n  holdfast service install")]
    Install {
        /// Only print the file that would be installed
        #[arg(long, value_name = "MANAGER")]
        print: Option<Option<Manager>>,
    },
    /// Undo install; what runs is left running
    #[command(after_help = "Example:\n  holdfast service uninstall")]
    Uninstall,
    /// Print the roles' logs in order of time; starts nothing
    #[command(after_help = "Example:\n  holdfast service logs watcher --follow")]
    Logs {
        /// Only this role's
        #[arg(value_parser = role)]
        role: Option<Role>,
        /// How many of the last lines
        #[arg(short = 'n', long, default_value_t = 100)]
        lines: usize,
        /// Keep printing what is added
        #[arg(short, long)]
        follow: bool,
    },
}

fn role(name: &str) -> Result<Role, String> {
    let names: Vec<_> = service::all_roles().map(Role::name).collect();
    let found = service::all_roles().find(|role| role.name() == name);
    found.ok_or_else(|| format!("the roles are {}", names.join(", ")))
}

impl Args {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        match self.command {
            Command::Start => lifecycle::start(service)?,
            Command::Stop { all } => {
                let was_running = service.is_running();
                lifecycle::stop(service, all)?;
                let status = Status::of(service);
                let done = match (all, was_running) {
                    (true, _) => "Stopped the service, and ended any held sessions.\n",
                    (false, true) => "Stopped the service.\n",
                    (false, false) => "",
                };
                return output.report(&status, || format!("{done}{}", status.text()));
            }
            Command::Restart => {
                if let Some(other) = Manager::here().other_program(&service.home) {
                    bail!(
                        "the installed service starts {}, and not this program; \
                         `holdfast service install` changes that and restarts it",
                        other.display()
                    );
                }
                lifecycle::restart(service)?;
            }
            Command::Reload => {
                let roles: Vec<_> =
                    lifecycle::reload(service)?.into_iter().map(Role::name).collect();
                return output.report(&json!({ "reloaded": roles }), || match roles.len() {
                    0 => "The settings are valid. The service is not running.".to_owned(),
                    _ => "The settings were reloaded.".to_owned(),
                });
            }
            Command::Status => {
                match Settings::load(service.home.config_file()) {
                    Ok(settings) => settings.warnings.iter().for_each(|line| output::note(line)),
                    Err(error) => output::note(&error.to_string()),
                }
                if service.has_older_roles() {
                    output::note(OLDER_SERVICE);
                }
            }
            Command::Run => {
                service.prepare()?;
                return holdfast_supervisor::run(&service.home);
            }
            Command::Install { print: Some(manager) } => {
                let text = manager.unwrap_or(Manager::here()).text(&service.home)?;
                return output::print(text.trim_end());
            }
            Command::Install { print: None } => return install(service, output),
            Command::Uninstall => {
                let removed = Manager::here().uninstall(service)?;
                return output.report(&json!({ "removed": removed }), || match &removed {
                    Some(file) => format!("Removed {}.", file.display()),
                    None => "The service is not installed.".to_owned(),
                });
            }
            Command::Logs { role, lines, follow } => {
                return logs::print(&service.home, role, lines, follow, output);
            }
        }
        let status = Status::of(service);
        output.report(&status, || status.text())
    }
}

/// Without it, the unit would end held sessions at a logout that they survive with no unit.
fn ensure_lingering() -> anyhow::Result<()> {
    if linger::is_on() == Some(false) {
        linger::turn_on().with_context(|| {
            let user = std::env::var("USER").unwrap_or_else(|_| "$USER".to_owned());
            format!(
                "nothing was installed, because systemd would end every held session at your last \
                 logout. Run `sudo loginctl enable-linger {user}`, and install again"
            )
        })?;
        output::note(
            "turned lingering on for your user, so that the service starts at boot and outlives \
             your logins. `loginctl disable-linger` turns it off",
        );
    }
    Ok(())
}

fn install(service: &Service, output: Output) -> anyhow::Result<()> {
    service.prepare()?;
    Manager::here().check_install(&service.home)?;
    if Manager::here() == Manager::Systemd {
        ensure_lingering()?;
    }
    let file = Manager::here().write(&service.home)?;
    let enabled = Manager::here().enable();
    match &enabled {
        // The manager starts the next supervisor, which takes over from one that runs.
        Ok(()) => {
            Manager::here().unload(service)?;
            lifecycle::restart(service)?;
        }
        Err(error) => output::note(&format!("it is not enabled yet: {error:#}")),
    }
    let withheld = Variables::of_this_process().withheld;
    if !withheld.is_empty() {
        output::note(&format!(
            "no secret goes in the file, so it lacks {}. The provider `claude-cli` sends nothing \
             until the service has that: use `{}`, then `holdfast service restart`",
            withheld.join(" and "),
            Manager::here().how_to_add_secrets()
        ));
    }
    for risk in logout::risks(&service.home) {
        output::note(&format!("{}; {}", risk.cause, risk.remedy));
    }
    let report = json!({ "file": file, "enabled": enabled.is_ok() });
    output.report(&report, || match enabled {
        Ok(()) => format!("Installed {}.", file.display()),
        Err(_) => format!("Wrote {}, but nothing starts it yet.", file.display()),
    })
}
