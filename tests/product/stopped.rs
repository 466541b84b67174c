//! A task keeps its row when its agent has exited, and comes back after a reboot.
