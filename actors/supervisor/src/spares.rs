//! A spare of every PTY master that the holder has, which refills its successor.

use std::collections::{BTreeMap, BTreeSet};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use holdfast_protocol::escrow::EscrowId;
use holdfast_protocol::hello::Channel;
use holdfast_protocol::{Home, Role};
use holdfast_runtime::link;
use holdfast_runtime::link::descriptors;
use holdfast_wire::holder::{Spare, Transfer};
use tokio::net::UnixStream;

/// A new holder serves nobody until it has the spares, so it is looked for often.
const RECONNECT_PERIOD: Duration = Duration::from_millis(10);

#[derive(Default)]
struct ScopeStore {
    spares: BTreeMap<EscrowId, (Spare, Arc<OwnedFd>)>,
    /// Whether the spares are known to cover every session that the holder has.
    in_sync: bool,
}

#[derive(Clone, Default)]
pub struct Spares(Arc<Mutex<ScopeStore>>);

impl Spares {
    fn store(&self) -> MutexGuard<'_, ScopeStore> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn holder_is_empty(&self) -> bool {
        let store = self.store();
        store.in_sync && store.spares.is_empty()
    }

    pub fn are_in_sync(&self) -> bool {
        self.store().in_sync
    }

    /// How many sessions might end with this process.
    pub fn sole_copies(&self) -> usize {
        let store = self.store();
        if store.in_sync { 0 } else { store.spares.len() }
    }

    pub async fn keep_in_sync(self, home: Home) {
        loop {
            if let Ok(stream) = link::connect(&home, Role::Holder, Channel::Spares).await {
                let Err(error) = self.transfer(&stream).await;
                tracing::info!(
                    "keeps {} spares for the next holder: {error}",
                    self.store().spares.len()
                );
                self.store().in_sync = false;
            }
            tokio::time::sleep(RECONNECT_PERIOD).await;
        }
    }

    async fn transfer(&self, stream: &UnixStream) -> anyhow::Result<std::convert::Infallible> {
        let offered: Vec<_> = self.store().spares.values().cloned().collect();
        let mut unconfirmed: BTreeSet<_> = offered.iter().map(|(spare, _)| spare.id).collect();
        for (spare, master) in offered {
            descriptors::write(stream, &Transfer::Put { spare }, Some(master.as_fd())).await?;
        }
        descriptors::write(stream, &Transfer::End, None).await?;
        loop {
            match descriptors::read(stream).await? {
                (Transfer::Put { spare }, attached) => {
                    unconfirmed.remove(&spare.id);
                    match attached.into_descriptor() {
                        Ok(master) => {
                            drop(self.store().spares.insert(spare.id, (spare, master.into())))
                        }
                        Err(error) => {
                            tracing::error!("has no fresh spare of {}: {error}", spare.id)
                        }
                    }
                }
                (Transfer::Remove { id }, _) => drop(self.store().spares.remove(&id)),
                // Only a holder's whole list proves that a session it does not name is gone.
                (Transfer::End, _) => {
                    let mut store = self.store();
                    std::mem::take(&mut unconfirmed)
                        .iter()
                        .for_each(|id| drop(store.spares.remove(id)));
                    store.in_sync = true;
                }
                (Transfer::Confirmed | Transfer::Unknown, _) => {}
            }
            descriptors::write(stream, &Transfer::Confirmed, None).await?;
        }
    }
}
