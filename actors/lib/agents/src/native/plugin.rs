//! Where a plugin finds the service, and how its files are put together.

use std::collections::HashMap;
use std::path::PathBuf;

use holdfast_protocol::Home;

use crate::integration::Reporter;

/// The code that every plugin shares, under the names by which they import it.
const SHARED: &[(&str, &str)] = &[
    ("checkpoint.js", include_str!("plugin/checkpoint.js")),
    ("link.js", include_str!("plugin/link.js")),
    ("outcomes.js", include_str!("plugin/outcomes.js")),
    ("wait.js", include_str!("plugin/wait.js")),
];

/// The socket that plugins poll.
pub fn socket(home: &Home) -> PathBuf {
    home.run_folder().join("agents.sock")
}

/// Each running plugin keeps a folder in this one, named after its process's id.
pub fn folder(home: &Home) -> PathBuf {
    home.state().join("links")
}

/// `source` as it is installed: with the state folder in place of `"{state}"`, and with the text of each
/// shared file and of each of `parts` in place of the first line that imports it.
pub(crate) fn assembled(source: &str, parts: &[(&str, &str)], reporter: &Reporter) -> String {
    let whole = inlined(source, &mut parts.iter().chain(SHARED).copied().collect());
    whole.replace("\"{state}\"", &serde_json::json!(reporter.state).to_string())
}

/// `files` has the text of each file by its name, and no text for one that is in place already.
fn inlined(source: &str, files: &mut HashMap<&str, &str>) -> String {
    let line_or_file = |line: &str| {
        let path = line.strip_prefix("import ").and_then(|it| it.trim_end().strip_suffix("\";"));
        let text = path.and_then(|path| files.get_mut(path.rsplit_once('/')?.1));
        match text.map(std::mem::take) {
            Some(text) => format!("\n{}", inlined(text, files).replace("\nexport ", "\n")),
            None => line.to_owned(),
        }
    };
    source.split_inclusive('\n').map(line_or_file).collect()
}
