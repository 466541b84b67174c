//! Finding an agent's turns in what is seen of it.

mod activity;
mod tracker;

pub use self::activity::{Activity, TurnNews};
pub use self::tracker::{Prepared, Step, Tracker};
