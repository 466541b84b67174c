//! A prompt's text: what may be pasted, and how to recognise it in a transcript.

use holdfast_protocol::image::{self, PICTURE_LINE};
use holdfast_protocol::queue::MAX_PROMPT_BYTES;
use holdfast_protocol::{Failure, FailureKind, Obstacle, text};
use holdfast_wire::prompt::{is_invisible, visible_start};
use unicode_normalization::UnicodeNormalization;

use crate::native::{Picture, Pictures};

/// A row cuts a request to this length, and the reader of transcripts shortens only longer ones.
const SHORTENED_CHARS: usize = 4000;
/// An agent may record the files that a prompt names with `@` after the prompt, under this heading.
const ATTACHMENTS: &str = "--- Content from referenced files ---";
/// How a notice to an agent begins. It may follow the user's words in a prompt.
pub const NOTICE_START: &str = "[Notice from Holdfast:";

/// The user's own words in a prompt.
pub fn own_words(text: &str) -> String {
    let (text, _) = image::split(text);
    text.split_once(NOTICE_START).map_or(&*text, |(own, _)| own.trim_end()).to_owned()
}

/// `text` as it is pasted: no control character can end the paste or press a key.
pub fn cleaned(text: &str, raw: bool) -> Result<String, Failure> {
    let plain = text::plain(text);
    let (lead, visible) = plain.split_at(plain.len() - visible_start(&plain).len());
    // Indentation stays. An agent might keep or drop any other invisible character at the start.
    let indent: String = lead.chars().filter(|c| c.is_ascii_whitespace()).collect();
    let mut plain = format!("{}{}", indent.trim_start_matches('\n'), visible.trim_end());
    if visible.is_empty() || text.len() > MAX_PROMPT_BYTES {
        return Err(Failure::new(
            FailureKind::Usage,
            format!("a prompt has 1 to {MAX_PROMPT_BYTES} bytes of text"),
        ));
    }
    if visible.starts_with('!') && !raw {
        return Err(Failure::refused(Obstacle::ShellCommand));
    }
    // After a backslash, Enter starts a new line. After `@file`, `:emoji`, `$skill` or `#channel`, it
    // completes that word.
    let last_word =
        plain.rsplit(char::is_whitespace).next().unwrap_or_default().trim_matches(is_invisible);
    if !raw && (last_word.ends_with('\\') || last_word.starts_with(['@', ':', '$', '#'])) {
        plain.push(' ');
    }
    Ok(plain)
}

/// `text` with a line for each picture, for an agent that is not given them beside it.
pub fn naming_pictures(text: &str, pictures: &[Picture], how: Pictures) -> String {
    let line = |picture: &Picture| match how {
        Pictures::Mentioned => format!("{PICTURE_LINE}@\"{}\"]", picture.path.display()),
        Pictures::Attached | Pictures::Pasted | Pictures::Named => {
            format!("{PICTURE_LINE}{}]", picture.path.display())
        }
    };
    pictures.iter().map(line).fold(text.to_owned(), |text, line| text + &line)
}

/// `text` without the marks for pictures at its end, which some agents add as `[Image 1]`.
fn without_pictures(mut text: &str) -> &str {
    while let Some((before, mark)) = text.rsplit_once("[Image")
        && before.ends_with(char::is_whitespace)
        && mark.trim_end().ends_with(']')
        && !mark.trim_end().contains('\n')
    {
        text = before;
    }
    text
}

/// Whether it is one of the lines and blocks that frames are drawn with.
pub fn is_frame(character: char) -> bool {
    matches!(character, '\u{2500}'..='\u{259f}')
}

/// `text` without what an agent may drop, wrap or not draw, and without the characters of frames
/// and scroll marks, which it may draw beside the text. Accents are split from their letters,
/// since an agent may join the two. Of several emoji in a row only the first counts, since a
/// terminal and an agent disagree on the width of those that join, and one is drawn over the other.
pub fn letters(text: &str) -> String {
    let is_left_out = |one| is_invisible(one) || is_frame(one) || matches!(one, '↑' | '↓');
    let is_emoji =
        |character| matches!(character, '\u{2600}'..='\u{27bf}' | '\u{1f000}'..='\u{1faff}');
    let mut kept: Vec<_> = text.nfd().filter(|&one| !is_left_out(one)).collect();
    kept.dedup_by(|this, before| is_emoji(*this) && is_emoji(*before));
    kept.into_iter().collect()
}

