//! Telling an agent's process by its name or its program's, which a wrapper or a link may have changed.

use std::path::{Path, PathBuf};

use holdfast_os::Process;

use super::file::Rules;

/// Programs that run a script, which is then what names the agent. macOS has `Python`.
const INTERPRETERS: &[&str] =
    &["node", "nodejs", "MainThread", "node-MainThread", "bun", "deno", "python", "Python"];
/// What packagers put before and after a program's name when a wrapper takes that name. Nix moves
/// `codex` to `.codex-wrapped`, and a second wrapper moves it to one of the next two.
const RENAMINGS: &[(&str, &str)] = &[
    (".", "-wrapped"),
    (".", "-wrapped_"),
    ("..", "-wrapped-wrapped"),
    (".", "-unwrapped"),
    ("", "-wrapped"),
    ("", "-unwrapped"),
    ("", ".real"),
    ("", "-real"),
    ("", ".bin"),
    ("", "-bin"),
];
/// Linux keeps this much of a process's name, and macOS a little more.
const KEPT_NAME_BYTES: usize = 15;
/// The most links that are followed from a script's path.
const MAX_LINKS: usize = 8;

/// How a process relates to an agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProcessKind {
    Chat,
    /// A one-shot command, a server or a daemon.
    Headless,
}

/// Whether `name` is these parts joined, allowing for the system's limit on a process name's length.
fn is_process_name(name: &str, parts: [&str; 3]) -> bool {
    let whole = || parts.iter().flat_map(|part| part.bytes());
    let kept = if name.len() < KEPT_NAME_BYTES { usize::MAX } else { name.len() };
    whole().take(kept).eq(name.bytes())
}

fn file_name(path: &str) -> &str {
    let name = Path::new(path).file_name().and_then(|name| name.to_str()).unwrap_or_default();
    [".js", ".mjs", ".py"].iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(name)
}

