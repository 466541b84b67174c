//! Copying the ignored files that a new worktree needs.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use holdfast_protocol::Failure;
use holdfast_runtime::task::blocking;

use crate::adding::Repository;
use crate::command::{Git, items};
use crate::made::Made;

const INCLUDE_FILE: &str = ".worktreeinclude";
const MAX_COPIED_FILES: usize = 1000;

impl Repository {
    /// Copies the ignored files that the main checkout's `.worktreeinclude` names.
    pub async fn copy_included(&self, made: &mut Made) -> Result<(), Failure> {
        let mut roots =
            [&self.main].into_iter().chain(self.checkout.as_ref().map(|layout| &layout.root));
        let Some(source) = roots.find(|root| root.join(INCLUDE_FILE).is_file()) else {
            return Ok(());
        };
        let git = self.git.at(source);
        let patterns = format!("--exclude-from={INCLUDE_FILE}");
        let named = git.bytes(&["ls-files", "-z", "--others", "--ignored", &patterns], &[]).await?;
        let ignored = git.output(&["check-ignore", "-z", "--stdin"], &named).await?.bytes;
        let paths = items(&ignored)
            .flat_map(str::from_utf8)
            .filter(|path| !path.contains('\n') && source.join(path).is_file());
        let mut paths: Vec<_> = paths.collect();
        if paths.len() > MAX_COPIED_FILES {
            return Err(Failure::failed(format!(
                "{INCLUDE_FILE} names {} files, and at most {MAX_COPIED_FILES} are copied",
                paths.len()
            )));
        }
        // The branch may have a file of that name, or a symlink that leads out of the worktree.
        paths.retain(|path| {
            let target = made.path.join(path);
            target.symlink_metadata().is_err()
                && !target.ancestors().take_while(|above| *above != made.path).any(Path::is_symlink)
        });
        for path in &paths {
            let (original, target) = (source.join(path), made.path.join(path));
            let umask = git.umask();
            let copied = blocking(move || copy(&original, &target, umask)).await;
            copied.map_err(|error| Failure::failed(format!("cannot copy {path}: {error}")))?;
        }
        let hashes = hashes(&git.at(&made.path), &paths).await?;
        made.copied = paths.into_iter().map(str::to_owned).zip(hashes).collect();
        Ok(())
    }
}

/// Makes the folders above `target` that are missing.
pub(crate) fn make_folders(target: &Path, umask: u32) -> io::Result<()> {
    let missing: Vec<_> = target.ancestors().skip(1).take_while(|above| !above.exists()).collect();
    for folder in missing.into_iter().rev() {
        fs::create_dir(folder)?;
        fs::set_permissions(folder, Permissions::from_mode(0o777 & !umask))?;
    }
    Ok(())
}

fn copy(original: &Path, target: &Path, umask: u32) -> io::Result<()> {
    make_folders(target, umask)?;
    fs::copy(original, target).map(drop)
}

pub(crate) async fn hashes(git: &Git, paths: &[&str]) -> Result<Vec<String>, Failure> {
    let lines: String = paths.iter().map(|path| format!("./{path}\n")).collect();
    let printed =
        git.bytes(&["hash-object", "--no-filters", "--stdin-paths"], lines.as_bytes()).await?;
    Ok(String::from_utf8_lossy(&printed).lines().map(str::to_owned).collect())
}
