//! What a row and its agent are told of the session's turns.

use std::time::Duration;

use holdfast_agents::native::{Command, Order, Outcome};
use holdfast_board::Input;
use holdfast_board::turns::TurnNews;
use holdfast_checkpoints::ledger::Series;
use holdfast_git::refusing::listed;
use holdfast_protocol::session::{SessionId, Warning};
use holdfast_protocol::text;
use jiff::Timestamp;

use super::keeper::{Keeper, Who};

/// For how many turns a row warns of discarded work.
const WARNED_FOR_TURNS: usize = 5;
const TELLING_PATIENCE: Duration = Duration::from_secs(5);

fn warnings(series: &Series, who: &Who) -> Vec<Warning> {
    let is_one_word = who.name.chars().all(|c| c.is_alphanumeric() || "-_.:".contains(c));
    let name = if is_one_word { &who.name } else { who.id.as_str() };
    let mut recent = series.turns[series.turns.len().saturating_sub(WARNED_FOR_TURNS)..].iter();
    let last = series.turns.iter().rfind(|record| !record.turn.undone).map(|record| &record.turn);
    let found = recent.find(|it| !it.is_acknowledged && !it.turn.discarded.is_empty());
    let discarded = found.map(|record| {
        let (number, files) = (record.turn.number, listed(&record.turn.discarded));
        let remedy = match last {
            _ if record.turn.shared => format!(
                "another agent worked there too, so `undo` refuses, but `holdfast diff {name} --turn {number}` has the lines"
            ),
            _ if record.began_in.is_some() => format!("`holdfast diff {name} --turn {number}` has the lines"),
            Some(last) if last.number == number => format!("`holdfast undo {name}` gives it back"),
            _ => format!("`holdfast undo {name} --turn {number}` gives it back, and undoes the later turns too"),
        };
        let message = format!("turn {number} discarded uncommitted work in {files}; {remedy}");
        Warning::new("work_discarded", message)
    });
    let failed = series.turns.last().and_then(|record| {
        let (number, why) = (record.turn.number, text::line(record.turn.error.as_ref()?, 300));
        Some(Warning::new("checkpoint_failed", format!("turn {number} cannot be undone: {why}")))
    });
    discarded.into_iter().chain(failed).collect()
}

impl Keeper {
    /// Brings the rows of the agents in this checkout up to date.
    pub async fn tell_board(&self) {
        for who in self.trackers.keys().filter_map(|id| self.who(id)) {
            self.tell_row(&who).await;
        }
    }

    pub async fn tell_row(&self, who: &Who) {
        let news =
            |it: &Series| TurnNews { warnings: warnings(it, who), notice: it.notice.clone() };
        let series = self.series(who).filter(|_| self.shared.settings().enabled);
        let input = Input::TurnNews(who.id.clone(), series.map(news).unwrap_or_default());
        self.shared.actors.tell_board(input).await;
    }

    /// Gives the agent its notice through its link, if it has both. Says whether that was done.
    pub async fn tell_agent(&mut self, id: &SessionId) -> bool {
        let Some(place) = self.who(id).and_then(|who| self.find(&who)) else { return false };
        let (links, process) = (&self.shared.actors.links, self.trackers[id].activity.process);
        let notice = self.ledger.series[place].notice.clone();
        let Some((text, link)) = notice.zip(links.get(process)) else { return false };
        let id = format!("{:016x}", holdfast_wire::new_ticket());
        let expires = (Timestamp::now() + TELLING_PATIENCE).as_millisecond();
        let order = Order { id: id.clone(), expires, command: Command::Tell { text } };
        let is_told = links.order(process, &link.instance, order).await
            && links.await_outcome(process, &link.instance, &id, TELLING_PATIENCE).await
                == Outcome::DONE;
        self.ledger.series[place].notice.take_if(|_| is_told);
        is_told
    }
}
