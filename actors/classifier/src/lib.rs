//! The classifier: model providers, keys and budget. It holds no session state.

use holdfast_protocol::Home;

/// Runs the classifier until it is told to stop.
pub fn run(_: &Home) -> anyhow::Result<()> {
    anyhow::bail!("not built")
}
