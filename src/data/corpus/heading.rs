//! What a column's name says of it: its role, its language, or both, as in `ref_de` or `sentence_eng_Latn`.

use std::sync::LazyLock;

use regex::Regex;

use crate::common::language;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Role {
    Source,
    Reference,
    /// A reference in a corpus, but a system's output in the data of an evaluation.
    Target,
    /// A reference only where no column has a better claim.
    Translation,
    /// A system's.
    Output,
    /// Sentences of either side.
    Text,
    /// About the sentences: an id, a language, a comment.
    Detail,
    #[default]
    Unknown,
}

/// Of the roles that a name's words have, the first here counts: `source_id` is a detail, `mt_output` an output.
const ROLE_WORDS: [(Role, &str); 7] = [
    (
        Role::Detail,
        "id ids idx uid index key lang language locale lp url uri domain topic genre split score comment comments \
         note notes context author licence license attribution date prompt instruction unnamed",
    ),
    (
        Role::Output,
        "hyp hyps hypo hypothesis hypotheses mt machine sys system pred prediction predictions predicted candidate",
    ),
    (Role::Reference, "ref refs reference references gold human"),
    (Role::Source, "source sources src input inputs"),
    (Role::Target, "target targets tgt trg"),
    (Role::Translation, "translation translations translated output outputs"),
    (Role::Text, "text sentence sentences sent segment seg string txt"),
];

/// `refA_2` has the words `ref`, `A` and `2`.
static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\p{Lu}?\p{Ll}+|\p{L}+|\d+").expect("a valid pattern"));
/// As FLORES and NLLB write languages, many of which have no two-letter code.
static CODE_WITH_SCRIPT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("^[a-z]{3}_[A-Z][a-z]{3}$").expect("a valid pattern"));

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Heading {
    pub name: String,
    pub role: Role,
    /// As it was written.
    pub language: Option<String>,
}

impl Heading {
    /// For formats that state what a column is.
    pub fn stated(name: &str, role: Role, language: Option<&str>) -> Self {
        let name = language.filter(|&code| code != name).map_or(name.to_owned(), |code| format!("{name} {code}"));
        Self { name, role, language: language.map(str::to_owned) }
    }

    pub fn parse(name: &str) -> Self {
        let is_sentence = name.len() > 80 || super::content::ends_like_a_sentence(name);
        let bare = name.trim_matches(['"', '#', ':', ' ']);
        let heading = match bare.rsplit_once('.') {
            _ if is_sentence => Self::default(),
            Some((outer, inner)) => Self::parse(inner).inside(Self::parse(outer)),
            None => Self::parse_words(bare),
        };
        Self { name: name.to_owned(), ..heading }
    }

    fn parse_words(name: &str) -> Self {
        let in_language = |role, code: &str| Self { role, language: Some(code.to_owned()), ..Self::default() };
        let words = words_of(name);
        let has = |list: &str, word: &str| list.split(' ').any(|known| known.eq_ignore_ascii_case(word));
        let role = ROLE_WORDS.iter().find(|(_, list)| words.iter().any(|word| has(list, word)));
        let role = role.map_or(Role::Unknown, |(role, _)| *role);
        // Indonesian is `id` and Maltese is `mt`, so a lone word may be both a role and a language.
        if (role == Role::Unknown || words.len() == 1 && name.len() == 2) && is_language(name) {
            return in_language(role, name);
        }
        // As in `Chinese (Simplified)`.
        let before_brackets = name.split_once(" (").map(|(outside, _)| outside);
        if let Some(outside) = before_brackets.filter(|outside| role == Role::Unknown && is_language(outside)) {
            return in_language(role, outside);
        }
        let is_numbering = |word: &str| word.len() == 1 && role != Role::Unknown || word.parse::<u32>().is_ok();
        let is_role = |word: &str| ROLE_WORDS.iter().any(|(_, list)| has(list, word));
        let rest: Vec<_> = words.into_iter().filter(|word| !is_role(word) && !is_numbering(word)).collect();
        let code = match rest[..] {
            [code, script] if script.len() == 4 && code.len() == 3 => format!("{}_{script}", code.to_lowercase()),
            _ => rest.join(if name.contains(' ') { " " } else { "_" }),
        };
        match role {
            Role::Detail | Role::Output if !name.contains(' ') || rest.len() < 2 => Self { role, ..Self::default() },
            _ if rest.is_empty() => Self { role, ..Self::default() },
            Role::Unknown if rest.len() > 1 => Self::default(),
            _ if is_language(&code) => in_language(role, &code),
            _ => Self::default(),
        }
    }

    /// A nested field, such as `tgt_text.refA` or `translation.en`.
    fn inside(self, outer: Self) -> Self {
        let role = match (outer.role, self.role) {
            (Role::Detail | Role::Output, _) => outer.role,
            (Role::Translation, Role::Unknown) if self.language.is_some() => Role::Unknown,
            // Its key is a system's name.
            (Role::Target | Role::Translation, Role::Unknown) if self.language.is_none() && self.name.len() > 2 => {
                Role::Output
            }
            (Role::Unknown, _) => self.role,
            (_, Role::Unknown | Role::Text) => outer.role,
            _ => self.role,
        };
        Self { role, language: self.language.or(outer.language), ..self }
    }

    pub fn is_known(&self) -> bool {
        self.role != Role::Unknown || self.language.is_some()
    }

    pub fn names_sentences(&self) -> bool {
        self.is_known() && self.role != Role::Detail
    }

    pub fn is_in(&self, language: Option<&str>) -> bool {
        let both = self.language.as_deref().zip(language);
        both.is_some_and(|(own, other)| language::plain_code(own) == language::plain_code(other))
    }

    /// Such as `ref2`, which has a first reference beside it.
    pub fn is_further(&self) -> bool {
        self.name.ends_with(|last| ('2'..='9').contains(&last))
    }
}

pub(super) fn words_of(name: &str) -> Vec<&str> {
    WORD.find_iter(name).map(|word| word.as_str()).collect()
}

fn is_language(text: &str) -> bool {
    language::from_code(text).or_else(|| language::from_name(text)).is_some() || CODE_WITH_SCRIPT.is_match(text)
}
