//! The meanings of technical terms. They are read from the manual, so that it and the tooltips cannot disagree.

use std::sync::LazyLock;

use regex::Regex;

pub const CONCEPTS: &str = include_str!("../../docs/concepts.md");

pub struct Term {
    /// The first is the one to show.
    pub names: Vec<&'static str>,
    pub meaning: &'static str,
    in_text: Regex,
}

static TERMS: LazyLock<Vec<Term>> = LazyLock::new(|| {
    let rows = CONCEPTS.lines().skip_while(|line| *line != "| Term | Meaning |").skip(2);
    rows.filter_map(|row| row.strip_prefix("| ")?.strip_suffix(" |")?.split_once(" | ")).map(Term::new).collect()
});

impl Term {
    fn new((names, meaning): (&'static str, &'static str)) -> Self {
        let names: Vec<_> = names.split(", ").map(|name| name.trim_matches('`')).collect();
        let any_name = Vec::from_iter(names.iter().copied().map(regex::escape)).join("|");
        let in_text = Regex::new(&format!(r"(?i-u)(^|[ (,])({any_name})($|[ ),.:;'])")).expect("the names are escaped");
        Self { names, meaning, in_text }
    }
}

/// Those that a label uses. One word alone must be capitalised as in the manual, or it is likely the user's own text.
pub fn in_label(label: &str) -> Vec<&'static Term> {
    let is_used = |term: &&Term| match label.contains(' ') {
        true => term.in_text.is_match(label),
        false => term.names[0] == label,
    };
    TERMS.iter().filter(is_used).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_names_its_terms_and_a_word_of_a_sentence_does_not() {
        let names = |label| Vec::from_iter(in_label(label).iter().map(|term| term.names[0]));
        assert_eq!(names("Change in log-probability when toggled"), ["Toggled", "Log-probability"]);
        assert_eq!(names("Encoder layer"), ["Layer", "Encoder"]);
        assert_eq!(names("</s>"), ["</s>"]);
        assert!(names("head").is_empty() && names("Straight ahead").is_empty());
    }
}
