//! The actor that keeps a link to each other machine, and shares its rows.

mod foreign;
mod ssh;

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use holdfast_config::Settings;
use holdfast_protocol::board::Change;
use holdfast_protocol::operations::SessionOperation;
use holdfast_protocol::session::SessionId;
use holdfast_protocol::{Failure, FailureKind};
use holdfast_runtime::actor::{Address, Task, Worker};
use holdfast_runtime::link::{Event, Link};
use holdfast_runtime::role::Context;
use holdfast_wire::publisher::{Reply, Request};
use tokio::sync::watch;

use crate::shared::{MachineView, Rows, Shared};

/// A refused login that is tried too often gets the address banned.
const RETRIES: RangeInclusive<Duration> = Duration::from_millis(500)..=Duration::from_secs(30);
/// What one machine's rows may take as JSON, so that none can make the board too large to send.
const MAX_ROWS_BYTES: usize = 4 << 20;
/// Longer than any action takes, and shorter than a command waits.
const ACT_TIMEOUT: Duration = Duration::from_secs(25);

pub enum Message {
    SettingsChanged,
    /// News of the link with this number. A link that was dropped may have posted already.
    News(u64, News),
}

pub enum News {
    Link(Event<Reply>),
    Unreachable(String),
}

struct Machine {
    settings: holdfast_config::Machine,
    link: Arc<Link<Request>>,
    /// Why its rows are stale or missing. A command waits out the first try, and no later one.
    trouble: Option<Failure>,
    rows: Rows,
    /// The size of each row as JSON, and their sum.
    sizes: HashMap<SessionId, usize>,
    bytes: usize,
}

pub struct Machines {
    address: Address<Message>,
    shared: Shared,
    settings: watch::Receiver<Arc<Settings>>,
    machines: BTreeMap<u64, Machine>,
    last_link: u64,
    _watching: Task,
}

impl Machines {
    pub fn new(
        context: &Context,
        shared: &Shared,
        address: Address<Message>,
    ) -> anyhow::Result<Machines> {
        let mut machines = Machines {
            _watching: address
                .send_on_change(context.settings.clone(), || Message::SettingsChanged),
            address,
            shared: shared.clone(),
            settings: context.settings.clone(),
            machines: BTreeMap::new(),
            last_link: 0,
        };
        machines.reload();
        // After a restart the last rows stay, marked stale, until each machine has answered.
        for machine in machines.machines.values_mut() {
            if let Some(view) = shared.machines.borrow().get(machine.settings.name()) {
                machine.rows = view.rows.clone();
            }
            machine.mark_stale();
        }
        machines.share();
        Ok(machines)
    }

    /// Links to the machines that are new, and drops those that are gone.
    fn reload(&mut self) {
        let settings = self.settings.borrow().clone();
        let wanted = &settings.config.machine.0;
        self.machines.retain(|_, machine| wanted.contains(&machine.settings));
        for settings in wanted {
            if !self.machines.values().any(|machine| machine.settings == *settings) {
                self.last_link += 1;
                let machine = Machine::open(settings, self.last_link, self.address.clone());
                self.machines.insert(self.last_link, machine);
            }
        }
    }

    fn share(&self) {
        let view = |machine: &Machine| MachineView {
            rows: machine.rows.clone(),
            trouble: machine.trouble.clone(),
            link: Arc::downgrade(&machine.link),
        };
        let views = self.machines.values().map(|one| (one.settings.name().to_owned(), view(one)));
        self.shared.machines.send_replace(views.collect());
    }
}

impl Worker for Machines {
    type Message = Message;

    async fn handle(&mut self, message: Message) -> anyhow::Result<()> {
        match message {
            Message::SettingsChanged => self.reload(),
            Message::News(link, news) => {
                if let Some(machine) = self.machines.get_mut(&link) {
                    machine.hear(news);
                }
            }
        }
        self.share();
        Ok(())
    }
}

