//! The database over real files, whole and damaged.

use holdfast_wire::store::{Entry, Range, Table};

use super::*;
use crate::tables::{FORMAT_VERSION, META, PAGE_BYTES};

fn entry(key: &str, value: Option<&[u8]>) -> Entry {
    Entry { key: key.into(), value: value.map(Vec::from) }
}

fn write(database: &mut Database, entries: &[Entry]) {
    database.write(|transaction| tables::apply(transaction, entries)).unwrap();
}

fn page(database: &mut Database, after: Option<&str>) -> anyhow::Result<Vec<Entry>> {
    database.read(|transaction| first_pages(transaction, after))
}

/// The first page of each table, in key order, as far as the page that ends first.
fn first_pages(from: &redb::ReadTransaction, after: Option<&str>) -> anyhow::Result<Vec<Entry>> {
    let (mut entries, mut ends) = (Vec::new(), Vec::new());
    for &table in Table::ALL {
        let range = Range { table, prefixes: [String::new()].into(), after: after.map(Into::into) };
        let (page, end) = tables::scan(from, &range)?;
        entries.extend(page);
        ends.extend(end);
    }
    entries.retain(|entry| ends.iter().all(|end| entry.key <= *end));
    entries.sort_by(|a, b| a.key.cmp(&b.key));
    Ok(entries)
}

/// A database of 300 entries, each of which has its key in its value.
fn filled(folder: &Path) -> (Database, Vec<Entry>) {
    let one = |n| entry(&format!("{n:03}"), Some(format!("value {n:03} {:900}", "").as_bytes()));
    let (mut database, entries) =
        (Database::in_folder(folder), (0..300).map(one).collect::<Vec<_>>());
    entries.chunks(100).for_each(|some| write(&mut database, some));
    (database, entries)
}

/// Overwrites each 4 KiB page that holds `text`.
fn damage_pages_with(path: &Path, text: &[u8]) {
    let mut bytes = fs::read(path).unwrap();
    let holds = |page: &&mut [u8]| page.windows(text.len()).any(|part| part == text);
    assert!(bytes.chunks_mut(4096).filter(holds).map(|page| page.fill(0xff)).count() > 0);
    fs::write(path, bytes).unwrap();
}

#[test]
fn writes_and_deletions_are_there_after_reopening_and_come_in_pages() {
    let folder = tempfile::tempdir().unwrap();
    let mut database = Database::in_folder(folder.path());
    let (big, small) = (entry("a", Some(&[7; PAGE_BYTES])), entry("c", Some(b"3")));
    write(&mut database, &[big.clone(), entry("b", Some(b"2")), small.clone()]);
    write(&mut database, &[entry("b", None)]);
    database.close();
    assert!(page(&mut database, None).unwrap() == [big]);
    assert_eq!(page(&mut database, Some("a")).unwrap(), [small]);
    assert_eq!(page(&mut database, Some("c")).unwrap(), []);
    assert_eq!(database.notice(), None);
}

#[test]
fn one_damaged_page_is_found_and_the_backup_has_every_entry() {
    for is_open in [true, false] {
        let folder = tempfile::tempdir().unwrap();
        let (mut database, entries) = filled(folder.path());
        let file_id = database.file_id();
        if !is_open {
            database.close();
        }
        damage_pages_with(&database.paths.database, b"value 250");
        assert!(page(&mut database, None).unwrap() == entries);
        assert!(database.notice().unwrap().contains("restored from its backup"));
        assert_ne!(database.file_id(), file_id);
    }
}

#[test]
fn without_a_backup_the_entries_on_both_sides_of_the_damage_are_kept() {
    let folder = tempfile::tempdir().unwrap();
    let (mut database, entries) = filled(folder.path());
    database.close();
    fs::remove_file(&database.paths.backup).unwrap();
    damage_pages_with(&database.paths.database, b"value 150");
    let kept = page(&mut database, None).unwrap();
    assert!((290..300).contains(&kept.len()), "{} are kept", kept.len());
    assert!(kept.iter().all(|entry| entries.contains(entry)));
    assert!(database.notice().unwrap().contains(&format!("{} entries", kept.len())));
}

