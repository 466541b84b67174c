//! Connections of other users, and connections that stall.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use holdfast_testkit::{Sandbox, json, patience, run, wait_until};

use super::Server;
use crate::support::text;

/// More than the server keeps open.
const CROWD: usize = 130;

/// The status line that the user `nobody` gets with the right token. Becoming that user takes root.
fn status_for_another_user(sandbox: &Sandbox, server: &Server) -> String {
    let script = r#"exec 3<>/dev/tcp/${0/://}
        printf 'GET /api/board HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\n\r\n' "$0" "$1" >&3
        read -r -u 3 _ status _; printf %s "$status""#;
    let mut command = sandbox.command("setpriv");
    command.args(["--reuid=65534", "/bin/bash", "-c", script, &server.address, &server.token]);
    run(command.current_dir("/")).exits(0).stdout
}

#[test]
fn another_user_is_refused_even_with_the_token_unless_a_proxy_is_named() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox);
    assert_eq!(status_for_another_user(&sandbox, &server), "403");
    assert_eq!(server.request("GET /api/board", &[], "").status, 200);

    let proxied = Server::start_with(&sandbox, &["--port", "0", "--allow-host", "box.test"]);
    assert_eq!(status_for_another_user(&sandbox, &proxied), "200");
}

/// Asks for far more than the sockets' buffers hold, and reads none of it.
fn stop_reading(server: &Server) -> TcpStream {
    let mut stream = TcpStream::connect(&server.address).unwrap();
    stream.set_write_timeout(Some(patience())).unwrap();
    let request = "GET /style/base.css HTTP/1.1\r\nHost: localhost\r\n\r\n";
    stream.write_all(request.repeat(2500).as_bytes()).unwrap();
    stream
}

#[test]
fn stalled_connections_time_out_and_keep_no_paired_device_out() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox);
    let code = sandbox.holdfast().json(&["web", "pair"])["code"].clone();
    let paired = server.request("POST /api/pair", &[], &json!({ "code": code }).to_string()).body;
    let bearer = format!("Bearer {}", text(&paired["token"]));
    let device = [("Authorization", &*bearer)];

    let _streams: Vec<_> = (0..CROWD).map(|_| server.connect("GET /api/events", &[], "")).collect();
    let half = |path| server.connect(path, &[("Content-Length", "100")], "{");
    let mut in_mid_body: Vec<_> =
        ["POST /api/pair", "POST /api/send"].repeat(CROWD / 2).into_iter().map(half).collect();
    let mut not_reading = stop_reading(&server);
    assert_eq!(server.request("GET /api/board", &device, "").status, 200);
    let mut events = BufReader::new(server.connect("GET /api/events", &device, "")).lines();
    assert_eq!(events.next().unwrap().unwrap(), "HTTP/1.1 200 OK");

    let mut newest = in_mid_body.pop().unwrap();
    newest.set_nonblocking(true).unwrap();
    assert!(newest.read(&mut [0]).is_err(), "the device got in only once the others timed out");
    newest.set_nonblocking(false).unwrap();
    assert_eq!(newest.read(&mut [0]).unwrap(), 0);
    wait_until("the connection that does not read to be closed", || {
        not_reading.write_all(b"\r\n").is_err()
    });
    // A stream that is read has no deadline. It has a ping every 5 s.
    assert_eq!(events.map_while(Result::ok).filter(|it| it.contains("ping")).take(4).count(), 4);
}
