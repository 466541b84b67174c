//! The holder's decisions: who has each session, and when an orphan goes. No sockets, no clock.

mod claims;

use std::collections::{BTreeMap, BTreeSet};

use holdfast_protocol::escrow::frame::{BadFrame, Denial, Expects, Request, Response};
use holdfast_protocol::escrow::{EscrowId, Token};
use holdfast_wire::holder::{PidAndStart, Spare};

/// More than Linux has PTYs by default.
const MAX_SESSIONS: usize = 10_000;

pub type ConnectionId = u64;

/// The descriptor that was sent with a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pty {
    /// Nothing that can be held, for this reason.
    Unusable(&'static str),
    /// A PTY master, and the start time of the pid in the frame. `differs` says that the holder
    /// has another PTY under the frame's id.
    Master { program_start: u64, differs: bool },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    Connected {
        connection: ConnectionId,
        app: PidAndStart,
    },
    Frame {
        connection: ConnectionId,
        request: Result<Request, BadFrame>,
        pty: Pty,
    },
    /// The app closed its connection. The holder never closes one while it lives.
    Closed {
        connection: ConnectionId,
    },
    AppExited {
        app: PidAndStart,
    },
    /// The program has exited, and its output has been read to the end.
    Finished {
        id: EscrowId,
    },
    /// The user ends what an app has left behind.
    Evict {
        id: EscrowId,
    },
    /// A session of the previous holder.
    Inherit(Spare),
    /// A log that an earlier holder left.
    FoundLog {
        id: EscrowId,
        owner: Option<EscrowId>,
    },
    Tick {
        legacy_ttl_ms: u64,
    },
}

/// What to do, in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Keep the master that came with this input.
    Hold(EscrowId),
    StartDraining(EscrowId),
    StopDraining(EscrowId),
    /// Its spare is out of date.
    Changed(EscrowId),
    /// Close every copy.
    Close(EscrowId),
    DeleteLog(EscrowId),
    /// Answer the frame, once the spares are up to date.
    Answer(Response),
    Complain(&'static str),
}

