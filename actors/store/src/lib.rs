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
        context.tree.spawn("database", move |_| Ok(Store(Database::in_folder(&state)))).await
    })
}

struct Store(Database);

impl Worker for Store {
    type Message = Incoming<Request>;

    async fn handle(
        &mut self,
        Incoming { request, responder }: Self::Message,
    ) -> anyhow::Result<()> {
        let database = &mut self.0;
        let outcome = match request {
            Request::Scan(range) => database
                .read(|transaction| tables::scan(transaction, &range))
                .map(|(entries, next)| Reply::Scanned {
                    entries,
                    next,
                    notice: database.notice(),
                    file: Some(database.file_id()),
                }),
            Request::Write { entries } => database
                .write(|transaction| tables::apply(transaction, &entries))
                .map(|()| Reply::Written { file: Some(database.file_id()) }),
            Request::Purge => {
                database.purge().map(|()| Reply::Written { file: Some(database.file_id()) })
            }
            Request::Unknown => Err(Failure::unknown_request().into()),
        };
        responder.reply(outcome.map_err(Failure::failed));
        Ok(())
    }

    async fn stop(&mut self) {
        self.0.close();
    }
}
