//! Faults against real processes. Run these with `tests/run --test chaos`.

mod claim_sets;
mod deaths;
mod descriptors;
mod flood;
mod frames;
mod headline;
mod lending;
mod old_versions;
mod reboot;
mod snapshots;
