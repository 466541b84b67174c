//! The actor that counts each live conversation's tokens, on a thread, so that a long first count delays no row.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use holdfast_agents::Rulebook;
use holdfast_board::Input;
use holdfast_history::meter::Meters;
use holdfast_protocol::session::SessionId;
use holdfast_runtime::actor::{Address, Worker};
use holdfast_runtime::role::Context;
use holdfast_runtime::task::{self, Task};
use tokio::sync::Mutex;

use crate::messages::{Actors, ToBoard, ToMeter};

/// A conversation that has been quiet for this long is read from its start when it next speaks.
const METER_LIFETIME: Duration = Duration::from_secs(3600);

#[derive(Default)]
struct Counts {
    book: Option<Rulebook>,
    by_session: HashMap<SessionId, (PathBuf, Meters, Instant)>,
}

pub struct Metering {
    counts: Arc<Mutex<Counts>>,
    rules_folder: PathBuf,
    board: Address<ToBoard>,
    tasks: Vec<Task>,
}

impl Metering {
    pub fn new(
        context: &Context,
        actors: &Actors,
        _: Address<ToMeter>,
    ) -> anyhow::Result<Metering> {
        Ok(Metering {
            counts: Arc::default(),
            rules_folder: Rulebook::folder(&context.home),
            board: actors.board.clone(),
            tasks: Vec::new(),
        })
    }
}

impl Worker for Metering {
    type Message = ToMeter;

    async fn handle(&mut self, ToMeter(id, kind, path): ToMeter) -> anyhow::Result<()> {
        let (counts, folder) = (self.counts.clone(), self.rules_folder.clone());
        self.tasks.retain(|task| !task.is_finished());
        let board = self.board.clone();
        self.tasks.push(Task::spawn(async move {
            let mut counts = counts.lock_owned().await;
            // The lock is held until the board has this count, so that it cannot replace a later one.
            let (metered, _counts) = task::blocking(move || {
                let Counts { book, by_session } = &mut *counts;
                book.take_if(|book| !book.is_current(&folder));
                by_session.retain(|other, (old, _, used)| {
                    used.elapsed() < METER_LIFETIME && (*other != id || *old == path)
                });
                let (_, meters, used) = by_session
                    .entry(id.clone())
                    .or_insert_with(|| (path.clone(), Meters::default(), Instant::now()));
                let book = book.get_or_insert_with(|| Rulebook::load(&folder));
                let rules = book.agents.iter().find(|rules| rules.kind == kind);
                let usage = rules.and_then(|rules| meters.usage(&path, rules));
                *used = Instant::now();
                (Input::Metered(id, path, usage), counts)
            })
            .await;
            board.send(ToBoard::Input(metered)).await;
        }));
        Ok(())
    }
}
