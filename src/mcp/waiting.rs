//! The `wait` tool: the command's wait, in slices, so that it can be cancelled.

use std::time::{Duration, Instant};

use holdfast_protocol::session::{Session, Status};
use holdfast_protocol::{Failure, FailureKind, Role};
use holdfast_runtime::lock;
use schemars::JsonSchema;
use serde::Deserialize;

use super::tool::{Call, Tool};
use crate::client::wait;
use crate::present::words;

/// Under the minute after which many clients give a call up.
const DEFAULT_SECONDS: u32 = 50;
/// A client that forgets a call without cancelling it gets the thread back by then.
const MAX_SECONDS: u32 = 600;
/// How soon a cancelled wait ends.
const SLICE: Duration = Duration::from_secs(1);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Wait {
    /// An id, a name, or a tmux pane id.
    session: String,
    /// Wait for one of these instead.
    #[serde(default)]
    #[schemars(extend("items" = {"type": "string", "enum": ["working", "waiting", "idle", "unknown"]}))]
    status: Vec<String>,
    /// When to give up. Call again to wait longer.
    #[serde(default = "default_seconds")]
    #[schemars(range(max = MAX_SECONDS))]
    timeout_seconds: u32,
}

fn default_seconds() -> u32 {
    DEFAULT_SECONDS
}

pub fn wait() -> Tool {
    let about = "Waits until a session is blocked by a dialog, or is idle with no \
        background agent running, and returns it. It is an error if time runs out or the \
        session ends.";
    Tool::reading("wait", about, |call, args: Wait| {
        let usage = |message| Failure::new(FailureKind::Usage, message);
        if args.timeout_seconds > MAX_SECONDS {
            return Err(usage(format!("timeout_seconds is at most {MAX_SECONDS}")).into());
        }
        let parse = |word: &String| {
            words::parse_status(word).map_err(|error| usage(format!("status {word:?}: {error}")))
        };
        let statuses = args.status.iter().map(parse).collect::<Result<Vec<_>, _>>()?;
        let wanted = |row: &Session| match row.status {
            _ if !statuses.is_empty() => statuses.iter().any(|status| row.has_reached(*status)),
            Status::Waiting => true,
            Status::Idle => !row.has_agents_running() && !row.prompt_pending,
            Status::Working | Status::Unknown => false,
        };
        let deadline = Instant::now() + Duration::from_secs(args.timeout_seconds.into());
        Ok(serde_json::to_value(until(call, &args.session, deadline, wanted)?)?)
    })
}

fn until(
    call: &Call,
    query: &str,
    deadline: Instant,
    wanted: impl Fn(&Session) -> bool,
) -> anyhow::Result<Session> {
    // The name may pass to another session between two slices.
    let first = call.service.find(query)?;
    let id = first.id.as_str();
    let has_ended = |row: &Session| row.is_plain() && !first.is_plain();
    let ended = || Failure::new(FailureKind::NotFound, format!("{query} has ended")).into();
    loop {
        let slice = deadline.saturating_duration_since(Instant::now()).min(SLICE);
        // A slice would start a service that the user has stopped.
        let failure = if lock::holder(&call.service.home, Role::Publisher).is_none() {
            std::thread::sleep(slice);
            Failure::new(FailureKind::TimedOut, "timed out; the service is not running")
        } else {
            match wait::until(call.service, id, Some(slice), |row| has_ended(row) || wanted(row)) {
                Ok(row) if has_ended(&row) => return Err(ended()),
                Ok(row) => return Ok(row),
                Err(error) => error.downcast::<Failure>()?,
            }
        };
        match failure.kind {
            FailureKind::TimedOut if Instant::now() < deadline && !(call.is_cancelled)() => {}
            FailureKind::NotFound => return Err(ended()),
            kind => return Err(Failure::new(kind, failure.message.replace(id, query)).into()),
        }
    }
}
