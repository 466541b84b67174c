//! The page's rules, played on each of its acts: nothing typed is lost, nothing is done twice, and a failed request
//! moves nothing. In CI every second act meets one fault, in rotation. The tests that are ignored give
//! each act all of them.

mod changes;
mod conversation;
mod reading;
mod sessions;

use std::cell::Cell;
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use holdfast_testkit::{Browser, Device, Sandbox, Value, json, wait_for};

use super::Server;
use super::page::{self, FAILURE, fill, visit};

/// The acts whose faults are injected in `start.rs`, or which need the push service of `push.rs`.
const TESTED_ELSEWHERE: [&str; 3] = ["start", "push-on", "push-off"];
/// The names under which the page stores the acts that are under way.
const PENDING: &str = "Object.keys(localStorage).filter((name) => name.startsWith('act '))";
const LAPSED: &str = ".notice.failed:has-text('just changed')";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    DroppedRequest,
    LostResponse,
    ReloadBeforeResponse,
}

const FAULTS: [Fault; 3] =
    [Fault::DroppedRequest, Fault::LostResponse, Fault::ReloadBeforeResponse];

#[derive(Clone, Copy, PartialEq)]
enum Extent {
    Sample,
    EveryFault,
}

/// A kind of act as `defineAct` names it, and what readies the service for one. That is given a word which is new.
type Act<Cast> = (&'static str, for<'a> fn(&'a Stage<'a>, &'a Cast, &'a str) -> Scene<'a>);

/// How one act is reached on the page, and how it shows in the service.
struct Scene<'a> {
    address: String,
    /// What is clicked before its form or button shows.
    way: Vec<String>,
    /// Each field's selector, and what is typed there.
    fields: Vec<(&'static str, String)>,
    button: String,
    /// What leaves the screen once it is done, so that another control takes its place.
    leaves: Option<String>,
    times_done: Box<dyn Fn() -> usize + 'a>,
}

impl<'a> Scene<'a> {
    fn new<Times: Into<usize>>(
        address: String,
        button: impl Into<String>,
        times_done: impl Fn() -> Times + 'a,
    ) -> Self {
        let times_done = Box::new(move || times_done().into());
        Scene {
            address,
            way: Vec::new(),
            fields: Vec::new(),
            button: button.into(),
            leaves: None,
            times_done,
        }
    }

    fn after(mut self, click: impl Into<String>) -> Self {
        self.way.push(click.into());
        self
    }

    fn whose_button_leaves(mut self) -> Self {
        self.leaves = Some(self.button.clone());
        self
    }

    fn typing(mut self, field: &'static str, words: &str) -> Self {
        self.fields.push((field, words.to_owned()));
        self
    }
}

/// A phone with the board open.
struct Stage<'a> {
    sandbox: &'a Sandbox,
    server: Server,
    browser: Browser,
    words_used: Cell<usize>,
}

impl<'a> Stage<'a> {
    fn open(sandbox: &'a Sandbox) -> Self {
        let server = Server::start(sandbox);
        let browser = page::open(sandbox, Device::Phone, &server);
        Stage { sandbox, server, browser, words_used: Cell::new(0) }
    }

    fn new_word(&self) -> String {
        format!("case{}", 100 + self.words_used.replace(self.words_used.get() + 1))
    }

    /// The row with this name, or null.
    fn row(&self, name: &str) -> Value {
        self.sandbox.holdfast().board().named(name).cloned().unwrap_or_default()
    }

    fn play<Cast>(&self, cast: &Cast, acts: &[Act<Cast>], extent: Extent) {
        let step = if extent == Extent::EveryFault { 1 } else { 2 };
        for (place, (kind, set_up)) in acts.iter().enumerate().step_by(step) {
            let own = FAULTS[place % FAULTS.len()];
            for fault in FAULTS.into_iter().filter(|it| *it == own || extent == Extent::EveryFault)
            {
                eprintln!("{kind}: {fault:?}");
                let word = self.new_word();
                let scene = set_up(self, cast, &word);
                self.reach(&scene);
                scene.fields.iter().for_each(|(field, words)| fill(&self.browser, field, words));
                if fault == own && !scene.fields.is_empty() {
                    self.try_to_lose_typing(&scene);
                }
                self.meet(kind, &scene, fault);
            }
        }
        self.browser.assert_no_problems();
    }

    fn reach(&self, scene: &Scene) {
        visit(&self.browser, &scene.address);
        scene.way.iter().for_each(|selector| self.browser.click(selector));
        self.browser.see(&scene.button);
    }

    #[track_caller]
    fn assert_typed(&self, scene: &Scene) {
        for (field, words) in &scene.fields {
            assert_eq!(self.browser.step("holds", *field), *words, "{field}");
        }
    }

