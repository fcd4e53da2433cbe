//! JSON objects, one a line or in a list. Their text fields are the columns, nested ones and lists too.

use std::fmt;

use anyhow::{Context, Result, anyhow};
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::suites;
use crate::data::corpus::heading::{Heading, Role};
use crate::data::corpus::part::Part;
use crate::data::corpus::table::{Table, Wanted};
use crate::data::corpus::text::Text;

type Object = Map<String, Value>;

pub(super) fn starts(text: &str) -> bool {
    text.lines().find(|line| !line.trim().is_empty()).is_some_and(|line| serde_json::from_str::<Object>(line).is_ok())
}

pub(super) fn read(text: Text, table: &mut Table<'_>) -> Result<()> {
    let mut json = serde_json::Deserializer::from_reader(text.stream);
    let mut entries = Entries { table, count: 0, stop: None };
    while has_more(json.end())? {
        let value = json.deserialize_any(&mut entries);
        if let Some(stop) = entries.stop {
            return Err(stop);
        }
        let Some(object) = value.map_err(not_json)? else { continue };
        let is_whole_file = entries.count == 0 && !has_more(json.end())?;
        let is_one_row = as_contrast(&object, entries.table).is_some();
        match rows_inside(&object).filter(|_| is_whole_file && !is_one_row) {
            Some(rows) => rows.iter().try_for_each(|row| entries.push(row))?,
            None => entries.push(&Value::Object(object))?,
        }
    }
    Ok(())
}

fn has_more(end: serde_json::Result<()>) -> Result<bool> {
    match end {
        Err(error) if error.is_io() => Err(error.into()),
        end => Ok(end.is_err()),
    }
}

fn not_json(error: serde_json::Error) -> anyhow::Error {
    if error.is_io() { error.into() } else { anyhow!("it is not JSON: {error}") }
}

/// The rows of `{"data": [...]}`, or of an object of columns, which is what pandas writes by default.
fn rows_inside(object: &Object) -> Option<Vec<Value>> {
    let lists = object.values().filter_map(Value::as_array);
    if let [rows] = lists.filter(|list| list.first().is_some_and(Value::is_object)).collect::<Vec<_>>()[..] {
        return Some(rows.clone());
    }
    let mut rows = Vec::new();
    for (name, column) in object {
        let cells: Vec<_> = match column {
            Value::Array(cells) => cells.iter().collect(),
            Value::Object(cells) if cells.keys().all(|key| key.parse::<u64>().is_ok()) => cells.values().collect(),
            _ => return None,
        };
        rows.resize(rows.len().max(cells.len()), Value::Object(Object::new()));
        rows.iter_mut().zip(cells).for_each(|(row, cell)| row[name] = cell.clone());
    }
    Some(rows)
}

/// Takes a list an entry at a time, so that it is never in memory whole. A lone object is handed back.
struct Entries<'t, 'a> {
    table: &'t mut Table<'a>,
    count: usize,
    /// What the table said, which serde cannot pass on.
    stop: Option<anyhow::Error>,
}

impl Entries<'_, '_> {
    fn push(&mut self, entry: &Value) -> Result<()> {
        self.count += 1;
        let object =
            entry.as_object().with_context(|| format!("its entry {} is not an object of texts", self.count))?;
        push_object(object, self.table)
    }
}

impl<'de> Visitor<'de> for &mut Entries<'_, '_> {
    type Value = Option<Object>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object of texts, or a list of them")
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<Self::Value, A::Error> {
        Object::deserialize(MapAccessDeserializer::new(fields)).map(Some)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        while let Some(entry) = list.next_element()? {
            if let Err(stop) = self.push(&entry) {
                self.stop = Some(stop);
                return Err(de::Error::custom("stopped"));
            }
        }
        Ok(None)
    }
}

fn as_contrast(object: &Object, table: &Table<'_>) -> Option<Value> {
    if table.request.wanted == Wanted::Contrasts { suites::as_contrast(object) } else { None }
}

pub(super) fn push_object(object: &Object, table: &mut Table<'_>) -> Result<()> {
    let contrast = as_contrast(object, table);
    let object = contrast.as_ref().and_then(Value::as_object).unwrap_or(object);
    // WMT24++ marks its canary and its broken sources so.
    if object.get("is_bad_source").is_some_and(|mark| *mark == true || *mark == "true") {
        return table.leave_out("marked is_bad_source");
    }
    let translation = object.get("translation").and_then(Value::as_object);
    let by_language = translation.and_then(by_language);
    let fields = by_language.as_ref().or(translation).unwrap_or(object);
    let is_id = |name: &str| ["id", "idx", "uid"].contains(&name) && fields.len() > 2 && translation.is_none();
    // Plain fields come first, so that nested ones do not change their numbers.
    let (plain, nested): (Vec<_>, Vec<_>) = fields.iter().partition(|(_, value)| value.is_string());
    let mut cells = Vec::new();
    for (name, value) in plain.into_iter().chain(nested).filter(|(name, _)| !is_id(name)) {
        collect_texts(name, value, table, &mut cells);
    }
    table.push_record(cells, None)
}

/// The hub's other layout: `{"language": ["de", "en"], "translation": ["Ja", "Yes"]}`.
fn by_language(translation: &Object) -> Option<Object> {
    let languages = translation.get("language")?.as_array()?.iter().filter_map(Value::as_str);
    let texts = translation.get("translation")?.as_array()?;
    Some(languages.map(str::to_owned).zip(texts.iter().cloned()).collect())
}

/// The one field that may be a number.
fn is_category(name: &str, table: &Table<'_>) -> bool {
    table.request.wanted == Wanted::Contrasts && Part::named(name) == Some(Part::Category)
}

fn collect_texts(name: &str, value: &Value, table: &mut Table<'_>, cells: &mut Vec<(usize, String)>) {
    match value {
        Value::String(text) => cells.push((table.column(name, || Heading::parse(name)), text.clone())),
        Value::Number(number) if is_category(name, table) => {
            collect_texts(name, &number.to_string().into(), table, cells);
        }
        Value::Object(fields) => {
            fields.iter().for_each(|(inner, value)| collect_texts(&format!("{name}.{inner}"), value, table, cells));
        }
        Value::Array(items) => {
            for (text, number) in items.iter().filter_map(Value::as_str).zip(1..) {
                let item = format!("{name} {number}");
                // A list of another name holds such things as tokens or tags.
                let heading = || match Heading::parse(name) {
                    list if list.is_known() => Heading { name: item.clone(), ..list },
                    _ => Heading::stated(&item, Role::Detail, None),
                };
                cells.push((table.column(&item, heading), text.to_owned()));
            }
        }
        _ => {}
    }
}
