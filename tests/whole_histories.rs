//! Plays random histories of a checkout, and prints what happened in them. `tests/histories` runs this.

fn main() -> std::process::ExitCode {
    holdfast_testkit::histories::play_and_print(&Vec::from_iter(std::env::args().skip(1)))
}
