//! The actor that tells the user, away from the board, that a session needs them.

mod browsers;
mod decision;
mod desktop;
mod notice;
mod outlet;
mod program;
mod push;
mod webhook;
mod withheld;

use std::sync::Arc;
use std::time::Instant;

use holdfast_config::{Notify, Settings};
use holdfast_devices::Devices;
use holdfast_os::note_file::NoteFile;
use holdfast_protocol::board::Urgency;
use holdfast_protocol::session::Warning;
use holdfast_runtime::actor::{Address, Task, Worker};
use holdfast_runtime::role::Context;
use tokio::sync::watch;

use self::browsers::Browsers;
use self::decision::{Decider, News};
use self::notice::Notice;
use self::outlet::Outlet;
use crate::shared::{self, Shared};

const FORMAT_VERSION: u32 = 1;
const WARNING_CODE: &str = "notify";

pub struct Notifications {
    shared: Shared,
    _watching: [Task; 2],
    address: Address<()>,
    reloads: watch::Receiver<Arc<Settings>>,
    settings: Notify,
    decider: Decider,
    /// Carries what has been told over a restart.
    file: NoteFile,
    unwritable: Option<String>,
    outlets: Vec<Outlet>,
    browsers: Browsers,
    timer: Option<(Instant, Task)>,
}

impl Notifications {
    pub fn new(
        context: &Context,
        shared: &Shared,
        address: Address<()>,
    ) -> anyhow::Result<Notifications> {
        let (home, reloads) = (&context.home, context.settings.clone());
        let (file, told) = NoteFile::open(home.state().join("notified.json"), FORMAT_VERSION);
        let settings = reloads.borrow().config.notify.clone();
        Ok(Notifications {
            shared: shared.clone(),
            _watching: [
                address.send_on_change(shared.rows.subscribe(), || ()),
                address.send_on_change(reloads.clone(), || ()),
            ],
            outlets: outlet::open_all(&settings, &address),
            browsers: Browsers::new(Devices::of(home), address.clone()),
            decider: Decider::new(told.unwrap_or_default()),
            address,
            reloads,
            settings,
            file,
            unwritable: None,
            timer: None,
        })
    }

    /// Sends what the published rows call for, without waiting for any of it.
    fn follow(&mut self) {
        let rows = self.shared.rows.borrow();
        let rows = rows.values().map(|row| &**row);
        let settings = self.reloads.borrow().clone();
        if settings.config.notify != self.settings {
            self.settings = settings.config.notify.clone();
            self.outlets = outlet::open_all(&self.settings, &self.address);
            self.browsers.outlets().for_each(Outlet::forget_trouble);
        }
        // It runs with no outlet too, so that one added later gets no old news.
        let now = Instant::now();
        let verdict = self.decider.decide(rows.clone(), &self.settings.on, now);
        // Written first: a crash may lose a notification, but never repeats one.
        if verdict.must_save {
            self.unwritable = self.file.save(self.decider.told()).err();
        }
        let post = |outlet: &Outlet, news: &News| {
            let gets_reply = self.settings.replies || outlet.is_desktop();
            let word = if gets_reply { Notice::with_reply } else { Notice::of };
            let mut notice = word(news, self.settings.details);
            notice.badge =
                rows.clone().filter(|row| Urgency::of(row) <= Urgency::Attention).count();
            outlet.post(notice.linked(settings.config.web.url.as_ref()));
        };
        for news in &verdict.notices {
            self.outlets.iter().for_each(|outlet| post(outlet, news));
        }
        for (outlet, news) in
            self.browsers.route(&verdict.notices, rows.clone(), &self.settings.on, now)
        {
            post(outlet, &news);
        }
        let again_at = verdict.again_at.into_iter().chain(self.browsers.again_at()).min();
        if again_at != self.timer.as_ref().map(|(at, _)| *at) {
            let wake = |at: Instant| tokio::time::sleep_until(at.into());
            self.timer = again_at.map(|at| (at, self.address.send_when(wake(at))));
        }
    }

    fn warnings(&self) -> Vec<Warning> {
        let outlets = || self.outlets.iter().chain(self.browsers.outlets());
        let repeats = self.unwritable.iter().filter(|_| outlets().any(Outlet::is_in_use));
        let repeats = repeats.map(|why| format!("a restart may repeat notifications: {why}"));
        let troubles = outlets().filter_map(Outlet::trouble).chain(repeats);
        troubles.map(|message| Warning::new(WARNING_CODE, message)).collect()
    }
}

impl Worker for Notifications {
    /// The rows, the settings or an outlet's trouble have changed, or a notification is due.
    type Message = ();

    async fn handle(&mut self, (): ()) -> anyhow::Result<()> {
        self.follow();
        shared::update(&self.shared.notification_warnings, self.warnings());
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_format_opens_whole() {
        let (_folder, path) = holdfast_golden::stored("1/notified.json");
        let (_, told) = NoteFile::open::<decision::Told>(path.clone(), FORMAT_VERSION);
        holdfast_golden::assert_value_kept(&path, &told);
    }
}
