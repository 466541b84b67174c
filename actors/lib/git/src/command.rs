//! Running git so that it takes no optional lock, and runs no hook or file monitor.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use holdfast_protocol::Failure;
use holdfast_runtime::task::blocking;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::OnceCell;

use crate::config::Config;
use crate::refusing::end_of;
use crate::version::Version;

/// A fetch or a checkout of a large repository may take minutes.
const TIMEOUT: Duration = Duration::from_secs(600);
/// The most output that is read from one command.
const MAX_OUTPUT_BYTES: u64 = 64 << 20;
/// How much of the end of a command's standard error is kept.
const MAX_COMPLAINT_BYTES: usize = 2000;
/// git's own limit on files that include each other.
const MAX_INCLUDE_DEPTH: usize = 10;
/// These would point git at another repository, as they do inside a hook, or would change the
/// meaning of the settings and paths that it is given.
pub const LOCAL_VARIABLES: [&str; 14] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_PREFIX",
    "GIT_CONFIG",
    "GIT_CONFIG_PARAMETERS",
    "GIT_ATTR_SOURCE",
    "GIT_LITERAL_PATHSPECS",
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
];
const SETTINGS: [(&str, &str); 11] = [
    // Before git 2.36, `false` would be the name of a program.
    ("core.fsmonitor", ""),
    ("core.hooksPath", "/dev/null"),
    // Hooks that are named in a config file ignore `core.hooksPath`. From git 2.55, these turn off
    // the events that Holdfast's commands cause, also for a hook that is added while one runs.
    ("hook.post-checkout.enabled", "false"),
    ("hook.post-index-change.enabled", "false"),
    ("hook.reference-transaction.enabled", "false"),
    ("hook.pre-auto-gc.enabled", "false"),
    ("core.splitIndex", "false"),
    ("core.safecrlf", "false"),
    ("core.quotePath", "false"),
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
];
const GIT_CRYPT_FAILURE: &str = "this repository is encrypted with git-crypt, whose key a new \
    worktree does not have; start the agent without --worktree";

/// git in one folder.
#[derive(Clone)]
pub struct Git {
    folder: PathBuf,
    variables: Vec<(OsString, OsString)>,
    settings: Vec<(OsString, OsString)>,
    /// Whether its commands may change a repository, and so could cause a hook to run.
    may_write: bool,
    /// For the files that such commands make.
    umask: u32,
    /// Whether it runs as the user's own git would. `variables` are then its whole environment.
    is_users: bool,
    version: Arc<OnceCell<Version>>,
}

pub struct Output {
    pub code: Option<i32>,
    pub bytes: Vec<u8>,
    pub complaint: String,
}

impl Output {
    /// What the command printed, or why it failed.
    pub(crate) fn success(self, command: &str) -> Result<Vec<u8>, Failure> {
        let cause = match self.code {
            Some(0) => return Ok(self.bytes),
            _ if self.complaint.contains("smudge filter git-crypt") => {
                return Err(Failure::failed(GIT_CRYPT_FAILURE));
            }
            _ if self.bytes.len() as u64 == MAX_OUTPUT_BYTES => "it printed more than 64 MiB",
            _ => self.complaint.trim_start_matches("fatal: "),
        };
        Err(Failure::failed(format!("git {command}: {cause}")))
    }
}

/// Paths as the input of a command that was given `-z`.
pub fn path_list<'a>(paths: impl IntoIterator<Item = &'a [u8]>) -> Vec<u8> {
    paths.into_iter().flat_map(|path| [path, b"\0"]).collect::<Vec<_>>().concat()
}

/// The arguments of a command that is limited to the paths that `pathspecs` match.
pub fn with_pathspecs(words: &[&str], pathspecs: &[OsString]) -> Vec<OsString> {
    words.iter().chain(&["--"]).map(OsString::from).chain(pathspecs.iter().cloned()).collect()
}

/// The items of output that was asked for with `-z`.
pub fn items(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|byte| *byte == 0).filter(|item| !item.is_empty())
}

/// A path as an item of a list of object folders, where a colon or a line break would end it.
pub(crate) fn quoted(path: &Path) -> OsString {
    let mut quoted = vec![b'"'];
    for byte in path.as_os_str().as_bytes() {
        match byte {
            b'"' | b'\\' => quoted.extend([b'\\', *byte]),
            b'\n' => quoted.extend(b"\\n"),
            _ => quoted.push(*byte),
        }
    }
    quoted.push(b'"');
    OsString::from_vec(quoted)
}

