//! The files in which two trees differ, their counts of lines, and their patches.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use holdfast_protocol::Failure;
use holdfast_protocol::work::FileDiff;
use holdfast_runtime::task::blocking;

use crate::command::{Output, items, with_pathspecs};
use crate::index::{SUBMODULE_MODE, entry_line};
use crate::private::PrivateGit;
use crate::tree::MANY_FILES;

#[derive(Default)]
pub struct Comparison {
    from: String,
    to: String,
    pathspecs: Vec<OsString>,
    /// In the order of git's patches.
    pub files: Vec<FileDiff>,
    /// For each file, a hash of its paths and of both its versions.
    versions: Vec<u64>,
    /// The changed paths that a partial clone lacks a version of.
    pub unfetched: Vec<String>,
}

/// One record of `diff-tree --raw -z`.
struct Record<'a> {
    /// `:OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS`.
    fields: &'a str,
    /// A rename has two.
    paths: Vec<&'a [u8]>,
}

impl Record<'_> {
    fn version(&self) -> u64 {
        BuildHasherDefault::<DefaultHasher>::new().hash_one((self.fields, &self.paths))
    }
}

impl Comparison {
    /// Compares the paths that the pathspecs match. Lines that `earlier` has counted are not
    /// counted again.
    pub async fn of(
        private: &PrivateGit,
        [from, to]: [&str; 2],
        pathspecs: &[OsString],
        earlier: Option<Arc<Comparison>>,
    ) -> Result<Comparison, Failure> {
        let mut comparison = Comparison {
            from: from.to_owned(),
            to: to.to_owned(),
            pathspecs: pathspecs.to_vec(),
            ..Comparison::default()
        };
        if let Some(earlier) = earlier
            && let Some(counted) = comparison.count_what_is_new(private, earlier).await
        {
            (comparison.versions, comparison.files) = counted;
            return Ok(comparison);
        }
        let mut counted = comparison.count(private, pathspecs).await;
        if counted.is_err() && private.config.is_partial_clone() {
            comparison.leave_out_unfetched(private).await?;
            counted = comparison.count(private, pathspecs).await;
        }
        (comparison.versions, comparison.files) = counted?;
        Ok(comparison)
    }

    pub async fn patch(&self, private: &PrivateGit) -> Result<Output, Failure> {
        self.diff_tree(private, &["-M", "-p"], &self.pathspecs).await
    }

    async fn diff_tree(
        &self,
        private: &PrivateGit,
        options: &[&str],
        pathspecs: &[OsString],
    ) -> Result<Output, Failure> {
        let command = ["diff-tree", "-r", "--no-ext-diff", "--no-textconv"];
        let args =
            with_pathspecs(&[&command, options, &[&self.from, &self.to]].concat(), pathspecs);
        private.git.output(&args, &[]).await
    }

    async fn count(
        &self,
        private: &PrivateGit,
        pathspecs: &[OsString],
    ) -> Result<(Vec<u64>, Vec<FileDiff>), Failure> {
        let printed =
            self.diff_tree(private, &["-M", "-z", "--raw", "--numstat"], pathspecs).await?;
        let printed = printed.success("diff-tree")?;
        Ok(blocking(move || {
            let (records, counts) = parse_records(&printed);
            (records.iter().map(Record::version).collect(), parse_counts(counts))
        })
        .await)
    }

    /// Counts the lines of the files that have changed since the earlier comparison. Gives `None`
    /// if there are so many that counting every file is as cheap.
    async fn count_what_is_new(
        &self,
        private: &PrivateGit,
        earlier: Arc<Comparison>,
    ) -> Option<(Vec<u64>, Vec<FileDiff>)> {
        let printed =
            self.diff_tree(private, &["-M", "-z", "--raw"], &self.pathspecs).await.ok()?;
        let (printed, known) = (printed.success("diff-tree").ok()?, earlier.clone());
        let (versions, new_paths) = blocking(move || {
            let known: HashSet<_> = known.versions.iter().collect();
            let (mut versions, mut new_paths) = (Vec::new(), Vec::new());
            for record in parse_records(&printed).0 {
                let version = record.version();
                versions.push(version);
                for path in record.paths.into_iter().filter(|_| !known.contains(&version)) {
                    let parts = [":(literal)".as_ref(), OsStr::from_bytes(path)];
                    new_paths.push(OsString::from_iter(parts));
                }
            }
            (versions, new_paths)
        })
        .await;
        // Attributes decide which files have lines at all.
        let has_new_attributes =
            new_paths.iter().any(|path| path.as_bytes().ends_with(b".gitattributes"));
        let (new_versions, new_files) = match new_paths.len() {
            0 => Default::default(),
            count if count > MANY_FILES || has_new_attributes => return None,
            _ => self.count(private, &new_paths).await.ok()?,
        };
        blocking(move || {
            let old = earlier.versions.iter().zip(&earlier.files);
            let counted: HashMap<_, _> = old.chain(new_versions.iter().zip(&new_files)).collect();
            let files = versions.iter().map(|version| Some((*counted.get(version)?).clone()));
            let files = files.collect::<Option<_>>()?;
            Some((versions, files))
        })
        .await
    }

