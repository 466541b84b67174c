//! Answering a dialog: with one of its options, in the user's own words, or by closing it.

use std::time::Duration;

use holdfast_agents::Input;
use holdfast_agents::prompt;
use holdfast_protocol::session::{Ask, AskKind, Status};
use holdfast_protocol::steering::{Answered, Choice, Delivery};
use holdfast_protocol::{Failure, Obstacle, text};
use holdfast_wire::key::Key;
use tokio::time::sleep;

use super::guards::Look;
use super::keyboard::{
    AFTER_PASTE, BETWEEN_KEYS, CONFIRM_PATIENCE, KEY_PATIENCE, Keyboard, PASTE_PATIENCE, halfway,
};

/// A dialog ignores keys for a moment after it opens. A key is never pressed twice, since the
/// second could answer the next dialog.
const DIALOG_KEY_DELAY: Duration = Duration::from_secs(1);
/// How much of the user's words is repeated as the answer's label.
const LABEL_CHARS: usize = 80;

impl Keyboard {
    /// The look at which the ask with this id takes keys.
    async fn look_at_ask(&self, id: &str) -> Result<(Look, Ask), Failure> {
        let is_ready = |look: &Look| look.asking(id).is_err() || look.ask_age >= DIALOG_KEY_DELAY;
        let look = self.first_look(DIALOG_KEY_DELAY * 2, is_ready).await?;
        let ask = look.asking(id).map_err(Failure::not_typed)?.clone();
        Ok((look, ask))
    }

    /// The look that `allows` more typing, once the key pressed at the screen `shown` has changed it.
    /// A busy agent that reads several keys at once may act on only some of them.
    async fn look_after_key(
        &self,
        shown: &str,
        allows: impl Fn(&Look) -> Result<(), &'static str>,
    ) -> Result<Look, Failure> {
        self.look_until(KEY_PATIENCE, |look| look.styled != shown && allows(look).is_ok()).await?;
        sleep(BETWEEN_KEYS).await;
        let look = self.look().await?;
        allows(&look).map_err(halfway)?;
        Ok(look)
    }

    /// Presses a request's first keys, one by one. `allows` is told the keys that are still to come.
    /// Gives the screen at which the last was pressed.
    async fn begin_in_dialog(
        &self,
        keys: &[Key],
        before: &Look,
        allows: impl Fn(&Look, &[Key]) -> Result<(), &'static str>,
    ) -> Result<String, Failure> {
        let mut shown = before.styled.clone();
        for (place, &key) in keys.iter().enumerate() {
            if place == 0 {
                self.ticket.begin(self.pane.press(key)).await?;
            } else {
                let allows = |look: &Look| allows(look, &keys[place..]);
                shown = self.look_after_key(&shown, allows).await?.styled;
                self.pane.press(key).await?;
            }
        }
        Ok(shown)
    }

    async fn answered(&self, id: &str, label: String) -> Answered {
        let has_gone = |look: &Look| look.session.ask.as_ref().is_none_or(|ask| ask.id != id);
        // An answer may end the session, as declining to trust a folder does.
        let last = self.look_until(CONFIRM_PATIENCE, has_gone).await;
        Answered { label, confirmed: last.as_ref().map_or(true, has_gone) }
    }

    /// As [`Self::answered`], unless the dialog went because somebody else answered it first.
    /// `places` are the options that `keys` chose, and there are none if they closed the dialog.
    async fn answered_by_us(
        &self,
        before: &Look,
        ask: &Ask,
        places: &[usize],
        keys: &[Key],
        label: String,
    ) -> Result<Answered, Failure> {
        let outcome = self.answered(&ask.id, label).await;
        if outcome.confirmed {
            self.check_answer_counted(before, ask, places, keys).await?;
        }
        Ok(outcome)
    }

    pub async fn choose(
        &self,
        id: &str,
        choice: &Choice,
        allow_cut: bool,
    ) -> Result<Answered, Failure> {
        let (look, ask) = self.look_at_ask(id).await?;
        let places = choice.places(&ask)?;
        if ask.cut && !allow_cut && !places.iter().all(|&at| ask.declines(at)) {
            return Err(Failure::refused(Obstacle::CutAsk));
        }
        let choose = |look: &Look| look.controls.as_ref()?.choose(&look.styled, &ask, &places);
        let keys = choose(&look)
            .ok_or_else(|| Failure::not_typed("its dialog is not on the screen as expected"))?;
        let first_screen = &look.styled;
        let is_on_course = |look: &Look, rest: &[Key]| {
            look.asking(id)?;
            // Enter takes whichever option the cursor is on. Keys that a rule fixes stay the same
            // wherever that is.
            let has_moved =
                |needed: Vec<Key>| needed == rest || needed == keys && look.styled != *first_screen;
            if matches!(keys[0], Key::Up | Key::Down) && !choose(look).is_some_and(has_moved) {
                return Err("its cursor is not where it was moved to");
            }
            // The last Enter of a list of boxes is pressed on a button, away from the boxes.
            let is_ticked = !ask.multiple
                || rest == [Key::Enter]
                || choose(look).is_some_and(|needed| needed == rest);
            is_ticked.then_some(()).ok_or("its boxes are not ticked as chosen")
        };
        self.begin_in_dialog(&keys, &look, is_on_course).await?;
        let labels: Vec<_> = places.iter().map(|&at| ask.options[at].label.as_str()).collect();
        self.answered_by_us(&look, &ask, &places, &keys, labels.join(", ")).await
    }

