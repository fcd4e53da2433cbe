//! WMT's test sets since 2021: each document has its source, and any number of references and outputs.
//!
//! As in sacreBLEU, test suites are left out, and so are segments that the references skip.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, ensure};

use super::{Document, Element, segment_key};
use crate::data::corpus::heading::{Heading, Role};
use crate::data::corpus::table::Table;

/// The source of a document, or one translation of it.
struct Version<'a> {
    role: Role,
    column: usize,
    /// By their ids, in the file's order.
    segments: Vec<(&'a str, String)>,
}

pub(super) fn read(document: &mut Document, table: &mut Table<'_>) -> Result<()> {
    while let Some(element) = document.next_start()? {
        if element.name == "doc" {
            push(&document.complete(element)?, table)?;
        }
    }
    Ok(())
}

fn segments(element: &Element) -> Vec<(&str, String)> {
    match &*element.name {
        "seg" => vec![(element.attribute("id").unwrap_or_default(), element.sentence())],
        _ => element.children().flat_map(segments).collect(),
    }
}

fn version<'a>(element: &'a Element, table: &mut Table<'_>) -> Option<Version<'a>> {
    let (role, author) = match &*element.name {
        "src" => (Role::Source, None),
        "ref" => (Role::Reference, element.attribute("translator")),
        "hyp" => (Role::Output, element.attribute("system")),
        _ => return None,
    };
    let name = author.map_or(element.name.clone(), |author| format!("{} {author}", element.name));
    let heading = Heading::stated(&name, role, element.attribute("lang").or(element.attribute("language")));
    Some(Version { role, column: table.column(&heading.name.clone(), || heading), segments: segments(element) })
}

fn push(document: &Element, table: &mut Table<'_>) -> Result<()> {
    let mut versions: Vec<_> = document.children().filter_map(|child| version(child, table)).collect();
    versions.sort_by_key(|version| version.role != Role::Source);
    let Some(first) = versions.first() else { return Ok(()) };
    let mut cells_by_id = HashMap::<_, Vec<_>>::new();
    for version in &versions {
        for (id, text) in version.segments.iter().filter(|(_, text)| !text.is_empty()) {
            cells_by_id.entry(*id).or_default().push((version, text));
        }
    }
    let has_references = versions.iter().any(|version| version.role == Role::Reference);
    let ids: HashSet<_> = first.segments.iter().map(|(id, _)| id).collect();
    let name = document.attribute("id").unwrap_or_default();
    ensure!(ids.len() == first.segments.len(), "the segments of document \"{name}\" need an id each");
    for (id, _) in &first.segments {
        let cells = cells_by_id.remove(id).unwrap_or_default();
        if document.attribute("testsuite").is_some() {
            table.leave_out("of test suites")?;
        } else if has_references && !cells.iter().any(|(version, _)| version.role == Role::Reference) {
            table.leave_out("with no reference")?;
        } else {
            let cells = cells.into_iter().map(|(version, text)| (version.column, text.clone()));
            table.push_record(cells, Some(segment_key(name, id)))?;
        }
    }
    Ok(())
}
