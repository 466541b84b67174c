//! Finding the account that one Claude Code session uses, so that its text goes nowhere else.
//!
//! A call gets that session's variables in place of the service's, and so reads the same login and
//! user settings. It cannot get what a flag or a project's settings add: those could make it run a
//! repository's programs. A session whose account they choose gets no call.

use std::collections::{BTreeSet, HashMap};
use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use holdfast_os::{ProcessId, small_file};
use holdfast_wire::classifier::{Cause, Origin};
use serde_json::{Map, Value};

use super::claude_variables::{
    chooses_account, is_process_specific, is_taken_from_session, secrets_in,
};
use crate::answer::AttemptError;
use crate::environment::Environment;
use crate::first_seen;

/// The starts of the settings, besides `env`, that supply a credential or choose a login.
const ACCOUNT_SETTINGS: [&str; 6] =
    ["apiKey", "aws", "gcp", "forceLogin", "proxyAuth", "customHeaders"];

/// It holds keys, so it lives only for one attempt, and is neither printed nor sent.
#[derive(Clone)]
pub struct Account {
    variables: HashMap<OsString, OsString>,
    /// What must not be shown if a server repeats it.
    pub secrets: Vec<String>,
}

pub fn unsent(why: impl std::fmt::Display) -> AttemptError {
    let message = format!(
        "nothing is sent to a model, because {why}; `model.provider` can name one for all sessions"
    );
    AttemptError::new(Cause::NoProvider, message)
}

impl Account {
    /// Fails with the reason that the session's text must go nowhere.
    pub fn of(origin: &Origin, notes: &Path) -> Result<Account, AttemptError> {
        let process = ProcessId::from(origin.process);
        let is_wanted = |name: &str| is_taken_from_session(name) || name == "PWD";
        let variables = holdfast_os::variables_where(process.pid, is_wanted);
        let arguments = holdfast_os::arguments(process.pid);
        let cwd = holdfast_os::working_folder(process.pid);
        // Checked last, so that what was read is not of a later process with the same pid.
        let is_its_own = !arguments.is_empty() && ProcessId::of(process.pid) == Some(process);
        let (mut variables, cwd) = (variables.zip(cwd).filter(|_| is_its_own))
            .ok_or_else(|| unsent("this session's account cannot be read"))?;
        let started_in = variables.remove(OsStr::new("PWD")).map(PathBuf::from);
        let own = Environment { variables, folder: cwd.clone() };
        let folders: Vec<_> = (started_in.into_iter().chain([cwd]).chain(origin.folders.clone()))
            .filter(|folder| folder.is_absolute())
            .collect();

        let pairs =
            own.variables.iter().filter_map(|(name, value)| name.to_str().zip(value.to_str()));
        if let Some((name, _)) =
            pairs.clone().find(|(name, value)| is_process_specific(name, value))
        {
            return Err(unsent(format!("this session's account depends on its {name}")));
        }
        let home = own.text("HOME").map(Path::new);
        let config = own.text("CLAUDE_CONFIG_DIR").map(PathBuf::from);
        let config = (config.or_else(|| Some(home?.join(".claude"))))
            .filter(|folder| folder.join(format!("sessions/{}.json", process.pid)).exists())
            .ok_or_else(|| {
                unsent("this session does not use the folder that its variables name")
            })?;
        let user_file = config.join("settings.json");
        let user_settings = read_settings(&user_file)?.unwrap_or_default();
        let (mut chosen, mut checked) = (account_settings(&user_settings), Ok(()));
        for file in project_files(&folders, home).filter(|file| !is_same_file(file, &user_file)) {
            let settings = read_settings(&file)?.unwrap_or_default();
            chosen.extend(account_settings(&settings));
            checked = checked.and(check_settings(&settings, file.display()));
        }
        let is_unchanged = first_seen::is_unchanged(notes, process, &format!("{chosen:?}"));
        check_flags(&arguments, &folders, &user_settings).and(checked)?;
        if !is_unchanged {
            return Err(unsent(
                "the settings for this session's account have changed since it started",
            ));
        }

        let secrets = pairs.chain(variables_in(&user_settings));
        let secrets = secrets.flat_map(|(name, value)| secrets_in(name, value)).collect();
        Ok(Account { variables: own.variables, secrets })
    }

