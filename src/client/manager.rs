//! The system's service manager, through which an installed service is started.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::bail;
use holdfast_protocol::{Home, text};

/// Chooses the other system's manager, so that tests can run its code against a stand-in.
const OVERRIDE_VARIABLE: &str = "HOLDFAST_SERVICE_MANAGER";

/// The line without which launchd loads an agent only for a desktop login.
pub const LAUNCHD_BACKGROUND_LINE: &str =
    "  <key>LimitLoadToSessionType</key><string>Background</string>\n";

/// Where launchd keeps a user's agents.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LaunchdDomain {
    /// It can show notifications and open the keychain, and exists only during a desktop login.
    Desktop,
    /// It exists after any login, also over ssh.
    Background,
}

impl LaunchdDomain {
    /// The one to install in now.
    pub fn available() -> LaunchdDomain {
        let exists = |domain: LaunchdDomain| run(&["launchctl", "print", &domain.name()]).is_ok();
        let both = [LaunchdDomain::Desktop, LaunchdDomain::Background];
        both.into_iter().find(|domain| exists(*domain)).unwrap_or(LaunchdDomain::Desktop)
    }

    /// The one that the installed agent was written for.
    pub fn installed() -> anyhow::Result<LaunchdDomain> {
        let text = fs::read_to_string(Manager::Launchd.file()?)?;
        let is_background = text.contains(LAUNCHD_BACKGROUND_LINE);
        Ok(if is_background { LaunchdDomain::Background } else { LaunchdDomain::Desktop })
    }

    fn name(self) -> String {
        let kind = if self == LaunchdDomain::Desktop { "gui" } else { "user" };
        format!("{kind}/{}", rustix::process::getuid().as_raw())
    }

    /// Our agent in this domain.
    pub fn target(self) -> String {
        format!("{}/{LAUNCHD_LABEL}", self.name())
    }
}

pub(crate) fn run(words: &[&str]) -> anyhow::Result<()> {
    let ran = Command::new(words[0]).args(&words[1..]).stdin(Stdio::null()).output();
    let cause = match ran {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => text::line(&String::from_utf8_lossy(&output.stderr), 300),
        Err(error) => error.to_string(),
    };
    bail!("`{}` failed: {cause}", words.join(" "))
}

pub const SYSTEMD_UNIT: &str = "holdfast.service";

pub const LAUNCHD_LABEL: &str = "holdfast";

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Manager {
    Systemd,
    Launchd,
}

impl Manager {
    pub fn here() -> Manager {
        let named = std::env::var(OVERRIDE_VARIABLE).ok();
        let named = named.and_then(|name| clap::ValueEnum::from_str(&name, true).ok());
        named.unwrap_or(if cfg!(target_os = "macos") { Manager::Launchd } else { Manager::Systemd })
    }

    pub fn file(self) -> anyhow::Result<PathBuf> {
        use etcetera::BaseStrategy;
        let folders = etcetera::base_strategy::Xdg::new()?;
        Ok(match self {
            Manager::Systemd => folders.config_dir().join("systemd/user").join(SYSTEMD_UNIT),
            Manager::Launchd => {
                folders.home_dir().join(format!("Library/LaunchAgents/{LAUNCHD_LABEL}.plist"))
            }
        })
    }

    /// Whether there is a unit, and it is for this state folder.
    pub fn is_installed(self, home: &Home) -> bool {
        let text = self.file().ok().and_then(|file| fs::read_to_string(file).ok());
        text.is_some_and(|text| text.contains(&unit_mark(home)))
    }

    pub fn start(self) -> anyhow::Result<()> {
        match self {
            Manager::Systemd => {
                // systemd refuses a unit's sixth start in 10 s, unless this has reset its count.
                let _ = run(&["systemctl", "--user", "reset-failed", SYSTEMD_UNIT]);
                run(&["systemctl", "--user", "start", SYSTEMD_UNIT])
            }
            // Loading an agent starts it, and fails for one that is loaded.
            Manager::Launchd => {
                let (file, domain) = (self.file()?, LaunchdDomain::installed()?);
                run(&["launchctl", "bootstrap", &domain.name(), &file.to_string_lossy()])
                    .or_else(|_| run(&["launchctl", "kickstart", &domain.target()]))
            }
        }
    }
}

/// Words that tell one state folder's unit from another's, and are safe in either's comment.
pub fn unit_mark(home: &Home) -> String {
    let state = home.state().to_string_lossy().replace("--", "- -");
    format!("Written by `holdfast service install` for {state:?}.")
}
