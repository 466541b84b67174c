//! The escrow socket: one connection for each app.

use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

use holdfast_os::ProcessId;
use holdfast_protocol::crash;
use holdfast_protocol::descriptors::Attached;
use holdfast_protocol::escrow::EscrowId;
use holdfast_protocol::escrow::frame::{Denial, FRAME_BYTES, Frame, Request, Response};
use holdfast_runtime::link::descriptors;
use holdfast_runtime::listener::Listener;
use holdfast_runtime::role::HOUSEKEEPING_PERIOD;
use holdfast_runtime::unwind;
use tokio::net::UnixStream;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use crate::escrow::Escrow;
use crate::spares::Spares;
use crate::table::{ConnectionId, Input, Pty};

/// Answers that may wait for one app. Past that, reading stops for this app only.
const MAX_QUEUED_ANSWERS: usize = 16_384;
/// Keeps a panic that repeats from taking all of the holder's time.
const PAUSE_AFTER_PANIC: Duration = Duration::from_millis(100);

/// Accepts apps for as long as the holder runs.
pub async fn listen(mut listener: Listener, escrow: Escrow, spares: Spares) {
    spares.wait_for_version(0).await;
    let mut connections = JoinSet::new();
    for connection in 0.. {
        let accept = async {
            match tokio::time::timeout(HOUSEKEEPING_PERIOD, listener.accept()).await {
                Ok(stream) => {
                    let serving = serve(connection, stream, escrow.clone(), spares.clone());
                    // A panic closes the connection but starts no draining, since the app still
                    // reads its PTYs. It connects again, and the holder still sees it exit.
                    connections.spawn(unwind::caught("an app's connection", serving));
                }
                Err(_) => listener.bind_again_if_deleted(),
            }
        };
        if unwind::caught("the escrow socket's listener", accept).await.is_none() {
            tokio::time::sleep(PAUSE_AFTER_PANIC).await;
        }
        while connections.try_join_next().is_some() {}
    }
}

async fn serve(connection: ConnectionId, stream: UnixStream, escrow: Escrow, spares: Spares) {
    let app = ProcessId::of_peer(&stream);
    escrow.apply(Input::Connected { connection, app: app.into() }, None);
    let (answers, mut queued) = mpsc::channel(MAX_QUEUED_ANSWERS);
    let reading = async {
        let mut bytes = [0; FRAME_BYTES];
        while let Ok(attached) = descriptors::receive_exact(&stream, &mut bytes).await {
            let frame = Frame::from_bytes(&bytes);
            let request = Request::from_frame(&frame);
            let (pty, master) = match request {
                Ok(Request::Escrow { id, pid, .. }) => {
                    inspect(attached, pid, escrow.master(id).as_deref())
                }
                Ok(_) | Err(_) => (Pty::Unusable("it is no escrow frame"), None),
            };
            let outcome = escrow.apply(Input::Frame { connection, request, pty }, master);
            match request {
                Ok(Request::Escrow { .. }) => crash::point("holder-before-spare"),
                Ok(Request::Keep { .. }) => crash::point("holder-mid-set"),
                Ok(Request::Release { .. }) => crash::point("holder-mid-release"),
                Ok(_) | Err(_) => {}
            }
            if let Some(cause) = outcome.complaint {
                tracing::warn!("refused {frame:?} from pid {}: {cause}", app.pid);
            }
            if let Some(response) = outcome.answer {
                let _ = answers.send((frame.id, response, outcome.version)).await;
            }
        }
        escrow.apply(Input::Closed { connection }, None);
        drop(answers);
    };
    let writing = async {
        while let Some((id, mut response, version)) = queued.recv().await {
            spares.wait_for_version(version).await;
            let mut master = None;
            if response == Response::Granted {
                holdfast_protocol::crash::point("holder-before-grant");
                master = EscrowId::from_bytes(&id).ok().and_then(|id| escrow.master(id));
                response = master.as_ref().map_or(Response::Denied(Denial::Unknown), |_| response);
            }
            let frame = response.to_frame(&id).to_bytes();
            // An app that has gone is noticed by the reading side, after its last frames.
            let _ = descriptors::send_all(&stream, &frame, master.as_ref().map(AsFd::as_fd)).await;
        }
    };
    tokio::join!(reading, writing);
}

fn inspect(attached: Attached, pid: u32, held: Option<&OwnedFd>) -> (Pty, Option<OwnedFd>) {
    let name = |master: &OwnedFd| rustix::pty::ptsname(master, Vec::new()).ok();
    match attached {
        Attached::Nothing => (Pty::Unusable("no file descriptor came with it"), None),
        Attached::Lost => (Pty::Unusable("the holder has too many open files"), None),
        Attached::Descriptor(other) if name(&other).is_none() => {
            (Pty::Unusable("its file descriptor is not a PTY master"), None)
        }
        Attached::Descriptor(master) => {
            let differs = held.is_some_and(|held| name(held) != name(&master));
            (Pty::Master { program_start: ProcessId::of_or_gone(pid).start, differs }, Some(master))
        }
    }
}
