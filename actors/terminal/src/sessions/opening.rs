//! The three ways in which a session opens: new, reattached, or respawned.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use holdfast_os::ProcessId;
use holdfast_protocol::escrow::frame::Denial;
use holdfast_protocol::escrow::{EscrowError, EscrowId, Token};
use holdfast_protocol::output_log::LogWriter;
use holdfast_protocol::{Failure, crash, text};
use holdfast_runtime::task::blocking;
use holdfast_wire::terminal::{Caller, Named, Note, Reply, Restored};
use rustix::process::Signal;
use tokio::process::Child;

use super::{Open, Sessions, names, reporting, resumed};
use crate::session::{Output, Session};
use crate::snapshots::Panel;
use crate::{client, display, spawn};

/// How long a new session waits for a holder that is restarting.
const ESCROW_TIMEOUT: Duration = Duration::from_secs(2);
const ESCROW_RETRY: Duration = Duration::from_millis(10);
/// Runs an agent, and then leaves the user in their shell. `$0` is that shell.
const RESUME_SCRIPT: &str = r#"trap : INT; "$@"; exec "$0""#;

impl Sessions {
    fn is_taken(&self, name: &str) -> bool {
        self.live().any(|open| open.panel.name == name)
    }

    fn unused_name(&self, wanted: &str) -> String {
        names::unused(wanted, |name| self.is_taken(name))
    }

    fn output(&self, id: EscrowId) -> Output {
        let cap_bytes = self.context.settings.borrow().config.escrow.log_cap_bytes();
        Output { log: LogWriter::open(&self.context.home.output_folder(id), cap_bytes), cap_bytes }
    }

    pub async fn create(
        &mut self,
        name: Option<String>,
        command: Vec<OsString>,
        folder: PathBuf,
        caller: Caller,
    ) -> Result<Reply, Failure> {
        name.as_deref().map(names::check).transpose()?;
        let name = name.unwrap_or_else(|| self.unused_name(&names::from_folder(&folder)));
        let create = async {
            if self.is_taken(&name) {
                bail!("the name {name:?} is taken; `holdfast attach` goes to that session");
            }
            folder
                .read_dir()
                .with_context(|| format!("cannot use the folder {}", folder.display()))?;
            let note = Note { folder: folder.to_string_lossy().into_owned(), ..Note::default() };
            let panel = Panel {
                id: EscrowId::random()?,
                token: Token::random()?,
                name,
                note,
                resuming: false,
                shell: spawn::shell_of(&command, &caller).into_string().ok(),
            };
            self.forget_endings();
            self.save(vec![panel.clone()], false).await?;
            let output = self.output(panel.id);
            let started = self.start(panel, &command, &folder, caller, output).await;
            self.unsaved |= started.is_err();
            self.save_and_claim_soon().await;
            started
        };
        let id = create.await.map_err(Failure::failed)?;
        Ok(Reply::Session { session: self.get(id)?.held() })
    }

    /// Starts a program that the current snapshot already names, and escrows it.
    async fn start(
        &mut self,
        panel: Panel,
        command: &[OsString],
        folder: &Path,
        mut caller: Caller,
        output: Output,
    ) -> anyhow::Result<EscrowId> {
        let Panel { id, token, .. } = panel;
        let escrow = self.escrow()?;
        caller.size = client::usable(caller.size);
        crash::point("terminal-before-spawn");
        let (command, folder) = (command.to_vec(), folder.to_owned());
        let (master, child) =
            blocking(move || spawn::spawn(id, &command, &folder, &caller)).await?;
        crash::point("terminal-before-escrow");
        let process = ProcessId::of_or_gone(child.id().unwrap_or(0));
        let session = Session::open(&self.context.home, id, master, process, output)?;
        let master = session.master();
        let escrowed = blocking(move || {
            let deadline = Instant::now() + ESCROW_TIMEOUT;
            loop {
                match escrow.escrow(id, token, &master, process.pid) {
                    Err(EscrowError::Unreachable(_)) if Instant::now() < deadline => {
                        std::thread::sleep(ESCROW_RETRY)
                    }
                    outcome => return outcome.inspect_err(|_| _ = escrow.release(id, token)),
                }
            }
        });
        // A session that is not in escrow would die with this role, so it is not kept.
        escrowed
            .await
            .inspect_err(|_| session.signal(Signal::KILL, &[]))
            .context("cannot put it in escrow")?;
        crash::point("terminal-escrowed");
        self.run(panel, session, Some(child));
        Ok(id)
    }

    fn run(&mut self, panel: Panel, session: Session, child: Option<Child>) {
        let (id, session) = (panel.id, Arc::new(session));
        let _tasks = reporting::session(&session, child, &self.address);
        // The name or id of a session that ended may have passed to this one.
        self.ended.forget(|ended| ended.name == panel.name || ended.id == id);
        // The program may have stopped before it was added to the open sessions.
        session.resume_if_stopped();
        let open = Open { panel, session, exit: None, killed: false, _tasks };
        self.tell(Reply::Session { session: open.held() });
        self.draining.remove(&id);
        self.cut_off.remove(&id);
        self.open.insert(id, open);
    }

