//! Reading chosen variables of another process. The rest of its environment may hold keys, and
//! never leaves this crate.

use std::collections::{BTreeMap, HashMap};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

#[cfg(target_os = "linux")]
use crate::linux::environment;
#[cfg(target_os = "macos")]
use crate::macos::environment;

/// The variables that a process started with and whose names are wanted, or `None` if they cannot
/// be read.
pub fn variables_where(
    pid: u32,
    is_wanted: impl Fn(&str) -> bool,
) -> Option<HashMap<OsString, OsString>> {
    let environment = environment(pid).filter(|bytes| !bytes.is_empty())?;
    let wanted = |entry: &[u8]| {
        let (name, value) = entry.split_at(entry.iter().position(|&byte| byte == b'=')?);
        let name = str::from_utf8(name).ok().filter(|name| is_wanted(name))?;
        Some((name.into(), OsStr::from_bytes(&value[1..]).into()))
    };
    Some(environment.split(|&byte| byte == 0).filter_map(wanted).collect())
}

/// The same for a list of names, less the variables that are not text.
pub fn variables(pid: u32, names: &[&str]) -> Option<BTreeMap<String, String>> {
    variables_where(pid, |name| names.contains(&name)).map(text_variables)
}

/// Those of the variables whose names and values are text.
pub fn text_variables(
    all: impl IntoIterator<Item = (OsString, OsString)>,
) -> BTreeMap<String, String> {
    let as_text =
        |(name, value): (OsString, OsString)| name.into_string().ok().zip(value.into_string().ok());
    all.into_iter().filter_map(as_text).collect()
}
