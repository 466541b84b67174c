//! The schedule on virtual time, against a GitHub that answers at once.

use super::*;

const START: i64 = 1_800_000_000;
const HOUR: i64 = 3600;

fn key(number: u64) -> Subject {
    Subject::Pr(holdfast_protocol::prs::PrKey {
        repo: "acme/api".parse().unwrap(),
        number: number.try_into().unwrap(),
    })
}

fn links(count: u64) -> Wanted {
    (1..=count).map(|number| (key(number), true)).collect()
}

fn all(state: &str) -> impl Fn(&[Subject]) -> Outcome {
    move |batch| {
        let facts = |key: &Subject| {
            (key.clone(), Facts { title: key.to_string(), state: state.into(), ..Facts::default() })
        };
        Outcome { found: Some(batch.iter().map(facts).collect()), ..Outcome::default() }
    }
}

struct Run {
    schedule: Schedule,
    pace: Pace,
    now: i64,
    requests: Vec<(i64, Vec<Subject>)>,
}

impl Run {
    fn new(pace: Pace) -> Run {
        Run { schedule: Schedule::default(), pace, now: START, requests: Vec::new() }
    }

    fn pass(&mut self, seconds: i64, wanted: &Wanted, github: impl Fn(&[Subject]) -> Outcome) {
        let end = self.now + seconds;
        while let Some(next) = self.schedule.next(wanted, self.now).filter(|&next| next < end) {
            self.now = self.now.max(next);
            let batch = self.schedule.take(wanted, self.pace, self.now);
            self.schedule.record(batch.clone(), github(&batch), self.now);
            self.requests.push((self.now, batch));
        }
        self.now = end;
    }

    fn times(&self) -> Vec<i64> {
        self.requests.iter().map(|(time, _)| time - START).collect()
    }

    fn busiest_hour(&self) -> usize {
        let times = self.times();
        let within =
            |start: i64| times.iter().filter(|&time| (start..=start + HOUR).contains(time)).count();
        times.iter().map(|&start| within(start)).max().unwrap()
    }
}

#[test]
fn a_hundred_open_prs_cost_thirty_requests_an_hour() {
    let mut run = Run::new(Pace::GRAPHQL);
    run.pass(24 * HOUR, &links(100), all("open"));
    assert_eq!(run.requests.len(), 24 * 30);
    assert!(run.requests.iter().all(|(_, batch)| batch.len() == 100));
}

#[test]
fn no_arrivals_reloads_or_restarts_pass_the_hourly_limit() {
    for (pace, limit) in [(Pace::GRAPHQL, 81), (Pace::ANONYMOUS, 54)] {
        for gap in [1, 20, 45, 100] {
            let mut run = Run::new(pace);
            for count in 1..=120 {
                run.pass(gap, &links(count), all("open"));
                run.schedule.owe_all();
                let saved = serde_json::to_string(&run.schedule).unwrap();
                run.schedule = serde_json::from_str(&saved).unwrap();
            }
            run.pass(4 * HOUR, &links(120), all("open"));
            assert!(run.busiest_hour() <= limit, "{} at a gap of {gap}", run.busiest_hour());
            assert!(links(120).keys().all(|key| run.schedule.facts(key).is_some()));
        }
    }
}

#[test]
fn refreshing_never_holds_up_a_new_pr() {
    for (pace, count) in [(Pace::GRAPHQL, 300), (Pace::ANONYMOUS, 20)] {
        let mut run = Run::new(pace);
        run.pass(5 * HOUR, &links(count), all("open"));
        run.pass(1, &links(count + 5), all("open"));
        assert!(links(count + 5).keys().all(|key| run.schedule.facts(key).is_some()));
    }
}

#[test]
fn merged_missing_and_removed_prs_are_asked_about_twice_an_hour() {
    let missing = |_: &[Subject]| Outcome { found: Some(BTreeMap::new()), ..Outcome::default() };
    let mut runs = [(); 3].map(|()| Run::new(Pace::GRAPHQL));
    runs[0].pass(HOUR, &links(1), all("merged"));
    runs[1].pass(HOUR, &links(1), missing);
    runs[2].pass(HOUR, &Wanted::from([(key(1), false)]), all("open"));
    assert_eq!(runs.map(|run| run.times()), [[0, 1800]; 3]);
}

