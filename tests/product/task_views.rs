//! Tasks on the terminal board, in the web API and in MCP; waiting for several; and coming back.

mod board;
mod coming_back;
mod remote_controls;
mod waiting;
