//! The TCP ports that this user's processes listen on.

use std::collections::BTreeSet;
use std::io;

use crate::ProcessId;

/// Whether a look that finds no new socket takes only microseconds.
pub const IS_CHEAP: bool = cfg!(target_os = "linux");

/// Remembers who has each socket, so that only a new one has to be searched for.
#[derive(Default)]
pub struct Listeners {
    #[cfg(target_os = "linux")]
    owners: std::collections::HashMap<u32, Option<ProcessId>>,
}

#[cfg(target_os = "linux")]
impl Listeners {
    /// Each port, of IPv4 or IPv6, with the process that listens on it. It blocks.
    pub fn look(&mut self) -> io::Result<BTreeSet<(u16, ProcessId)>> {
        let sockets = linux::sockets()?;
        self.owners.retain(|inode, owner| {
            sockets.contains_key(inode) && !owner.is_some_and(ProcessId::is_gone)
        });
        let new = sockets.keys().filter(|inode| !self.owners.contains_key(inode));
        self.owners.extend(linux::owners(new.copied().collect()));
        let with_owner = |(inode, port)| Some((port, (*self.owners.get(&inode)?)?));
        Ok(sockets.into_iter().filter_map(with_owner).collect())
    }
}

#[cfg(target_os = "macos")]
impl Listeners {
    /// Each port, of IPv4 or IPv6, with the process that listens on it. It blocks.
    pub fn look(&mut self) -> io::Result<BTreeSet<(u16, ProcessId)>> {
        let user = rustix::process::geteuid().as_raw().to_string();
        let listed = std::process::Command::new("/usr/sbin/lsof")
            .args(["-nP", "-Fpn", "-a", "-u", &user, "-iTCP", "-sTCP:LISTEN"])
            .output()?;
        let (mut found, mut process) = (BTreeSet::new(), None);
        for line in String::from_utf8_lossy(&listed.stdout).lines() {
            if let Some(pid) = line.strip_prefix('p') {
                process = pid.parse().ok().and_then(ProcessId::of);
            } else if let Some((_, port)) = line.rsplit_once(':') {
                found.extend(port.parse::<u16>().ok().zip(process));
            }
        }
        Ok(found)
    }
}

/// `/proc/net/tcp` walks the kernel's whole table of connections, which takes milliseconds even
/// when that is empty. `sock_diag(7)` can be asked for the listening sockets alone.
#[cfg(target_os = "linux")]
mod linux {
    use std::collections::{HashMap, HashSet};
    use std::io;

    use rustix::net::{
        self, AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink,
    };

    use crate::ProcessId;

    const SOCK_DIAG_BY_FAMILY: u16 = 20;
    const TCP_LISTEN: u32 = 10;
    /// The sizes of `nlmsghdr`, of that with an `inet_diag_req_v2`, and of the largest reply.
    const HEADER_BYTES: usize = 16;
    const REQUEST_BYTES: usize = 72;
    const REPLY_BYTES: usize = 32 << 10;
    /// Where a reply has its type, and the `idiag_sport`, `idiag_uid` and `idiag_inode` of its socket.
    const TYPE_AT: usize = 4;
    const PORT_AT: usize = HEADER_BYTES + 4;
    const USER_AT: usize = HEADER_BYTES + 64;
    const INODE_AT: usize = HEADER_BYTES + 68;

    fn request(family: i32) -> Vec<u8> {
        let mut request = (REQUEST_BYTES as u32).to_ne_bytes().to_vec();
        request.extend(SOCK_DIAG_BY_FAMILY.to_ne_bytes());
        request.extend(((libc::NLM_F_REQUEST | libc::NLM_F_DUMP) as u16).to_ne_bytes());
        request.resize(HEADER_BYTES, 0);
        request.extend([family as u8, libc::IPPROTO_TCP as u8, 0, 0]);
        request.extend((1u32 << TCP_LISTEN).to_ne_bytes());
        request.resize(REQUEST_BYTES, 0);
        request
    }

    fn field<const N: usize>(message: &[u8], at: usize) -> io::Result<[u8; N]> {
        let bytes = message.get(at..).and_then(<[u8]>::first_chunk);
        bytes.copied().ok_or_else(|| io::Error::other("the kernel's list of sockets is malformed"))
    }

    /// The port of each listening socket of this user, by the socket's inode.
    pub fn sockets() -> io::Result<HashMap<u32, u16>> {
        let (kind, protocol) = (SocketType::DGRAM, Some(netlink::SOCK_DIAG));
        let kernel =
            net::socket_with(AddressFamily::NETLINK, kind, SocketFlags::CLOEXEC, protocol)?;
        let user = rustix::process::geteuid().as_raw();
        let (mut sockets, mut reply) = (HashMap::new(), [0; REPLY_BYTES]);
        'families: for family in [libc::AF_INET, libc::AF_INET6] {
            net::send(&kernel, &request(family), SendFlags::empty())?;
            loop {
                let (length, _) = net::recv(&kernel, &mut reply, RecvFlags::empty())?;
                let mut rest = &reply[..length];
                while !rest.is_empty() {
                    // Any other type ends the list. A kernel with no IPv6 sends an error.
                    if u16::from_ne_bytes(field(rest, TYPE_AT)?) != SOCK_DIAG_BY_FAMILY {
                        continue 'families;
                    }
                    if u32::from_ne_bytes(field(rest, USER_AT)?) == user {
                        let port = u16::from_be_bytes(field(rest, PORT_AT)?);
                        sockets.insert(u32::from_ne_bytes(field(rest, INODE_AT)?), port);
                    }
                    let size = (u32::from_ne_bytes(field(rest, 0)?) as usize).max(HEADER_BYTES);
                    rest = rest.get(size.next_multiple_of(4)..).unwrap_or_default();
                }
            }
        }
        Ok(sockets)
    }

    fn sockets_of(pid: u32) -> HashSet<u32> {
        let inode = |file: std::path::PathBuf| {
            file.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?.parse().ok()
        };
        crate::open_files(pid).into_iter().filter_map(inode).collect()
    }

    /// The process that has each socket. The newest are tried first, since a new server is among them.
    pub fn owners(mut wanted: HashSet<u32>) -> HashMap<u32, Option<ProcessId>> {
        let mut owners = HashMap::new();
        let mut pids = if wanted.is_empty() { Vec::new() } else { crate::pids() };
        while !wanted.is_empty()
            && let Some(pid) = pids.pop()
        {
            for inode in sockets_of(pid).into_iter().filter(|inode| wanted.remove(inode)) {
                // A worker, or a child that has yet to call `exec`, has a copy of its parent's socket.
                let lineage =
                    crate::inspect(pid).ok().flatten().into_iter().flat_map(crate::lineage);
                let first = lineage.take_while(|it| sockets_of(it.id.pid).contains(&inode)).last();
                owners.extend(first.map(|process| (inode, Some(process.id))));
            }
        }
        owners.extend(wanted.into_iter().map(|inode| (inode, None)));
        owners
    }
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn our_own_listeners_of_both_families_are_found() {
        let (mut listeners, own) =
            (Listeners::default(), ProcessId::of(std::process::id()).unwrap());
        listeners.look().unwrap();
        // A machine may have no IPv6.
        for socket in ["127.0.0.1:0", "[::1]:0"].into_iter().flat_map(TcpListener::bind) {
            let port = socket.local_addr().unwrap().port();
            assert!(
                (0..100).any(|_| listeners.look().unwrap().contains(&(port, own))),
                "{socket:?}"
            );
        }
    }
}
