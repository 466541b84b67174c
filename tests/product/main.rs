//! Holdfast from the outside: the real binary, real tmux and the real Claude Code. Run these with `tests/run`.

mod bad_files;
mod bad_frames;
mod board;
mod claude;
mod commands;
mod config;
mod marks;
mod recovery;
mod service;
mod support;
mod tmux;
