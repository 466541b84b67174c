//! Reading a session for a person: its screen, or its conversation.

use holdfast_protocol::operations::ReadConversation;
use holdfast_protocol::session::SessionId;
use holdfast_protocol::transcript::{Author, Message, Page, Part};
use holdfast_protocol::{Failure, text};
use holdfast_runtime::task;
use holdfast_tracking::secrets;

use crate::messages::{Actors, ToBoard, ToHistory, ToObserver, call, interrupted};

/// How much of a pane stands in for a conversation that has no transcript.
const SCREEN_LINES: u32 = 2000;

pub async fn transcript(actors: &Actors, id: SessionId, part: Part) -> Result<Page, Failure> {
    let row = actors.board.ask(|reply| ToBoard::Session(id.clone(), reply)).await.flatten();
    if let Some(conversation) =
        row.filter(|(row, _)| row.asleep).and_then(|(row, _)| row.identity.conversation.clone())
    {
        return call(&actors.history, |to| {
            ToHistory::Read(ReadConversation { conversation, part }, to)
        })
        .await;
    }
    actors.observer.ask(|done| ToObserver::LookNow(id.clone(), done)).await;
    let found = actors.observer.ask(|reply| ToObserver::Transcript(id.clone(), reply)).await;
    let found = found.ok_or_else(interrupted)?;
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
    let mut page = task::blocking(read).await?;
    page.conversation = Some(conversation);
    Ok(page)
}

pub async fn memory(actors: &Actors, id: SessionId) -> Result<u64, Failure> {
    let row = actors.board.ask(|reply| ToBoard::Session(id, reply)).await.flatten();
    let running = row.filter(|(row, _)| !row.asleep);
    let pid = running.map(|(row, _)| row.agent.as_ref().map_or(row.pane.pid, |agent| agent.pid));
    Ok(task::blocking(move || pid.map_or(0, holdfast_os::tree_memory)).await)
}

pub async fn screen(actors: &Actors, id: SessionId, lines: Option<u32>) -> Result<String, Failure> {
    let pane = actors
        .observer
        .ask(|reply| ToObserver::Open(id, reply))
        .await
        .ok_or_else(interrupted)??;
    let pane =
        pane.ok_or_else(|| Failure::failed("it runs outside tmux, so its screen cannot be read"))?;
    Ok(last_lines(&pane.history(lines).await?, lines))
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
    let pane = actors
        .observer
        .ask(|reply| ToObserver::Open(id.clone(), reply))
        .await
        .ok_or_else(interrupted)??;
    let mut capture = pane
        .ok_or_else(|| Failure::failed("it runs outside tmux, so its screen cannot be read"))?
        .capture()
        .await
        .map_err(|failure| Failure::failed(failure.message))?;
    let seen = actors
        .observer
        .ask(|reply| ToObserver::Inspect(id, capture.clone(), std::time::Instant::now(), reply))
        .await
        .flatten();
    let (mut signs, signals) = seen.ok_or_else(crate::messages::session_ended)?.signs;
    signs.title = capture.title.take().unwrap_or(signs.title);
    // A colour in the middle of a secret would hide it from the mask, so such a line loses its colours.
    let masked = |line: &str| {
        Some(secrets::mask(&text::plain(line)))
            .filter(|masked| *masked != text::plain(line))
            .unwrap_or_else(|| line.to_owned())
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
