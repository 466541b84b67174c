//! The watcher: works out what each session is doing, and tells the publisher.
//!
//! It looks, decides and acts in separate actors. The observer reads panes and agents. The board
//! runs the decisions of `holdfast-board` over those observations. The summaries actor calls the
//! model. The typist steers agents, by keys or by the links that the links actor keeps open. The
//! history actor finds and resumes old conversations, the checkouts actor reads git, the turns
//! actor keeps checkpoints, and the work actor starts and finishes tasks. Each restarts alone.

mod board;
mod checkouts;
mod file_events;
mod history;
mod images;
mod keyboards;
mod links;
mod live_screen;
mod messages;
mod metering;
mod observer;
mod operations;
mod processes;
mod reading;
mod requests;
mod sharing;
mod sleeping;
mod stopping;
mod store_link;
mod summaries;
mod task_port;
mod tickets;
mod turns;
mod typist;
mod work;

use holdfast_protocol::{Home, Role};
use holdfast_runtime::actor::Mailbox;
use holdfast_runtime::role;

use crate::messages::Actors;
use crate::requests::Router;

/// Runs the watcher until it is told to stop.
pub fn run(home: &Home) -> anyhow::Result<()> {
    role::run(home, Role::Watcher, async |context| {
        let (board, observer, summaries, typist) =
            (Mailbox::default(), Mailbox::default(), Mailbox::default(), Mailbox::default());
        let (history, checkouts, work) =
            (Mailbox::default(), Mailbox::default(), Mailbox::default());
        let (metering, linking, turns) =
            (Mailbox::default(), Mailbox::default(), Mailbox::default());
        let actors = Actors {
            history: history.address(),
            metering: metering.address(),
            checkouts: checkouts.address(),
            work: work.address(),
            turns: turns.address(),
            panes: Default::default(),
            tickets: Default::default(),
            keyboards: Default::default(),
            links: Default::default(),
            daemon_start: Default::default(),
            images: images::folder(&context.home),
            board: board.address(),
            observer: observer.address(),
            summaries: summaries.address(),
            typist: typist.address(),
        };
        // The board starts first so that it stops last, and stores what the others have told it.
        context.spawn("board", board, &actors, board::BoardActor::new).await?;
        context.spawn("links", linking, &actors, links::Linking::new).await?;
        context.spawn("observer", observer, &actors, observer::Observer::new).await?;
        context.spawn("summaries", summaries, &actors, summaries::Summaries::new).await?;
        context.spawn("typist", typist, &actors, typist::Typist::new).await?;
        context.spawn("history", history, &actors, history::History::new).await?;
        context.spawn("metering", metering, &actors, metering::Metering::new).await?;
        context.spawn("checkouts", checkouts, &actors, checkouts::Checkouts::new).await?;
        context.spawn("turns", turns, &actors, turns::Turns::new).await?;
        context.spawn("work", work, &actors, work::Work::new).await?;
        Ok(Router(actors))
    })
}
