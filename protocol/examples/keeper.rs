//! A terminal app whose shell outlives it. It needs a running holder: `holdfast service start`.
//!
//! `keeper FOLDER` gets its most recent shell back, or starts one. `keeper FOLDER --new` always
//! starts one, and an earlier shell then lives for as long as a snapshot in the history names it.
//! Set a variable, `kill -9` the keeper, and run it again.

use std::error::Error;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, thread};

use holdfast_protocol::Home;
use holdfast_protocol::escrow::frame::Denial;
use holdfast_protocol::escrow::{EscrowClient, EscrowError, EscrowId, Token, snapshots};
use holdfast_protocol::output_log::{LogReader, LogWriter};
use rustix::fs::{Mode, OFlags};
use rustix::io::{Errno, FdFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, OptionalActions};
use serde::{Deserialize, Serialize};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Few, so that it is easy to watch a shell end as its last snapshot goes.
const HISTORY_LENGTH: usize = 3;
/// All of the log is shown again after a crash, so it is kept short.
const LOG_CAP_BYTES: u64 = 1 << 20;

/// Any JSON will do, as long as each session is an object with an `id` in a `panels` array.
#[derive(Serialize, Deserialize)]
struct Snapshot {
    panels: Vec<Panel>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Panel {
    id: EscrowId,
    token: Token,
}

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let outcome = match &arguments[..] {
        [folder] => run(folder.as_ref(), true),
        [folder, flag] if flag == "--new" => run(folder.as_ref(), false),
        _ => Err("usage: keeper FOLDER [--new]".into()),
    };
    outcome.inspect_err(|error| eprintln!("keeper: {error}")).map_or(1, |()| 0).into()
}

fn run(folder: &Path, wants_old_shell: bool) -> Result<()> {
    let home = Home::from_env()?;
    let keeper = Keeper::launch(folder, &home)?;
    let old = if wants_old_shell { keeper.retrieve_newest()? } else { None };
    let (panel, master) = match old {
        Some(old) => old,
        None => keeper.start_shell()?,
    };
    with_raw_terminal(&master, || relay(&master, &home.output_folder(panel.id)))?;

    // A refusal means that the holder saw the shell exit first.
    match keeper.escrow.release(panel.id, panel.token) {
        Ok(()) | Err(EscrowError::Refused) => keeper.save(Vec::new()),
        Err(error) => Err(error.into()),
    }
}

struct Keeper {
    escrow: EscrowClient,
    current: PathBuf,
    history: PathBuf,
}

impl Keeper {
    /// Moves the last launch's snapshot into the history, and claims what the history names.
    fn launch(folder: &Path, home: &Home) -> Result<Keeper> {
        let (current, history) = (folder.join("session.json"), folder.join("history"));
        fs::create_dir_all(&history)?;
        let owner_file = folder.join("owner");
        if !owner_file.exists() {
            write_durably(&owner_file, EscrowId::random()?.as_bytes())?;
        }
        let owner = EscrowId::from_bytes(&fs::read(owner_file)?)?;
        let escrow = EscrowClient::connect(home.escrow_socket(), owner)?;

        let keeper = Keeper { escrow, current, history };
        if keeper.current.exists() && !read(&keeper.current)?.panels.is_empty() {
            keeper.rotate()?;
        }
        keeper.save(Vec::new())?;
        Ok(keeper)
    }

    fn rotate(&self) -> Result<()> {
        let name = format!("{}.json", jiff::Timestamp::now().as_nanosecond());
        write_durably(&self.history.join(name), &fs::read(&self.current)?)?;
        for oldest in snapshots::files_in(&self.history)?.iter().rev().skip(HISTORY_LENGTH) {
            fs::remove_file(oldest)?;
        }
        Ok(())
    }

    /// Every change to the snapshots is followed by a claim.
    fn save(&self, panels: Vec<Panel>) -> Result<()> {
        write_durably(&self.current, &serde_json::to_vec(&Snapshot { panels })?)?;
        // A claim that fails drops nothing, so it is no reason to stop.
        if let Err(error) = self.escrow.claim(&[&self.current, &self.history]) {
            eprintln!("keeper: {error}");
        }
        Ok(())
    }

