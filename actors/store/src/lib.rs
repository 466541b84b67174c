//! The store: the only process that opens the database.

mod damage;
mod database;
mod file;
mod recovery;
mod salvage;
mod tables;

use holdfast_protocol::{Failure, Home, Role};
use holdfast_runtime::actor::Worker;
use holdfast_runtime::link::Incoming;
use holdfast_runtime::role;
use holdfast_wire::store::{Reply, Request};

use self::database::Database;

/// Runs the store until it is told to stop.
pub fn run(home: &Home) -> anyhow::Result<()> {
    role::run(home, Role::Store, async |context| {
        let state = context.home.state().to_owned();
        context.tree.spawn("database", move |_| Ok(Database::in_folder(&state))).await
    })
}

impl Worker for Database {
    type Message = Incoming<Request>;

    async fn handle(&mut self, incoming: Incoming<Request>) -> anyhow::Result<()> {
        incoming.responder.reply(answer(self, incoming.request).map_err(Failure::failed));
        Ok(())
    }

    async fn stop(&mut self) {
        self.close();
    }
}

fn answer(database: &mut Database, request: Request) -> anyhow::Result<Reply> {
    match request {
        Request::Scan(range) => {
            let (entries, next) = database.read(|from| tables::scan(from, &range))?;
            let (notice, file) = (database.notice(), Some(database.file_id()));
            return Ok(Reply::Scanned { entries, next, notice, file });
        }
        Request::Write { entries } => database.write(|into| tables::apply(into, &entries))?,
        Request::Purge => database.purge()?,
        Request::Unknown => return Err(Failure::unknown_request().into()),
    }
    Ok(Reply::Written { file: Some(database.file_id()) })
}
