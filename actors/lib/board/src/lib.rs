//! The board's decisions, with no socket, file or clock.
//!
//! [`Board::handle`] takes one [`Input`] and the time, and returns the [`Effect`]s that it calls
//! for. The watcher makes the observations and carries out the effects.

mod activities;
mod board;
mod changes;
mod checkouts;
pub mod conversation;
mod cut_off;
mod exit;
pub mod forgetting;
mod handing_off;
mod interface;
mod keeping;
mod marks;
mod metering;
mod model_calls;
pub mod names;
pub mod observation;
mod open_turn;
pub mod published;
pub mod queue;
mod queueing;
pub mod record;
mod requests;
mod row;
mod seats;
pub mod sleeping;
mod stopping;
mod storage;
mod stored_session;
mod tasks;
pub mod turns;

pub use self::board::Board;
pub use self::interface::{
    BRIEF_START, CheckoutState, Conversations, Effect, FirstPrompt, Gone, Input, Now, ReplyTo, Task,
};
pub use self::requests::{Parts, Request};
