//! A scripted model on loopback that speaks Anthropic's Messages, OpenAI's two APIs and the Gemini API.
//!
//! A script maps a marker, which is a piece of a prompt, to a queue of turns. A request gets the next turn of the
//! marker in its newest user text that has turns left, or else "OK.". Side calls, as for a title, need no script.

mod asked;
mod chat;
mod gemini;
mod http;
mod messages;
mod responses;
mod turn;

use std::collections::VecDeque;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;
use std::{io, thread};

use serde_json::{Value, json};

pub use self::turn::{Gate, Turn};

/// One call that reached the model.
#[derive(Clone, Debug)]
pub struct Request {
    /// The marker whose script answered it.
    pub marker: Option<String>,
    /// The true conversation, from the agent's header, whatever any file says.
    pub conversation: Option<String>,
    /// What was sent.
    pub body: Value,
    /// The headers with which the agent names itself.
    pub user_agent: String,
    /// Its `Authorization` header.
    pub authorization: Option<String>,
    /// When it came.
    pub at: Instant,
}

/// The server. It stops when dropped.
pub struct Model {
    address: SocketAddr,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    scripts: Mutex<Vec<(String, VecDeque<Turn>)>>,
    requests: Mutex<Vec<Request>>,
    gates: Mutex<Vec<Gate>>,
    stopped: AtomicBool,
}

impl Model {
    /// The title it gives every conversation.
    pub const TITLE: &str = asked::TITLE;

    pub(crate) fn start() -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("listening on loopback");
        let model = Self {
            address: listener.local_addr().expect("a bound address"),
            shared: Arc::default(),
        };
        let shared = Arc::clone(&model.shared);
        thread::spawn(move || {
            for stream in
                listener.incoming().flatten().take_while(|_| !shared.stopped.load(Ordering::SeqCst))
            {
                let shared = Arc::clone(&shared);
                // An error means that the agent hung up, as it does when interrupted or killed.
                thread::spawn(move || shared.serve(&stream));
            }
        });
        model
    }

    /// Its base URL.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Scripts the replies to a prompt that contains `marker`. A later script goes before an earlier one.
    pub fn on(&self, marker: &str, turns: impl IntoIterator<Item = Turn>) {
        let turns: VecDeque<Turn> = turns.into_iter().collect();
        self.shared.gates.lock().unwrap().extend(turns.iter().filter_map(|turn| turn.gate.clone()));
        self.shared.scripts.lock().unwrap().push((marker.to_owned(), turns));
    }

    /// Every call so far, side calls too.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.requests.lock().unwrap().clone()
    }

    /// The latest call that this marker's script answered.
    pub fn request_for(&self, marker: &str) -> Option<Request> {
        let requests = self.shared.requests.lock().unwrap();
        requests.iter().rfind(|request| request.marker.as_deref() == Some(marker)).cloned()
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.shared.stopped.store(true, Ordering::SeqCst);
        self.shared.gates.lock().unwrap().iter().for_each(Gate::open);
        // Wakes the thread that accepts.
        let _ = TcpStream::connect(self.address);
    }
}

impl Shared {
    fn serve(&self, stream: &TcpStream) -> io::Result<()> {
        let request = http::Request::read(stream)?;
        let reply = match request.path.rsplit(['/', ':']).next() {
            Some("messages") => messages::reply,
            Some("completions") => chat::reply,
            Some("responses") => responses::reply,
            Some("generateContent") => gemini::reply,
            Some("streamGenerateContent") => gemini::reply_streaming,
            Some("count_tokens" | "countTokens") => {
                let count = json!({ "input_tokens": 100, "totalTokens": 100 });
                return http::send_json(stream, 200, &count);
            }
            _ => return http::send_json(stream, 404, &json!({})),
        };
        let (at, body): (_, Value) = (Instant::now(), serde_json::from_slice(&request.body)?);
        let (marker, turn) = self.next_turn(&body);
        let named = ["user-agent", "originator"].map(|name| request.headers.get(name).cloned());
        let user_agent = named.map(Option::unwrap_or_default).join(" ");
        let conversation = asked::conversation(&request.headers);
        self.requests.lock().unwrap().push(Request {
            marker,
            conversation,
            body: body.clone(),
            user_agent,
            authorization: request.headers.get("authorization").cloned(),
            at,
        });
        if let Some(status) = turn.http_error {
            turn.hold();
            if let Some(reset) = turn.limit_reset {
                return http::send_limit(stream, reset, turn.limit_kind);
            }
            let error = json!({ "type": "invalid_request_error", "message": "Scripted failure" });
            let error = if status == 400 {
                error
            } else {
                json!({ "type": "api_error", "message": error["message"] })
            };
            return http::send_json(stream, status, &json!({ "type": "error", "error": error }));
        }
        reply(stream, &body, &turn)
    }

    fn next_turn(&self, body: &Value) -> (Option<String>, Turn) {
        if let Some(answer) = asked::side_call_answer(body) {
            return (None, Turn::say(&answer));
        }
        let mut scripts = self.scripts.lock().unwrap();
        for text in asked::user_texts_newest_first(body) {
            for (marker, turns) in
                scripts.iter_mut().rev().filter(|(marker, _)| text.contains(marker))
            {
                if let Some(turn) = turns.pop_front() {
                    return (Some(marker.clone()), turn);
                }
            }
        }
        (None, Turn::say("OK."))
    }
}
