//! Integrations that are a template: a file of Holdfast's own, or a block at the end of the agent's.
//!
//! In a template, `{report}` stands inside a string for the shell command that reports a conversation.

use anyhow::ensure;
use holdfast_os::shell::quoted;
use holdfast_protocol::Home;

use super::{Reporter, lines};

/// What stands around a block.
const BEGIN: &str = "# added by holdfast";
const END: &str = "# end of what holdfast added";

/// The start of a shell command that runs this instance of Holdfast.
pub(crate) fn program(reporter: &Reporter, quote: impl Fn(&str) -> String) -> String {
    let home = reporter.home.as_deref().map(|home| format!("{}={} ", Home::VARIABLE, quote(home)));
    home.unwrap_or_default() + &quote(&reporter.program)
}

pub(crate) fn filled(template: &str, reporter: &Reporter) -> String {
    let command = serde_json::json!(program(reporter, quoted) + " report --hook").to_string();
    template.replace("{report}", &command[1..command.len() - 1])
}

/// Replaces a file of Holdfast's own. Every version of that file starts with `signature`.
pub(crate) fn write_own(text: &str, signature: &str, new: String) -> anyhow::Result<String> {
    let is_ours = text.is_empty() || text.starts_with(signature);
    ensure!(is_ours, "Holdfast did not write it; move it away first");
    Ok(new)
}

pub(crate) fn remove_own(text: &str, signature: &str) -> String {
    if text.starts_with(signature) { "" } else { text }.to_owned()
}

/// Adds a block to a TOML file.
pub(crate) fn append(text: &str, template: &str, reporter: &Reporter) -> anyhow::Result<String> {
    let block = format!("\n{BEGIN}\n{}{END}\n", filled(template, reporter))
        .replace('\n', lines::ending(text));
    let added = if text.contains(&block) { text.to_owned() } else { without_block(text) + &block };
    ensure!(
        added.parse::<toml::Table>().is_ok(),
        "it is not valid TOML, or has its hooks in another form"
    );
    Ok(added)
}

pub(crate) fn without_block(text: &str) -> String {
    let ending = lines::ending(text);
    if let Some((before, rest)) = text.split_once(&format!("{ending}{BEGIN}"))
        && let Some((_, after)) = rest.split_once(END)
    {
        return before.to_owned() + after.strip_prefix(ending).unwrap_or(after);
    }
    text.to_owned()
}
