//! The holder's rules, on virtual time.

use super::*;

const TOKEN: [u8; 32] = [7; 32];
const HOUR_MS: u64 = 3_600_000;

fn id(number: u64) -> EscrowId {
    format!("00000000-0000-0000-0000-{number:012}").parse().unwrap()
}

/// Connection `n` is app `n`.
#[derive(Default)]
struct World {
    table: Table,
    now_ms: u64,
}

impl World {
    fn input(&mut self, input: Input) -> Vec<Effect> {
        self.table.step(input, self.now_ms)
    }

    fn send(&mut self, connection: u64, request: Request) -> Option<Response> {
        let pty = Pty::Master { program_start: 1, differs: false };
        match self.input(Input::Frame { connection, request: Ok(request), pty }).last() {
            Some(Effect::Answer(response)) => Some(*response),
            _ => None,
        }
    }

    fn connect(&mut self, connection: u64, owner: Option<u64>) {
        self.input(Input::Connected { connection, app: (connection as u32, 1) });
        owner.map(|owner| self.send(connection, Request::Hello { owner: id(owner) }));
    }

    fn escrow(&mut self, connection: u64, session: u64) -> Option<Response> {
        self.send(
            connection,
            Request::Escrow { id: id(session), token: Token::from_bytes(TOKEN), pid: 9 },
        )
    }

    fn retrieve(&mut self, connection: u64, session: u64, token: [u8; 32]) -> Response {
        self.send(
            connection,
            Request::Retrieve { id: id(session), token: Token::from_bytes(token) },
        )
        .unwrap()
    }

    fn orphan(&mut self, connection: u64, owner: Option<u64>, session: u64) {
        self.connect(connection, owner);
        self.escrow(connection, session);
        self.input(Input::Closed { connection });
    }

    fn commit(&mut self, connection: u64, keeps: &[u64], count: u32) -> Response {
        keeps.iter().for_each(|&kept| _ = self.send(connection, Request::Keep { id: id(kept) }));
        self.send(connection, Request::Commit { keeps: count }).unwrap()
    }

    fn wait_a_day(&mut self) {
        self.now_ms += 24 * HOUR_MS;
        self.input(Input::Tick { legacy_ttl_ms: HOUR_MS });
    }

    fn held(&self) -> Vec<EscrowId> {
        self.table.ids().collect()
    }

    fn restart_holder(&mut self) {
        let spares: Vec<_> = self.table.ids().filter_map(|id| self.table.spare(id)).collect();
        self.table = Table::default();
        spares.into_iter().for_each(|spare| _ = self.input(Input::Inherit(spare)));
    }
}

#[test]
fn a_commit_drops_only_this_owners_unkept_orphans_from_before_its_begin() {
    let mut world = World::default();
    world.orphan(1, Some(100), 1);
    world.orphan(2, Some(100), 2);
    world.orphan(3, Some(200), 3);
    world.orphan(4, None, 4);
    world.connect(5, Some(100));
    world.escrow(5, 5);
    world.send(5, Request::Begin);
    world.orphan(6, Some(100), 6);
    assert_eq!(world.commit(5, &[2], 1), Response::Done { dropped: 1 });
    assert_eq!(world.held(), [2, 3, 4, 5, 6].map(id));
    let claimed = [2, 3, 5].map(|session| world.table.spare(id(session)).unwrap().claimed);
    assert_eq!(claimed, [Some(true), None, Some(false)]);
}

#[test]
fn a_miscounted_or_unbegun_set_changes_nothing() {
    let mut world = World::default();
    world.orphan(1, Some(100), 1);
    world.orphan(2, None, 2);
    world.connect(3, Some(100));
    assert_eq!(world.commit(3, &[], 0), Response::Refused);
    world.send(3, Request::Begin);
    assert_eq!(world.commit(3, &[2], 2), Response::Refused);
    assert_eq!(world.commit(3, &[], 1), Response::Refused);
    assert_eq!(world.table.spare(id(2)).unwrap().owner, None);
    assert_eq!(world.held(), [1, 2].map(id));
}

#[test]
fn time_drops_only_orphans_with_no_owner_and_a_keep_adopts_one() {
    let mut world = World::default();
    world.orphan(1, Some(200), 1);
    world.orphan(2, None, 2);
    world.orphan(3, None, 3);
    world.connect(4, None);
    assert_eq!(world.escrow(4, 4), None);
    world.connect(5, Some(100));
    world.send(5, Request::Begin);
    world.commit(5, &[3], 1);
    world.restart_holder();
    world.wait_a_day();
    assert_eq!(world.held(), [1, 3, 4].map(id));
}

#[test]
fn of_two_retrievals_one_wins_and_the_holder_keeps_its_copy() {
    let mut world = World::default();
    world.orphan(1, Some(100), 1);
    world.connect(2, Some(200));
    world.connect(3, None);
    assert_eq!(world.retrieve(2, 1, [8; 32]), Response::Denied(Denial::WrongToken));
    assert_eq!(world.retrieve(2, 9, TOKEN), Response::Denied(Denial::Unknown));
    assert_eq!(world.retrieve(2, 1, TOKEN), Response::Granted);
    assert_eq!(world.retrieve(3, 1, TOKEN), Response::Denied(Denial::NotDraining));
    assert_eq!(world.table.spare(id(1)).unwrap().owner, Some(id(200)));
    assert_eq!(world.input(Input::Closed { connection: 2 })[0], Effect::StartDraining(id(1)));
}

#[test]
fn a_new_holder_drains_nothing_while_the_app_lives_and_repeats_a_grant_that_may_be_lost() {
    let mut world = World::default();
    world.orphan(1, Some(100), 1);
    world.connect(2, Some(100));
    world.escrow(2, 2);
    world.retrieve(2, 1, TOKEN);
    world.restart_holder();
    world.connect(2, Some(100));
    world.connect(3, Some(100));
    assert_eq!(world.retrieve(3, 1, TOKEN), Response::Denied(Denial::NotDraining));
    assert_eq!(world.retrieve(2, 2, TOKEN), Response::Denied(Denial::NotDraining));
    assert_eq!(world.retrieve(2, 1, TOKEN), Response::Granted);
    assert!(world.input(Input::AppExited { app: (2, 1) }).contains(&Effect::StartDraining(id(2))));
}

#[test]
fn a_log_outlives_its_session_until_no_snapshot_names_it() {
    let mut world = World::default();
    world.orphan(1, Some(100), 1);
    assert_eq!(world.input(Input::Finished { id: id(1) }), [Effect::Close(id(1))]);
    world.connect(2, Some(100));
    world.send(2, Request::Begin);
    world.commit(2, &[1], 1);
    world.wait_a_day();
    world.send(2, Request::Begin);
    let commit = Input::Frame {
        connection: 2,
        request: Ok(Request::Commit { keeps: 0 }),
        pty: Pty::Unusable(""),
    };
    assert_eq!(world.input(commit)[0], Effect::DeleteLog(id(1)));
}
