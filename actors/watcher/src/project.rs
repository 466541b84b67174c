//! Naming a folder's project after the repository that owns it.

use std::path::{Path, PathBuf};

use holdfast_protocol::prs::Repo;

use crate::small_file;

/// More than a folder's name ever needs.
const MAX_NAME_CHARS: usize = 255;

#[derive(Default)]
pub struct Project {
    pub folder: PathBuf,
    pub name: String,
    pub remotes: Vec<Repo>,
}

impl Project {
    pub fn of(folder: PathBuf) -> Project {
        Project {
            name: holdfast_protocol::text::line(&name(&folder), MAX_NAME_CHARS),
            remotes: remotes(&folder),
            folder,
        }
    }
}

/// The repository's name for a checkout or any of its worktrees; else the folder's own.
fn name(folder: &Path) -> String {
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

/// The `owner/name` of each git remote of `folder`'s repository.
fn remotes(folder: &Path) -> Vec<Repo> {
    let config = repository(folder).and_then(|git| small_file::read(&git.join("config")).ok());
    remotes_in(&config.unwrap_or_default())
}

fn remotes_in(config: &str) -> Vec<Repo> {
    let (mut repos, mut is_remote) = (Vec::new(), false);
    for line in config.lines().map(str::trim) {
        if line.starts_with('[') {
            is_remote = line.starts_with("[remote");
        } else if let Some((key, url)) = line.split_once('=')
            && is_remote
            && ["url", "pushurl"].contains(&&*key.trim().to_lowercase())
            && url.contains(':')
        {
            let path = url.trim().trim_matches('"').trim_end_matches('/');
            let mut parts = path.strip_suffix(".git").unwrap_or(path).rsplit(['/', ':']);
            let repo = parts
                .next()
                .zip(parts.next())
                .and_then(|(name, owner)| format!("{owner}/{name}").parse().ok());
            repos.extend(repo.filter(|repo| !repos.contains(repo)));
        }
    }
    repos
}

/// The git folder that all worktrees of `folder`'s repository share.
fn repository(folder: &Path) -> Option<PathBuf> {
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
    fn remotes_are_read_from_every_kind_of_address() {
        let config = "[remote \"origin\"]\r\n\turl = git@github.com:Acme/API.git\r\n[submodule \"x\"]\nurl = https://h/a/b\n\
                      [remote \"fork\"]\nurl=https://user:pw@github.com/dev/api/\n[remote \"disk\"]\nurl = ../other/api";
        assert_eq!(
            remotes_in(config).iter().map(Repo::as_str).collect::<Vec<_>>(),
            ["acme/api", "dev/api"]
        );
    }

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
