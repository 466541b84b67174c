//! All that can be seen of a git checkout, and an agent whose turns change one.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::Value;

use crate::sandbox::Sandbox;
use crate::stand_in::StandIn;
use crate::tmux::Tmux;
use crate::wait::eventually;

/// A checkout at one moment, as read without Holdfast.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CheckoutState {
    /// Each file's permissions and bytes, or each link's target.
    pub files: BTreeMap<String, String>,
    /// What the index has for each path, with its flags.
    pub index: BTreeMap<String, String>,
    /// The branch, and the commit.
    pub head: String,
}

impl CheckoutState {
    /// Reads the checkout whose top is `root`.
    #[track_caller]
    pub fn of(sandbox: &Sandbox, root: &Path) -> CheckoutState {
        let script = "git symbolic-ref -q HEAD || true; git rev-parse -q --verify HEAD || true
            printf '\\1'; git ls-files -z -v --stage; printf '\\1'; git diff-files -z --name-only --diff-filter=A";
        let printed = sandbox.shell(root, script);
        let [head, entries, intended] = printed.split('\x01').collect::<Vec<_>>()[..] else {
            panic!("git printed {printed:?}")
        };
        let mut state =
            CheckoutState { files: BTreeMap::new(), index: BTreeMap::new(), head: head.into() };
        let intended = intended.split_terminator('\0').map(|path| ("intended", path));
        for (fields, path) in
            entries.split('\0').filter_map(|it| it.split_once('\t')).chain(intended)
        {
            *state.index.entry(path.to_owned()).or_default() += fields;
        }
        state.read(root, root);
        state
    }

    fn read(&mut self, root: &Path, folder: &Path) {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let name = path.strip_prefix(root).unwrap().to_string_lossy().into_owned();
            let metadata = path.symlink_metadata().unwrap();
            if metadata.is_symlink() {
                self.files.insert(name, format!("-> {}", fs::read_link(&path).unwrap().display()));
            } else if metadata.is_file() {
                let (mode, bytes) =
                    (metadata.permissions().mode() & 0o7777, fs::read(&path).unwrap());
                self.files.insert(name, format!("{mode:o} {}", bytes.escape_ascii()));
            } else if name != ".git" {
                self.read(root, &path);
            }
        }
    }
}

/// A stand-in agent in the sandbox's project, whose turns are shell scripts.
pub struct Worker<'a> {
    /// The stand-in itself.
    pub agent: StandIn,
    name: String,
    sandbox: &'a Sandbox,
}

impl<'a> Worker<'a> {
    /// Starts it in a tmux session of this name, and waits for its row.
    #[track_caller]
    pub fn start(sandbox: &'a Sandbox, name: &str) -> Self {
        let agent = StandIn::start(&Tmux::new(sandbox).session(name));
        sandbox.holdfast().wait_row(agent.process, "a verified row", |row| {
            row["status"] == "idle" && row["identity"]["verified"] == true && row["name"] == name
        });
        Worker { agent, name: name.to_owned(), sandbox }
    }

    /// Starts a turn, and waits for the checkpoint before it, as a model's first reply would take that long.
    #[track_caller]
    pub fn begin(&self, request: &str) {
        self.agent.prompt(request);
        self.wait_last_turn(true);
    }

    /// Ends the turn, and gives it as `turns` does.
    #[track_caller]
    pub fn end(&self) -> Value {
        self.agent.finish("Done.");
        self.wait_last_turn(false)
    }

    /// A whole turn that runs a script.
    #[track_caller]
    pub fn turn(&self, script: &str) -> Value {
        self.begin("Go on");
        self.sandbox.shell(self.sandbox.project(), script);
        self.end()
    }

    /// The service may be restarting meanwhile.
    #[track_caller]
    fn wait_last_turn(&self, is_running: bool) -> Value {
        eventually(if is_running { "a turn to begin" } else { "the turn to end" }, || {
            let listed = self.sandbox.holdfast().run(&["turns", &self.name, "--json"]);
            let turns: Value = listed.stdout.parse().unwrap_or_default();
            let last = turns["turns"].as_array().and_then(|turns| turns.last());
            last.filter(|turn| turn["running"] == is_running).cloned().ok_or(listed.to_string())
        })
    }
}
