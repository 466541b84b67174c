//! The web board as a role of the service, which the supervisor keeps up.

use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;

use anyhow::Context as _;
use holdfast_config::{Settings, Web};
use holdfast_protocol::Role;
use holdfast_protocol::hello::Channel;
use holdfast_runtime::actor::{Address, Task, Worker};
use holdfast_runtime::{link, role};
use tokio::net::UnixStream;
use tokio::sync::watch;

use super::guard::Hosts;
use super::live::Live;
use super::server::Site;
use super::token::TokenFile;
use crate::client::feed::Feed;
use crate::client::service::Service;

pub fn run(service: &Service) -> anyhow::Result<()> {
    role::run(&service.home, Role::Web, async |context| {
        TokenFile::of(&service.home).read_or_create()?;
        let (service, settings) = (service.quiet(), context.settings.clone());
        let live = Live::follow(Feed::once_published(&service));
        let build = move |own: Address<()>| {
            let _following = own.send_on_change(settings.clone(), || ());
            let mut listening = Listening {
                service: service.clone(),
                live: live.clone(),
                settings: settings.clone(),
                serving: None,
                _following,
            };
            listening.follow_settings().map(|()| listening)
        };
        context.tree.spawn("server", build).await?;
        Ok(NoCallers)
    })
}

/// Only the supervisor calls this role's own socket.
#[derive(Clone)]
struct NoCallers;

impl link::Service for NoCallers {
    async fn serve(self, _: Channel, _: UnixStream) {}
}

struct Listening {
    service: Service,
    live: Arc<Live>,
    settings: watch::Receiver<Arc<Settings>>,
    serving: Option<(Web, TcpListener, Task)>,
    _following: Task,
}

impl Listening {
    fn follow_settings(&mut self) -> anyhow::Result<()> {
        let web = self.settings.borrow().config.web.clone();
        if self.serving.as_ref().is_some_and(|(old, ..)| *old == web) {
            return Ok(());
        }
        let listener = match self.serving.take().filter(|(old, ..)| old.port == web.port) {
            Some((_, listener, _)) => listener,
            None => TcpListener::bind((Ipv4Addr::LOCALHOST, web.port)).with_context(|| {
                format!("cannot listen on port {} (`port` under [web] changes it)", web.port)
            })?,
        };
        let names = web.url.iter().map(|url| url.host().to_owned()).collect();
        let hosts = Hosts::new(Ipv4Addr::LOCALHOST.into(), names);
        let site = Site::new(&self.service, self.live.clone(), hosts);
        let accepting = site.accept(listener.try_clone()?);
        let task = Task::spawn(async {
            if let Err(error) = accepting.await {
                tracing::error!("the web board takes no connections: {error:#}");
            }
        });
        self.serving = Some((web, listener, task));
        Ok(())
    }
}

impl Worker for Listening {
    /// The settings have changed.
    type Message = ();

    async fn handle(&mut self, (): ()) -> anyhow::Result<()> {
        self.follow_settings()
    }
}
