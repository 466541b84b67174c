//! The descriptors, and carrying out the table's decisions. It lives outside every actor, so that
//! a panic closes nothing.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use holdfast_os::ProcessId;
use holdfast_protocol::escrow::EscrowId;
use holdfast_protocol::escrow::frame::Response;
use holdfast_protocol::output_log::LogWriter;
use holdfast_runtime::actor::Task;
use holdfast_runtime::role::Context;
use holdfast_runtime::unwind::restarting;
use holdfast_wire::holder::{PidAndStart, Spare};
use tokio::sync::watch;

use crate::drain;
use crate::drain::Drain;
use crate::table::{Effect, Input, Table};

/// How often to look whether the last output of a program that has exited has been read.
const LAST_OUTPUT_POLL: Duration = Duration::from_millis(50);
const OWNER_FILE: &str = "owner";

struct Held {
    master: Arc<OwnedFd>,
    drain: Option<Drain>,
    /// The owner that is written beside the log.
    owner: Option<EscrowId>,
    _watching_program: Option<Task>,
}

#[derive(Default)]
struct Contents {
    table: Table,
    held: BTreeMap<EscrowId, Held>,
    /// An app may exit while a child of it keeps its connection open.
    watching_apps: HashMap<PidAndStart, Task>,
    /// Sessions whose spares are out of date.
    changed: BTreeSet<EscrowId>,
}

/// The result of one input.
#[derive(Default)]
pub struct Outcome {
    pub answer: Option<Response>,
    pub complaint: Option<&'static str>,
    /// The version that the spares must reach before the answer goes out.
    pub version: u64,
}

#[derive(Clone)]
pub struct Escrow {
    pub context: Context,
    contents: Arc<Mutex<Contents>>,
    /// Counts the inputs that changed a spare.
    pub version: watch::Sender<u64>,
}

impl Escrow {
    pub fn new(context: Context) -> Escrow {
        let escrow = Escrow { context, contents: Arc::default(), version: watch::Sender::new(0) };
        for folder in
            fs::read_dir(escrow.context.home.output_root()).into_iter().flatten().flatten()
        {
            let owner = fs::read(folder.path().join(OWNER_FILE)).unwrap_or_default();
            if let Ok(id) = EscrowId::from_bytes(folder.file_name().as_encoded_bytes()) {
                escrow
                    .apply(Input::FoundLog { id, owner: EscrowId::from_bytes(&owner).ok() }, None);
            }
        }
        escrow
    }

    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn master(&self, id: EscrowId) -> Option<Arc<OwnedFd>> {
        self.contents().held.get(&id).map(|held| held.master.clone())
    }

    pub fn spare(&self, id: EscrowId) -> Option<Spare> {
        self.contents().table.spare(id)
    }

    pub fn ids(&self) -> Vec<EscrowId> {
        self.contents().table.ids().collect()
    }

    pub fn take_changed(&self) -> BTreeSet<EscrowId> {
        std::mem::take(&mut self.contents().changed)
    }

    /// Decides on `input`, which `master` came with, and does what follows.
    pub fn apply(&self, input: Input, mut master: Option<OwnedFd>) -> Outcome {
        let contents = &mut *self.contents();
        let (mut outcome, mut changed) = (Outcome::default(), Vec::new());
        for effect in contents.table.step(input, holdfast_os::monotonic_ms()) {
            match effect {
                Effect::Hold(id) => {
                    let held = master.take().zip(contents.table.spare(id));
                    contents
                        .held
                        .extend(held.map(|(master, spare)| (id, self.hold(master, &spare))));
                }
                Effect::StartDraining(id) => {
                    contents
                        .held
                        .entry(id)
                        .and_modify(|held| held.drain = self.drain(id, &held.master));
                }
                Effect::StopDraining(id) => {
                    _ = contents.held.entry(id).and_modify(|held| held.drain = None)
                }
                Effect::Changed(id) => {
                    self.follow_change(contents, id);
                    changed.push(id);
                }
                Effect::Close(id) => {
                    tracing::info!("lets {id} go");
                    contents.held.remove(&id);
                    changed.push(id);
                }
                Effect::DeleteLog(id) => {
                    drop(fs::remove_dir_all(self.context.home.output_folder(id)))
                }
                Effect::Answer(response) => outcome.answer = Some(response),
                Effect::Complain(cause) => outcome.complaint = Some(cause),
            }
        }
        if !changed.is_empty() {
            contents.changed.extend(changed);
            self.version.send_modify(|version| *version += 1);
            outcome.version = *self.version.borrow();
        }
        outcome
    }

    fn hold(&self, master: OwnedFd, spare: &Spare) -> Held {
        let (escrow, id, program) = (self.clone(), spare.id, ProcessId::from(spare.program));
        // A background job can keep the PTY open after the program has exited.
        let watch = restarting("watching a program", move || {
            let escrow = escrow.clone();
            async move {
                program.exited().await;
                while escrow.master(id).is_some_and(drain::has_output) {
                    tokio::time::sleep(LAST_OUTPUT_POLL).await;
                }
                escrow.apply(Input::Finished { id }, None);
            }
        });
        // A pid that named no process proves nothing, and then only the PTY's end counts.
        let watching = (program.start != 0).then(|| Task::spawn(watch));
        Held { master: master.into(), drain: None, owner: None, _watching_program: watching }
    }

    fn drain(&self, id: EscrowId, master: &Arc<OwnedFd>) -> Option<Drain> {
        let cap_bytes = self.context.settings.borrow().config.escrow.log_cap_bytes();
        let log = LogWriter::open(&self.context.home.output_folder(id), cap_bytes);
        let escrow = self.clone();
        Drain::start(master.clone(), log, move || _ = escrow.apply(Input::Finished { id }, None))
            .inspect_err(|error| tracing::error!("holds {id} but cannot drain it: {error}"))
            .ok()
    }

    fn follow_change(&self, contents: &mut Contents, id: EscrowId) {
        let (Some(spare), Some(held)) = (contents.table.spare(id), contents.held.get_mut(&id))
        else {
            return;
        };
        // The log outlives the session and the holder, and only its owner's commit may delete it.
        if let Some(owner) = spare.owner.filter(|&owner| held.owner != Some(owner)) {
            let folder = self.context.home.output_folder(id);
            let _ = [self.context.home.output_root(), folder.clone()].map(fs::create_dir);
            if fs::read(folder.join(OWNER_FILE)).is_ok_and(|written| written == owner.as_bytes())
                || fs::write(folder.join(OWNER_FILE), owner.as_bytes()).is_ok()
            {
                held.owner = Some(owner);
            }
        }
        // An app in another pid namespace cannot be watched; its connection's close must do.
        if let Some(app) = spare.app.filter(|&(pid, _)| pid != 0) {
            let escrow = self.clone();
            contents.watching_apps.entry(app).or_insert_with(|| {
                Task::spawn(restarting("watching an app", move || {
                    let escrow = escrow.clone();
                    async move {
                        ProcessId::from(app).exited().await;
                        escrow.apply(Input::AppExited { app }, None);
                        escrow.contents().watching_apps.remove(&app);
                    }
                }))
            });
        }
    }
}
