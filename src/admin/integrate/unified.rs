//! The hunks of a unified diff. `similar::TextDiff` would bring in all of that crate's algorithms,
//! which are over half a megabyte of code.

use similar::algorithms::{Capture, Replace, myers};
use similar::udiff::UnifiedHunkHeader;

const CONTEXT_LINES: usize = 3;

pub fn hunks(before: &str, after: &str) -> String {
    let [old, new] = [before, after].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let mut steps = Replace::new(Capture::new());
    let Ok(()) = myers::diff(&mut steps, &old, 0..old.len(), &new, 0..new.len());
    let mut text = String::new();
    for hunk in steps.into_inner().into_grouped_ops(CONTEXT_LINES) {
        text += &format!("{}\n", UnifiedHunkHeader::new(&hunk));
        for change in hunk.iter().flat_map(|step| step.iter_changes(&old, &new)) {
            text += &format!("{}{}", change.tag(), change.value());
            if !text.ends_with('\n') {
                text += "\n\\ No newline at end of file\n";
            }
        }
    }
    text
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_hunks_are_those_of_the_library() {
        let lines: String = (0..20).map(|number| format!("{number}\n")).collect();
        let edited = lines.replace("\n2\n", "\ntwo\n").replace("17\n", "");
        let texts = ["", "{}", "{}\r\n", &lines, &edited];
        for (before, after) in texts.iter().flat_map(|before| texts.map(|after| (*before, after))) {
            let expected = similar::TextDiff::from_lines(before, after).unified_diff().to_string();
            assert_eq!(super::hunks(before, after), expected);
        }
    }
}
