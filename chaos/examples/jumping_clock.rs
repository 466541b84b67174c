//! Preloaded, this moves a process's wall clock by the seconds that the symbolic link named in
//! `JUMPING_CLOCK` points to.
//!
//! libfaketime would do, but its processes share a semaphore, and `kill -9` can leave that taken.
#![cfg(target_os = "linux")]
#![allow(unsafe_code)]

use libc::{c_int, clockid_t, time_t, timespec};

/// It allocates nothing, since any code may ask the time.
fn offset() -> Option<time_t> {
    let mut text = [0u8; 24];
    // SAFETY: both names end in NUL, and no more is written than the buffer holds.
    let length = unsafe {
        let link = libc::getenv(c"JUMPING_CLOCK".as_ptr()).as_ref()?;
        libc::readlink(link, text.as_mut_ptr().cast(), text.len())
    };
    str::from_utf8(&text[..usize::try_from(length).ok()?]).ok()?.parse().ok()
}

/// # Safety
///
/// `time` must point to a `timespec`, as for the C library's function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clock_gettime(clock: clockid_t, time: *mut timespec) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        let result = libc::syscall(libc::SYS_clock_gettime, clock, time) as c_int;
        if result == 0 && clock == libc::CLOCK_REALTIME {
            (*time).tv_sec += offset().unwrap_or(0);
        }
        result
    }
}
