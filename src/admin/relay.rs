//! `holdfast relay`: joins standard input and output to the publisher, for another machine's ssh.

use std::fs::File;
use std::io;
use std::io::{Read, Write};
use std::os::fd::AsFd;

use holdfast_protocol::{Role, relay, socket};

use crate::client::service::Service;

pub fn run(service: &Service) -> anyhow::Result<()> {
    // Starts the service, and waits for the publisher.
    service.board(false, false)?;
    let publisher = socket::connect(&service.home.socket(Role::Publisher))?;
    // Standard output would hold a frame back until a line ended.
    let mut output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    output.write_all(relay::BANNER)?;
    let upward = publisher.try_clone()?;
    std::thread::spawn(move || {
        let _ = pass(io::stdin(), &upward);
        upward.shutdown(std::net::Shutdown::Both)
    });
    Ok(pass(&publisher, output)?)
}

/// `io::copy` may splice, which keeps a pipe locked against its reader while it waits.
fn pass(mut from: impl Read, mut to: impl Write) -> io::Result<()> {
    let mut buffer = vec![0; 64 << 10];
    loop {
        match from.read(&mut buffer)? {
            0 => return Ok(()),
            length => to.write_all(&buffer[..length])?,
        }
    }
}
