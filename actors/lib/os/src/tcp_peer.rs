//! Which user has the other end of a TCP connection within this machine.

use std::io;
use std::net::SocketAddr;

/// Whether a process of this user holds the socket at `peer` that is connected to `local`.
#[cfg(target_os = "linux")]
pub fn is_this_user(local: SocketAddr, peer: SocketAddr) -> io::Result<bool> {
    use std::io::BufRead;
    /// The kernel lists its sockets a page at a time, and can skip one while others close.
    const MAX_LISTINGS: usize = 3;
    // A client's IPv6 socket can be connected to an IPv4 address. A kernel may have no IPv6.
    for table in ["/proc/net/tcp", "/proc/net/tcp6"].repeat(MAX_LISTINGS) {
        let file = match std::fs::File::open(table) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            file => file?,
        };
        for line in io::BufReader::new(file).lines() {
            if let Some(user) = owner(&line?, local, peer) {
                return Ok(user == rustix::process::geteuid().as_raw());
            }
        }
    }
    Ok(false)
}

/// The user in a line of the kernel's table, if that line is of the peer's socket.
#[cfg(target_os = "linux")]
fn owner(line: &str, local: SocketAddr, peer: SocketAddr) -> Option<u32> {
    use std::net::IpAddr;
    let is = |field: &str, wanted: SocketAddr| {
        let (address, port) = field.split_once(':')?;
        let mut bytes = Vec::new();
        for word in address.as_bytes().chunks(8) {
            bytes.extend(u32::from_str_radix(str::from_utf8(word).ok()?, 16).ok()?.to_ne_bytes());
        }
        let address = <[u8; 4]>::try_from(&*bytes).map(IpAddr::from);
        let address = address.or_else(|_| <[u8; 16]>::try_from(&*bytes).map(IpAddr::from)).ok()?;
        let has_port = u16::from_str_radix(port, 16) == Ok(wanted.port());
        (has_port && address.to_canonical() == wanted.ip().to_canonical()).then_some(())
    };
    let fields: Vec<_> = line.split_whitespace().collect();
    let [_, from, to, _, _, _, _, user, _, inode, ..] = fields[..] else { return None };
    is(from, peer).and(is(to, local))?;
    // A socket that was closed has no inode, and is listed as root's whoever had it.
    user.parse().ok().filter(|_| inode != "0")
}

/// Whether a process of this user holds the socket at `peer` that is connected to `local`.
#[cfg(target_os = "macos")]
pub fn is_this_user(local: SocketAddr, peer: SocketAddr) -> io::Result<bool> {
    let user = rustix::process::geteuid().as_raw().to_string();
    let listed = std::process::Command::new("/usr/sbin/lsof")
        .args(["-nP", "-Fn", "-a", "-u", &user, &format!("-iTCP:{}", peer.port())])
        .output()?;
    let wanted = format!("n{peer}->{local}");
    Ok(String::from_utf8_lossy(&listed.stdout).lines().any(|line| line == wanted))
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn our_own_socket_counts_only_while_it_is_open() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let local = listener.local_addr().unwrap();
        let client = TcpStream::connect(local).unwrap();
        let (_server, peer) = listener.accept().unwrap();
        assert!(is_this_user(local, peer).unwrap());
        drop(client);
        // A child that another test is starting has a copy of the socket until it calls `exec`.
        assert!((0..1000).any(|_| !is_this_user(local, peer).unwrap()));
    }
}
