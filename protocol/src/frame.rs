//! Framing: a 4-byte big-endian length, then that much MessagePack with named fields.
//!
//! ```
//! use holdfast_protocol::frame;
//!
//! let bytes = frame::encode(&vec!["one", "two"])?;
//! let words: Vec<String> = frame::read(&mut &bytes[..], frame::MAX_REPLY_BYTES)?;
//! assert_eq!(words, ["one", "two"]);
//! # Ok::<(), frame::FrameError>(())
//! ```

use std::io;
use std::io::{Read, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;

/// The size of the length that starts a frame.
pub const HEADER_BYTES: usize = 4;
/// The largest first frame: a peer that has not said hello can make us allocate no more.
pub const MAX_HELLO_BYTES: usize = 4 << 10;
/// The largest request: room for a long prompt, or a caller's whole environment.
pub const MAX_REQUEST_BYTES: usize = 16 << 20;
/// The largest reply: room for a board of thousands of sessions, or a whole scrollback.
pub const MAX_REPLY_BYTES: usize = 32 << 20;
/// The deepest nesting: a kilobyte of nested arrays would otherwise overflow the stack.
pub const MAX_DEPTH: usize = 32;

/// Why a frame could not be sent or received.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FrameError {
    /// The peer closed the connection.
    #[error("the connection closed")]
    Closed,
    /// The frame is longer than its limit.
    #[error("a frame of {length} bytes is over the limit of {limit}")]
    TooLong {
        /// The frame's length.
        length: usize,
        /// The limit that it broke.
        limit: usize,
    },
    /// The bytes are not the expected message.
    #[error("malformed frame: {0}")]
    Malformed(String),
    /// The socket failed.
    #[error(transparent)]
    Io(io::Error),
}

impl From<io::Error> for FrameError {
    fn from(error: io::Error) -> FrameError {
        use io::ErrorKind::{BrokenPipe, ConnectionReset, UnexpectedEof};
        match error.kind() {
            UnexpectedEof | ConnectionReset | BrokenPipe => FrameError::Closed,
            _ => FrameError::Io(error),
        }
    }
}

/// A whole frame, header included.
pub fn encode(message: &impl Serialize) -> Result<Vec<u8>, FrameError> {
    let mut bytes = vec![0; HEADER_BYTES];
    rmp_serde::encode::write_named(&mut bytes, message)
        .map_err(|error| FrameError::Malformed(error.to_string()))?;
    let length = within(bytes.len() - HEADER_BYTES, MAX_REPLY_BYTES)?;
    bytes[..HEADER_BYTES].copy_from_slice(&(length as u32).to_be_bytes());
    Ok(bytes)
}

/// The length of the body that follows `header`, if it is within `limit`.
pub fn body_length(header: [u8; HEADER_BYTES], limit: usize) -> Result<usize, FrameError> {
    within(u32::from_be_bytes(header) as usize, limit)
}

fn within(length: usize, limit: usize) -> Result<usize, FrameError> {
    if length > limit { Err(FrameError::TooLong { length, limit }) } else { Ok(length) }
}

/// The message in a frame's body.
pub fn decode<T: DeserializeOwned>(body: &[u8]) -> Result<T, FrameError> {
    let mut deserializer = rmp_serde::Deserializer::from_read_ref(body);
    deserializer.set_max_depth(MAX_DEPTH);
    T::deserialize(&mut deserializer).map_err(|error| FrameError::Malformed(error.to_string()))
}

/// Sends one frame.
pub fn write(writer: &mut impl Write, message: &impl Serialize) -> Result<(), FrameError> {
    Ok(writer.write_all(&encode(message)?)?)
}

/// Receives one frame. It never reads ahead, so a descriptor on the next frame is not lost.
pub fn read<T: DeserializeOwned>(reader: &mut impl Read, limit: usize) -> Result<T, FrameError> {
    let mut header = [0; HEADER_BYTES];
    reader.read_exact(&mut header)?;
    let mut body = vec![0; body_length(header, limit)?];
    reader.read_exact(&mut body)?;
    decode(&body)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;
    use crate::messages::publisher::{Reply, Request};
    use crate::messages::{Answer, Call};
    use crate::session::Status;

    fn reread<T: DeserializeOwned>(value: serde_json::Value) -> T {
        read(&mut &encode(&value).unwrap()[..], MAX_REPLY_BYTES).unwrap()
    }

    #[test]
    fn a_length_over_the_limit_is_refused_before_the_body_is_read() {
        let refused = read::<u8>(&mut &[0xff; 4][..], MAX_REQUEST_BYTES);
        assert!(matches!(refused, Err(FrameError::TooLong { limit: MAX_REQUEST_BYTES, .. })));
    }

    #[test]
    fn deep_nesting_is_refused_without_overflowing_the_stack() {
        let mut body = b"\x82\xa2id\x01\xa7request\x82\xa4type\xa1x\xa1y".to_vec();
        body.extend([0x91; 100_000]);
        let error = decode::<Call<Request>>(&body).unwrap_err();
        assert!(error.to_string().contains("depth"), "{error}");
    }

    #[test]
    fn an_unknown_kind_is_skipped_with_its_payload() {
        let call: Call<Request> =
            reread(json!({"id": 7, "request": {"type": "from_the_future", "extra": [1, {}]}}));
        assert_eq!((call.id, call.request), (7, Request::Unknown));
    }

    #[test]
    fn missing_fields_default_and_unknown_values_are_unknown() {
        let reply = json!({"type": "session", "session": {"status": "dreaming", "novel": 1}});
        let Reply::Session { session } = reread(reply) else { panic!("not a session") };
        assert_eq!(session.status, Status::Unknown);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_frame_cut_short_is_never_a_message(query in ".{0,40}", cut in 1usize..30) {
            let call = Call::new(1, Request::Find { session: query });
            let bytes = encode(&call).unwrap();
            prop_assert_eq!(decode::<Call<Request>>(&bytes[HEADER_BYTES..]).unwrap(), call);
            let short = &bytes[HEADER_BYTES..bytes.len() - cut];
            prop_assert!(decode::<Call<Request>>(short).is_err());
        }

        #[test]
        fn any_bytes_decode_or_fail_without_a_panic(body in prop::collection::vec(any::<u8>(), 0..200)) {
            if let Ok(answer) = decode::<Answer<Reply>>(&body) {
                prop_assert!(encode(&answer).is_ok());
            }
        }
    }
}
