//! Any bytes as a frame of either kind. What decodes must encode, and decode to the same.
#![no_main]

use holdfast_protocol::escrow::frame::Frame;
use holdfast_protocol::escrow::frame::Request;
use holdfast_protocol::escrow::frame::Response;
use holdfast_protocol::frame;
use holdfast_protocol::messages::Answer;
use holdfast_protocol::messages::Call;
use holdfast_protocol::messages::publisher;
use holdfast_wire::terminal;

macro_rules! round_trip {
    ($body:expr, $($kind:ty),*) => {$(
        if let Ok(message) = frame::decode::<$kind>($body) {
            let bytes = frame::encode(&message).unwrap();
            assert_eq!(frame::read::<$kind>(&mut &bytes[..], frame::MAX_REPLY_BYTES).unwrap(), message);
        }
    )*};
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    round_trip!(
        bytes,
        Call<publisher::Request>,
        Answer<publisher::Reply>,
        Call<terminal::Request>,
        terminal::FromClient
    );
    if let Some(frame) = bytes.first_chunk().map(Frame::from_bytes) {
        assert_eq!(frame.to_bytes()[..], bytes[..73]);
        if let Ok(request) = Request::from_frame(&frame) {
            assert_eq!(Request::from_frame(&request.to_frame()), Ok(request));
        }
        if let Some(response) = Response::from_frame(&frame) {
            assert_eq!(Response::from_frame(&response.to_frame(&frame.id)), Some(response));
        }
    }
});
