//! The runner's command line.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::{Parser, Subcommand};
use holdfast_config::{Config, Model, Provider};
use holdfast_evals::answers::{self, Answers};
use holdfast_evals::case::{self, Case};
use holdfast_evals::play::play;
use holdfast_evals::report;
use holdfast_evals::score::{Reply, Score};
use holdfast_wire::classifier::{Cause, Prompt, Unanswered};

/// Scores a model on Holdfast's pull request records and summaries.
#[derive(Parser)]
struct Arguments {
    /// The folder that holds tuning/ and held-out/
    #[arg(long, global = true, default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/cases"))]
    cases: PathBuf,
    /// List the faults in held-out cases too; never tune the instructions on them
    #[arg(long, global = true)]
    held_out_faults: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Ask a provider what is not yet recorded, and print the scores
    Run {
        /// A config.toml whose model table names the provider
        #[arg(long)]
        config: PathBuf,
        /// The answers file to add to
        #[arg(long)]
        record: PathBuf,
    },
    /// Write the next round of unanswered prompts and print its name, or print "finished"
    Prompts {
        /// The prompts file to write
        #[arg(long)]
        out: PathBuf,
        /// Where that file tells its reader to put the answers
        #[arg(long)]
        reply_to: PathBuf,
        /// The answers files of earlier rounds
        answers: Vec<PathBuf>,
    },
    /// Print the scores of recorded answers
    Score {
        #[arg(required = true)]
        answers: Vec<PathBuf>,
    },
}

/// The score of each case that `model` could answer to its end.
fn play_all(
    cases: &[Case],
    mut model: impl FnMut(&Prompt) -> Result<Option<Reply>>,
) -> Result<Vec<(&Case, Score)>> {
    let mut results = Vec::new();
    for case in cases {
        results.extend(play(case, |_, prompt| model(prompt))?.map(|score| (case, score)));
    }
    Ok(results)
}

/// A run spends someone's money, so no provider is ever picked by default.
fn named_model(path: &Path) -> Result<Model> {
    let cannot_read = || format!("cannot read {}", path.display());
    let text = fs::read_to_string(path).with_context(cannot_read)?;
    let Config { model, .. } = toml::from_str(&text).with_context(cannot_read)?;
    ensure!(
        !matches!(model.provider, Provider::Auto | Provider::Off),
        "{} must name a provider under [model]: claude-cli, anthropic, openai or command",
        path.display()
    );
    Ok(model)
}

fn run<'a>(cases: &'a [Case], config: &Path, record: PathBuf) -> Result<Vec<(&'a Case, Score)>> {
    let model = named_model(config)?;
    let mut file = (File::options().append(true).create(true).open(&record))
        .with_context(|| format!("cannot write {}", record.display()))?;
    let mut answers = Answers::load(&[record])?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    play_all(cases, |prompt| {
        if answers.get(prompt).is_none() {
            let reply = runtime.block_on(holdfast_classifier::ask(&model, prompt));
            // Only these two are the model's own doing. An outage must not pass for a low score.
            if let Err(Unanswered { cause, message }) = &reply
                && !matches!(cause, Cause::Oversized | Cause::Refused)
            {
                bail!("a call failed: {message}; run this again to go on from there");
            }
            answers.record(prompt, reply, &mut file)?;
        }
        Ok(answers.get(prompt))
    })
}

fn write_round(cases: &[Case], answers: &Answers, out: &Path, reply_to: &Path) -> Result<String> {
    let mut open = Vec::new();
    play_all(cases, |prompt| {
        let reply = answers.get(prompt);
        open.extend(reply.is_none().then(|| prompt.clone()));
        Ok(reply)
    })?;
    if open.is_empty() {
        return Ok("finished".into());
    }
    fs::write(out, answers::round(&open, reply_to))
        .with_context(|| format!("cannot write {}", out.display()))?;
    Ok(out.display().to_string())
}

fn main() -> Result<()> {
    let Arguments { cases, held_out_faults, command } = Arguments::parse();
    let cases = case::load(&cases)?;
    let text = match command {
        Command::Run { config, record } => {
            report::render(&run(&cases, &config, record)?, held_out_faults)
        }
        Command::Prompts { out, reply_to, answers } => {
            write_round(&cases, &Answers::load(&answers)?, &out, &reply_to)?
        }
        Command::Score { answers } => {
            let answers = Answers::load(&answers)?;
            let results = play_all(&cases, |prompt| Ok(answers.get(prompt)))?;
            ensure!(
                results.len() == cases.len(),
                "{} of {} cases have a prompt with no answer; `prompts` writes them out",
                cases.len() - results.len(),
                cases.len()
            );
            report::render(&results, held_out_faults)
        }
    };
    println!("{text}");
    Ok(())
}