/// When something became an orphan: among the holder's own steps, and on the clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Since {
    step: u64,
    ms: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum State {
    /// With no connection, the app has yet to find this holder.
    Attached {
        app: PidAndStart,
        connection: Option<ConnectionId>,
        lent: bool,
    },
    Draining(Since),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Session {
    token: Token,
    owner: Option<EscrowId>,
    program: PidAndStart,
    state: State,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct ClaimSet {
    began: u64,
    keeps: BTreeSet<EscrowId>,
    count: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Connection {
    app: PidAndStart,
    owner: Option<EscrowId>,
    set: Option<ClaimSet>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Table {
    sessions: BTreeMap<EscrowId, Session>,
    /// The logs of sessions that have ended, and their owners. They go by the same rules as orphans.
    logs: BTreeMap<EscrowId, (Option<EscrowId>, Since)>,
    connections: BTreeMap<ConnectionId, Connection>,
    /// Each owner's last committed set.
    claims: BTreeMap<EscrowId, BTreeSet<EscrowId>>,
    /// Counts begins, which is all that orphans' ages are compared with.
    begins: u64,
}

type Decision = Result<Response, &'static str>;
const DONE: Decision = Ok(Response::Done { dropped: 0 });

impl Table {
    pub fn ids(&self) -> impl Iterator<Item = EscrowId> {
        self.sessions.keys().copied()
    }

    /// All that is known of a session.
    pub fn spare(&self, id: EscrowId) -> Option<Spare> {
        let &Session { token, owner, program, state } = self.sessions.get(&id)?;
        let (app, lent, draining_since_ms) = match state {
            State::Attached { app, lent, .. } => (Some(app), lent, 0),
            State::Draining(since) => (None, false, since.ms),
        };
        Some(Spare {
            id,
            token,
            owner,
            program,
            app,
            lent,
            draining_since_ms,
            claimed: self.claimed(id, owner),
        })
    }

    fn claimed(&self, id: EscrowId, owner: Option<EscrowId>) -> Option<bool> {
        Some(self.claims.get(&owner?)?.contains(&id))
    }

    pub fn step(&mut self, input: Input, now_ms: u64) -> Vec<Effect> {
        let now = Since { step: self.begins, ms: now_ms };
        let mut step = Step { table: self, now, effects: Vec::new() };
        step.take(input);
        step.effects
    }
}

struct Step<'a> {
    table: &'a mut Table,
    now: Since,
    effects: Vec<Effect>,
}

impl Step<'_> {
    fn take(&mut self, input: Input) {
        match input {
            Input::Connected { connection, app } => {
                self.table
                    .connections
                    .insert(connection, Connection { app, owner: None, set: None });
            }
            Input::Frame { connection, request, pty } => self.frame(connection, request, pty),
            Input::Closed { connection } => {
                self.table.connections.remove(&connection);
                self.orphan(|_, tied_to| tied_to == Some(connection));
            }
            Input::AppExited { app } => self.orphan(|reader, _| reader == app),
            // The session's last output may still be asked for, so the log waits for the owner's next commit.
            Input::Finished { id } => self.end(id, false),
            Input::Evict { id } => self.end(id, true),
            Input::Inherit(spare) => self.inherit(spare),
            Input::FoundLog { id, owner } => {
                if !self.table.sessions.contains_key(&id) {
                    self.table.logs.insert(id, (owner, self.now));
                }
            }
            Input::Tick { legacy_ttl_ms } => {
                let now_ms = self.now.ms;
                self.drop_orphans(None, |_, since| {
                    now_ms.saturating_sub(since.ms) >= legacy_ttl_ms
                });
            }
        }
    }

    fn frame(&mut self, connection: ConnectionId, request: Result<Request, BadFrame>, pty: Pty) {
        let Some(mut caller) = self.table.connections.remove(&connection) else { return };
        let attached =
            |lent| State::Attached { app: caller.app, connection: Some(connection), lent };
        let (escrowed, lent) = (attached(false), attached(true));
        let decision = match request {
            Err(BadFrame::Unknown { .. }) => Err("its type or op is unknown"),
            Err(BadFrame::InvalidId(_)) => Err("its id is not a UUID"),
            Ok(Request::Heartbeat) => DONE,
            Ok(Request::Escrow { id, token, pid }) => match pty {
                Pty::Unusable(cause) => Err(cause),
                Pty::Master { program_start, differs } => {
                    let program = (pid, program_start);
                    self.escrow(
                        id,
                        Session { token, owner: caller.owner, program, state: escrowed },
                        differs,
                    )
                }
            },
            Ok(Request::Retrieve { id, token }) => Ok(self.retrieve(id, token, &caller, lent)),
            Ok(Request::Release { id, token }) => self.release(id, token),
            Ok(Request::Hello { owner }) => self.hello(connection, &mut caller, owner),
            Ok(Request::Begin) => self.begin(&mut caller),
            Ok(Request::Keep { id }) => keep(&mut caller, id),
            Ok(Request::Commit { keeps }) => self.commit(&mut caller, keeps),
        };
        let expects = match request {
            Ok(request) => request.expects(),
            Err(BadFrame::InvalidId(expects)) => expects,
            Err(BadFrame::Unknown { .. }) => Expects::Nothing,
        };
        self.effects.extend(decision.err().map(Effect::Complain));
        self.effects.extend(match expects {
            Expects::Nothing => None,
            Expects::AckAfterHello if caller.owner.is_none() => None,
            Expects::Ack | Expects::AckAfterHello => {
                Some(Effect::Answer(decision.unwrap_or(Response::Refused)))
            }
            Expects::Reply => {
                Some(Effect::Answer(decision.unwrap_or(Response::Denied(Denial::Unknown))))
            }
        });
        self.table.connections.insert(connection, caller);
    }

    fn escrow(&mut self, id: EscrowId, offered: Session, differs: bool) -> Decision {
        let is_full = self.table.sessions.len() >= MAX_SESSIONS;
        match self.table.sessions.get(&id) {
            Some(held) if held.token != offered.token => return Err("its token is wrong"),
            Some(_) if differs => return Err("another PTY is held under its id"),
            Some(_) => self.attach(id, offered.owner, offered.state),
            None if is_full => return Err("the holder has as many sessions as it takes"),
            None => self.hold(id, offered),
        }
        DONE
    }

    fn hold(&mut self, id: EscrowId, session: Session) {
        self.table.logs.remove(&id);
        self.table.sessions.insert(id, session);
        self.effects.extend([Effect::Hold(id), Effect::Changed(id)]);
    }

    fn attach(&mut self, id: EscrowId, owner: Option<EscrowId>, state: State) {
        let Some(session) = self.table.sessions.get_mut(&id) else { return };
        (session.owner, session.state) = (owner.or(session.owner), state);
        self.effects.extend([Effect::StopDraining(id), Effect::Changed(id)]);
    }

    fn retrieve(
        &mut self,
        id: EscrowId,
        token: Token,
        caller: &Connection,
        lent: State,
    ) -> Response {
        let Some(session) = self.table.sessions.get(&id) else {
            return Response::Denied(Denial::Unknown);
        };
        if session.token != token {
            return Response::Denied(Denial::WrongToken);
        }
        match session.state {
            State::Draining(_) => {}
            // The previous holder died between deciding on this grant and sending it.
            State::Attached { app, connection: None, lent: true } if app == caller.app => {}
            State::Attached { .. } => return Response::Denied(Denial::NotDraining),
        }
        self.attach(id, caller.owner, lent);
        Response::Granted
    }

    fn release(&mut self, id: EscrowId, token: Token) -> Decision {
        match self.table.sessions.get(&id) {
            Some(session) if session.token == token => self.end(id, true),
            Some(_) => return Err("its token is wrong"),
            None if self.table.logs.contains_key(&id) => {}
            None => return Err("no such session is held"),
        }
        DONE
    }

    fn orphan(&mut self, lost_its_app: impl Fn(PidAndStart, Option<ConnectionId>) -> bool) {
        for (&id, session) in &mut self.table.sessions {
            if matches!(session.state, State::Attached { app, connection, .. } if lost_its_app(app, connection))
            {
                session.state = State::Draining(self.now);
                self.effects.extend([Effect::StartDraining(id), Effect::Changed(id)]);
            }
        }
    }

    fn end(&mut self, id: EscrowId, by_user: bool) {
        let Some(Session { owner, .. }) = self.table.sessions.remove(&id) else { return };
        self.effects.push(Effect::Close(id));
        if by_user && (owner.is_none() || self.table.claimed(id, owner) == Some(false)) {
            self.effects.push(Effect::DeleteLog(id));
        } else {
            self.table.logs.insert(id, (owner, self.now));
        }
    }

    fn inherit(
        &mut self,
        Spare { id, token, owner, program, app, lent, draining_since_ms, claimed }: Spare,
    ) {
        if self.table.sessions.contains_key(&id) {
            return;
        }
        if let (Some(owner), Some(claimed)) = (owner, claimed) {
            self.table.claims.entry(owner).or_default().extend(claimed.then_some(id));
        }
        let state = match app {
            Some(app) => State::Attached { app, connection: None, lent },
            None => State::Draining(Since { ms: draining_since_ms, ..self.now }),
        };
        self.hold(id, Session { token, owner, program, state });
        self.effects.extend(app.is_none().then_some(Effect::StartDraining(id)));
    }
}

#[cfg(test)]
mod tests;

/// Room for many snapshots of as many sessions as the holder takes. A larger set is refused at its commit.
const MAX_KEEPS: u32 = 200_000;

fn keep(caller: &mut Connection, id: EscrowId) -> Decision {
    let set = caller.set.as_mut().ok_or("a keep needs a begin first")?;
    set.count = set.count.saturating_add(1);
    set.keeps.extend((set.count <= MAX_KEEPS).then_some(id));
    DONE
}
