//! Naming a folder's project after the repository that owns it.

use std::path::{Path, PathBuf};

use crate::small_file;

/// The repository's name for a checkout or any of its worktrees; else the folder's own.
pub fn name(folder: &Path) -> String {
    let owner =
        repository(folder).map(|git| match git.file_name().and_then(|name| name.to_str()) {
            // `.git`, or a bare repository hidden beside its worktrees.
            Some(name) if name.starts_with('.') => git.parent().unwrap_or(&git).to_owned(),
            _ => git,
        });
    let named = owner.as_deref().unwrap_or(folder);
    let name = named.file_name().unwrap_or(named.as_os_str()).to_string_lossy();
    name.strip_suffix(".git").unwrap_or(&name).to_owned()
}

/// The git folder that all worktrees of `folder`'s repository share.
pub fn repository(folder: &Path) -> Option<PathBuf> {
    let dot_git = folder.ancestors().map(|above| above.join(".git")).find(|path| path.exists())?;
    let Ok(pointer) = small_file::read(&dot_git) else { return Some(dot_git) };
    let own = dot_git.parent()?.join(pointer.strip_prefix("gitdir:")?.trim());
    let common = small_file::read(&own.join("commondir")).unwrap_or_default();
    own.join(common.trim()).canonicalize().ok()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_worktree_and_a_subfolder_are_named_after_their_repository() {
        let root = tempfile::tempdir().unwrap();
        let at = |path| root.path().join(path);
        for folder in ["api/.git/worktrees/fix", "api/src", "fix/src", "notes"] {
            fs::create_dir_all(at(folder)).unwrap();
        }
        fs::write(at("fix/.git"), "gitdir: ../api/.git/worktrees/fix\r\n").unwrap();
        fs::write(at("api/.git/worktrees/fix/commondir"), "../..\n").unwrap();
        assert_eq!(name(&at("api/src")), "api");
        assert_eq!(name(&at("fix/src")), "api");
        assert_eq!(name(Path::new("/no such/notes")), "notes");
    }
}
