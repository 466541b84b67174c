//! The system's service manager: installing the service with it, and starting it through it.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, bail, ensure};
use holdfast_protocol::{Home, text};

use super::unit::{LAUNCHD_LABEL, SYSTEMD_UNIT, Unit};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Manager {
    Systemd,
    Launchd,
}

impl Manager {
    pub const HERE: Manager =
        if cfg!(target_os = "macos") { Manager::Launchd } else { Manager::Systemd };

    fn file(self) -> anyhow::Result<PathBuf> {
        use etcetera::BaseStrategy;
        let folders = etcetera::base_strategy::Xdg::new()?;
        Ok(match self {
            Manager::Systemd => folders.config_dir().join("systemd/user").join(SYSTEMD_UNIT),
            Manager::Launchd => {
                folders.home_dir().join(format!("Library/LaunchAgents/{LAUNCHD_LABEL}.plist"))
            }
        })
    }

    pub fn text(self, home: &Home) -> anyhow::Result<String> {
        let unit = Unit::of(home)?;
        match self {
            Manager::Systemd => unit.for_systemd(),
            Manager::Launchd => Ok(unit.for_launchd()),
        }
    }

    /// Whether there is a unit, and it is for this state folder.
    pub fn is_installed(self, home: &Home) -> bool {
        let text = self.file().ok().and_then(|file| fs::read_to_string(file).ok());
        text.is_some_and(|text| text.contains(&Unit::mark(home)))
    }

    pub fn write(self, home: &Home) -> anyhow::Result<PathBuf> {
        let (file, text) = (self.file()?, self.text(home)?);
        ensure!(
            !file.exists() || self.is_installed(home),
            "{} was not written for this state folder; remove it first",
            file.display()
        );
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
            Manager::Launchd => run(&["launchctl", "enable", &launchd_target()]),
        }
    }

    pub fn start(self) -> anyhow::Result<()> {
        match self {
            Manager::Systemd => run(&["systemctl", "--user", "start", SYSTEMD_UNIT]),
            // Loading an agent starts it, and fails for one that is loaded.
            Manager::Launchd => {
                let file = self.file()?;
                run(&["launchctl", "bootstrap", &launchd_domain(), &file.to_string_lossy()])
                    .or_else(|_| run(&["launchctl", "kickstart", &launchd_target()]))
            }
        }
    }

    /// Removes the unit, and returns its file if there was one. It stops nothing.
    pub fn uninstall(self, home: &Home) -> anyhow::Result<Option<PathBuf>> {
        if !self.is_installed(home) {
            return Ok(None);
        }
        let file = self.file()?;
        let remove = |file: &PathBuf| match fs::remove_file(file) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                Err(error).with_context(|| format!("cannot remove {}", file.display()))
            }
            _ => Ok(()),
        };
        if let Manager::Systemd = self {
            // What `systemctl disable` does, but with no need of a running manager. It is not
            // reloaded: a unit without its file would lose `KillMode=process`.
            remove(&file.with_file_name("default.target.wants").join(SYSTEMD_UNIT))?;
        }
        remove(&file)?;
        Ok(Some(file))
    }
}

fn launchd_domain() -> String {
    format!("gui/{}", rustix::process::getuid().as_raw())
}

fn launchd_target() -> String {
    format!("{}/{LAUNCHD_LABEL}", launchd_domain())
}

fn run(words: &[&str]) -> anyhow::Result<()> {
    let ran = Command::new(words[0]).args(&words[1..]).stdin(Stdio::null()).output();
    let cause = match ran {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => text::line(&String::from_utf8_lossy(&output.stderr), 300),
        Err(error) => error.to_string(),
    };
    bail!("`{}` failed: {cause}", words.join(" "))
}
