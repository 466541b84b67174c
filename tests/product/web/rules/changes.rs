//! The acts on a task, which the toy agent works on, and on the turns of a stand-in.

use std::path::PathBuf;

use holdfast_testkit::{Sandbox, Value, Worker, json};

use super::super::page::{CONFIRM, SESSION_MENU, action, address, item, visit};
use super::{Act, Extent, LAPSED, Scene, Stage};
use crate::feedback::prompts;
use crate::handoff::install_heir;
use crate::support::{mentions, text};
use crate::toy::{self, try_start, wait_row};

pub fn acts<'w>() -> [Act<Worker<'w>>; 9] {
    [
        ("land", land),
        ("update", update),
        ("hand over", hand_over),
        ("finish", finish),
        ("undo", undo),
        ("reviewed", mark_reviewed),
        ("comment", comment),
        ("delete comment", delete_comment),
        ("review", send_review),
    ]
}

/// Starts a task, and gives its worktree.
fn start(stage: &Stage, name: &str) -> PathBuf {
    let arguments = ["--agent", "toy", "--worktree", "--name", name];
    let started = try_start(stage.sandbox, &stage.sandbox.project(), &arguments).exits(0).json();
    wait_row(stage.sandbox, name, "an idle task", |row| {
        row["status"] == "idle" && row["git"]["task"] != json!(null)
    });
    text(&started["cwd"]).into()
}

fn changes(stage: &Stage, name: &str) -> String {
    address(stage.sandbox, name, "changes")
}

fn update<'a>(stage: &'a Stage, _: &Worker, name: &'a str) -> Scene<'a> {
    let (sandbox, task) = (stage.sandbox, start(stage, name));
    sandbox.shell(sandbox.project(), &format!("touch {name}; git add {name}; git commit -qm More"));
    wait_row(sandbox, name, "its base to move", |row| row["git"]["behind"] == 1);
    Scene::new(changes(stage, name), action("Update"), move || task.join(name).exists())
}

fn land<'a>(stage: &'a Stage, _: &Worker, name: &'a str) -> Scene<'a> {
    let sandbox = stage.sandbox;
    // The commit has the row read again, and the message is for what is left.
    let script = format!("echo work >{name}; git add .; git commit -qm Work; echo more >>{name}");
    sandbox.shell(start(stage, name), &script);
    wait_row(sandbox, name, "its file", |row| row["git"]["files"] == 1);
    let commits =
        move || sandbox.shell(sandbox.project(), "git log --format=%s").matches(name).count();
    let scene = Scene::new(changes(stage, name), CONFIRM, commits);
    scene.after(".summary p").after(action("Land")).typing("dialog textarea", name)
}

fn hand_over<'a>(stage: &'a Stage, _: &Worker, name: &'a str) -> Scene<'a> {
    stage.sandbox.shell(start(stage, name), "echo work >new.txt");
    let heard = || std::fs::read_to_string(stage.sandbox.home().join("heard")).unwrap_or_default();
    let scene = Scene::new(address(stage.sandbox, name, ""), CONFIRM, move || {
        heard().matches(name).count()
    });
    scene.after(SESSION_MENU).after(item("Hand over")).typing("dialog textarea", name)
}

fn finish<'a>(stage: &'a Stage, _: &Worker, name: &'a str) -> Scene<'a> {
    let task = start(stage, name);
    let scene = Scene::new(address(stage.sandbox, name, ""), CONFIRM, move || !task.exists());
    scene.after(SESSION_MENU).after(item("Finish"))
}

fn get(stage: &Stage, path: &str) -> Value {
    stage.server.reply(&format!("GET /api/sessions/api/{path}"), Value::Null)
}

fn count(list: &Value, holds: impl Fn(&Value) -> bool) -> usize {
    list.as_array().unwrap().iter().filter(|one| holds(one)).count()
}

fn write_notes(worker: &Worker, word: &str) {
    worker.turn(&format!("echo {word} >notes.txt"));
}

fn comments_saying(stage: &Stage, word: &str) -> usize {
    count(&get(stage, "review")["comments"], |comment| comment["text"] == word)
}

fn add_comment(stage: &Stage, word: &str) {
    stage.sandbox.holdfast().run(&["review", "api", "--comment", "notes.txt:1", word]).exits(0);
}

