//! The board's decisions, from observations that were recorded beside the real Claude Code.
//!
//! In the recording a prompt asks for permission and is approved, tmux hangs for a moment, and the
//! user types `/clear` and `/exit` and closes the pane.

use std::collections::BTreeMap;
use std::time::Instant;

use holdfast_board::observation::Batch;
use holdfast_board::{Board, Effect, Input, Now, Request};
use holdfast_protocol::operations::SetPr;
use holdfast_protocol::prs::PrStatus;
use holdfast_protocol::session::{Session, Status};
use holdfast_wire::{classifier, store};
use jiff::Timestamp;

#[derive(Clone, serde::Deserialize)]
struct Moment {
    at: Timestamp,
    batch: Batch,
}

fn recording() -> Vec<Moment> {
    let lines = include_str!("cases/permission-and-clear.jsonl").lines();
    lines.map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// A board, and a store in memory that answers at once.
struct Player {
    board: Board,
    stored: BTreeMap<String, Vec<u8>>,
    now: Now,
}

impl Player {
    fn new(stored: BTreeMap<String, Vec<u8>>, wall: Timestamp) -> Player {
        let now = Now { instant: Instant::now(), wall };
        let mut player =
            Player { board: Board::new("devbox".into(), Default::default(), now), stored, now };
        player.feed(Input::Model(Some(classifier::Status::default())));
        player.feed(Input::Tasks(BTreeMap::new()));
        player
    }

    fn feed(&mut self, input: Input) {
        let effects = self.board.handle(input, self.now);
        self.carry_out(effects);
    }

    fn carry_out(&mut self, effects: Vec<Effect>) {
        for effect in effects {
            match effect {
                Effect::Store(request) => {
                    let reply = self.answer(request);
                    self.feed(Input::StoreAnswered(Ok(reply)));
                }
                Effect::Reply(reply) => reply(),
                Effect::CheckPanes => self.feed(Input::Gone(Vec::new())),
                _ => {}
            }
        }
    }

    fn answer(&mut self, request: store::Request) -> store::Reply {
        let store::Request::Scan(range) = request else {
            let store::Request::Write { entries } = request else { panic!("{request:?}") };
            for store::Entry { key, value } in entries {
                match value {
                    Some(value) => self.stored.insert(key, value),
                    None => self.stored.remove(&key),
                };
            }
            return store::Reply::Written { file: None };
        };
        let found = self.stored.clone().into_iter().filter(|(key, _)| range.contains(key));
        let entries = found.map(|(key, value)| store::Entry { key, value: Some(value) }).collect();
        store::Reply::Scanned { entries, next: None, notice: None, file: None }
    }

    fn play(&mut self, Moment { at, batch }: Moment) -> Option<Session> {
        let passed = at.duration_since(self.now.wall).unsigned_abs();
        self.now = Now { instant: self.now.instant + passed, wall: at };
        self.feed(Input::Observed(batch));
        self.row()
    }

    fn row(&self) -> Option<Session> {
        self.board.state()?.1.pop()
    }
}

fn brief(row: Option<Session>) -> String {
    let Some(row) = row else { return "none".to_owned() };
    let status = if row.is_plain() { "shell" } else { row.status.name() };
    let ask = row.ask.as_ref().map(|ask| format!(" {}", ask.text)).unwrap_or_default();
    format!(
        "{status}{}{}{ask}",
        if row.unread { "*" } else { "" },
        if row.stale { " stale" } else { "" }
    )
}

#[test]
fn a_recorded_session_goes_through_each_status_once() {
    let mut player = Player::new(BTreeMap::new(), recording()[0].at);
    let mut seen: Vec<_> =
        recording().into_iter().map(|moment| brief(player.play(moment))).collect();
    seen.dedup();
    let turn = ["working", "waiting* Bash: touch marker.txt", "working", "idle*"];
    let after = ["idle* stale", "idle*", "idle", "shell", "none"];
    assert_eq!(seen, [&["none", "unknown", "idle"][..], &turn, &after].concat());
}

#[test]
fn a_board_that_restarts_at_any_moment_shows_the_same_row() {
    let mut player = Player::new(BTreeMap::new(), recording()[0].at);
    for mut moment in recording() {
        let before = player.play(moment.clone());
        if moment.batch.observations.iter().any(|one| !one.is_settling) {
            moment.batch.is_whole = true;
            assert_eq!(Player::new(player.stored.clone(), moment.at).play(moment), before);
        }
    }
}

#[test]
fn a_record_stays_through_a_stale_look_and_does_not_pass_to_the_next_conversation() {
    let mut player = Player::new(BTreeMap::new(), recording()[0].at);
    let mut moments = recording().into_iter();
    let is_working = |row: &Session| row.status == Status::Working;
    let row = moments.by_ref().filter_map(|moment| player.play(moment)).find(is_working).unwrap();
    let context = Some("Ours".parse().unwrap());
    let set = SetPr { reference: "acme/api#1".into(), status: PrStatus::Active, context };
    let (reply, mut replied) = tokio::sync::oneshot::channel();
    let request = Request::change(row.id.clone(), |parts| parts.set_pr(set), reply);
    let effects = player.board.request(request, player.now);
    player.carry_out(effects);
    assert!(replied.try_recv().unwrap().unwrap().durable);

    let later = moments.filter_map(|moment| player.play(moment));
    let mut records: Vec<_> =
        later.map(|one| (one.identity == row.identity, one.prs.len())).collect();
    records.dedup();
    assert_eq!(records, [(true, 1), (false, 0)]);
}
