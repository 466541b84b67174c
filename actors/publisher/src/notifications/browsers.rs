//! The paired browsers that have turned pushes on, each with its outlet.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use holdfast_config::Cause;
use holdfast_devices::{Browser, Devices, Subscription};
use holdfast_protocol::session::Session;
use holdfast_runtime::actor::Address;
use jiff::Timestamp;

use super::decision::News;
use super::outlet::Outlet;
use super::push::Push;
use super::withheld::Withheld;

/// How often the devices' files are read while news is withheld or a push has failed. At other times
/// they are read only when there is news.
const RECHECK_PERIOD: Duration = Duration::from_secs(1);

struct Subscriber {
    subscription: Subscription,
    outlet: Outlet,
    withheld: Withheld,
}

pub struct Browsers {
    devices: Devices,
    owner: Address<()>,
    /// By the browser's id.
    subscribers: BTreeMap<String, Subscriber>,
    checked_at: Instant,
}

impl Browsers {
    pub fn new(devices: Devices, owner: Address<()>) -> Browsers {
        Browsers { devices, owner, subscribers: BTreeMap::new(), checked_at: Instant::now() }
    }

    pub fn outlets(&self) -> impl Iterator<Item = &Outlet> {
        self.subscribers.values().map(|subscriber| &subscriber.outlet)
    }

    /// When to call [`Browsers::route`] again, even with no news.
    pub fn again_at(&self) -> Option<Instant> {
        let is_unsettled =
            |one: &Subscriber| !one.withheld.is_empty() || one.outlet.trouble().is_some();
        self.subscribers.values().any(is_unsettled).then(|| self.checked_at + RECHECK_PERIOD)
    }

    /// What to post to which outlet: the `notices`, or what a browser missed while it showed the board.
    pub fn route<'a>(
        &mut self,
        notices: &[News<'a>],
        rows: impl Iterator<Item = &'a Session> + Clone,
        wanted: &[Cause],
        now: Instant,
    ) -> Vec<(&Outlet, News<'a>)> {
        if notices.is_empty() && self.again_at().is_none_or(|at| now < at) {
            return Vec::new();
        }
        self.checked_at = now;
        self.read_subscriptions();
        let mut routed = Vec::new();
        for (id, Subscriber { outlet, withheld, .. }) in &mut self.subscribers {
            let is_in_view = self.devices.is_in_view(id, Timestamp::now());
            let due = withheld.pass(notices, is_in_view, rows.clone(), wanted);
            let outlet = &*outlet;
            routed.extend(due.into_iter().map(|news| (outlet, news)));
        }
        routed
    }

    fn read_subscriptions(&mut self) {
        let mut before = std::mem::take(&mut self.subscribers);
        for (browser, subscription) in self.devices.subscribed() {
            let subscriber = match before.remove(&browser.id) {
                Some(known) if known.subscription == subscription => known,
                known => Subscriber {
                    outlet: self.open(&browser, &subscription),
                    withheld: known.map(|known| known.withheld).unwrap_or_default(),
                    subscription,
                },
            };
            self.subscribers.insert(browser.id, subscriber);
        }
    }

    fn open(&self, browser: &Browser, subscription: &Subscription) -> Outlet {
        Outlet::for_push(Push::new(&self.devices, browser, subscription), &self.owner)
    }
}