fn undo<'a>(stage: &'a Stage, worker: &Worker, word: &'a str) -> Scene<'a> {
    write_notes(worker, word);
    let undone = || count(&get(stage, "turns")["turns"], |turn| turn["undone"] == true);
    let before = undone();
    Scene::new(changes(stage, "api"), CONFIRM, move || undone() - before).after(action("Undo"))
}

fn mark_reviewed<'a>(stage: &'a Stage, worker: &Worker, word: &'a str) -> Scene<'a> {
    write_notes(worker, word);
    let is_reviewed = || get(stage, "diff?unreviewed=true")["files"] == json!([]);
    Scene::new(changes(stage, "api"), action("Mark reviewed"), is_reviewed)
}

fn comment<'a>(stage: &'a Stage, worker: &Worker, word: &'a str) -> Scene<'a> {
    write_notes(worker, word);
    let button = "button:text-is('Add comment')";
    let scene = Scene::new(changes(stage, "api"), button, || comments_saying(stage, word));
    scene.after(format!(".line.added:has-text('{word}')")).typing(".comment textarea", word)
}

fn delete_comment<'a>(stage: &'a Stage, _: &Worker, word: &'a str) -> Scene<'a> {
    add_comment(stage, word);
    add_comment(stage, "The next one must stay");
    let all = || count(&get(stage, "review")["comments"], |_| true);
    let (before, button) = (all(), format!(".comment:has-text('{word}') button:text-is('Delete')"));
    Scene::new(changes(stage, "api"), button, move || before - all()).whose_button_leaves()
}

fn send_review<'a>(stage: &'a Stage, _: &Worker, word: &'a str) -> Scene<'a> {
    add_comment(stage, "Why?");
    let times = || count(&prompts(stage.sandbox).into(), |prompt| mentions(&prompt["text"], word));
    let scene = Scene::new(changes(stage, "api"), CONFIRM, times);
    scene.after(action("Send")).typing("dialog textarea", word)
}

fn confirmations_lapse(stage: &Stage, worker: &Worker) {
    let (sandbox, browser) = (stage.sandbox, &stage.browser);
    stage.assert_lapses(&undo(stage, worker, "undone"), || write_notes(worker, "later"));
    let landing = land(stage, worker, "spared");
    let task = sandbox.home().join("project.worktrees/spared");
    stage.assert_lapses(&landing, || {
        // The row's figures do not show an edit from outside a turn.
        sandbox.shell(&task, "echo more >unseen");
    });

    // Outside the diff's screen, the sheet's own read is what brings the row up to date, and that is no change.
    visit(browser, "");
    sandbox.shell(&task, "echo more >uncounted");
    let row = "[...state.sessions.values()].find(({ name }) => name === 'spared')";
    let with_page = |script: &str| {
        format!(
            "Promise.all([import('/core/state.js'), import('/changes/landing.js')])\
             .then(([{{ state }}, {{ showLand }}]) => {script})"
        )
    };
    browser.step("evaluate", with_page(&format!("showLand({row}, 0)")));
    browser.expect(&with_page(&format!("{row}.git.files")), 3);
    browser.see("dialog:has-text('3 files')");
    sandbox.shell(&task, "echo more >committed; git add committed; git commit -qm More");
    browser.see(LAPSED);

    // Nor is a task offered for finishing while that would lose its files.
    visit(browser, &landing.address);
    browser.click(SESSION_MENU);
    browser.click(&item("Finish"));
    browser.see("dialog:has-text('cannot be finished yet'):has-text('untracked files')");
}

fn play(extent: Extent) {
    let sandbox = toy::sandbox_with_argument(Sandbox::builder());
    install_heir(&sandbox);
    sandbox.cue("../go");
    let (worker, stage) = (Worker::start(&sandbox, "api"), Stage::open(&sandbox));
    confirmations_lapse(&stage, &worker);
    stage.play(&worker, &acts(), extent);
}

#[test]
fn acts_on_changes_keep_the_rules() {
    play(Extent::Sample);
}

#[test]
#[ignore = "takes minutes"]
fn acts_on_changes_keep_the_rules_under_every_fault() {
    play(Extent::EveryFault);
}
