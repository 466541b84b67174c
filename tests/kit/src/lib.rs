//! Runs Holdfast, tmux and real agents in a sandbox, against a scripted model.
//!
//! A test makes a [`Sandbox`], opens terminals in it ([`Tmux`], [`Pty`], [`Held`]), starts agents in those ([`Claude`],
//! [`Agent`], [`StandIn`]) and asks the real binary what it sees ([`Holdfast`]). The kit links no part of the product,
//! so it knows only what a user's script could know. Whatever goes wrong panics, with the last thing seen.
//!
//! `tests/run` fetches the tools and sets the first of these:
//!
//! | variable | meaning |
//! |---|---|
//! | `HOLDFAST_TEST_TOOLS` | the folder that `tests/setup` filled; `target/tools` by default |
//! | `HOLDFAST_BIN` | the binary under test; by default, and wherever a test needs crash points, the one built with the tests |
//! | `HOLDFAST_TEST_PATIENCE` | seconds before a wait fails |

mod agent;
mod browser;
mod checkout;
mod classifier;
mod claude;
mod command;
pub mod control;
mod github;
mod held;
pub mod histories;
mod holdfast;
pub mod matrix;
mod model;
mod orphans;
mod process;
mod pty;
mod sandbox;
mod sshd;
mod stand_in;
pub mod steps;
mod system;
mod terminal;
mod tmux;
mod tools;
mod wait;
mod web;

pub use rustix::process::Signal;
pub use serde_json::{Value, json};

pub use self::agent::Agent;
pub use self::browser::{Browser, Device};
pub use self::checkout::{CheckoutState, Worker};
pub use self::classifier::{Call, Classifier};
pub use self::claude::Claude;
pub use self::command::{Finished, Running, run};
pub use self::github::GitHub;
pub use self::held::{Attached, Held};
pub use self::holdfast::{Board, Holdfast, Role};
pub use self::model::{Gate, Model, Request, Turn};
pub use self::process::Process;
pub use self::pty::{Pty, spawn_on_pty, spawn_on_pty_of};
pub use self::sandbox::{Sandbox, SandboxBuilder, await_cue, write_script};
pub use self::sshd::Sshd;
pub use self::stand_in::StandIn;
pub use self::terminal::{Key, Terminal, quoted};
pub use self::tmux::{Pane, Tmux};
pub use self::tools::{claude_binary, example_binary, git_tool, holdfast_binary, system_program};
pub use self::wait::{eventually, patience, wait_for, wait_until};
pub use self::web::{Page, Visit, Web};
