//! Languages as people, files and models write them: ISO 639 codes, BCP 47 codes, English names and models' tags.

mod matching;

use std::collections::HashMap;
use std::sync::LazyLock;

use isolang::Language;
use serde::{Deserialize, Serialize};

pub use matching::{closest, is_same_language, is_same_script, is_single_language};

/// Everyday names that ISO 639 spells otherwise or lacks.
const USUAL_NAMES: [(&str, &str); 12] = [
    ("Cantonese", "yue"),
    ("Farsi", "fa"),
    ("Greek", "el"),
    ("Haitian Creole", "ht"),
    ("Kyrgyz", "ky"),
    ("Mandarin", "zh"),
    ("Pashto", "ps"),
    ("Punjabi", "pa"),
    ("Simplified Chinese", "zh-Hans"),
    ("Slovene", "sl"),
    ("Traditional Chinese", "zh-Hant"),
    ("Uyghur", "ug"),
];

/// Language codes, where they are known.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Languages {
    pub source: Option<String>,
    pub target: Option<String>,
}

impl Languages {
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        Self { source: self.source.or(other.source), target: self.target.or(other.target) }
    }
}

/// A tag such as `__fi__`, `>>fra<<` or `<2de>` without its marks.
pub fn bare(tag: &str) -> &str {
    let tag = tag.trim();
    tag.strip_prefix("<2").unwrap_or(tag).trim_matches(['_', '<', '>'])
}

/// For a menu or a message: `Finnish (fin_Latn)`.
pub fn described(tag: &str) -> String {
    let code = bare(tag);
    match by_iso_code(first_subtag(code)) {
        Some(language) => format!("{} ({code})", language.to_name()),
        None => code.to_owned(),
    }
}

/// What a prompt calls a language. Text with a capital that is no code, such as `Swiss Standard German`, is a name.
pub fn english_name(code: &str) -> Option<String> {
    let Some(language) = by_iso_code(from_code(code).unwrap_or(first_subtag(code))) else {
        return code.starts_with(char::is_uppercase).then(|| code.to_owned());
    };
    let name = match language.to_639_1().unwrap_or(language.to_639_3()) {
        "zh" if code == "zh-Hans" => "Simplified Chinese",
        "zh" if !is_same_script(code, "zh") => "Traditional Chinese",
        "el" => "Greek",
        "yue" => "Cantonese",
        _ => language.to_name(),
    };
    // ISO 639 adds remarks, as in `Swahili (macrolanguage)`.
    name.split(" (").next().map(str::to_owned)
}

/// For a menu: the names and codes of the languages that have two-letter codes, in the order of the names.
pub fn well_known() -> Vec<(String, &'static str)> {
    let codes = isolang::languages().filter_map(|language| language.to_639_1()).chain(["zh-Hant"]);
    let mut named: Vec<_> = codes.filter_map(|code| Some((english_name(code)?, code))).collect();
    named.sort();
    named
}

/// The two-letter code for one such as `zh`, `ZHO`, `zh-CN` or `arb_Arab`.
///
/// Withdrawn codes, such as `in`, and Logudorese's `src` do not count, since they are more often the names of columns.
pub fn from_code(code: &str) -> Option<&'static str> {
    let code = bare(code).to_ascii_lowercase();
    let (base, variant) = code.split_once(['-', '_']).unwrap_or((&code, ""));
    if base == "src" || variant.len() > 7 || !variant.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
        return None;
    }
    let of_macrolanguage = || by_iso_code(matching::macrolanguage(base)?.as_str())?.to_639_1();
    by_iso_code(base)?.to_639_1().or_else(of_macrolanguage)
}

/// The two-letter code for an English name such as `German`, in any case.
pub fn from_name(name: &str) -> Option<&'static str> {
    // A language with no such code may have a name that is an ordinary word.
    let code = first_subtag(code_of_name(name)?);
    (code.len() == 2).then_some(code)
}

/// The two-letter code of a language that has one, however it was written.
pub fn plain_code(text: &str) -> String {
    from_code(text).or_else(|| from_name(text)).map_or_else(|| bare(text).to_lowercase(), str::to_owned)
}

/// The code for an English name. Any other text stays as it is.
pub fn as_code(text: &str) -> &str {
    // Some short names, such as Ga and En, are the codes of other languages.
    if by_iso_code(first_subtag(text)).is_some() { text } else { code_of_name(text).unwrap_or(text) }
}

fn code_of_name(name: &str) -> Option<&'static str> {
    /// The window asks for a model's languages after every change, which must not search thousands of names.
    static CODES: LazyLock<HashMap<String, &str>> = LazyLock::new(|| {
        // The last of a name wins. Swahili names both `sw` and its member `swh`.
        let mut languages = Vec::from_iter(isolang::languages());
        languages.sort_by_key(|language| language.to_639_1().is_none());
        let code = |language: &Language| language.to_639_1().unwrap_or(language.to_639_3());
        let named = languages.iter().rev().map(|language| (language.to_name(), code(language)));
        named.chain(USUAL_NAMES).map(|(name, code)| (name.to_ascii_lowercase(), code)).collect()
    });
    let name = Some(name.trim()).filter(|name| !name.is_empty())?;
    CODES.get(&name.to_ascii_lowercase()).copied()
}

fn first_subtag(code: &str) -> &str {
    code.split(['-', '_']).next().unwrap_or_default()
}

fn by_iso_code(code: &str) -> Option<Language> {
    let code = code.to_ascii_lowercase();
    Language::from_639_1(&code).or_else(|| Language::from_639_3(&code))
}
