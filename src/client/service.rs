//! A command's way to the service: starting it when needed, and riding out a role's restart.

use std::sync::Once;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use holdfast_config::{Provider, Settings};
use holdfast_protocol::board::Board;
use holdfast_protocol::hello::Channel;
use holdfast_protocol::operations::{Kind, MachineOperation, Operation, SessionOperation, decode};
use holdfast_protocol::session::Session;
use holdfast_protocol::{Client, ClientError, Failure, FailureKind, Home, Role};
use holdfast_runtime::{launch, lock};
use holdfast_wire::publisher::Reply;
use holdfast_wire::supervisor::RoleStatus;
use holdfast_wire::{Request, control, publisher, supervisor};

use super::linger;
use super::manager::Manager;
use crate::output;

pub const OLDER_SERVICE: &str = "the service runs an older holdfast than this one; \
    `holdfast service restart` upgrades it, and held sessions carry on";

/// How long a command waits for a role to start or come back.
pub const START_TIMEOUT: Duration = Duration::from_secs(12);
pub const RETRY_PERIOD: Duration = Duration::from_millis(5);
/// How long git or a set-up command may take.
const SLOW_PATIENCE: Duration = Duration::from_secs(1800);
/// How long a role has to say which program it runs.
const GREETING_TIMEOUT: Duration = Duration::from_millis(300);

/// One instance of the service, which may or may not be running.
#[derive(Clone)]
pub struct Service {
    pub home: Home,
    /// See [`Service::quiet`].
    is_quiet: bool,
}

impl Service {
    pub fn from_env() -> anyhow::Result<Service> {
        Ok(Service {
            home: Home::from_env().context("cannot tell where Holdfast's files go")?,
            is_quiet: false,
        })
    }

    /// The same service for a board, whose calls print nothing and never undo `service stop`.
    pub fn quiet(&self) -> Service {
        Service { home: self.home.clone(), is_quiet: true }
    }

    pub fn is_running(&self) -> bool {
        lock::holder(&self.home, Role::Supervisor).is_some()
    }

    /// Checks the settings, warns about them, and makes the state folder.
    pub fn prepare(&self) -> anyhow::Result<()> {
        let settings = Settings::load(self.home.config_file())?;
        settings.warnings.iter().for_each(|warning| output::note(warning));
        if settings.config.model.provider == Provider::Auto && !self.home.state().exists() {
            output::note(&format!(
                "where `claude` is on the PATH, the text of Claude Code sessions is sent through it \
                 for summaries and pull requests. To stop that, set `provider = \"off\"` under [model] in {}",
                self.home.config_file().display()
            ));
        }
        let state = self.home.state().display();
        self.home.create().with_context(|| format!("cannot use {state} as the state folder"))
    }

    /// Starts the supervisor unless it runs. Of several that race, one gets the lock.
    pub fn start(&self) -> anyhow::Result<()> {
        if self.is_running() {
            return Ok(());
        }
        self.prepare()?;
        let manager = Manager::here();
        // launchd, unlike systemd, does not wait for what it starts.
        if manager.is_installed(&self.home)
            && manager.start().is_ok()
            && comes_true(START_TIMEOUT, || self.is_running())
        {
            return Ok(());
        }
        if linger::ways_out_of_the_login().iter().any(|wrapper| self.launch(wrapper).is_ok()) {
            return Ok(());
        }
        self.launch(&[])
    }

    /// Runs a supervisor as a child of this process, and waits until one has the lock.
    fn launch(&self, wrapper: &[&str]) -> anyhow::Result<()> {
        let mut command = launch::command_through(wrapper, Role::Supervisor)?;
        let mut child = command.spawn().context("cannot start")?;
        let deadline = Instant::now() + START_TIMEOUT;
        loop {
            let exited = child.try_wait()?;
            if self.is_running() {
                break;
            }
            if exited.is_some() || Instant::now() > deadline {
                let cause = launch::take_last_words(&self.home, Role::Supervisor);
                let log = format!("see {}", self.home.log_file(Role::Supervisor).display());
                bail!("the service did not start: {}", cause.unwrap_or(log));
            }
            sleep(RETRY_PERIOD);
        }
        // A long-lived command must not keep a dead supervisor as a zombie.
        std::thread::spawn(move || child.wait());
        Ok(())
    }

