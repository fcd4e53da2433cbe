//! What a column is to a contrastive set, and the names that say so, as in `wrong2` or `english_target_correct`.

use super::heading::{Heading, Role, words_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Source,
    Correct,
    Wrong,
    Counterfactual,
    Category,
}

/// The source is not here, since it is named as a corpus's is.
const PART_WORDS: [(Part, &str); 4] = [
    (Part::Correct, "correct good"),
    (Part::Wrong, "wrong wrongs incorrect contrastive bad"),
    (Part::Counterfactual, "counterfactual counterfactuals"),
    (Part::Category, "category phenomenon phenomena"),
];

impl Part {
    pub(super) fn named(name: &str) -> Option<Self> {
        let mut words = words_of(name);
        let part_of = |word: &str| {
            let has_word = |list: &str| list.split(' ').any(|known| known.eq_ignore_ascii_case(word));
            PART_WORDS.iter().find(|(_, list)| has_word(list)).map(|(part, _)| *part)
        };
        let (place, part) = words.iter().enumerate().find_map(|(place, word)| Some((place, part_of(word)?)))?;
        words.remove(place);
        // The other words may only number it, or name its side or its language: `wrong_word` is something else.
        let fits = |word: &&str| {
            let heading = Heading::parse(word);
            match heading.role {
                Role::Source => part == Self::Counterfactual,
                Role::Reference | Role::Target | Role::Translation => matches!(part, Self::Correct | Self::Wrong),
                Role::Text => true,
                Role::Detail | Role::Output => false,
                Role::Unknown => heading.language.is_some() || word.len() == 1 || word.parse::<u32>().is_ok(),
            }
        };
        // `is` is also the code of Icelandic.
        let is_question = name.starts_with("is_");
        (words.iter().all(fits) && !is_question && !super::content::ends_like_a_sentence(name)).then_some(part)
    }

    /// As in "sources from column 1".
    pub(super) fn plural(self) -> &'static str {
        match self {
            Self::Source => "sources",
            Self::Correct => "correct translations",
            Self::Wrong => "wrong translations",
            Self::Counterfactual => "counterfactuals",
            Self::Category => "categories",
        }
    }
}

/// Whether these cells are the header of a contrastive set.
pub(super) fn names_a_set(cells: &[String]) -> bool {
    let has = |part| cells.iter().any(|cell| Part::named(cell) == Some(part));
    let has_source = || cells.iter().any(|cell| Heading::parse(cell).role == Role::Source);
    // A list of words may well have a row for "good" and "bad".
    let has_plain_names = || ["correct", "wrong"].iter().all(|name| cells.iter().any(|cell| cell == name));
    cells.len() > 2 && has(Part::Wrong) && (has_source() || has_plain_names())
}
