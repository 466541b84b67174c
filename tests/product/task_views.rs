//! Tasks on the terminal board, in the web API and in MCP.
