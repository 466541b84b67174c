//! What a person can do at any terminal with a shell in it.

use std::ffi::OsStr;

use crate::process::Process;
use crate::sandbox::Sandbox;
use crate::wait::{eventually, wait_for};

/// The size of every terminal that the kit opens.
pub(crate) const COLUMNS: u16 = 120;
pub(crate) const ROWS: u16 = 40;
/// A shell that reads none of the machine's start-up files.
pub(crate) const SHELL: [&str; 3] = ["bash", "--norc", "--noprofile"];

/// One key press.
#[derive(Clone, Copy, Debug)]
pub enum Key {
    /// Enter.
    Enter,
    /// Escape.
    Escape,
    /// Shift and Tab.
    BackTab,
    /// A printable character.
    Char(char),
    /// Ctrl and a letter.
    Ctrl(char),
}

/// A keyboard and a screen.
pub trait Terminal {
    /// The sandbox it belongs to.
    fn sandbox(&self) -> &Sandbox;

    /// Presses a key.
    fn press(&self, key: Key);

    /// Pastes text, in brackets if the program has asked for them.
    fn paste(&self, text: &str);

    /// The text on the screen.
    fn screen(&self) -> String;

    /// `session:@window.%pane`, if this is a tmux pane.
    fn tmux_address(&self) -> Option<String> {
        None
    }

    /// Enters a line at the shell's prompt.
    fn enter(&self, line: &str) {
        self.paste(line);
        self.press(Key::Enter);
    }

    /// Waits until the screen shows `text`, and returns the screen.
    #[track_caller]
    fn wait_text(&self, text: &str) -> String {
        wait_for(
            &format!("{text:?} on the screen"),
            || self.screen(),
            |screen| screen.contains(text),
        )
    }

    /// Has the shell run a command that prints something, and returns that. `line` is shell syntax.
    #[track_caller]
    fn output_of(&self, line: &str) -> String {
        let file = tempfile::NamedTempFile::new_in(self.sandbox().root()).expect("making a file");
        self.enter(&format!("{line} >{}", quoted(file.path())));
        eventually(&format!("`{line}` to print a line"), || {
            let text = std::fs::read_to_string(&file).unwrap_or_default();
            text.strip_suffix('\n').map(str::to_owned).ok_or_else(|| self.screen())
        })
    }

    /// Starts a program as the shell's foreground job, and returns its process. `line` is shell syntax.
    #[track_caller]
    fn launch(&self, line: &str) -> Process {
        let pid_file =
            tempfile::NamedTempFile::new_in(self.sandbox().root()).expect("making a pid file");
        self.enter(&format!("clear; (echo $BASHPID >{}; exec {line})", quoted(pid_file.path())));
        eventually(&format!("`{line}` to start"), || {
            let text = std::fs::read_to_string(&pid_file).unwrap_or_default();
            let process = text.strip_suffix('\n').and_then(|pid| Process::find(pid.parse().ok()?));
            // Until the exec it is only a copy of the shell.
            let is_shell = |process: &Process| process.command_line().ends_with(&SHELL.join(" "));
            process.filter(|process| !is_shell(process)).ok_or_else(|| self.screen())
        })
    }
}

/// One word of a shell command.
pub fn quoted(word: impl AsRef<OsStr>) -> String {
    format!("'{}'", word.as_ref().to_string_lossy().replace('\'', r"'\''"))
}
