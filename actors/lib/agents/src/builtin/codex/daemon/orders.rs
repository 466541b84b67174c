//! Carrying out an order through the daemon, and finding out what came of it.

use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::rpc::CallError;
use super::terminal::Follower;
use super::thread::{Thread, request_id};
use crate::builtin::codex::requests::Reply;
use crate::json::{items, string};
use crate::native::{Command, Outcome, Picture};
use crate::prompt::may_be_command;

/// How long the daemon has to show what an order did. It is less than the typist waits.
const PATIENCE: Duration = Duration::from_secs(15);
/// How long the daemon has to show a refusal, once it has said that a request is resolved.
const REFUSAL_TIME: Duration = Duration::from_millis(1500);
const POLL_PERIOD: Duration = Duration::from_millis(30);
/// What the terminal sends for "Yes, implement this plan".
const IMPLEMENT: &str = "Implement the plan.";
/// How much of a rollout's end is searched for a question's answer.
const ANSWER_SEARCH_BYTES: u64 = 1 << 20;

impl From<CallError> for Outcome {
    fn from(error: CallError) -> Outcome {
        match error {
            CallError::Refused(_) => Outcome::refused(error.to_string()),
            CallError::Unanswered => Outcome::unknown(error.to_string()),
        }
    }
}

fn input(text: &str, images: &[Picture]) -> Value {
    let images = images.iter().map(|image| json!({"type": "localImage", "path": image.path}));
    images.chain([json!({"type": "text", "text": text.trim_end()})]).collect()
}

impl Follower {
    pub async fn obey(&mut self, order: &str, command: Command) -> Outcome {
        match command {
            Command::Prompt { text, .. } if may_be_command(&text) => {
                Outcome::refused("Codex runs a /command only from its own input box")
            }
            Command::Prompt { conversation: Some(id), .. } if id != self.thread.id => {
                Outcome::refused("its conversation is not the one on the screen")
            }
            Command::Prompt { mid_turn: false, .. } if self.thread.is_in_turn() => {
                Outcome::refused("it is working")
            }
            Command::Prompt { .. } if self.has_left_terminal() => {
                Outcome::refused("Codex is exiting, or has left its terminal to another program")
            }
            Command::Prompt { text, images, .. } => {
                self.start_turn(order, json!({ "input": input(&text, &images) })).await
            }
            Command::Answer { request, reply } => match Reply::deserialize(reply) {
                Ok(reply) => self.answer(order, &request, reply).await,
                Err(error) => Outcome::refused(error.to_string()),
            },
            Command::Interrupt => self.interrupt().await,
            Command::Tell { text } => {
                let content = json!([{"type": "input_text", "text": text}]);
                let item = json!({"type": "message", "role": "user", "content": content});
                let params = json!({"threadId": self.thread.id, "items": [item]});
                let told = self.rpc.call("thread/inject_items", params).await;
                told.map_or_else(Outcome::from, |_| Outcome::DONE)
            }
            Command::StopWork => self.stop_work().await,
            Command::Fill { .. } | Command::Withdraw => Outcome::refused("it was not sent"),
        }
    }

    /// In the middle of a turn this steers, and the prompt is recorded only at the turn's next step.
    async fn start_turn(&mut self, order: &str, mut params: Value) -> Outcome {
        (params["threadId"], params["clientUserMessageId"]) = (json!(self.thread.id), json!(order));
        let was_in_turn = self.thread.is_in_turn();
        if let Err(error) = self.rpc.call("turn/start", params).await {
            return error.into();
        }
        if was_in_turn {
            return Outcome::DONE;
        }
        self.thread.status = json!({"type": "active"});
        self.publish();
        // A hook of the user's may block the prompt, and end the turn without it.
        let is_recorded = |thread: &Thread| match thread.ending_of(order) {
            None if thread.is_in_turn() => None,
            ending => Some(ending.is_some()),
        };
        // A thread's first prompt may be recorded before the subscription, and is then never announced.
        // The typist finds it in the transcript, and its next order must not wait for that announcement.
        let (until, mut found) = (Instant::now() + PATIENCE, None);
        while found.is_none() && Instant::now() < until && !self.connection.has_waiting_order() {
            found = self.wait_for(POLL_PERIOD, is_recorded).await;
        }
        match found {
            Some(true) => Outcome::DONE,
            _ => Outcome::unknown("Codex has not recorded it"),
        }
    }

    async fn running_commands(&self, thread: &Value) -> Vec<Value> {
        let listed =
            self.rpc.call("thread/backgroundTerminals/list", json!({ "threadId": thread }));
        items(&listed.await.unwrap_or_default()["data"])
            .iter()
            .map(|it| it["itemId"].clone())
            .collect()
    }

    async fn interrupt(&mut self) -> Outcome {
        let has_turn =
            |it: &Thread| (it.turn.is_some() || !it.is_in_turn()).then(|| it.turn.clone());
        let Some(turn) = self.wait_for(PATIENCE, has_turn).await.flatten() else {
            return Outcome::refused("no turn is running");
        };
        let id = json!(self.thread.id);
        if let Err(error) =
            self.rpc.call("turn/interrupt", json!({"threadId": id, "turnId": turn})).await
        {
            return error.into();
        }
        Outcome::Done { left_running: !self.running_commands(&id).await.is_empty() }
    }

