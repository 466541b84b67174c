//! An agent's Markdown as a flat list of blocks, which both boards draw.
//!
//! Nothing here can become markup: raw HTML is shown as the text that it is, an image is its
//! description, and only `http` and `https` addresses are links.

use holdfast_protocol::text;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd, TextMergeStream};
use serde::Serialize;

use super::syntax::{Language, Token};

/// Deeper lists and quotes are drawn at this depth, so that their text keeps some room.
const MAX_DEPTH: usize = 6;
const MAX_LANGUAGE_CHARS: usize = 40;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    Text,
    Heading,
    Code,
    Diff,
    Rule,
    TableHead,
    TableRow,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Block {
    pub kind: Kind,
    /// How many lists it is in, and how many quotes.
    pub depth: usize,
    pub quotes: usize,
    /// The bullet or number, if it starts an item.
    pub marker: Option<String>,
    /// The language that a block of code names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub language: Option<String>,
    /// One list of spans, or in a table one for each cell.
    pub cells: Vec<Vec<Span>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Span {
    pub text: String,
    pub strong: bool,
    pub emphasis: bool,
    pub struck: bool,
    pub code: bool,
    pub link: Option<String>,
    pub token: Token,
}

#[derive(Default)]
struct Builder {
    blocks: Vec<Block>,
    is_open: bool,
    /// The styles of the enclosing tags, innermost last.
    styles: Vec<Span>,
    /// For each enclosing list, its next number if it has numbers.
    lists: Vec<Option<u64>>,
    quotes: usize,
    marker: Option<String>,
}

pub fn parse(markdown: &str) -> Vec<Block> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    let mut builder = Builder::default();
    for event in TextMergeStream::new(Parser::new_ext(markdown, options)) {
        match event {
            Event::Start(tag) => builder.start(tag),
            Event::End(tag) => builder.end(tag),
            Event::Code(text) => builder.write(&text, true),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                builder.write(&text, false)
            }
            // Agents write for a terminal, where a line break stays one.
            Event::SoftBreak | Event::HardBreak => builder.write("\n", false),
            Event::Rule => {
                builder.open(Kind::Rule);
                builder.is_open = false;
            }
            _ => {}
        }
    }
    builder.blocks
}

/// The words alone, on one line.
pub fn plain(markdown: &str) -> String {
    let blocks = parse(markdown);
    let words = |cell: &Vec<Span>| cell.iter().map(|span| span.text.as_str()).collect::<String>();
    blocks.iter().flat_map(|block| &block.cells).map(words).collect::<Vec<_>>().join(" ")
}

impl Block {
    /// Splits a block of code into its tokens if it fits in `room`, and takes its bytes off that.
    pub fn colour(&mut self, room: &mut usize) {
        let language = self.language.as_deref().filter(|_| self.kind == Kind::Code);
        let Some(language) = language.and_then(Language::named) else { return };
        let code: String = self.cells.iter().flatten().map(|span| span.text.as_str()).collect();
        let Some(left) = room.checked_sub(code.len()) else { return };
        *room = left;
        let (mut parser, mut spans) = (language.parser(), Vec::<Span>::new());
        for line in code.split_inclusive('\n') {
            let mut starts = parser.line(line.trim_end_matches('\n'));
            starts.insert(0, (0, Token::Plain));
            let ends = starts.iter().skip(1).map(|(start, _)| *start).chain([line.len()]);
            for (&(start, token), end) in starts.iter().zip(ends) {
                match (spans.last_mut(), &line[start..end]) {
                    (_, "") => {}
                    (Some(last), text) if last.token == token => last.text += text,
                    (_, text) => spans.push(Span { text: text.into(), token, ..Span::default() }),
                }
            }
        }
        self.cells = vec![spans];
    }
}

impl Builder {
    fn open(&mut self, kind: Kind) {
        let is_row = matches!(kind, Kind::TableHead | Kind::TableRow);
        self.blocks.push(Block {
            kind,
            depth: self.lists.len().min(MAX_DEPTH),
            quotes: self.quotes.min(MAX_DEPTH),
            marker: self.marker.take(),
            language: None,
            cells: if is_row { Vec::new() } else { vec![Vec::new()] },
        });
        self.is_open = true;
    }

    fn style(&self) -> Span {
        self.styles.last().cloned().unwrap_or_default()
    }

    fn write(&mut self, text: &str, code: bool) {
        if !self.is_open {
            self.open(Kind::Text);
        }
        // An entity such as `&#27;` becomes a control character only here.
        let span = Span { text: text::plain(text), code, ..self.style() };
        let cell = self.blocks.last_mut().and_then(|block| block.cells.last_mut());
        cell.into_iter().for_each(|cell| cell.push(span.clone()));
    }