    fn try_to_lose_typing(&self, scene: &Scene) {
        let browser = &self.browser;
        // The top edge is a heading, or the backdrop of a sheet.
        for (step, argument) in [("tap", json!([195, 4])), ("back", json!(0)), ("reload", json!(0))]
        {
            browser.step(step, argument);
            browser.see("main.live");
            self.reach(scene);
            self.assert_typed(scene);
        }

        browser.step("cutOff", "/api/");
        browser.step("evaluate", "dispatchEvent(new Event('online'))");
        browser.see(".notice.offline");
        browser.see(&format!("{} >> :scope[aria-disabled=true]", scene.button));
        self.assert_typed(scene);
        browser.step("heal", ());
        browser.see("main.live");
        self.assert_typed(scene);

        browser.step("inject", "refuse");
        browser.click(&scene.button);
        browser.see(&format!("{FAILURE}:has-text('refused by the test')"));
        browser.step("heal", ());
        self.reach(scene);
        self.assert_typed(scene);
    }

    fn meet(&self, kind: &str, scene: &Scene, fault: Fault) {
        let browser = &self.browser;
        let wait_done = || wait_for("it to be done", &scene.times_done, |times| *times > 0);
        let expect_pending = || {
            let prefix = json!(format!("act {kind} "));
            browser.expect(
                &format!("{PENDING}.map((name) => name.startsWith({prefix}))"),
                json!([true]),
            );
        };
        assert_eq!((scene.times_done)(), 0);
        match fault {
            Fault::DroppedRequest => {
                browser.step("inject", "drop");
                browser.step("markControls", &*scene.button);
                browser.click(&scene.button);
                expect_pending();
                self.wait_asking();
                browser.step("heal", ());
                browser.see(&format!("{FAILURE}:has-text('nothing was done')"));
                assert_eq!(browser.step("evaluate", "movedControls()"), json!([]));
                assert_eq!((scene.times_done)(), 0);

                self.reach(scene);
                self.assert_typed(scene);
                browser.step("inject", ());
                browser.click(&scene.button);
                wait_done();
            }
            Fault::LostResponse => {
                browser.step("inject", "lose");
                let point = browser.step("doubleTap", &*scene.button);
                wait_done();
                self.wait_asking();
                expect_pending();
                // On a quick connection the second tap comes after the outcome, and whatever that has moved.
                browser.step("heal", ());
                browser.expect(PENDING, json!([]));
                scene.leaves.iter().for_each(|selector| drop(browser.step("gone", &**selector)));
                browser.step("tap", point);
            }
            Fault::ReloadBeforeResponse => {
                browser.step("inject", "withhold");
                browser.click(&scene.button);
                wait_done();
                browser.step("reload", ());
                self.wait_asking();
                expect_pending();
            }
        }
        browser.step("heal", ());
        browser.expect(PENDING, json!([]));
        let failure = format!("document.querySelector('{FAILURE}')?.innerText ?? ''");
        assert_eq!(browser.step("evaluate", failure), "");
        assert_eq!(
            (browser.step("counts", ())["acts"].take(), (scene.times_done)()),
            (json!(1), 1)
        );
        for (_, words) in &scene.fields {
            let is_kept = format!("Object.values(localStorage).includes({})", json!(words));
            assert_eq!(
                browser.step("evaluate", is_kept),
                false,
                "what was sent is no draft any more"
            );
        }
    }

    #[track_caller]
    fn wait_asking(&self) {
        let counts = || self.browser.step("counts", ());
        wait_for("the page to ask what came of it", counts, |counts| counts["receipts"] != 0);
    }

    /// Opens a scene's confirmation, and asserts that `change` closes it with nothing done.
    #[track_caller]
    fn assert_lapses(&self, scene: &Scene, change: impl FnOnce()) {
        self.reach(scene);
        self.browser.step("inject", ());
        change();
        self.browser.see(LAPSED);
        page::expect_count(&self.browser, "dialog[open]", 0);
        assert_eq!(self.browser.step("counts", ())["acts"], 0);
        assert_eq!((scene.times_done)(), 0);
    }
}

/// The first argument of each call of `defineAct` in this folder's scripts.
fn defined_acts(folder: &Path) -> Vec<String> {
    let mut kinds = Vec::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            kinds.extend(defined_acts(&path));
        } else if path.extension().is_some_and(|it| it == "js") && !path.ends_with("core/acts.js") {
            let script = fs::read_to_string(&path).unwrap();
            let calls = script.split("defineAct(").skip(1);
            kinds.extend(calls.map(|call| call.split('"').nth(1).unwrap_or(call).to_owned()));
        }
    }
    kinds
}

#[test]
fn each_act_of_the_page_is_in_a_table() {
    let tabled = (changes::acts().map(|act| act.0).into_iter())
        .chain(conversation::acts().map(|act| act.0))
        .chain(sessions::ACTS.map(|act| act.0));
    let tabled: BTreeSet<_> = tabled.map(str::to_owned).collect();
    let mut defined = defined_acts(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src/web/page"));
    defined.retain(|kind| !TESTED_ELSEWHERE.contains(&kind.as_str()));
    defined.sort();
    assert_eq!(defined, Vec::from_iter(tabled));
}
