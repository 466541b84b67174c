//! Plays every kind of request on each built-in agent's recorded screens, on virtual time: once
//! undisturbed, and then with each fault before and after each of that run's steps.

mod agent;
mod examples;
mod recordings;
mod replay;
mod scenarios;

use std::panic::{AssertUnwindSafe, catch_unwind};

use self::agent::Agent;
use self::recordings::{PROMPT, Recordings, Scene};
use self::replay::{FAULTS, Fault, Replay};

fn survives_every_fault(kind: &'static str) {
    let recordings = Recordings::of(kind);
    let (mut count, mut failed) = (0, Vec::new());
    let is_recorded = |scene: Scene| !scene.is_dialog() || recordings.has(scene);
    for scenario in
        scenarios::ALL.iter().filter(|it| is_recorded(it.scene) && is_recorded(it.needs))
    {
        let mut play = |fault| {
            let draft = if scenario.scene == Scene::Draft { PROMPT } else { "" };
            let mut replay = Replay::new(Agent::new(&recordings, scenario.scene, draft), fault);
            count += 1;
            if catch_unwind(AssertUnwindSafe(|| (scenario.play)(&mut replay))).is_err() {
                failed.push(format!("{}, with {fault:?}: {:?}", scenario.name, replay.typed));
            }
            replay.steps
        };
        let steps = play(None);
        for fault in FAULTS
            .into_iter()
            .filter(|it| !matches!(it, &Fault::Dialog(scene) if !is_recorded(scene)))
        {
            steps.iter().for_each(|&before| _ = play(Some((before, fault))));
        }
    }
    println!("{kind}: {count} replays");
    assert!(failed.is_empty(), "{}", failed.join("\n"));
}

macro_rules! replay_agents {
    ($($kind:ident)*) => {
        $(#[test]
        fn $kind() {
            survives_every_fault(stringify!($kind));
        })*

        #[test]
        fn every_built_in_agent_is_replayed() {
            let built_in: Vec<_> = holdfast_agents::builtin::ALL.iter().map(|it| it.kind).collect();
            assert_eq!(built_in, [$(stringify!($kind)),*]);
        }
    };
}

replay_agents!(claude codex gemini opencode copilot qwen kimi cline pi kilo aider);