#[test]
fn failures_keep_the_title_and_are_tried_ever_more_slowly() {
    let mut run = Run::new(Pace::GRAPHQL);
    run.pass(1, &links(1), all("open"));
    run.pass(HOUR, &links(1), |_| Outcome::default());
    assert_eq!(run.times(), [0, 120, 180, 300, 540, 1020, 1980, 2940]);
    assert_eq!(run.schedule.facts(&key(1)).unwrap().title, "acme/api#1");
}

#[test]
fn a_rate_limit_holds_back_new_prs_and_reloads_too() {
    let mut run = Run::new(Pace::GRAPHQL);
    run.pass(1, &links(1), |batch| Outcome {
        quiet_until: Some(START + 900),
        ..all("open")(batch)
    });
    run.schedule.owe_all();
    run.pass(900, &links(2), all("open"));
    assert_eq!(run.times(), [0, 900]);
}

#[test]
fn a_pr_that_always_fails_does_not_starve_the_others() {
    let mut run = Run::new(Pace::ANONYMOUS);
    let github =
        |batch: &[Subject]| if batch == [key(1)] { Outcome::default() } else { all("open")(batch) };
    run.pass(HOUR, &links(2), github);
    assert!(run.requests.iter().filter(|(_, batch)| batch == &[key(2)]).count() >= 10);
}

#[test]
fn with_no_prs_nothing_is_ever_due_and_old_titles_go_after_a_day() {
    let mut run = Run::new(Pace::GRAPHQL);
    run.pass(1, &links(2), all("open"));
    assert_eq!(run.schedule.next(&Wanted::new(), run.now), None);
    run.pass(23 * HOUR, &links(1), all("open"));
    assert!(run.schedule.facts(&key(2)).is_some());
    run.pass(2 * HOUR, &links(1), all("open"));
    assert_eq!(run.schedule.facts(&key(2)), None);
}

#[test]
fn a_clock_set_back_by_a_year_delays_titles_by_an_hour_at_most() {
    let mut run = Run::new(Pace::GRAPHQL);
    run.pass(1, &links(1), all("open"));
    let then = START - 365 * 24 * HOUR;
    assert!(run.schedule.next(&links(1), then).unwrap() <= then + HOUR);
}

#[test]
fn a_pr_that_failed_among_others_is_asked_about_again_in_a_minute() {
    let mut run = Run::new(Pace::GRAPHQL);
    run.pass(1, &links(2), |_| Outcome { failed: vec![key(2)], ..all("merged")(&[key(1)]) });
    run.pass(1000, &links(2), all("merged"));
    assert_eq!(run.times(), [0, 60]);
    assert!(run.schedule.facts(&key(2)).is_some());
}

fn timed_out() -> Outcome {
    Outcome { is_too_large: true, ..Outcome::default() }
}

#[test]
fn a_batch_that_times_out_is_halved_and_grows_again_when_github_recovers() {
    let (mut run, wanted) = (Run::new(Pace::GRAPHQL), links(100));
    run.pass(
        HOUR,
        &wanted,
        |batch| if batch.len() > 30 { timed_out() } else { all("open")(batch) },
    );
    let sizes: Vec<_> = run.requests.iter().map(|(_, batch)| batch.len()).collect();
    assert_eq!(sizes[..9], [100, 50, 25, 25, 25, 25, 25, 50, 25]);
    assert!(run.schedule.all_facts().len() == 100 && run.busiest_hour() <= 81);

    run.pass(HOUR, &wanted, |_| timed_out());
    let before = run.requests.len();
    run.pass(HOUR, &wanted, |_| timed_out());
    assert!(run.requests.len() - before <= 4, "an outage is waited out");
    run.pass(HOUR / 2, &wanted, all("open"));
    assert_eq!(run.requests.last().unwrap().1.len(), 100);
}

#[test]
fn a_pr_that_times_out_every_batch_does_not_starve_the_others() {
    let mut run = Run::new(Pace::GRAPHQL);
    run.pass(HOUR, &links(8), |batch| {
        if batch.contains(&key(1)) { timed_out() } else { all("open")(batch) }
    });
    assert_eq!(run.schedule.all_facts().len(), 7);
}
