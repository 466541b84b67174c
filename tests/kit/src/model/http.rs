//! As much HTTP/1.1 as the scripted model needs: one request a connection, and a reply that can stop halfway.

use std::collections::HashMap;
use std::io;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::Value;

pub(super) struct Request {
    /// Without the query.
    pub path: String,
    /// By lower-case name.
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn read(stream: &TcpStream) -> io::Result<Self> {
        let mut reader = BufReader::new(stream);
        let mut lines = reader.by_ref().lines();
        let first = lines.next().ok_or(io::ErrorKind::UnexpectedEof)??;
        let path = first.split([' ', '?']).nth(1).ok_or(io::ErrorKind::InvalidData)?.to_owned();
        let mut headers = HashMap::new();
        for line in lines {
            let line = line?;
            let Some((name, value)) = line.split_once(':') else { break };
            headers.insert(name.to_ascii_lowercase(), value.trim().to_owned());
        }
        let length =
            headers.get("content-length").and_then(|length| length.parse().ok()).unwrap_or(0);
        let mut body = Vec::new();
        reader.take(length).read_to_end(&mut body)?;
        Ok(Self { path, headers, body })
    }
}

/// Starts a reply whose body ends when the connection closes.
pub(super) fn send_head(stream: &TcpStream, status: u16, content_type: &str) -> io::Result<()> {
    send_head_with(stream, status, content_type, "")
}

/// The same, with more lines of headers.
pub(super) fn send_head_with(
    mut stream: &TcpStream,
    status: u16,
    content_type: &str,
    headers: &str,
) -> io::Result<()> {
    let head = format!(
        "HTTP/1.1 {status} Scripted\r\n{headers}content-type: {content_type}\r\nconnection: close\r\n\r\n"
    );
    stream.write_all(head.as_bytes())
}

pub(super) fn send_json(mut stream: &TcpStream, status: u16, body: &Value) -> io::Result<()> {
    send_head(stream, status, "application/json")?;
    stream.write_all(body.to_string().as_bytes())
}

/// Sends a server-sent event, named by the data's `type`.
pub(super) fn send_event(mut stream: impl Write, data: &Value) -> io::Result<()> {
    let name = data["type"].as_str().expect("an event has a type");
    stream.write_all(format!("event: {name}\ndata: {data}\n\n").as_bytes())
}

/// Refuses a call until a time, in Anthropic's headers and in OpenAI's body.
pub(super) fn send_limit(mut stream: &TcpStream, reset: u64, kind: Option<&str>) -> io::Result<()> {
    let headers = [
        ("status", "rejected".to_owned()),
        ("representative-claim", "five_hour".to_owned()),
        ("reset", reset.to_string()),
    ];
    let headers: String = headers
        .map(|(name, value)| format!("anthropic-ratelimit-unified-{name}: {value}\r\n"))
        .concat();
    let kind = kind.map(|kind| format!("x-codex-rate-limit-reached-type: {kind}\r\n"));
    let headers = headers + &kind.unwrap_or_default();
    let body = serde_json::json!({ "type": "error", "error": { "type": "usage_limit_reached", "message": "Scripted limit", "resets_at": reset } });
    write!(
        stream,
        "HTTP/1.1 429 Scripted\r\n{headers}content-type: application/json\r\nconnection: close\r\n\r\n{body}"
    )
}
