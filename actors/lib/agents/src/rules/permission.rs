//! Resuming an agent with no more permission than it had. The user can change its mode after the
//! start, so the flags that chose a mode give way to those of the mode that it was last seen in.

use super::argument::Argument;
use super::file::Rules;
use super::sections::{Mode, Permission};

/// How many of a screen's last lines that are not empty may name the mode.
const FOOTER_LINES: usize = 8;

/// The modes that an agent's screen has shown for one permission, as indexes into its list of modes.
#[derive(Clone, Copy, Debug, Default)]
pub struct SeenModes {
    first: Option<usize>,
    /// `None` before the first, and once the screen has stopped naming a mode.
    present: Option<usize>,
}

impl Permission {
    /// Removes the flags that choose it from `arguments`, and gives their words.
    fn take_flags(&self, arguments: &mut Vec<Argument>) -> Vec<String> {
        let taken = arguments.extract_if(.., |flag| self.flags.0.is_match(&flag.spelled()));
        taken.flat_map(|flag| flag.0).collect()
    }

    fn flags_for(&self, given: Vec<String>, seen: SeenModes, is_fresh: bool) -> Vec<String> {
        let is_as_started = given.is_empty() && seen.present == seen.first;
        let needs_none = if is_fresh { is_as_started } else { self.restored };
        match seen.present.and_then(|place| self.mode.get(place)) {
            _ if needs_none => Vec::new(),
            Some(mode) => mode.with.clone().unwrap_or(given),
            None if is_as_started => Vec::new(),
            None => self.unknown.clone(),
        }
    }
}

impl Rules {
    /// Notes the modes that `screen` names. A dialog or a list of commands may hide them, so the
    /// last ones stand unless the agent `is_at_rest`, with an empty input box.
    pub(crate) fn read_modes(&self, modes: &mut Vec<SeenModes>, screen: &str, is_at_rest: bool) {
        let lines: Vec<_> = screen.lines().filter(|line| !line.trim().is_empty()).collect();
        let footer = lines[lines.len().saturating_sub(FOOTER_LINES)..].join("\n");
        // A hint such as "Press Ctrl-C again to exit" is drawn over the mode.
        let should_show = is_at_rest && !footer.contains(" again");
        modes.resize(self.permission.len(), SeenModes::default());
        for (permission, seen) in self.permission.iter().zip(modes) {
            let shown = permission.mode.iter().position(|mode| mode.screen.0.is_match(&footer));
            if shown.is_some() || should_show {
                *seen = SeenModes { first: seen.first.or(shown), present: shown };
            }
        }
    }

    /// Removes the flags that choose a mode, and gives those that take their place.
    pub(super) fn take_permissions(
        &self,
        flags: &mut Vec<Argument>,
        modes: &[SeenModes],
        is_fresh: bool,
    ) -> Vec<String> {
        let replace = |(place, permission): (usize, &Permission)| {
            let seen = modes.get(place).copied().unwrap_or_default();
            permission.flags_for(permission.take_flags(flags), seen, is_fresh)
        };
        self.permission.iter().enumerate().flat_map(replace).collect()
    }

    /// A stored command as it may be run now. The user may have changed the mode in the agent's
    /// last moments, so a safer one that the end of its `transcript` records wins.
    ///
    /// The flags for a mode that was seen follow the conversation's id. Any before it are the
    /// agent's first flags, as earlier versions stored them, and say nothing of its last mode.
    pub fn with_safest_modes(
        &self,
        command: Vec<String>,
        conversation: &str,
        transcript: &str,
    ) -> Vec<String> {
        let Some(id) = command.iter().rposition(|word| word.ends_with(conversation)) else {
            return command;
        };
        let (mut before, mut after) =
            (self.grouped(&command[..=id]), self.grouped(&command[id + 1..]));
        let mut for_modes = self.take_permissions(&mut before, &[], false);
        for permission in &self.permission {
            let stored = permission.take_flags(&mut after);
            let place = permission.mode.iter().position(|mode| mode.with.as_ref() == Some(&stored));
            let recorded = transcript.lines().rev().find_map(|line| {
                let records = |mode: &Mode| mode.recorded.iter().any(|it| it.0.is_match(line));
                permission.mode.iter().position(records)
            });
            let safer = recorded.filter(|&recorded| place.is_some_and(|place| recorded < place));
            for_modes
                .extend(safer.and_then(|it| permission.mode[it].with.clone()).unwrap_or(stored));
        }
        before.into_iter().chain(after).flat_map(|argument| argument.0).chain(for_modes).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::Rulebook;

    fn rules(kind: &str) -> std::sync::Arc<Rules> {
        let book = Rulebook::load(Path::new("/nonexistent"));
        book.agents.into_iter().find(|rules| rules.kind == kind).unwrap()
    }

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(|word| word.replace('~', " ")).collect()
    }

