//! Passing a session to another agent.
