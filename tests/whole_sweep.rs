//! Sweeps the cells that the arguments choose, and prints a table. `tests/sweep` runs this.

fn main() -> std::process::ExitCode {
    holdfast_testkit::matrix::sweep::sweep_and_print(&Vec::from_iter(std::env::args().skip(1)))
}
