//! Numbered prompts that are queued for the real Claude Code, and must reach it once and in order.

use std::fmt;

use holdfast_testkit::{Claude, Sandbox, Value, eventually, wait_until};

/// The prompts of one agent.
pub struct Prompts<'a> {
    sandbox: &'a Sandbox,
    claude: Claude<'a>,
    session: String,
    queued: u64,
    /// How many of them the queue has finished with.
    settled: u64,
    /// Those that the queue called uncertain, and that were then cancelled.
    pub doubted: Vec<u64>,
}

fn words(number: u64) -> String {
    format!("Prompt {number}.")
}

impl<'a> Prompts<'a> {
    /// Waits until the agent is ready for its first.
    pub fn to(sandbox: &'a Sandbox, claude: Claude<'a>) -> Self {
        let row = sandbox.holdfast().wait_status(claude.process, "idle");
        let session = row["id"].as_str().expect("an id").to_owned();
        Prompts { sandbox, claude, session, queued: 0, settled: 0, doubted: Vec::new() }
    }

    fn json(&self, arguments: &[&str]) -> Value {
        eventually("the service to answer", || {
            let done = self.sandbox.holdfast().run(&[arguments, &["--json"]].concat());
            if done.status.success() { Ok(done.json()) } else { Err(done) }
        })
    }

    /// Queues the next, and asks again under the same id until the service has it.
    pub fn queue_one(&mut self) {
        let (text, id) = (words(self.queued), self.queued.to_string());
        self.json(&["send", &self.session, &text, "--queue", "--id", &id]);
        self.queued += 1;
    }

    /// How many have yet to be typed. One that is uncertain is cancelled, so that the rest go on.
    pub fn waiting(&mut self) -> u64 {
        let listed = self.json(&["queue", "ls"]);
        while self.settled < self.queued {
            let id = self.settled.to_string();
            let mut queue = listed["queue"].as_array().into_iter().flatten();
            let prompt = queue.find(|prompt| prompt["id"] == id);
            match prompt.and_then(|prompt| prompt["state"].as_str()) {
                Some("queued" | "typing") => break,
                Some("delivered") => {}
                Some("uncertain") => {
                    self.doubted.push(self.settled);
                    self.json(&["queue", "cancel", &id]);
                }
                _ => panic!("prompt {id} is lost or held: {listed:#}"),
            }
            self.settled += 1;
        }
        self.queued - self.settled
    }

    /// Waits until no more than `count` have yet to be typed.
    pub fn wait_until_at_most(&mut self, count: u64) {
        for allowed in (count..self.waiting()).rev() {
            wait_until(&format!("prompt {}", self.settled), || self.waiting() <= allowed);
        }
    }

    /// The agent's own file is the witness, and not Holdfast's reading of it.
    pub fn check_arrivals(&self) {
        let projects = std::fs::read_dir(self.sandbox.home().join(".claude/projects")).unwrap();
        let name = format!("{}.jsonl", self.claude.registry()["sessionId"].as_str().unwrap());
        let mut transcripts =
            projects.flatten().flat_map(|one| std::fs::read_to_string(one.path().join(&name)));
        let transcript = transcripts.next().expect("a transcript");
        let rows: Vec<Value> = transcript.lines().flat_map(serde_json::from_str).collect();
        let typed = rows.iter().filter(|row| row["type"] == "user");
        let arrived: Vec<_> = typed.filter_map(|row| row["message"]["content"].as_str()).collect();
        let is_expected =
            |number: &u64| !self.doubted.contains(number) || arrived.contains(&&*words(*number));
        assert_eq!(arrived, (0..self.queued).filter(is_expected).map(words).collect::<Vec<_>>());
    }
}

impl fmt::Display for Prompts<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} prompts, {} uncertain", self.queued, self.doubted.len())
    }
}
