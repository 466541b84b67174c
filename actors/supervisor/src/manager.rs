//! Telling systemd, if it started us, that the supervisor is ready and still answers.

use holdfast_runtime::actor::Tree;
use sd_notify::NotifyState;

/// Ready does not wait for the roles. If one could not start, systemd would end the supervisor,
/// and its spares with it.
pub async fn report_to_systemd(tree: Tree) {
    tell(NotifyState::Ready);
    let Some(timeout) = sd_notify::watchdog_enabled() else { return };
    loop {
        tree.ping().await;
        tell(NotifyState::Watchdog);
        tokio::time::sleep(timeout / 3).await;
    }
}

fn tell(state: NotifyState) {
    if let Err(error) = sd_notify::notify(&[state]) {
        tracing::warn!("cannot notify systemd: {error}");
    }
}
