//! git's version, and the oldest one that Holdfast's worktrees can use.

use std::fmt;

use holdfast_protocol::{Failure, text};

/// The first two numbers of a version of git.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(u32, u32);

impl Version {
    /// The first that merges in memory, which `finish` needs to recognise a squash merge.
    pub const OLDEST: Version = Version(2, 38);
    pub(crate) const FIRST_WITH_CONFIG_HOOKS: Version = Version(2, 54);

    /// Reads what `git version` printed.
    pub fn parse(printed: &str) -> Result<Version, Failure> {
        let numbers = printed.strip_prefix("git version ").unwrap_or_default();
        let mut numbers = numbers.split(|c: char| !c.is_ascii_digit()).map(str::parse);
        match (numbers.next(), numbers.next()) {
            (Some(Ok(major)), Some(Ok(minor))) => Ok(Version(major, minor)),
            _ => Err(Failure::failed(format!(
                "`git version` printed {:?}, which is not a version",
                text::line(printed, 100)
            ))),
        }
    }

    /// Fails if this git is too old.
    pub fn check(self) -> Result<(), Failure> {
        if self >= Version::OLDEST {
            return Ok(());
        }
        Err(Failure::failed(format!(
            "git {self} is too old: worktrees and conflict warnings need git {} or newer",
            Version::OLDEST
        )))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", self.0, self.1)
    }
}

#[cfg(test)]
mod tests {
    use super::Version;

    #[test]
    fn versions_are_compared_by_their_numbers() {
        let is_enough = |printed| Version::parse(printed).and_then(Version::check).is_ok();
        for printed in ["git version 2.39.5 (Apple Git-154)", "git version 3.0\n"] {
            assert!(is_enough(printed), "{printed}");
        }
        for printed in ["git version 2.4.11", "git version 2.37.0.rc1", "hub 9.9", ""] {
            assert!(!is_enough(printed), "{printed}");
        }
    }
}
