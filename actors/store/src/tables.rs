//! The tables of the database, range reads over them, and the migration from format 1.

use std::ops::Bound;

use anyhow::bail;
use holdfast_wire::store::{Entry, Range, Table};
use redb::{ReadOnlyTable, ReadTransaction, ReadableTable, TableDefinition, WriteTransaction};

use crate::salvage::copy_readable_rows;

/// Format 1 kept every key in the table `entries`. Format 2 has a table for each kind of record.
/// A table is made by its first write, so adding one needs no new format.
pub const FORMAT_VERSION: u32 = 2;
pub const META: TableDefinition<&str, u32> = TableDefinition::new("meta");

/// A page ends with the entry that takes it past this size.
pub const PAGE_BYTES: usize = 1 << 20;

fn definition(table: Table) -> TableDefinition<'static, &'static str, &'static [u8]> {
    TableDefinition::new(table.name())
}

/// The table, unless nothing was ever written to it.
pub fn open<K: redb::Key + 'static, V: redb::Value + 'static>(
    transaction: &ReadTransaction,
    definition: TableDefinition<K, V>,
) -> anyhow::Result<Option<ReadOnlyTable<K, V>>> {
    match transaction.open_table(definition) {
        Err(redb::TableError::TableDoesNotExist(_)) => Ok(None),
        opened => Ok(Some(opened?)),
    }
}

/// The file's format, or `None` for a new file. A format that is newer than this build is an error.
pub fn version(transaction: &ReadTransaction) -> anyhow::Result<Option<u32>> {
    let Some(meta) = open(transaction, META)? else { return Ok(None) };
    match meta.get_owned("version")?.map(|version| version.value()) {
        Some(newer) if newer > FORMAT_VERSION => {
            bail!("its format {newer} is newer than this build's; upgrade Holdfast")
        }
        known => Ok(known),
    }
}

/// Moves each key of format 1 to its own table, unless that table has it already.
pub fn migrate(transaction: &WriteTransaction) -> anyhow::Result<()> {
    let mut entries = transaction.open_table(definition(Table::Entries))?;
    for row in entries.extract_if(.., |key, _| Table::of(key) != Table::Entries)? {
        let (key, value) = row?;
        let mut table = transaction.open_table(definition(Table::of(key.value())))?;
        if table.get(key.value())?.is_none() {
            table.insert(key.value(), value.value())?;
        }
    }
    transaction.open_table(META)?.insert("version", FORMAT_VERSION)?;
    Ok(())
}

/// Copies what can be read of each table in a damaged database, and counts the rows.
pub fn salvage(from: &ReadTransaction, into: &WriteTransaction) -> anyhow::Result<u64> {
    let copy = |&table| copy_readable_rows(definition(table), from, into);
    let rows = Table::ALL.iter().map(copy).sum::<anyhow::Result<u64>>()?;
    migrate(into)?;
    Ok(rows)
}

/// One page of a range, and the key after which the range goes on.
pub fn scan(
    transaction: &ReadTransaction,
    range: &Range,
) -> anyhow::Result<(Vec<Entry>, Option<String>)> {
    let (mut entries, mut bytes) = (Vec::<Entry>::new(), 0);
    let Some(table) = open(transaction, definition(range.table))? else {
        return Ok((entries, None));
    };
    for prefix in &range.prefixes {
        let start = match entries.last().map(|last| &last.key).or(range.after.as_ref()) {
            Some(after) if after >= prefix => Bound::Excluded(after.clone()),
            _ => Bound::Included(prefix.clone()),
        };
        for row in table.range((start.as_ref().map(String::as_str), Bound::Unbounded))? {
            let (key, value) = row?;
            let (key, value) = (key.value(), value.value());
            if !key.starts_with(prefix) {
                break;
            }
            entries.push(Entry { key: key.into(), value: Some(value.into()) });
            bytes += key.len() + value.len();
            if bytes > PAGE_BYTES {
                return Ok((entries, Some(key.into())));
            }
        }
    }
    Ok((entries, None))
}

/// Writes each entry, or deletes its key if it has no value.
pub fn apply(transaction: &WriteTransaction, entries: &[Entry]) -> anyhow::Result<()> {
    for Entry { key, value } in entries {
        let mut table = transaction.open_table(definition(Table::of(key)))?;
        match value {
            Some(value) => table.insert(key.as_str(), value.as_slice())?,
            None => table.remove(key.as_str())?,
        };
    }
    Ok(())
}
