//! XLIFF: a row for each `trans-unit` of version 1.2, or each `segment` of version 2. Suggested matches are not read.

use anyhow::Result;

use super::{Document, Element};
use crate::common::language::Languages;
use crate::data::corpus::heading::{Heading, Role};
use crate::data::corpus::table::Table;

/// A target in one of these states is a copy of the source, or out of date.
const UNTRANSLATED: [&str; 2] = ["new", "needs-translation"];

pub(super) fn read(root: &Element, document: &mut Document, table: &mut Table<'_>) -> Result<()> {
    let stated = |element: &Element, source, target| Languages {
        source: element.attribute(source).map(str::to_owned),
        target: element.attribute(target).map(str::to_owned),
    };
    let of_root = stated(root, "srcLang", "trgLang");
    let mut languages = of_root.clone();
    while let Some(element) = document.next_start()? {
        match &*element.name {
            "file" => languages = stated(&element, "source-language", "target-language").or(of_root.clone()),
            "trans-unit" | "unit" if element.attribute("translate") == Some("no") => {
                table.leave_out("marked translate=\"no\"")?;
            }
            "trans-unit" => push(&document.complete(element)?, &languages, table)?,
            "unit" => {
                let unit = document.complete(element)?;
                let mut segments = unit.children().filter(|child| child.name == "segment");
                segments.try_for_each(|segment| push(segment, &languages, table))?;
            }
            _ => {}
        }
    }
    Ok(())
}

fn push(unit: &Element, languages: &Languages, table: &mut Table<'_>) -> Result<()> {
    let mut cells = Vec::new();
    for (name, role, language) in
        [("source", Role::Source, &languages.source), ("target", Role::Target, &languages.target)]
    {
        let is_translated =
            |side: &&Element| side.attribute("state").is_none_or(|state| !UNTRANSLATED.contains(&state));
        if let Some(side) = unit.child(name).filter(is_translated) {
            let heading = Heading::stated(name, role, language.as_deref());
            cells.push((table.column(&heading.name.clone(), || heading), side.sentence()));
        }
    }
    table.push_record(cells, None)
}
