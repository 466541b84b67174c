//! What a seed makes the soak do. It depends on nothing that happens in the run.

use std::time::Duration;

use fastrand::Rng;

pub const ROLES: [&str; 7] =
    ["supervisor", "holder", "store", "terminal", "classifier", "watcher", "publisher"];
pub const AGENTS: usize = 3;
/// Few enough that a record is often decided again, and a removed one revived.
const PULL_REQUESTS: u64 = 6;
/// Well short of the time after which the supervisor kills a silent role.
const MAX_FREEZE_MILLISECONDS: u64 = 1200;

/// Some work, and a fault that follows it at once.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Step {
    pub work: Work,
    pub fault: Fault,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Decision {
    pub agent: usize,
    pub number: u64,
    pub status: &'static str,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Work {
    Nothing,
    /// An agent takes a turn that the model judges so.
    Judge(Decision),
    /// The user sets a record.
    Correct(Decision),
    LeaveOrphan,
    OutlastTheTtl,
    /// Between `restore = "auto"` and `"manual"`.
    SwitchRestore,
    Restore,
    Rotate,
    DeleteSnapshot(usize),
    KillExampleApp,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fault {
    Kill(&'static str),
    KillAgainAsItStarts(&'static str),
    Freeze { role: &'static str, time: Duration, then_kill: bool },
    Restart,
}

impl Fault {
    pub fn ends(self, victim: &str) -> bool {
        match self {
            Fault::Kill(role) | Fault::KillAgainAsItStarts(role) => role == victim,
            Fault::Freeze { role, then_kill, .. } => then_kill && role == victim,
            Fault::Restart => true,
        }
    }
}

pub struct Steps {
    random: Rng,
    kills: usize,
}

impl Steps {
    pub fn new(seed: u64, kills: usize) -> Steps {
        Steps { random: Rng::with_seed(seed), kills }
    }

    /// The step to take after `killed` kills, unless they are enough.
    pub fn next(&mut self, killed: usize) -> Option<Step> {
        (killed < self.kills).then(|| Step { work: self.work(), fault: self.fault(killed) })
    }

    fn work(&mut self) -> Work {
        let decision = Decision {
            agent: self.random.usize(..AGENTS),
            number: self.random.u64(1..=PULL_REQUESTS),
            status: ["active", "done", "removed"][self.random.usize(..3)],
        };
        match self.random.u8(..20) {
            0..4 => Work::Judge(decision),
            4..7 => Work::Correct(decision),
            7..9 => Work::LeaveOrphan,
            9 => Work::OutlastTheTtl,
            10..12 => Work::SwitchRestore,
            12 => Work::Restore,
            13 => Work::Rotate,
            14 => Work::DeleteSnapshot(self.random.usize(..1000)),
            15..17 => Work::KillExampleApp,
            _ => Work::Nothing,
        }
    }

    fn fault(&mut self, killed: usize) -> Fault {
        // Each role in turn is spared for a seventh of the run, so that a leak in it can add up.
        let era = killed * ROLES.len() / self.kills;
        let role = ROLES[(era + self.random.usize(1..ROLES.len())) % ROLES.len()];
        let era_begins = killed > 0 && era != (killed - 1) * ROLES.len() / self.kills;
        let time = Duration::from_millis(self.random.u64(..MAX_FREEZE_MILLISECONDS));
        match self.random.u8(..10) {
            _ if era_begins && self.random.bool() => Fault::Restart,
            // Only a command starts a supervisor, and that command would fail.
            3 if role != "supervisor" => Fault::KillAgainAsItStarts(role),
            4..6 => Fault::Freeze { role, time, then_kill: self.random.bool() },
            _ => Fault::Kill(role),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_always_gives_the_same_steps_and_another_seed_gives_others() {
        let steps = |seed| {
            let mut steps = Steps::new(seed, 50);
            (0..).map_while(|killed| steps.next(killed)).collect::<Vec<_>>()
        };
        assert_eq!(steps(7), steps(7));
        assert_ne!(steps(7), steps(8));
    }
}
