//! The `srcset`, `refset` and `tstset` files of WMT until 2020, NIST and IWSLT.
//!
//! They leave `&` and `<` in sentences as they are, so no XML parser reads them. Like sacreBLEU and mteval, this
//! looks only for the few tags that matter.

use std::collections::HashMap;
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use quick_xml::escape::unescape;
use quick_xml::events::attributes::Attributes;
use regex::{Captures, Regex};

use super::xml::segment_key;
use crate::data::corpus::heading::{Heading, Role};
use crate::data::corpus::table::{Table, ensure_few_enough};
use crate::data::corpus::text::{LONGEST_LINE, Lines};

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

static START: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\A(\s*<[?!][^>]*>)*\s*<(mteval|srcset|refset|tstset)\b"));
static TAG: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)<(?<name>srcset|refset|tstset|doc)\b(?<about>[^>]*)>|<seg\b(?<id>[^>]*?)(/>|>(?<text>.*?)</seg\s*>)")
});
static SEGMENT_START: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)<seg\b"));
static ENTITY: LazyLock<Regex> = LazyLock::new(|| pattern(r"&#?\w+;"));

pub(super) fn starts(text: &str) -> bool {
    START.is_match(text)
}

fn attribute(attributes: &str, name: &str) -> Option<String> {
    let mut all = Attributes::html(attributes, 0).map_while(Result::ok);
    all.find(|found| found.key.as_ref().eq_ignore_ascii_case(name)).map(|found| found.value.into_owned())
}

/// A file has each document once for each of its translators or systems, so a row is whole only at the end.
#[derive(Default)]
struct Sets {
    /// The tag of the set that is being read, and its attributes.
    set: String,
    about_set: String,
    document: String,
    segments_in_document: usize,
    column: Option<usize>,
    place_by_key: HashMap<String, usize>,
    rows: Vec<(String, Vec<(usize, String)>)>,
}

pub(super) fn read(lines: Lines, table: &mut Table<'_>) -> Result<()> {
    let mut sets = Sets::default();
    // What is left of the lines so far: the start of a segment or a tag that goes on.
    let mut open = String::new();
    let mut opened_at = 0;
    let unclosed = |line| format!("line {line} has a <seg> that is not closed");
    for line in lines {
        let line = line?;
        if open.is_empty() {
            opened_at = line.number;
        }
        open.extend([line.text.trim(), " "]);
        ensure!(open.len() <= LONGEST_LINE, unclosed(opened_at));
        if !line.text.contains('>') {
            continue;
        }
        let mut end = 0;
        for tag in TAG.captures_iter(&open) {
            ensure!(!tag.name("text").is_some_and(|text| SEGMENT_START.is_match(text.as_str())), unclosed(opened_at));
            sets.add(&tag, table)?;
            end = tag.get_match().end();
        }
        let done = SEGMENT_START.find_at(&open, end).map_or(open.len(), |start| start.start());
        open.drain(..done);
    }
    ensure!(!SEGMENT_START.is_match(&open), unclosed(opened_at));
    sets.rows.into_iter().try_for_each(|(key, cells)| table.push_record(cells, Some(key)))
}

impl Sets {
    fn add(&mut self, tag: &Captures<'_>, table: &mut Table<'_>) -> Result<()> {
        match tag.name("name").map(|name| name.as_str().to_lowercase()) {
            Some(name) if name == "doc" => self.start_document(&tag["about"], table),
            Some(name) => {
                self.set = name;
                self.about_set = tag["about"].to_owned();
            }
            None => return self.add_segment(tag, table),
        }
        Ok(())
    }

    fn start_document(&mut self, about: &str, table: &mut Table<'_>) {
        self.document = attribute(about, "docid").unwrap_or_default();
        self.segments_in_document = 0;
        let of_set = |name| attribute(&self.about_set, name);
        let author =
            attribute(about, "sysid").or_else(|| of_set("refid")).or_else(|| of_set("sysid")).unwrap_or_default();
        let heading = match &*self.set {
            "refset" => Heading::stated(format!("refset {author}").trim(), Role::Reference, None),
            "tstset" => Heading::stated(format!("tstset {author}").trim(), Role::Output, None),
            _ => Heading::stated("srcset", Role::Source, None),
        };
        self.column = Some(table.column(&heading.name.clone(), || heading));
    }

    fn add_segment(&mut self, tag: &Captures<'_>, table: &mut Table<'_>) -> Result<()> {
        if self.column.is_none() {
            self.start_document("", table);
        }
        let column = self.column.unwrap_or_default();
        self.segments_in_document += 1;
        let id = attribute(&tag["id"], "id").unwrap_or_else(|| self.segments_in_document.to_string());
        let key = segment_key(&self.document, &id);
        let place = *self.place_by_key.entry(key.clone()).or_insert(self.rows.len());
        if place == self.rows.len() {
            ensure_few_enough(place + 1)?;
            self.rows.push((key, Vec::new()));
        }
        let (key, cells) = &mut self.rows[place];
        ensure!(cells.iter().all(|(filled, _)| *filled != column), "it has {key} twice");
        let written = tag.name("text").map_or("", |text| text.as_str());
        let resolved = |entity: &Captures<'_>| unescape(&entity[0]).unwrap_or(entity[0].into()).into_owned();
        cells.push((column, ENTITY.replace_all(written, resolved).into_owned()));
        Ok(())
    }
}
