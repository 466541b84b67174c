//! Starting a program in a new pane.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use holdfast_os::ProcessId;
use holdfast_os::shell::quoted;
use holdfast_protocol::history::Placement;
use holdfast_protocol::session::{PaneKind, SessionId};
use holdfast_protocol::{Failure, Home};
use holdfast_runtime::task::Task;
use holdfast_wire::terminal::{Caller, Reply, Request, Size};

use crate::account::{self, Account};
use crate::held::Terminal;
use crate::pane::Pane;
use crate::tmux::Listing;
use crate::tmux::command::{TmuxError, run};

/// Holds the script that a login shell runs. Passing it in a variable works in fish as in bash.
const SCRIPT_VARIABLE: &str = "HOLDFAST_RUN";
/// The size of a pane that nobody has attached to yet.
const SIZE: Size = Size { columns: 120, rows: 40 };
/// How many numbers are tried after a held session's name that is taken.
const MAX_NAME_TRIES: usize = 100;

pub struct Launch {
    pub name: String,
    pub command: Vec<String>,
    pub folder: PathBuf,
    /// Variables to set, and with `None` to unset.
    pub variables: BTreeMap<String, Option<String>>,
    pub account: Account,
}

/// Runs the script `$2` in the folder `$1`, by way of the login shell `$0`, which reads the files in
/// which people set their keys.
///
/// A profile may replace that shell with another, or fail to, and then a command in `-c` is never
/// run. So the command is on the standard input, where exactly one shell finds it: ours, the
/// profile's, or the last one here. The lines before it are for a profile that reads an answer.
/// A program that fails at once leaves its pane for long enough to read why.
const THROUGH_LOGIN_SHELL: &str = r#"trap : INT; cd "$1"; export HOLDFAST_RUN="$2"; began=$(date +%s)
[ -z "$HOLDFAST_ACCOUNT" ] || HOLDFAST_ACCOUNT=$(cat "$HOLDFAST_ACCOUNT" && rm "$HOLDFAST_ACCOUNT") || exit
{ "$0" -l -i -c 'exec /bin/sh'; status=$?; /bin/sh || status=$?; } <<'END'
#
#
#
exec /bin/sh -c 'eval "${HOLDFAST_RUN:?was removed by the profile of your shell}"'
END
if [ $status -gt 0 ] && [ $status -lt 128 ] && [ $(($(date +%s) - began)) -le 20 ]; then
    echo "[exited with $status]"; exec /bin/sh -c "sleep 3; exit $status"
fi
exit $status"#;

/// Whether the process was started to resume this conversation: it is the agent, or a script of
/// ours that runs the agent. That shows long before the agent says which conversation it has.
pub fn resumes(pid: u32, conversation: &str) -> bool {
    let arguments = holdfast_os::arguments(pid);
    let is_id = |word: &str| word.rsplit('=').next() == Some(conversation);
    // A fork names the conversation too, but opens another.
    let is_fork = |word: &str| word == "fork" || word.starts_with("--fork");
    let names_it =
        |words: &[&str]| words.iter().any(|it| is_id(it)) && !words.iter().any(|it| is_fork(it));
    match arguments.first() {
        _ if arguments.iter().any(|word| word == THROUGH_LOGIN_SHELL) => {
            arguments.last().is_some_and(|script| names_it(&script.split('\'').collect::<Vec<_>>()))
        }
        // `holdfast resume ID` has the id among its arguments too, but only asks the service to resume it.
        Some(program) if Path::new(program).ends_with("holdfast") => false,
        _ => names_it(&arguments.iter().map(String::as_str).collect::<Vec<_>>()),
    }
}

impl Launch {
    /// Starts it, and gives the id that its pane's row will have.
    pub async fn start(
        &self,
        placement: Placement,
        terminal: &Terminal,
        home: &Home,
    ) -> Result<SessionId, Failure> {
        let file = self.account.write_in(&home.run_folder()).map_err(|error| {
            Failure::failed(format!("cannot write in {}: {error}", home.run_folder().display()))
        })?;
        let by_login = self.through_login_shell(file.as_deref());
        let session = match placement {
            Placement::Held { caller } => self.in_held_session(caller, by_login, terminal).await,
            Placement::Tmux { socket, pane, .. } => {
                let socket = socket.unwrap_or_else(crate::tmux::default_socket);
                let opened = self.in_tmux(&socket, pane.as_deref(), by_login).await;
                opened
                    .map_err(|error| Failure::failed(format!("tmux cannot open a window: {error}")))
            }
            _ => Err(Failure::unknown_request()),
        }?;
        if let Some(file) = file {
            Task::spawn(account::delete_unless_taken(file)).detach();
        }
        Ok(session)
    }

    fn variables_set(&self) -> impl Iterator<Item = (&String, &String)> {
        self.variables.iter().filter_map(|(name, value)| Some((name, value.as_ref()?)))
    }