    pub async fn cancel(&self, id: &str) -> Result<Answered, Failure> {
        let (look, ask) = self.look_at_ask(id).await?;
        self.close(&look, &ask).await
    }

    async fn close(&self, look: &Look, ask: &Ask) -> Result<Answered, Failure> {
        let keys = look.controls.as_ref().map_or(&[][..], |all| &all.keys().cancel);
        if keys.is_empty() {
            return Err(Failure::not_typed("no key is known that closes this agent's dialogs"));
        }
        self.begin_in_dialog(keys, look, |look, _| look.asking(&ask.id).map(drop)).await?;
        if ask.kind != AskKind::Dialog {
            self.hold_queue().await;
        }
        self.answered_by_us(look, ask, &[], keys, "cancelled".to_owned()).await
    }

    pub async fn answer_in_words(&self, id: &str, words: &str) -> Result<Answered, Failure> {
        let (look, ask) = self.look_at_ask(id).await?;
        // In a question's field, `!` starts no command.
        let words = prompt::cleaned(words, ask.kind == AskKind::Question)?;
        let label = text::line(&words, LABEL_CHARS);
        match ask.kind {
            AskKind::Dialog => {
                Err(Failure::not_typed("this dialog takes no words; choose an option or cancel it"))
            }
            AskKind::Question => {
                let shown = self.fill_in(&look, &ask, &words).await?;
                Ok(self.answered(&shown, label).await)
            }
            AskKind::Permission | AskKind::Plan => {
                look.submit_keys().map_err(Failure::not_typed)?;
                self.close(&look, &ask).await?;
                self.instruct(&look, &words).await?;
                Ok(Answered { label: format!("no, and: {label}"), confirmed: true })
            }
        }
    }

    /// Types into the field that a question has for the user's own words. Gives the ask's id as
    /// it was read last.
    async fn fill_in(&self, before: &Look, ask: &Ask, words: &str) -> Result<String, Failure> {
        let keys = before.controls.as_ref().and_then(|all| all.own_words(&before.styled, ask));
        let (open, submit) =
            keys.ok_or_else(|| Failure::not_typed("this question has no empty field for words"))?;
        // With its field open, the same question may be read as another ask.
        let is_asked = |look: &Look| {
            let is_same = look.session.ask.as_ref().is_some_and(|shown| shown.text == ask.text);
            look.reaches_pane()?;
            is_same.then_some(()).ok_or("that ask has gone")
        };
        if open.is_empty() {
            self.ticket.begin(self.pane.paste(words)).await?;
        } else {
            let shown = self.begin_in_dialog(&open, before, |look, _| is_asked(look)).await?;
            self.look_after_key(&shown, is_asked).await?;
            self.pane.paste(words).await?;
        }
        // The words may look like options, and so change how the ask is read.
        let is_filled = |look: &Look| {
            let is_same = look.agent == before.agent && look.session.status == Status::Waiting;
            let shows = is_same && look.reaches_pane().is_ok() && look.shows_pasted(before, words);
            shows.then_some(()).ok_or("the words do not show in the question's field")
        };
        let filled = self.look_until(PASTE_PATIENCE, |look| is_filled(look).is_ok()).await?;
        sleep(AFTER_PASTE).await;
        let mut shown = before.styled.clone();
        for key in submit {
            shown = self.look_after_key(&shown, is_filled).await?.styled;
            self.pane.press(key).await?;
        }
        Ok(filled.session.ask.as_ref().unwrap_or(ask).id.clone())
    }

    /// Sends the instruction that goes with a refusal, once the input box is back.
    async fn instruct(&self, asked: &Look, words: &str) -> Result<(), Failure> {
        let unsent = |why: &str| {
            Failure::failed(format!("the ask was refused, but the instruction was not sent: {why}"))
        };
        let is_ready = |look: &Look| {
            look.session.status == Status::Idle
                && look.input == Input::Empty
                && look.is_same_place(asked)
        };
        let before = self.look_until(CONFIRM_PATIENCE, is_ready).await?;
        before.allows_paste(true, false).map_err(|why| unsent(&why.message))?;
        if !before.is_same_place(asked) {
            return Err(unsent("its conversation has changed"));
        }
        self.pane.paste(words).await?;
        match self.submit(words, &before).await {
            Delivery::Delivered | Delivery::Unchecked => Ok(()),
            Delivery::LeftInDraft => Err(unsent("it is in the input box")),
            Delivery::Unconfirmed => Err(Failure::failed(
                "the ask was refused, but the agent has not recorded the instruction",
            )),
        }
    }
}
