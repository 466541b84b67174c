//! Sessions for tests, and a board that is driven as the shell drives it.

use holdfast_protocol::board::{Board, Change};
use holdfast_protocol::prs::Pr;
use holdfast_protocol::session::Session;
use holdfast_protocol::session::*;
use jiff::{SignedDuration, Timestamp};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::Buffer;
use ratatui::crossterm::event::{
    Event as Input, KeyCode, KeyModifiers, MouseEvent, MouseEventKind,
};
use unicode_width::UnicodeWidthStr;

use super::model::{Drawn, Effect, Event, Model, Surroundings};
use super::view;
use crate::client::feed::Update;

const START: Timestamp = Timestamp::constant(1_800_000_000, 0);

pub fn id(name: &str) -> SessionId {
    SessionId::derive(name)
}

pub fn session(name: &str, project: &str, status: Status, age_seconds: i64) -> Session {
    Session::default().with(|row| {
        row.id = id(name);
        row.name = name.into();
        row.machine = "devbox".into();
        row.pane = Pane { kind: PaneKind::Tmux, id: "%3".into(), pid: 4100, socket: None };
        row.cwd = format!("/home/dev/{project}");
        row.project = project.into();
        row.agent = Some(Agent { kind: "claude".into(), pid: 4188 });
        row.identity = Identity::verified("61fcd0b0-1a01-421d-a2a5-af4888bd60d8");
        row.status = status;
        row.since = START - SignedDuration::from_secs(age_seconds);
    })
}

/// Twelve sessions, with something of every kind.
pub fn dozen() -> Vec<Session> {
    use Status::{Idle, Unknown, Waiting, Working};
    let mut rows = [
        ("api", "api", Waiting, 420, "Fix the login", "Sessions expire at once; find out why"),
        ("billing", "shop", Waiting, 42, "Move invoices to a queue", "Invoices block checkout"),
        ("docs", "website", Idle, 4000, "Rewrite the quick start", "Make it fit one screen"),
        ("deploy", "infra", Idle, 180, "Rotate certificates", "Rotate the staging certificates"),
        ("parser", "compiler", Working, 1500, "Recover from errors", "Keep parsing after a typo"),
        (
            "翻訳",
            "website",
            Working,
            300,
            "設定画面を日本語に翻訳する 🌏",
            "設定画面を翻訳してください",
        ),
        ("flaky", "api", Working, 12, "Hunt the flaky test", "Run it until it fails"),
        ("perf", "compiler", Idle, 200_000, "Profile the linker", "Why is linking slow?"),
        ("web", "shop", Idle, 9000, "Dark mode", "Add a dark theme"),
        ("editor", "notes", Idle, 7000, "Tidy the index", "Sort the index by date"),
        ("scratch", "dev", Idle, 60, "", ""),
        ("remote", "infra", Unknown, 900, "", ""),
    ]
    .map(|(name, project, status, age, title, request)| {
        let text = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        session(name, project, status, age).with(|row| {
            row.title = text(title);
            row.request = text(request);
        })
    });
    let ask = |id: &str, kind, text: &str, options: &[&str]| {
        let options = options.iter().copied().map(AskOption::from).collect();
        Some(Ask { id: id.into(), kind, text: text.into(), options, ..Ask::default() })
    };
    let task = |subject: &str, status| Task { subject: subject.into(), status };
    let [api, billing, docs, deploy, parser, _, flaky, _, web, editor, _, remote] = &mut rows;
    api.ask = ask(
        "api-ask",
        AskKind::Permission,
        "Bash: cargo test -p auth",
        &["Yes", "Yes, always", "No"],
    );
    billing.ask = ask(
        "billing-ask",
        AskKind::Question,
        "Which queue should invoices use?",
        &["Redis", "SQS"],
    );
    (api.unread, docs.unread) = (true, true);
    deploy.error = Some("API Error: 529 Overloaded".into());
    parser.step = Some("Edit: src/parse/recover.rs".into());
    parser.tasks = vec![
        task("Find the sync points", TaskStatus::Completed),
        task("Skip to the next item", TaskStatus::InProgress),
        task("Test with broken files", TaskStatus::Pending),
    ];
    parser.jobs = vec![Job { kind: JobKind::Agent, label: "Survey other parsers".into() }];
    flaky.step = Some("Bash: Run the suite 200 times".into());
    web.jobs = vec![Job { kind: JobKind::Shell, label: "Run the dev server".into() }];
    editor.pane = Pane { kind: PaneKind::Process, id: "5120".into(), pid: 5120, socket: None };
    remote.stale = true;
    remote.identity = Identity::unverified("no record names this process");
    remote.warnings = vec![Warning::new("tmux", "its tmux server does not answer")];
    rows.into()
}

