//! JSON-RPC with the daemon, in WebSocket frames on a Unix socket.
//!
//! No request of the daemon's is ever answered with an error, which it would take for a refusal.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use futures_util::{SinkExt, StreamExt};
use holdfast_runtime::actor::Task;
use serde_json::{Value, json};
use tokio::net::UnixStream;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;

/// The daemon labels its calls to the model with the name of a client that has joined it, whichever
/// thread they are for. It makes an exception for this name, which its own health checks use.
const CLIENT_NAME: &str = "codex_app_server_daemon";
const CALL_PATIENCE: Duration = Duration::from_secs(10);
/// How many messages may wait in each direction. Past that the connection is closed, and made anew.
pub const MAX_WAITING_MESSAGES: usize = 4096;
/// How long the announcement of a resume may take to be read. A thread that has a goal gets none.
const RESUME_ECHO_TIME: Duration = Duration::from_secs(60);
/// The notifications that stream a turn's output.
const UNWANTED: &[&str] = &[
    "item/agentMessage/delta",
    "item/commandExecution/outputDelta",
    "item/fileChange/outputDelta",
    "item/plan/delta",
    "item/reasoning/summaryPartAdded",
    "item/reasoning/summaryTextDelta",
    "item/reasoning/textDelta",
    "thread/tokenUsage/updated",
    "turn/diff/updated",
];

#[derive(Debug, thiserror::Error)]
pub enum CallError {
    #[error("Codex refused it: {0}")]
    Refused(String),
    #[error("Codex's daemon has not answered")]
    Unanswered,
}

#[derive(Default)]
struct Calls {
    last_id: u64,
    waiting: HashMap<u64, oneshot::Sender<Value>>,
    /// The service's own resumes that have yet to be announced.
    resumed: Vec<(String, Instant)>,
}

#[derive(Clone)]
pub struct Rpc {
    outgoing: mpsc::Sender<Value>,
    calls: Arc<Mutex<Calls>>,
}

impl Rpc {
    /// Also gives the daemon's notifications and requests, and the task that the connection ends with.
    pub async fn open(path: &Path) -> anyhow::Result<(Rpc, mpsc::Receiver<Value>, Task)> {
        let path = path.to_owned();
        let stream =
            holdfast_runtime::task::blocking(move || holdfast_protocol::socket::connect(&path))
                .await?;
        stream.set_nonblocking(true)?;
        let opening =
            tokio_tungstenite::client_async("ws://localhost/", UnixStream::from_std(stream)?);
        let (socket, _) = timeout(CALL_PATIENCE, opening).await??;
        let (outgoing, unsent) = mpsc::channel(MAX_WAITING_MESSAGES);
        let (incoming, events) = mpsc::channel(MAX_WAITING_MESSAGES);
        let rpc = Rpc { outgoing, calls: Arc::default() };
        let carrying = Task::spawn(rpc.clone().carry(socket, unsent, incoming));
        let client =
            json!({"name": CLIENT_NAME, "title": "Holdfast", "version": env!("CARGO_PKG_VERSION")});
        let capabilities = json!({"experimentalApi": true, "optOutNotificationMethods": UNWANTED});
        rpc.call("initialize", json!({"clientInfo": client, "capabilities": capabilities})).await?;
        rpc.send(json!({"method": "initialized"}));
        Ok((rpc, events, carrying))
    }

    fn calls(&self) -> MutexGuard<'_, Calls> {
        self.calls.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn carry(
        self,
        socket: WebSocketStream<UnixStream>,
        mut unsent: mpsc::Receiver<Value>,
        incoming: mpsc::Sender<Value>,
    ) {
        let (mut sink, mut frames) = socket.split();
        let writing = async {
            while let Some(message) = unsent.recv().await
                && sink.send(Message::text(message.to_string())).await.is_ok()
            {}
        };
        let reading = async {
            while let Some(Ok(frame)) = frames.next().await {
                let Ok(message) = serde_json::from_slice::<Value>(&frame.into_data()) else {
                    continue;
                };
                if message["method"].is_null() {
                    let caller =
                        message["id"].as_u64().and_then(|id| self.calls().waiting.remove(&id));
                    let _ = caller.map(|caller| caller.send(message));
                } else if incoming.try_send(message).is_err() {
                    break;
                }
            }
        };
        tokio::select! {
            () = writing => {}
            () = reading => {}
        }
        self.calls().waiting.clear();
    }

    fn send(&self, message: Value) -> bool {
        self.outgoing.try_send(message).is_ok()
    }

    /// Sends a call, and gives its id and where its response will come.
    fn begin(&self, method: &str, params: Value) -> (u64, oneshot::Receiver<Value>) {
        let ((respond, response), mut calls) = (oneshot::channel(), self.calls());
        calls.last_id += 1;
        let id = calls.last_id;
        if self.send(json!({"id": id, "method": method, "params": params})) {
            calls.waiting.insert(id, respond);
        }
        (id, response)
    }

    pub async fn call(&self, method: &str, params: Value) -> Result<Value, CallError> {
        let (id, response) = self.begin(method, params);
        let response = timeout(CALL_PATIENCE, response).await;
        self.calls().waiting.remove(&id);
        let mut response = response.ok().and_then(Result::ok).ok_or(CallError::Unanswered)?;
        match response["error"]["message"].as_str() {
            Some(why) => Err(CallError::Refused(why.to_owned())),
            None => Ok(response["result"].take()),
        }
    }

    /// Answers one of the daemon's requests.
    pub fn respond(&self, id: &Value, result: Value) {
        self.send(json!({"id": id, "result": result}));
    }

    /// Subscribes to a thread, which fails before its first prompt.
    pub async fn subscribe(&self, thread: &str, with_turns: bool) -> Result<Value, CallError> {
        let params = json!({"threadId": thread, "excludeTurns": !with_turns});
        self.calls().resumed.push((thread.to_owned(), Instant::now()));
        let resumed = self.call("thread/resume", params).await;
        if matches!(resumed, Err(CallError::Refused(_))) {
            self.take_own_resume(thread);
        }
        resumed
    }

    /// Whether the resume that has just been announced is one of the service's own.
    pub fn take_own_resume(&self, thread: &str) -> bool {
        let resumed = &mut self.calls().resumed;
        resumed.retain(|(_, at)| at.elapsed() < RESUME_ECHO_TIME);
        resumed.iter().position(|(id, _)| id == thread).map(|at| resumed.remove(at)).is_some()
    }

    pub fn unsubscribe(&self, thread: &str) {
        self.begin("thread/unsubscribe", json!({ "threadId": thread }));
    }
}
