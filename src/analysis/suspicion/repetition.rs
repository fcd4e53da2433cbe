//! Finds a loop in a translation, by the pairs of neighbouring words that occur again.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use super::Finding;
use crate::engine::text::Tokenized;

/// A longer word is probably a loop itself, as "hahaha…" is, so its tokens count as words.
const LONGEST_WORD: usize = 40;

/// The share of the pairs that have occurred before. The commonest pair is at fault, where it is first repeated.
pub fn find(translation: &Tokenized) -> Finding {
    let mut units = Vec::new();
    for word in translation.shown_words() {
        if word.label.chars().count() > LONGEST_WORD {
            units.extend(translation.tokens[word.tokens].iter().map(|token| token.span.clone()));
        } else {
            units.push(word.span);
        }
    }
    among(&translation.text, &units)
}

fn among(text: &str, units: &[Range<usize>]) -> Finding {
    let mut places = BTreeMap::<_, Vec<Range<usize>>>::new();
    for (first, second) in units.iter().zip(units.iter().skip(1)) {
        let pair = [first, second].map(|unit| text[unit.clone()].to_lowercase());
        places.entry(pair).or_default().push(first.start..second.end);
    }
    let pairs = units.len().saturating_sub(1);
    let repeated = places.values().filter(|places| places.len() > 1);
    let commonest = repeated.min_by_key(|places| (Reverse(places.len()), places[1].start));
    let value = (pairs - places.len()) as f32 / pairs.max(1) as f32;
    Finding { value, at_fault: commonest.map(|places| places[1].clone()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_letters(text: &str) -> Finding {
        among(text, &Vec::from_iter((0..text.len()).map(|start| start..start + 1)))
    }

    #[test]
    fn only_pairs_that_come_again_count() {
        for text in ["", "a", "aa", "abac"] {
            assert_eq!(of_letters(text), Finding { value: 0.0, at_fault: None });
        }
        assert_eq!(of_letters("xAbababy").value, 3.0 / 7.0);
        assert_eq!(of_letters("xAbababy").at_fault, Some(3..5));
    }
}