pub fn pr(number: u64, status: &str, title: &str, context: &str) -> Pr {
    let url = format!("https://github.com/acme/api/pull/{number}");
    let pr = serde_json::json!({
        "repo": "acme/api", "number": number, "status": status, "title": title, "context": context, "url": url,
    });
    serde_json::from_value(pr).unwrap()
}

/// The dozen, with what a model adds to `docs` and `perf`.
pub fn classified() -> Vec<Session> {
    let mut rows = dozen();
    let pending = [("Choose the install method", true), ("Add a picture", false)];
    rows[2].summary = Some(Summary {
        done: "Cut the quick start to one screen".into(),
        pending: pending
            .map(|(text, waits_on_you)| Pending { text: text.into(), waits_on_you })
            .into(),
        ..Summary::default()
    });
    rows[2].prs = vec![
        pr(12, "active", "Shorter guide", "Author; awaits review"),
        pr(123, "done", "Repair anchors", "Reviewed; two comments"),
    ];
    rows[2].pr_history = vec![pr(7, "removed", "Old theme", "Handed off")];
    rows[7].prs = vec![pr(12, "done", "Shorter guide", "Approved it")];
    rows
}

/// The dozen over and over, under different names.
pub fn many(count: usize) -> Vec<Session> {
    let rename = |(row, number): (Session, usize)| {
        let name = format!("{}:{number}", row.name);
        row.with(|row| {
            row.id = id(&name);
            row.name = name;
        })
    };
    dozen().into_iter().cycle().zip(0..count).map(rename).collect()
}

pub struct Rig {
    pub model: Model,
    pub size: (u16, u16),
    pub buffer: Buffer,
    now: Timestamp,
    effects: Vec<Effect>,
}

impl Rig {
    pub fn new(sessions: Vec<Session>, width: u16, height: u16) -> Rig {
        let model = Model::new(Surroundings { colour: true, popup: false }, START);
        let (buffer, effects) = (Buffer::default(), Vec::new());
        let mut rig = Rig { model, size: (width, height), buffer, now: START, effects };
        rig.send(Event::Feed(Update::State(Board::new(
            String::new(),
            0,
            Default::default(),
            sessions,
        ))));
        rig
    }

    /// Applies `event` and draws.
    pub fn send(&mut self, event: Event) -> &mut Rig {
        self.effects.extend(self.model.update(event, self.now));
        let mut terminal = Terminal::new(TestBackend::new(self.size.0, self.size.1)).unwrap();
        let mut drawn = Drawn::default();
        let frame = terminal.draw(|frame| drawn = view::draw(&self.model, frame)).unwrap();
        self.buffer = frame.buffer.clone();
        self.effects.extend(self.model.update(Event::Drawn(drawn), self.now));
        self
    }

    pub fn change(&mut self, change: Change) -> &mut Rig {
        self.send(Event::Feed(Update::Changed { revision: self.model.board.revision + 1, change }))
    }

    pub fn edit(&mut self, name: &str, edit: impl FnOnce(&mut Session)) -> &mut Rig {
        let mut session =
            self.model.board.sessions.iter().find(|s| s.name == name).unwrap().clone();
        edit(&mut session);
        self.change(Change::Session { session: session.into() })
    }

    pub fn pass(&mut self, milliseconds: i64) -> &mut Rig {
        self.now += SignedDuration::from_millis(milliseconds);
        self.send(Event::Tick)
    }

    pub fn press(&mut self, key: KeyCode) -> &mut Rig {
        self.send(Event::Input(Input::Key(key.into())))
    }

    pub fn keys(&mut self, keys: &str) -> &mut Rig {
        keys.chars().fold(self, |rig, key| rig.press(KeyCode::Char(key)))
    }

    pub fn mouse(&mut self, kind: MouseEventKind, row: usize) -> &mut Rig {
        let event = MouseEvent { kind, column: 9, row: row as u16, modifiers: KeyModifiers::NONE };
        self.send(Event::Input(Input::Mouse(event)))
    }

    /// The effects since the last call.
    pub fn effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }

    pub fn selected(&self) -> &str {
        self.model.selected().map_or("", |session| &session.name)
    }

    pub fn shown(&self) -> Vec<&str> {
        self.model.shown().map(|session| session.name.as_str()).collect()
    }

    pub fn screen(&self) -> String {
        let mut screen = String::new();
        for row in self.buffer.area.rows() {
            let mut line = String::new();
            while let Some(cell) = self.buffer.cell((line.width() as u16, row.y)) {
                line += cell.symbol();
            }
            screen += &format!("{}\n", line.trim_end());
        }
        screen
    }

    /// The number of the first line that holds all of `parts`.
    #[track_caller]
    pub fn line_with(&self, parts: &[&str]) -> usize {
        let screen = self.screen();
        let found = screen.lines().position(|line| parts.iter().all(|part| line.contains(part)));
        assert!(found.is_some(), "no line has {parts:?}:\n{screen}");
        found.unwrap()
    }
}