/// The name may end in a version, as `python3.12` does.
fn is_interpreter(name: &str) -> bool {
    INTERPRETERS.contains(&name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.'))
}

/// Whether a process was started by another of the same program. Agents run their own program
/// under other names for their tools.
fn is_own_helper(process: &Process) -> bool {
    let own = holdfast_os::executable(process.id.pid);
    let mut ancestors = holdfast_os::lineage(process.clone()).skip(1);
    ancestors.any(|ancestor| holdfast_os::executable(ancestor.id.pid) == own)
}

impl Rules {
    /// The program whose wrapper has moved it to `name`.
    fn renamed_to(&self, name: &str) -> Option<&String> {
        self.programs.iter().find(|program| {
            RENAMINGS.iter().any(|(before, after)| is_process_name(name, [before, program, after]))
        })
    }

    fn is_named(&self, name: &str) -> bool {
        self.programs.iter().any(|program| is_process_name(name, ["", program, ""]))
            || self.renamed_to(name).is_some()
    }

    /// `arguments` as the program and the rest. An interpreter's script is part of the program.
    pub(super) fn split_program(arguments: &[String]) -> (&[String], &[String]) {
        let is_interpreted =
            arguments.first().is_some_and(|first| is_interpreter(file_name(first)));
        let script = arguments.iter().skip(1).position(|argument| !argument.starts_with('-'));
        let length = script.filter(|_| is_interpreted).map_or(1, |place| place + 2);
        arguments.split_at(length.min(arguments.len()))
    }

    /// Whether these are not yet the agent's own arguments. A process has none during an `exec`.
    pub(crate) fn is_wrapper_script(arguments: &[String]) -> bool {
        let program = arguments.first().map(|first| file_name(first));
        program.is_none_or(|name| name == "env" || holdfast_os::SHELLS.contains(&name))
    }

    /// The wrapper that started `program`. It sets up what the program needs, so a resume runs it.
    pub(super) fn wrapper_of(&self, program: &[String]) -> Option<String> {
        let path = program.last()?;
        let wrapper = Path::new(path).with_file_name(self.renamed_to(file_name(path))?);
        // A bare name is looked for on `PATH`.
        (!path.contains('/') || wrapper.is_file()).then(|| wrapper.to_string_lossy().into_owned())
    }

    /// Whether `process` is this agent, and what for.
    pub fn kind_of(&self, process: &Process) -> Option<ProcessKind> {
        let is_named = self.is_named(&process.name);
        if !is_named && (self.programs.is_empty() || holdfast_os::SHELLS.contains(&&*process.name))
        {
            return None;
        }
        let pid = process.id.pid;
        let executable = holdfast_os::executable(pid).unwrap_or_default();
        let executable = file_name(executable.to_str().unwrap_or_default());
        let is_named = is_named || (self.is_named(executable) && !is_own_helper(process));
        // macOS names a process after its resolved file, which an installer may name for its version.
        let has_name_in_arguments = is_interpreter(&process.name)
            || is_interpreter(executable)
            || process.name.starts_with(|first: char| first.is_ascii_digit());
        if !is_named && !has_name_in_arguments {
            return None;
        }
        let arguments = holdfast_os::arguments(pid);
        let (program, rest) = Self::split_program(&arguments);
        let path = Path::new(program.last()?);
        (is_named || self.leads_to_program(path)).then(|| self.kind_with(rest))
    }

    /// Whether `process` is a daemon that this agent's sessions share.
    pub fn is_shared_daemon(&self, process: &Process) -> bool {
        let is_mark = |word: &String| self.shared_daemon.contains(word);
        !self.shared_daemon.is_empty()
            && self.kind_of(process) == Some(ProcessKind::Headless)
            && holdfast_os::arguments(process.id.pid).iter().any(is_mark)
    }

    /// Whether `path` is this agent's program or script, or leads to it through links.
    fn leads_to_program(&self, path: &Path) -> bool {
        let follow = |link: &PathBuf| {
            let target = link.is_absolute().then(|| link.read_link().ok())??;
            Some(link.parent()?.join(target))
        };
        std::iter::successors(Some(path.to_owned()), follow).take(MAX_LINKS).any(|path| {
            // A script with a common name, such as `cli.js`, is listed with its folder.
            let script = path.with_extension("");
            let is_in_folder = |name: &String| name.contains('/') && script.ends_with(name);
            self.programs.iter().any(is_in_folder)
                || self.is_named(file_name(path.to_str().unwrap_or_default()))
        })
    }

    pub(super) fn kind_with(&self, arguments: &[String]) -> ProcessKind {
        let is_headless = |(at, argument): (usize, &String)| {
            // A word after a flag may be that flag's value, and then says nothing.
            let is_value =
                at > 0 && !argument.starts_with('-') && self.takes_value(&arguments[at - 1]);
            let word = argument.split('=').next().unwrap_or_default();
            !is_value && self.headless.iter().any(|headless| headless == word)
        };
        // What follows `--` is a prompt, whatever it spells.
        let mut options = arguments.iter().take_while(|argument| *argument != "--").enumerate();
        if options.any(is_headless) { ProcessKind::Headless } else { ProcessKind::Chat }
    }

    /// Whether these arguments make it a plain command, and not a chat.
    pub fn is_headless_with(&self, arguments: &[String]) -> bool {
        self.kind_with(arguments) == ProcessKind::Headless
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrapped_name_is_known_even_when_cut_short_and_a_similar_name_is_not() {
        let rules = Rules { programs: vec!["opencode".into()], ..Rules::default() };
        for name in ["opencode", ".opencode-wrapped", ".opencode-wrapp", "..opencode-wrap"] {
            assert!(rules.is_named(name), "{name}");
        }
        for name in ["open", ".opencode-w", "opencode-server", "opencoder", ""] {
            assert!(!rules.is_named(name), "{name}");
        }
    }
}
