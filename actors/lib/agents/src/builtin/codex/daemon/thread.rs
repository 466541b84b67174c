//! What the daemon has said of one thread and its subagents.

use std::collections::{HashMap, VecDeque};

use holdfast_protocol::session::Status;
use serde_json::{Value, json};

use crate::builtin::codex::requests::{EDIT, PLAN};
use crate::json::{items, string};
use crate::native::{Request, State, Window};

/// How many finished items are remembered, for the order that waits for one.
const MAX_ENDED_ITEMS: usize = 256;

#[derive(Default)]
pub struct Thread {
    pub id: String,
    /// The daemon's own account of its status, and its mode.
    pub status: Value,
    pub mode: Value,
    /// The turn that is running.
    pub turn: Option<String>,
    /// The daemon's open requests.
    pub requests: Vec<Value>,
    /// The last turn's id and its plan, until something is done about that.
    pub plan: Option<(String, String)>,
    /// The changes of the edits that are under way.
    changes: HashMap<String, Value>,
    /// Each item's id, or a prompt's `clientId`, and its status.
    ended: VecDeque<(String, String)>,
}

/// The id of a request on the board. The daemon's own ids start again when it does.
pub fn request_id(request: &Value) -> String {
    format!("{}/{}", request["id"], string(&request["params"]["itemId"]))
}

impl Thread {
    pub fn new(id: &str) -> Thread {
        Thread { id: id.to_owned(), ..Thread::default() }
    }

    pub fn is_in_turn(&self) -> bool {
        self.status["type"] == "active" || self.turn.is_some()
    }

    /// The status with which an item has ended, if it has.
    pub fn ending_of(&self, item: &str) -> Option<&str> {
        self.ended.iter().rfind(|(id, _)| id == item).map(|(_, status)| &**status)
    }

    /// Whether an edit is asked about whose changes were announced before the service subscribed.
    pub fn lacks_changes(&self, request: &Value) -> bool {
        request["method"] == EDIT
            && !self.changes.contains_key(&string(&request["params"]["itemId"]))
    }

    /// Takes a notification or a request.
    pub fn take(&mut self, event: Value) {
        let params = &event["params"];
        let is_own = params["threadId"] == self.id;
        match event["method"].as_str().unwrap_or_default() {
            // A tool's call and a token's refresh are for the terminal, and ask the user nothing.
            method if !event["id"].is_null() => {
                let is_ask = method.contains("/request");
                if is_ask && self.requests.iter().all(|known| known["id"] != event["id"]) {
                    self.requests.push(event);
                }
            }
            "serverRequest/resolved" => self.requests.retain(|it| it["id"] != params["requestId"]),
            "item/started" => self.take_item(&params["item"]),
            "item/completed" => {
                let item = &params["item"];
                self.take_plan(item, &params["turnId"], is_own);
                self.changes.remove(&string(&item["id"]));
                let id =
                    item["clientId"].as_str().map_or_else(|| string(&item["id"]), str::to_owned);
                self.ended.push_back((id, string(&item["status"])));
                self.ended.drain(..self.ended.len().saturating_sub(MAX_ENDED_ITEMS));
            }
            "thread/status/changed" => {
                if params["status"]["type"] != "active" {
                    self.requests.retain(|it| it["params"]["threadId"] != params["threadId"]);
                }
                if is_own {
                    self.status = params["status"].clone();
                }
            }
            "thread/settings/updated" if is_own => {
                self.mode = params["threadSettings"]["collaborationMode"].clone();
            }
            "turn/started" | "turn/completed" if is_own => self.take_turn(&params["turn"]),
            _ => {}
        }
    }

    /// Takes the latest turn, with whatever items it lists.
    pub fn take_turn(&mut self, turn: &Value) {
        self.turn = (turn["status"] == "inProgress").then(|| string(&turn["id"]));
        self.plan.take_if(|(of, _)| turn["id"] != *of || turn["status"] == "interrupted");
        for item in items(&turn["items"]) {
            self.take_item(item);
            self.take_plan(item, &turn["id"], turn["status"] == "completed");
        }
    }

    pub fn take_item(&mut self, item: &Value) {
        if item["type"] == "fileChange" && item["status"] == "inProgress" {
            self.changes.insert(string(&item["id"]), item["changes"].clone());
        }
    }