    fn retrieve_newest(&self) -> Result<Option<(Panel, OwnedFd)>> {
        for file in snapshots::files_in(&self.history)?.iter().rev() {
            for panel in read(file)?.panels {
                match self.escrow.retrieve(panel.id, panel.token) {
                    Ok(master) => {
                        self.save(vec![panel])?;
                        return Ok(Some((panel, master)));
                    }
                    Err(EscrowError::Denied(Denial::Unknown)) => {}
                    Err(error) => return Err(error.into()),
                }
            }
        }
        Ok(None)
    }

    fn start_shell(&self) -> Result<(Panel, OwnedFd)> {
        let panel = Panel { id: EscrowId::random()?, token: Token::random()? };
        // Saved first, so that no crash can leave a shell that no snapshot names.
        self.save(vec![panel])?;
        let (master, pid) = spawn_shell()?;
        self.escrow.escrow(panel.id, panel.token, &master, pid)?;
        Ok((panel, master))
    }
}

/// Shows the output so far, drained or not, and then connects the shell until it exits.
fn relay(master: &OwnedFd, log_folder: &Path) -> Result<()> {
    let mut screen = io::stdout().lock();
    let mut show = |bytes: &[u8]| screen.write_all(bytes).and_then(|()| screen.flush());
    let mut log = LogWriter::open(log_folder, LOG_CAP_BYTES);
    show(&LogReader::open(log_folder)?.read_to_end(0)?.0)?;

    let mut keyboard = File::from(master.try_clone()?);
    thread::spawn(move || io::copy(&mut io::stdin(), &mut keyboard));
    loop {
        // Output goes into the log before anywhere else, so a crash here loses none.
        match log.read_from(master) {
            Ok([]) => return Ok(()),
            Ok(output) => show(output)?,
            // Linux's way to say that the shell has closed its end.
            Err(error) if Errno::from_io_error(&error) == Some(Errno::IO) => return Ok(()),
            Err(error) => return Err(error.into()),
        }
    }
}

fn with_raw_terminal(master: &OwnedFd, work: impl FnOnce() -> Result<()>) -> Result<()> {
    let Ok(cooked) = termios::tcgetattr(io::stdin()) else { return work() };
    termios::tcsetwinsize(master, termios::tcgetwinsize(io::stdin())?)?;
    let mut raw = cooked.clone();
    raw.make_raw();
    termios::tcsetattr(io::stdin(), OptionalActions::Now, &raw)?;
    let outcome = work();
    termios::tcsetattr(io::stdin(), OptionalActions::Now, &cooked)?;
    outcome
}

/// Starts the user's shell on a new PTY, and returns the master and the shell's pid.
#[expect(unsafe_code, reason = "a controlling terminal is taken between fork and exec")]
fn spawn_shell() -> io::Result<(OwnedFd, u32)> {
    let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
    rustix::io::fcntl_setfd(&master, FdFlags::CLOEXEC)?;
    pty::grantpt(&master)?;
    pty::unlockpt(&master)?;
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let slave = rustix::fs::open(pty::ptsname(&master, Vec::new())?, flags, Mode::empty())?;

    let mut shell = Command::new(env::var_os("SHELL").unwrap_or("/bin/sh".into()));
    shell.stdin(slave.try_clone()?).stdout(slave.try_clone()?).stderr(slave.try_clone()?);
    // SAFETY: the closure makes two system calls, and neither allocates nor takes a lock.
    unsafe {
        shell.pre_exec(move || {
            rustix::process::setsid()?;
            Ok(rustix::process::ioctl_tiocsctty(&slave)?)
        });
    }
    Ok((master, shell.spawn()?.id()))
}

fn read(snapshot: &Path) -> Result<Snapshot> {
    let parsed = serde_json::from_slice(&snapshots::read(snapshot)?);
    Ok(parsed.map_err(|error| format!("{}: {error}", snapshot.display()))?)
}

/// Replaces a file whole or not at all. Only the user may read it, since it may hold a token.
fn write_durably(path: &Path, contents: &[u8]) -> io::Result<()> {
    let draft = path.with_extension("draft");
    let mut file =
        OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
    file.write_all(contents)?;
    file.sync_all()?;
    fs::rename(draft, path)?;
    path.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all())
}
