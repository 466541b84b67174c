//! The main loop of every role: lock, listen, answer the supervisor, and stop in order.

use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, anyhow};
use holdfast_config::{Edits, Settings};
use holdfast_protocol::hello::Channel;
use holdfast_protocol::{Failure, Home, Role};
use holdfast_wire::control::{Reply, Request};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use tokio::io::AsyncReadExt;
use tokio::net::UnixStream;
use tokio::sync::{Notify, Semaphore, mpsc, watch};

use crate::actor::{Address, Mailbox, Tree, Worker};
use crate::link::{Incoming, Service};
use crate::listener::Listener;
use crate::lock::Lock;
use crate::task::Task;
use crate::{launch, link, lock, logging, task};

/// A role checks that its folder, lock and socket are still there when a ping has woken it anyway,
/// and at least this often.
pub const HOUSEKEEPING_PERIOD: Duration = Duration::from_secs(4);
/// Connections served at once; more wait in the system's backlog.
const MAX_CONNECTIONS: usize = 2048;
/// The most that an orderly stop may take. The supervisor's covers all the roles in turn.
const STOP_TIMEOUT: Duration = Duration::from_secs(30);

/// What a role is given to start with.
#[derive(Clone)]
pub struct Context {
    pub home: Home,
    /// The settings, which change on a reload.
    pub settings: watch::Receiver<Arc<Settings>>,
    pub tree: Tree,
}

impl Context {
    /// Runs one of several workers that know of each other through `shared`.
    pub async fn spawn<W: Worker, Shared: Clone + Send + Sync + 'static>(
        &self,
        name: &str,
        mailbox: Mailbox<W::Message>,
        shared: &Shared,
        build: fn(&Context, &Shared, Address<W::Message>) -> anyhow::Result<W>,
    ) -> anyhow::Result<Address<W::Message>> {
        let (context, shared) = (self.clone(), shared.clone());
        self.tree.spawn_at(name, mailbox, move |own| build(&context, &shared, own)).await
    }
}

/// Another process already has the role.
#[derive(Debug, thiserror::Error)]
#[error("the {0} is already running")]
pub struct AlreadyRunning(Role);

/// Runs this process as `role` until it is told to stop or its state folder is deleted.
pub fn run<S: Service>(
    home: &Home,
    role: Role,
    start: impl AsyncFnOnce(Context) -> anyhow::Result<S>,
) -> anyhow::Result<()> {
    holdfast_protocol::crash::point(&format!("{role}-starts"));
    holdfast_os::raise_open_files_limit();
    holdfast_os::give_back_large_buffers();
    // Read now, before the program file can be replaced.
    launch::own_hello();
    rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o077));
    let lock = Lock::take(home, role)
        .with_context(|| format!("cannot take a lock in {}", home.lock_folder().display()))
        .inspect_err(|error| launch::leave_last_words(home, role, &format!("{error:#}")))?
        .ok_or(AlreadyRunning(role))?;
    logging::start(home.log_file(role));
    tracing::info!("{role} {} starts as pid {}", env!("CARGO_PKG_VERSION"), std::process::id());
    let runtime = tokio::runtime::Builder::new_current_thread()
        .thread_name(task::BLOCKING_THREAD)
        .enable_all()
        .build()?;
    let (tree, given_up) = Tree::new();
    task::report_stray_panics(tree.fatal.clone());
    let serving = task::OWNER.scope(tree.owner(), serve(home, role, lock, tree, given_up, start));
    let outcome = runtime.block_on(serving);
    // Work that is stuck in a blocking call must not hold up the exit.
    runtime.shutdown_background();
    if let Err(error) = &outcome {
        tracing::error!("{error:#}");
        launch::leave_last_words(home, role, &format!("{error:#}"));
    }
    outcome
}

#[derive(Clone)]
struct Control {
    home: Home,
    tree: Tree,
    settings: watch::Sender<Arc<Settings>>,
    first_settings: Arc<Settings>,
    stop: Arc<Notify>,
    pinged: Arc<Notify>,
}

impl Control {
    fn read_settings(&self) -> Arc<Settings> {
        let mut settings = Settings::for_role(&self.home);
        settings.warn_of_pending_changes(&self.first_settings.config);
        Arc::new(settings)
    }

    fn reload(&self) {
        self.settings.send_replace(self.read_settings());
    }