    /// The service's environment, with nothing left of the service's account.
    pub fn applied_to(&self, service: &Environment) -> Environment {
        let mut environment = service.clone();
        environment.variables.retain(|name, _| !name.to_str().is_some_and(is_taken_from_session));
        environment.variables.extend(self.variables.clone());
        environment
    }
}

type Settings = Map<String, Value>;

/// `None` for a file that is not there.
fn read_settings(file: &Path) -> Result<Option<Settings>, AttemptError> {
    let text = match small_file::read(file) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        Ok(text) if text.trim().is_empty() => return Ok(Some(Settings::new())),
        text => text.ok(),
    };
    let settings = text.and_then(|text| serde_json::from_str(&text).ok());
    settings.map(Some).ok_or_else(|| {
        unsent(format!("{} cannot be read, and may choose this session's account", file.display()))
    })
}

fn variables_in(settings: &Settings) -> impl Iterator<Item = (&str, &str)> {
    let variables = settings.get("env").and_then(Value::as_object).into_iter().flatten();
    variables.map(|(name, value)| (name.as_str(), value.as_str().unwrap_or_default()))
}

/// The names and values in these settings that have a say in the account.
fn account_settings(settings: &Settings) -> BTreeSet<(String, String)> {
    let is_of_account = |key: &str| ACCOUNT_SETTINGS.iter().any(|start| key.starts_with(start));
    let variables = settings.get("env").and_then(Value::as_object).into_iter().flatten();
    let variables = variables.filter(|(name, _)| chooses_account(name));
    let found = variables.chain(settings.iter().filter(|(key, _)| is_of_account(key)));
    found.map(|(name, value)| (name.clone(), value.to_string())).collect()
}

/// Fails if there are any. The error has a name, and never a value.
fn check_settings(settings: &Settings, source: impl std::fmt::Display) -> Result<(), AttemptError> {
    match account_settings(settings).first() {
        Some((name, _)) => {
            Err(unsent(format!("{name} in {source} chooses this session's account")))
        }
        None => Ok(()),
    }
}

fn check_flags(
    arguments: &[String],
    folders: &[PathBuf],
    user_settings: &Settings,
) -> Result<(), AttemptError> {
    let check_ignored = || {
        let why = "this session ignores the user settings, which choose another account";
        check_settings(user_settings, "").map_err(|_| unsent(why))
    };
    for (place, argument) in arguments.iter().enumerate() {
        let next = arguments.get(place + 1).map_or("", String::as_str);
        let (flag, value) = argument.split_once('=').unwrap_or((argument, next));
        match flag {
            "--settings" | "--managed-settings" => {
                for settings in settings_of_flag(flag, value, folders)? {
                    check_settings(&settings, flag)?;
                }
            }
            "--setting-sources" if value.split(',').any(|source| source.trim() == "user") => {}
            "--setting-sources" | "--restricted" => check_ignored()?,
            // With this flag, Claude Code ignores the login and uses any API key that it finds.
            "--bare" => return Err(unsent("--bare chooses this session's account")),
            // A process that was started in advance is given its variables and flags later.
            "--bg-spare" => return Err(unsent("this background session's account cannot be read")),
            _ => {}
        }
    }
    Ok(())
}

/// The value is JSON, or the path of a file from one of the folders.
fn settings_of_flag(
    flag: &str,
    value: &str,
    folders: &[PathBuf],
) -> Result<Vec<Settings>, AttemptError> {
    let found: Vec<_> = if value.trim_start().starts_with('{') {
        serde_json::from_str(value).into_iter().collect()
    } else {
        let read = |folder: &PathBuf| read_settings(&folder.join(value)).transpose();
        folders.iter().filter_map(read).collect::<Result<_, _>>()?
    };
    if found.is_empty() {
        return Err(unsent(format!("its {flag} cannot be read, and may choose its account")));
    }
    Ok(found)
}

/// Where a project's settings may be. The home folder is a project only for a session right in it.
fn project_files(folders: &[PathBuf], home: Option<&Path>) -> impl Iterator<Item = PathBuf> {
    let files = folders.iter().flat_map(move |folder| {
        let above = folder.ancestors().skip(1).filter(move |above| Some(*above) != home);
        [folder.as_path()].into_iter().chain(above)
    });
    files.flat_map(|folder| {
        ["settings.json", "settings.local.json"].map(|name| folder.join(".claude").join(name))
    })
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}
