//! Holdfast from the outside: the real binary, real tmux and the real Claude Code. Run these with `tests/run`.

mod attach;
mod bad_files;
mod bad_frames;
mod board;
mod claude;
mod commands;
mod config;
mod escrow;
mod full_screen;
mod github;
mod held;
mod marks;
mod pr_commands;
mod providers;
mod prs;
mod queries;
mod recovery;
mod service;
mod snapshots;
mod summaries;
mod support;
mod tmux;
