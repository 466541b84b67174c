//! Installing the service with the system's service manager, and uninstalling it.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use holdfast_protocol::Home;

use super::lifecycle;
use super::unit::{RETIRED_UNIT, Unit};
use super::variables::Variables;
use crate::client::manager::{LaunchdDomain, Manager, SYSTEMD_UNIT, run};
use crate::client::service::Service;

/// `launchctl bootout` returns seconds before the agent can be loaded again.
const BOOTOUT_TIMEOUT: Duration = Duration::from_secs(20);
const BOOTOUT_CHECK_PERIOD: Duration = Duration::from_millis(100);

impl Manager {
    pub fn text(self, home: &Home) -> anyhow::Result<String> {
        let unit = Unit::of(home)?;
        match self {
            Manager::Systemd => unit.for_systemd(),
            Manager::Launchd => Ok(unit.for_launchd(LaunchdDomain::available())),
        }
    }

    /// The variables that route this shell's model calls, and that the installed unit does not name.
    pub fn missing_routes(self) -> Vec<String> {
        let text =
            self.file().ok().and_then(|file| fs::read_to_string(file).ok()).unwrap_or_default();
        let words: Vec<_> =
            text.split(|it: char| it != '_' && !it.is_ascii_alphanumeric()).collect();
        let Variables { routes, withheld, .. } = Variables::of_this_process();
        let names = routes.into_iter().map(|(name, _)| name).chain(withheld);
        names.filter(|name| !words.contains(&name.as_str())).collect()
    }

    /// How the user gives the installed service a secret.
    pub fn how_to_add_secrets(self) -> &'static str {
        match self {
            Manager::Systemd => "systemctl --user import-environment",
            Manager::Launchd => "launchctl setenv",
        }
    }

    /// The program that the installed unit starts, if that is not this one.
    pub fn other_program(self, home: &Home) -> Option<PathBuf> {
        let file = self.file().ok().filter(|_| self.is_installed(home))?;
        let named = PathBuf::from(Unit::program_in(self, &fs::read_to_string(file).ok()?)?);
        let own = std::env::current_exe().and_then(fs::canonicalize).ok()?;
        (named.canonicalize().ok() != Some(own)).then_some(named)
    }

    /// Fails if the unit's file is another state folder's, or the user's own.
    pub fn check_install(self, home: &Home) -> anyhow::Result<()> {
        let file = self.file()?;
        ensure!(
            !file.exists() || self.is_installed(home),
            "{} was not written for this state folder; remove it first",
            file.display()
        );
        Ok(())
    }

    pub fn write(self, home: &Home) -> anyhow::Result<PathBuf> {
        let (file, text) = (self.file()?, self.text(home)?);
        file.parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| fs::write(&file, text))
            .with_context(|| format!("cannot write {}", file.display()))?;
        Ok(file)
    }

    /// Has it started at every login.
    pub fn enable(self) -> anyhow::Result<()> {
        match self {
            Manager::Systemd => {
                run(&["systemctl", "--user", "daemon-reload"])?;
                run(&["systemctl", "--user", "enable", SYSTEMD_UNIT])
            }
            Manager::Launchd => {
                run(&["launchctl", "enable", &LaunchdDomain::installed()?.target()])
            }
        }
    }

    /// Has launchd forget the agent: until then it restarts it as it was first loaded, whatever
    /// becomes of the file. That stops the service, and held sessions stay in escrow.
    pub fn unload(self, service: &Service) -> anyhow::Result<()> {
        let is_loaded = |target: &String| run(&["launchctl", "print", target]).is_ok();
        let targets =
            [LaunchdDomain::Desktop, LaunchdDomain::Background].map(LaunchdDomain::target);
        let Some(target) = targets.iter().find(|it| self == Manager::Launchd && is_loaded(it))
        else {
            return Ok(());
        };
        // launchd would not wait for the sessions to be safe.
        lifecycle::stop(service, false)?;
        let booted_out = run(&["launchctl", "bootout", target]);
        let deadline = Instant::now() + BOOTOUT_TIMEOUT;
        while is_loaded(target) {
            if Instant::now() > deadline {
                booted_out?;
                bail!("launchd still has {target} after `launchctl bootout`");
            }
            std::thread::sleep(BOOTOUT_CHECK_PERIOD);
        }
        Ok(())
    }

    /// Removes the unit, and returns its file if there was one. A running service goes on.
    pub fn uninstall(self, service: &Service) -> anyhow::Result<Option<PathBuf>> {
        if !self.is_installed(&service.home) {
            return Ok(None);
        }
        let file = self.file()?;
        let remove = |file: &PathBuf| match fs::remove_file(file) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                Err(error).with_context(|| format!("cannot remove {}", file.display()))
            }
            _ => Ok(()),
        };
        match self {
            Manager::Systemd => {
                leave_retired_unit()?;
                // What `systemctl disable` does, but with no need of a running manager.
                remove(&file.with_file_name("default.target.wants").join(SYSTEMD_UNIT))?;
                remove(&file)?;
                // It fails where no manager runs, and then there is nothing to reload.
                let _ = run(&["systemctl", "--user", "daemon-reload"]);
            }
            Manager::Launchd => {
                let was_running = service.is_running();
                self.unload(service)?;
                remove(&file)?;
                if was_running {
                    lifecycle::start(service)?;
                }
            }
        }
        Ok(Some(file))
    }
}

/// The runtime folder lasts as long as the user's manager, and an installed unit outranks it.
fn leave_retired_unit() -> anyhow::Result<()> {
    let usual = || format!("/run/user/{}", rustix::process::getuid().as_raw()).into();
    let runtime = std::env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from);
    let runtime = runtime.filter(|folder| folder.is_absolute()).unwrap_or_else(usual);
    if !runtime.is_dir() {
        return Ok(());
    }
    let folder = runtime.join("systemd/user");
    fs::create_dir_all(&folder)
        .and_then(|()| fs::write(folder.join(SYSTEMD_UNIT), RETIRED_UNIT))
        .with_context(|| {
            format!("cannot write in {}, so the unit stays installed", folder.display())
        })
}
