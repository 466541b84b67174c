//! Each built-in agent's real rules, and its recorded screens as those rules read them.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use holdfast_agents::cases::Case;
use holdfast_agents::rules::Signs;
use holdfast_agents::{Controls, Input, Rulebook};
use holdfast_protocol::session::{Ask, AskKind, Status};
use holdfast_protocol::{Home, text};

/// The draft that every agent was recorded with.
pub const PROMPT: &str = "half a thought\nand more";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scene {
    Idle,
    Draft,
    Working,
    Interrupted,
    Permission,
    Question,
    Menu,
}

impl Scene {
    fn files(self) -> &'static [&'static str] {
        match self {
            Scene::Idle => &["done-80"],
            Scene::Draft => &["draft-80"],
            Scene::Working => &["working-80"],
            Scene::Interrupted => &["interrupted-80"],
            Scene::Permission => &["permission-80", "permission", "permission-bash"],
            Scene::Question => &["question", "question-themed-45"],
            Scene::Menu => &["menu-80"],
        }
    }

    pub fn is_dialog(self) -> bool {
        matches!(self, Scene::Permission | Scene::Question | Scene::Menu)
    }
}

pub struct Screen {
    pub styled: String,
    pub status: Status,
    pub ask: Option<Ask>,
    pub input: Input,
}

pub struct Recordings {
    pub kind: &'static str,
    pub controls: Arc<dyn Controls>,
    cases: HashMap<Scene, Case>,
    /// Reading a screen is slow in a debug build, so each is read once.
    read: RefCell<HashMap<(Scene, String), Rc<Screen>>>,
}

impl Recordings {
    pub fn of(kind: &'static str) -> Recordings {
        let nowhere = Path::new(env!("CARGO_TARGET_TMPDIR")).join("no-such-home");
        let book = Rulebook::load(&nowhere);
        let adapters = holdfast_agents::adapters(&Home::under(nowhere), &Default::default(), &book);
        let controls = adapters.iter().map(|it| it.controls()).find(|it| it.rules().kind == kind);
        let folder = format!("{}/../agents/src/builtin/{kind}/screens", env!("CARGO_MANIFEST_DIR"));
        let read = |name| std::fs::read_to_string(format!("{folder}/{name}.screen")).ok();
        let case =
            |scene: Scene| Some((scene, Case::parse(&scene.files().iter().find_map(read)?)?));
        use Scene::*;
        let scenes = [Idle, Draft, Working, Interrupted, Permission, Question, Menu];
        let cases = scenes.into_iter().filter_map(case).collect();
        Recordings { kind, controls: controls.unwrap(), cases, read: RefCell::default() }
    }

    pub fn has(&self, scene: Scene) -> bool {
        self.cases.contains_key(&scene)
    }

    pub fn has_transcript(&self) -> bool {
        !["aider", "cline"].contains(&self.kind)
    }

    /// The recorded screen, with `draft` in its input box if the scene is a draft.
    pub fn screen(&self, scene: Scene, draft: &str) -> Rc<Screen> {
        let draft = if scene == Scene::Draft { draft } else { "" };
        let mut read = self.read.borrow_mut();
        read.entry((scene, draft.to_owned()))
            .or_insert_with(|| self.read(scene, draft).into())
            .clone()
    }

    fn read(&self, scene: Scene, draft: &str) -> Screen {
        let case =
            self.cases.get(&scene).unwrap_or_else(|| panic!("{} has no {scene:?}", self.kind));
        let mut styled = case.screen.clone();
        if scene == Scene::Draft && draft != PROMPT {
            let kept = styled.lines().filter(|line| !line.contains("and more"));
            let replaced = format!("{draft:14}");
            styled = kept.collect::<Vec<_>>().join("\n").replace("half a thought", &replaced);
        }
        let signs =
            Signs { title: case.label("title").unwrap_or_default().into(), ..Signs::default() };
        let mut reading = self.controls.rules().read(&text::plain(&styled), &signs);
        // Claude Code's adapter learns the kind of a dialog from its registry, and not from the rules.
        if let Some(ask) = reading.ask.as_mut().filter(|_| self.kind == "claude") {
            match scene {
                Scene::Permission => ask.kind = AskKind::Permission,
                Scene::Question => ask.kind = AskKind::Question,
                _ => {}
            }
            let field = ask.options.iter().position(|it| it.label.starts_with("Type something"));
            ask.options.truncate(field.unwrap_or(usize::MAX));
        }
        assert_eq!(reading.ask.is_some(), scene.is_dialog(), "{} {scene:?}", self.kind);
        let input = self.controls.input(&styled);
        // Colours and trailing spaces matter only to the reading of the box, and slow the replays down.
        let styled =
            text::plain(&styled).lines().map(|line| line.trim_end().to_owned() + "\n").collect();
        Screen { styled, status: reading.status, ask: reading.ask, input }
    }
}

/// `styled` with the cursor of its numbered list moved down to the option at `place`.
pub fn with_cursor_at(styled: &str, place: usize) -> String {
    let plain = text::plain(styled);
    let marked =
        ["› ", "● ", "❯ ", "▶ "].into_iter().find(|it| plain.contains(&format!("{it}1. ")));
    // A dialog without numbers shows its cursor by colour alone.
    let Some(mark) = marked else { return styled.to_owned() + &"\x1b[0m".repeat(place) };
    let number = format!("{}. ", place + 1);
    plain
        .replace(&format!("{mark}1. "), "  1. ")
        .replace(&format!("  {number}"), &format!("{mark}{number}"))
}
