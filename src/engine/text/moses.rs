//! Moses' tokenisation as FSMT models use it, and its reverse.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use anyhow::{Context, Result};
use regex::{Captures, Regex};

pub(super) const WORD_END: &str = "</w>";
const PREFIXES: &str = include_str!("../../../assets/moses-prefixes.json");
const ESCAPES: [(&str, &str); 8] = [
    ("&", "&amp;"),
    ("|", "&#124;"),
    ("<", "&lt;"),
    (">", "&gt;"),
    ("'", "&apos;"),
    ("\"", "&quot;"),
    ("[", "&#91;"),
    ("]", "&#93;"),
];
const WIDE: &str = "，、”“∶：？《》）！（；」「０１２３４５６７８９～’━〈〉【】％";
const NARROW: &str = ",,\"\"::?\"\")!(;\"\"0123456789~'-<>[]%";
/// Stands for each dot of an ellipsis while single dots are split off. Control characters are gone by then.
const DOT: &str = "\u{1}";

/// Patterns and their replacements, applied in order.
type Rules = Vec<(Regex, &'static str)>;

pub(super) struct Moses {
    language: String,
    normalisation: Rules,
    splitting: Rules,
    ellipsis: Regex,
    currency: Regex,
    abbreviations: HashSet<String>,
    before_numbers: HashSet<String>,
}

fn normalisation(language: &str) -> Vec<(&'static str, &'static str)> {
    let mut rules = vec![
        (r"[。．]\s*", ". "),
        ("…", "..."),
        ("\r", ""),
        (r"\(", " ("),
        (r"\)", ") "),
        (" +", " "),
        (r"\) ([.!:?;,])", ")$1"),
        (r"\( ", "("),
        (r" \)", ")"),
        (r"(\d) %", "$1%"),
        (" ([:;])", "$1"),
        ("`", "'"),
        ("''", " \" "),
        ("„", "\""),
        ("–", "-"),
        ("—", " - "),
        (" +", " "),
        ("[´‘‚]", "'"),
        ("''", "\""),
        ("\u{a0}«\u{a0}|«\u{a0}?", "\""),
        ("\u{a0}»\u{a0}|\u{a0}?»", "\""),
        ("\u{a0}([%:?!;])", "$1"),
        ("(nº|,)\u{a0}", "$1 "),
        ("\u{a0}(ºC|cm)", " $1"),
        (" +", " "),
    ];
    rules.extend_from_slice(match language {
        "en" => &[("\"([,.]+)", "$1\"")],
        "de" | "es" | "fr" => &[(",\"", "\","), (r#"(\.+)"(\s*[^<])"#, "\"$1$2")],
        _ => &[],
    });
    rules.push(("(\\d)\u{a0}(\\d)", if ["de", "es", "cs", "fr"].contains(&language) { "$1,$2" } else { "$1.$2" }));
    // With no looking ahead, the rule for hyphens has to run twice.
    let hyphen = (r"([\p{Alphabetic}\d])-([\p{Alphabetic}\d])", "$1 @-@ $2");
    rules.extend([
        (r"\p{C}", ""),
        (r"\s+", " "),
        ("^ | $", ""),
        (r"[^\p{Alphabetic}\d\s.'`,\-]", " $0 "),
        hyphen,
        hyphen,
    ]);
    rules
}

fn splitting(language: &str) -> Vec<(&'static str, &'static str)> {
    let mut rules = vec![(r"(\PN),", "$1 , "), (r",(\PN)", " , $1"), (r"(\pN),$", "$1 , ")];
    let alone = (r"(\PL)'(\PL)", "$1 ' $2");
    let after_word = (r"(\pL)'(\PL)", "$1 ' $2");
    rules.extend(match language {
        "en" => vec![
            alone,
            (r"([^\pL\pN])'(\pL)", "$1 ' $2"),
            after_word,
            (r"(\pL)'(\pL)", "$1 '$2"),
            (r"(\pN)'s", "$1 's"),
        ],
        "fr" | "it" => vec![alone, (r"(\PL)'(\pL)", "$1 ' $2"), after_word, (r"(\pL)'(\pL)", "$1' $2")],
        _ => vec![("'", " ' ")],
    });
    rules
}

impl Moses {
    pub fn new(language: &str) -> Result<Self> {
        let compile = |rules: Vec<(&str, &'static str)>| {
            rules.into_iter().map(|(pattern, to)| Ok((Regex::new(pattern)?, to))).collect::<Result<_>>()
        };
        let mut prefixes: HashMap<String, [String; 2]> = serde_json::from_str(PREFIXES)?;
        let lacking = || format!("Headscope lacks Moses' rules for the language {language}");
        let lists = prefixes.remove(language).with_context(lacking)?;
        let [abbreviations, before_numbers] = lists.map(|list| list.split_whitespace().map(str::to_owned).collect());
        Ok(Self {
            language: language.to_owned(),
            normalisation: compile(normalisation(language))?,
            splitting: compile(splitting(language))?,
            ellipsis: Regex::new(r"\.{2,}")?,
            currency: Regex::new(r"^[\p{Sc}(\[{¿¡]+$")?,
            abbreviations,
            before_numbers,
        })
    }

    pub fn words(&self, text: &str) -> Vec<String> {
        let narrowed = |c: char| WIDE.chars().zip(NARROW.chars()).find_map(|(wide, to)| (wide == c).then_some(to));
        let text = apply(&self.normalisation, text.chars().map(|c| narrowed(c).unwrap_or(c)).collect());
        let text = self.ellipsis.replace_all(&text, |dots: &Captures<'_>| format!(" {} ", DOT.repeat(dots[0].len())));
        let text = apply(&self.splitting, text.into_owned());
        let words: Vec<_> = text.split_whitespace().collect();
        let parted = words.iter().enumerate().map(|(place, &word)| {
            let next = words.get(place + 1).and_then(|next| next.chars().next());
            match word.strip_suffix('.') {
                Some(stem) if !stem.is_empty() && !self.keeps_dot(stem, next) => format!("{stem} ."),
                _ => word.to_owned(),
            }
        });
        let text = parted.collect::<Vec<_>>().join(" ");
        let text = text.strip_suffix(".'").map_or(text.clone(), |before| format!("{before} . '")).replace(DOT, ".");
        let text = ESCAPES.iter().fold(text, |text, (plain, escaped)| text.replace(plain, escaped));
        text.split_whitespace().map(str::to_owned).collect()
    }

    fn keeps_dot(&self, stem: &str, next: Option<char>) -> bool {
        let goes_on = |next: char| next.is_lowercase() || (next.is_ascii_digit() && self.before_numbers.contains(stem));
        let is_acronym = stem.contains('.') && stem.contains(char::is_alphabetic);
        is_acronym || self.abbreviations.contains(stem) || next.is_some_and(goes_on)
    }

    /// From words with spaces between them.
    pub fn text(&self, spaced: &str) -> String {
        let plain = unescaped(&format!(" {spaced} ").replace(" @-@ ", "-"));
        let words: Vec<_> = plain.split_whitespace().collect();
        let is_english = self.language == "en";
        let elides = ["fr", "it"].contains(&&*self.language);
        let starts_with_letter = |word: &str| word.starts_with(char::is_alphabetic);
        let mut text = String::new();
        let mut open_quotes = HashSet::new();
        let mut is_glued = true;
        for (place, &word) in words.iter().enumerate() {
            let is_all = |marks: &str| word.chars().all(|c| marks.contains(c));
            let is_elision = word.strip_suffix('\'').is_some_and(|stem| stem.ends_with(char::is_alphabetic));
            let (joins_last, joins_next) = if self.currency.is_match(word) {
                (false, true)
            } else if is_all(",.?!:;\\%}])") {
                (!(self.language == "fr" && word.len() == 1 && is_all("?!:;\\%")), false)
            } else if is_english && place > 0 && word.strip_prefix('\'').is_some_and(starts_with_letter) {
                (true, false)
            } else if elides && is_elision && words.get(place + 1).copied().is_some_and(starts_with_letter) {
                (false, true)
            } else if is_all("'\"„“`") {
                let kind = if is_all("„“") { "\"" } else { word };
                let closes = open_quotes.remove(kind)
                    || (is_english && word == "'" && place > 0 && words[place - 1].ends_with('s'));
                open_quotes.extend((!closes).then_some(kind));
                (closes, !closes)
            } else {
                (false, false)
            };
            text += if is_glued || joins_last { "" } else { " " };
            text += word;
            is_glued = joins_next;
        }
        text
    }
}

fn apply(rules: &Rules, text: String) -> String {
    rules.iter().fold(text, |text, (rule, to)| rule.replace_all(&text, *to).into_owned())
}

fn unescaped(text: &str) -> String {
    ESCAPES.iter().rev().fold(text.to_owned(), |text, (plain, escaped)| text.replace(escaped, plain))
}

/// Where each piece lies in `text`. Moses rewrites punctuation, so any mark may stand for another.
pub(super) fn align(pieces: &[&str], text: &str) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    let mut at = 0;
    for word in pieces.split_inclusive(|piece| piece.ends_with(WORD_END)) {
        let mut spelled = String::new();
        let mut placed = 0;
        for (number, piece) in word.iter().enumerate() {
            spelled += piece.trim_end_matches(WORD_END);
            let mut shown = unescaped(&spelled).replace("@-@", "-");
            // An escape that is cut between pieces is placed when it is whole.
            if number + 1 < word.len() {
                shown.truncate(shown.rfind(['&', '@']).unwrap_or(shown.len()));
            }
            at = text.len() - text[at..].trim_start().len();
            let start = at;
            for wanted in shown.chars().skip(placed) {
                let mut ahead = text[at..].char_indices().take(3);
                let found = if wanted.is_alphanumeric() {
                    ahead.find(|(_, next)| next.is_alphanumeric())
                } else {
                    ahead.next().filter(|(_, next)| !next.is_alphanumeric() && !next.is_whitespace())
                };
                at += found.map_or(0, |(offset, next)| offset + next.len_utf8());
                placed += 1;
            }
            spans.push(start..at);
        }
    }
    spans
}
