//! Requests and replies. After the handshake a caller sends [`Call`]s and gets [`Answer`]s.
//!
//! Every enum here is tagged by `type` and has an `Unknown` variant, so that an older build
//! skips what a newer one adds.

pub mod publisher;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::failure::Failure;
use crate::hello::VERSION;

/// The requests that one role takes.
pub trait Request: Serialize + DeserializeOwned + Send + Sync + 'static {
    /// What it answers with.
    type Reply: Serialize + DeserializeOwned + Send + Sync + 'static;

    /// The first version of the protocol that has this request.
    fn protocol(&self) -> u32 {
        1
    }
}

/// A request, numbered by the caller.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call<R> {
    /// Repeated in every answer to this call.
    pub id: u64,
    /// What is asked.
    pub request: R,
    /// The caller's version of the protocol.
    #[serde(default = "first_version")]
    pub protocol: u32,
}

fn first_version() -> u32 {
    1
}

impl<R> Call<R> {
    /// A call of this build.
    pub fn new(id: u64, request: R) -> Call<R> {
        Call { id, request, protocol: VERSION }
    }
}

/// A reply or a failure. A subscription gets many answers, and any other call one.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answer<R> {
    /// The id of the call.
    pub id: u64,
    /// The reply, if the request was carried out.
    pub reply: Option<R>,
    /// Why it was not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    /// The answering role's version of the protocol.
    #[serde(default = "first_version")]
    pub protocol: u32,
}

impl<R> Answer<R> {
    /// The answer to call `id`.
    pub fn new(id: u64, outcome: Result<R, Failure>) -> Answer<R> {
        match outcome {
            Ok(reply) => Answer { id, reply: Some(reply), failure: None, protocol: VERSION },
            Err(failure) => Answer { id, reply: None, failure: Some(failure), protocol: VERSION },
        }
    }

    /// The reply, or the failure, of a request that came with version `needed` of the protocol.
    pub fn into_result(self, needed: u32) -> Result<R, Failure> {
        if self.protocol < needed {
            return Err(Failure::incompatible(VERSION, self.protocol));
        }
        self.reply.ok_or_else(|| self.failure.unwrap_or_else(Failure::unexpected_reply))
    }
}
