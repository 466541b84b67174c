//! Where a plugin finds the service, and how its files are put together.

use std::path::PathBuf;

use holdfast_protocol::Home;

use crate::integration::Reporter;

/// The code that every plugin shares, under the name by which they import it.
const LINK: (&str, &str) = ("link.js", include_str!("plugin/link.js"));

/// The socket that plugins poll.
pub fn socket(home: &Home) -> PathBuf {
    home.run_folder().join("agents.sock")
}

/// Each running plugin keeps a folder in this one, named after its process's id.
pub fn folder(home: &Home) -> PathBuf {
    home.state().join("links")
}

/// `source` as it is installed: with the state folder in place of `"{state}"`, and with the text of
/// `link.js` and of each of `parts` in place of the line that imports it.
pub(crate) fn assembled(source: &str, parts: &[(&str, &str)], reporter: &Reporter) -> String {
    let inlined = |line: &str| {
        let is_named = |(name, _): &&(&str, &str)| {
            line.starts_with("import ") && line.trim_end().ends_with(&format!("/{name}\";"))
        };
        match parts.iter().chain([&LINK]).find(is_named) {
            Some((_, text)) => format!("\n{}", text.replace("\nexport ", "\n")),
            None => line.to_owned(),
        }
    };
    let whole: String = source.split_inclusive('\n').map(inlined).collect();
    whole.replace("\"{state}\"", &serde_json::json!(reporter.state).to_string())
}
