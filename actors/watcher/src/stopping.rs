//! Ends what an agent is doing in a daemon, where closing its pane would not reach it.

use std::time::Duration;

use holdfast_agents::builtin;
use holdfast_agents::native::{Command, Order, Outcome};
use holdfast_board::Input;
use holdfast_os::ProcessId;
use holdfast_protocol::Failure;
use holdfast_protocol::session::SessionId;

use crate::messages::Actors;

const PATIENCE: Duration = Duration::from_secs(4);

pub async fn stop_work(actors: &Actors, id: &SessionId) -> Result<(), Failure> {
    let has_daemon = |kind: &str| builtin::find(kind).is_some_and(|it| it.daemon.is_some());
    let agent = actors.row(id).await.and_then(|row| row.agent).filter(|it| has_daemon(&it.kind));
    let process = agent.and_then(|agent| ProcessId::of(agent.pid));
    let Some((process, link)) = process.and_then(|it| Some((it, actors.links.get(it)?))) else {
        return Ok(());
    };
    // The queue must not begin another turn.
    actors.tell_board(Input::Interrupted(id.clone())).await;
    let (id, links) = (format!("{:016x}", holdfast_wire::new_ticket()), &actors.links);
    let order = Order { id: id.clone(), expires: i64::MAX, command: Command::StopWork };
    if links.order(process, &link.instance, order).await
        && let Outcome::Done { .. } =
            links.await_outcome(process, &link.instance, &id, PATIENCE).await
    {
        return Ok(());
    }
    Err(Failure::failed("its daemon has not confirmed that its work has stopped"))
}
