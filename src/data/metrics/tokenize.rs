//! How BLEU splits text into words. Each way gives the words that sacreBLEU's of that name gives.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::common::language;
use crate::common::wording::is_space;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Tokenize {
    #[serde(rename = "13a")]
    #[value(name = "13a")]
    V13a,
    Intl,
    Zh,
    Char,
    None,
}

/// sacreBLEU means U+20000 to U+2A6D6 by the first of these, but this is what it matches.
const CHINESE: [RangeInclusive<char>; 14] = [
    '\u{2001}'..='\u{2a6d}',
    '\u{2e80}'..='\u{2fdf}',
    '\u{2ff0}'..='\u{303f}',
    '\u{3100}'..='\u{312f}',
    '\u{31a0}'..='\u{31ef}',
    '\u{3200}'..='\u{33ff}',
    '\u{3400}'..='\u{4db5}',
    '\u{4e00}'..='\u{9fbb}',
    '\u{f900}'..='\u{fa2d}',
    '\u{fa30}'..='\u{fa6a}',
    '\u{fa70}'..='\u{fad9}',
    '\u{fe10}'..='\u{fe1f}',
    '\u{fe30}'..='\u{fe4f}',
    '\u{ff00}'..='\u{ffef}',
];

/// Kana, Thai and Lao, Burmese, Khmer.
const UNSPACED: [RangeInclusive<char>; 4] =
    ['\u{3040}'..='\u{30ff}', '\u{e00}'..='\u{eff}', '\u{1000}'..='\u{109f}', '\u{1780}'..='\u{17ff}'];

type Rules = Vec<(Regex, &'static str)>;

fn rules(rules: &[(&str, &'static str)]) -> Rules {
    rules.iter().map(|&(pattern, spaced)| (Regex::new(pattern).expect("the pattern is fixed"), spaced)).collect()
}

static WESTERN: LazyLock<Rules> = LazyLock::new(|| {
    rules(&[
        (r"[ -~&&[^0-9A-Za-z',.\-]]", " $0 "),
        ("([^0-9])([.,])", "$1 $2 "),
        ("([.,])([^0-9])", " $1 $2"),
        ("([0-9])-", "$1 - "),
    ])
});

/// What 13a replaces before it splits, in this order.
const MARKUP: [(&str, &str); 7] =
    [("<skipped>", ""), ("-\n", ""), ("\n", " "), ("&quot;", "\""), ("&amp;", "&"), ("&lt;", "<"), ("&gt;", ">")];

static INTERNATIONAL: LazyLock<Rules> =
    LazyLock::new(|| rules(&[(r"(\P{N})(\p{P})", "$1 $2 "), (r"(\p{P})(\P{N})", " $1 $2"), (r"\p{S}", " $0 ")]));

impl Tokenize {
    /// By the script of the references where that settles it, else by the target language.
    pub fn for_target<'a>(language: Option<&str>, references: impl Iterator<Item = &'a str>) -> Self {
        let [mut letters, mut han, mut unspaced] = [0; 3];
        for letter in references.take(1000).flat_map(str::chars).filter(|c| c.is_alphabetic()) {
            letters += 1;
            han += usize::from(('\u{3400}'..='\u{9fff}').contains(&letter));
            unspaced += usize::from(UNSPACED.iter().any(|script| script.contains(&letter)));
        }
        match language.and_then(language::from_code) {
            Some("zh") => Self::Zh,
            Some("ja" | "th" | "lo" | "my" | "km") => Self::Char,
            _ if 5 * unspaced > letters => Self::Char,
            _ if 3 * han > letters => Self::Zh,
            _ => Self::V13a,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::V13a => "13a",
            Self::Intl => "intl",
            Self::Zh => "zh",
            Self::Char => "char",
            Self::None => "none",
        }
    }

    /// The text with spaces between its words.
    pub(super) fn spaced(self, text: &str) -> String {
        let text = text.trim_end_matches(is_space);
        let apply = |rules: &Rules, text: String| {
            rules.iter().fold(text, |text, (rule, spaced)| rule.replace_all(&text, *spaced).into_owned())
        };
        let is_chinese = |letter| CHINESE.iter().any(|range| range.contains(&letter));
        let without_markup = || MARKUP.iter().fold(format!(" {text} "), |text, (from, to)| text.replace(from, to));
        match self {
            Self::V13a => apply(&WESTERN, without_markup()),
            Self::Intl => apply(&INTERNATIONAL, text.to_owned()),
            Self::Zh => apply(&WESTERN, set_apart(text.trim_start_matches(is_space), is_chinese)),
            Self::Char => set_apart(text, |_| true),
            Self::None => text.to_owned(),
        }
    }
}

fn set_apart(text: &str, is_apart: impl Fn(char) -> bool) -> String {
    let with_gaps = text.chars().map(|letter| (letter, is_apart(letter).then_some(' ')));
    with_gaps.flat_map(|(letter, gap)| [gap, Some(letter), gap]).flatten().collect()
}