impl Git {
    /// For what the user has asked for. The repository's own filters run, but no hook does. Every
    /// command fails, and says why, if git is too old for Holdfast's worktrees.
    pub fn new(folder: &Path) -> Git {
        Git {
            folder: folder.to_owned(),
            variables: Vec::new(),
            settings: SETTINGS.map(|(key, value)| (key.into(), value.into())).into(),
            may_write: true,
            umask: holdfast_os::umask::USUAL,
            is_users: false,
            version: Arc::default(),
        }
    }

    /// For the user's own commits and pushes. Their hooks, settings and language all apply, and none
    /// of Holdfast's. With an empty `environment`, the service's own is used.
    pub fn of_user(folder: &Path, environment: &[(OsString, OsString)]) -> Git {
        let git = Git { is_users: true, ..Git::new(folder) };
        match environment {
            [] => git.with_all(&std::env::vars_os().collect::<Vec<_>>()),
            _ => git.with_all(environment),
        }
    }

    /// For commands that read only refs and settings, or that run in a private git folder. They
    /// fetch nothing, and an older git will do.
    pub fn for_reading(self) -> Git {
        Git { may_write: false, ..self.offline() }
    }

    /// For a git folder of Holdfast's own. It reads no config file of the user or the system.
    pub fn in_own_folder(self, folder: &Path) -> Git {
        self.with("GIT_DIR", folder)
            .with("GIT_CONFIG_GLOBAL", "/dev/null")
            .with("GIT_CONFIG_NOSYSTEM", "1")
            .set("core.compression", "1")
    }

    /// Also reads the objects in this folder.
    pub fn borrowing(self, objects: &Path) -> Git {
        self.with("GIT_ALTERNATE_OBJECT_DIRECTORIES", quoted(objects))
    }

    /// Keeps a partial clone from fetching what it lacks.
    pub(crate) fn offline(self) -> Git {
        self.with("GIT_ALLOW_PROTOCOL", "none").with("GIT_NO_LAZY_FETCH", "1")
    }

    /// The same, but it also runs no filter that the repository names by now, and
    /// fetches nothing. A checkout's files are read with [`crate::private::PrivateGit`] instead.
    pub async fn guarded(mut self) -> Result<Git, Failure> {
        let config = self.config_with_conditional_includes().await?;
        for key in config.keys_of_repository() {
            let value = match crate::config::section_and_name(key) {
                (b"filter", b"required") => "false",
                (b"filter", b"clean" | b"smudge" | b"process") => "",
                _ => continue,
            };
            self = self.set(key, value);
        }
        Ok(self.offline())
    }

