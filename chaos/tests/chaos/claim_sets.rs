//! A commit drops exactly its owner's orphans that are older than its begin and have no keep.

use holdfast_chaos::invariants::{assert_kept, assert_let_go};
use holdfast_chaos::wire::{Answer, BEGIN, CLAIM, COMMIT, DONE, frame};
use holdfast_chaos::{App, Program, new_id};
use holdfast_testkit::{Sandbox, Value};

struct Scene {
    sandbox: Sandbox,
    owner: String,
}

impl Scene {
    fn new() -> Scene {
        let sandbox = Sandbox::new();
        sandbox.holdfast().start();
        Scene { sandbox, owner: new_id() }
    }

    fn app(&self) -> App {
        App::hello(&self.sandbox, &self.owner)
    }

    fn orphan(&self) -> Program {
        self.app().leave_orphan(&self.sandbox, "")
    }

    #[track_caller]
    fn assert_kept(&self, program: &Program, state: &str) -> Value {
        assert_kept(self.sandbox.holdfast(), &program.id, program.process, state)
    }

    /// Shows too that what spared the program so far was not a holder that drops nothing.
    #[track_caller]
    fn assert_an_empty_set_drops(&self, program: &Program) {
        assert_eq!(self.app().claim(&[]), Answer::Done { dropped: 1 });
        assert_let_go(self.sandbox.holdfast(), &program.id, program.process);
    }
}

#[test]
fn a_commit_drops_the_orphans_that_it_does_not_keep() {
    let scene = Scene::new();
    let (kept, forgotten) = (scene.orphan(), scene.orphan());
    assert_eq!(scene.assert_kept(&kept, "draining")["claimed"], Value::Null);

    let answer = scene.app().claim(&[&kept.id.to_uppercase(), &new_id()]);
    assert_eq!(answer, Answer::Done { dropped: 1 });
    assert_let_go(scene.sandbox.holdfast(), &forgotten.id, forgotten.process);
    assert_eq!(scene.assert_kept(&kept, "draining")["claimed"], true);
    scene.assert_an_empty_set_drops(&kept);
}

#[test]
fn a_live_session_that_no_snapshot_names_is_untouched() {
    let scene = Scene::new();
    let (app, program) = (scene.app(), Program::start(&scene.sandbox, ""));
    app.escrow(&program);
    assert_eq!(app.claim(&[]), DONE);
    assert_eq!(scene.assert_kept(&program, "attached")["claimed"], false);
    program.assert_answers();
}

#[test]
fn a_set_that_is_cut_short_miscounted_or_never_begun_drops_nothing() {
    let scene = Scene::new();
    let orphan = scene.orphan();

    let dying = scene.app();
    dying.begin();
    dying.send(&frame(CLAIM, "", &[], &[COMMIT])[..72], None);
    drop(dying);

    let app = scene.app();
    assert_eq!(app.commit(0), Answer::Refused, "a begin does not carry over to a new connection");
    for count in [0, 2] {
        app.begin();
        app.keep(&new_id());
        assert_eq!(app.commit(count), Answer::Refused);
    }
    app.begin();
    app.keep("a keep that was garbled");
    assert_eq!(app.commit(1), Answer::Refused);
    let nameless = App::legacy(&scene.sandbox);
    assert_eq!(nameless.ask(frame(CLAIM, "", &[], &[BEGIN]), None), Answer::Refused);
    assert_eq!(nameless.commit(0), Answer::Refused);

    assert_eq!(scene.assert_kept(&orphan, "draining")["claimed"], Value::Null);
    scene.assert_an_empty_set_drops(&orphan);
}

#[test]
fn another_owners_set_neither_drops_nor_takes_an_orphan() {
    let scene = Scene::new();
    let orphan = scene.orphan();
    let stranger = App::hello(&scene.sandbox, &new_id());
    assert_eq!(stranger.claim(&[&orphan.id]), DONE);
    assert_eq!(stranger.claim(&[]), DONE);
    assert_eq!(scene.assert_kept(&orphan, "draining")["owner"], scene.owner);
    scene.assert_an_empty_set_drops(&orphan);
}

#[test]
fn a_session_orphaned_after_the_begin_waits_for_the_next_set() {
    let scene = Scene::new();
    let app = scene.app();
    app.begin();
    let orphan = scene.orphan();
    assert_eq!(app.commit(0), DONE);
    scene.assert_kept(&orphan, "draining");
    scene.assert_an_empty_set_drops(&orphan);
}

#[test]
fn a_new_holder_knows_owners_and_claims_and_brings_back_nothing_that_was_dropped() {
    let scene = Scene::new();
    let holdfast = scene.sandbox.holdfast();
    let (kept, _forgotten) = (scene.orphan(), scene.orphan());
    assert_eq!(scene.app().claim(&[&kept.id]), Answer::Done { dropped: 1 });
    let before = holdfast.escrowed();

    holdfast.kill_and_recover("holder");
    assert_eq!(holdfast.escrowed(), before);
    scene.assert_an_empty_set_drops(&kept);
}
