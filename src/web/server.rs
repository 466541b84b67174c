//! The HTTP server: its routes behind their guards, and its connections.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::middleware::{from_fn, from_fn_with_state};
use holdfast_runtime::task::Task;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::access::Access;
use super::guard::Hosts;
use super::live::Live;
use super::waiting::{self, Socket, Waiting};
use super::{api, assets, guard};
use crate::client::service::Service;

/// Well under the 256 descriptors that a process may be limited to.
const MAX_CONNECTIONS: usize = 128;
/// The time for a request's headers, for its body, and for taking more of a response.
const PEER_TIMEOUT: Duration = Duration::from_secs(15);
/// A connection that has waited this long for its peer gives way to a new one, if there is no other place.
const CROWDED_PEER_TIMEOUT: Duration = Duration::from_millis(250);
/// Room for the cookies of every other program on `localhost`.
const MAX_HEADER_BYTES: usize = 64 << 10;
/// Accepting fails for want of descriptors or memory, which trying again at once does not mend.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// The routes, and who may connect to them.
pub struct Site {
    router: Router,
    is_for_this_user_alone: bool,
}

impl Site {
    pub fn new(service: &Service, live: Arc<Live>, hosts: Hosts) -> Site {
        let (access, is_for_this_user_alone) = (Access::of(&service.home), hosts.are_all_local());
        let api = api::routes(service.clone(), live, access.clone())
            .layer(from_fn(guard::require_in_time))
            .layer(from_fn_with_state(access.clone(), guard::require_token))
            .merge(api::pairing::routes(access));
        let router = assets::routes()
            .nest("/api", api)
            .layer(from_fn_with_state(Arc::new(hosts), guard::require_own_site));
        Site { router, is_for_this_user_alone }
    }

    /// `axum::serve` would limit neither the number of connections nor how long they stall.
    pub async fn accept(self, listener: std::net::TcpListener) -> anyhow::Result<()> {
        listener.set_nonblocking(true)?;
        let (site, listener) = (Arc::new(self), TcpListener::from_std(listener)?);
        let mut connections =
            Connections { places: Semaphore::new(MAX_CONNECTIONS).into(), open: Vec::new() };
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                tokio::time::sleep(ACCEPT_PAUSE).await;
                continue;
            };
            let place = connections.make_room().await;
            let waiting = Waiting::for_first_request();
            let serving = Arc::clone(&site).serve(stream, waiting.clone(), place);
            connections.open.push((waiting, Task::spawn(serving)));
        }
    }

    async fn serve(self: Arc<Self>, stream: TcpStream, waiting: Waiting, _place: Place) {
        let _ = stream.set_nodelay(true);
        let router = match self.is_for_this_user_alone && !guard::is_this_user(&stream).await {
            true => Router::new().fallback(guard::refuse_other_user),
            false => self.router.clone(),
        };
        let router = router.layer(from_fn_with_state(waiting.clone(), waiting::follow_request));
        let socket = TokioIo::new(Socket { stream, waiting: waiting.clone() });
        let mut http = http1::Builder::new();
        http.header_read_timeout(None).max_buf_size(MAX_HEADER_BYTES);
        let mut connection =
            std::pin::pin!(http.serve_connection(socket, TowerToHyperService::new(router)));
        loop {
            let waited = waiting.since().map_or(Duration::ZERO, |since| since.elapsed());
            let Some(left) = PEER_TIMEOUT.checked_sub(waited) else { return };
            // A connection that breaks concerns its peer alone.
            if tokio::time::timeout(left, &mut connection).await.is_ok() {
                return;
            }
        }
    }
}

/// Held by a connection's task for as long as that runs.
type Place = OwnedSemaphorePermit;

/// The open connections. Dropping one's task closes it.
struct Connections {
    places: Arc<Semaphore>,
    open: Vec<(Waiting, Task)>,
}

impl Connections {
    /// Takes a place. If none is free, it closes the connection that has waited longest for its peer.
    async fn make_room(&mut self) -> Place {
        loop {
            self.open.retain(|(_, task)| !task.is_finished());
            if self.places.available_permits() == 0 {
                let stalled = self.open.iter().enumerate().filter_map(|(at, (waiting, _))| {
                    Some((waiting.since().filter(|it| it.elapsed() >= CROWDED_PEER_TIMEOUT)?, at))
                });
                if let Some((_, at)) = stalled.min() {
                    drop(self.open.swap_remove(at));
                }
            }
            let freed = Arc::clone(&self.places).acquire_owned();
            if let Ok(Ok(place)) = tokio::time::timeout(CROWDED_PEER_TIMEOUT, freed).await {
                return place;
            }
        }
    }
}
