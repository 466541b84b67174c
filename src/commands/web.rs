//! `holdfast web`: serves the board to a browser.

use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener};

use anyhow::Context;
use serde_json::json;

use crate::feed::Feed;
use crate::output::{self, Output};
use crate::service::Service;
use crate::web::{self, Hosts, TokenFile};

/// Fixed, so that a bookmark keeps working. It spells HOLD on a telephone's keys.
const DEFAULT_PORT: u16 = 4653;

/// Serve the board to a browser, and print its address
#[derive(clap::Args)]
#[command(after_help = "Whoever has the address, with its token, can type into your sessions.\n\n\
    Example:\n  holdfast web --allow-host devbox.example.ts.net")]
pub struct Args {
    /// The port; 0 takes any that is free
    #[arg(long, default_value_t = DEFAULT_PORT)]
    port: u16,
    /// The address to listen on
    #[arg(long, value_name = "IP", default_value_t = Ipv4Addr::LOCALHOST.into())]
    bind: IpAddr,
    /// A further name that the page is reached by, such as a proxy's; may be repeated
    #[arg(long, value_name = "NAME", value_parser = Hosts::parse_name)]
    allow_host: Vec<String>,
    /// Replace the token, which locks every browser out, print the new one, and exit
    #[arg(long, conflicts_with_all = ["port", "bind", "allow_host"])]
    renew_token: bool,
}

impl Args {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        let token_file = TokenFile::of(&service.home);
        if self.renew_token {
            service.prepare()?;
            let token = token_file.renew()?;
            return output.report(&json!({"token": token}), || token.clone());
        }
        let wanted = SocketAddr::new(self.bind, self.port);
        let listener = TcpListener::bind(wanted)
            .with_context(|| format!("cannot listen on {wanted} (--bind and --port change it)"))?;
        let address = listener.local_addr()?;
        let feed = Feed::with_history(service)?;
        let token = token_file.read_or_create()?;
        if !self.bind.is_loopback() {
            output::note(&format!(
                "warning: listening on {address} without encryption. Anyone who can read that \
                 network's traffic can take the token and type into your sessions; prefer an SSH \
                 tunnel or an HTTPS proxy to the loopback address"
            ));
        }
        let ip = if self.bind.is_unspecified() { Ipv4Addr::LOCALHOST.into() } else { self.bind };
        // A browser sends no fragment, so the token reaches no proxy's log.
        let url = format!("http://{}/#token={token}", SocketAddr::new(ip, address.port()));
        let report = json!({"url": url, "address": address, "token": token});
        output.report(&report, || url.clone())?;
        web::serve(listener, service, feed, token_file, Hosts::new(self.bind, self.allow_host))
    }
}
