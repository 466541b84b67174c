//! The clients attached to one session: who sets its size, who is looking, and who may hold its
//! program back.

use std::time::{Duration, Instant};

use holdfast_screen::detach::Found;
use holdfast_wire::terminal::Size;

/// More than anyone attaches on purpose.
const MAX_CLIENTS: usize = 64;
/// How long after a key the user counts as looking, if the terminal does not report its focus.
const ATTENTION_SPAN: Duration = Duration::from_secs(60);

struct Client {
    id: u64,
    /// The device number of its terminal.
    device: u64,
    size: Size,
    offset: u64,
    /// Set when it has kept the program waiting once, until it has caught up.
    slow: bool,
    /// Whether its terminal has said that it has the focus, and would say if it lost it.
    focused: bool,
    /// Its last key, unless its terminal has lost the focus since.
    last_key: Option<Instant>,
}

impl Client {
    fn attention_ends(&self, now: Instant) -> Option<Instant> {
        self.last_key.map(|key| key + ATTENTION_SPAN).filter(|&end| end > now)
    }
}

/// In the order of their last key, so that the last sets the size.
#[derive(Default)]
pub struct Audience {
    clients: Vec<Client>,
    last_id: u64,
    /// When anything was last typed into the session, by a client or by a command.
    pub last_input: Option<Instant>,
}

impl Audience {
    pub fn is_empty(&self) -> bool {
        self.clients.is_empty()
    }

    pub fn devices(&self) -> Vec<u64> {
        self.clients.iter().map(|client| client.device).collect()
    }

    pub fn join(&mut self, device: u64, size: Size, last_key: Option<Instant>) -> Option<u64> {
        self.last_id += 1;
        let client = Client {
            id: self.last_id,
            device,
            size,
            offset: 0,
            slow: true,
            focused: false,
            last_key,
        };
        (self.clients.len() < MAX_CLIENTS).then(|| self.clients.push(client)).map(|()| self.last_id)
    }

    pub fn leave(&mut self, id: u64) {
        self.clients.retain(|client| client.id != id);
    }

    /// The size that the session should have.
    pub fn size(&self) -> Option<Size> {
        self.clients.last().map(|client| client.size)
    }

    pub fn resized(&mut self, id: u64, size: Size) {
        self.clients
            .iter_mut()
            .filter(|client| client.id == id)
            .for_each(|client| client.size = size);
    }

    /// Notes a key, and says whether that hands the size to another client.
    pub fn typed(&mut self, id: u64) -> bool {
        let is_last = self.clients.last().is_some_and(|client| client.id == id);
        self.clients.sort_by_key(|client| client.id == id);
        !is_last
    }

    /// Whether there is evidence that the user is looking.
    pub fn is_looking(&self, now: Instant) -> bool {
        self.clients.iter().any(|client| client.focused || client.attention_ends(now).is_some())
    }

    /// When a key will next stop being such evidence.
    pub fn attention_ends(&self, now: Instant) -> Option<Instant> {
        self.clients.iter().filter_map(|client| client.attention_ends(now)).min()
    }

    /// Notes a client's keys and focus, and says whether `is_looking` may have changed.
    pub fn note_presence(&mut self, id: u64, found: &Found, now: Instant) -> bool {
        let Some(client) = self.clients.iter_mut().find(|client| client.id == id) else {
            return false;
        };
        let was_away = client.attention_ends(now).is_none();
        if let Some(focused) = found.focus {
            client.focused = focused;
            client.last_key = client.last_key.filter(|_| focused);
        }
        if found.key {
            (client.last_key, self.last_input) = (Some(now), Some(now));
        }
        found.focus.is_some() || found.key && was_away
    }

    /// The program has turned focus reports off, so no terminal would say that it lost the focus.
    pub(super) fn forget_focus(&mut self) {
        self.clients.iter_mut().for_each(|client| client.focused = false);
    }

    pub(super) fn shown(&mut self, id: u64, offset: u64, end: u64) {
        for client in self.clients.iter_mut().filter(|client| client.id == id) {
            client.offset = offset;
            client.slow &= offset < end;
        }
    }

    /// How far the quickest client is behind, unless all are slow.
    pub(super) fn least_lag(&self, end: u64) -> Option<u64> {
        let keeping_up = self.clients.iter().filter(|client| !client.slow);
        keeping_up.map(|client| end.saturating_sub(client.offset)).min()
    }

    pub(super) fn stop_waiting(&mut self) {
        self.clients.iter_mut().for_each(|client| client.slow = true);
    }
}