    /// The command for an agent that was started by `line`, and has shown these footers in turn.
    fn resumed(line: &str, footers: &[&str], conversation: Option<&str>) -> String {
        let (rules, mut modes) = (rules(&words(line)[0]), Vec::new());
        footers.iter().for_each(|footer| rules.read_modes(&mut modes, footer, true));
        rules.resume_in(&modes, &words(line), conversation).unwrap()[1..].join(" ")
    }

    #[test]
    fn the_mode_that_was_last_shown_takes_the_place_of_the_flags() {
        let (bypass, plan) = ("⏵⏵ bypass permissions on", "  ⏸ plan mode on");
        let skip = "claude --dangerously-skip-permissions";
        for (line, footers, expected) in [
            (skip, &[bypass][..], "--resume ID --dangerously-skip-permissions"),
            (skip, &[bypass, plan], "--resume ID --permission-mode plan"),
            (
                skip,
                &[bypass, "Press Ctrl-C again to exit"],
                "--resume ID --dangerously-skip-permissions",
            ),
            (skip, &[], "--resume ID --permission-mode plan"),
            (
                "claude --permission-mode=auto",
                &["⏸ manual mo"],
                "--resume ID --permission-mode default",
            ),
            ("claude", &["⏵⏵ auto mode on", "unheard of"], "--resume ID --permission-mode plan"),
            ("claude", &["⏵⏵ don't ask on"], "--resume ID --permission-mode dontAsk"),
            (
                "gemini -sy",
                &[" Shift+Tab to accept edits"],
                "-s --resume ID --approval-mode default",
            ),
            ("gemini --yolo", &[" YOLO Ctrl+Y"], "--resume ID --approval-mode yolo"),
            (
                "gemini --approvalMode auto_edit",
                &[" plan Shift+Tab to manual"],
                "--resume ID --approval-mode plan",
            ),
            (
                "qwen -y",
                &["  ⏸ Ask permissions (shift + tab"],
                "--resume ID --approval-mode default",
            ),
            ("qwen", &["  plan mode (shift + tab"], "--resume ID --approval-mode plan"),
            ("codex --yolo -m big", &[], "-m big resume ID"),
            ("codex -sworkspace-write -a never -c sandbox_mode=x", &[], "resume ID"),
            ("codex -s read-only -a on-request", &[], "-s read-only -a on-request resume ID"),
            (
                "copilot --yolo --autopilot",
                &["· Plan · Manual Approval ·"],
                "--resume=ID --mode plan",
            ),
            (
                "copilot --allow-all",
                &["· Interactive · Allow All ·"],
                "--resume=ID --mode interactive --allow-all",
            ),
            ("opencode --auto --agent build", &["  ┃  Plan · Mock"], "--session ID --agent plan"),
        ] {
            assert_eq!(resumed(line, footers, Some("ID")), expected, "{line} {footers:?}");
        }
        assert_eq!(
            resumed("codex --yolo", &[], None),
            "-c sandbox_mode=read-only -c approval_policy=on-request"
        );
        assert_eq!(resumed("claude", &["⏵⏵ auto mode on"], None), "");
        assert_eq!(resumed("claude", &["⏵⏵ auto mode on", plan], None), "--permission-mode plan");
    }

    #[test]
    fn no_second_worktree_is_made_and_no_prompt_is_repeated() {
        for (line, expected) in [
            ("gemini --worktree feat", "--resume ID"),
            ("gemini -wfeat --skip-trust Fix~it", "--skip-trust --resume ID"),
            ("gemini -i -~one~-~two", "--resume ID"),
            ("qwen --worktree=feat --safe-mode Fix~it", "--safe-mode --resume ID"),
            ("codex --worktree Fix~it", "resume ID"),
            ("copilot --worktree feat -C sub", "--resume=ID"),
        ] {
            assert_eq!(resumed(line, &[], Some("ID")), expected, "{line}");
        }
    }

    #[test]
    fn a_stored_command_takes_a_safer_recorded_mode_and_loses_the_flags_of_the_start() {
        let row = |mode| format!(r#"{{"type":"permission-mode","permissionMode":"{mode}"}}"#);
        let seen = "claude --model x --resume ID --permission-mode acceptEdits";
        let planning = "claude --model x --resume ID --permission-mode plan";
        for (stored, transcript, expected) in [
            (seen, row("plan") + "\n" + &row("acceptEdits"), seen),
            (seen, row("acceptEdits") + "\n" + &row("plan"), planning),
            (seen, row("auto"), seen),
            ("claude --permission-mode auto --model x --resume ID", row("auto"), planning),
        ] {
            let command = rules("claude").with_safest_modes(words(stored), "ID", &transcript);
            assert_eq!(command.join(" "), expected);
        }
    }
}