    pub fn with(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Git {
        self.variables.push((name.as_ref().into(), value.as_ref().into()));
        self
    }

    /// With a setting that overrides those of every config file.
    pub fn set(mut self, key: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Git {
        self.settings.push((key.as_ref().into(), value.as_ref().into()));
        self
    }

    pub fn with_umask(self, umask: Option<u32>) -> Git {
        Git { umask: umask.unwrap_or(self.umask), ..self }
    }

    pub(crate) fn umask(&self) -> u32 {
        self.umask
    }

    /// With a caller's environment, which has what a fetch needs to log in.
    pub fn with_all(mut self, environment: &[(OsString, OsString)]) -> Git {
        let is_local = |name: &OsString| LOCAL_VARIABLES.iter().any(|local| name == local);
        self.variables.extend(environment.iter().filter(|(name, _)| !is_local(name)).cloned());
        // The caller's `PATH` may lead to another git.
        self.version = Arc::default();
        self
    }

    /// In another folder of the same repository. That may be its git folder, which
    /// `safe.bareRepository` would refuse as one that git had only come across.
    pub fn at(&self, folder: &Path) -> Git {
        Git { folder: folder.to_owned(), ..self.clone() }.set("safe.bareRepository", "all")
    }

    pub(crate) async fn config(&self) -> Result<Config, Failure> {
        Ok(Config::parse(&self.run(&Config::LISTING, &[]).await?.success("config")?))
    }

    /// The same, as if the condition of each of the repository's `includeIf` sections held. One
    /// may hold only in a worktree or on a branch that a command is about to make.
    async fn config_with_conditional_includes(&self) -> Result<Config, Failure> {
        let config = self.config().await?;
        if config.conditional_includes().is_empty() {
            return Ok(config);
        }
        // git names its config files by absolute paths only if it is given one.
        let folder = self.run(&["rev-parse", "--absolute-git-dir"], &[]).await?;
        let folder = folder.success("rev-parse")?;
        let mut git = self.clone().with("GIT_DIR", OsStr::from_bytes(folder.trim_ascii_end()));
        let mut included = BTreeSet::new();
        for _ in 0..=MAX_INCLUDE_DEPTH {
            let config = git.config().await?;
            let files = config.conditional_includes();
            if files.is_subset(&included) {
                return Ok(config);
            }
            for file in files {
                if included.insert(file.clone()) {
                    git = git.set("include.path", file);
                }
            }
        }
        Err(Failure::failed("the repository's config files include each other too deeply"))
    }

    pub async fn version(&self) -> Result<Version, Failure> {
        let ask = async {
            let printed = self.at(Path::new("/")).run(&["version"], &[]).await?;
            Version::parse(&String::from_utf8_lossy(&printed.success("version")?))
        };
        self.version.get_or_try_init(|| ask).await.copied()
    }

    /// Runs a command, whatever its exit code. Past the limit on output it has no exit code.
    pub async fn output(
        &self,
        args: &[impl AsRef<OsStr>],
        input: &[u8],
    ) -> Result<Output, Failure> {
        if !self.may_write || self.is_users {
            return self.run(args, input).await;
        }
        let (version, mut git) = (self.version().await?, self.clone());
        version.check()?;
        // git 2.54 can turn a hook of a config file off only by its name.
        if version >= Version::FIRST_WITH_CONFIG_HOOKS {
            for key in self.config_with_conditional_includes().await?.hook_switches() {
                git = git.set(key, "false");
            }
        }
        git.run(args, input).await
    }

    /// Runs a command with the settings as they are.
    pub(crate) async fn run(
        &self,
        args: &[impl AsRef<OsStr>],
        input: &[u8],
    ) -> Result<Output, Failure> {
        let mut git = tokio::process::Command::new("git");
        LOCAL_VARIABLES.iter().for_each(|name| _ = git.env_remove(name));
        if self.is_users {
            git.env_clear();
        }
        git.arg("-C").arg(&self.folder).args(args).envs(self.variables.iter().cloned());
        git.env("GIT_TERMINAL_PROMPT", "0");
        if !self.is_users {
            git.envs([("GIT_OPTIONAL_LOCKS", "0"), ("LC_ALL", "C")]);
            git.env("GIT_CONFIG_COUNT", self.settings.len().to_string());
            for (at, (key, value)) in self.settings.iter().enumerate() {
                git.env(format!("GIT_CONFIG_KEY_{at}"), key)
                    .env(format!("GIT_CONFIG_VALUE_{at}"), value);
            }
        }
        if self.may_write {
            holdfast_os::umask::set_for(git.as_std_mut(), self.umask);
        }
        git.current_dir("/").kill_on_drop(true);
        git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let running = async {
            // Starting a program waits for the disk, and for the scheduler on a busy machine.
            let mut child = blocking(move || git.spawn()).await?;
            let (stdin, stdout) = (child.stdin.take(), child.stdout.take());
            let writing = async move { stdin?.write_all(input).await.ok() };
            let reading = async move {
                let mut bytes = Vec::new();
                stdout?.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes).await.ok().and(Some(bytes))
            };
            let (_, bytes, done) = tokio::join!(writing, reading, child.wait_with_output());
            let (done, bytes) = (done?, bytes.unwrap_or_default());
            let complaint = end_of(&done.stderr, MAX_COMPLAINT_BYTES);
            io::Result::Ok(Output { code: done.status.code(), bytes, complaint })
        };
        let done = tokio::time::timeout(TIMEOUT, running)
            .await
            .map_err(|_| Failure::failed("git has not finished in 10 minutes"))?;
        done.map_err(|error| Failure::failed(format!("cannot run git: {error}")))
    }

    /// The output of a command that must succeed.
    pub async fn bytes(
        &self,
        args: &[impl AsRef<OsStr>],
        input: &[u8],
    ) -> Result<Vec<u8>, Failure> {
        self.output(args, input).await?.success(&args[0].as_ref().to_string_lossy())
    }

    /// The same as text, without its last line break.
    pub async fn text(&self, args: &[impl AsRef<OsStr>]) -> Result<String, Failure> {
        Ok(String::from_utf8_lossy(&self.bytes(args, &[]).await?).trim_end_matches('\n').to_owned())
    }

    /// The commit that a name stands for, if any.
    pub async fn commit(&self, name: &str) -> Option<String> {
        let name = format!("{name}^{{commit}}");
        let args = ["rev-parse", "--verify", "--quiet", "--end-of-options", &name];
        self.clone().for_reading().text(&args).await.ok()
    }
}
