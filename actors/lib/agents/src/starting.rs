//! Starting an agent: its command, its first prompt, and when it is ready for keys.

use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use holdfast_protocol::Home;
use holdfast_protocol::session::Status;
use jiff::Timestamp;

use crate::environment::Environment;
use crate::integration::{Edit, Reporter, start_folder};
use crate::prompt::may_be_command;
use crate::rules::Rules;
use crate::variables::Variables;

/// The argument that stands for the file which `integrate` would write.
const SETTINGS: &str = "{settings}";
/// Stands in an argument for the folder of a built-in agent's plugin.
const PLUGIN: &str = "{plugin}";
/// Stands in an argument for a path that is this start's own, in Holdfast's folder for that agent.
const SCRATCH: &str = "{scratch}";

/// Stands for the first prompt in an argument.
const PROMPT: &str = "{prompt}";
/// A longer prompt is typed. Linux lets one argument have 128 KiB.
const MAX_ARGUMENT_BYTES: usize = 100 << 10;
/// How long an input box may show with no sign that start-up is over. Settings can hide that sign.
const STARTUP_TIMEOUT: Duration = Duration::from_secs(20);
/// An agent that is first seen at this age has finished starting.
const STARTED_BY: Duration = Duration::from_secs(120);

/// The arguments that go after all others, to give an agent its first prompt.
#[derive(Debug, Default)]
pub struct PromptArguments {
    pub before: Vec<String>,
    /// The one that holds the prompt.
    pub last: String,
}

/// Gives `None` if the prompt has to be typed. `given` are the user's own arguments.
pub fn prompt_arguments(rules: &Rules, given: &[String], prompt: &str) -> Option<PromptArguments> {
    let (last, before) = rules.startup.as_ref()?.prompt.split_last()?;
    // Some agents run a slash command only from their input box.
    let needs_box = may_be_command(prompt) && !rules.is_headless_with(given);
    let has_own_prompt = given.iter().any(|argument| argument == "--");
    if needs_box || has_own_prompt || prompt.len() > MAX_ARGUMENT_BYTES || !last.contains(PROMPT) {
        return None;
    }
    // Even after `--`, parsers take `@a` for a file, `-a` for an option and `update` for a subcommand.
    let lead = if last == PROMPT && prompt.starts_with(['-', '@']) { " " } else { "" };
    let end = if prompt.contains(char::is_whitespace) { "" } else { " " };
    let last = last.replacen(PROMPT, &format!("{lead}{prompt}{end}"), 1);
    Some(PromptArguments { before: before.to_vec(), last })
}

/// Tells an idle agent from one that only looks idle, and may still open a start-up dialog.
pub(crate) struct StartupWatch {
    is_done: bool,
    idle_since: Option<Instant>,
}

impl StartupWatch {
    pub fn new(started: Option<Timestamp>) -> StartupWatch {
        let age = started.map(|at| Timestamp::now().duration_since(at).unsigned_abs());
        StartupWatch { is_done: age.is_some_and(|age| age > STARTED_BY), idle_since: None }
    }

    /// The status to report, given the one that the rules read. `screen` is given while the input box shows.
    pub fn status(&mut self, rules: &Rules, read: Status, screen: Option<&str>) -> Status {
        let Some(done) = rules.startup.as_ref().and_then(|startup| startup.done.as_ref()) else {
            return read;
        };
        self.is_done = self.is_done || screen.is_some_and(|screen| done.0.is_match(screen));
        if self.is_done || read != Status::Idle {
            self.idle_since = None;
            return read;
        }
        if screen.is_some() {
            let since = self.idle_since.get_or_insert_with(Instant::now);
            self.is_done = since.elapsed() > STARTUP_TIMEOUT;
        }
        if self.is_done { read } else { Status::Unknown }
    }
}

/// The agent's program, if it is on this `PATH`.
pub fn installed(rules: &Rules, path: &str) -> Option<PathBuf> {
    which::which_in_global(rules.program()?, Some(path)).ok()?.find(|file| file.is_absolute())
}

