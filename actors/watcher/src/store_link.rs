//! Calling the store, which may be of an earlier release while an upgrade is half done.

use std::sync::Arc;
use std::time::{Duration, Instant};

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

/// A store of the first release has no range reads, so its pages are filtered here instead.
pub async fn call(store: Arc<Link<Request>>, request: Request) -> Result<Reply, Failure> {
    let Request::Scan(range) = &request else { return store.call(request).await };
    match store.call(request.clone()).await {
        Err(failure) if failure == Failure::unknown_request() => {}
        answer => return answer,
    }
    let after =
        if range.prefixes.is_empty() { Some(char::MAX.into()) } else { range.after.clone() };
    let Reply::Page { mut entries, notice, file } = store.call(Request::Read { after }).await?
    else {
        return Err(Failure::unexpected_reply());
    };
    let next = entries.last().map(|entry| entry.key.clone());
    entries.retain(|entry| range.contains(&entry.key));
    Ok(Reply::Scanned { entries, next, notice, file })
}

/// Reads a whole table, a page at a time.
pub async fn each(
    store: &Arc<Link<Request>>,
    table: Table,
    mut take: impl FnMut(Entry),
) -> Result<(), Failure> {
    let mut after = None;
    loop {
        let range = Range { table, prefixes: [String::new()].into(), after };
        let Reply::Scanned { entries, next, .. } =
            call(store.clone(), Request::Scan(range)).await?
        else {
            return Err(Failure::unexpected_reply());
        };
        entries.into_iter().for_each(&mut take);
        after = next;
        if after.is_none() {
            return Ok(());
        }
    }
}
