//! Claude Code's status, from its registry entry and its transcript together.

use holdfast_protocol::session::{Job, JobKind, Status};
use holdfast_transcript::Digest;
use jiff::Timestamp;

use super::registry::Entry;

/// More than any conversation runs at once; a larger count is damage.
const MAX_AGENTS: usize = 64;

/// The status, and when it began.
pub fn of(entry: &Entry, digest: &Digest) -> (Status, Option<Timestamp>) {
    // The transcript trails the registry, and says nothing of a turn stopped before its first byte.
    let turn_is_over = !digest.in_turn && entry.prompted() <= digest.last_activity;
    let changed = entry.status_changed();
    match entry.status.as_deref() {
        Some("waiting") => (Status::Waiting, changed),
        // The registry stays busy for as long as a background agent runs.
        Some("busy") if turn_is_over && !agents(entry, digest).is_empty() => {
            (Status::Idle, digest.last_activity.or(changed))
        }
        Some("busy") => {
            (Status::Working, changed.max(digest.turn_began.filter(|_| digest.in_turn)))
        }
        // Reopening a chat, or closing a menu, is not activity.
        Some("idle" | "shell") if turn_is_over || entry.prompted().is_none() => {
            (Status::Idle, digest.last_activity.or(changed))
        }
        Some("idle" | "shell") => (Status::Idle, changed),
        _ => (Status::Unknown, entry.started()),
    }
}

/// The background agents and workflows. They have no process, and die with the one that ran them.
pub fn agents(entry: &Entry, digest: &Digest) -> Vec<Job> {
    if !matches!(entry.status.as_deref(), Some("busy" | "waiting")) {
        return Vec::new();
    }
    let ours = |at: Option<Timestamp>| at >= entry.started();
    let launches = digest.launches.iter().filter(|job| job.kind != JobKind::Shell && ours(job.at));
    let mut jobs: Vec<_> =
        launches.map(|job| Job { kind: job.kind, label: job.label.clone() }).collect();
    // An agent that was resumed, or launched before the part that was read, shows only in the count.
    if !digest.in_turn && ours(digest.last_activity) && jobs.len() < digest.agents_running {
        let unnamed = Job { kind: JobKind::Agent, label: "Background agent".into() };
        jobs.resize(digest.agents_running.min(MAX_AGENTS), unnamed);
    }
    jobs
}

#[cfg(test)]
mod tests {
    use holdfast_transcript::{Entry as Said, Row};
    use serde_json::json;

    use super::*;

    fn decide(entry: serde_json::Value, rows: Vec<(i64, Said)>) -> (Status, i64) {
        let row = |(at, said)| Row {
            at: Timestamp::from_millisecond(at).ok(),
            entries: vec![said],
            ..Row::default()
        };
        let digest = Digest::of(rows.into_iter().map(row));
        let (status, since) = of(&serde_json::from_value(entry).unwrap(), &digest);
        (status, since.unwrap().as_millisecond())
    }

    fn turn_with_agent() -> Vec<(i64, Said)> {
        let launched = Said::Launched { call: "c".into(), job: "j".into(), kind: JobKind::Agent };
        vec![(10, Said::Request("go".into())), (11, launched), (12, Said::TurnEnded)]
    }

    #[test]
    fn busy_with_only_a_background_agent_is_idle_until_the_next_prompt() {
        let entry =
            |prompted| json!({"status": "busy", "statusUpdatedAt": 9, "promptedAt": prompted});
        assert_eq!(decide(entry(9), turn_with_agent()), (Status::Idle, 12));
        assert_eq!(decide(entry(20), turn_with_agent()).0, Status::Working);
    }

    #[test]
    fn an_agent_of_an_earlier_process_does_not_make_busy_idle() {
        let entry = json!({"status": "busy", "startedAt": 50, "statusUpdatedAt": 60});
        assert_eq!(decide(entry, turn_with_agent()), (Status::Working, 60));
    }

    #[test]
    fn a_reopened_chat_has_been_idle_since_its_last_turn() {
        let entry =
            json!({"status": "idle", "statusUpdatedAt": 99, "promptedAt": 80, "sessionSince": 90});
        assert_eq!(decide(entry, turn_with_agent()), (Status::Idle, 12));
    }

    #[test]
    fn a_turn_stopped_before_its_first_byte_is_idle_since_it_was_stopped() {
        let entry = json!({"status": "idle", "statusUpdatedAt": 30, "promptedAt": 9});
        assert_eq!(decide(entry, vec![(10, Said::Request("go".into()))]), (Status::Idle, 30));
    }
}
