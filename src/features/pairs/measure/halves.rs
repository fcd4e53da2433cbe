//! Divides a set into the half that a search sees and the half that it is judged on.
//!
//! Rows that share a sentence are nearly the same evidence: those with one source, and mirror rows, where the source of
//! one is the counterfactual of the other, or the same translations change places. They form a family, and a family
//! stays on one side.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::analysis::run_context::shuffled;
use crate::data::contrastive::ContrastiveRow;

const SEED: u64 = 2024;

/// What makes two rows one family.
#[derive(PartialEq, Eq, Hash)]
enum Shared<'a> {
    Source(&'a str),
    Translations(BTreeSet<&'a str>),
}

/// Each half is in the set's order. The second is empty if `rows` are all one family.
pub fn halves(set: &[ContrastiveRow], rows: &[usize]) -> [Vec<usize>; 2] {
    let mut families = shuffled(families(set, rows), SEED);
    // The large ones go first, so that the small ones can even the halves out.
    families.sort_by_key(|family| std::cmp::Reverse(family.len()));
    let mut halves = [Vec::new(), Vec::new()];
    for family in families {
        let smaller = usize::from(halves[1].len() < halves[0].len());
        halves[smaller].extend(family);
    }
    halves.iter_mut().for_each(|half| half.sort_unstable());
    halves
}

fn families(set: &[ContrastiveRow], rows: &[usize]) -> Vec<Vec<usize>> {
    // Each row points to an earlier one of its family, and the family's first to itself.
    let mut earlier = Vec::from_iter(0..set.len());
    let mut first_with = HashMap::new();
    for (row, ContrastiveRow { source, counterfactual, correct, wrong, .. }) in set.iter().enumerate() {
        let sources = [source].into_iter().chain(counterfactual).map(|source| Shared::Source(source));
        let translations = wrong.iter().chain([correct]).map(String::as_str).collect();
        for shared in sources.chain([Shared::Translations(translations)]) {
            let other = *first_with.entry(shared).or_insert(row);
            let [own, others] = [row, other].map(|row| first_of_family(&earlier, row));
            earlier[own.max(others)] = own.min(others);
        }
    }
    let mut families = BTreeMap::<_, Vec<_>>::new();
    for &row in rows {
        families.entry(first_of_family(&earlier, row)).or_default().push(row);
    }
    families.into_values().collect()
}

fn first_of_family(earlier: &[usize], mut row: usize) -> usize {
    while earlier[row] != row {
        row = earlier[row];
    }
    row
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_that_share_a_sentence_are_one_family_even_through_others() {
        let sentences = [("a", "b"), ("c", "d"), ("b", "a"), ("e", ""), ("e", ""), ("f", "g"), ("d", "f"), ("h", "")];
        let set = sentences.map(|(source, other)| ContrastiveRow {
            source: source.to_owned(),
            correct: source.to_uppercase(),
            counterfactual: (!other.is_empty()).then(|| other.to_owned()),
            ..ContrastiveRow::default()
        });
        let rows = Vec::from_iter(0..set.len());
        assert_eq!(families(&set, &rows), [vec![0, 2], vec![1, 5, 6], vec![3, 4], vec![7]]);
        assert_eq!(halves(&set, &rows), [[1, 5, 6, 7], [0, 2, 3, 4]]);
    }

    #[test]
    fn rows_whose_translations_change_places_are_one_family() {
        let set = [("a", "x", "y"), ("b", "x", "z"), ("c", "y", "x")].map(|(source, correct, wrong)| ContrastiveRow {
            source: source.to_owned(),
            correct: correct.to_owned(),
            wrong: vec![wrong.to_owned()],
            ..ContrastiveRow::default()
        });
        assert_eq!(families(&set, &[0, 1, 2]), [vec![0, 2], vec![1]]);
    }
}
