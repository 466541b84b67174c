//! `holdfast integrate`: sets an agent up to name its conversation and be steered, and shows the change.

mod file;
mod originals;
mod unified;

use anyhow::Context;
use clap::builder::styling::{AnsiColor, Style};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use holdfast_agents::integration::{Edit, Reporter};
use holdfast_agents::{Definition, builtin};
use holdfast_protocol::{Home, text};
use serde_json::json;

use self::file::Change;
use self::originals::Originals;
use crate::output::{BOLD, DIM, Output, PLAIN};
use crate::present::words;

/// Of a longer file that is made or deleted whole, which is a plugin, the text shows only the start.
const MAX_WHOLE_FILE_LINES: usize = 100;
const HEAD_LINES: usize = 5;

/// Set an agent up to name its conversation, and to be steered in any terminal
#[derive(clap::Args)]
#[command(after_help = "Example:\n  holdfast integrate codex --dry-run")]
pub struct Args {
    /// The agent whose settings are changed
    #[arg(value_parser = agent_parser())]
    agent: &'static Definition,
    /// Undo the change
    #[arg(long)]
    remove: bool,
    /// Show the change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

fn agent_parser() -> impl TypedValueParser<Value = &'static Definition> {
    let kinds = PossibleValuesParser::new(builtin::ALL.iter().map(|agent| agent.kind));
    kinds.try_map(|kind| builtin::find(&kind).ok_or("no such agent"))
}

impl Args {
    pub fn run(self, home: &Home, output: Output) -> anyhow::Result<()> {
        let changes = self.plan(home)?;
        if !self.dry_run {
            // The plugin keeps asks there, also those that come before the service's first start.
            if !self.remove && self.agent.has_plugin_folder() {
                home.create().with_context(|| format!("cannot use {}", home.state().display()))?;
            }
            changes.iter().try_for_each(Change::apply)?;
        }
        let message = self.message(!changes.is_empty());
        let files: Vec<_> = changes
            .iter()
            .map(|change| json!({"path": change.path.to_string_lossy(), "diff": change.diff()}))
            .collect();
        let written = !self.dry_run && !changes.is_empty();
        let report = json!({"agent": self.agent.kind, "written": written, "changes": files, "message": message});
        let (own, others): (Vec<_>, Vec<_>) =
            changes.iter().partition(|it| it.own_folder.is_some());
        let own = own.first().and_then(|first| first.own_folder.as_ref()).map(|folder| {
            let (sign, count) =
                (if self.remove { '-' } else { '+' }, words::count(own.len(), "file"));
            text::plain(&format!("{sign} {}/ ({count} of Holdfast's own)\n\n", folder.display()))
        });
        output.report(&report, || {
            own.into_iter().chain(others.into_iter().map(coloured)).collect::<String>() + &message
        })
    }

    /// What would set the agent up, bring an earlier set-up up to date, or undo it.
    fn plan(&self, home: &Home) -> anyhow::Result<Vec<Change>> {
        let mut edits = self.agent.integration.map_or(Ok(Vec::new()), |edits| edits())?;
        let originals = Originals::of(home);
        if self.remove {
            edits.reverse();
        }
        let change = |Edit { path, add, remove, own_folder }| {
            let add = |text: &str| add(text, &Reporter::from_env(home)?);
            let change = match self.remove {
                true => Change::removal(path, remove, &originals),
                false => Change::addition(path, add, remove, &originals),
            };
            change.map(|change| change.map(|change| change.within(own_folder)))
        };
        edits.into_iter().map(change).filter_map(Result::transpose).collect()
    }

    fn message(&self, has_changes: bool) -> String {
        let name = self.agent.name;
        match (has_changes, self.remove) {
            _ if self.agent.integration.is_none() => {
                format!("Nothing is needed: {name} names its conversation by itself.")
            }
            (false, false) => format!("{name} is already set up."),
            (false, true) => format!("Nothing to remove: Holdfast has added nothing to {name}."),
            (true, _) if self.dry_run => "Nothing was written: this was a dry run.".to_owned(),
            (true, false) if self.agent.has_plugin_folder() => {
                format!("{name} is set up. Running sessions load it by themselves.")
            }
            (true, true) if self.agent.has_plugin_folder() => format!("Removed from {name}."),
            (true, false) => format!("{name} is set up. Restart any that is running."),
            (true, true) => format!("Removed from {name}. Restart any that is running."),
        }
    }
}

fn coloured(change: &Change) -> String {
    let line = |(number, line): (usize, &str)| {
        let style: Style = match line.chars().next() {
            _ if number < 2 => BOLD,
            Some('+') => AnsiColor::Green.on_default(),
            Some('-') => AnsiColor::Red.on_default(),
            Some('@') => DIM,
            _ => PLAIN,
        };
        format!("{style}{line}{style:#}\n")
    };
    let diff = text::plain(&change.diff());
    let count = diff.lines().count();
    let shown =
        if change.is_of_whole_file() && count > MAX_WHOLE_FILE_LINES { HEAD_LINES } else { count };
    let rest = (shown < count).then(|| format!("{DIM}… and {} more lines{DIM:#}\n", count - shown));
    diff.lines().take(shown).enumerate().map(line).chain(rest).collect::<String>() + "\n"
}
