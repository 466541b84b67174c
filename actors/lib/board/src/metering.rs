//! When a row's tokens are counted again.

use std::time::Duration;

use holdfast_protocol::session::Status;

use crate::interface::{Effect, Now};
use crate::row::Row;

/// How often the count of a turn that is running is brought up to date.
const PERIOD: Duration = Duration::from_secs(10);

impl Row {
    pub fn meter(&mut self, now: Now) -> Option<Effect> {
        let agent = self.observation.state();
        let timeline = agent.and_then(|agent| agent.timeline.as_ref());
        let path = timeline.and_then(|it| Some(it.file()?.0)).filter(|path| path.is_absolute());
        if !self.observation.is_settling
            && !self.is_asleep()
            && self.spending.counted.as_ref().map(|(old, ..)| old) != path.as_ref()
        {
            (self.spending.usage, self.spending.counted) = (None, None);
        }
        let (agent, path, length) = (agent?, path?, timeline?.end.offset);
        let is_due = |(_, old, at): &(_, u64, _)| {
            *old != length && (agent.status != Status::Working || now.instant - *at > PERIOD)
        };
        (length > 0 && self.spending.counted.as_ref().is_none_or(is_due)).then(|| {
            self.spending.counted = Some((path.clone(), length, now.instant));
            Effect::Meter(self.id.clone(), agent.kind.clone(), path)
        })
    }
}
