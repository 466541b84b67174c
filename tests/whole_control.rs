//! Runs the checks of steering that the arguments choose, and prints a report. `tests/control` runs this.

fn main() -> std::process::ExitCode {
    holdfast_testkit::control::run_and_print(&Vec::from_iter(std::env::args().skip(1)))
}
