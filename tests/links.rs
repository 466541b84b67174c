//! Every relative link in the documents leads to a file, and to a heading if it names one.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

const FOLDERS: [&str; 3] = [".", "docs", "docs/internals"];

fn documents() -> impl Iterator<Item = PathBuf> {
    let entries = FOLDERS.into_iter().flat_map(|folder| fs::read_dir(folder).unwrap());
    let paths = entries.map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|ending| ending == "md"))
}

/// The anchors that GitHub gives a document's headings.
fn anchors(document: &Path) -> Vec<String> {
    let (mut found, mut heading) = (Vec::new(), String::new());
    for event in Parser::new(&fs::read_to_string(document).unwrap()) {
        match event {
            Event::Start(Tag::Heading { .. }) => heading.clear(),
            Event::Text(text) | Event::Code(text) => heading += &text,
            Event::End(TagEnd::Heading(_)) => {
                heading.retain(|one| one.is_alphanumeric() || " -_".contains(one));
                found.push(heading.to_lowercase().replace(' ', "-"));
            }
            _ => {}
        }
    }
    found
}

fn resolves(document: &Path, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { document.to_owned() } else { document.with_file_name(file) };
    target.exists() && (anchor.is_empty() || anchors(&target).iter().any(|one| one == anchor))
}

#[test]
fn every_relative_link_resolves() {
    let mut broken = Vec::new();
    for document in documents() {
        let text = fs::read_to_string(&document).unwrap();
        for event in Parser::new_ext(&text, Options::ENABLE_TABLES) {
            if let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
                && !dest_url.contains("://")
                && !resolves(&document, &dest_url)
            {
                broken.push(format!("{}: {dest_url}", document.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
