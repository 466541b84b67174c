//! Giving an agent in a new pane the account that it had, or that its caller has.
//!
//! The pane's login shell may choose another account, to which the agent would then send its
//! conversation. The values are keys, so they are in no record and on no command line. They pass
//! through a private file, which the pane deletes before it does anything else.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{fmt, fs};

use holdfast_os::ProcessId;
use holdfast_os::shell::quoted;
use holdfast_protocol::history::Placement;
use serde::{Deserialize, Serialize};
use tempfile::TempPath;

/// Holds the file's path at first, and then its commands.
pub(crate) const VARIABLE: &str = "HOLDFAST_ACCOUNT";
const FILE_PREFIX: &str = "account-";
/// How long a pane has to take its file.
const FILE_LIFETIME: Duration = Duration::from_secs(30);

/// The variables that choose an agent's account.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Account {
    set: Vec<String>,
    unset: Vec<String>,
    /// What `cksum` prints for the values. Once `values` are lost, it shows whether the login shell has the same ones.
    checksum: String,
    /// For an agent whose turns ran in a shared daemon, a hash of that daemon's values.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub of_daemon: Option<String>,
    #[serde(skip)]
    values: BTreeMap<String, String>,
}

impl fmt::Debug for Account {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Account").field("set", &self.set).finish_non_exhaustive()
    }
}

impl Account {
    /// Those of the named variables that a running agent was given. It blocks.
    pub fn of_agent(names: &[String], agent: ProcessId) -> io::Result<Account> {
        if names.is_empty() {
            return Ok(Account::default());
        }
        let wanted: Vec<_> = names.iter().map(String::as_str).collect();
        let values = holdfast_os::variables(first_launched(agent), &wanted)
            .ok_or_else(|| io::Error::other("its variables cannot be read"))?;
        let (set, unset) = names.iter().cloned().partition(|name| values.contains_key(name));
        let mut account = Account { set, unset, values, ..Account::default() };
        let mut shell = Command::new("/bin/sh");
        let printed =
            shell.args(["-c", &account.checksum_script()]).envs(&account.values).output()?;
        account.checksum = String::from_utf8_lossy(&printed.stdout).trim().to_owned();
        Ok(account)
    }

    /// Those that the caller's shell has. A held session gets all of that shell's variables anyway.
    pub fn of_caller(names: &[String], placement: &Placement) -> Account {
        let Placement::Tmux { environment, .. } = placement else { return Account::default() };
        let texts = environment.iter().filter_map(|(name, it)| name.to_str().zip(it.to_str()));
        let wanted = texts.filter(|(name, _)| names.iter().any(|wanted| wanted == name));
        let values = wanted.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        Account { values, ..Account::default() }
    }

    pub fn is_empty(&self) -> bool {
        *self == Account::default()
    }

    fn checksum_script(&self) -> String {
        let words: Vec<_> = self.set.iter().map(|name| quoted(name)).collect();
        format!("for name in {}; do printenv \"$name\"; done | cksum", words.join(" "))
    }

    /// Writes the file from which the pane takes the values, if there are any.
    pub(crate) fn write_in(&self, folder: &Path) -> io::Result<Option<TempPath>> {
        if self.values.is_empty() {
            return Ok(None);
        }
        let mut file = tempfile::Builder::new().prefix(FILE_PREFIX).tempfile_in(folder)?;
        for (name, value) in &self.values {
            writeln!(file, "export {}", quoted(&format!("{name}={value}")))?;
        }
        Ok(Some(file.into_temp_path()))
    }

    /// The commands that choose the account, or else end the pane. `runner` is the start of the
    /// agent's command if that adds variables of its own.
    pub(crate) fn script(&self, runner: &[String]) -> String {
        let unset: String =
            self.unset.iter().map(|name| format!("unset {}; ", quoted(name))).collect();
        if !self.values.is_empty() {
            return format!("{unset}eval \"${{{VARIABLE}:?}}\"; unset {VARIABLE}; ");
        }
        if self.set.is_empty() {
            return format!("{unset}unset {VARIABLE}; ");
        }
        let runner: String = runner.iter().map(|word| quoted(word) + " ").collect();
        let (checking, checksum) = (quoted(&self.checksum_script()), quoted(&self.checksum));
        let why = quoted(&format!(
            "your login shell has another account than it had, by one of {}; kill its row, and resume it from a shell that has those",
            self.set.join(", ")
        ));
        format!(
            "{unset}unset {VARIABLE}; sum=$({runner}/bin/sh -c {checking}) || exit; \
             [ \"$sum\" = {checksum} ] || {{ echo {why}; exit 1; }}; "
        )
    }
}

/// The pid that the user's shell started. Some agents start themselves again, with variables from
/// their own files.
fn first_launched(agent: ProcessId) -> u32 {
    let program = holdfast_os::executable(agent.pid);
    let launchers = agent.inspect().ok().flatten().into_iter().flat_map(holdfast_os::lineage);
    let is_the_agent = |process: &holdfast_os::Process| {
        !holdfast_os::SHELLS.contains(&&*process.name)
            && holdfast_os::executable(process.id.pid) == program
    };
    launchers.take_while(is_the_agent).last().map_or(agent.pid, |process| process.id.pid)
}

/// Deletes the file if its pane has not done so in time.
pub(crate) async fn delete_unless_taken(file: TempPath) {
    tokio::time::sleep(FILE_LIFETIME).await;
    drop(file);
}

/// Deletes the files that a crash has left in `folder`. Says whether one is too young for that.
pub fn delete_left_over(folder: &Path) -> bool {
    let files = folder.read_dir().into_iter().flatten().flatten();
    let mut has_young = false;
    for file in files.filter(|file| file.file_name().to_string_lossy().starts_with(FILE_PREFIX)) {
        let age = file.metadata().and_then(|it| it.modified()).map(|at| at.elapsed());
        match age {
            Ok(Ok(age)) if age < FILE_LIFETIME => has_young = true,
            _ => drop(fs::remove_file(file.path())),
        }
    }
    has_young
}
