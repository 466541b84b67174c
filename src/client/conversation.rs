//! Reading a session's conversation.

use holdfast_protocol::operations::{ReadConversation, ReadTranscript};
use holdfast_protocol::transcript::{Author, Message, Page, Part};
use holdfast_protocol::{Failure, FailureKind};

use super::service::{Service, is_missing};

/// How many turns are read where the caller does not say.
pub const DEFAULT_TURNS: u32 = 10;
/// The most text that one call gathers. The page then says that there is more.
const MAX_BYTES: usize = 64 << 20;

pub const FROM_SCREEN: &str = "Holdfast has no transcript of this session, so this is its screen.";

/// `subject` names a session, or else a conversation.
pub fn page(service: &Service, subject: &str, part: Part) -> anyhow::Result<Page> {
    match service.run(subject, ReadTranscript { part }) {
        Err(error) if is_missing(&error) => {
            let read = ReadConversation { conversation: subject.to_owned(), part };
            match service.run_on(None, read) {
                Err(other) if is_missing(&other) => Err(other.context(error.to_string())),
                read => read,
            }
        }
        read => Ok(read?.1),
    }
}

/// The last turns, however many pages they take.
pub fn turns(service: &Service, session: &str, count: u32) -> anyhow::Result<Page> {
    let asked =
        |page: &Page| page.messages.iter().filter(|one| one.role == Author::User).count() as u32;
    let size = |page: &Page| page.messages.iter().map(|one| one.text.len()).sum::<usize>();
    let mut whole = page(service, session, Part::Turns { count, before: None })?;
    while whole.more && asked(&whole) < count && size(&whole) < MAX_BYTES {
        let part = Part::Turns { count: count - asked(&whole), before: Some(whole.start) };
        let earlier = page(service, session, part)?;
        if earlier.conversation != whole.conversation || earlier.start == whole.start {
            break;
        }
        (whole.more, whole.start) = (earlier.more, earlier.start);
        whole.messages.splice(..0, earlier.messages);
    }
    Ok(whole)
}

/// A page that holds the agent's last reply alone.
pub fn last_reply(service: &Service, session: &str) -> anyhow::Result<Page> {
    let is_reply = |message: &Message| message.role == Author::Agent;
    for count in [1, DEFAULT_TURNS] {
        let mut page = turns(service, session, count)?;
        if let Some(place) = page.messages.iter().rposition(is_reply) {
            page.more |= place > 0;
            page.messages = vec![page.messages.swap_remove(place)];
            return Ok(page);
        }
    }
    Err(Failure::new(FailureKind::NotFound, format!("{session} has not replied yet")).into())
}
