//! Finds the binary under test and what `tests/setup` fetched.

use std::env;
use std::path::PathBuf;

/// Keep in step with `claude_version` in `tests/setup`.
pub(crate) const CLAUDE_VERSION: &str = "2.1.358";

/// The `holdfast` binary under test.
pub fn holdfast_binary() -> PathBuf {
    present(env::var_os("HOLDFAST_BIN").map_or_else(debug_binary, PathBuf::from))
}

/// The binary that was built with the tests. Unlike a release, it has crash points.
pub(crate) fn debug_binary() -> PathBuf {
    present(profile_folder().join("holdfast"))
}

/// One of the workspace's examples.
pub fn example_binary(name: &str) -> PathBuf {
    present(profile_folder().join("examples").join(name))
}

/// The pinned real Claude Code. It is not on the sandbox's `PATH`.
pub fn claude_binary() -> PathBuf {
    present(tools_folder().join("claude").join(CLAUDE_VERSION).join("claude"))
}

/// A program of one of the other gits that `tests/setup` fetched, or of `lfs`.
pub fn git_tool(version: &str, program: &str) -> PathBuf {
    present(tools_folder().join("git").join(version).join("bin").join(program))
}

/// A file of the packages that hold the other pinned agents.
pub(crate) fn agent_package_file(name: &str) -> PathBuf {
    present(tools_folder().join("agents/node_modules").join(name))
}

/// A program on the sandbox's `PATH`.
pub fn system_program(name: &str) -> PathBuf {
    present(system_path().join(name))
}

/// The system's programs, less coding agents and `gh`.
pub(crate) fn system_path() -> PathBuf {
    present(tools_folder().join("path"))
}

fn tools_folder() -> PathBuf {
    env::var_os("HOLDFAST_TEST_TOOLS")
        .map_or_else(|| profile_folder().with_file_name("tools"), PathBuf::from)
}

/// `target/debug` or the like. Cargo puts tests and examples one folder below it.
fn profile_folder() -> PathBuf {
    let mut folder = env::current_exe().expect("the path of this executable");
    folder.pop();
    if folder.ends_with("deps") || folder.ends_with("examples") {
        folder.pop();
    }
    folder
}

fn present(path: PathBuf) -> PathBuf {
    assert!(
        path.exists(),
        "{} is missing; `tests/run` fetches and builds what the tests need",
        path.display()
    );
    // The sandbox has another working folder.
    std::path::absolute(path).expect("the working folder")
}

/// Any other file that `tests/setup` fetched.
pub(crate) fn fetched(name: &str) -> PathBuf {
    present(tools_folder().join(name))
}
