//! Plain words for the codes of Penn's tags and phrases, and of Universal Dependencies.

/// The codes, a name for the words that have one, and an example or a reminder.
type Entry = (&'static str, &'static str, &'static str);

const TAGS: &[Entry] = &[
    ("N", "nouns", "such as “letter” or “Anna”"),
    ("V", "verbs", "such as “wrote” or “is”"),
    ("ADJ JJ", "adjectives", "such as “long”"),
    ("ADV RB", "adverbs", "such as “often”"),
    ("IN", "prepositions", "such as “of”, and words such as “because”"),
    ("DT DET", "determiners", "such as “the” or “this”"),
    ("NOUN", "common nouns", "such as “letter”"),
    ("NN", "singular nouns", "such as “letter”"),
    ("NNS", "plural nouns", "such as “letters”"),
    ("PROPN NNP", "names", "such as “Anna”"),
    ("NNPS", "plural names", "such as “the Alps”"),
    ("VERB", "main verbs", "such as “wrote”"),
    ("AUX", "helping verbs", "such as “has” in “has written”"),
    ("VB", "verbs in their base form", "such as “write”"),
    ("VBD", "verbs in the past tense", "such as “wrote”"),
    ("VBG", "verbs in -ing", "such as “writing”"),
    ("VBN", "past participles", "such as “written”"),
    ("VBP", "verbs in the present tense", "such as “write” in “they write”"),
    ("VBZ", "present-tense verbs in -s", "such as “writes”"),
    ("MD", "modal verbs", "such as “can”"),
    ("JJR", "comparative adjectives", "such as “longer”"),
    ("JJS", "superlative adjectives", "such as “longest”"),
    ("RBR", "comparative adverbs", "such as “sooner”"),
    ("RBS", "superlative adverbs", "such as “most”"),
    ("ADP", "prepositions and postpositions", "such as “of” or “ago”"),
    ("TO", "uses of “to”", "as in “to write”"),
    ("PRON", "pronouns", "such as “she” or “who”"),
    ("PRP", "personal pronouns", "such as “she”"),
    ("PRP$", "possessive pronouns", "such as “her” in “her mother”"),
    ("POS", "possessive endings", "as in “Anna's”"),
    ("WP WP$", "question pronouns", "such as “who”"),
    ("WDT", "question determiners", "such as “which”"),
    ("WRB", "question adverbs", "such as “where”"),
    ("PDT", "words before a determiner", "such as “all” in “all the time”"),
    ("EX", "uses of “there”", "as in “there is”"),
    ("CC CCONJ", "joining words", "such as “and”"),
    ("SCONJ", "words that begin a clause", "such as “because”"),
    ("CD NUM", "numbers", "such as “three”"),
    ("RP PART", "particles", "such as “up” in “give up”"),
    ("UH INTJ", "exclamations", "such as “oh”"),
    ("PUNCT", "punctuation marks", "such as a comma"),
    (".", "marks that end a sentence", "such as a full stop"),
    (",", "commas", "the mark “,”"),
    ("SYM", "symbols", "such as “%”"),
    ("X FW", "other words", "such as foreign ones"),
];

const RELATIONS: &[Entry] = &[
    ("root", "main words", "the one that the rest of the sentence hangs on, such as “wrote” in “she wrote a letter”"),
    ("nsubj", "subjects", "such as “she” in “she wrote”"),
    ("obj", "objects", "such as “letter” in “wrote a letter”"),
    ("iobj", "indirect objects", "such as “him” in “gave him a letter”"),
    ("advmod", "adverb links", "such as that of “often” to “writes”"),
    ("det", "determiner links", "such as that of “a” to “letter”"),
    ("amod", "adjective links", "such as that of “long” to “letter”"),
    ("nmod", "noun-to-noun links", "such as that of “house” to “door” in “the door of the house”"),
    ("nmod:poss", "owners", "such as “her” in “her mother”"),
    ("compound", "compounds", "such as “phone” in “phone book”"),
    ("obl", "nouns that add to a verb", "such as “mother” in “wrote to her mother”"),
    ("case", "preposition links", "such as that of “to” to “mother”"),
    ("aux", "helping-verb links", "such as that of “has” to “written”"),
    ("cop", "linking verbs", "such as “is” in “it is long”"),
    ("mark", "words that begin a clause", "such as “that” in “said that he left”"),
    ("cc", "joining words", "such as “and”"),
    ("conj", "joined words", "such as “dogs” in “cats and dogs”"),
    ("nummod", "number links", "such as that of “three” to “letters”"),
    ("appos", "second names", "such as “Anna” in “my sister, Anna”"),
    ("acl", "clauses that describe a noun", "such as “that she wrote” in “the letter that she wrote”"),
    ("advcl", "clauses of time or reason", "such as “when it rained”"),
    ("ccomp", "clauses as objects", "such as “he left” in “she said he left”"),
    ("xcomp", "verbs that complete a verb", "such as “write” in “wants to write”"),
    ("csubj", "clauses as subjects", "such as “what she said” in “what she said is true”"),
    ("expl", "empty subjects", "such as “there” in “there is”"),
    ("fixed", "parts of fixed phrases", "such as “of” in “because of”"),
    ("flat", "parts of names", "such as “Smith” in “Anna Smith”"),
    ("parataxis", "clauses set side by side", "such as “I think” in “it is late, I think”"),
    ("discourse", "fillers", "such as “well”"),
    ("vocative", "people who are spoken to", "such as “Anna” in “come here, Anna”"),
    ("punct", "punctuation links", "such as that of a full stop to the verb"),
    ("dep", "unnamed links", "those that the annotator could not name"),
];

/// Those of Zhou et al. Any other path is spelt out from its parts.
const PATHS: &[Entry] = &[
    ("NP-NP-NN", "nouns in nested phrases", "such as “door” in “the door of the house”"),
    ("NP-PP-IN", "prepositions after nouns", "such as “of” in “the door of the house”"),
    ("PP-NP-NN", "nouns after prepositions", "such as “house” in “of the house”"),
    ("NP-NP-DT", "determiners in nested phrases", "such as the first “the” in “the door of the house”"),
    ("VP-PP-IN", "prepositions after verbs", "such as “in” in “lives in Oslo”"),
];

const PHRASES: &[(&str, &str)] = &[
    ("ROOT", "the whole sentence"),
    ("S", "a clause"),
    ("SBAR", "a dependent clause"),
    ("SQ SBARQ", "a question"),
    ("SINV", "a clause with its verb first"),
    ("NP", "a noun phrase"),
    ("VP", "a verb phrase"),
    ("PP", "a phrase with a preposition"),
    ("ADJP", "an adjective phrase"),
    ("ADVP", "an adverb phrase"),
    ("WHNP WHADVP WHADJP WHPP", "a phrase with a question word"),
    ("PRT", "a verb's particle"),
    ("QP", "a phrase of amount"),
    ("FRAG", "a fragment"),
];

/// The values of a word's features, which are also the labels of probes.
const FORMS: &[(&str, &str)] = &[
    ("Nom", "nominative"),
    ("Gen", "genitive"),
    ("Par", "partitive"),
    ("Acc", "accusative"),
    ("Dat", "dative"),
    ("Ine", "inessive (in)"),
    ("Ela", "elative (out of)"),
    ("Ill", "illative (into)"),
    ("Ade", "adessive (on)"),
    ("Abl", "ablative (off)"),
    ("All", "allative (onto)"),
    ("Ess", "essive (as)"),
    ("Tra", "translative (becoming)"),
    ("Sing", "singular"),
    ("Plur", "plural"),
    ("Sing0", "singular with no person"),
    ("Sing1", "first person singular"),
    ("Sing2", "second person singular"),
    ("Sing3", "third person singular"),
    ("Plur1", "first person plural"),
    ("Plur2", "second person plural"),
    ("Plur3", "third person plural"),
    ("Act", "active"),
    ("Pass", "passive"),
    ("Pres", "present"),
    ("Past", "past"),
    ("Ind", "indicative or indefinite"),
    ("Def", "definite"),
    ("Fin", "finite"),
    ("Inf", "infinitive"),
    ("Part", "participle"),
    ("Masc", "masculine"),
    ("Fem", "feminine"),
    ("Neut", "neuter"),
];

fn has(codes: &str, code: &str) -> bool {
    codes.split(' ').any(|own| own == code)
}

fn find(entries: &[Entry], code: &str) -> Option<Meaning> {
    let &(_, name, example) = entries.iter().find(|(codes, ..)| has(codes, code))?;
    Some(Meaning { name: name.to_owned(), example })
}

fn named(entries: &[(&str, &'static str)], code: &str) -> Option<&'static str> {
    entries.iter().find(|(codes, _)| has(codes, code)).map(|&(_, name)| name)
}

/// What a code stands for.
pub struct Meaning {
    /// In the plural and in lower case, as `subjects`.
    pub name: String,
    /// It may be empty.
    example: &'static str,
}

impl Meaning {
    /// A tag, or a feature such as `Number=Sing`.
    pub fn of_tag(code: &str) -> Option<Self> {
        let of_feature = || Some(Self { name: format!("{} forms", form_name(code.split_once('=')?.1)?), example: "" });
        find(TAGS, code).or_else(of_feature)
    }

    pub fn of_relation(code: &str) -> Option<Self> {
        let of_subtype = || {
            let Self { name, .. } = find(RELATIONS, code.split_once(':')?.0)?;
            Some(Self { name: format!("a kind of {name}"), example: "" })
        };
        find(RELATIONS, code).or_else(of_subtype)
    }

    /// A word's grandparent, parent and tag, as `NP-PP-IN`.
    pub fn of_path(code: &str) -> Option<Self> {
        let spelt_out = || {
            let [outer, inner, tag] = *Vec::from_iter(code.splitn(3, '-')) else { return None };
            let name = format!("{} in {} in {}", Self::of_tag(tag)?.name, phrase_name(inner)?, phrase_name(outer)?);
            Some(Self { name, example: "" })
        };
        find(PATHS, code).or_else(spelt_out)
    }

    /// For a tooltip, as `nsubj: subjects, such as “she” in “she wrote”`.
    pub fn explaining(&self, code: &str) -> String {
        let Self { name, example } = self;
        if example.is_empty() { format!("{code}: {name}") } else { format!("{code}: {name}, {example}") }
    }
}

pub fn phrase_name(code: &str) -> Option<&'static str> {
    named(PHRASES, code)
}

/// That of a feature's value, such as `Nom`.
pub fn form_name(code: &str) -> Option<&'static str> {
    named(FORMS, code)
}
