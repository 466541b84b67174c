//! `holdfast web`: the server as a script sees it, and the page in a real Chromium.

mod access;
mod acting;
mod asks;
mod changes;
mod connections;
pub mod drafts;
mod following;
mod journey;
mod page;
mod pairing;
mod pictures;
mod pocket;
mod push;
mod rules;
mod screens;
mod showing;
mod start;
mod steering;
mod terminal;

use std::io::{Read, Write};
use std::net::TcpStream;

use holdfast_testkit::{Running, Sandbox, StandIn, Value, json, patience};

use crate::support::text;

pub struct Server {
    running: Running,
    url: String,
    address: String,
    token: String,
}

struct Response {
    status: u16,
    head: String,
    body: Value,
}

impl Server {
    #[track_caller]
    pub fn start(sandbox: &Sandbox) -> Server {
        Server::start_with(sandbox, &["--port", "0"])
    }

    #[track_caller]
    fn start_with(sandbox: &Sandbox, args: &[&str]) -> Server {
        let running = sandbox.holdfast().spawn(&[&["web", "--json"], args].concat());
        let report = running.wait_json_line("its address", |_| true);
        let [url, address, token] =
            ["url", "address", "token"].map(|key| text(&report[key]).into());
        Server { running, url, address, token }
    }

    /// Sends a request such as `GET /api/board`. `headers` replace those that a good client sends.
    fn connect(&self, request: &str, headers: &[(&str, &str)], body: &str) -> TcpStream {
        let (bearer, length) = (format!("Bearer {}", self.token), body.len().to_string());
        let mut all = std::collections::BTreeMap::from([
            ("Host", &*self.address),
            ("Authorization", &bearer),
            ("Content-Type", "application/json"),
            ("Content-Length", &length),
            ("Connection", "close"),
        ]);
        all.extend(headers.iter().copied());
        all.retain(|_, value| !value.is_empty());
        let head: String = all.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(patience())).unwrap();
        // A refusal may come, and the connection close, before all of a long body is written.
        let _ = stream.write_all(format!("{request} HTTP/1.1\r\n{head}\r\n{body}").as_bytes());
        stream
    }

    #[track_caller]
    fn request(&self, request: &str, headers: &[(&str, &str)], body: &str) -> Response {
        let mut bytes = Vec::new();
        let _ = self.connect(request, headers, body).read_to_end(&mut bytes);
        let reply = String::from_utf8(bytes).unwrap();
        let (head, body) = reply.split_once("\r\n\r\n").expect("a reply");
        let body = serde_json::from_str(body).unwrap_or_else(|_| body.into());
        Response { status: head[9..12].parse().unwrap(), head: head.into(), body }
    }

    /// The body of the reply to a good client's request.
    #[track_caller]
    pub fn reply(&self, request: &str, body: Value) -> Value {
        self.request(request, &[], &body.to_string()).body
    }

    /// The status of a good client's request, and the kind of its error.
    #[track_caller]
    pub fn refusal(&self, request: &str, body: Value) -> String {
        let Response { status, body, .. } = self.request(request, &[], &body.to_string());
        format!("{status} {}", text(&body["error"]["kind"]))
    }
}

fn entitle(agent: &StandIn, title: &str) {
    agent.append(agent.line(json!({ "type": "custom-title", "customTitle": title })));
}

fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}
