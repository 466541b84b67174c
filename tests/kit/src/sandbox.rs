//! A scratch home, an environment that points nowhere else, and every process started in it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Once;

use tempfile::TempDir;

use crate::holdfast::Holdfast;
use crate::model::Model;
use crate::process::Process;
use crate::wait::eventually;
use crate::{claude, orphans, steps, system, tools};

/// Keeps Holdfast from calling out, unless a test's own config has the same table.
const DEFAULT_TABLES: [(&str, &str); 2] =
    [("[model]", "provider = \"off\""), ("[github]", "enabled = false")];
const BY_KEYS: &str = "[steering]\nnative = false";
/// How much of each log a failed test prints.
const LOG_TAIL_LINES: usize = 40;

/// Describes a [`Sandbox`] that is not the default one.
#[derive(Default)]
pub struct SandboxBuilder {
    holdfast_home: Option<PathBuf>,
    environment: BTreeMap<String, OsString>,
    has_steps: bool,
}

impl SandboxBuilder {
    pub(crate) fn with_steps(mut self) -> Self {
        self.has_steps = true;
        self
    }

    /// Puts `HOLDFAST_HOME` at this path under the sandbox's root.
    pub fn holdfast_home(mut self, relative: impl Into<PathBuf>) -> Self {
        self.holdfast_home = Some(relative.into());
        self
    }

    /// Adds a variable to the environment.
    pub fn env(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.environment.insert(name.to_owned(), value.into());
        self
    }

    /// Makes the folders and starts the model. Holdfast is not started.
    pub fn build(self) -> Sandbox {
        system::adopt_orphans();
        // Not under TMPDIR, which can be too long for the address of a tmux socket.
        let tmp = fs::canonicalize("/tmp").expect("/tmp exists");
        let root = tempfile::Builder::new()
            .prefix("holdfast-")
            .tempdir_in(tmp)
            .expect("making a folder in /tmp");
        let holdfast_home =
            root.path().join(self.holdfast_home.unwrap_or_else(|| "holdfast".into()));
        let model = Model::start();

        let mut environment = BTreeMap::<String, OsString>::new();
        for (name, folder) in [
            ("HOME", root.path().join("home")),
            ("HOLDFAST_HOME", holdfast_home.clone()),
            ("TMUX_TMPDIR", root.path().join("tmux")),
            ("TMPDIR", root.path().join("tmp")),
            ("CLAUDE_CODE_TMPDIR", root.path().join("tmp")),
            ("XDG_RUNTIME_DIR", root.path().join("run")),
        ] {
            fs::DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(&folder)
                .expect("making a scratch folder");
            environment.insert(name.to_owned(), folder.into());
        }
        let shell =
            [("USER", "dev"), ("LANG", "C.UTF-8"), ("TERM", "xterm-256color"), ("PS1", "$ ")];
        environment.extend(
            shell.iter().chain(&claude::OFFLINE).map(|&(name, value)| (name.into(), value.into())),
        );
        let path = std::env::join_paths([root.path().join("bin"), tools::system_path()]);
        environment.insert("PATH".into(), path.expect("no colon in a path"));
        environment.insert("SHELL".into(), tools::system_program("bash").into());
        environment.insert("ANTHROPIC_BASE_URL".into(), model.url().into());
        if self.has_steps {
            environment.insert(steps::VARIABLE.into(), root.path().into());
        }
        environment.extend(self.environment);

        let program = if self.has_steps { tools::debug_binary() } else { tools::holdfast_binary() };
        let sandbox = Sandbox { root, program, holdfast_home, environment, model };
        fs::create_dir(sandbox.project()).expect("making the project folder");
        sandbox.configure("");
        claude::write_settings(&sandbox);
        sandbox
    }
}

/// One test's world. Dropping it ends every process started in it, daemons too, and deletes its files.
pub struct Sandbox {
    root: TempDir,
    program: PathBuf,
    holdfast_home: PathBuf,
    environment: BTreeMap<String, OsString>,
    model: Model,
}

impl Default for Sandbox {
    fn default() -> Self {
        Self::new()
    }
}

impl Sandbox {
    /// The default sandbox.
    pub fn new() -> Self {
        Self::builder().build()
    }

    /// Starts to describe another.
    pub fn builder() -> SandboxBuilder {
        SandboxBuilder::default()
    }

    /// The binary under test. It is always a debug build if the sandbox has [`steps`].
    pub fn program(&self) -> &Path {
        &self.program
    }

    /// The folder that holds all the others.
    pub fn root(&self) -> &Path {
        self.root.path()
    }

    /// `HOME`.
    pub fn home(&self) -> PathBuf {
        self.root().join("home")
    }

    /// Where commands and shells start. Claude Code trusts it.
    pub fn project(&self) -> PathBuf {
        self.home().join("project")
    }

    /// Holdfast's config file.
    pub fn config_file(&self) -> PathBuf {
        self.holdfast_home.join("config.toml")
    }

    /// Holdfast's state folder.
    pub fn state(&self) -> PathBuf {
        self.holdfast_home.join("state")
    }

