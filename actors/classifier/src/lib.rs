//! The classifier: model providers, keys and budget. It holds no session state.

mod answer;
mod budget;
mod call;
mod child;
mod classifier;
mod environment;
mod first_seen;
mod message;
mod providers;
mod retry;

use holdfast_protocol::{Home, Role};
use holdfast_runtime::role;
use holdfast_wire::classifier::{Answered, Prompt, Unanswered};

use self::answer::AttemptError;
use self::classifier::Classifier;
use self::environment::Environment;
pub use self::environment::WITHHELD_VARIABLE;
use self::providers::Backend;
pub use self::providers::claude_cli::AUTO_AGENT;

/// Runs the classifier until it is told to stop.
pub fn run(home: &Home) -> anyhow::Result<()> {
    role::run(home, Role::Classifier, async |context| {
        let role::Context { home, settings, tree } = context;
        tree.spawn("calls", move |address| {
            let environment = Environment::of_this_process(home.state().join("model"));
            Ok(Classifier::new(&home, environment, settings.clone(), address))
        })
        .await
    })
}

/// Makes one call, with its retries, outside the service and its budget. `auto` means `claude`.
pub async fn ask(model: &holdfast_config::Model, prompt: &Prompt) -> Result<Answered, Unanswered> {
    let no_folder =
        |error| AttemptError::failed(format!("cannot make a temporary folder: {error}"));
    let folder = tempfile::tempdir().map_err(no_folder)?;
    let backend = Backend::new(model, &Environment::of_this_process(folder.path().into()))?;
    retry::with_retries(|| backend.attempt(prompt)).await
}
