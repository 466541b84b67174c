//! The devices that are paired with the web board, and what it takes to send them a push.
//!
//! All of it is files in one private folder. Every check reads them, so that what a command or a web
//! server changes reaches the other processes at once.

mod folder;
mod in_view;
mod paired;
mod pairing;
mod subscription;
mod vapid;

pub use folder::Devices;
pub use paired::{Browser, Device};
pub use pairing::{CODE_LIFETIME, Offer, Paired, PairingRequest};
pub use subscription::Subscription;
pub use vapid::PushKey;