    /// Takes a session back from the holder. `false` says that it is dead.
    pub async fn reattach(
        &mut self,
        mut panel: Panel,
        pids: &BTreeMap<EscrowId, u32>,
    ) -> anyhow::Result<bool> {
        let (Panel { id, token, .. }, escrow) = (panel.clone(), self.escrow()?);
        let Some(&pid) = pids.get(&id) else { return Ok(false) };
        let master = match blocking(move || escrow.retrieve(id, token)).await {
            Err(EscrowError::Denied(Denial::Unknown)) => return Ok(false),
            retrieved => retrieved?,
        };
        let process = ProcessId::of_or_gone(pid);
        let session = Session::open(&self.context.home, id, master, process, self.output(id))?;
        crash::point("terminal-granted");
        panel.name = self.unused_name(&panel.name);
        self.run(panel, session, None);
        self.unsaved = true;
        Ok(true)
    }

    pub async fn restore(&mut self, wanted: String, caller: Caller) -> Result<Reply, Failure> {
        let snapshots = self.snapshots.clone();
        let snapshot =
            blocking(move || snapshots.find(&wanted)).await?.snapshot.map_err(Failure::failed)?;
        self.restore_panels(snapshot.panels, caller).await
    }

    /// Reattaches those of these sessions that are alive, and respawns the dead.
    pub(super) async fn restore_panels(
        &mut self,
        panels: Vec<Panel>,
        caller: Caller,
    ) -> Result<Reply, Failure> {
        let pids = self.escrowed().await?;
        let (mut restored, mut dead) = (Restored::default(), Vec::new());
        let failed = |panel: &Panel, error: anyhow::Error| Named {
            error: Some(format!("{error:#}")),
            ..panel.named()
        };
        for panel in panels {
            if let Some(open) = self.live().find(|open| open.panel.id == panel.id) {
                restored.already_live.push(open.panel.named());
                continue;
            }
            match self.reattach(panel.clone(), &pids).await {
                Ok(true) => restored.reattached.push(self.get(panel.id)?.panel.named()),
                Ok(false) if dead.contains(&panel) => {}
                Ok(false) => dead.push(panel),
                Err(error) => restored.failed.push(failed(&panel, error)),
            }
        }
        dead.iter().for_each(|panel| drop(self.open.remove(&panel.id)));
        self.forget_endings();
        let saved = self.save(dead.clone(), false).await;
        let (home, has_agents) =
            (self.context.home.clone(), dead.iter().any(|it| it.note.resume.is_some()));
        let rows =
            if has_agents { blocking(move || resumed::rows(&home)).await } else { Vec::new() };
        for panel in dead {
            let resumed_in = self.session_with_conversation(&panel.note, &rows);
            self.unsaved = true;
            // `resume` has brought this session back under its name, so a shell would be a second copy.
            if let Some(open) = resumed_in.as_ref().filter(|open| open.name == panel.name) {
                restored.already_live.push(open.clone());
                continue;
            }
            let resumed_in = resumed_in.map(|open| open.name);
            let respawned = match &saved {
                Ok(()) => self.respawn(panel.clone(), caller.clone(), resumed_in).await,
                Err(error) => Err(anyhow::anyhow!("{error:#}")),
            };
            match respawned {
                Ok(id) => restored.respawned.push(self.get(id)?.panel.named()),
                Err(error) => restored.failed.push(failed(&panel, error)),
            }
        }
        self.save_and_claim().await;
        Ok(Reply::Restored(restored))
    }

    /// Starts a shell in the saved folder, under the saved scrollback, and resumes its agent,
    /// unless that conversation has been `resumed_in` another session.
    async fn respawn(
        &mut self,
        mut panel: Panel,
        mut caller: Caller,
        resumed_in: Option<String>,
    ) -> anyhow::Result<EscrowId> {
        let saved = PathBuf::from(&panel.note.folder);
        let folder = saved.ancestors().find(|folder| folder.is_dir()).unwrap_or(Path::new("/"));
        let path = caller.environment.iter().find(|(name, _)| name == "PATH").map(|(_, path)| path);
        let shell =
            panel.shell.as_ref().and_then(|shell| which::which_in(shell, path, folder).ok());
        let shell = shell.map_or_else(|| spawn::shell(&caller), OsString::from);
        let mut command = vec![shell.clone()];
        let mut notice = "respawned".to_owned();
        if let Some(name) = resumed_in {
            notice += &format!("; its conversation is open in {}", text::line(&name, 100));
            panel.note = Note { folder: panel.note.folder, ..Note::default() };
        } else if folder != saved {
            notice += &format!("; {} is gone", text::line(&panel.note.folder, 200));
        } else if let Some(resume) = &panel.note.resume {
            command = vec!["/bin/sh".into(), "-c".into(), RESUME_SCRIPT.into(), shell];
            command.extend(resume.iter().map(OsString::from));
            for (name, value) in &panel.note.variables {
                caller.environment.retain(|(other, _)| other != name.as_str());
                caller.environment.extend(value.as_ref().map(|value| (name.into(), value.into())));
            }
        }
        panel.resuming = panel.note.resume.is_some();
        let mut output = self.output(panel.id);
        output.log.append(holdfast_screen::RESET);
        output.log.append(format!("\r\n\x1b[2m[{notice}]\x1b[0m\r\n").as_bytes());
        caller.size = display::saved_size(&self.context.home, panel.id).unwrap_or(caller.size);
        panel.name = self.unused_name(&panel.name);
        self.start(panel, &command, folder, caller, output).await
    }
}
