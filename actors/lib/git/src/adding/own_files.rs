//! Files that Holdfast puts in a task's worktree for its agent. git ignores them, and they go with
//! the worktree unless they have been edited.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use holdfast_os::small_file;
use holdfast_protocol::session::short_hash;

/// The hash shows whether the rest has been edited.
fn with_heading(text: &str) -> String {
    let hash = short_hash(text);
    format!("# Holdfast made this file for one task. git ignores it. ({hash})\n{text}")
}

/// Whether `file`, within the checkout `root`, is as [`write()`] left it.
pub fn is_own(root: &Path, file: &Path) -> bool {
    let is_in_hidden_folder = file.iter().count() == 2 && file.to_string_lossy().starts_with('.');
    is_in_hidden_folder
        && small_file::read(&root.join(file)).is_ok_and(|whole| {
            whole.split_once('\n').is_some_and(|(_, text)| with_heading(text) == whole)
        })
}

/// Writes a file such as `.tool/settings`, whose comments start with `#`, beside a `.gitignore` for
/// both. It fails, and changes nothing, if the checkout has either file of its own.
pub fn write(root: &Path, file: &Path, text: &str) -> io::Result<()> {
    let name = file.file_name().unwrap_or_default().display();
    let ignoring = (file.with_file_name(".gitignore"), format!("/.gitignore\n/{name}\n"));
    let files = [ignoring, (file.to_owned(), text.to_owned())];
    let folder = root.join(file.parent().unwrap_or(file));
    let is_there = |file: &Path| root.join(file).symlink_metadata().is_ok();
    if folder.is_symlink() || files.iter().any(|(file, _)| is_there(file) && !is_own(root, file)) {
        return Err(io::ErrorKind::AlreadyExists.into());
    }
    std::fs::create_dir_all(folder)?;
    for (file, text) in files.iter().filter(|(file, _)| !is_there(file)) {
        File::create_new(root.join(file))?.write_all(with_heading(text).as_bytes())?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_ours_until_it_is_edited_and_another_is_never_replaced() {
        let (root, file) = (tempfile::tempdir().unwrap(), Path::new(".tool/settings"));
        let (root, path) = (root.path(), root.path().join(file));
        write(root, file, "port = 1\n").unwrap();
        write(root, file, "port = 1\n").unwrap();
        assert!(is_own(root, file) && is_own(root, Path::new(".tool/.gitignore")));

        let edited = std::fs::read_to_string(&path).unwrap() + "model = 2\n";
        std::fs::write(&path, &edited).unwrap();
        assert!(!is_own(root, file) && write(root, file, "port = 1\n").is_err());
        assert_eq!(std::fs::read_to_string(&path).unwrap(), edited);
    }
}
