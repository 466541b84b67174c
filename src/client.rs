//! Typed calls to the service, shared by every front end.

pub mod agents;
pub mod changes;
pub mod conversation;
pub mod cut_off;
pub mod ending;
pub mod feed;
pub mod handoff;
pub mod held;
pub mod history;
pub mod jump;
pub mod landing;
pub mod linger;
pub mod manager;
pub mod prs;
pub mod queue;
pub mod remote;
pub mod reply;
pub mod report;
pub mod send;
pub mod service;
pub mod sleep;
pub mod steering;
pub mod typing;
pub mod wait;
pub mod work;
