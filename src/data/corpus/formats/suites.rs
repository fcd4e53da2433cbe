//! The JSON of ContraPro and of MuCoW's scoring files, whose entries list their wrong translations as `errors`.

use serde_json::{Map, Value, json};

/// The entry with a contrastive set's own fields, if it is in that layout.
pub(super) fn as_contrast(entry: &Map<String, Value>) -> Option<Value> {
    let text = |name: &str| entry.get(name).and_then(Value::as_str);
    let errors = entry.get("errors")?.as_array().filter(|_| !entry.contains_key("wrong"))?;
    let wrong: Vec<_> = errors.iter().filter_map(|error| error.get("contrastive")).collect();
    // Both are what the suite's own script reports by. MuCoW's other grouping, by sense, has thousands of groups.
    let pronouns = text("src pronoun").zip(text("ref pronoun"));
    let pronouns = pronouns.map(|(source, target)| format!("{source}:{target}").to_lowercase());
    let origin = text("origin").filter(|_| entry.contains_key("ambig word"));
    Some(json!({
        "source": text("src segment").or(text("source")).unwrap_or_default(),
        "correct": text("ref segment").or(text("reference")).unwrap_or_default(),
        "wrong": wrong,
        "counterfactual": text("counterfactual"),
        "category": text("category").or(pronouns.as_deref()).or(origin),
    }))
}
