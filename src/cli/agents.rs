//! `holdfast agents`: what works for each agent, and test cases for their rule files.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::Context;
use holdfast_agents::cases::{self, Case};
use holdfast_agents::rules::{Rules, Signs};
use holdfast_agents::{Rulebook, glob, starting};
use holdfast_protocol::operations::RecordCase;
use holdfast_protocol::text::plain;
use serde_json::{Value, json};

use crate::client::service::Service;
use crate::output::{self, BOLD, DIM, Output, PLAIN};

const VERSION_PATIENCE: Duration = Duration::from_secs(10);

/// Say what works for each agent; record and check test cases for their rules
#[derive(clap::Args)]
#[command(after_help = "Example:\n  holdfast agents\n  holdfast agents record api")]
pub struct Args {
    #[command(subcommand)]
    command: Option<Subcommand>,
}

#[derive(clap::Subcommand)]
enum Subcommand {
    /// Save a session's screen, title and signals as a test case, with obvious secrets masked
    #[command(after_help = "Example:\n  holdfast agents record api --out cases")]
    Record {
        session: String,
        /// The folder to save it in
        #[arg(long, value_name = "FOLDER", default_value = ".")]
        out: PathBuf,
    },
    /// Run the rule files over the cases in a folder; exit 1 if any is not read as it is labelled
    #[command(after_help = "Example:\n  holdfast agents check cases")]
    Check { folder: PathBuf },
}

impl Args {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        let book = Rulebook::load(&Rulebook::folder(&service.home));
        book.warnings.iter().for_each(|warning| output::note(&warning.message));
        match self.command {
            None => list(&book, output),
            Some(Subcommand::Record { session, out }) => {
                record(service, &book, &session, &out, output)
            }
            Some(Subcommand::Check { folder }) => check(&book, &folder, output),
        }
    }
}

/// The first word of `PROGRAM --version` that starts with a digit.
fn version_of(program: &Path) -> Option<String> {
    let mut child = Command::new(program)
        .arg("--version")
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .ok()?;
    let (stdout, (sender, receiver)) = (child.stdout.take()?, std::sync::mpsc::channel());
    std::thread::spawn(move || sender.send(std::io::read_to_string(stdout.take(4096))));
    let printed = receiver.recv_timeout(VERSION_PATIENCE);
    let _ = (child.kill(), child.wait());
    let printed = plain(&printed.ok()?.ok()?);
    printed
        .split_whitespace()
        .map(|word| word.trim_start_matches('v').trim_end_matches('.'))
        .find(|word| word.starts_with(|c: char| c.is_ascii_digit()))
        .map(str::to_owned)
}

fn list(book: &Rulebook, output: Output) -> anyhow::Result<()> {
    let path = std::env::var("PATH").unwrap_or_default();
    let describe = |rules: &Rules| {
        let program = starting::installed(rules, &path);
        json!({"agent": rules.kind, "installed": program.is_some(), "version": program.as_deref().and_then(version_of), "tested": rules.tested, "levels": rules.levels()})
    };
    let agents: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> =
            book.agents.iter().map(|rules| scope.spawn(|| describe(rules))).collect();
        threads.into_iter().flat_map(|thread| thread.join()).collect()
    });
    let row = |agent: &Value| {
        let style = if agent["installed"] == true { PLAIN } else { DIM };
        let cell = |value: &Value| {
            (style, value.as_str().unwrap_or(if *value == true { "yes" } else { "no" }).to_owned())
        };
        let (levels, version) = (&agent["levels"], &agent["version"]);
        [
            (BOLD, cell(&agent["agent"]).1),
            cell(if version.is_string() { version } else { &agent["installed"] }),
            cell(&agent["tested"]),
            cell(&levels["status"]),
            cell(&levels["conversation"]),
            cell(&levels["usage"]),
        ]
    };
    output.report(&json!({"agents": agents}), || {
        output::table(
            ["AGENT", "INSTALLED", "TESTED", "STATUS", "CONVERSATION", "USAGE"],
            agents.iter().map(row).collect(),
        )
    })
}

fn record(
    service: &Service,
    book: &Rulebook,
    session: &str,
    folder: &Path,
    output: Output,
) -> anyhow::Result<()> {
    let (row, text) = service.run(session, RecordCase)?;
    let rules = book
        .agents
        .iter()
        .find(|rules| row.agent.as_ref().is_some_and(|agent| agent.kind == rules.kind));
    let (rules, case) = rules
        .zip(Case::parse(&text))
        .with_context(|| format!("no agent with a rule file runs in {}", row.name))?;
    let signs = Signs {
        title: case.label("title").unwrap_or_default().into(),
        report: case.label("report").map(str::to_owned),
        is_changing: false,
    };
    let notes: String =
        text.split_inclusive('\n').take_while(|line| line.starts_with('#')).collect();
    let time = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S%.3f");
    let file = folder.join(format!("{}-{time}.screen", rules.kind));
    let labels = cases::labels(rules, &signs, &case.screen);
    let contents =
        format!("agent: {}\n# status: {}\n{notes}{labels}{}", rules.kind, row.status, case.screen);
    std::fs::create_dir_all(folder)
        .and_then(|()| std::fs::write(&file, contents))
        .with_context(|| format!("cannot write {}", file.display()))?;
    output.report(&json!({"path": file}), || {
        format!(
            "{}\nCorrect the lines above its screen, and read it before you share it.",
            file.display()
        )
    })
}

fn check(book: &Rulebook, folder: &Path, output: Output) -> anyhow::Result<()> {
    let mut files: Vec<_> = ["*.screen", "*/*.screen", "*/*/*.screen"]
        .iter()
        .flat_map(|pattern| glob::search(folder, pattern).files)
        .collect();
    anyhow::ensure!(!files.is_empty(), "{} has no .screen file", folder.display());
    files.sort();
    let fault = |file: &PathBuf| {
        let Some(case) =
            holdfast_os::small_file::read(file).ok().and_then(|text| Case::parse(&text))
        else {
            return Some("it is no case: it has no `input:` line".to_owned());
        };
        let is_its_agent = |kind: &str| {
            case.label("agent").map_or_else(
                || file.ancestors().skip(1).take(2).any(|above| above.ends_with(kind)),
                |named| named == kind,
            )
        };
        let Some(rules) = book.agents.iter().find(|rules| is_its_agent(&rules.kind)) else {
            return Some("no rule file is for its `agent:`".to_owned());
        };
        case.misreading(rules)
            .map(|(wanted, read)| format!("it is labelled\n{wanted}and read as\n{read}"))
    };
    let faults: Vec<_> =
        files.iter().filter_map(|file| Some((file, plain(&fault(file)?)))).collect();
    let listed: Vec<_> =
        faults.iter().map(|(file, fault)| json!({"path": file, "fault": fault})).collect();
    let text = || {
        faults
            .iter()
            .map(|(file, fault)| format!("{}: {fault}\n", file.display()))
            .collect::<String>()
            + &format!("{} of {} are read as labelled", files.len() - faults.len(), files.len())
    };
    output.report(&json!({"cases": files.len(), "faults": listed}), text)?;
    anyhow::ensure!(faults.is_empty(), "{} misread", faults.len());
    Ok(())
}