/// Forwards a request once. Nothing is kept for a link that is down, or sent again over a new one.
pub fn call(
    machine: Option<&MachineView>,
    name: &str,
    request: Request,
) -> Result<impl Future<Output = Result<serde_json::Value, Failure>> + use<>, Failure> {
    let missing = || Failure::failed("its machine is not configured");
    let machine = machine.ok_or_else(missing)?;
    machine.trouble.clone().map_or(Ok(()), Err)?;
    let name = name.to_owned();
    let link = machine.link.upgrade().ok_or_else(missing)?;
    // A prompt waits in that machine's queue for as long as its caller does.
    let may_wait =
        matches!(&request, Request::Run { operation: SessionOperation::SendPrompt(_), .. });
    let (call, patience) = (link.call(request), if may_wait { Duration::MAX } else { ACT_TIMEOUT });
    Ok(async move {
        match tokio::time::timeout(patience, call).await {
            Ok(Ok(Reply::Ran { reply, .. })) => Ok(foreign::reply(&name, reply)),
            Ok(Ok(_)) => Err(Failure::unexpected_reply()),
            Ok(Err(failure)) => Err(foreign::failure(failure)),
            Err(_) => Err(Failure::failed(format!("{name} has not answered; it may still do it"))),
        }
    })
}

impl Machine {
    fn open(settings: &holdfast_config::Machine, link: u64, address: Address<Message>) -> Machine {
        let post = move |news| Message::News(link, news);
        let (machine, owner) = (settings.clone(), address.clone());
        let connect = move || {
            let (machine, owner) = (machine.clone(), owner.clone());
            async move {
                let connected = ssh::connect(&machine).await;
                if let Err(cause) = &connected {
                    owner.send(post(News::Unreachable(cause.clone()))).await;
                }
                connected.ok()
            }
        };
        let (name, wrap) = (settings.name().to_owned(), move |event| post(News::Link(event)));
        let connecting = Failure::new(FailureKind::Unavailable, format!("connecting to {name}"));
        let subscription = Some(Request::Subscribe { all: true, history: true });
        Machine {
            settings: settings.clone(),
            link: Link::over(name, RETRIES, connect, subscription, address, wrap).into(),
            trouble: Some(connecting),
            rows: Rows::new(),
            sizes: HashMap::new(),
            bytes: 0,
        }
    }

    fn set_stale(&mut self, cause: &str) {
        self.trouble = Some(Failure::failed(format!("{} is stale: {cause}", self.settings.name())));
    }

    fn hear(&mut self, news: News) {
        match news {
            News::Link(Event::Pushed(Reply::State(board))) => {
                (self.rows, self.sizes, self.bytes) = Default::default();
                self.adopt(Change::Health { health: board.health });
                for row in board.sessions {
                    self.adopt(Change::Session { session: row.into() });
                }
            }
            News::Link(Event::Pushed(Reply::Changed { change, .. })) => self.adopt(change),
            News::Link(Event::Up | Event::Pushed(_)) => {}
            News::Link(Event::Down) => self.lose("the link broke"),
            News::Unreachable(cause) => self.lose(&cause),
        }
    }

    /// Applies one of the machine's changes to the rows that it has on this board.
    fn adopt(&mut self, change: Change) {
        let name = self.settings.name();
        match change {
            Change::Session { session } => {
                let Some((row, size)) = foreign::row(name, *session) else { return };
                let others = self.bytes - self.sizes.get(&row.id).unwrap_or(&0);
                if others + size > MAX_ROWS_BYTES {
                    let cause = format!("its rows take more than {} MiB", MAX_ROWS_BYTES >> 20);
                    return self.set_stale(&cause);
                }
                self.bytes = others + size;
                self.sizes.insert(row.id.clone(), size);
                self.rows.insert(row.id.clone(), row.into());
            }
            Change::Removed { id } => {
                let id = id.on(name);
                self.rows.remove(&id);
                self.bytes -= self.sizes.remove(&id).unwrap_or(0);
            }
            Change::Health { health } if health.stale => self.set_stale("its watcher is not up"),
            Change::Health { .. } => self.trouble = None,
            Change::Unknown => {}
        }
    }

    fn lose(&mut self, cause: &str) {
        self.set_stale(cause);
        self.mark_stale();
    }

    fn mark_stale(&mut self) {
        for row in self.rows.values_mut().filter(|row| !row.stale) {
            Arc::make_mut(row).stale = true;
        }
    }
}
