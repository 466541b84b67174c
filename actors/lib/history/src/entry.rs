//! One conversation: its file, what Holdfast has kept of it, or both.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use holdfast_agents::Variables;
use holdfast_board::conversation::Kept;
use holdfast_protocol::history::Conversation;
use holdfast_protocol::prs::{Pr, PrStatus};
use holdfast_protocol::{Failure, FailureKind, text};
use jiff::Timestamp;

use crate::summary::Summary;
use crate::unreadable;

/// A conversation has a transcript, a record that Holdfast kept, or both.
#[derive(Clone)]
pub struct Entry {
    pub(crate) file: Option<Arc<Summary>>,
    pub kept: Option<Arc<Kept>>,
    /// What its agent's rules say of deleting old transcripts. Only `Catalog::find` fills it.
    pub(crate) cleanup: Option<String>,
}

impl Entry {
    /// A value from Holdfast's own record, which was made while the conversation ran, or else from its transcript.
    fn either<'a, T: Default>(&'a self, kept: fn(&'a Kept) -> T, file: fn(&'a Summary) -> T) -> T {
        self.kept.as_deref().map(kept).or(self.file.as_deref().map(file)).unwrap_or_default()
    }

    pub fn id(&self) -> &str {
        self.either(|kept| &*kept.id, |file| &*file.id)
    }

    pub fn agent(&self) -> &str {
        self.either(|kept| &*kept.agent, |file| &*file.source.rules.kind)
    }

    pub fn cwd(&self) -> &Path {
        self.either(|kept| Some(&*kept.cwd), |file| Some(&*file.cwd)).unwrap_or(Path::new(""))
    }

    pub fn project(&self) -> &str {
        self.either(|kept| &*kept.project, |file| &*file.checkout.project)
    }

    pub(crate) fn project_path(&self) -> Option<&Path> {
        self.either(|kept| Some(&*kept.project_path), |file| Some(&*file.checkout.project_path))
    }

    pub(crate) fn is_in_project(&self, wanted: &str) -> bool {
        let path = self.project_path();
        text::composed(self.project()) == text::composed(wanted) || path == Some(Path::new(wanted))
    }

    pub fn path(&self) -> Option<&Path> {
        let found = self.file.as_ref().map(|file| &*file.path);
        found.or_else(|| self.kept.as_ref()?.transcript.as_deref())
    }

    /// `None` for a file in which nothing was said.
    pub fn last_active(&self) -> Option<Timestamp> {
        let recorded = self.file.as_ref().and_then(|file| file.last_active);
        recorded.or(self.kept.as_ref().map(|kept| kept.last_active))
    }

    /// How its first prompt begins, if its transcript has been read.
    pub fn first_request(&self) -> Option<&str> {
        self.file.as_ref()?.first_request.as_deref()
    }

    pub(crate) fn title(&self) -> Option<&str> {
        let (kept, file) = (self.kept.as_deref(), self.file.as_deref());
        (kept.and_then(|kept| kept.title.as_deref()))
            .or_else(|| file?.title.as_deref())
            .or_else(|| kept?.tracked.title())
            .or_else(|| file?.first_request.as_deref())
    }

    pub(crate) fn prs(&self) -> Vec<Pr> {
        self.kept.as_ref().map(|kept| kept.tracked.prs()).unwrap_or_default()
    }

    /// What its session was called, if Holdfast saw it.
    pub(crate) fn session_name(&self) -> Option<&str> {
        self.kept.as_ref().map(|kept| &*kept.name).filter(|name| !name.is_empty())
    }

    /// The name for the session that resumes it. A position in tmux would now be wrong.
    pub fn name(&self) -> String {
        let kept = self.kept.as_ref().map(|kept| &*kept.name).filter(|name| !name.contains(':'));
        let name = kept.unwrap_or(self.project()).replace(':', "-");
        let name = text::line(name.trim_start_matches(['-', '%']), 56);
        if name.is_empty() { self.agent().to_owned() } else { name }
    }

    pub(crate) fn listed(&self, with_removed: bool) -> Conversation {
        let mut listed = Conversation::default();
        (listed.conversation, listed.agent) = (text::plain(self.id()), self.agent().to_owned());
        listed.cwd = text::line(&self.cwd().to_string_lossy(), usize::MAX);
        listed.name = self.session_name().map(str::to_owned);
        listed.project = self.project().to_owned();
        listed.title = self.title().map(str::to_owned);
        listed.last_active = self.last_active().unwrap_or_default();
        listed.prs = self.prs();
        listed.prs.retain(|pr| with_removed || pr.status != PrStatus::Removed);
        if let Some(file) = &self.file {
            (listed.branch, listed.reply) = (file.branch.clone(), file.reply.clone());
            listed.archived = file.is_archived;
        }
        listed
    }

    /// Whether its transcript is known to be deleted. A transcript that cannot be checked does not count as deleted.
    pub(crate) fn has_lost_transcript(&self) -> bool {
        let is_deleted = |path: &Path| matches!(path.try_exists(), Ok(false));
        self.file.is_none() && self.path().is_some_and(is_deleted)
    }

    /// The transcript's path, if it is still there and can be read.
    pub fn transcript(&self) -> Result<&Path, Failure> {
        let Some(path) = self.path().filter(|_| !self.has_lost_transcript()) else {
            let place =
                self.path().map(|path| format!(" from {}", path.display())).unwrap_or_default();
            let cause = self.cleanup.as_ref().map(|words| format!("; {words}")).unwrap_or_default();
            let message = format!("the transcript of {} has gone{place}{cause}", self.id());
            return Err(Failure::new(FailureKind::NotFound, message));
        };
        unreadable::require_readable(path)?;
        Ok(path)
    }

    /// The command that resumes it and that command's variables, if nothing stands in the way.
    /// `own_files` is Holdfast's folder, in which a transcript is only a copy.
    pub fn resume(
        &self,
        own_files: &Path,
        allow_torn: bool,
    ) -> Result<(Vec<String>, Variables), Failure> {
        let id = self.id();
        if self.path().is_some_and(|path| !path.starts_with(own_files)) {
            let path = self.transcript().map_err(|gone| Failure::failed(gone.message))?;
            let is_empty = self.file.as_ref().is_some_and(|file| file.last_active.is_none());
            if is_empty {
                return Err(Failure::failed(format!(
                    "the transcript {} is empty or torn: no message in it can be read",
                    path.display()
                )));
            }
            if !allow_torn && ends_in_half_a_line(path) {
                let path = path.display();
                return Err(Failure::failed(format!(
                    "the transcript {path} is torn: it ends in half a line; --allow-torn resumes it without that line"
                )));
            }
        }
        if !self.cwd().is_dir() {
            let folder = text::plain(&self.cwd().to_string_lossy());
            return Err(Failure::failed(format!("the folder of {id} has gone: {folder}")));
        }
        let kept = self.kept.as_ref();
        let seen = kept.and_then(|kept| Some((kept.resume.clone()?, kept.variables.clone())));
        let plain = || {
            let source = &self.file.as_ref()?.source;
            let command = source.rules.resume(&[source.rules.program()?.to_owned()], Some(id))?;
            Some((command, source.variables.clone()))
        };
        seen.or_else(plain).ok_or_else(|| {
            Failure::failed(format!("no command is known that resumes {}", self.agent()))
        })
    }
}

fn ends_in_half_a_line(path: &Path) -> bool {
    let mut last = [0];
    let read = File::open(path)
        .and_then(|file| file.read_exact_at(&mut last, file.metadata()?.len().saturating_sub(1)));
    read.is_ok() && last != *b"\n"
}