    /// The command that runs it with the user's login environment. The variables are also set on the
    /// pane's first process, where others look for them.
    fn through_login_shell(&self, account_file: Option<&Path>) -> Vec<String> {
        let shell = std::env::var("SHELL").ok().filter(|shell| Path::new(shell).is_file());
        let (shell, folder) =
            (shell.as_deref().unwrap_or("/bin/sh"), self.folder.to_string_lossy());
        let set = self.variables_set().map(|(name, value)| format!("{name}={value}"));
        let run = ["/bin/sh", "-c", THROUGH_LOGIN_SHELL, shell, &folder, &self.script()];
        let account_file = account_file.unwrap_or(Path::new("")).display();
        ["/usr/bin/env".to_owned(), format!("{}={account_file}", account::VARIABLE)]
            .into_iter()
            .chain(set)
            .chain(run.map(str::to_owned))
            .collect()
    }

    /// The script reads from the terminal again and names it to GnuPG, which the profile could not do. A login
    /// shell may reset `PATH`, so the service's own goes before it.
    fn script(&self) -> String {
        let path = quoted(&std::env::var("PATH").unwrap_or_default());
        let mut script = format!(
            "exec <&1; [ -z \"${{GPG_TTY+set}}\" ] || GPG_TTY=$(tty); unset {SCRIPT_VARIABLE}; \
             export PATH={path}:\"$PATH\"; "
        );
        for (name, value) in &self.variables {
            script += &match value {
                Some(value) => format!("export {}; ", quoted(&format!("{name}={value}"))),
                None => format!("unset {}; ", quoted(name)),
            };
        }
        let direnv = self.command.get(..3).filter(|words| words[0] == "direnv");
        script += &self.account.script(direnv.unwrap_or_default());
        let command: Vec<_> = self.command.iter().map(|word| quoted(word)).collect();
        let folder = quoted(&self.folder.to_string_lossy());
        format!("{script}cd {folder} && exec {}", command.join(" "))
    }

    async fn in_held_session(
        &self,
        caller: Option<Caller>,
        by_login: Vec<String>,
        terminal: &Terminal,
    ) -> Result<SessionId, Failure> {
        let (command, caller) = match caller {
            Some(mut caller) => {
                caller.environment.retain(|(name, _)| {
                    !name.to_str().is_some_and(|name| self.variables.contains_key(name))
                });
                caller
                    .environment
                    .extend(self.variables_set().map(|(name, it)| (name.into(), it.into())));
                // Only that script can give it another account than the caller's.
                (if self.account.is_empty() { self.command.clone() } else { by_login }, caller)
            }
            None => {
                let environment = std::env::vars_os().filter(|(name, _)| name != "TERM").collect();
                let (open_files_limit, umask) = (Some(4096), holdfast_os::umask::USUAL);
                (by_login, Caller { environment, size: SIZE, open_files_limit, umask })
            }
        };
        let command: Vec<_> = command.iter().map(OsString::from).collect();
        let numbered = (2..=MAX_NAME_TRIES).map(|number| format!("{}-{number}", self.name));
        for name in [self.name.clone()].into_iter().chain(numbered) {
            if terminal.call(Request::Find { session: name.clone() }).await.is_ok() {
                continue;
            }
            let folder = self.folder.clone().into();
            let new = Request::New { name: Some(name), command, folder, caller };
            return match terminal.call(new).await? {
                Reply::Session { session } => Ok(session.id.session_id()),
                _ => Err(Failure::unexpected_reply()),
            };
        }
        Err(Failure::failed(format!("too many held sessions are called {}", self.name)))
    }

    async fn in_tmux(
        &self,
        socket: &Path,
        beside: Option<&str>,
        by_login: Vec<String>,
    ) -> Result<SessionId, TmuxError> {
        // tmux would read other characters of a name as a format, or as the end of a command.
        let name = self.name.replace(|c: char| !c.is_alphanumeric() && c != '_', "-");
        let escaped =
            |word: String| word.strip_suffix(';').map_or(word.clone(), |it| format!("{it}\\;"));
        let program: Vec<_> = by_login.into_iter().map(escaped).collect();
        let mut options =
            vec!["-d", "-P", "-F", "#{pid} #{pane_id} #{pane_pid}", "-n", &name, "--"];
        options.extend(program.iter().map(String::as_str));
        let window = match beside {
            Some(pane) => run(socket, &["display", "-p", "-t", pane, "#{window_id}"]).await.ok(),
            None => None,
        };
        let command = match window.as_deref().map(str::trim).filter(|id| !id.is_empty()) {
            Some(window) => vec!["new-window", "-a", "-t", window],
            _ if run(socket, &["has-session"]).await.is_ok() => vec!["new-window"],
            _ => vec!["new-session", "-s", &name, "-x", "120", "-y", "40"],
        };
        if let Some(folder) = socket.parent() {
            let _ = DirBuilder::new().mode(0o700).create(folder);
        }
        let printed = run(socket, &[command, options].concat()).await?;
        let session = || {
            let [server, id, pid] =
                printed.split_whitespace().collect::<Vec<_>>().try_into().ok()?;
            let server = Listing { server_pid: server.parse().ok()?, panes: Vec::new() };
            let generation = server.generation(&holdfast_os::boot_id().ok()?)?;
            let (id, process) = (id.to_owned(), ProcessId::of(pid.parse().ok()?)?);
            let pane = Pane { kind: PaneKind::Tmux, id, process, generation, ..Pane::default() };
            Some(pane.session_id())
        };
        session().ok_or_else(|| TmuxError::Failed("its program ended at once".into()))
    }
}
