//! Background tasks, none of which can panic unnoticed.
//!
//! A task belongs to whoever started it. A panic in a task of an actor fails that actor, which
//! restarts. A panic in any other task or thread ends the role, and the supervisor restarts it.
//!
//! Work is boxed before tokio sees it, since tokio's code is compiled again for each type of work.

use std::any::Any;
use std::panic::{AssertUnwindSafe, PanicHookInfo};
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::mpsc;
use tokio::task::AbortHandle;

/// The name of the threads that run `spawn_blocking`, whose panics go to whoever awaits the work.
pub(crate) const BLOCKING_THREAD: &str = "blocking";

/// Fails an actor or a role, with this cause.
pub(crate) type Owner = Arc<dyn Fn(String) -> BoxFuture<'static, ()> + Send + Sync>;

tokio::task_local! {
    /// The owner of the code that is running, and so of the tasks that it starts.
    pub(crate) static OWNER: Owner;
    /// Set while the code that is running catches its own panics.
    pub(crate) static CATCHING: ();
}

/// Background work that ends when its owner drops it.
#[must_use = "dropping a task ends it"]
#[derive(Debug)]
pub struct Task(Option<AbortHandle>);

impl Task {
    pub fn spawn(work: impl Future<Output = ()> + Send + 'static) -> Task {
        Task::spawn_boxed(Box::pin(work))
    }

    #[allow(clippy::disallowed_methods)]
    fn spawn_boxed(work: BoxFuture<'static, ()>) -> Task {
        Task(Some(tokio::spawn(supervise_boxed(work)).abort_handle()))
    }

    pub fn is_finished(&self) -> bool {
        self.0.as_ref().is_none_or(AbortHandle::is_finished)
    }

    /// Lets the work run to its end, which it must reach by itself. A panic is still noticed.
    pub fn detach(mut self) {
        self.0 = None;
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        if let Some(handle) = &self.0 {
            handle.abort();
        }
    }
}

/// Makes a panic in `work` fail the caller's actor or role. For work that goes in a `JoinSet`.
pub fn supervised(work: impl Future<Output = ()> + Send + 'static) -> BoxFuture<'static, ()> {
    supervise_boxed(Box::pin(work))
}

fn supervise_boxed(work: BoxFuture<'static, ()>) -> BoxFuture<'static, ()> {
    let owner = OWNER.try_with(Owner::clone).ok();
    Box::pin(async move {
        let Some(owner) = owner else { return work.await };
        if let Err(panic) = AssertUnwindSafe(OWNER.scope(owner.clone(), work)).catch_unwind().await
        {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
            owner(format!("a task panicked: {text}")).await;
        }
    })
}

/// Logs every panic, and sends to `fatal` those that nothing else would notice: in a library's
/// thread, say, or in a task that was not started here.
pub(crate) fn report_stray_panics(fatal: mpsc::Sender<String>) {
    std::panic::set_hook(Box::new(move |panic: &PanicHookInfo<'_>| {
        tracing::error!("{panic}");
        let is_awaited = std::thread::current().name() == Some(BLOCKING_THREAD);
        if !is_awaited && OWNER.try_with(|_| ()).is_err() && CATCHING.try_get().is_err() {
            let text = panic.payload_as_str().unwrap_or("no message");
            let _ = fatal.try_send(format!("a thread or task panicked: {text}"));
        }
    }));
}

/// In a debug build, panics once if a test has armed this name as it would a crash point.
pub fn panic_point(name: &str) {
    if cfg!(debug_assertions)
        && let Some(folder) = std::env::var_os(holdfast_protocol::crash::VARIABLE)
        && std::fs::remove_file(std::path::Path::new(&folder).join(name)).is_ok()
    {
        panic!("the point {name} was armed");
    }
}

/// Runs work that waits on a disk or the holder, away from the thread that moves every byte.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let done = blocking_boxed(Box::new(move || Box::new(work()))).await;
    *done.downcast().expect("the work's own result")
}

type AnyResult = Box<dyn Any + Send>;

async fn blocking_boxed(work: Box<dyn FnOnce() -> AnyResult + Send>) -> AnyResult {
    match tokio::task::spawn_blocking(work).await.map_err(|error| error.try_into_panic()) {
        Ok(done) => done,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down.
        Err(Err(_)) => std::future::pending().await,
    }
}
