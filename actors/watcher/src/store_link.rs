//! Reading the store, and waiting out its restart.

use std::time::{Duration, Instant};

use holdfast_board::record::Record;
use holdfast_protocol::Failure;
use holdfast_runtime::link::Link;
use holdfast_wire::store::{Entry, Range, Reply, Request, Table};

const RETRY_PAUSE: Duration = Duration::from_millis(200);

/// Repeats a call until it succeeds, or a store that is restarting has had `patience` to come back.
pub async fn retry_for<T, F: Future<Output = Result<T, Failure>>>(
    patience: Duration,
    call: impl Fn() -> F,
) -> Result<T, Failure> {
    let deadline = Instant::now() + patience;
    loop {
        match call().await {
            Err(_) if Instant::now() < deadline => tokio::time::sleep(RETRY_PAUSE).await,
            outcome => return outcome,
        }
    }
}

/// Every record of a table that can be decoded.
pub async fn all<T: Record>(store: &Link<Request>) -> Result<Vec<T>, Failure> {
    let mut all = Vec::new();
    each(store, T::TABLE, |entry| all.extend(entry.value.and_then(|it| T::decode(&it)))).await?;
    Ok(all)
}

/// Reads a whole table, a page at a time.
pub async fn each(
    store: &Link<Request>,
    table: Table,
    mut take: impl FnMut(Entry),
) -> Result<(), Failure> {
    let mut after = None;
    loop {
        let range = Range { table, prefixes: [String::new()].into(), after };
        let Reply::Scanned { entries, next, .. } = store.call(Request::Scan(range)).await? else {
            return Err(Failure::unexpected_reply());
        };
        entries.into_iter().for_each(&mut take);
        after = next;
        if after.is_none() {
            return Ok(());
        }
    }
}
