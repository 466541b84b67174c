//! `[[machine]]`: another machine, and how ssh runs Holdfast there.

use std::process::Command;

use serde::{Deserialize, Serialize};

const MAX_MACHINES: usize = 32;
const MAX_NAME_BYTES: usize = 64;
/// A command that ssh runs gets no login shell's `PATH`.
const DEFAULT_COMMAND: &str = r#"env PATH="$PATH:$HOME/.cargo/bin:$HOME/.local/bin" holdfast"#;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Machine {
    /// A destination, as `ssh` takes it.
    pub ssh: String,
    name: Option<String>,
    /// What starts Holdfast there, for that machine's shell.
    command: Option<String>,
}

impl Machine {
    /// What stands before the colon in its sessions' names.
    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or_else(|| self.ssh.rsplit('@').next().unwrap_or_default())
    }

    /// Runs `holdfast WORDS` there. Its shell reads `words`, so they must be plain.
    pub fn command(&self, options: &[&str], words: &str) -> Command {
        let program = self.command.as_deref().unwrap_or(DEFAULT_COMMAND);
        let mut ssh = Command::new("ssh");
        ssh.args(["-o", "RemoteCommand=none"]).args(options);
        ssh.args(["--", &self.ssh, &format!("{program} {words}")]);
        ssh
    }

    fn check(&self) -> Result<(), String> {
        let is_odd = |letter: char| letter.is_whitespace() || letter.is_control();
        if self.ssh.is_empty() || self.ssh.starts_with('-') || self.ssh.contains(is_odd) {
            let ssh = &self.ssh;
            return Err(format!("`ssh` is {ssh:?}, not one host; options go in ssh's own config"));
        }
        let name = self.name();
        let is_plain = |letter: char| letter.is_alphanumeric() || "._-".contains(letter);
        if name.is_empty() || name.len() > MAX_NAME_BYTES || !name.chars().all(is_plain) {
            return Err(format!(
                "{name:?} cannot name a machine; give a `name` of up to {MAX_NAME_BYTES} letters, digits, `.`, `_` and `-`"
            ));
        }
        Ok(())
    }
}

/// Machines that are usable, and differ in name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Vec<Machine>")]
pub struct Machines(pub Vec<Machine>);

impl TryFrom<Vec<Machine>> for Machines {
    type Error = String;

    fn try_from(machines: Vec<Machine>) -> Result<Machines, String> {
        if machines.len() > MAX_MACHINES {
            return Err(format!("there are more than {MAX_MACHINES} machines"));
        }
        for (at, machine) in machines.iter().enumerate() {
            machine.check()?;
            let name = machine.name();
            if machines[..at].iter().any(|other| other.name() == name) {
                return Err(format!("two machines are called {name:?}; give one a `name`"));
            }
        }
        Ok(Machines(machines))
    }
}

#[cfg(test)]
mod tests {
    use crate::tables::Config;

    fn read(text: &str) -> Result<Vec<String>, String> {
        let config: Config = toml::from_str(text).map_err(|error| error.to_string())?;
        Ok(config.machine.0.iter().map(|machine| machine.name().to_owned()).collect())
    }

    #[test]
    fn a_machine_is_named_after_its_host() {
        let text = "[[machine]]\nssh = 'me@devbox'\n[[machine]]\nssh = 'ssh://a:22'\nname = 'a'";
        assert_eq!(read(text).unwrap(), ["devbox", "a"]);
    }

    #[test]
    fn options_unusable_names_and_twins_are_refused() {
        for (text, cause) in [
            ("[[machine]]\nssh = '-oProxyCommand=x'", "not one host"),
            ("[[machine]]\nssh = 'a -p 2'", "not one host"),
            ("[[machine]]\nssh = 'ssh://a:22'", "give a `name`"),
            ("[[machine]]\nssh = 'a'\n[[machine]]\nssh = 'me@a'", "two machines"),
        ] {
            assert!(read(text).unwrap_err().contains(cause), "{text}");
        }
    }
}
