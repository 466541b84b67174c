//! A connection to another machine's publisher, through the user's own ssh.

use std::os::fd::OwnedFd;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, ensure};
use holdfast_protocol::hello::Channel;
use holdfast_protocol::{relay, text};
use holdfast_runtime::actor::Task;
use holdfast_runtime::link;
use tokio::io::AsyncReadExt;
use tokio::net::UnixStream;
use tokio::process::{Child, Command};

/// Nobody is there to type a password; a silent link is given up after about ten seconds; and
/// nothing of ours, such as the agent, is lent to the other side.
const OPTIONS: &[&str] = &[
    "-Tax",
    "-oBatchMode=yes",
    "-oConnectTimeout=10",
    "-oServerAliveInterval=3",
    "-oServerAliveCountMax=2",
    "-oClearAllForwardings=yes",
];
/// To log in, and to start the service there.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const COMPLAINT_TIMEOUT: Duration = Duration::from_millis(500);
/// What login scripts may print, on either stream.
const MAX_NOISE_BYTES: usize = 64 << 10;

/// ssh, and the task that drains its standard error. Dropping them ends ssh.
type Carrier = (Child, Task);

/// Fails with the cause, in ssh's own words if it has any.
pub async fn connect(machine: &holdfast_config::Machine) -> Result<(UnixStream, Carrier), String> {
    let (mut stream, mut ssh) =
        spawn(machine).map_err(|error| format!("cannot run ssh: {error}"))?;
    let mut stderr = ssh.stderr.take().ok_or("ssh has no standard error")?;
    let greeted = tokio::time::timeout(CONNECT_TIMEOUT, greet(&mut stream)).await;
    if let Err(error) = greeted.context("it does not answer").and_then(|greeted| greeted) {
        let (mut said, mut stderr) = (Vec::new(), stderr.take(MAX_NOISE_BYTES as u64));
        let _ = tokio::time::timeout(COMPLAINT_TIMEOUT, stderr.read_to_end(&mut said)).await;
        let (said, own) = (String::from_utf8_lossy(&said), error.to_string());
        let last = said.lines().rfind(|line| !line.trim().is_empty());
        let is_ours = error.is::<holdfast_protocol::Failure>();
        return Err(text::line(last.filter(|_| !is_ours).unwrap_or(&own), 300));
    }
    let draining = Task::spawn(async move {
        let _ = tokio::io::copy(&mut stderr, &mut tokio::io::sink()).await;
    });
    Ok((stream, (ssh, draining)))
}

fn spawn(machine: &holdfast_config::Machine) -> std::io::Result<(UnixStream, Child)> {
    let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
    let mut ssh = Command::from(machine.command(OPTIONS, "relay"));
    ssh.stdin(OwnedFd::from(theirs.try_clone()?)).stdout(OwnedFd::from(theirs));
    let child = ssh.stderr(Stdio::piped()).kill_on_drop(true).spawn()?;
    ours.set_nonblocking(true)?;
    Ok((UnixStream::from_std(ours)?, child))
}

async fn greet(stream: &mut UnixStream) -> anyhow::Result<()> {
    let mut seen = Vec::new();
    while !seen.ends_with(relay::BANNER) {
        ensure!(seen.len() < MAX_NOISE_BYTES, "what answers there is not Holdfast");
        seen.push(stream.read_u8().await.context("ssh ended before Holdfast answered")?);
    }
    link::greet(stream, Channel::Calls).await
}
