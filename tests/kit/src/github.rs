//! A scripted GitHub that executes queries on the published schema. See `tests/github/server.js`.

use std::fs;

use serde_json::{Value, json};

use crate::sandbox::write_file;
use crate::{Running, Sandbox, system_program};

/// The server, which the sandbox's settings point to.
pub struct GitHub<'a> {
    sandbox: &'a Sandbox,
    server: Running,
    /// Its host and port.
    pub host: String,
}

impl<'a> GitHub<'a> {
    /// A sandbox that has a token for it.
    pub fn sandbox() -> Sandbox {
        Sandbox::builder().env("GH_ENTERPRISE_TOKEN", "dummy-token").build()
    }

    /// Starts it, and adds `[github]` with further `settings` to the sandbox's config.
    #[track_caller]
    pub fn start(sandbox: &'a Sandbox, settings: &str, prs: Value) -> Self {
        let (node, world) = (system_program("node"), sandbox.root().join("github.json"));
        write_file(&world, json!({ "prs": prs }).to_string());
        let packages = node.ancestors().nth(2).expect("the tools folder").join("github");
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../github/server.js");
        let server = Running::start(sandbox.command(&node).arg(script).args([packages, world]));
        let host = format!("127.0.0.1:{}", server.wait_json_line("its port", |_| true)["port"]);
        sandbox.configure(&format!("[github]\napi_url = 'http://{host}/api/v3'\n{settings}"));
        GitHub { sandbox, server, host }
    }

    /// The requests so far, each with its `points` and its `size` in repositories. None may have been invalid.
    #[track_caller]
    pub fn requests(&self) -> Vec<Value> {
        let requests = self.server.json_lines().split_off(1);
        assert!(requests.iter().all(|request| request["faults"] == json!([])), "{requests:?}");
        requests
    }

    /// The input of each request to open a pull request, refused or not.
    #[track_caller]
    pub fn proposals(&self) -> Vec<Value> {
        let inputs = self.requests().into_iter().map(|mut request| request["input"].take());
        inputs.filter(Value::is_object).collect()
    }

    /// Changes what it has, and lets two minutes pass for Holdfast, which then asks again.
    #[track_caller]
    pub fn change(&self, world: Value) {
        let (file, draft) =
            (self.sandbox.root().join("github.json"), self.sandbox.root().join("github.new"));
        write_file(&draft, world.to_string());
        fs::rename(draft, file).expect("replacing the world");
        let cache = self.sandbox.state().join("github-titles.json");
        let mut saved: Value =
            serde_json::from_slice(&fs::read(&cache).expect("the cache")).expect("JSON");
        for pause in ["paid_until", "quiet_until"] {
            saved["value"]["schedule"][pause] = 0.into();
        }
        write_file(&cache, saved.to_string());
        let before = self.requests().len();
        self.sandbox.holdfast().run(&["service", "reload"]).exits(0);
        crate::wait_until("Holdfast to ask again", || self.requests().len() > before);
    }
}