    /// Whether any role runs an older program than this. Starts nothing.
    pub fn has_older_roles(&self) -> bool {
        all_roles().any(|role| {
            Client::open(&self.home, role, Channel::Control).is_ok_and(|mut client| {
                let _ = client.set_timeout(Some(GREETING_TIMEOUT));
                let _ = client.call(&control::Request::Ping);
                is_older(&client)
            })
        })
    }

    /// Asks a role once, if it runs. Starts nothing.
    pub fn probe<R: Request>(&self, role: Role, request: &R) -> Result<R::Reply, ClientError> {
        Client::connect(&self.home, role)?.call(request)
    }

    /// The same, with another timeout than the usual one. `None` waits for ever.
    pub fn probe_within<R: Request>(
        &self,
        role: Role,
        request: &R,
        timeout: Option<Duration>,
    ) -> Result<R::Reply, ClientError> {
        let mut client = Client::connect(&self.home, role)?;
        let _ = client.set_timeout(timeout);
        client.call(request)
    }

    /// Makes a request that is safe to repeat, and returns its connection for further replies.
    pub fn ask<R: Request>(&self, role: Role, request: &R) -> anyhow::Result<(Client, R::Reply)> {
        self.attempt(role, request, true, None)
    }

    /// Makes a request that must not be carried out twice.
    pub fn ask_once<R: Request>(&self, role: Role, request: &R) -> anyhow::Result<R::Reply> {
        Ok(self.attempt(role, request, false, None)?.1)
    }

    /// The same, for one that may take up to `patience`.
    pub fn ask_slowly<R: Request>(
        &self,
        role: Role,
        request: &R,
        patience: Duration,
    ) -> anyhow::Result<R::Reply> {
        Ok(self.attempt(role, request, false, Some(patience))?.1)
    }

    fn attempt<R: Request>(
        &self,
        role: Role,
        request: &R,
        repeatable: bool,
        patience: Option<Duration>,
    ) -> anyhow::Result<(Client, R::Reply)> {
        if self.is_quiet {
            let is_up = self.is_running() || lock::holder(&self.home, role).is_some();
            anyhow::ensure!(is_up, "the service is not running");
        } else if let Err(error) = self.start() {
            // Roles that lost their supervisor still serve.
            match lock::holder(&self.home, role) {
                Some(_) => output::note(&format!("{error:#}")),
                None => return Err(error),
            }
        }
        let deadline = Instant::now() + START_TIMEOUT;
        loop {
            let error = match Client::connect(&self.home, role) {
                Ok(mut client) => {
                    patience.map(|_| client.set_timeout(patience)).transpose()?;
                    match client.call(request) {
                        Ok(reply) => {
                            // The supervisor is asked only while the upgrade goes on.
                            if role != Role::Supervisor && !self.is_quiet && is_older(&client) {
                                static NOTED: Once = Once::new();
                                NOTED.call_once(|| output::note(OLDER_SERVICE));
                            }
                            return Ok((client, reply));
                        }
                        Err(error) => error,
                    }
                }
                Err(error) => error,
            };
            let passing = match &error {
                ClientError::Unreachable(..) => true,
                ClientError::Lost(..) => repeatable,
                ClientError::Failed(failure) => failure.kind == FailureKind::Unavailable,
                _ => false,
            };
            if !passing || Instant::now() > deadline {
                return Err(self.explain(role, error));
            }
            sleep(RETRY_PERIOD);
        }
    }

    fn explain(&self, role: Role, error: ClientError) -> anyhow::Error {
        if let ClientError::Failed(failure) = error {
            return failure.into();
        }
        let status = self.roles().into_iter().flatten().find(|row| row.name == role.name());
        match status.and_then(|row| row.last_error) {
            Some(cause) => anyhow::anyhow!("{error}; its last error: {cause}"),
            None => anyhow::anyhow!("{error}; see `holdfast service status`"),
        }
    }

