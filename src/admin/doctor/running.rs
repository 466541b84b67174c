//! Findings in what the running service publishes.

use holdfast_protocol::board::{Board, Health, ModelHealth};
use holdfast_protocol::session::{Session, Warning};

use super::finding::{Finding, ok, problem, warning};

pub fn findings(board: &Board) -> Vec<Finding> {
    let mut findings = agents(&board.sessions);
    findings.push(model(&board.health));
    findings.extend(board.health.warnings.iter().filter_map(published));
    findings
}

fn agents(rows: &[Session]) -> Vec<Finding> {
    let agents: Vec<_> = rows.iter().filter(|row| row.agent.is_some()).collect();
    let unverified: Vec<_> = agents.iter().filter(|row| !row.identity.verified).collect();
    let verified = agents.len() - unverified.len();
    let count = format!("{} running, {verified} with a verified conversation", agents.len());
    let each = unverified.iter().map(|row| {
        let reason = row.identity.reason.as_deref();
        let message = format!("{} is unverified, so it has no summary or pull requests", row.name);
        warning("agents", message, reason.unwrap_or("see `holdfast integrate --help`"))
    });
    [ok("agents", count)].into_iter().chain(each).collect()
}

fn model(health: &Health) -> Finding {
    let note = health.model_note.as_deref().unwrap_or("no call has been made yet");
    match health.model {
        ModelHealth::Ok => ok("model", note),
        ModelHealth::Off => {
            warning("model", "none is in use, so there are no summaries or pull requests", note)
        }
        ModelHealth::OverBudget => warning("model", note, "raise `calls_per_hour` under [model]"),
        _ => {
            problem("model", note, "check [model] and its key, then run `holdfast service restart`")
        }
    }
}

/// A warning of the board's, unless another check says the same.
fn published(Warning { code, message }: &Warning) -> Option<Finding> {
    Some(match code.as_str() {
        "tmux_missing" | "claims_blocked" | "watcher_down" => return None,
        "config" => warning("settings", message, "correct or remove that line"),
        "agent_rules" => warning("agents", message, "correct or remove that file"),
        "tmux_old" => warning("tmux", message, "restart that server with a newer tmux"),
        "github" => warning("github", message, "authorise the token for that repository"),
        "notify" => warning("notify", message, "check [notify]"),
        "tmux_unreachable" => {
            problem("tmux", message, "check that server with `tmux -S SOCKET ls`")
        }
        "store_failing" | "snapshot_unsaved" => {
            problem("storage", message, "make room in the state folder, and make it writable")
        }
        "store_corrupt" => {
            warning("storage", message, "delete the damaged copy once it is not needed")
        }
        "cut_off" | "shells_cut_off" => warning("sessions", message, "run `holdfast resume --all`"),
        "queue_held" | "queue_uncertain" => warning("queue", message, "retry or cancel each"),
        "sessions_draining" => warning("sessions", message, "see `holdfast escrow ls`"),
        "machine_unreachable" => warning("machines", message, "check `ssh HOST holdfast ls`"),
        _ => warning("service", message, "see `holdfast service logs`"),
    })
}