/// Whether the text starts like `/clear`, which no transcript records, and not like `/tmp/foo`.
pub fn may_be_command(text: &str) -> bool {
    let first_word = text.split_whitespace().next().unwrap_or_default();
    first_word.strip_prefix('/').is_some_and(|name| !name.contains('/'))
}

/// Whether the text is for the agent and not for its model, as `/clear` and `!ls` are.
pub fn is_command(text: &str) -> bool {
    text.trim_start().starts_with('!') || may_be_command(text)
}

/// Whether `request`, from a transcript or a row, is the whole prompt `text` and nothing more. Of a
/// long request that has lost its end or its middle, all that is left must agree. A notice
/// may be missing from either, since a row shows only the user's own words.
pub fn is_recorded_as(text: &str, request: &str) -> bool {
    agrees(text, request) || agrees(&own_words(text), &own_words(request))
}

fn agrees(text: &str, request: &str) -> bool {
    let whole = letters(text);
    // A cut can fall inside a character or a run of emoji, so the letter beside the cut does not count.
    let has_ends = |start: &str, end: &str| {
        whole.starts_with(&letters(start.trim_end_matches('\u{fffd}')))
            && whole.ends_with(&letters(end).chars().skip(1).collect::<String>())
    };
    let mut gaps = request.match_indices(" […] ");
    whole == letters(request)
        || request.contains("[Image")
            && letters(without_pictures(text)) == letters(without_pictures(request))
        || request.split_once(ATTACHMENTS).is_some_and(|(typed, _)| whole == letters(typed))
        || request.chars().count() >= SHORTENED_CHARS
            && (request.strip_suffix('…').is_some_and(|start| has_ends(start, ""))
                || gaps.any(|(at, gap)| has_ends(&request[..at], &request[at + gap.len()..])))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_cannot_end_its_own_paste_or_start_a_command() {
        assert_eq!(cleaned("a\x1b[201~\r\nb\x03\n", false).unwrap(), "a\nb");
        assert_eq!(cleaned("see @a.rs", false).unwrap(), "see @a.rs ");
        assert_eq!(
            [" !rm x", "\x1b"].map(|text| cleaned(text, false).unwrap_err().exit_code()),
            [5, 2]
        );
    }

    #[test]
    fn a_receipt_is_the_whole_prompt() {
        assert!(is_recorded_as("see\t@a.rs ", "see    @a.rs"));
        assert!(is_recorded_as("see @a.rs", &format!("see @a.rs\n\n{ATTACHMENTS}\nfn a() {{}}")));
        for other in ["do not continue", "continue later", "cont", "cont…", "c […] e", ""] {
            assert!(!is_recorded_as("continue", other), "{other}");
        }
        for pictured in ["look [Image 1] [Image 2]", "look\n[Image: /a b.png]"] {
            assert!(is_recorded_as("look", pictured) && !is_recorded_as("see", pictured));
        }
        let start = "word ".repeat(60);
        assert!(!is_recorded_as(&format!("{start}yes"), &format!("{start}no")));
    }

    #[test]
    fn a_receipt_may_lack_the_notice() {
        let text = format!("Carry on\n\n{NOTICE_START} turn 1 was undone.]");
        assert!(is_recorded_as(&text, "Carry on") && is_recorded_as("Carry on", &text));
        assert!(!is_recorded_as(&text, "Carry"));
    }

    #[test]
    fn a_long_receipt_may_have_been_shortened() {
        let text: String = (0..9000).map(|number| format!("é{number} ")).collect();
        let (start, end) = (&text[..text.find("é5000").unwrap()], "é8998 é8999");
        assert!(is_recorded_as(&text, &text::block(&text, SHORTENED_CHARS)));
        assert!(is_recorded_as(&text, &format!("{start}\u{fffd} […] {end}")));
        assert!(!is_recorded_as(&text, &format!("{start} […] {end} and more")));
        assert!(!is_recorded_as(&text, start));
    }
}
