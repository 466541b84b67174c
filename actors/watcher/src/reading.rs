//! Reading a session for a person: its screen, or its conversation.

use std::time::Instant;

use holdfast_panes::PaneAccess;
use holdfast_protocol::operations::ReadConversation;
use holdfast_protocol::session::SessionId;
use holdfast_protocol::transcript::{Author, Message, Page, Part};
use holdfast_protocol::{Failure, text};
use holdfast_runtime::task;
use holdfast_tracking::secrets;

use crate::messages::{Actors, ToHistory, ToObserver, ask, call, session_ended};

/// How much of a pane stands in for a conversation that has no transcript.
const SCREEN_LINES: u32 = 2000;

pub async fn transcript(actors: &Actors, id: SessionId, part: Part) -> Result<Page, Failure> {
    if let Some(row) = actors.row(&id).await.filter(|row| row.is_dormant()) {
        let unknown = "its agent has exited, and its conversation was not verified; `holdfast history` may have it";
        let conversation = row.identity.conversation.ok_or_else(|| Failure::failed(unknown))?;
        let asked = ReadConversation { conversation, part };
        return call(&actors.history, |to| ToHistory::Read(asked, to)).await;
    }
    actors.observer.ask(|done| ToObserver::LookNow(id.clone(), done)).await;
    let found = ask(&actors.observer, |reply| ToObserver::Transcript(id.clone(), reply)).await?;
    let Some((conversation, (path, parse))) = found.and_then(|(id, all)| Some((id, all.file()?)))
    else {
        let messages =
            vec![Message::new(Author::Agent, &screen(actors, id, Some(SCREEN_LINES)).await?, None)];
        return Ok(Page { messages, from_screen: true, ..Page::default() });
    };
    let read = move || match holdfast_transcript::read_page(&path, parse, part) {
        // An agent writes the file at the first prompt.
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(Page::default()),
        read => read
            .map_err(|error| Failure::failed(format!("cannot read {}: {error}", path.display()))),
    };
    Ok(Page { conversation: Some(conversation), ..task::blocking(read).await? })
}

pub async fn memory(actors: &Actors, id: SessionId) -> Result<u64, Failure> {
    let running = actors.row(&id).await.filter(|row| !row.is_dormant());
    let pid = running.map(|row| row.agent.as_ref().map_or(row.pane.pid, |agent| agent.pid));
    Ok(task::blocking(move || pid.map_or(0, holdfast_os::tree_memory)).await)
}

async fn open(actors: &Actors, id: &SessionId) -> Result<Box<dyn PaneAccess>, Failure> {
    let pane = call(&actors.observer, |reply| ToObserver::Open(id.clone(), reply)).await?;
    pane.ok_or_else(|| Failure::failed("it runs outside tmux, so its screen cannot be read"))
}

pub async fn screen(actors: &Actors, id: SessionId, lines: Option<u32>) -> Result<String, Failure> {
    Ok(last_lines(&open(actors, &id).await?.history(lines).await?, lines))
}

/// The last `count` lines that are not the blank rest of the screen.
fn last_lines(captured: &str, count: Option<u32>) -> String {
    let plain = text::plain(captured);
    let lines: Vec<_> = plain.trim_end().lines().map(str::trim_end).collect();
    let first = count.map_or(0, |count| lines.len().saturating_sub(count as usize));
    lines[first..].iter().flat_map(|line| [line, "\n"]).collect()
}

/// This moment as a test case, with obvious secrets masked.
pub async fn record(actors: &Actors, id: SessionId) -> Result<String, Failure> {
    let captured = open(actors, &id).await?.capture().await;
    let mut capture = captured.map_err(|failure| Failure::failed(failure.message))?;
    let inspect = |reply| ToObserver::Inspect(id, Some(capture.clone()), Instant::now(), reply);
    let seen = actors.observer.ask(inspect).await.flatten();
    let (mut signs, signals) = seen.ok_or_else(session_ended)?.signs;
    signs.title = capture.title.take().unwrap_or(signs.title);
    // A colour in the middle of a secret would hide it from the mask, so such a line loses its colours.
    let masked = |line: &str| {
        let plain = text::plain(line);
        let masked = secrets::mask(&plain);
        if masked == plain { line.to_owned() } else { masked }
    };
    let notes = signals.iter().map(|signal| format!("# {}: {}", signal.source, signal.value));
    let head = notes
        .chain([format!("title: {}", signs.title)])
        .chain(signs.report.map(|report| format!("report: {report}")))
        .chain(["input:".to_owned()]);
    let lines =
        head.map(|line| text::line(&line, 1000)).chain(capture.styled.lines().map(str::to_owned));
    Ok(lines.map(|line| masked(&line) + "\n").collect())
}
