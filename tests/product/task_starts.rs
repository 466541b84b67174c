//! Forks, tasks that build on others, ports, and the processes in a worktree.
