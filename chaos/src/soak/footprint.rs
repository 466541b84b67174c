//! Descriptors, processes and memory must not grow with the number of faults.

use std::collections::BTreeMap;
use std::fmt;

use holdfast_testkit::{Holdfast, Process, eventually};

use super::shells::ORPHANS;
use super::steps::ROLES;

/// The holder has a master, and a watch on the process, for each orphan that came after the start.
const SPARE_DESCRIPTORS: usize = 2 * ORPHANS + 4;
/// Covers the allocator's slack, and what a role keeps once it has done each kind of work.
const SPARE_MEMORY_BYTES: u64 = 8 << 20;

#[derive(Debug, Clone, Copy)]
struct Usage {
    descriptors: usize,
    memory_bytes: u64,
}

impl Usage {
    fn of(process: Process) -> Usage {
        Usage {
            descriptors: process.descriptors().len(),
            memory_bytes: process.anonymous_memory_bytes(),
        }
    }
}

/// Each role's usage at the start, and the most at which it has settled since.
pub struct Footprint(BTreeMap<String, [Usage; 2]>);

impl Footprint {
    pub fn measure(holdfast: Holdfast<'_>) -> Footprint {
        let roles = holdfast.roles().into_iter();
        Footprint(roles.map(|role| (role.name, [Usage::of(role.process); 2])).collect())
    }

    pub fn check(&mut self, holdfast: Holdfast<'_>, clients: usize) {
        eventually("one process for each role and client", || {
            let processes = holdfast.processes();
            let commands: Vec<_> = processes.iter().map(|one| one.command_line()).collect();
            (commands.len() == ROLES.len() + clients).then_some(()).ok_or(format!("{commands:#?}"))
        });
        for role in holdfast.roles() {
            let [first, most] = self.0.get_mut(&role.name).expect("a known role");
            let now = eventually(&format!("the {} to use about {first:?}", role.name), || {
                let now = Usage::of(role.process);
                let is_within = now.descriptors <= first.descriptors + SPARE_DESCRIPTORS
                    && now.memory_bytes <= first.memory_bytes + SPARE_MEMORY_BYTES;
                let open = || format!("{now:?}: {:#?}", role.process.descriptors());
                is_within.then_some(now).ok_or_else(open)
            });
            most.descriptors = most.descriptors.max(now.descriptors);
            most.memory_bytes = most.memory_bytes.max(now.memory_bytes);
        }
    }
}

impl fmt::Display for Footprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(role, [first, most])| {
            let [first_kib, most_kib] = [first, most].map(|usage| usage.memory_bytes >> 10);
            let (first, most) = (first.descriptors, most.descriptors);
            writeln!(
                f,
                "{role}: {first} descriptors, at most {most}; {first_kib} KiB, at most {most_kib}"
            )
        })
    }
}
