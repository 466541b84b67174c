//! The signals that a process has blocked, which it inherits from whatever started it.
#![allow(unsafe_code)]

/// Unblocks every signal. Call it before a thread or a program is started, as those inherit the mask.
pub fn clear() {
    let mut none = std::mem::MaybeUninit::uninit();
    // SAFETY: the first call fills the set that the second one reads.
    unsafe {
        libc::sigemptyset(none.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, none.as_ptr(), std::ptr::null_mut());
    }
}