    /// Replaces the old tree by one that agrees with the new on every file whose content a partial
    /// clone has not fetched. Fetching would run a program that the repository names.
    async fn leave_out_unfetched(&mut self, private: &PrivateGit) -> Result<(), Failure> {
        let printed = self.diff_tree(private, &["-z", "--raw"], &self.pathspecs).await?;
        let printed = printed.success("diff-tree")?;
        let (mut changes, mut ids) = (Vec::new(), String::new());
        for record in parse_records(&printed).0 {
            let fields: Vec<_> = record.fields[1..].split(' ').collect();
            let [old_mode, mode, old_id, id, _] = fields[..] else { continue };
            let mut blobs = vec![(old_mode, old_id), (mode, id)];
            blobs.retain(|(mode, _)| !matches!(*mode, "000000" | SUBMODULE_MODE));
            ids.extend(blobs.iter().map(|(_, id)| format!("{id}\n")));
            changes.push((record.paths[0], mode, id, blobs));
        }
        let found = private.git.bytes(&["cat-file", "--batch-check"], ids.as_bytes()).await?;
        let found = String::from_utf8_lossy(&found);
        let missing: HashSet<_> =
            found.lines().filter_map(|line| line.strip_suffix(" missing")).collect();
        let mut entries = Vec::new();
        for (path, mode, id, blobs) in changes {
            if blobs.iter().any(|(_, id)| missing.contains(id)) {
                entries.extend(entry_line(mode, id, path));
                self.unfetched.push(String::from_utf8_lossy(path).into_owned());
            }
        }
        let git = private.git.clone().with("GIT_INDEX_FILE", private.path().join("fetched"));
        git.text(&["read-tree", &self.from]).await?;
        git.bytes(&["update-index", "--replace", "-z", "--index-info"], &entries).await?;
        self.from = git.text(&["write-tree", "--missing-ok"]).await?;
        Ok(())
    }
}

/// Reads the records of `--raw -z`, and gives the output that follows them too.
fn parse_records(mut rest: &[u8]) -> (Vec<Record<'_>>, &[u8]) {
    let mut records = Vec::new();
    while rest.starts_with(b":") {
        let mut next = || {
            let mut parts = rest.splitn(2, |byte| *byte == 0);
            let item = parts.next().unwrap_or_default();
            rest = parts.next().unwrap_or_default();
            item
        };
        let fields = str::from_utf8(next()).unwrap_or(":");
        let count = if fields.contains(" R") { 2 } else { 1 };
        records.push(Record { fields, paths: (0..count).map(|_| next()).collect() });
    }
    (records, rest)
}

/// Reads `--numstat -z`, in which a rename has an empty path and then two items more.
fn parse_counts(printed: &[u8]) -> Vec<FileDiff> {
    let mut rest = items(printed).map(|item| String::from_utf8_lossy(item).into_owned());
    let next = || {
        let line = rest.next()?;
        let [added, taken, path] = line.splitn(3, '\t').collect::<Vec<_>>().try_into().ok()?;
        let (old_path, path) =
            if path.is_empty() { (rest.next(), rest.next()?) } else { (None, path.to_owned()) };
        let (insertions, deletions) = (added.parse().unwrap_or(0), taken.parse().unwrap_or(0));
        let binary = added == "-";
        Some(FileDiff { path, old_path, insertions, deletions, binary, patch: String::new() })
    };
    std::iter::from_fn(next).collect()
}
