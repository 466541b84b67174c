//! Loading what is stored of conversations, and letting go of what is old.

use std::time::Duration;

use holdfast_board::conversation::Kept;
use holdfast_board::record::Record;
use holdfast_history::Catalog;
use holdfast_protocol::Failure;
use holdfast_wire::store::Table;

use super::Finder;
use crate::store_link;

/// How long the catalog stays in memory after its last use.
const CATALOG_LIFETIME: Duration = Duration::from_secs(1800);

impl Finder {
    pub(super) async fn load(&self) -> Result<Catalog, Failure> {
        let mut catalog = Catalog::default();
        catalog.own_files = Some(self.context.home.state().to_owned());
        store_link::each(&self.store, Table::Conversations, |entry| {
            let kept = entry.value.and_then(|bytes| Kept::decode(&bytes));
            catalog.kept.extend(kept.map(|kept| (kept.id.clone(), kept.into())));
        })
        .await?;
        Ok(catalog)
    }

    pub(super) async fn prune(&mut self) -> Result<(), Failure> {
        self.catalog.take_if(|(_, used)| used.elapsed() > CATALOG_LIFETIME);
        let pruned = self.forget_expired().await;
        holdfast_os::give_back_free_memory();
        pruned
    }
}
