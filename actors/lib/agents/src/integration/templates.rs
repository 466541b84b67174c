//! Integrations that are a template: a file of Holdfast's own, or a block at the end of the agent's.
//!
//! In a template, `{report}` stands inside a string for the shell command that reports a conversation.

use anyhow::ensure;
use holdfast_os::shell::quoted;
use holdfast_protocol::Home;

use super::{Edit, Reporter, folder, lines};

type Add = fn(&str, &Reporter) -> anyhow::Result<String>;

/// How a file of ours starts, and what stands around a block.
const SIGNATURE: &str = "// Written by holdfast";
const BEGIN: &str = "# added by holdfast";
const END: &str = "# end of what holdfast added";

fn filled(template: &str, reporter: &Reporter) -> String {
    let home = reporter
        .home
        .as_deref()
        .map(|home| format!("{}={} ", Home::VARIABLE, quoted(home)))
        .unwrap_or_default();
    let command =
        serde_json::json!(format!("{home}{} report --hook", quoted(&reporter.program))).to_string();
    template.replace("{report}", &command[1..command.len() - 1])
}

pub(crate) fn own_file(
    variable: &str,
    default: &str,
    name: &str,
    add: Add,
) -> anyhow::Result<Vec<Edit>> {
    let remove = |text: &str| Ok(if text.starts_with(SIGNATURE) { "" } else { text }.to_owned());
    Ok(vec![Edit { path: folder(variable, default)?.join(name), add, remove }])
}

pub(crate) fn write(text: &str, template: &str, reporter: &Reporter) -> anyhow::Result<String> {
    ensure!(
        text.is_empty() || text.starts_with(SIGNATURE),
        "Holdfast did not write it; move it away first"
    );
    Ok(filled(template, reporter))
}

pub(crate) fn appended(
    variable: &str,
    default: &str,
    name: &str,
    add: Add,
) -> anyhow::Result<Vec<Edit>> {
    Ok(vec![Edit {
        path: folder(variable, default)?.join(name),
        add,
        remove: |text| Ok(without_block(text)),
    }])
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

fn without_block(text: &str) -> String {
    let ending = lines::ending(text);
    let around = text
        .split_once(&format!("{ending}{BEGIN}"))
        .and_then(|(before, rest)| Some((before, rest.split_once(END)?.1)));
    around.map_or_else(
        || text.to_owned(),
        |(before, after)| before.to_owned() + after.strip_prefix(ending).unwrap_or(after),
    )
}
