//! Languages, known by their two-letter ISO 639-1 codes.

use isolang::Language;
use serde::{Deserialize, Serialize};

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

/// A tag such as `__fi__` or `>>fra<<` without its marks.
pub fn bare(tag: &str) -> &str {
    tag.trim().trim_matches(['_', '<', '>'])
}

/// For a menu: `Finnish (fin_Latn)`.
pub fn described(tag: &str) -> String {
    let base = bare(tag).split('_').next().unwrap_or_default();
    Language::from_639_1(base)
        .or_else(|| Language::from_639_3(base))
        .map_or(bare(tag).to_owned(), |language| format!("{} ({})", language.to_name(), bare(tag)))
}

/// From a code such as `zh`, `ZHO`, `zh-CN` or `deu_Latn`.
pub fn from_code(code: &str) -> Option<&'static str> {
    let code = bare(code).to_ascii_lowercase();
    let (base, variant) = code.split_once(['-', '_']).unwrap_or((&code, ""));
    if variant.len() > 7 || !variant.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
        return None;
    }
    match base {
        // Tatoeba and Opus-MT call Chinese Mandarin.
        "cmn" => Some("zh"),
        _ => Language::from_639_1(base).or_else(|| Language::from_639_3(base))?.to_639_1(),
    }
}

/// The two-letter code of a language that has one, however it was written.
pub fn plain_code(text: &str) -> String {
    from_code(text).or_else(|| from_name(text)).map_or_else(|| bare(text).to_lowercase(), str::to_owned)
}

/// From an English name such as `German`, in any case.
pub fn from_name(name: &str) -> Option<&'static str> {
    let is_named =
        |language: &Language| language.to_639_1().is_some() && language.to_name().eq_ignore_ascii_case(name.trim());
    isolang::languages().find(is_named)?.to_639_1()
}
