//! What a built-in agent consists of: its rule file, and any code that it needs besides.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use holdfast_config::Config;
use holdfast_os::ProcessId;
use holdfast_transcript::Parser;

use crate::adapter::Adapter;
use crate::binding::Binder;
use crate::environment::{Daemon, Environment};
use crate::integration::{Edit, Integration};
use crate::native::Interface;
use crate::neutral;
use crate::rules::{Rules, SubmitKeys};

/// Turns off the reports of keys and focus, shows the cursor, and moves it below all that is drawn.
pub(crate) const INLINE_RESET: &str =
    "\x1b[<u\x1b[>4;0m\x1b[?1004l\x1b[?2004l\x1b[?25h\x1b[999B\r\n";
/// The same for the alternate screen, which it leaves.
pub(crate) const FULL_SCREEN_RESET: &str =
    "\x1b[<u\x1b[>4;0m\x1b[?1000;1002;1003;1004;1006;1007;2004l\x1b[?25h\x1b[?1049l\x1b[<u";

type MakeAdapter = fn(&Config, Arc<Rules>) -> Box<dyn Adapter>;
type HasSchedules = fn(ProcessId, &Path) -> io::Result<bool>;

/// One built-in agent. An agent whose rule file says all that there is needs only `Definition::new`.
pub struct Definition {
    /// Its word in commands, in JSON and as a rule file's name.
    pub kind: &'static str,
    /// Its name in sentences.
    pub name: &'static str,
    pub(crate) rules: &'static str,
    /// Maps a line of its transcript to neutral entries.
    pub transcript: Parser,
    /// The folders that the settings name for it, besides its usual one.
    pub more_folders: fn(&Config) -> Vec<PathBuf>,
    /// For an agent that records its own status, so that the screen is only a fallback.
    pub(crate) adapter: Option<MakeAdapter>,
    /// For an agent that proves its conversation by other means than `holdfast report`.
    pub(crate) binder: Option<fn(ProcessId) -> Box<dyn Binder>>,
    /// For an agent whose key bindings have a form that a rule file cannot describe.
    pub(crate) submit_keys: Option<fn(ProcessId) -> SubmitKeys>,
    /// The file of key bindings, if that gives the interrupt key another job.
    pub(crate) interrupt_rebinding: fn(ProcessId) -> Option<PathBuf>,
    /// What `holdfast integrate` changes, if the agent needs that to name its conversation or open a link.
    pub integration: Option<Integration>,
    /// For an agent whose plugin is a folder of files: the edits that write that folder.
    pub(crate) plugin: Option<fn(&Path) -> Vec<Edit>>,
    /// For an agent that can be steered without keys.
    pub interface: Option<Interface>,
    /// For an agent whose turns run in a daemon that its terminals share, unless it has its rules'
    /// `start.arguments`.
    pub daemon: Option<Daemon>,
    /// The variables that its own settings name as keys, given those that choose its folders.
    pub(crate) key_variables: fn(&Environment) -> Vec<String>,
    /// For an agent whose fork would have the permissions of its settings: the flags for those that
    /// the original's transcript records.
    pub(crate) fork_permissions: fn(Option<&Path>, &Environment) -> Vec<String>,
    /// For an agent whose transcript tells its scheduled tasks better than its tools' names do.
    pub(crate) schedules: Option<HasSchedules>,
    /// What gives its terminal back to the shell, for an agent that does not do so at a signal.
    pub terminal_reset: &'static str,
}

impl Definition {
    /// Whether its own records name its conversation, so that `integrate` adds nothing to that.
    pub fn names_its_conversation(&self) -> bool {
        self.adapter.is_some()
    }

    /// Whether its plugin is a folder of files. A running agent loads and unloads such a plugin by itself.
    pub fn has_plugin_folder(&self) -> bool {
        self.plugin.is_some()
    }

    pub(crate) const fn new(kind: &'static str, name: &'static str, rules: &'static str) -> Self {
        Definition {
            kind,
            name,
            rules,
            transcript: neutral::parse,
            more_folders: |_| Vec::new(),
            adapter: None,
            binder: None,
            submit_keys: None,
            interrupt_rebinding: |_| None,
            integration: None,
            plugin: None,
            interface: None,
            daemon: None,
            key_variables: |_| Vec::new(),
            fork_permissions: |_, _| Vec::new(),
            schedules: None,
            terminal_reset: "",
        }
    }
}