    fn start(&mut self, tag: Tag) {
        let style = self.style();
        match tag {
            Tag::Paragraph => self.open(Kind::Text),
            Tag::Heading { .. } => self.open(Kind::Heading),
            Tag::CodeBlock(CodeBlockKind::Fenced(label)) => {
                let language = label.split([' ', ',']).next().filter(|word| !word.is_empty());
                let is_diff = matches!(language, Some("diff" | "patch"));
                self.open(if is_diff { Kind::Diff } else { Kind::Code });
                let language = language.map(|word| text::line(word, MAX_LANGUAGE_CHARS));
                self.blocks.last_mut().into_iter().for_each(|it| it.language = language.clone());
            }
            Tag::CodeBlock(_) | Tag::HtmlBlock => self.open(Kind::Code),
            Tag::TableHead => self.open(Kind::TableHead),
            Tag::TableRow => self.open(Kind::TableRow),
            Tag::TableCell => {
                self.blocks.last_mut().into_iter().for_each(|row| row.cells.push(Vec::new()))
            }
            Tag::BlockQuote(_) => (self.quotes, self.is_open) = (self.quotes + 1, false),
            Tag::List(first) => self.lists.push(first),
            Tag::Item => {
                let number = self.lists.last_mut().and_then(Option::as_mut);
                let numbered =
                    number.map(|next| format!("{}.", std::mem::replace(next, *next + 1)));
                (self.marker, self.is_open) = (Some(numbered.unwrap_or("•".into())), false);
            }
            Tag::Strong => self.styles.push(Span { strong: true, ..style }),
            Tag::Emphasis => self.styles.push(Span { emphasis: true, ..style }),
            Tag::Strikethrough => self.styles.push(Span { struck: true, ..style }),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                let is_web = dest_url.starts_with("https://") || dest_url.starts_with("http://");
                self.styles.push(Span {
                    link: is_web.then(|| text::line(&dest_url, usize::MAX)),
                    ..style
                });
            }
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Strong
            | TagEnd::Emphasis
            | TagEnd::Strikethrough
            | TagEnd::Link
            | TagEnd::Image => {
                self.styles.pop();
                return;
            }
            TagEnd::TableCell => return,
            TagEnd::BlockQuote(_) => self.quotes -= 1,
            TagEnd::List(_) => drop(self.lists.pop()),
            _ => {}
        }
        self.is_open = false;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn html_escapes_and_odd_links_stay_text() {
        let source = "<b>x</b> &#27;[31m [a](javascript:alert(1)) ![pic](https://e.test/p.png)";
        assert_eq!(plain(source), "<b>x</b>  a pic");
        let blocks = parse(source);
        let links: Vec<_> =
            blocks[0].cells[0].iter().filter_map(|span| span.link.as_deref()).collect();
        assert_eq!(links, ["https://e.test/p.png"]);
    }

    #[test]
    fn code_is_coloured_whole_if_there_is_room() {
        let code = "let é = \"a\"; // b\n\nfn c() {}\n";
        let coloured = |mut room: usize| {
            let mut block = parse(&format!("```rust,ignore\n{code}```")).remove(0);
            block.colour(&mut room);
            block.cells.remove(0)
        };
        let spans = coloured(code.len());
        assert_eq!(spans.iter().map(|span| span.text.as_str()).collect::<String>(), code);
        assert_eq!((spans[0].text.as_str(), spans[0].token), ("let", Token::Keyword));
        assert!(coloured(code.len() - 1).iter().all(|span| span.token == Token::Plain));
    }

    #[test]
    fn lists_code_and_tables_become_flat_blocks() {
        let blocks = parse("# T\n3. a\n   - b\n4. c\n\n```diff\n+x\n```\n|h|i|\n|-|-|\n|1|2|");
        let shape =
            |block: &Block| (block.kind, block.depth, block.marker.clone(), block.cells.len());
        let item = |depth, marker: &str| (Kind::Text, depth, Some(marker.to_owned()), 1);
        assert_eq!(
            blocks.iter().map(shape).collect::<Vec<_>>(),
            [
                (Kind::Heading, 0, None, 1),
                item(1, "3."),
                item(2, "•"),
                item(1, "4."),
                (Kind::Diff, 0, None, 1),
                (Kind::TableHead, 0, None, 2),
                (Kind::TableRow, 0, None, 2),
            ]
        );
    }
}
