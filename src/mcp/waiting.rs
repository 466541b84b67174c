//! The `wait` tool: the command's wait, in slices, so that it can be cancelled.

use std::time::{Duration, Instant};

use holdfast_protocol::session::{Session, Status};
use holdfast_protocol::{Failure, FailureKind, Role};
use holdfast_runtime::lock;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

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
    /// An id, a name, or a tmux pane id. Give this or `sessions`.
    session: Option<String>,
    /// Wait for all of these, and give their rows as `sessions`.
    #[serde(default)]
    sessions: Vec<String>,
    /// Return as soon as one of `sessions` is there.
    #[serde(default)]
    any: bool,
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
        session ends or stops.";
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
        match (args.session, &args.sessions[..]) {
            (Some(one), []) => Ok(json!(until(call, &[one], false, deadline, wanted)?[0])),
            (None, several @ [_, ..]) => {
                Ok(json!({"sessions": until(call, several, args.any, deadline, wanted)?}))
            }
            _ => Err(usage("give `session` or `sessions`".to_owned()).into()),
        }
    })
}

fn until(
    call: &Call,
    queries: &[String],
    is_for_any: bool,
    deadline: Instant,
    wanted: impl Fn(&Session) -> bool,
) -> anyhow::Result<Vec<Session>> {
    // This starts the service, which no slice may do.
    queries.iter().try_for_each(|query| call.service.find(query).map(drop))?;
    let mut wait = wait::Wait::new(queries, is_for_any);
    loop {
        let slice = deadline.saturating_duration_since(Instant::now()).min(SLICE);
        // A slice would start a service that the user has stopped.
        let failure = if lock::holder(&call.service.home, Role::Publisher).is_none() {
            std::thread::sleep(slice);
            Failure::new(FailureKind::TimedOut, "timed out; the service is not running")
        } else {
            match wait.go_on(call.service, Some(slice), &wanted) {
                Ok(rows) => return Ok(rows),
                Err(error) => error.downcast::<Failure>()?,
            }
        };
        let is_over = Instant::now() >= deadline || (call.is_cancelled)();
        if failure.kind != FailureKind::TimedOut || is_over {
            return Err(failure.into());
        }
    }
}
