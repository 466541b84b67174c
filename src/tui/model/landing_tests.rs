//! Updating, landing, handing over and forking from the board.

use holdfast_protocol::Obstacle;
use holdfast_protocol::operations::Finish;
use holdfast_protocol::session::Status;
use holdfast_protocol::work::{Git, GitState, Land, Update};
use ratatui::crossterm::event::KeyCode::{Enter, Esc, Tab};

use super::*;
use crate::tui::fixtures::{Rig, id, session};
use crate::tui::landing::{Job, Setback};
use crate::tui::sheet::Intent;

/// Two tasks, of which `login` is selected, and a session that is none.
fn board() -> Rig {
    let mut rows = [("login", 90), ("cache", 60), ("plain", 30)]
        .map(|(name, age)| session(name, "api", Status::Idle, age));
    for row in &mut rows[..2] {
        let (branch, base) = (Some(row.name.clone()), Some("main".to_owned()));
        row.git = Some(Git { branch, base, task: true, ..Git::default() });
    }
    let mut rig = Rig::new(rows.into(), 80, 24);
    rig.model.agents = vec!["claude".to_owned(), "codex".to_owned()];
    rig
}

fn intents(rig: &mut Rig) -> Vec<Intent> {
    let intent = |effect| if let Effect::Act(_, intent) = effect { Some(intent) } else { None };
    rig.effects().into_iter().filter_map(intent).collect()
}

fn failed(job: Job, obstacle: Obstacle, message: &str) -> Event {
    let setback = Setback { message: message.to_owned(), obstacle: Some(obstacle) };
    Event::JobEnded(id("login"), job, Err(setback))
}

#[test]
fn a_land_takes_a_confirmation_keeps_its_message_and_leaves_the_board_usable() {
    let mut rig = board();
    rig.keys("LFix it, today").press(Tab).press(Enter).press(Enter).press(Esc);
    assert_eq!(intents(&mut rig), []);
    rig.keys("L").press(Enter).line_with(&["makes one commit"]);
    let land = Land { message: Some("Fix it, today".into()), squash: true, ..Land::default() };
    assert_eq!(intents(rig.keys("y")), [Intent::Run(Job::Land(land))]);
    rig.line_with(&["under way"]);
    rig.edit("login", |row| row.progress = Some("Running the check".into()));
    rig.line_with(&["Running the check"]);
    rig.keys("L").line_with(&["still under way"]);
    assert_eq!(rig.keys("j").selected(), "cache");
    rig.keys("jL").line_with(&["plain is not a task"]);
}

#[test]
fn a_failed_check_shows_the_end_of_its_output_and_is_offered_to_the_agent_once() {
    let mut rig = board();
    let output: String = (1..=60).map(|line| format!("\nline {line}")).collect();
    rig.send(failed(
        Job::Land(Land::default()),
        Obstacle::CheckFailed,
        &format!("it failed{output}"),
    ));
    assert_eq!(rig.line_with(&["line 60"]) + 1, rig.line_with(&["it failed"]));
    rig.line_with(&["Ask its agent to mend"]);
    let asking = Job::Land(Land { ask_agent: true, ..Land::default() });
    assert_eq!(intents(rig.keys("y")), [Intent::Run(asking.clone())]);
    rig.send(failed(asking, Obstacle::CheckFailed, "it failed"));
    assert_eq!(intents(rig.keys("y")), []);
}

#[test]
fn a_failure_takes_no_key_from_a_reply_and_waits_on_its_row() {
    let mut rig = board();
    rig.keys("Byjr").effects();
    rig.send(failed(Job::Update(Update::default()), Obstacle::Conflict, "it conflicts\napp.txt"));
    rig.line_with(&["Could not update login"]);
    assert_eq!(intents(rig.keys("yes")), []);
    rig.press(Esc).keys("k").line_with(&["L why it failed"]);
    rig.keys("L").line_with(&["│ app.txt"]);
    let asking = Job::Update(Update { ask_agent: true, ..Update::default() });
    assert_eq!(intents(rig.keys("y")), [Intent::Run(asking)]);
}

#[test]
fn processes_are_ended_only_after_they_have_been_shown() {
    let mut rig = board();
    rig.keys("F").send(Event::Told(id("login"), Err("it has changes".into()))).effects();
    assert_eq!(intents(rig.keys("s")), []);
    rig.send(Event::FoundProcesses(id("login"), "node (42) runs there".into()));
    let finish = |dry_run| [Intent::Finish(Finish { dry_run, stop: true, keep_branch: false })];
    assert_eq!(intents(rig.keys("ys")), finish(true));
    rig.send(Event::Told(id("login"), Ok("This ends node (42)".into())));
    assert_eq!(intents(rig.keys("y")), finish(false));

    let mut rig = board();
    rig.send(failed(Job::Land(Land::default()), Obstacle::Processes, "node (42) runs there"));
    let stopping = Job::Land(Land { stop: true, ..Land::default() });
    assert_eq!(intents(rig.pass(400).keys("y").pass(400).keys("y")), []);
    assert_eq!(intents(rig.pass(600).keys("y")), [Intent::Run(stopping)]);
}

#[test]
fn a_handoff_starts_on_another_agent_and_a_new_task_names_its_origin() {
    let submitted = |keys| intents(board().keys(keys).press(Enter)).remove(0);
    let Intent::HandOff(asked) = submitted("AGo on") else { panic!("no handoff") };
    assert_eq!((&*asked.agent, asked.prompt.as_deref()), ("codex", Some("Go on")));
    let starts = ["YTry it", "SAdd tests"].map(|keys| match submitted(keys) {
        Intent::Start(start) => (start.fork, start.base, start.worktree),
        other => panic!("{other:?}"),
    });
    assert_eq!(
        starts,
        [(Some(id("login")), None, true), (None, Some(id("login").to_string()), true)]
    );
}

#[test]
fn a_row_says_that_it_is_stopped_cut_off_or_in_conflict() {
    let mut rig = board();
    rig.edit("login", |row| {
        (row.stopped, row.status, row.agent, row.ports) = (true, Status::Unknown, None, vec![3000]);
        let git = row.git.as_mut().unwrap();
        (git.state, git.conflicts) = (GitState::Conflicts, vec!["app.txt".into()]);
    });
    rig.edit("cache", |row| (row.turn_cut_off, row.reply) = (true, Some("All done.".into())));
    rig.line_with(&["■", "login"]);
    rig.line_with(&["Conflicts with main in app.txt", "conflicts", ":3000"]);
    rig.line_with(&["B update", "L land"]);
    assert_eq!(rig.line_with(&["‖", "cache"]) + 1, rig.line_with(&["Its turn was cut off"]));
    assert!(!rig.screen().contains("All done."));
}
