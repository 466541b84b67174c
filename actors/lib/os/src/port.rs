//! Which process listens on a loopback port, and whether any does.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketType};

use crate::ProcessId;

/// Whether a server could listen on this TCP port, on loopback or on every address.
pub fn is_free(port: u16) -> bool {
    let addresses: [IpAddr; 4] = [
        Ipv4Addr::LOCALHOST.into(),
        Ipv4Addr::UNSPECIFIED.into(),
        Ipv6Addr::LOCALHOST.into(),
        Ipv6Addr::UNSPECIFIED.into(),
    ];
    // The socket is only bound. One that listened would set off a firewall's question.
    addresses.into_iter().all(|address| {
        let family = if address.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
        let socket = rustix::net::socket(family, SocketType::STREAM, None);
        let bound = socket.and_then(|it| rustix::net::bind(it, &SocketAddr::new(address, port)));
        bound != Err(Errno::ADDRINUSE)
    })
}

/// The process of this user that listens on `port` of 127.0.0.1.
#[cfg(target_os = "linux")]
pub fn owner(port: u16) -> Option<ProcessId> {
    const LISTENING: &str = "0A";
    let address = format!("{:08X}:{port:04X}", u32::from_ne_bytes([127, 0, 0, 1]));
    let table = std::fs::read_to_string("/proc/net/tcp").ok()?;
    let socket = table.lines().find_map(|line| {
        let fields: Vec<_> = line.split_whitespace().collect();
        let [_, local, _, state, _, _, _, _, _, inode, ..] = fields[..] else { return None };
        (local == address && state == LISTENING).then(|| format!("socket:[{inode}]"))
    })?;
    let user = rustix::process::geteuid().as_raw();
    let is_ours = |folder: &std::fs::DirEntry| {
        folder.metadata().is_ok_and(|it| std::os::unix::fs::MetadataExt::uid(&it) == user)
    };
    let folders = std::fs::read_dir("/proc").ok()?.flatten().filter(is_ours);
    let pids = folders.filter_map(|folder| folder.file_name().to_str()?.parse().ok());
    let has_socket = |pid: &u32| crate::open_files(*pid).iter().any(|it| *it == *socket);
    // A child has a copy of the socket until it calls `exec`.
    pids.filter(has_socket).filter_map(ProcessId::of).min_by_key(|process| process.start)
}

/// The process of this user that listens on `port` of 127.0.0.1.
#[cfg(target_os = "macos")]
pub fn owner(port: u16) -> Option<ProcessId> {
    let user = rustix::process::geteuid().as_raw().to_string();
    let listed = std::process::Command::new("/usr/sbin/lsof")
        .args(["-nPt", "-a", "-u", &user, &format!("-iTCP@127.0.0.1:{port}"), "-sTCP:LISTEN"])
        .output()
        .ok()?;
    ProcessId::of(String::from_utf8_lossy(&listed.stdout).lines().next()?.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn our_own_listener_is_ours() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let owner = owner(listener.local_addr().unwrap().port());
        assert_eq!(owner, ProcessId::of(std::process::id()));
        assert!(!is_free(listener.local_addr().unwrap().port()));
    }
}
