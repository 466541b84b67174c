//! The linker of the released program for x86-64 Linux. It takes the arguments of `cc`, and
//! `scripts/build-linker` gives the variables that it needs.
//!
//! Linux maps a program's code at least 64 KiB at a time. The service runs less than half of its code,
//! but that is scattered, so nearly all would be in memory. This links the program once, watches which
//! functions some product tests run, and links it again with those side by side. Their names change
//! with each version and compiler, which is why no list of them is kept.

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod linking;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod ordinary_use;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod tracing;

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn main() -> anyhow::Result<()> {
    linking::link_in_order_of_use(&Vec::from_iter(std::env::args_os().skip(1)))
}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
fn main() -> Result<(), &'static str> {
    Err("holdfast-linker runs only on x86-64 Linux")
}
