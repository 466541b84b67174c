//! The forms that update a task, land it, and hand it over.

use holdfast_protocol::Obstacle;
use holdfast_protocol::operations::HandOff;
use holdfast_protocol::work::{Land, Update};
use ratatui::crossterm::event::KeyCode;

use super::editor::{Editor, TooLong};
use super::keys::Key::{self, Control, Plain};

/// An update or a land. It may take minutes, so it runs with no sheet open.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Job {
    Update(Update),
    Land(Land),
}

impl Job {
    /// The same job with what gets past `obstacle`, unless that has been tried.
    fn past(&self, obstacle: Obstacle) -> Option<Job> {
        let mut job = self.clone();
        let flag = match (&mut job, obstacle) {
            (Job::Update(update), Obstacle::Conflict) => &mut update.ask_agent,
            (Job::Land(land), Obstacle::Conflict | Obstacle::CheckFailed) => &mut land.ask_agent,
            (Job::Land(land), Obstacle::Processes) => &mut land.stop,
            _ => return None,
        };
        (!std::mem::replace(flag, true)).then_some(job)
    }
}

/// Why a job came to nothing.
pub struct Setback {
    pub message: String,
    pub obstacle: Option<Obstacle>,
}

/// Text to read, and the job that `y` starts.
pub struct Offer {
    /// The words before the session's name in the heading.
    pub verb: &'static str,
    /// Why the last job failed.
    pub failure: String,
    pub question: String,
    /// The job, and the hint for its key.
    pub job: Option<(Job, &'static str)>,
}

impl Offer {
    pub fn update(base: &str) -> Offer {
        let question = format!(
            "This brings its branch up to {base}, with its uncommitted work. A conflict changes nothing."
        );
        let job = Some((Job::Update(Update::default()), "update it"));
        Offer { verb: "Update", failure: String::new(), question, job }
    }

    pub fn after(job: &Job, Setback { message, obstacle }: Setback) -> Offer {
        let (question, hint) = match obstacle {
            Some(Obstacle::Processes) => ("End these processes, and land it?", "end them and land"),
            Some(Obstacle::CheckFailed) => ("Ask its agent to mend that?", "ask the agent"),
            _ => ("Ask its agent to resolve that?", "ask the agent"),
        };
        let next = obstacle.and_then(|obstacle| job.past(obstacle));
        let question = if next.is_some() { question } else { "" };
        let (failure, question) = match message.split_once('\n') {
            // A long output scrolls, and what failed must stay in view below it.
            Some((what, output)) if obstacle == Some(Obstacle::CheckFailed) => {
                (format!("\n{output}"), format!("{what}\n{question}"))
            }
            _ => (message, question.to_owned()),
        };
        let verb = if matches!(job, Job::Land(_)) { "Could not land" } else { "Could not update" };
        Offer { verb, failure, question, job: next.map(|next| (next, hint)) }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Way {
    Commits,
    Squash,
    PullRequest,
    Draft,
}

pub const WAYS: [Way; 4] = [Way::Commits, Way::Squash, Way::PullRequest, Way::Draft];

#[derive(Clone, Default)]
pub struct LandForm {
    pub base: String,
    pub message: Editor,
    /// A place in [`WAYS`].
    pub way: usize,
}

impl LandForm {
    pub fn label(&self, way: Way) -> String {
        match way {
            Way::Commits => format!("onto {}", self.base),
            Way::Squash => format!("onto {}, squashed into one commit", self.base),
            Way::PullRequest => "as a pull request".to_owned(),
            Way::Draft => "as a draft pull request".to_owned(),
        }
    }

    pub fn press(&mut self, key: Key, width: usize) -> Result<(), TooLong> {
        edit_or_choose(&mut self.message, &mut self.way, WAYS.len(), key, width)
    }

    /// The land that it asks for, to be confirmed.
    pub fn offer(&self) -> Offer {
        let (way, base) = (WAYS[self.way], &self.base);
        let (squash, draft) = (way == Way::Squash, way == Way::Draft);
        let pr = draft || way == Way::PullRequest;
        let (question, hint) = if pr {
            let kind = if draft { "draft pull request" } else { "pull request" };
            let words = format!(
                "This commits what is left, pushes the branch, and opens a {kind} for {base} unless it has one. The session stays."
            );
            (words, "push it")
        } else {
            let commits =
                if squash { "makes one commit of its work" } else { "commits what is left" };
            let words = format!(
                "This {commits}, runs the check if there is one, and moves {base}. Then it ends the session, and removes its worktree."
            );
            (words, "land it")
        };
        let land = Land { message: filled(&self.message), squash, pr, draft, ..Land::default() };
        Offer { verb: "Land", failure: String::new(), question, job: Some((Job::Land(land), hint)) }
    }
}

pub struct HandoffForm {
    /// There is at least one.
    pub agents: Vec<String>,
    pub at: usize,
    /// The agent that it has now.
    pub from: Option<String>,
    pub prompt: Editor,
}

impl HandoffForm {
    /// Gives the handoff once `key` submits it.
    pub fn press(&mut self, key: Key, width: usize) -> Result<Option<HandOff>, TooLong> {
        if key != Plain(KeyCode::Enter) {
            edit_or_choose(&mut self.prompt, &mut self.at, self.agents.len(), key, width)?;
            return Ok(None);
        }
        let (agent, prompt) = (self.agents[self.at].clone(), filled(&self.prompt));
        Ok(Some(HandOff { agent, prompt, ..HandOff::default() }))
    }

    /// What the handoff would do.
    pub fn plan(&self) -> String {
        let agent = &self.agents[self.at];
        match &self.from {
            Some(from) if from == agent => {
                format!("This resumes its conversation with {agent} in a new pane.")
            }
            Some(from) => {
                format!("This ends {from}, and starts {agent} with a brief of the work so far.")
            }
            None => format!("This starts {agent} with a brief of the work so far."),
        }
    }
}

/// Tab moves among `count` choices, as the arrows do beside one line of text. Other keys edit.
fn edit_or_choose(
    editor: &mut Editor,
    at: &mut usize,
    count: usize,
    key: Key,
    width: usize,
) -> Result<(), TooLong> {
    let is_one_line = editor.layout(width).0.len() <= 1;
    match key {
        Plain(KeyCode::Tab) => *at = (*at + 1) % count,
        Plain(KeyCode::BackTab) => *at = (*at + count - 1) % count,
        Plain(KeyCode::Down) if is_one_line => *at = (*at + 1).min(count - 1),
        Plain(KeyCode::Up) if is_one_line => *at = at.saturating_sub(1),
        Control('j') => editor.insert("\n")?,
        _ => editor.press(key, width)?,
    }
    Ok(())
}

/// A field's text, unless it is blank.
pub fn filled(field: &Editor) -> Option<String> {
    Some(field.text().trim().to_owned()).filter(|text| !text.is_empty())
}
