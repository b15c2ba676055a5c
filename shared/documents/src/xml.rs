//! A flat, borrowed XML tree. Elements are known by their local names, so prefixes do not matter.

use std::borrow::Cow;
use std::ops::Range;

use encoding_rs::{Encoding, UTF_8};
use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::attributes::Attributes;
use quick_xml::events::{BytesRef, BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use crate::{Fault, MAX_DOCUMENT_BYTES, quote};

pub const MAX_DEPTH: usize = 100;
pub const MAX_ELEMENTS: usize = 3_000_000;

/// Decodes by the byte-order mark, else the declared encoding, else as UTF-8.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Fault> {
    let (text, encoding, malformed) = declared_encoding(bytes)?.decode(bytes);
    if malformed {
        let offset = text.find(char::REPLACEMENT_CHARACTER).unwrap_or_default();
        let cause = format!("the text is not valid {}; declare the encoding that the file has", encoding.name());
        return Err(Fault::in_text(&text, offset, cause));
    }
    Ok(text)
}

fn declared_encoding(bytes: &[u8]) -> Result<&'static Encoding, Fault> {
    let start = bytes.trim_ascii_start();
    let tag = memchr::memchr(b'>', start).and_then(|end| str::from_utf8(&start[..=end]).ok()).unwrap_or_default();
    let Ok(Event::Decl(declaration)) = Reader::from_str(tag).read_event() else { return Ok(UTF_8) };
    let Some(Ok(label)) = declaration.encoding() else { return Ok(UTF_8) };
    // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    Encoding::for_label_no_replacement(label.as_bytes())
        .map(Encoding::output_encoding)
        .ok_or_else(|| Fault::in_text(tag, 0, format!("the encoding {} is unknown", quote(&label))))
}

/// Offsets into the text, in document order.
#[derive(Clone, Copy)]
struct Node {
    start: u32,
    name_start: u32,
    name_end: u32,
    content_start: u32,
    content_end: u32,
    end: u32,
    /// The index after this element's last descendant.
    next: u32,
}

impl Node {
    fn new(tag: &BytesStart, span: Range<usize>, index: usize) -> Node {
        let name_end = span.start + 1 + tag.name().into_inner().len();
        let end = span.end as u32;
        Node {
            start: span.start as u32,
            name_start: (name_end - tag.local_name().into_inner().len()) as u32,
            name_end: name_end as u32,
            content_start: end,
            content_end: end,
            end,
            next: index as u32 + 1,
        }
    }
}

/// A well-formed document without a DTD.
pub struct Tree<'a> {
    text: &'a str,
    nodes: Vec<Node>,
}

impl<'a> Tree<'a> {
    pub fn parse(text: &'a str) -> Result<Tree<'a>, Fault> {
        // Decoding can triple the size of a document. The offsets still fit in 32 bits.
        if text.len() > 3 * MAX_DOCUMENT_BYTES {
            return Err(Fault::new("the XML is too large"));
        }
        // The reader would skip a byte-order mark without counting it.
        let skipped = text.len() - text.trim_start_matches('\u{feff}').len();
        let mut reader = Reader::from_str(&text[skipped..]);
        let mut nodes: Vec<Node> = Vec::with_capacity((text.len() / 48).min(4096));
        let mut open: Vec<usize> = Vec::with_capacity(16);
        loop {
            let start = skipped + reader.buffer_position() as usize;
            let refuse = |cause: &str| Err(Fault::in_text(text, start, cause));
            let event = reader.read_event().map_err(|error| {
                let cause: String = error.to_string().chars().take(200).collect();
                Fault::in_text(text, skipped + reader.error_position() as usize, format!("malformed XML: {cause}"))
            })?;
            let end = skipped + reader.buffer_position() as usize;
            match &event {
                Event::Start(tag) | Event::Empty(tag) => {
                    if open.is_empty() && !nodes.is_empty() {
                        return refuse("malformed XML: a second root element");
                    } else if open.len() == MAX_DEPTH {
                        return refuse(&format!("elements are nested deeper than the limit of {MAX_DEPTH}"));
                    } else if nodes.len() == MAX_ELEMENTS {
                        return refuse(&format!("there are more elements than the limit of {MAX_ELEMENTS}"));
                    } else if let Some(Err(error)) = tag.attributes().with_checks(false).find(Result::is_err) {
                        return refuse(&format!("malformed XML: an attribute, at {error}"));
                    }
                    if matches!(event, Event::Start(_)) {
                        open.push(nodes.len());
                    }
                    nodes.push(Node::new(tag, start..end, nodes.len()));
                }
                Event::End(_) => {
                    let Some(index) = open.pop() else { return refuse("malformed XML: an end tag without a start") };
                    let next = nodes.len() as u32;
                    nodes[index] = Node { content_end: start as u32, end: end as u32, next, ..nodes[index] };
                }
                Event::DocType(_) => return refuse("a DTD (<!DOCTYPE>) is not allowed"),
                Event::GeneralRef(reference) if resolve(reference).is_none() => {
                    return refuse(&format!("malformed XML: the entity {} is not defined", quote(reference)));
                }
                Event::Text(stray) if open.is_empty() && !stray.trim_matches(is_padding).is_empty() => {
                    return refuse("malformed XML: text outside the root element");
                }
                Event::Eof => {
                    let tree = Tree { text, nodes };
                    return match open.last() {
                        Some(&index) => {
                            let name = quote(Element { tree: &tree, index }.name());
                            refuse(&format!("malformed XML: the file ends inside the element {name}"))
                        }
                        None if tree.nodes.is_empty() => refuse("malformed XML: there is no root element"),
                        None => Ok(tree),
                    };
                }
                _ => {}
            }
        }
    }

    pub fn root(&self) -> Element<'_> {
        Element { tree: self, index: 0 }
    }
}

