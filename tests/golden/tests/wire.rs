//! Every released frame is still read as it was meant, and still written so that its readers can.
//!
//! `NAME.jsonl` says what the messages mean, and `NAME.frames` holds them as they cross a socket.
//! `HOLDFAST_WRITE_GOLDEN=1` writes a `.frames` file that is missing.

use std::fs;

use holdfast_golden::{assert_kept, path};
use holdfast_protocol::escrow::{Token, frame as escrow};
use holdfast_protocol::frame;
use holdfast_protocol::hello::Hello;
use holdfast_wire::{Answer, Call};
use rmpv::Value as Packed;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// As [`holdfast_golden::keeps`], but it tells bytes from text and from lists.
fn keeps(old: &Packed, new: &Packed) -> bool {
    match (old, new) {
        (Packed::Map(old), Packed::Map(new)) => old
            .iter()
            .all(|(name, old)| new.iter().any(|(other, new)| name == other && keeps(old, new))),
        (Packed::Array(old), Packed::Array(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(old, new)| keeps(old, new))
        }
        _ => old == new,
    }
}

fn check<T: Serialize + DeserializeOwned>(name: &str) {
    let meanings = fs::read_to_string(path(&format!("wire/{name}.jsonl"))).unwrap();
    let file = path(&format!("wire/{name}.frames"));
    if !file.exists() && std::env::var_os("HOLDFAST_WRITE_GOLDEN").is_some() {
        let encode = |line| frame::encode(&serde_json::from_str::<T>(line).expect(line)).unwrap();
        fs::write(&file, meanings.lines().flat_map(encode).collect::<Vec<_>>()).unwrap();
    }
    let unpack = |frame: &[u8]| rmpv::decode::read_value(&mut &frame[4..]).unwrap();
    let frames = fs::read(file).unwrap();
    let mut rest = &frames[..];
    for meaning in meanings.lines() {
        let old = unpack(rest);
        let message: T = frame::read(&mut rest, frames.len()).expect(meaning);
        assert_kept(&serde_json::from_str(meaning).unwrap(), &message);
        let new = unpack(&frame::encode(&message).unwrap());
        assert!(keeps(&old, &new), "{name}:\n{old}\nis now written as\n{new}");
    }
    assert!(!frames.is_empty() && rest.is_empty(), "{name} has frames with no meaning");
}

#[test]
fn this_builds_own_messages_keep_protocol_1() {
    use holdfast_wire::{
        classifier, control, holder, publisher, store, supervisor, terminal, watcher,
    };
    check::<Hello>("1/hello");
    check::<Call<control::Request>>("1/call");
    check::<Answer<control::Reply>>("1/answer");
    check::<classifier::Request>("1/classifier-request");
    check::<classifier::Reply>("1/classifier-reply");
    check::<holder::Request>("1/holder-request");
    check::<holder::Reply>("1/holder-reply");
    check::<holder::Transfer>("1/spares");
    check::<publisher::Request>("1/publisher-request");
    check::<publisher::Reply>("1/publisher-reply");
    check::<store::Request>("1/store-request");
    check::<store::Reply>("1/store-reply");
    check::<supervisor::Request>("1/supervisor-request");
    check::<supervisor::Reply>("1/supervisor-reply");
    check::<terminal::Request>("1/terminal-request");
    check::<terminal::Reply>("1/terminal-reply");
    check::<terminal::FromClient>("1/attach-from-client");
    check::<terminal::ToClient>("1/attach-to-client");
    check::<watcher::Request>("1/watcher-request");
    check::<watcher::Reply>("1/watcher-reply");
}

#[test]
fn the_escrow_frames() {
    use escrow::{Denial, FRAME_BYTES, Frame, Request, Response};

    const ID: &str = "6f1f6f0e-4a51-4c0b-9d0e-3f6d2f1a7b11";
    let (id, token) = (ID.parse().unwrap(), Token::from_bytes([7; 32]));
    let requests = [
        Request::Heartbeat,
        Request::Escrow { id, token, pid: 4242 },
        Request::Retrieve { id, token },
        Request::Release { id, token },
        Request::Hello { owner: id },
        Request::Begin,
        Request::Keep { id },
        Request::Commit { keeps: 300 },
    ];
    let responses = [
        Response::Granted,
        Response::Denied(Denial::Unknown),
        Response::Denied(Denial::WrongToken),
        Response::Denied(Denial::NotDraining),
        Response::Done { dropped: 300 },
        Response::Refused,
    ];
    let bytes = fs::read(path("wire/1/escrow.frames")).unwrap();
    let mut frames = bytes.as_chunks::<FRAME_BYTES>().0.iter();
    for request in requests {
        let frame = frames.next().unwrap();
        assert_eq!(Request::from_frame(&Frame::from_bytes(frame)), Ok(request));
        assert_eq!(&request.to_frame().to_bytes(), frame);
    }
    for response in responses {
        let frame = frames.next().unwrap();
        assert_eq!(Response::from_frame(&Frame::from_bytes(frame)), Some(response));
        assert_eq!(&response.to_frame(ID.as_bytes().try_into().unwrap()).to_bytes(), frame);
    }
}
