//! Pull requests: how one session relates to one, and how they are searched for and routed to.

mod invalid;
mod key;
mod lookup;
pub(crate) mod record;
pub(crate) mod reference;
mod repo;
pub(crate) mod standing;

pub use self::invalid::InvalidPr;
pub use self::key::{Context, PrKey, PrNumber};
pub use self::lookup::{Decision, Match, Route, all, route, search};
pub use self::record::{Pr, PrStatus};
pub use self::reference::Reference;
pub use self::repo::Repo;
pub use self::standing::{BranchPr, Checks, Feedback, Remark, Review, Standing};
