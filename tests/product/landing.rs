//! Updating a task, and landing it.
