//! Parquet, as the hub stores data sets. A row is read like a JSON object.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Result, anyhow, ensure};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::{Field, Row};
use serde_json::{Map, Value};

use crate::data::corpus::table::{Table, ensure_few_enough};
use crate::data::corpus::text::{LARGEST_FILE, TOO_LARGE};

pub(super) fn read(file: File, table: &mut Table<'_>) -> Result<()> {
    // The library's row reader panics on some damaged pages and on types that it does not know.
    catch_unwind(AssertUnwindSafe(|| read_rows(file, table)))
        .unwrap_or_else(|_| Err(anyhow!("it is damaged, or has a column of a type that cannot be read")))
}

fn read_rows(file: File, table: &mut Table<'_>) -> Result<()> {
    let reader = SerializedFileReader::new(file)?;
    let metadata = reader.metadata();
    let sizes = metadata.row_groups().iter().map(|group| i128::from(group.total_byte_size()));
    ensure!(sizes.sum::<i128>() <= LARGEST_FILE.into(), TOO_LARGE);
    let rows = usize::try_from(metadata.file_metadata().num_rows())?;
    ensure_few_enough(rows.min(table.request.limit.unwrap_or(usize::MAX)))?;
    reader.get_row_iter(None)?.try_for_each(|row| super::json::push_object(&object(&row?), table))
}

fn object(row: &Row) -> Map<String, Value> {
    row.get_column_iter().map(|(name, field)| (name.clone(), value(field))).collect()
}

/// Only texts, marks and whole numbers matter.
fn value(field: &Field) -> Value {
    match field {
        Field::Str(text) => text.as_str().into(),
        Field::Bytes(bytes) => bytes.as_utf8().map_or(Value::Null, Value::from),
        Field::Int(number) => (*number).into(),
        Field::Long(number) => (*number).into(),
        Field::Bool(mark) => (*mark).into(),
        Field::Group(row) => object(row).into(),
        Field::ListInternal(list) => list.elements().iter().map(value).collect(),
        Field::MapInternal(map) => {
            let entry = |(key, field): &(Field, Field)| Some((value(key).as_str()?.to_owned(), value(field)));
            Value::Object(map.entries().iter().filter_map(entry).collect())
        }
        _ => Value::Null,
    }
}
