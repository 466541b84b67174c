//! `holdfast web`: serving the board, pairing a device with it, and revoking one.

use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener};

use anyhow::Context;
use clap::builder::styling::AnsiColor;
use holdfast_config::{BoardUrl, Settings, Web};
use holdfast_devices::{CODE_LIFETIME, Device, Devices};
use jiff::Timestamp;
use qrcode::QrCode;
use qrcode::render::unicode::Dense1x2;
use serde_json::json;

use super::guard::Hosts;
use super::live::Live;
use super::server::Site;
use super::token::TokenFile;
use crate::client::feed::Feed;
use crate::client::service::Service;
use crate::output;
use crate::output::{BOLD, Output, PLAIN};
use crate::present::words;

/// Serve the board to a browser, or pair a phone with it
#[derive(clap::Args)]
#[command(
    args_conflicts_with_subcommands = true,
    after_help = "Whoever has the address, with its token, can type into your sessions.\n\
    With `enabled = true` under [web], the service keeps the board up.\n\n\
    Example:\n  holdfast web --allow-host devbox.example.ts.net"
)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// The port, by default 4653; 0 takes any that is free
    #[arg(long)]
    port: Option<u16>,
    /// The address to listen on, by default 127.0.0.1
    #[arg(long, value_name = "IP")]
    bind: Option<IpAddr>,
    /// A further name that the page is reached by, such as a proxy's; may be repeated
    #[arg(long, value_name = "NAME", value_parser = Hosts::parse_name)]
    allow_host: Vec<String>,
    /// Replace the token and revoke every device, print the new token, and exit
    #[arg(long, conflicts_with_all = ["port", "bind", "allow_host"])]
    renew_token: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show a QR code that lets one device in
    #[command(after_help = "Example:\n  holdfast web pair")]
    Pair,
    /// List the paired devices, or revoke one
    #[command(after_help = "Example:\n  holdfast web devices --revoke 3fa91c07")]
    Devices {
        /// Lock out the device with this id or name, in every browser that it has paired
        #[arg(long, value_name = "DEVICE")]
        revoke: Option<String>,
    },
}

impl Args {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        let (devices, web) =
            (Devices::of(&service.home), Settings::for_role(&service.home).config.web);
        match &self.command {
            Some(Command::Pair) => pair(service, &web, output),
            Some(Command::Devices { revoke: Some(wanted) }) => {
                let device = devices.revoke(wanted)?;
                output.report(&json!({"revoked": device.id}), || match device.browsers.len() {
                    1 => format!("Revoked {} ({}).", device.name, device.id),
                    count => format!(
                        "Revoked {} ({}), in all {count} of its browsers.",
                        device.name, device.id
                    ),
                })
            }
            Some(Command::Devices { revoke: None }) => list(&devices.all(), output),
            None if self.renew_token => {
                service.prepare()?;
                devices.revoke_all()?;
                let token = TokenFile::of(&service.home).renew()?;
                output.report(&json!({"token": token}), || token.clone())
            }
            None if web.enabled
                && self.port.is_none()
                && self.bind.is_none()
                && self.allow_host.is_empty() =>
            {
                service.start()?;
                output::note("the service keeps the web board up");
                announce(service, (Ipv4Addr::LOCALHOST, web.port).into(), output)
            }
            None => self.serve(service, &web, output),
        }
    }

    /// Serves until the process is ended.
    fn serve(mut self, service: &Service, web: &Web, output: Output) -> anyhow::Result<()> {
        let bind = self.bind.unwrap_or(Ipv4Addr::LOCALHOST.into());
        let wanted = SocketAddr::new(bind, self.port.unwrap_or(web.port));
        let listener = TcpListener::bind(wanted)
            .with_context(|| format!("cannot listen on {wanted} (--bind and --port change it)"))?;
        let address = listener.local_addr()?;
        let live = Live::follow(Feed::with_history(service)?);
        if !bind.is_loopback() {
            output::note(&format!(
                "warning: listening on {address} without encryption. Anyone who can read that \
                 network's traffic can take the token and type into your sessions; prefer an SSH \
                 tunnel or an HTTPS proxy to the loopback address"
            ));
        }
        announce(service, address, output)?;
        self.allow_host.extend(web.url.iter().map(|url| url.host().to_owned()));
        let site = Site::new(service, live, Hosts::new(bind, self.allow_host));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(site.accept(listener))
    }
}

fn announce(service: &Service, address: SocketAddr, output: Output) -> anyhow::Result<()> {
    let token = TokenFile::of(&service.home).read_or_create()?;
    let ip = if address.ip().is_unspecified() { Ipv4Addr::LOCALHOST.into() } else { address.ip() };
    // A browser sends no fragment, so the token reaches no proxy's log.
    let url = format!("http://{}/#token={token}", SocketAddr::new(ip, address.port()));
    output.report(&json!({"url": url, "address": address, "token": token}), || url.clone())
}

fn pair(service: &Service, web: &Web, output: Output) -> anyhow::Result<()> {
    service.start()?;
    let settings = service.home.config_file().display();
    if !web.enabled {
        output::note(&format!(
            "keep `holdfast web` running, or set `enabled = true` under [web] in {settings}"
        ));
    }
    if web.url.is_none() {
        output::note(&format!(
            "this address works on this machine alone; for a phone, set `url` under [web] in {settings}"
        ));
    }
    let offer = Devices::of(&service.home).offer(Timestamp::now())?;
    let address = web.url.clone().unwrap_or(BoardUrl::loopback(web.port));
    let url = format!("{}#pair={}", address.board(), offer.code);
    // A camera wants dark on light. With no colours, this is right for a dark terminal.
    let image =
        QrCode::new(&url)?.render().dark_color(Dense1x2::Light).light_color(Dense1x2::Dark).build();
    let style = AnsiColor::BrightWhite.on(AnsiColor::Black);
    let image: String = image.lines().map(|line| format!("{style}{line}{style:#}\n")).collect();
    output.report(&json!({"url": url, "code": offer.code, "expires_at": offer.expires_at}), || {
        let minutes = CODE_LIFETIME.as_mins();
        format!("{image}{url}\nScan it, or type the code {BOLD}{}{BOLD:#} on the page. It works once, for {minutes} minutes.", offer.code)
    })
}

fn list(devices: &[Device], output: Output) -> anyhow::Result<()> {
    output.report(&json!({"devices": devices}), || {
        if devices.is_empty() {
            return "No device is paired. `holdfast web pair` pairs one.".to_owned();
        }
        let row = |one: &Device| {
            let age = format!("{} ago", words::age(one.paired_at, Timestamp::now()));
            [
                (PLAIN, one.id.clone()),
                (BOLD, one.name.clone()),
                (PLAIN, age),
                (PLAIN, one.browsers.len().to_string()),
            ]
        };
        output::table(["ID", "NAME", "PAIRED", "BROWSERS"], devices.iter().map(row).collect())
    })
}
