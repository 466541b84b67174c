//! Reaching a Unix socket, however long its path is.

use std::io;
use std::os::unix::net::UnixStream;
use std::path::Path;

/// The longest path that fits a socket address on both Linux (107) and macOS (103).
const MAX_ADDRESS_BYTES: usize = 103;

/// Connects to the socket at `path`.
pub fn connect(path: &Path) -> io::Result<UnixStream> {
    with_short_path(path, |address| UnixStream::connect(address))
}

/// Calls `use_address` with a name for `path` that fits a socket address.
///
/// A long path is reached through an alias of its folder, which is valid during the call only:
/// `/proc/self/fd/N` on Linux, and a link in a private temporary folder elsewhere.
pub fn with_short_path<T>(
    path: &Path,
    use_address: impl FnOnce(&Path) -> io::Result<T>,
) -> io::Result<T> {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if path.as_os_str().len() > MAX_ADDRESS_BYTES => {
            with_alias(folder, |alias| use_address(&alias.join(name)))
        }
        _ => use_address(path),
    }
}

#[cfg(target_os = "linux")]
fn with_alias<T>(folder: &Path, call: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    use std::os::fd::AsRawFd;
    let open = std::fs::File::open(folder)?;
    call(Path::new(&format!("/proc/self/fd/{}", open.as_raw_fd())))
}

#[cfg(not(target_os = "linux"))]
fn with_alias<T>(folder: &Path, call: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    use std::hash::{BuildHasher, RandomState};
    use std::os::unix::fs::{DirBuilderExt, symlink};
    let private = Path::new("/tmp").join(format!("hf-{:x}", RandomState::new().hash_one(folder)));
    std::fs::DirBuilder::new().mode(0o700).create(&private)?;
    let alias = private.join("run");
    let outcome = symlink(folder, &alias).and_then(|()| call(&alias));
    let _ = std::fs::remove_dir_all(&private);
    outcome
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixListener;

    use super::*;

    #[test]
    fn a_path_too_long_for_an_address_is_reached() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("long name ".repeat(20));
        std::fs::create_dir(&folder).unwrap();
        let path = folder.join("role.sock");
        assert!(UnixListener::bind(&path).is_err());

        let listener = with_short_path(&path, |address| UnixListener::bind(address)).unwrap();
        connect(&path).unwrap();
        listener.accept().unwrap();
    }
}