    /// What the supervisor says of each role. Starts nothing.
    pub fn roles(&self) -> Result<Vec<RoleStatus>, ClientError> {
        match self.probe(Role::Supervisor, &supervisor::Request::Status)? {
            supervisor::Reply::Status { roles, .. } => Ok(roles),
            _ => Err(Failure::unexpected_reply().into()),
        }
    }

    /// The published state.
    pub fn board(&self, all: bool, history: bool) -> anyhow::Result<Board> {
        match self.ask(Role::Publisher, &publisher::Request::List { all, history })?.1 {
            Reply::State(board) => Ok(board),
            _ => Err(Failure::unexpected_reply().into()),
        }
    }

    /// The one session that `query` names.
    pub fn find(&self, query: &str) -> anyhow::Result<Session> {
        self.session(&publisher::Request::Find { session: query.into() })
    }

    /// The same, for a session that is to be typed into or ended.
    pub fn target(&self, query: &str) -> anyhow::Result<Session> {
        self.session(&publisher::Request::FindTarget { session: query.into() })
    }

    fn session(&self, request: &publisher::Request) -> anyhow::Result<Session> {
        match self.ask(Role::Publisher, request)?.1 {
            Reply::Session { session } => Ok(*session),
            _ => Err(Failure::unexpected_reply().into()),
        }
    }

    /// Runs an operation on the session that `query` names, and gives that as it was before.
    pub fn run<O: Operation + Into<SessionOperation>>(
        &self,
        query: &str,
        operation: O,
    ) -> anyhow::Result<(Session, O::Reply)> {
        self.call::<O>(&publisher::Request::Run {
            session: query.into(),
            operation: operation.into(),
            ticket: None,
        })
    }

    /// Runs an operation on another machine, or else on this one.
    pub fn run_on<O: Operation + Into<MachineOperation>>(
        &self,
        machine: Option<&str>,
        operation: O,
    ) -> anyhow::Result<O::Reply> {
        let (machine, operation) = (machine.map(str::to_owned), Box::new(operation.into()));
        Ok(self.call::<O>(&publisher::Request::RunOn { machine, operation })?.1)
    }

    fn call<O: Operation>(
        &self,
        request: &publisher::Request,
    ) -> anyhow::Result<(Session, O::Reply)> {
        let patience = (O::KIND == Kind::Slow).then_some(SLOW_PATIENCE);
        let (_, reply) =
            self.attempt(Role::Publisher, request, O::KIND == Kind::Repeatable, patience)?;
        Ok(unpack::<O>(reply)?)
    }
}

/// An operation's session, if it has one, and its reply.
pub fn unpack<O: Operation>(reply: Reply) -> Result<(Session, O::Reply), Failure> {
    match reply {
        Reply::Ran { session, reply } => Ok((*session.unwrap_or_default(), decode::<O>(reply)?)),
        _ => Err(Failure::unexpected_reply()),
    }
}

/// Waits for at most `patience` until `condition` holds, and says whether it does.
pub fn comes_true(patience: Duration, condition: impl Fn() -> bool) -> bool {
    let deadline = Instant::now() + patience;
    while !condition() && Instant::now() < deadline {
        sleep(RETRY_PERIOD);
    }
    condition()
}

fn is_older(client: &Client) -> bool {
    client.peer().is_some_and(|peer| peer.is_older_than(launch::own_hello()))
}

pub fn all_roles() -> impl Iterator<Item = Role> {
    [Role::Supervisor].into_iter().chain(kept_roles())
}

/// Every role that the supervisor may keep, each after those that it relies on.
pub fn kept_roles() -> impl DoubleEndedIterator<Item = Role> {
    Role::SUPERVISED.iter().chain(Role::OPTIONAL).copied()
}

pub fn kind_of(error: &anyhow::Error) -> FailureKind {
    error.downcast_ref::<Failure>().map_or(FailureKind::Failed, |failure| failure.kind)
}

/// Whether an error says that nothing matched.
pub fn is_missing(error: &anyhow::Error) -> bool {
    kind_of(error) == FailureKind::NotFound
}