    /// The model that agents here talk to.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The product's commands.
    pub fn holdfast(&self) -> Holdfast<'_> {
        Holdfast::new(self)
    }

    /// Replaces Holdfast's config with `tables`, followed by those that turn the model and GitHub off.
    pub fn configure(&self, tables: &str) {
        let mut config = format!("{tables}\n");
        for (header, setting) in DEFAULT_TABLES {
            if !tables.contains(header) {
                config += &format!("{header}\n{setting}\n");
            }
        }
        write_file(&self.config_file(), config);
    }

    /// Has the service steer every agent by keys, as it does one whose own interface is turned off.
    pub fn by_keys(self) -> Self {
        self.configure(BY_KEYS);
        self
    }

    pub(crate) fn is_by_keys(&self) -> bool {
        fs::read_to_string(self.config_file()).is_ok_and(|config| config.contains(BY_KEYS))
    }

    /// A command with the sandbox's environment and no other, in the project folder, with no input.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .envs(&self.environment)
            .current_dir(self.project())
            .stdin(Stdio::null());
        // A group's leader cannot start a session, which is how the reaper tells our children from daemons.
        command.process_group(0);
        give_children_default_signals();
        command
    }

    /// Puts a program on the sandbox's `PATH` under this name.
    pub fn install(&self, name: &str, program: impl AsRef<Path>) {
        let folder = self.root().join("bin");
        let linked = fs::create_dir_all(&folder)
            .and_then(|()| std::os::unix::fs::symlink(program, folder.join(name)));
        linked.expect("linking a program");
    }

    /// Runs a shell script in a folder, with a git identity. It must succeed. Gives what it printed.
    #[track_caller]
    pub fn shell(&self, folder: impl AsRef<Path>, script: &str) -> String {
        let settings = self.home().join(".gitconfig");
        if !settings.exists() {
            write_file(
                &settings,
                "[user]\nname = Dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n",
            );
        }
        crate::run(
            self.command(tools::system_program("bash")).args(["-ec", script]).current_dir(folder),
        )
        .exits(0)
        .stdout
        .trim_end()
        .to_owned()
    }

    /// Lets a script go on from [`await_cue`].
    pub fn cue(&self, name: &str) {
        write_file(&self.project().join(name), "");
    }

    /// Waits until a script has written whole lines to this file in the project folder, and returns them.
    #[track_caller]
    pub fn wait_file(&self, name: impl AsRef<Path>) -> String {
        let path = self.project().join(name);
        eventually(&format!("a line in {}", path.display()), || {
            let text = fs::read_to_string(&path).map_err(|error| error.to_string())?;
            text.strip_suffix('\n').map(str::to_owned).ok_or(text)
        })
    }

    /// Everything that was started here and still runs.
    pub fn processes(&self) -> Vec<Process> {
        orphans::with_home(&self.home())
    }

    /// Ends every process here with no warning, as a power cut would.
    #[track_caller]
    pub fn cut_the_power(&self) {
        crate::wait_until("every process to be gone", || {
            let processes = self.processes();
            Process::kill_together(&processes);
            processes.is_empty()
        });
    }

    fn print_logs(&self) {
        for entry in fs::read_dir(self.state().join("logs")).into_iter().flatten().flatten() {
            let bytes = fs::read(entry.path()).unwrap_or_default();
            let text = String::from_utf8_lossy(&bytes);
            let lines: Vec<&str> = text.lines().collect();
            let tail = lines[lines.len().saturating_sub(LOG_TAIL_LINES)..].join("\n");
            eprintln!("--- {}\n{tail}", entry.file_name().display());
        }
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        let ended = orphans::end_with_home(&self.home());
        if std::thread::panicking() {
            self.print_logs();
        } else {
            ended.expect("these processes outlived SIGKILL");
        }
    }
}

/// A shell command that waits, in the project folder, for [`Sandbox::cue`].
pub fn await_cue(name: &str) -> String {
    format!("until [ -e {name} ]; do sleep 0.05; done")
}

/// Writes a file, and the folders above it.
pub(crate) fn write_file(path: &Path, contents: impl AsRef<[u8]>) {
    let written = fs::create_dir_all(path.parent().expect("a file has a folder"))
        .and_then(|()| fs::write(path, contents));
    written.unwrap_or_else(|error| panic!("cannot write {}: {error}", path.display()));
}

/// Writes a script that can be run at once.
///
/// Another process writes it. A file that a thread of the tests has open for writing is inherited by
/// whatever the other threads are starting, and cannot be run until those have closed it.
#[track_caller]
pub fn write_script(path: &Path, text: &str) {
    let script = r#"mkdir -p "${0%/*}" && printf %s "$1" >"$0" && chmod 700 "$0""#;
    crate::run(Command::new("sh").args(["-c", script]).arg(path).arg(text)).exits(0);
}

/// A test run under `nohup` ignores SIGHUP, and one started with `&` ignores SIGINT and SIGQUIT.
/// Children inherit that, so a shell would outlive the closing of its terminal. They do not inherit
/// a handler, so each ignored signal gets one that does nothing. Resetting the signals in each child
/// would take a `fork`, which is slow in a process as large as the tests'.
#[allow(unsafe_code)]
fn give_children_default_signals() {
    extern "C" fn do_nothing(_: libc::c_int) {}

    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT] {
            // SAFETY: The handler does nothing, and the one that is put back was there before.
            unsafe {
                let before = libc::signal(signal, do_nothing as *const () as libc::sighandler_t);
                if before != libc::SIG_IGN {
                    libc::signal(signal, before);
                }
            }
        }
    });
}
