//! Each provider against a scripted server or a real child process.
