//! Keeping the supervisor's spares up to date, and taking over those of the previous holder.

use std::os::fd::AsFd;
use std::time::Duration;

use holdfast_protocol::Role;
use holdfast_protocol::frame::FrameError;
use holdfast_runtime::link::descriptors;
use holdfast_runtime::lock;
use holdfast_wire::holder::Transfer;
use tokio::net::UnixStream;
use tokio::sync::watch;

use crate::escrow::Escrow;
use crate::table::Input;

/// How often a wait for the supervisor checks that there still is one.
const SUPERVISOR_POLL: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub struct Spares {
    escrow: Escrow,
    /// The version of the holder that a supervisor has; none until the first has sent its spares.
    confirmed: watch::Sender<Option<u64>>,
}

impl Spares {
    pub fn new(escrow: Escrow) -> Spares {
        Spares { escrow, confirmed: watch::Sender::new(None) }
    }

    /// Returns once the supervisor has `version` or there is no supervisor. For version 0, that is
    /// once this holder has whatever its predecessor had.
    pub async fn wait_for_version(&self, version: u64) {
        let mut confirmed = self.confirmed.subscribe();
        while *confirmed.borrow_and_update() < Some(version)
            && lock::holder(&self.escrow.context.home, Role::Supervisor).is_some()
        {
            let _ = tokio::time::timeout(SUPERVISOR_POLL, confirmed.changed()).await;
        }
    }

    /// Serves one supervisor until it goes.
    pub async fn serve(&self, stream: &UnixStream) -> Result<(), FrameError> {
        // Only the first offer is taken. A later one could bring back sessions that this holder has released.
        let inherits = self.confirmed.borrow().is_none();
        loop {
            match descriptors::read(stream).await? {
                (Transfer::Put { spare }, attached) if inherits => {
                    // If this holder fails here, the supervisor keeps every spare for the next holder.
                    self.escrow.apply(Input::Inherit(spare), Some(attached.into_descriptor()?));
                    holdfast_protocol::crash::point("holder-mid-handover");
                }
                (Transfer::End, _) => break,
                (
                    Transfer::Put { .. }
                    | Transfer::Remove { .. }
                    | Transfer::Confirmed
                    | Transfer::Unknown,
                    _,
                ) => {}
            }
        }
        let mut versions = self.escrow.version.subscribe();
        let mut is_first = true;
        loop {
            let version = *versions.borrow_and_update();
            let mut ids = self.escrow.take_changed();
            if is_first {
                ids.extend(self.escrow.ids());
            }
            for id in ids {
                let (spare, master) = (self.escrow.spare(id), self.escrow.master(id));
                let change = spare.map_or(Transfer::Remove { id }, |spare| Transfer::Put { spare });
                descriptors::write(stream, &change, master.as_ref().map(AsFd::as_fd)).await?;
                drop(master);
                descriptors::read::<Transfer>(stream).await?;
            }
            if std::mem::take(&mut is_first) {
                descriptors::write(stream, &Transfer::End, None).await?;
                descriptors::read::<Transfer>(stream).await?;
            }
            self.confirmed.send_replace(Some(version));
            tokio::select! {
                _ = versions.changed() => {}
                // The supervisor says nothing unasked, so this is its end closing.
                closed = descriptors::read::<Transfer>(stream) => return closed.map(drop),
            }
        }
    }
}
