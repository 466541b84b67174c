//! Reading chosen variables of another process.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use crate::process::ProcessId;

impl ProcessId {
    /// The variables that it started with and whose names are wanted, or `None` if they cannot be read.
    pub fn variables(
        self,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Option<HashMap<OsString, OsString>> {
        let environment = crate::environment(self.pid).filter(|bytes| !bytes.is_empty())?;
        let wanted = |entry: &[u8]| {
            let (name, value) = entry.split_at(entry.iter().position(|&byte| byte == b'=')?);
            let name = str::from_utf8(name).ok().filter(|name| is_wanted(name))?;
            Some((name.into(), OsStr::from_bytes(&value[1..]).into()))
        };
        Some(environment.split(|&byte| byte == 0).filter_map(wanted).collect())
    }
}
