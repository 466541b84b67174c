//! Claude Code's background shells. The process is the proof that one runs; the transcript names it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use holdfast_protocol::session::{Job, JobKind};
use holdfast_transcript::{Digest, Entry, Launch};

use super::rows;

/// The shells of one agent.
#[derive(Default)]
pub struct Shells {
    /// The label of each running command, or `None` where no transcript shows it as a job.
    labels: HashMap<String, Option<String>>,
}

impl Shells {
    /// The running jobs. A command in the foreground looks the same as one in the background, so
    /// in a turn only those that a transcript shows being launched count.
    pub fn running(
        &mut self,
        agent_pid: u32,
        digest: &Digest,
        in_turn: bool,
        transcript_of: impl Fn(&str) -> Option<PathBuf>,
    ) -> Vec<Job> {
        let mut before = std::mem::take(&mut self.labels);
        let mut jobs = Vec::new();
        for (conversation, id) in holdfast_os::children(agent_pid).into_iter().filter_map(output_of)
        {
            let label = label_in(digest, &id).or_else(|| {
                before.remove(&id).unwrap_or_else(|| search(&transcript_of(&conversation)?, &id))
            });
            if self.labels.insert(id, label.clone()).is_none() && (label.is_some() || !in_turn) {
                let label = label.filter(|label| !label.is_empty());
                let label = label.unwrap_or("Background command".into());
                jobs.push(Job { kind: JobKind::Shell, label });
            }
        }
        jobs
    }

    /// Whether a job was running at the last check.
    pub fn any(&self) -> bool {
        self.labels.values().any(Option::is_some)
    }
}

/// The conversation and task id in `.../<conversation>/tasks/<id>.output`, which a shell writes.
fn output_of(pid: u32) -> Option<(String, String)> {
    holdfast_os::open_files(pid).iter().find_map(|path| {
        let mut parts = path.to_str()?.strip_suffix(".output")?.rsplit('/');
        let (id, "tasks", conversation) = (parts.next()?, parts.next()?, parts.next()?) else {
            return None;
        };
        Some((conversation.to_owned(), id.to_owned()))
    })
}

fn label_in(digest: &Digest, id: &str) -> Option<String> {
    digest.launches.iter().find(|launch| launch.id == id).map(|Launch { label, .. }| label.clone())
}

/// Looks further back than the digest reaches, or in the conversation from before a `/clear`.
fn search(transcript: &Path, id: &str) -> Option<String> {
    let mut launching_call = None;
    let rows = holdfast_transcript::read_back(transcript, rows::parse, |row| {
        row.entries.iter().any(|entry| match entry {
            Entry::Launched { call, job, .. } if job == id => {
                launching_call.replace(call.clone()).is_some()
            }
            Entry::Call(call) => launching_call.as_ref() == Some(&call.id),
            _ => false,
        })
    });
    label_in(&Digest::of(rows), id)
}