#[test]
fn a_touched_file_or_a_damaged_backup_is_no_loss() {
    let folder = tempfile::tempdir().unwrap();
    let (mut database, entries) = filled(folder.path());
    let file = fs::File::options().write(true).open(&database.paths.database).unwrap();
    file.set_modified(std::time::UNIX_EPOCH).unwrap();
    assert!(page(&mut database, None).unwrap() == entries);
    fs::write(&database.paths.backup, "not a database").unwrap();
    assert!(page(&mut database, None).unwrap() == entries);
    assert_eq!(database.notice(), None);
    fs::remove_file(&database.paths.database).unwrap();
    assert!(page(&mut database, None).unwrap() == entries, "the backup was made again");
}

#[test]
fn a_newer_format_is_refused_and_stays_where_it_is() {
    let folder = tempfile::tempdir().unwrap();
    let newer = redb::Database::create(folder.path().join("store.redb")).unwrap();
    let transaction = newer.begin_write().unwrap();
    transaction.open_table(META).unwrap().insert("version", FORMAT_VERSION + 1).unwrap();
    transaction.commit().unwrap();
    drop(newer);
    let mut database = Database::in_folder(folder.path());
    assert!(format!("{:#}", page(&mut database, None).unwrap_err()).contains("newer"));
    assert_eq!(database.notice(), None);
}

#[test]
fn a_database_of_the_first_format_opens_whole() {
    let (_folder, path) = holdfast_golden::stored("1/store.redb");
    let mut database = Database::in_folder(path.parent().unwrap());
    let entries = page(&mut database, None).unwrap();
    let values: Vec<_> = entries
        .iter()
        .flat_map(|entry| &entry.value)
        .map(|value| String::from_utf8_lossy(value))
        .collect();
    assert!(
        matches!(&values[..], [row, scope] if row.contains("pane") && scope.contains("Now active")),
        "{values:?}"
    );
    assert_eq!(database.notice(), None);
}

fn keys_in(database: &mut Database, table: Table, prefixes: &[&str]) -> Vec<String> {
    let prefixes = prefixes.iter().map(|prefix| prefix.to_string()).collect();
    let (mut range, mut keys) = (Range { table, prefixes, after: None }, Vec::new());
    loop {
        let (entries, next) = database.read(|from| tables::scan(from, &range)).unwrap();
        keys.extend(entries.into_iter().map(|entry| entry.key));
        range.after = next;
        if range.after.is_none() {
            return keys;
        }
    }
}

#[test]
fn a_range_has_the_keys_of_one_table_with_its_prefixes_over_any_number_of_pages() {
    let folder = tempfile::tempdir().unwrap();
    let mut database = Database::in_folder(folder.path());
    let keys =
        ["session/a", "session/a/1", "session/a/2", "session/b/1", "session/c", "session/c/1"];
    write(&mut database, &keys.map(|key| entry(key, Some(&[7; PAGE_BYTES / 2]))));

    assert_eq!(keys_in(&mut database, Table::Sessions, &[""]), ["session/a", "session/c"]);
    let scopes =
        keys_in(&mut database, Table::Scopes, &["session/a/", "session/a/1", "session/c/"]);
    assert_eq!(scopes, ["session/a/1", "session/a/2", "session/c/1"]);

    let mut paged = Vec::<String>::new();
    while let entries @ [_, ..] = &page(&mut database, paged.last().map(|key| &**key)).unwrap()[..]
    {
        paged.extend(entries.iter().map(|entry| entry.key.clone()));
    }
    assert_eq!(paged, keys);
}

#[test]
fn the_first_format_is_migrated_into_tables_after_a_copy_is_kept() {
    let (_folder, path) = holdfast_golden::stored("1/store.redb");
    let mut database = Database::in_folder(path.parent().unwrap());
    let counts = [Table::Sessions, Table::Scopes, Table::Entries]
        .map(|table| keys_in(&mut database, table, &[""]).len());
    assert_eq!(counts, [1, 1, 0]);

    let copy = OpenFile::create(&database.paths.first_format_copy).unwrap();
    assert_eq!(copy.read(tables::version).unwrap(), Some(1));
    let before = copy.read(|from| first_pages(from, None)).unwrap();
    assert_eq!(page(&mut database, None).unwrap(), before);
}