    async fn reload_after_each_edit(self, mut edits: Edits) {
        loop {
            edits.next().await;
            let settings = self.read_settings();
            if settings != *self.settings.borrow() {
                self.settings.send_replace(settings);
            }
        }
    }

    async fn obey(&self, Incoming { request, responder }: Incoming<Request>) {
        match request {
            Request::Ping => {
                self.tree.ping().await;
                self.pinged.notify_one();
            }
            Request::Reload => {
                task::panic_point("reload-panics");
                self.reload();
            }
            Request::Stop => self.stop.notify_one(),
            Request::Unknown => return responder.reply(Err(Failure::unknown_request())),
        }
        responder.reply(Ok(Reply::Done));
    }

    async fn welcome(self, service: impl Service, mut stream: UnixStream) {
        match link::greet_caller(&mut stream).await {
            Ok(Channel::Control) => link::serve(stream, |incoming| self.obey(incoming)).await,
            Ok(channel) => service.serve(channel, stream).await,
            Err(error) => tracing::warn!("dropped a caller: {error:#}"),
        }
    }
}

async fn serve<S: Service>(
    home: &Home,
    role: Role,
    mut lock: Lock,
    tree: Tree,
    mut given_up: mpsc::Receiver<String>,
    start: impl AsyncFnOnce(Context) -> anyhow::Result<S>,
) -> anyhow::Result<()> {
    let mut stop_signals = signals(&[SIGTERM, SIGINT])?;
    let mut reload_signals = signals(&[SIGHUP])?;
    // A write past a file size limit should fail, like one to a full disk, and not kill.
    signal_hook::flag::register(SIGXFSZ, Arc::default())?;
    let state_folder = File::open(home.state())?;
    let mut listener = Listener::bind(home.socket(role))?;

    let edits = Edits::of(home.config_file());
    let first_settings = Arc::new(Settings::for_role(home));
    let (settings, reader) = watch::channel(first_settings.clone());
    let service =
        start(Context { home: home.clone(), settings: reader, tree: tree.clone() }).await?;
    let control = Control {
        home: home.clone(),
        tree,
        settings,
        first_settings,
        stop: Arc::default(),
        pinged: Arc::default(),
    };
    // Only the supervisor watches the file. It tells the other roles.
    let _watching = (role == Role::Supervisor)
        .then(|| Task::spawn(control.clone().reload_after_each_edit(edits)));

    let room = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    let mut tidy_by = tokio::time::Instant::now();
    loop {
        let next_caller = async { (room.clone().acquire_owned().await, listener.accept().await) };
        // A ping has woken the process already, so while they come the timer never does.
        let pinged_or_due = tokio::time::timeout_at(tidy_by, control.pinged.notified());
        tokio::select! {
            (permit, stream) = next_caller => {
                let welcome = control.clone().welcome(service.clone(), stream);
                let serving = async move {
                    welcome.await;
                    drop(permit);
                };
                Task::spawn(serving).detach();
            }
            _ = pinged_or_due => {
                tidy_by = tokio::time::Instant::now() + HOUSEKEEPING_PERIOD;
                if !lock::is_at(&state_folder, home.state()) {
                    return Ok(());
                }
                if lock.take_again_if_deleted() {
                    listener.bind_again_if_deleted();
                }
            }
            _ = reload_signals.read_u8() => control.reload(),
            _ = stop_signals.read_u8() => break,
            () = control.stop.notified() => break,
            Some(error) = given_up.recv() => return Err(anyhow!(error)),
        }
    }
    tracing::info!("{role} stops");
    let stopped = tokio::time::timeout(STOP_TIMEOUT, control.tree.stop()).await;
    if lock.is_in_place() {
        listener.remove();
    }
    // The system releases the lock when the process has really gone.
    std::mem::forget(lock);
    stopped.context("did not stop in time")
}

/// A socket that yields a byte whenever one of `numbers` arrives.
pub fn signals(numbers: &[i32]) -> std::io::Result<UnixStream> {
    let (reader, writer) = std::os::unix::net::UnixStream::pair()?;
    for &number in numbers {
        signal_hook::low_level::pipe::register(number, writer.try_clone()?)?;
    }
    reader.set_nonblocking(true)?;
    UnixStream::from_std(reader)
}
