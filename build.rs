//! Makes the program quicker to start, by sparing the loader most of its relocations.
//!
//! A release packs them, where the C library can read them so. Unpacked they are 1.7 MB, which the
//! service keeps in memory and every command reads as it starts. A debug build on Linux has a fixed
//! address instead, and starts in a third of the time: the tests start it many thousands of times.

use std::env;
use std::process::Command;

/// The first glibc that reads packed relocations.
const OLDEST_GLIBC: (u32, u32) = (2, 36);

fn glibc_version() -> Option<(u32, u32)> {
    let output = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?;
    let text = String::from_utf8_lossy(&output.stdout);
    let mut numbers = text.trim().strip_prefix("glibc ")?.split('.').map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is_for_this_machine = env::var("HOST") == env::var("TARGET");
    let is_release = env::var("PROFILE").as_deref() == Ok("release");
    let target = env::var("TARGET").unwrap_or_default();
    // Rust brings its own musl, which is new enough.
    let reads_packed = target.ends_with("-linux-musl")
        || is_for_this_machine && glibc_version() >= Some(OLDEST_GLIBC);
    if is_release && reads_packed {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
    if !is_release && target.ends_with("-linux-gnu") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
