//! A session's turns and its diffs.

use holdfast_checkpoints::ledger::{Series, TurnRecord};
use holdfast_protocol::session::SessionId;
use holdfast_protocol::turns::Turns;
use holdfast_protocol::work::{Diff, DiffScope, Git};
use holdfast_protocol::{Failure, FailureKind};

use super::keeper::{Keeper, Who};
use super::keepers::Keepers;
use crate::messages::{ToCheckouts, call};

pub async fn turns(keepers: &Keepers, id: &SessionId) -> Result<Turns, Failure> {
    keepers.shared.check_enabled()?;
    let (who, keeper) = keepers.of_session(id).await?;
    let list = |series: &Series| Turns {
        turns: series.turns.iter().map(|record| record.turn.clone()).collect(),
        dropped: series.dropped,
    };
    Ok(keeper.series(&who).map(list).unwrap_or_default())
}

/// The turn with this number, or else the latest.
pub fn find_turn(series: Option<&Series>, number: Option<u32>) -> Result<&TurnRecord, Failure> {
    let turns = series.map_or(&[][..], |series| &series.turns);
    let found = turns.iter().rfind(|it| number.is_none_or(|number| it.turn.number == number));
    found.ok_or_else(|| {
        let was_dropped = series.is_some_and(|series| {
            series.dropped > 0 && number.is_none_or(|it| (1..=series.last_number).contains(&it))
        });
        let message = match (number, turns) {
            _ if was_dropped => {
                "that turn was dropped, to stay within a limit on checkpoints".into()
            }
            (Some(number), [first, .., last]) => {
                format!(
                    "it has no turn {number}, only {} to {}",
                    first.turn.number, last.turn.number
                )
            }
            (Some(number), [only]) => format!("it has no turn {number}, only {}", only.turn.number),
            _ => "Holdfast has seen no turn of it in this checkout".to_owned(),
        };
        Failure::new(FailureKind::NotFound, message)
    })
}

pub async fn diff(keepers: &Keepers, id: &SessionId, scope: DiffScope) -> Result<Diff, Failure> {
    let (actors, (who, root)) = (&keepers.shared.actors, keepers.locate(id).await?);
    let keeper = || keepers.lock(&root);
    let partial = match scope {
        DiffScope::Turn(number) => Some(of_turn(&mut *keeper().await?, &who, Some(number)).await?),
        DiffScope::LastTurn => Some(of_turn(&mut *keeper().await?, &who, None).await?),
        DiffScope::Unreviewed => unreviewed(&mut *keeper().await?, &who).await?,
        DiffScope::All => None,
    };
    if let Some(diff) = partial {
        let Git { files, insertions, deletions, .. } = diff.git;
        let whole = actors.row(id).await.and_then(|row| row.git).unwrap_or_default();
        return Ok(Diff { git: Git { files, insertions, deletions, ..whole }, ..diff });
    }
    // A shell that merely is in a checkout gets no checkpoints.
    let checkpoint = if who.kind.is_empty() { None } else { actors.checkpoint(root.clone()).await };
    let snapshot = call(&actors.checkouts, |to| ToCheckouts::Read(root, Some(to))).await?;
    Ok(Diff { scope: Some(DiffScope::All), checkpoint, ..snapshot.diff().await? })
}

/// Gives `None` if there has been no review, or its checkpoint is no longer kept.
async fn unreviewed(keeper: &mut Keeper, who: &Who) -> Result<Option<Diff>, Failure> {
    let series = keeper.series(who).filter(|_| keeper.shared.settings().enabled);
    let mark = series.and_then(|series| keeper.checkpoints.at_or_before(series.review.mark?));
    let Some(mark) = mark else { return Ok(None) };
    let (now, access) = (keeper.take(None).await?, keeper.checkpoints.access().await?);
    match keeper.checkpoints.diff(&access, [mark, now], true).await {
        Err(failure) if failure.kind == FailureKind::NotFound => Ok(None),
        diff => {
            Ok(Some(Diff { scope: Some(DiffScope::Unreviewed), checkpoint: Some(now), ..diff? }))
        }
    }
}

async fn of_turn(keeper: &mut Keeper, who: &Who, number: Option<u32>) -> Result<Diff, Failure> {
    keeper.shared.check_enabled()?;
    let TurnRecord { turn, before, after, .. } = find_turn(keeper.series(who), number)?.clone();
    let after = if turn.running { Some(keeper.take(None).await?) } else { after };
    let Some((before, after)) = before.zip(after) else {
        let why = turn.error.unwrap_or_default();
        return Err(Failure::failed(format!("turn {} has no checkpoint: {why}", turn.number)));
    };
    let access = keeper.checkpoints.access().await?;
    let diff = keeper.checkpoints.diff(&access, [before, after], true).await?;
    let scope = Some(DiffScope::Turn(turn.number));
    Ok(Diff { scope, checkpoint: Some(after), turn: Some(turn), ..diff })
}