    async fn stop_work(&mut self) -> Outcome {
        let interrupted = self.interrupt().await;
        let thread = json!({ "threadId": self.thread.id });
        let cleaned = self.rpc.call("thread/backgroundTerminals/clean", thread).await;
        // An interrupt is also refused if the turn has ended by itself.
        let has_ended = |thread: &Thread| (!thread.is_in_turn()).then_some(());
        if !matches!(interrupted, Outcome::Done { .. })
            && self.wait_for(REFUSAL_TIME, has_ended).await.is_none()
        {
            return Outcome::unknown("Codex has not ended its turn");
        }
        cleaned.map_or_else(Outcome::from, |_| Outcome::DONE)
    }

    async fn answer(&mut self, order: &str, id: &str, reply: Reply) -> Outcome {
        let mut open = self.thread.requests.iter().cloned().chain(self.thread.plan_request());
        let Some(request) = open.find(|request| request_id(request) == id) else {
            return Outcome::refused("that ask has gone");
        };
        match reply {
            Reply::Decide { decision, approves } => {
                self.rpc.respond(&request["id"], json!({ "decision": decision }));
                match self.was_approved(&request, approves).await {
                    Some(was_approved) if was_approved == approves => Outcome::DONE,
                    Some(other) => Outcome::Lost { was_approved: Some(other) },
                    None => Outcome::unknown("Codex has not shown what became of it"),
                }
            }
            Reply::Answers(answers) => {
                self.rpc.respond(&request["id"], json!({ "answers": answers }));
                self.compare_answers(&string(&request["params"]["itemId"]), &answers).await
            }
            Reply::Interrupt => self.interrupt().await,
            Reply::Implement => self.implement_plan(order).await,
            Reply::KeepPlanning => {
                self.thread.plan = None;
                Outcome::DONE
            }
        }
    }

    /// The daemon does not say whose answer counted. An approved item runs or ends, and any other is
    /// declined or goes with its turn. Of commands that ask together, none shows as running until all
    /// have an answer, but a refusal closes the others' asks.
    async fn was_approved(&mut self, request: &Value, we_approve: bool) -> Option<bool> {
        let params = &request["params"];
        let (item, until) = (string(&params["itemId"]), Instant::now() + PATIENCE);
        let mut resolved_at = None;
        let verdict = |thread: &Thread| match thread.ending_of(&item) {
            Some(status) => Some(status != "declined"),
            None => (params["threadId"] == thread.id && !thread.is_in_turn()).then_some(false),
        };
        // A command that runs already may ask for the network, or be about to get input.
        let was_running =
            !params["approvalId"].is_null() || !params["networkApprovalContext"].is_null();
        while Instant::now() < until {
            let verdict = self.wait_for(POLL_PERIOD, verdict).await;
            let is_running = !was_running
                && self.running_commands(&params["threadId"]).await.contains(&params["itemId"]);
            if is_running || verdict.is_some() {
                return verdict.map(|approved| approved || is_running).or(Some(true));
            }
            let open = &self.thread.requests;
            let has_left_others = !open.contains(request)
                && open.iter().any(|other| other["params"]["turnId"] == params["turnId"]);
            resolved_at = has_left_others.then(|| resolved_at.unwrap_or_else(Instant::now));
            if we_approve && resolved_at.is_some_and(|at| at.elapsed() > REFUSAL_TIME) {
                return Some(true);
            }
        }
        None
    }

    /// Only the rollout has the answers that counted.
    async fn compare_answers(&mut self, call: &str, ours: &Value) -> Outcome {
        let until = Instant::now() + PATIENCE;
        while Instant::now() < until {
            self.wait_for(POLL_PERIOD, |_| None::<()>).await;
            match recorded_output(&self.rollout, call) {
                Some(output) if output["answers"] == *ours => return Outcome::DONE,
                Some(_) => return Outcome::Lost { was_approved: None },
                None => {}
            }
        }
        Outcome::unknown("Codex has not recorded an answer")
    }

    /// Leaves plan mode as the terminal does, which gives up that mode's own reasoning effort.
    async fn implement_plan(&mut self, order: &str) -> Outcome {
        let config = self.rpc.call("config/read", json!({})).await.unwrap_or_default();
        let settings = json!({
            "model": self.thread.mode["settings"]["model"],
            "reasoning_effort": config["config"]["model_reasoning_effort"],
            "developer_instructions": null,
        });
        let mode = json!({"mode": "default", "settings": settings});
        self.start_turn(order, json!({"input": input(IMPLEMENT, &[]), "collaborationMode": mode}))
            .await
    }
}

/// What a call returned, by the end of a rollout. It is `Null` if that is not JSON.
fn recorded_output(rollout: &Path, call: &str) -> Option<Value> {
    let (mut file, mut end) = (std::fs::File::open(rollout).ok()?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(ANSWER_SEARCH_BYTES)))
        .ok()?;
    file.read_to_end(&mut end).ok()?;
    let end = String::from_utf8_lossy(&end);
    let mut rows = end.lines().filter(|line| line.contains(call)).flat_map(str::parse::<Value>);
    let row = rows.find(|row| row["payload"]["type"] == "function_call_output")?;
    Some(string(&row["payload"]["output"]).parse().unwrap_or_default())
}
