//! A queue and a task for each place that notifications go, so that a slow one delays nothing else.

use std::sync::Arc;

use holdfast_config::Notify;
use holdfast_runtime::actor::{Address, Task};
use tokio::sync::{mpsc, watch};

use super::notice::Notice;
use super::program::Complaints;
use super::push::Push;
use super::webhook::Webhook;
use super::{desktop, program};

/// Five bursts. A sink that is further behind would bring only old news.
const MAX_QUEUED: usize = 30;

enum Sink {
    Desktop,
    DesktopIfPresent,
    Command { program: String, arguments: Vec<String> },
    Webhook(Result<Webhook, String>),
    Push(Box<Push>),
}

impl Sink {
    fn name(&self) -> &str {
        match self {
            Sink::Desktop | Sink::DesktopIfPresent => "the desktop",
            Sink::Command { .. } => "the command",
            Sink::Webhook(_) => "the webhook",
            Sink::Push(push) => &push.device_name,
        }
    }

    /// Tried once, since a failure does not show that nothing arrived.
    async fn deliver(&self, notice: &Notice) -> Result<(), String> {
        match self {
            Sink::Desktop => desktop::show(notice).await,
            Sink::DesktopIfPresent => desktop::show_if_present(notice).await,
            Sink::Command { program, arguments } => {
                let input = format!("{}\n", serde_json::json!(notice));
                program::run(program, arguments, &input, Complaints::Hidden).await
            }
            Sink::Webhook(webhook) => webhook.as_ref().map_err(String::clone)?.post(notice).await,
            Sink::Push(push) => push.post(notice).await.map_err(|failure| failure.message),
        }
    }
}

/// Dropping it lets what is queued go out, and then ends its task.
pub struct Outlet {
    sink: Arc<Sink>,
    queue: mpsc::Sender<Notice>,
    /// Why the last notification did not arrive.
    failure: watch::Sender<Option<String>>,
}

/// The outlets that these settings ask for. `owner` hears whenever one's trouble changes.
pub fn open_all(settings: &Notify, owner: &Address<()>) -> Vec<Outlet> {
    let command = |(program, arguments): (&String, &[String])| Sink::Command {
        program: program.clone(),
        arguments: arguments.to_vec(),
    };
    let sinks = [
        settings
            .desktop
            .map_or(Some(Sink::DesktopIfPresent), |is_on| is_on.then_some(Sink::Desktop)),
        settings.command.split_first().map(command),
        settings.webhook.as_ref().map(|url| Sink::Webhook(Webhook::new(url, settings.format))),
    ];
    sinks.into_iter().flatten().map(|sink| Outlet::open(sink, owner.clone())).collect()
}

impl Outlet {
    fn open(sink: Sink, owner: Address<()>) -> Outlet {
        let (queue, mut notices) = mpsc::channel::<Notice>(MAX_QUEUED);
        let sink = Arc::new(sink);
        let outlet = Outlet { sink: sink.clone(), queue, failure: watch::Sender::new(None) };
        let last_failure = outlet.failure.clone();
        let work = async move {
            while let Some(notice) = notices.recv().await {
                let failure = sink.deliver(&notice).await.err();
                if last_failure.send_replace(failure.clone()) != failure {
                    if let Some(why) = failure {
                        tracing::warn!("cannot notify {}: {why}", sink.name());
                    }
                    owner.send(()).await;
                }
            }
        };
        Task::spawn(work).detach();
        outlet
    }

    pub fn for_push(push: Push, owner: &Address<()>) -> Outlet {
        Outlet::open(Sink::Push(push.into()), owner.clone())
    }

    pub fn is_desktop(&self) -> bool {
        matches!(*self.sink, Sink::Desktop | Sink::DesktopIfPresent)
    }

    pub fn is_in_use(&self) -> bool {
        !matches!(*self.sink, Sink::DesktopIfPresent) || desktop::is_reachable()
    }

    pub fn post(&self, notice: Notice) {
        if self.queue.try_send(notice).is_err() {
            self.failure.send_replace(Some(format!("it is {MAX_QUEUED} notifications behind")));
        }
    }

    pub fn forget_trouble(&self) {
        self.failure.send_replace(None);
    }

    pub fn trouble(&self) -> Option<String> {
        Some(format!("cannot notify {}: {}", self.sink.name(), self.failure.borrow().as_ref()?))
    }
}
