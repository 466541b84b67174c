//! Where one agent's turns begin and end, from what is seen of it and from the checkpoints that were
//! taken while it was held.

use holdfast_agents::prompt::{is_recorded_as, may_be_command};
use jiff::{SignedDuration, Timestamp};

use super::activity::Activity;

/// An agent that looks idle for less than this, in a turn that its transcript has not ended, has
/// only been redrawing.
const FLICKER: SignedDuration = SignedDuration::from_secs(3);
/// A turn that begins this soon after another has ended was waiting in the agent's own queue.
const BACK_TO_BACK: SignedDuration = SignedDuration::from_secs(1);

/// A checkpoint for a turn that is about to begin.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Prepared {
    pub checkpoint: u64,
    /// Whether the agent was still waiting when it was complete.
    pub is_exact: bool,
    /// Whether the agent itself announced the turn. If not, Holdfast has given it `prompt`.
    pub is_announced: bool,
    pub prompt: Option<String>,
    /// If no turn has begun by then, the user may have changed files since.
    pub expires: Timestamp,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// With no checkpoint prepared, one is to be taken now. `began` is by the agent's own records.
    Begin {
        prepared: Option<Prepared>,
        began: Option<Timestamp>,
        /// Whether it began as the turn before it ended.
        is_back_to_back: bool,
    },
    /// The turn that has just ended goes on.
    Resume,
    /// More has become known of the running turn.
    Describe {
        began: Option<Timestamp>,
        request: Option<String>,
    },
    /// The transcript has only now shown the request of the turn that has just ended.
    DescribeLast(String),
    /// The running turn is not of the prompt that it was taken for.
    ClearRequest,
    /// The agent has waited for the running turn's checkpoint, so that is not late.
    Confirm,
    End,
}

#[derive(Clone, Debug, Default)]
struct Running {
    began: Option<Timestamp>,
    /// The prompt that Holdfast gave, or was about to give, as it began.
    prompt: Option<String>,
    /// Whether the transcript has shown its request, so that a further one starts another turn.
    has_request: bool,
    is_announced: bool,
}

#[derive(Clone, Debug)]
pub struct Tracker {
    pub activity: Activity,
    pub prepared: Option<Prepared>,
    running: Option<Running>,
    ended: Option<(Timestamp, Running)>,
    /// A turn that began by this time has been accounted for.
    floor: Timestamp,
    /// The request of the turn before.
    earlier_request: (u64, Option<String>),
}

impl Tracker {
    /// For an agent that has just been found. [`Tracker::observe`] is to be given `first` next.
    /// `is_running` says that its turn was recorded before a restart, and goes on.
    pub fn new(
        first: &Activity,
        prepared: Option<Prepared>,
        is_running: bool,
        now: Timestamp,
    ) -> Tracker {
        let is_new = !is_running && (first.is_busy || prepared.is_some());
        let (has_request, is_announced, began) = (true, true, first.turn_began);
        let known = if is_new { Activity::default() } else { first.clone() };
        Tracker {
            // The transcript of an agent that has been resumed may be found only later.
            floor: if is_new { Timestamp::MIN } else { now },
            earlier_request: (known.request_mark, known.request),
            activity: Activity { is_busy: is_running, ..first.clone() },
            prepared,
            running: is_running.then_some(Running {
                began,
                prompt: None,
                has_request,
                is_announced,
            }),
            ended: None,
        }
    }

    pub fn is_running(&self) -> bool {
        self.running.is_some()
    }

