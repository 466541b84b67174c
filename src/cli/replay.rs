//! `holdfast replay`: one classifier call on a saved conversation. It changes no record.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Context;
use holdfast_protocol::{Failure, Role, text};
use holdfast_transcript::Timeline;
use holdfast_wire::classifier::{Answered, Reply, Request};
use serde_json::{Value, json};

use crate::client::service::Service;
use crate::output::{BOLD, Output};

/// Longer than a call and its two retries take.
const PATIENCE: Duration = Duration::from_secs(600);

/// Call the model once on the end of a saved transcript
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  holdfast replay ~/.claude/projects/-home-dev-api/61fcd0b0.jsonl --prompt-only"
)]
pub struct Args {
    transcript: PathBuf,
    /// Print what would be sent, and call no model
    #[arg(long)]
    prompt_only: bool,
}

impl Args {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        let prompt = Timeline::of_transcript(&self.transcript, holdfast_agents::parse_any_row)
            .and_then(holdfast_tracking::replay)
            .with_context(|| format!("cannot replay {}", self.transcript.display()))?;
        let schema: Value = serde_json::from_str(&prompt.schema)?;
        let mut report =
            json!({"system": prompt.system, "prompt": prompt.prompt, "schema": schema});
        let mut words = format!(
            "{BOLD}System{BOLD:#}\n{}\n{BOLD}Prompt{BOLD:#}\n{}",
            prompt.system, prompt.prompt
        );
        if !self.prompt_only {
            let began = Instant::now();
            let request =
                Request::Classify { agent: holdfast_classifier::AUTO_AGENT.into(), prompt };
            let Answered { json, input_tokens, output_tokens } =
                match service.ask_slowly(Role::Classifier, &request, PATIENCE)? {
                    Reply::Answered(answered) => answered,
                    Reply::Unanswered(unanswered) => {
                        return Err(Failure::failed(unanswered.message).into());
                    }
                    _ => return Err(Failure::unexpected_reply().into()),
                };
            let seconds = began.elapsed().as_secs_f64();
            report["answer"] = serde_json::from_str(&json).unwrap_or(Value::String(json));
            report["tokens"] = json!({"input": input_tokens, "output": output_tokens});
            report["seconds"] = json!(seconds);
            let count = |tokens: Option<u64>| {
                tokens.map_or("unknown".to_owned(), |tokens| tokens.to_string())
            };
            let answer = text::plain(&format!("{:#}", report["answer"]));
            words += &format!("\n{BOLD}Answer{BOLD:#}\n{answer}\n\n");
            words += &format!(
                "Tokens: {} in, {} out. Time: {seconds:.1} s.",
                count(input_tokens),
                count(output_tokens)
            );
        }
        output.report(&report, || words)
    }
}