/// The variables that choose the account of an agent whose folders `environment` chooses. It blocks.
pub fn account_variables(rules: &Rules, environment: &Environment) -> Vec<String> {
    let named = crate::builtin::find(&rules.kind).map(|it| (it.key_variables)(environment));
    let further = named.into_iter().flatten().filter(|name| !rules.account.contains(name));
    rules.account.iter().cloned().chain(further).collect()
}

/// The arguments with a new path in place of `{scratch}`. Only a link reads and deletes such files.
fn with_scratch(arguments: Vec<String>, folder: &Path, may_link: bool) -> io::Result<Vec<String>> {
    if !arguments.iter().any(|word| word.contains(SCRATCH)) {
        return Ok(arguments);
    }
    std::fs::create_dir_all(folder)?;
    let path = folder.join(format!("{:016x}", holdfast_wire::new_ticket()));
    let filled = |word: &String| word.replace(SCRATCH, &path.to_string_lossy());
    Ok(arguments.iter().filter(|_| may_link).map(filled).collect())
}

/// The arguments to put before the user's own, and the variables to set.
pub fn prepare(
    rules: &Rules,
    environment: &Environment,
    home: &Home,
    may_link: bool,
) -> anyhow::Result<(Vec<String>, Variables)> {
    let chosen = |name: &String| Some((name.clone(), Some(environment.get(name)?.clone())));
    let mut variables: Variables = rules.variables.iter().filter_map(chosen).collect();
    let start = rules.start.clone().unwrap_or_default();
    let folder = start_folder(home, &rules.kind);
    let definition = crate::builtin::find(&rules.kind);
    // Its arguments keep it from that daemon, and are added at the last moment if it must not join.
    if definition.is_some_and(|agent| agent.daemon.is_some()) {
        return Ok((Vec::new(), variables));
    }
    let Some(edits) = definition.and_then(|agent| agent.integration) else {
        return Ok((with_scratch(start.arguments, &folder, may_link)?, variables));
    };
    let (edits, reporter) = (edits()?, Reporter::from_env(home)?);
    // The edits are for the folders that the service's own environment chooses.
    let has_same_folders = rules
        .variables
        .iter()
        .all(|name| environment.get(name) == std::env::var(name).ok().as_ref());
    if has_same_folders && edits.iter().all(|edit| edit.is_applied(&reporter)) {
        return Ok((Vec::new(), variables));
    }
    // A running agent loads its plugin again whenever one of these files is written.
    let write = |edit: &Edit, file: &Path| {
        let text = (edit.add)("", &reporter)?;
        if holdfast_os::small_file::read(file).ok().as_ref() != Some(&text) {
            std::fs::create_dir_all(file.parent().unwrap_or(&folder))?;
            holdfast_os::file::replace(file, text)?;
        }
        anyhow::Ok(())
    };
    let is_free = |name: &String| !environment.contains_key(name);
    let (name, mut arguments) = (start.settings_variable.filter(is_free), start.arguments);
    if let Some(plugin) = definition.and_then(|agent| agent.plugin) {
        plugin(&folder).iter().try_for_each(|edit| write(edit, &edit.path))?;
        arguments
            .iter_mut()
            .for_each(|word| *word = word.replace(PLUGIN, &folder.to_string_lossy()));
    } else if name.is_some() || arguments.iter().any(|word| word == SETTINGS) {
        let mut file = PathBuf::new();
        for edit in &edits {
            file = folder.join(edit.path.file_name().unwrap_or_default());
            write(edit, &file)?;
        }
        let file = file.to_string_lossy().into_owned();
        for word in arguments.iter_mut().filter(|word| *word == SETTINGS) {
            word.clone_from(&file);
        }
        variables.extend(name.map(|name| (name, Some(file))));
    }
    Ok((arguments, variables))
}
