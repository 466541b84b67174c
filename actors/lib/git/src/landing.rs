//! Bringing a task's branch up to its base, committing its work, and moving the base.
//!
//! Every result is first worked out as objects that nothing refers to, so a conflict or a crash on
//! the way changes nothing. A [`Switch`] then changes a checkout, and can be completed after a crash.

mod base_checkout;
mod committing;
mod completing;
mod merging;
mod pushing;
mod standing;
mod switch;
mod task;
#[cfg(test)]
mod tests;
mod work;

pub use self::merging::Conflicts;
pub use self::pushing::Destination;
pub use self::standing::Standing;
pub use self::task::Task;
pub use self::work::Work;
pub use crate::made::Switch;