    pub fn observe(&mut self, activity: Activity, now: Timestamp) -> Vec<Step> {
        let (before, mut steps) = (std::mem::replace(&mut self.activity, activity), Vec::new());
        self.prepared.take_if(|prepared| prepared.expires < now);
        let Activity { is_busy, is_in_turn, turn_began, .. } = self.activity;
        let request = (self.activity.request_mark, self.activity.request.clone());
        // The turns of a conversation that has just been opened are not this session's.
        if before.conversation != self.activity.conversation
            && !(is_busy || self.is_running() || self.prepared.is_some())
        {
            self.floor = self.floor.max(turn_began.unwrap_or(self.floor));
        }
        let began = turn_began.filter(|began| *began > self.floor);
        let is_new_request = request != self.earlier_request && request.1.is_some();
        if began.is_some()
            && is_new_request
            && self.running.as_ref().is_some_and(|it| it.has_request)
        {
            steps.push(self.end(now));
        }
        if !self.is_running() && (began.is_some() || is_busy && !before.is_busy) {
            let is_same_turn = is_in_turn && began.is_none() && self.prepared.is_none();
            let gap =
                self.ended.as_ref().zip(began).map(|((at, _), began)| began.duration_since(*at));
            let ended = self.ended.take().filter(|(at, it)| {
                is_same_turn && it.began.is_some() && now.duration_since(*at) < FLICKER
            });
            steps.push(match ended {
                Some((_, running)) => {
                    self.running = Some(running);
                    Step::Resume
                }
                None => self.begin(began, gap.is_some_and(|gap| gap < BACK_TO_BACK)),
            });
        }
        if let Some(running) = &mut self.running {
            let is_own = !running.has_request && is_new_request;
            // A transcript that has only just been found still ends with the request before.
            running.has_request |= is_new_request && began.or(running.began).is_some();
            if is_own || began.is_some() {
                running.began = began.or(running.began);
                // The user may have submitted a prompt of their own a moment before Holdfast's.
                let is_other = |prompt: &String, said: &str| {
                    running.has_request && !may_be_command(prompt) && !is_recorded_as(prompt, said)
                };
                let is_news =
                    |said: &String| running.prompt.as_ref().is_none_or(|it| is_other(it, said));
                let request = request.1.clone().filter(|said| is_own && is_news(said));
                steps.push(Step::Describe { began: running.began, request });
            }
        }
        let unnamed = self.ended.as_mut().filter(|(_, it)| !it.has_request && it.prompt.is_none());
        if let Some((_, ended)) = unnamed.filter(|_| is_new_request && self.running.is_none()) {
            // The transcript shows a turn that began by the floor, so it is the one that has ended.
            if turn_began != before.turn_began && began.is_none() {
                ended.has_request = true;
                steps.extend(request.1.clone().map(Step::DescribeLast));
            }
        }
        self.floor = began.unwrap_or(self.floor);
        if self.is_running() || !is_in_turn {
            self.earlier_request = request;
        }
        if self.is_running() && !is_busy {
            steps.push(self.end(now));
        }
        steps
    }

    fn begin(&mut self, began: Option<Timestamp>, is_back_to_back: bool) -> Step {
        let prepared = self.prepared.take();
        self.running = Some(Running {
            prompt: prepared.as_ref().and_then(|it| it.prompt.clone()),
            is_announced: prepared.as_ref().is_some_and(|it| it.is_announced),
            ..Running::default()
        });
        Step::Begin { prepared, began, is_back_to_back }
    }

    fn end(&mut self, now: Timestamp) -> Step {
        let running = self.running.take().unwrap_or_default();
        // Its transcript may have yet to show it, and that will be no further turn.
        if running.began.is_none() {
            self.floor = self.floor.max(now);
        }
        self.ended = Some((now, running));
        Step::End
    }

    /// The agent says that a turn begins, and waits. Unless this gives [`Step::Confirm`], a
    /// checkpoint is to be prepared.
    pub fn announce(&mut self, now: Timestamp) -> Option<Step> {
        let running = self.running.as_mut()?;
        let was_announced = std::mem::replace(&mut running.is_announced, true);
        Some(if was_announced { self.end(now) } else { Step::Confirm })
    }

    /// The prompt that a checkpoint was prepared for has not been typed after all.
    pub fn withdraw(&mut self, prompt: &str) -> Option<Step> {
        let is_it = |given: &Option<String>| given.as_deref() == Some(prompt);
        let prepared = self.prepared.take_if(|it| is_it(&it.prompt));
        if let Some(announced) = prepared.filter(|it| it.is_announced) {
            self.prepared = Some(Prepared { prompt: None, ..announced });
        }
        let running = self.running.as_mut().filter(|it| is_it(&it.prompt) && !it.has_request)?;
        running.prompt = None;
        Some(Step::ClearRequest)
    }

