//! A model check of the holder's real table, under every order of two apps' crashes, launches,
//! rotations and claims, and a crash of the holder itself.

use std::collections::BTreeSet;

use holdfast_holder::table::{Effect, Input, Pty, Table};
use holdfast_protocol::escrow::frame::{Request, Response};
use holdfast_protocol::escrow::{EscrowId, Token};
use stateright::{Checker, Model, Property};

/// App `n` starts session `n`, and may retrieve either.
const APPS: usize = 2;
/// How many crashes of an app or the holder, and how many sets of claims, one history has.
const MAX_CRASHES: u8 = 2;
const MAX_SETS: u8 = 1;
/// Claims come on a connection of their own, as from `escrow claim`, so they race with the app.
const CLAIMER: u64 = 99;

type Ids = BTreeSet<usize>;

fn uuid(number: usize) -> EscrowId {
    EscrowId::from_bytes(&std::array::from_fn::<_, 36, _>(|at| match at {
        8 | 13 | 18 | 23 => b'-',
        35 => b'0' + number as u8,
        _ => b'0',
    }))
    .unwrap()
}

fn number(id: EscrowId) -> usize {
    usize::from(id.as_bytes()[35] - b'0')
}

fn owner(app: usize) -> EscrowId {
    uuid(5 + app)
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct App {
    /// Counts launches, and so names its process and its connection.
    launch: u32,
    is_dead: bool,
    is_connected: bool,
    reading: Ids,
    current: Ids,
    history: Ids,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Set {
    app: usize,
    /// The app's orphans at the begin, that have stayed orphans since.
    orphans: Ids,
    read: Option<Ids>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct World {
    table: Table,
    draining: Ids,
    apps: [App; APPS],
    started: Ids,
    /// Processes whose death the holder has not heard of.
    unnoticed: BTreeSet<u32>,
    set: Option<Set>,
    crashes: u8,
    sets: u8,
    dropped_claimed: bool,
    kept_unclaimed: bool,
    dropped_any: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Action {
    Start(usize),
    Retrieve(usize, usize),
    Crash(usize),
    Notice(u32),
    Launch(usize),
    Connect(usize),
    DeleteHistory(usize),
    CrashHolder,
    Begin(usize),
    ReadSnapshots,
    Commit,
}

impl World {
    fn pid(&self, app: usize) -> u32 {
        10 * (app as u32 + 1) + self.apps[app].launch
    }

    fn named_by(&self, app: usize) -> Ids {
        &self.apps[app].current | &self.apps[app].history
    }

    fn owner_of(&self, session: usize) -> Option<usize> {
        Some(number(self.table.spare(uuid(session))?.owner?) - 5)
    }

    fn input(&mut self, input: Input) -> Option<Response> {
        let owners = [0, 1].map(|session| self.owner_of(session));
        let mut answer = None;
        for effect in self.table.step(input, 0) {
            match effect {
                Effect::StartDraining(id) => _ = self.draining.insert(number(id)),
                Effect::StopDraining(id) => {
                    self.draining.remove(&number(id));
                    self.set.iter_mut().for_each(|set| _ = set.orphans.remove(&number(id)));
                }
                Effect::Close(id) => {
                    let is_named = owners[number(id)]
                        .is_some_and(|app| self.named_by(app).contains(&number(id)));
                    let is_read = self.apps.iter().any(|app| app.reading.contains(&number(id)));
                    self.dropped_claimed |= is_named || is_read;
                    self.dropped_any |= self.draining.remove(&number(id));
                }
                Effect::Answer(response) => answer = Some(response),
                Effect::Hold(_)
                | Effect::Changed(_)
                | Effect::DeleteLog(_)
                | Effect::Complain(_) => {}
            }
        }
        answer
    }

    fn send(&mut self, connection: impl Into<u64>, request: Request) -> Option<Response> {
        let pty = Pty::Master { program_start: 1, differs: false };
        self.input(Input::Frame { connection: connection.into(), request: Ok(request), pty })
    }

    fn connect(&mut self, connection: u64, app: usize) {
        self.input(Input::Connected { connection, app: (connection as u32, 1) });
        self.send(connection, Request::Hello { owner: owner(app) });
    }

    fn escrow(&mut self, app: usize, session: usize) {
        self.send(
            self.pid(app),
            Request::Escrow { id: uuid(session), token: Token::from_bytes([7; 32]), pid: 9 },
        );
    }

    fn act(&mut self, action: Action) -> Option<()> {
        match action {
            Action::Start(app) => {
                self.started.insert(app).then_some(())?;
                self.apps[app].current.insert(app);
                self.apps[app].reading.insert(app);
                self.escrow(app, app);
            }
            Action::Retrieve(app, session) => {
                let request =
                    Request::Retrieve { id: uuid(session), token: Token::from_bytes([7; 32]) };
                (self.send(self.pid(app), request)? == Response::Granted).then_some(())?;
                self.apps[app].reading.insert(session);
                self.apps[app].current.insert(session);
            }
            Action::Crash(app) => {
                self.crashes += 1;
                self.unnoticed.insert(self.pid(app));
                let app = &mut self.apps[app];
                (app.is_dead, app.is_connected, app.reading) = (true, false, Ids::new());
            }
            Action::Notice(pid) => {
                self.unnoticed.remove(&pid);
                self.input(Input::Closed { connection: pid.into() });
                self.input(Input::AppExited { app: (pid, 1) });
            }
            // The history holds one snapshot, so each launch rotates the one before out.
            Action::Launch(app) => {
                let app = &mut self.apps[app];
                (app.launch, app.is_dead) = (app.launch + 1, false);
                if !app.current.is_empty() {
                    app.history = std::mem::take(&mut app.current);
                }
            }
            Action::Connect(app) => {
                self.connect(self.pid(app).into(), app);
                self.apps[app].is_connected = true;
                self.apps[app]
                    .reading
                    .clone()
                    .into_iter()
                    .for_each(|session| self.escrow(app, session));
            }
            Action::DeleteHistory(app) => self.apps[app].history.clear(),
            Action::CrashHolder => {
                let spares: Vec<_> =
                    self.table.ids().filter_map(|id| self.table.spare(id)).collect();
                (self.table, self.draining, self.set) = Default::default();
                self.crashes += 1;
                self.apps.iter_mut().for_each(|app| app.is_connected = false);
                spares.into_iter().for_each(|spare| _ = self.input(Input::Inherit(spare)));
            }
            Action::Begin(app) => {
                self.connect(CLAIMER, app);
                self.send(CLAIMER, Request::Begin);
                let orphans = self
                    .draining
                    .iter()
                    .copied()
                    .filter(|&one| self.owner_of(one) == Some(app))
                    .collect();
                (self.set, self.sets) = (Some(Set { app, orphans, read: None }), self.sets + 1);
            }
            Action::ReadSnapshots => {
                let named = self.named_by(self.set.as_ref()?.app);
                self.set.as_mut()?.read = Some(named);
            }
            Action::Commit => {
                let Set { orphans, read, .. } = self.set.take()?;
                let keeps = read?;
                keeps
                    .iter()
                    .for_each(|&kept| _ = self.send(CLAIMER, Request::Keep { id: uuid(kept) }));
                self.send(CLAIMER, Request::Commit { keeps: keeps.len() as u32 });
                self.input(Input::Closed { connection: CLAIMER });
                self.kept_unclaimed |=
                    (&orphans - &keeps).iter().any(|&one| self.table.spare(uuid(one)).is_some());
            }
        }
        Some(())
    }

    fn readers(&self, session: usize) -> usize {
        self.apps.iter().filter(|app| app.reading.contains(&session)).count()
            + usize::from(self.draining.contains(&session))
    }
}

struct Escrow;

impl Model for Escrow {
    type State = World;
    type Action = Action;

    fn init_states(&self) -> Vec<World> {
        let mut world = World::default();
        (0..APPS).for_each(|app| _ = world.act(Action::Connect(app)));
        vec![world]
    }

    fn actions(&self, world: &World, actions: &mut Vec<Action>) {
        let may_crash = world.crashes < MAX_CRASHES;
        for (at, app) in world.apps.iter().enumerate() {
            match (app.is_dead, app.is_connected) {
                (true, _) => actions.push(Action::Launch(at)),
                (false, false) => actions.push(Action::Connect(at)),
                (false, true) => actions.extend([
                    Action::Start(at),
                    Action::Retrieve(at, 0),
                    Action::Retrieve(at, 1),
                ]),
            }
            actions.extend((may_crash && !app.is_dead).then_some(Action::Crash(at)));
            actions.extend((!app.history.is_empty()).then_some(Action::DeleteHistory(at)));
            actions.extend(
                (world.set.is_none() && world.sets < MAX_SETS).then_some(Action::Begin(at)),
            );
        }
        actions.extend(world.unnoticed.iter().map(|&pid| Action::Notice(pid)));
        actions.extend(may_crash.then_some(Action::CrashHolder));
        actions.extend(
            world
                .set
                .as_ref()
                .map(|set| if set.read.is_none() { Action::ReadSnapshots } else { Action::Commit }),
        );
    }

    fn next_state(&self, world: &World, action: Action) -> Option<World> {
        let mut next = world.clone();
        next.act(action).map(|()| next)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![
            Property::always("no claimed session is dropped", |_, world: &World| {
                !world.dropped_claimed
            }),
            Property::always("never two readers", |_, world: &World| {
                (0..APPS).all(|one| world.readers(one) <= 1)
            }),
            Property::always("an unclaimed orphan goes at the next commit", |_, world: &World| {
                !world.kept_unclaimed
            }),
            Property::always(
                "once every death is noticed, whatever is held is read",
                |_, world: &World| {
                    !world.unnoticed.is_empty()
                        || world.table.ids().all(|id| world.readers(number(id)) == 1)
                },
            ),
            Property::sometimes("an orphan is dropped", |_, world: &World| world.dropped_any),
            Property::sometimes("a session passes to the other app", |_, world: &World| {
                world.apps[1].reading.contains(&0)
            }),
        ]
    }
}

#[test]
fn claims_and_lending_hold_in_every_order_of_events() {
    let checked = Escrow.checker().spawn_dfs().join();
    println!("{} states", checked.unique_state_count());
    checked.assert_properties();
}