    fn take_plan(&mut self, item: &Value, turn: &Value, counts: bool) {
        if counts && item["type"] == "plan" {
            self.plan = Some((string(turn), string(&item["text"])));
        }
    }

    /// The plan that the terminal asks about, as a request.
    pub fn plan_request(&self) -> Option<Value> {
        let is_asked = self.mode["mode"] == "plan" && !self.is_in_turn();
        let (turn, text) = self.plan.as_ref().filter(|_| is_asked)?;
        Some(json!({"id": turn, "method": PLAN, "params": {"text": text}}))
    }

    pub fn state(&self, limits: Vec<Window>) -> State {
        let request = |mut body: Value| {
            let changes = self.changes.get(&string(&body["params"]["itemId"]));
            body["changes"] = changes.cloned().unwrap_or_default();
            Request { id: request_id(&body), body: body.into() }
        };
        // A question that is not blocking leaves the turn running, and sets no flag.
        let is_blocking = |request: &&Value| request["params"]["isBlocking"] != false;
        let open: Vec<_> = self.requests.iter().filter(is_blocking).cloned().collect();
        let status = match self.is_in_turn() {
            _ if !open.is_empty() || !items(&self.status["activeFlags"]).is_empty() => {
                Status::Waiting
            }
            true => Status::Working,
            false => Status::Idle,
        };
        State {
            status: Some(status),
            conversation: Some(self.id.clone()),
            requests: open.into_iter().chain(self.plan_request()).map(request).collect(),
            limits,
            ..State::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::builtin::codex::requests::form;

    fn after(events: &[(&str, Value)]) -> Thread {
        let mut thread = Thread::new("main");
        thread.mode = json!({"mode": "plan"});
        for (method, params) in events {
            let mut event = json!({"method": method, "params": params});
            if event["params"]["threadId"].is_null() {
                event["params"]["threadId"] = json!("main");
            }
            if method.contains("/request") {
                event["id"] = json!(7);
            }
            thread.take(event);
        }
        thread
    }

    fn turn(status: &str) -> (&'static str, Value) {
        let method = if status == "inProgress" { "turn/started" } else { "turn/completed" };
        (method, json!({"turn": {"id": "t", "status": status}}))
    }

    #[test]
    fn an_edit_has_its_changes_and_is_cut_without_them() {
        let changes = json!([{"path": "/a", "kind": {"type": "add"}, "diff": "hi"}]);
        let item = json!({"item": {"type": "fileChange", "id": "i", "status": "inProgress", "changes": changes}});
        let asked = || (EDIT, json!({"itemId": "i"}));
        let ask = |thread: Thread| {
            form(&thread.state(Vec::new()).requests[0].body).unwrap().asks.remove(0)
        };
        let whole = ask(after(&[("item/started", item), asked(), asked()]));
        assert_eq!(
            (&*whole.text, whole.detail.as_deref(), whole.cut),
            ("Edit: /a", Some("add /a\nhi"), false)
        );
        assert!(ask(after(&[asked()])).cut);
    }

    #[test]
    fn a_request_goes_when_it_is_resolved_or_its_own_thread_stops() {
        let asked = (EDIT, json!({"threadId": "subagent"}));
        let idle = |thread| {
            ("thread/status/changed", json!({"threadId": thread, "status": {"type": "idle"}}))
        };
        let status = |then| after(&[asked.clone(), then]).state(Vec::new()).status.unwrap();
        assert_eq!(status(idle("main")), Status::Waiting);
        assert_eq!(status(idle("subagent")), Status::Idle);
        assert_eq!(status(("serverRequest/resolved", json!({"requestId": 7}))), Status::Idle);
    }

    #[test]
    fn a_plan_is_asked_about_only_after_its_turn_has_ended_well_and_in_plan_mode() {
        let plan = || {
            ("item/completed", json!({"turnId": "t", "item": {"type": "plan", "text": "Do it"}}))
        };
        let is_asked = |more: &[_]| {
            after(&[&[turn("inProgress"), plan()], more].concat()).plan_request().is_some()
        };
        let left = json!({"threadSettings": {"collaborationMode": {"mode": "default"}}});
        assert!(is_asked(&[turn("completed")]));
        assert!(!is_asked(&[]) && !is_asked(&[turn("interrupted")]));
        assert!(!is_asked(&[turn("completed"), ("thread/settings/updated", left)]));
    }
}
