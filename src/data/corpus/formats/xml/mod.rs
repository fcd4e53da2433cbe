//! The formats in XML. A file is streamed, and only one unit or document at a time becomes a tree.

mod tmx;
mod wmt;
mod xliff;

use std::io::BufRead;

use anyhow::{Context, Result, anyhow, bail, ensure};
use quick_xml::XmlVersion;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

use crate::data::corpus::table::{Layout, Table};
use crate::data::corpus::text::{LONGEST_LINE, Text};

/// Inline tags of TMX and XLIFF that hold the markup of the original file, not its text.
const NATIVE_CODE: [&str; 5] = ["bpt", "ept", "ph", "it", "ut"];
const DEEPEST: usize = 100;

pub(super) fn starts(text: &str) -> bool {
    ["<?xml", "<tmx", "<xliff", "<dataset"].iter().any(|start| text.trim_start().starts_with(start))
}

pub(super) fn read(text: Text, table: &mut Table<'_>) -> Result<()> {
    let mut reader = quick_xml::Reader::from_reader(text.stream);
    reader.config_mut().expand_empty_elements = true;
    let mut document = Document { reader, depth: 0 };
    let Some(root) = document.next_start()? else { bail!("it is not XML") };
    table.layout = Layout::SparseRecords;
    match &*root.name {
        "tmx" => tmx::read(&mut document, table),
        "xliff" => xliff::read(&root, &mut document, table),
        "dataset" => wmt::read(&mut document, table),
        other => bail!("it is XML that starts with <{other}>, and only TMX, XLIFF and WMT's test sets are read"),
    }
}

/// What pairs a segment with those of other files.
pub(super) fn segment_key(document: &str, segment: &str) -> String {
    format!("segment {segment} of document \"{document}\"")
}

enum Node {
    Element(Element),
    Text(String),
}

struct Element {
    /// Names are without their prefixes, so `xml:lang` is `lang`.
    name: String,
    attributes: Vec<(String, String)>,
    content: Vec<Node>,
}

impl Element {
    fn new(tag: &BytesStart<'_>) -> Result<Self> {
        let mut attributes = Vec::new();
        for attribute in tag.attributes() {
            let attribute = attribute?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0)?;
            attributes.push((attribute.key.local_name().as_ref().to_owned(), value.into_owned()));
        }
        Ok(Self { name: tag.local_name().as_ref().to_owned(), attributes, content: Vec::new() })
    }

    fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    fn children(&self) -> impl Iterator<Item = &Self> {
        self.content.iter().filter_map(|node| if let Node::Element(child) = node { Some(child) } else { None })
    }

    fn child(&self, name: &str) -> Option<&Self> {
        self.children().find(|child| child.name == name)
    }

    /// As one line, without the indentation of the file.
    fn sentence(&self) -> String {
        self.text().lines().map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
    }

    fn text(&self) -> String {
        let text = |node: &Node| match node {
            Node::Text(text) => text.clone(),
            Node::Element(inline) if NATIVE_CODE.contains(&&*inline.name) => String::new(),
            Node::Element(inline) => inline.text(),
        };
        self.content.iter().map(text).collect()
    }
}

struct Document {
    reader: quick_xml::Reader<Box<dyn BufRead>>,
    /// How many elements are open.
    depth: usize,
}

enum Step {
    Start(Element),
    Text(String),
    End,
    EndOfFile,
}

impl Document {
    fn step(&mut self) -> Result<Step> {
        let mut buffer = Vec::new();
        let mut step = || -> Result<Step> {
            Ok(match self.reader.read_event_into(&mut buffer)? {
                Event::Start(tag) => Step::Start(Element::new(&tag)?),
                Event::End(_) => Step::End,
                Event::Text(text) => Step::Text(text.xml10_content().into_owned()),
                Event::CData(text) => Step::Text(text.xml10_content().into_owned()),
                Event::GeneralRef(name) => Step::Text(unescape(&format!("&{};", &*name))?.into_owned()),
                Event::Eof => Step::EndOfFile,
                _ => Step::Text(String::new()),
            })
        };
        let step = step().map_err(|error| anyhow!("{error}"));
        let step = step.with_context(|| format!("its XML is faulty near byte {}", self.reader.buffer_position()))?;
        match step {
            Step::Start(_) => self.depth += 1,
            Step::End => self.depth = self.depth.saturating_sub(1),
            Step::EndOfFile => ensure!(self.depth == 0, "it is cut short: its XML is not closed"),
            Step::Text(_) => {}
        }
        ensure!(self.depth <= DEEPEST, "its XML is nested more than {DEEPEST} deep");
        Ok(step)
    }

    /// The next element that opens, without its content.
    fn next_start(&mut self) -> Result<Option<Element>> {
        loop {
            match self.step()? {
                Step::Start(element) => return Ok(Some(element)),
                Step::EndOfFile => return Ok(None),
                Step::Text(_) | Step::End => {}
            }
        }
    }

    /// Reads the content of the element that has just opened.
    fn complete(&mut self, element: Element) -> Result<Element> {
        let last_byte = self.reader.buffer_position() + LONGEST_LINE as u64 / 4;
        self.complete_by(element, last_byte)
    }

    fn complete_by(&mut self, mut element: Element, last_byte: u64) -> Result<Element> {
        loop {
            ensure!(self.reader.buffer_position() <= last_byte, "it has a unit or a document of more than 16 MiB");
            match self.step()? {
                Step::Start(child) => element.content.push(Node::Element(self.complete_by(child, last_byte)?)),
                Step::Text(text) => element.content.push(Node::Text(text)),
                Step::End | Step::EndOfFile => return Ok(element),
            }
        }
    }
}