    /// A prompt that Holdfast has given is remembered through the agent's own announcement.
    pub fn prepare(&mut self, prepared: Prepared, now: Timestamp) {
        let earlier = self.prepared.take().filter(|it| it.expires >= now && !it.is_announced);
        let prompt = prepared.prompt.clone().or(earlier.and_then(|earlier| earlier.prompt));
        self.prepared = Some(Prepared { prompt, ..prepared });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Plays a story of one event a second. `busy` and `idle` may be followed by the second at which the
    /// transcript's turn began, by `+` if that is open, and by `:REQUEST`.
    fn play(story: &str) -> String {
        let at = |second: i64| Timestamp::from_second(second).unwrap();
        let mut tracker = Tracker::new(&Activity::default(), None, false, at(0));
        let mut steps = Vec::new();
        for (second, event) in (1..).zip(story.split(' ')) {
            let (now, mut activity) = (at(second), tracker.activity.clone());
            let prepared = Prepared { expires: at(second + 3), ..Prepared::default() };
            let (event, request) = event.split_once(':').unwrap_or((event, ""));
            match event {
                "prompt" => {
                    let prompt = Some(request.to_owned()).filter(|it| !it.is_empty());
                    tracker.prepare(Prepared { prompt, ..prepared }, now)
                }
                "refused" => steps.extend(tracker.withdraw(request)),
                "announce" => {
                    steps.extend(tracker.announce(now));
                    if !tracker.is_running() {
                        tracker.prepare(Prepared { is_announced: true, ..prepared }, now);
                    }
                }
                _ => {
                    (activity.is_busy, activity.is_in_turn) =
                        (event.starts_with("busy"), event.ends_with('+'));
                    let began = event[4..].trim_end_matches('+').parse().ok();
                    activity.turn_began = began.map(at).or(activity.turn_began);
                    activity.request =
                        Some(request.to_owned()).filter(|it| !it.is_empty()).or(activity.request);
                    steps.extend(tracker.observe(activity, now));
                }
            }
        }
        let word = |step: Step| match step {
            Step::Begin { prepared: Some(_), .. } => Some("held".into()),
            Step::Begin { is_back_to_back, .. } => {
                Some(if is_back_to_back { "next" } else { "seen" }.into())
            }
            Step::Describe { request, .. } => request,
            Step::DescribeLast(request) => Some(request),
            other => Some(format!("{other:?}").to_lowercase()),
        };
        steps.into_iter().filter_map(word).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn each_turn_is_found_once_whichever_signal_comes_first() {
        for (story, steps) in [
            ("busy idle busy idle", "seen end seen end"),
            ("prompt busy busy2+:a idle", "held a end"),
            ("busy idle idle1:a", "seen end a"),
            ("busy1+:a idle busy3+ idle", "seen a end seen end"),
            ("idle idle2:a", "seen a end"),
            ("busy1+ busy2+:a idle", "seen a end"),
            ("busy1+:a busy2+:b idle", "seen a end next b end"),
            ("busy1+:a busy+:aside idle", "seen a end"),
            ("busy1+:a idle+ busy+ idle", "seen a end resume end"),
            ("busy announce idle", "seen confirm end"),
            ("announce busy2+:a announce idle busy5+:b idle", "held a end held b end"),
            ("announce busy2+:a announce busy4+:b idle", "held a end held b end"),
            ("busy busy0:old busy3+:a idle", "seen old a end"),
            ("prompt idle0:old busy3+:a idle", "held a end"),
            ("prompt idle idle idle busy idle", "seen end"),
            ("busy1+:a idle busy2+:b idle", "seen a end next b end"),
            ("prompt:a busy2+:a idle", "held end"),
            ("prompt:b busy1+:a idle", "held a end"),
            ("prompt:/b busy2+:expanded idle", "held end"),
            ("prompt:b busy refused:b busy1+:a idle", "held clearrequest a end"),
            ("prompt:b refused:b busy idle", "seen end"),
        ] {
            assert_eq!(play(story), steps, "{story}");
        }
    }
}
