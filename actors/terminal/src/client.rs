//! One attached client: its keys go to the program, and the log goes to its terminal.

mod direct;
mod keys;
mod output;
mod ownership;
mod spare_core;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::bail;
use holdfast_os::ProcessId;
use holdfast_protocol::{Failure, frame};
use holdfast_runtime::actor::Address;
use holdfast_runtime::link::{self, descriptors};
use holdfast_screen::detach::Detector;
use holdfast_wire::terminal::{FromClient, Size, ToClient};
use tokio::io::Interest;
use tokio::net::UnixStream;
use tokio::net::unix::ReadHalf;
use tokio::sync::{Notify, mpsc, oneshot};

use self::direct::Direct;
use self::ownership::Ownership;
use crate::message::Message;
use crate::session::Session;

/// How long a client may take over the last output of a session that has ended.
const LAST_OUTPUT_TIMEOUT: Duration = Duration::from_secs(30);
/// The largest size that the emulator keeps.
const MAX_SIZE: u16 = 1000;

pub fn usable(Size { columns, rows }: Size) -> Size {
    if columns < 2 || rows == 0 {
        return Size::default();
    }
    Size { columns: columns.min(MAX_SIZE), rows: rows.min(MAX_SIZE) }
}

/// Serves a connection on the attach channel.
pub async fn serve(mut stream: UnixStream, sessions: Address<Message>) -> anyhow::Result<()> {
    let (FromClient::Attach { id, size, detach_key, offset, direct }, attached) =
        descriptors::read(&stream).await?
    else {
        bail!("it did not begin by attaching");
    };
    let process = ProcessId::of_peer(&stream);
    let join = async {
        let terminal = attached
            .into_descriptor()
            .map_err(|error| Failure::failed(format!("cannot take this terminal: {error}")))?;
        let device = rustix::fs::fstat(&terminal).map_err(Failure::failed)?.st_rdev as u64;
        rustix::io::ioctl_fionbio(&terminal, true).map_err(Failure::failed)?;
        let terminal =
            holdfast_os::register(terminal.into(), Interest::READABLE).map_err(Failure::failed)?;
        let (reply, found) = oneshot::channel();
        sessions.send(Message::Attaching { id, device, process, reply }).await;
        let session = found.await.map_err(Failure::failed)??;
        // A fresh attach counts as a key press by the user. A reconnection does not.
        let last_key = offset.is_none().then(Instant::now);
        let id = session.audience().join(device, usable(size), last_key);
        let id = id.ok_or_else(|| Failure::failed("it has as many clients as it takes"))?;
        let (ownership, detached, drawn) = (Ownership::of(process), Notify::new(), Notify::new());
        Ok((Client { session, id, ownership, detached, drawn }, terminal))
    };
    let (client, terminal) = match join.await {
        Ok(joined) => joined,
        Err(failure) => return Ok(link::write(&mut stream, &ToClient::Refused { failure }).await?),
    };
    client.session.audience_changed.notify_one();
    client.session.fit().await;
    client.session.resume_if_suspended();

    let (reader, writer) = stream.split();
    let direct = (direct && cfg!(target_os = "linux")).then(|| {
        Direct::new(&client.session, &client.ownership, &client.drawn, terminal.get_ref().clone())
    });
    let (early_keys, keys) = mpsc::channel(1);
    let mut progress = client.session.progress.subscribe();
    let overdue = async {
        drop(progress.wait_for(|progress| progress.exit.is_some()).await);
        tokio::time::sleep(LAST_OUTPUT_TIMEOUT).await;
    };
    tokio::select! {
        biased;
        ended = client.show(writer, offset, direct) => ended,
        ended = client.listen(reader, early_keys) => ended,
        ended = client.type_keys(terminal, keys, Detector::new(detach_key)) => ended,
        () = overdue => Ok(()),
    }
}

struct Client {
    session: Arc<Session>,
    id: u64,
    ownership: Ownership,
    detached: Notify,
    /// Told when the client says that it has drawn all that it was sent.
    drawn: Notify,
}

impl Drop for Client {
    fn drop(&mut self) {
        self.session.audience().leave(self.id);
        self.session.may_have_grown.notify_one();
        self.session.audience_changed.notify_one();
    }
}

impl Client {
    async fn listen(
        &self,
        mut reader: ReadHalf<'_>,
        early_keys: mpsc::Sender<Vec<u8>>,
    ) -> anyhow::Result<()> {
        loop {
            match link::read(&mut reader, frame::MAX_REQUEST_BYTES).await? {
                FromClient::Resized { size } => {
                    self.session.audience().resized(self.id, usable(size));
                    self.session.fit().await;
                }
                FromClient::Keys { bytes } => drop(early_keys.send(bytes).await),
                FromClient::Drawn => self.drawn.notify_one(),
                FromClient::Attach { .. } | FromClient::Unknown => {}
            }
        }
    }
}
