//! Whether a connection is waiting for its peer, and since when.

use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};
use std::time::Instant;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header;
use axum::middleware::Next;
use axum::response::Response;
use futures_util::{StreamExt, stream};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

/// Shared by a connection's socket, its requests, and the server that may close it.
#[derive(Clone)]
pub struct Waiting(Arc<Mutex<Times>>);

struct Times {
    /// Since when the next request, or the rest of this one, has been due.
    for_request: Option<Instant>,
    /// Since when the peer has taken nothing of a response.
    for_room: Option<Instant>,
}

impl Waiting {
    pub fn for_first_request() -> Waiting {
        Waiting(Arc::new(Mutex::new(Times { for_request: Some(Instant::now()), for_room: None })))
    }

    /// `None` while the server is working on a request, or streams to a peer that keeps up.
    pub fn since(&self) -> Option<Instant> {
        let times = self.times();
        times.for_request.into_iter().chain(times.for_room).min()
    }

    fn times(&self) -> MutexGuard<'_, Times> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Notes how far each request has come. A body has one deadline, so sending it slowly gains nothing.
pub async fn follow_request(
    State(waiting): State<Waiting>,
    request: Request,
    next: Next,
) -> Response {
    let (began, while_reading) = (Instant::now(), waiting.clone());
    waiting.times().for_request = None;
    let request = request.map(|body| {
        let mut parts = body.into_data_stream();
        Body::from_stream(stream::poll_fn(move |context| {
            let part = parts.poll_next_unpin(context);
            while_reading.times().for_request = part.is_pending().then_some(began);
            part
        }))
    });
    let response = next.run(request).await;
    let kind = response.headers().get(header::CONTENT_TYPE);
    let is_stream = kind.is_some_and(|kind| kind == "text/event-stream");
    waiting.times().for_request = (!is_stream).then(Instant::now);
    response
}

/// A socket that notes when its peer stops reading.
pub struct Socket {
    pub stream: TcpStream,
    pub waiting: Waiting,
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write(context, bytes);
        let mut times = self.waiting.times();
        if written.is_pending() {
            times.for_room.get_or_insert_with(Instant::now);
        } else {
            // The next request is not due while the last response is still going out.
            times.for_request = times.for_request.map(|_| Instant::now());
            times.for_room = None;
        }
        written
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
