//! Deciding whether a client may attach.

use std::collections::BTreeSet;
use std::sync::Arc;

use holdfast_os::{ProcessId, lineage};
use holdfast_protocol::escrow::EscrowId;
use holdfast_protocol::{Failure, FailureKind};

use super::{Open, Sessions};
use crate::session::Session;

impl Sessions {
    pub fn admit(
        &self,
        id: EscrowId,
        device: u64,
        client: ProcessId,
    ) -> Result<Arc<Session>, Failure> {
        self.escrow()?;
        let Open { session, panel, .. } = self.get(id)?;
        let mut ancestors = client.inspect().ok().flatten().into_iter().flat_map(lineage);
        let is_inside = ancestors.any(|ancestor| ancestor.id == session.process);
        if is_inside || session.device.is_some_and(|own| self.output_reaches(device, own)) {
            let message =
                format!("this terminal is inside {}, which cannot show itself", panel.name);
            return Err(Failure::new(FailureKind::Refused, message));
        }
        Ok(session.clone())
    }

    /// Whether what is written to terminal `from` reaches terminal `to`, through any clients.
    fn output_reaches(&self, from: u64, to: u64) -> bool {
        let (mut reached, mut unvisited) = (BTreeSet::new(), vec![from]);
        while let Some(device) = unvisited.pop() {
            if reached.insert(device) {
                let showing = self.live().filter(|open| open.session.device == Some(device));
                unvisited.extend(showing.flat_map(|open| open.session.audience().devices()));
            }
        }
        reached.contains(&to)
    }
}
