//! How much of the plan's limits is used, as the daemon reports it.

use serde_json::Value;
use tokio::sync::watch;

use super::rpc::Rpc;
use crate::native::Window;

/// It fails for a sign-in that has no subscription.
pub async fn read_limits(rpc: Rpc, limits: watch::Sender<Vec<Window>>) {
    if let Ok(read) = rpc.call("account/rateLimits/read", Value::Null).await {
        take_limits(&limits, &read["rateLimits"]);
    }
}

/// An update has only the windows that have changed, and only those of one of the account's limits.
pub fn take_limits(limits: &watch::Sender<Vec<Window>>, update: &Value) {
    let name = update["limitName"].as_str().or(update["limitId"].as_str());
    let prefix = name.filter(|name| *name != "codex").map(|name| format!("{name} "));
    let window = |slot: &str| {
        let length = match update[slot]["windowDurationMins"].as_u64() {
            Some(minutes) if minutes % 1440 == 0 => format!("{}d", minutes / 1440),
            Some(minutes) if minutes % 60 == 0 => format!("{}h", minutes / 60),
            Some(minutes) => format!("{minutes}m"),
            None => slot.to_owned(),
        };
        let resets_at = update[slot]["resetsAt"].as_i64();
        Some(Window {
            window: prefix.clone().unwrap_or_default() + &length,
            percent_used: update[slot]["usedPercent"].as_f64()?,
            resets_at: resets_at.and_then(|second| jiff::Timestamp::from_second(second).ok()),
        })
    };
    for new in ["primary", "secondary"].into_iter().filter_map(window) {
        limits.send_modify(|all| match all.iter_mut().find(|old| old.window == new.window) {
            Some(old) => *old = new,
            None => all.push(new),
        });
    }
}
