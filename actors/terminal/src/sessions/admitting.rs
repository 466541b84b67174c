//! Deciding whether a client may attach.

use std::collections::BTreeSet;

use holdfast_protocol::{Failure, FailureKind};

use super::{Sessions, not_launched};
use crate::message::Attaching;

impl Sessions {
    pub fn admit(&self, Attaching { id, device, process, reply }: Attaching) {
        let decide = || {
            self.escrow.as_ref().ok_or_else(not_launched)?;
            let open = self.get(id)?;
            let mut lineage =
                process.inspect().ok().flatten().into_iter().flat_map(holdfast_os::lineage);
            let is_inside = lineage.any(|ancestor| ancestor.id == open.session.process);
            if is_inside || open.session.device.is_some_and(|own| self.output_reaches(device, own))
            {
                let message = format!(
                    "this terminal is inside {}, which cannot show itself",
                    open.panel.name
                );
                return Err(Failure::new(FailureKind::Refused, message));
            }
            Ok(open.session.clone())
        };
        let _ = reply.send(decide());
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
