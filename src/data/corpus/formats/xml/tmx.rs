//! Translation memories: a row for each unit, and a column for each language.

use anyhow::{Context, Result};

use super::Document;
use crate::data::corpus::heading::{Heading, Role};
use crate::data::corpus::table::Table;

pub(super) fn read(document: &mut Document, table: &mut Table<'_>) -> Result<()> {
    let mut source_language = String::new();
    while let Some(element) = document.next_start()? {
        if element.name == "header" {
            source_language = element.attribute("srclang").unwrap_or_default().to_owned();
        } else if element.name == "tu" {
            let unit = document.complete(element)?;
            let mut cells = Vec::new();
            for variant in unit.children().filter(|child| child.name == "tuv") {
                let language = variant.attribute("lang").context("it has a <tuv> with no language")?;
                let role = if language.eq_ignore_ascii_case(&source_language) { Role::Source } else { Role::Unknown };
                let column = table.column(&language.to_lowercase(), || Heading::stated(language, role, Some(language)));
                cells.extend(variant.child("seg").map(|segment| (column, segment.sentence())));
            }
            // Of two variants in one language, the first counts.
            table.push_record(cells.into_iter().rev(), None)?;
        }
    }
    Ok(())
}
