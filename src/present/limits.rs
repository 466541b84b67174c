//! How much of each plan's limits is used, gathered from the rows that report them.

use std::collections::BTreeMap;

use holdfast_protocol::session::Session;
use holdfast_protocol::usage::PlanLimit;
use jiff::Timestamp;
use serde::Serialize;

use super::words;

/// One window of one sign-in.
#[derive(Serialize)]
pub struct Used<'a> {
    pub agent: &'a str,
    pub machine: &'a str,
    #[serde(flatten)]
    pub limit: &'a PlanLimit,
    /// The agent, with its folder and its machine where those tell it from another.
    pub account: String,
}

/// The account that a session's limit belongs to.
pub fn account(session: &Session, limit: &PlanLimit) -> String {
    let mut name = session.agent.as_ref().map(|agent| agent.kind.clone()).unwrap_or_default();
    name.extend(limit.profile.as_ref().map(|folder| format!(" ({folder})")));
    name.extend(session.id.machine().map(|machine| format!(" on {machine}")));
    name
}

/// The latest figure for each window that has yet to reset. A session has the figure of its own
/// last call, and use only grows within a window, so the latest is the highest.
pub fn used(sessions: &[Session], now: Timestamp) -> Vec<Used<'_>> {
    let mut latest = BTreeMap::<_, Used>::new();
    for session in sessions {
        let agent = session.agent.as_ref().map_or("", |agent| &agent.kind);
        for limit in session.plan_limits.iter().filter(|it| it.resets_at.is_none_or(|at| at > now))
        {
            let account = account(session, limit);
            let key = (account.clone(), &limit.window);
            if latest.get(&key).is_none_or(|old| old.limit.percent_used < limit.percent_used) {
                latest.insert(key, Used { agent, machine: &session.machine, limit, account });
            }
        }
    }
    latest.into_values().collect()
}

impl Used<'_> {
    /// How long it is until the window resets, such as `2h`.
    pub fn time_left(&self, now: Timestamp) -> Option<String> {
        self.limit.resets_at.map(|at| words::age(now, at))
    }

    pub fn phrase(&self, now: Timestamp) -> String {
        let reset = self.time_left(now).map(|left| format!(", resets in {left}"));
        format!("{} {}%{}", self.limit.window, self.limit.percent_used, reset.unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use holdfast_protocol::session::Agent;

    use super::*;

    #[test]
    fn each_account_shows_the_latest_figure_of_each_window_that_has_not_reset() {
        let at = |hours: i64| Timestamp::from_second(hours * 3600).unwrap();
        let row = |profile: Option<&str>, window: &str, percent_used, hours| {
            let (profile, resets_at) = (profile.map(str::to_owned), Some(at(hours)));
            Session::default().with(|row| {
                row.agent = Some(Agent { kind: "claude".into(), pid: 1 });
                row.plan_limits =
                    vec![PlanLimit { profile, window: window.into(), percent_used, resets_at }];
            })
        };
        let rows = [
            row(None, "5h", 99, 9),
            row(None, "5h", 40, 12),
            row(None, "5h", 31, 12),
            row(None, "7d", 8, 58),
            row(Some("/work"), "5h", 2, 14),
        ];
        let said = |one: &Used| format!("{} {}", one.account, one.phrase(at(10)));
        assert_eq!(
            used(&rows, at(10)).iter().map(said).collect::<Vec<_>>(),
            [
                "claude 5h 40%, resets in 2h",
                "claude 7d 8%, resets in 2d",
                "claude (/work) 5h 2%, resets in 4h"
            ]
        );
    }
}
