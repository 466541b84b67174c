//! The live board in a terminal: a thin loop around a pure [`model`] and a pure [`view`].
//!
//! Everything that can wait has a thread and reports to one inbox, so the loop sleeps until
//! there is something new to draw.

mod calls;
mod editor;
#[cfg(test)]
mod fixtures;
mod inbox;
mod jobs;
mod keys;
mod landing;
mod model;
mod pr_form;
mod previews;
mod reader;
mod review;
mod rows;
mod screen;
mod sheet;
mod task;
mod view;

use std::convert::Infallible;
use std::sync::mpsc::{Receiver, SyncSender};
use std::time::{Duration, Instant};

use anyhow::Context;
use holdfast_protocol::session::PaneKind;
use jiff::Timestamp;

use self::inbox::Message;
use self::model::{Effect, Event, Model, Surroundings};
use self::screen::Screen;
use crate::client::feed::Feed;
use crate::client::service::Service;
use crate::client::{agents, jump};

/// Ages are shown to the second.
const TICK: Duration = Duration::from_secs(1);

/// Why the loop ended.
enum Ending {
    Quit,
    Signal(i32),
}

/// Shows the board until the user quits or the terminal goes away.
pub fn run(service: &Service) -> anyhow::Result<()> {
    // Before the screen is taken, so that a failure to start stays readable.
    let feed = Feed::with_history(service)?;
    let (sender, inbox) = inbox::open(feed).context("cannot listen for signals")?;
    let screen = Screen::take().context("cannot use this terminal; try `holdfast ls`")?;
    inbox::read_terminal(sender.clone());
    let mut model = Model::new(surroundings(), Timestamp::now());
    model.agents = agents::installed(service);
    let Err(ending) = Shell { model, screen, service: service.clone(), sender }.run(&inbox);
    match ending {
        Ending::Quit => Ok(()),
        // The terminal is restored by now; whoever sent the signal sees its usual outcome.
        Ending::Signal(signal) => Ok(signal_hook::low_level::emulate_default_handler(signal)?),
    }
}

fn surroundings() -> Surroundings {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    Surroundings { colour: !is_set("NO_COLOR"), popup: is_set("TMUX") && !is_set("TMUX_PANE") }
}

struct Shell {
    model: Model,
    screen: Screen,
    service: Service,
    sender: SyncSender<Message>,
}

impl Shell {
    fn run(mut self, inbox: &Receiver<Message>) -> Result<Infallible, Ending> {
        let mut next_tick = Instant::now() + TICK;
        loop {
            let first = inbox.recv_timeout(next_tick.saturating_duration_since(Instant::now()));
            // A burst of changes is drawn once.
            for message in first.into_iter().chain(inbox.try_iter().take(inbox::CAPACITY)) {
                self.receive(message)?;
            }
            self.draw()?;
            if Instant::now() >= next_tick {
                next_tick = Instant::now() + TICK;
            }
        }
    }

    fn receive(&mut self, message: Message) -> Result<(), Ending> {
        match message {
            Message::Event(event) => self.update(event),
            Message::Input(input, _pause) => self.update(Event::Input(input)),
            Message::Signal(signal) => Err(Ending::Signal(signal)),
            Message::TerminalGone => Err(Ending::Quit),
        }
    }

    fn draw(&mut self) -> Result<(), Ending> {
        self.update(Event::Tick)?;
        // Every frame writes something, so a terminal that left without a SIGHUP is noticed here.
        let drawn = self.screen.draw(&self.model).map_err(|_| Ending::Quit)?;
        self.update(Event::Drawn(drawn))
    }

    fn update(&mut self, event: Event) -> Result<(), Ending> {
        match self.model.update(event, Timestamp::now()) {
            None => {}
            Some(Effect::Quit) => return Err(Ending::Quit),
            Some(Effect::Repaint) => self.screen.repaint().map_err(|_| Ending::Quit)?,
            Some(effect) if takes_terminal(&effect) => {
                let answer = self.screen.lend(|| calls::carry_out(&self.service, effect));
                if let Some(event) = answer.map_err(|_| Ending::Quit)? {
                    return self.update(event);
                }
            }
            Some(effect) => {
                let (service, sender) = (self.service.clone(), self.sender.clone());
                std::thread::spawn(move || {
                    if let Some(event) = calls::carry_out(&service, effect) {
                        let _ = sender.send(Message::Event(event));
                    }
                });
            }
        }
        Ok(())
    }
}

/// Whether an effect needs the terminal to itself until it is done.
fn takes_terminal(effect: &Effect) -> bool {
    match effect {
        Effect::New { .. } => true,
        Effect::Jump(row) => row.pane.kind != PaneKind::Process && jump::takes_terminal(row),
        _ => false,
    }
}
