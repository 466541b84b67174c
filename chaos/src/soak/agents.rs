//! The soak's agents in tmux, and the pull request records that they must keep.

use std::collections::BTreeMap;

use holdfast_testkit::{Call, Classifier, Holdfast, Sandbox, StandIn, Tmux, Value, json, wait_for};

use super::steps::{AGENTS, Decision};

/// The status of each session's record of each pull request.
type Records = BTreeMap<(String, u64), String>;

pub struct Agents {
    _classifier: Classifier,
    /// Each with its session's id.
    agents: Vec<(StandIn, String)>,
    expected: Records,
    /// The agent and the last words of a turn that the model may not have judged yet.
    unjudged: Option<(usize, String)>,
    decisions: usize,
}

/// Obeys every `VERDICT acme/api#N STATUS` that it is shown, so evidence shown twice does harm.
fn judge(call: &Call) -> Value {
    let evidence = call.evidence();
    let updates = evidence.split("VERDICT acme/api#").skip(1).filter_map(|rest| {
        let mut words = rest.split(' ');
        let (number, status) = (words.next()?.parse::<u64>().ok()?, words.next()?);
        Some(json!({ "repo": "acme/api", "number": number, "status": status, "context": "Soak" }))
    });
    call.answer(updates)
}

fn records(holdfast: Holdfast<'_>) -> Records {
    let text = |field: &Value| field.as_str().expect("a text").to_owned();
    let listed = holdfast.json(&["pr", "ls", "--history"]);
    let record = |pr: &Value| {
        ((text(&pr["session"]), pr["number"].as_u64().expect("a number")), text(&pr["status"]))
    };
    listed["prs"].as_array().expect("a list").iter().map(record).collect()
}

impl Agents {
    /// Writes the settings, with `tables` at their end.
    pub fn start(sandbox: &Sandbox, tables: &str) -> Self {
        let classifier = Classifier::start(sandbox, &format!("calls_per_hour = 100000\n{tables}"));
        classifier.script(|call| Some(judge(call)));
        let tmux = Tmux::new(sandbox);
        let start = |number| {
            let agent = StandIn::start(&tmux.session(&format!("agent-{number}")));
            let is_verified = |row: &Value| row["identity"]["verified"] == true;
            let row = sandbox.holdfast().wait_row(agent.process, "to be verified", is_verified);
            (agent, row["id"].as_str().expect("an id").to_owned())
        };
        let agents = (0..AGENTS).map(start).collect();
        Agents {
            _classifier: classifier,
            agents,
            expected: Records::new(),
            unjudged: None,
            decisions: 0,
        }
    }

    pub fn decisions(&self) -> usize {
        self.decisions
    }

    /// Notes the decision. Only new work on a pull request can begin or revive its record.
    fn decide(&mut self, decision: Decision) -> &'static str {
        let key = (self.agents[decision.agent].1.clone(), decision.number);
        let is_linked = self.expected.get(&key).is_some_and(|status| status != "removed");
        let status = if is_linked { decision.status } else { "active" };
        self.expected.insert(key, status.to_owned());
        self.decisions += 1;
        status
    }

    /// Does not wait for the model, so that the fault lands while it is being asked.
    pub fn take_a_turn(&mut self, decision: Decision) {
        let status = self.decide(decision);
        let (agent, _) = &self.agents[decision.agent];
        let words = format!("Finished turn {}.", self.decisions);
        agent.prompt(&format!("VERDICT acme/api#{} {status} please", decision.number));
        agent.finish(&words);
        self.unjudged = Some((decision.agent, words));
    }

    pub fn correct(&mut self, holdfast: Holdfast<'_>, decision: Decision) {
        let status = self.decide(decision);
        let (session, pr) =
            (&self.agents[decision.agent].1, format!("acme/api#{}", decision.number));
        let set =
            holdfast.json(&["pr", "set", session, &pr, "--status", status, "--context", "Mine"]);
        assert_eq!(set["durable"], true, "{set:#}");
    }

    /// Each agent has its row, and the records are the decisions: none is lost, and none is back.
    pub fn check(&mut self, holdfast: Holdfast<'_>) {
        for (agent, id) in &self.agents {
            holdfast.wait_row(agent.process, "its id", |row| row["id"] == **id);
        }
        if let Some((agent, words)) = self.unjudged.take() {
            let process = self.agents[agent].0.process;
            holdfast.wait_row(process, "the summary", |row| row["summary"]["done"] == *words);
        }
        let what = format!("the records to be {:?}", self.expected);
        wait_for(
            &what,
            || Value::from(format!("{:?}", records(holdfast))),
            |found| *found == format!("{:?}", self.expected),
        );
    }
}
