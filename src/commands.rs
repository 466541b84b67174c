//! One module per command.

pub mod answer;
pub mod attach;
pub mod capture;
pub mod completions;
pub mod count;
pub mod digest;
pub mod dismiss;
pub mod doctor;
pub mod escrow;
pub mod events;
pub mod integrate;
pub mod kill;
pub mod ls;
pub mod mcp;
pub mod new;
pub mod pr;
pub mod relay;
pub mod replay;
pub mod report;
pub mod role;
pub mod send;
pub mod service;
pub mod show;
pub mod snapshot;
pub mod wait;
pub mod web;