fn is_padding(character: char) -> bool {
    character.is_whitespace() || character.is_control()
}

fn resolve(reference: &BytesRef) -> Option<char> {
    reference.resolve_char_ref().ok()?.or_else(|| resolve_xml_entity(reference)?.chars().next())
}

#[derive(Clone, Copy)]
pub struct Element<'a> {
    tree: &'a Tree<'a>,
    index: usize,
}

impl<'a> Element<'a> {
    fn node(self) -> &'a Node {
        &self.tree.nodes[self.index]
    }

    fn slice(self, start: u32, end: u32) -> &'a str {
        &self.tree.text[start as usize..end as usize]
    }

    /// The name without its prefix.
    pub fn name(self) -> &'a str {
        self.slice(self.node().name_start, self.node().name_end)
    }

    /// From the start tag to the end tag.
    pub fn span(self) -> Range<usize> {
        self.node().start as usize..self.node().end as usize
    }

    pub fn children(self) -> impl Iterator<Item = Element<'a>> {
        let at = move |index: usize| (index < self.node().next as usize).then_some(Element { index, ..self });
        std::iter::successors(at(self.index + 1), move |child| at(child.node().next as usize))
    }

    /// The first element with content at a path of local names such as `Item/Name`.
    pub fn find(self, path: &str) -> Option<Element<'a>> {
        self.search(path, &mut |_| true)
    }

    /// Every element with content at a path, in document order.
    pub fn find_all(self, path: &str) -> Vec<Element<'a>> {
        let mut found = Vec::new();
        self.search(path, &mut |element| {
            found.push(element);
            false
        });
        found
    }

    fn search(self, path: &str, accept: &mut impl FnMut(Element<'a>) -> bool) -> Option<Element<'a>> {
        let name_length = path.bytes().position(|byte| byte == b'/').unwrap_or(path.len());
        let name = &path[..name_length];
        self.children().filter(|child| child.name() == name).find_map(|child| match path.get(name_length + 1..) {
            Some(rest) => child.search(rest, accept),
            None => (!child.content().trim().is_empty() && accept(child)).then_some(child),
        })
    }

    fn content(self) -> &'a str {
        self.slice(self.node().content_start, self.node().content_end)
    }

    /// The text inside, trimmed, with references and CDATA sections resolved.
    pub fn text(self) -> Cow<'a, str> {
        match self.untrimmed_text() {
            Cow::Borrowed(text) => Cow::Borrowed(text.trim()),
            Cow::Owned(text) => Cow::Owned(text.trim().to_owned()),
        }
    }

    pub fn untrimmed_text(self) -> Cow<'a, str> {
        let content = self.content();
        if memchr::memchr3(b'<', b'&', b'\r', content.as_bytes()).is_none() {
            return Cow::Borrowed(content);
        }
        let mut reader = Reader::from_str(content);
        let mut text = String::new();
        loop {
            match reader.read_event() {
                Ok(Event::Text(part)) => text.push_str(&part.xml10_content()),
                Ok(Event::CData(part)) => text.push_str(&part.xml10_content()),
                Ok(Event::GeneralRef(reference)) => text.extend(resolve(&reference)),
                Ok(Event::Eof) | Err(_) => return Cow::Owned(text),
                Ok(_) => {}
            }
        }
    }

    /// An attribute's value, trimmed, unless it is empty.
    pub fn attribute(self, name: &str) -> Option<Cow<'a, str>> {
        let tag = self.slice(self.node().name_end, self.node().content_start - 1);
        let mut attributes = Attributes::new(tag.trim_end_matches('/'), 0);
        let found =
            attributes.with_checks(false).flatten().find(|found| found.key.local_name().into_inner() == name)?;
        let value = match found.normalized_value(XmlVersion::default()).ok()? {
            Cow::Borrowed(value) => Cow::Borrowed(value.trim()),
            Cow::Owned(value) => Cow::Owned(value.trim().to_owned()),
        };
        Some(value).filter(|value| !value.is_empty())
    }
}
