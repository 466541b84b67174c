//! Garbage on a socket costs that connection and nothing else.

use std::io::{ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;

use holdfast_testkit::{Sandbox, wait_until};

use crate::support::{agent_in, assert_never_removed};

/// `{"holdfast": 1}`, the least that a handshake needs.
const HELLO: &[u8] = b"\x81\xa8holdfast\x01";

fn frame(payload: &[u8]) -> Vec<u8> {
    [&u32::try_from(payload.len()).unwrap().to_be_bytes(), payload].concat()
}

/// Whole frames, or whole headers, that no role can accept.
fn garbage() -> Vec<(&'static str, Vec<u8>)> {
    vec![
        ("an HTTP request", b"GET / HTTP/1.1\r\n\r\n".to_vec()),
        ("a length of 4 GB", vec![0xff; 4]),
        ("an empty frame", frame(b"")),
        ("a byte that MessagePack never uses", frame(b"\xc1")),
        ("a number in place of a message", frame(b"\x07")),
        ("an array that claims 4 billion items", frame(b"\xdd\xff\xff\xff\xff")),
        ("arrays 4,000 deep", frame(&[b"\x81\xa1x", &[0x91; 4000][..], b"\xc0"].concat())),
        ("a key that is not UTF-8", frame(b"\x81\xa2\xff\xfe\x01")),
    ]
}

#[track_caller]
fn wait_closed(mut stream: UnixStream, what: &str) {
    stream.set_nonblocking(true).unwrap();
    wait_until(what, || match stream.read(&mut [0; 4096]) {
        Ok(length) => length == 0,
        Err(error) => error.kind() == ErrorKind::ConnectionReset,
    });
}

#[test]
fn garbage_on_any_socket_harms_no_role() {
    let sandbox = Sandbox::new();
    let holdfast = sandbox.holdfast();
    let agent = agent_in(&sandbox, "api");
    let roles = holdfast.start();
    let row = holdfast.wait_status(agent.process, "idle");
    let events = holdfast.events();

    let mut stalled = Vec::new();
    for role in &roles {
        let send = |bytes: &[u8]| {
            let mut stream = UnixStream::connect(holdfast.socket(&role.name)).unwrap();
            stream.write_all(bytes).unwrap();
            stream
        };
        for greeting in [Vec::new(), frame(HELLO)] {
            stalled.push(send(&[&greeting, &frame(HELLO)[..6]].concat()));
            for (what, bytes) in garbage() {
                let stream = send(&[&greeting[..], &bytes].concat());
                // After the handshake a role may skip a bad frame and read on, so it is told that no more will come.
                if !greeting.is_empty() {
                    stream.shutdown(Shutdown::Write).unwrap();
                }
                wait_closed(stream, &format!("the {} to hang up on {what}", role.name));
            }
        }
        let mut reply = [0; 4];
        send(&frame(HELLO))
            .read_exact(&mut reply)
            .expect("the hello that the garbage followed is a good one");
    }

    // The peers that stopped in mid-frame are still connected, and delay nobody.
    agent.prompt("Carry on");
    events.wait_json_line("the change", |line| line["session"]["status"] == "working");
    assert_eq!(holdfast.wait_status(agent.process, "working")["id"], row["id"]);
    assert_never_removed(&events, &row);
    assert_eq!(holdfast.roles(), roles);
    drop(stalled);
}
