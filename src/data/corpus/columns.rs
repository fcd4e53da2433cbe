//! The one rule for which columns of a table are the source and the references, in every format.
//!
//! Only columns of sentences take part. Names decide where there are any, and the order where there are none.
//! What that leaves open is [`Ambiguous`].

use std::fmt;

use super::Preview;
use super::content::{Content, are_versions, contents};
use super::heading::{Heading, Role};
use super::part::Part;
use super::table::{Request, Row, Wanted};
use crate::common::language;

/// The user must choose the columns.
#[derive(Debug)]
pub struct Ambiguous {
    pub cause: String,
    /// With the likeliest columns chosen.
    pub preview: Preview,
}

impl fmt::Display for Ambiguous {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let likeliest: Vec<_> = self.preview.chosen.iter().map(usize::to_string).collect();
        write!(formatter, "{}: choose with --columns, as in --columns {}", self.cause, likeliest.join(","))
    }
}

impl std::error::Error for Ambiguous {}

#[derive(Default)]
pub(super) struct Choice {
    /// Counted from 0. In a corpus the source comes first.
    pub columns: Vec<usize>,
    /// For each of them, in a contrastive set.
    pub parts: Vec<Part>,
    /// Why these are only the likeliest, if they are.
    pub doubt: Option<String>,
    pub note: Option<String>,
}

/// `2`, or `2 (target)`.
pub(super) fn label(headings: &[Heading], column: usize) -> String {
    match headings.get(column).filter(|heading| !heading.name.is_empty()) {
        Some(heading) => format!("{} ({})", column + 1, crate::common::wording::shortened(&heading.name, 40)),
        None => (column + 1).to_string(),
    }
}

/// `rows` are the table's first, and there is a heading for each column, be it an empty one.
pub(super) fn choose(headings: &[Heading], rows: &[Row], request: &Request<'_>) -> Choice {
    let mut chooser = Chooser::new(headings, rows, contents(rows, headings.len()), request);
    chooser.settle_for_codes();
    let columns = match request.wanted {
        _ if headings.len() <= 1 => vec![0],
        Wanted::Sources => vec![chooser.source()],
        Wanted::Pairs | Wanted::Contrasts => chooser.pair(),
        Wanted::References => chooser.target_side(),
        Wanted::Outputs => vec![chooser.outputs()],
    };
    Choice { columns, ..chooser.choice }
}

/// The source, and the references if they are wanted, where the caller says what each column holds.
pub(super) fn choose_among(
    headings: &[Heading],
    rows: &[Row],
    contents: Vec<Content>,
    wants_references: bool,
    request: &Request<'_>,
) -> Choice {
    let mut chooser = Chooser::new(headings, rows, contents, request);
    let columns = if wants_references { chooser.pair() } else { vec![chooser.source()] };
    Choice { columns, ..chooser.choice }
}

struct Chooser<'a> {
    headings: &'a [Heading],
    rows: &'a [Row],
    contents: Vec<Content>,
    source_language: Option<&'a str>,
    target_language: Option<&'a str>,
    is_demo: bool,
    choice: Choice,
}

impl<'a> Chooser<'a> {
    fn new(headings: &'a [Heading], rows: &'a [Row], contents: Vec<Content>, request: &Request<'a>) -> Self {
        Self {
            headings,
            rows,
            contents,
            source_language: request.languages.source.as_deref(),
            target_language: request.languages.target.as_deref(),
            is_demo: request.is_demo,
            choice: Choice::default(),
        }
    }

    fn pair(&mut self) -> Vec<usize> {
        let source = self.source();
        [source].into_iter().chain(self.references(source)).collect()
    }

    /// Where nothing looks like a sentence, single words such as `x1` are the text.
    fn settle_for_codes(&mut self) {
        if !self.contents.contains(&Content::Sentences) {
            let codes = self.contents.iter_mut().filter(|content| **content == Content::Codes);
            codes.for_each(|content| *content = Content::Sentences);
        }
    }

    /// The columns of sentences whose heading passes. A named column that starts empty may fill later.
    fn find(&self, passes: impl Fn(&Heading) -> bool) -> Vec<usize> {
        let takes_part = |heading: &Heading, content| match content {
            Content::Sentences => heading.role != Role::Detail || heading.language.is_some(),
            Content::Empty => heading.names_sentences(),
            Content::Numbers | Content::Codes => false,
        };
        let columns = self.headings.iter().enumerate();
        columns
            .filter(|&(column, heading)| takes_part(heading, self.contents[column]) && passes(heading))
            .map(|(column, _)| column)
            .collect()
    }

    /// Of several variants, such as `zho_Hans` and `zho_Hant`, the one that the model names comes first.
    fn in_language(&self, language: Option<&str>) -> Vec<usize> {
        let plainly = |code: &str| language::bare(code).to_lowercase().replace('-', "_");
        let mut found =
            self.find(|heading| heading.is_in(language) && (heading.role != Role::Output || heading.name == "mt"));
        found.sort_by_key(|&column| self.headings[column].language.as_deref().map(plainly) != language.map(plainly));
        found
    }

    fn unnamed(&self) -> Vec<usize> {
        self.find(|heading| matches!(heading.role, Role::Unknown | Role::Text) && heading.language.is_none())
    }

    fn doubt(&mut self, columns: &[usize], what: &str) {
        let labels: Vec<_> = columns.iter().take(6).map(|&column| label(self.headings, column)).collect();
        self.choice.doubt.get_or_insert(format!("column {} could be {what}", labels.join(" or ")));
    }

    fn source(&mut self) -> usize {
        let wanted = self.source_language;
        let named = self.find(|heading| heading.role == Role::Source);
        let fits = |column: &usize| self.headings[*column].is_in(wanted) || self.headings[*column].language.is_none();
        if let Some(source) = named.iter().copied().find(fits).or(self.in_language(wanted).first().copied()) {
            return source;
        }
        // In a mere pair, such as `prompt` and `completion`, the first is no detail.
        let sentences = (0..self.headings.len()).filter(|&column| self.contents[column] == Content::Sentences);
        if let [first, second] = sentences.collect::<Vec<_>>()[..]
            && self.headings[first].role == Role::Detail
            && !matches!(self.headings[second].role, Role::Source | Role::Text)
            && self.headings[second].language.is_none()
        {
            return first;
        }
        let demo_default = self.in_language(Some("en").filter(|_| self.is_demo));
        let text = self.find(|heading| heading.role == Role::Text && heading.language.is_none());
        let is_either_side =
            |heading: &Heading| heading.language.is_some() && matches!(heading.role, Role::Unknown | Role::Text);
        let foreign = self.find(|heading| is_either_side(heading) && !heading.is_in(self.target_language));
        let unnamed = self.unnamed();
        let ranked = [&named, &demo_default, &text, &foreign, &unnamed, &self.find(|_| true)];
        let Some(&source) = ranked.into_iter().flatten().next() else {
            self.choice.doubt = Some("no column holds sentences".to_owned());
            return 0;
        };
        let heading = &self.headings[source];
        if let Some(language) = wanted.filter(|_| heading.language.is_some()) {
            self.choice.note = Some(format!(
                "no column is in the model's source language, {language}, so column {} is used",
                source + 1
            ));
        } else if !heading.is_known() && unnamed.len() > 1 && self.find(|_| true).len() > unnamed.len() {
            self.doubt(&unnamed, "the source");
        }
        source
    }

    /// Those that their names make references.
    fn named_references(&mut self, source: Option<usize>) -> Vec<usize> {
        let target = self.target_language;
        let others = |mut columns: Vec<usize>| {
            columns.retain(|&column| Some(column) != source);
            columns
        };
        // A column in a third language is no reference.
        let fits = |heading: &Heading| heading.language.is_none() || target.is_none() || heading.is_in(target);
        let [references, targets, translations] = [Role::Reference, Role::Target, Role::Translation]
            .map(|role| others(self.find(|heading| heading.role == role && fits(heading))));
        let mut in_language = others(self.in_language(target));
        in_language.retain(|column| !references.contains(column) && !translations.contains(column));
        // Variants that share no row, such as en-GB and en-US in a memory, are one column in effect.
        let share_a_row = |row: &Row| in_language.iter().filter(|&&column| !row.cell(column).is_empty()).count() > 1;
        if self.rows.iter().any(share_a_row) {
            in_language.truncate(1);
        }
        let has_first = references.iter().any(|&column| !self.headings[column].is_further());
        if has_first && !targets.is_empty() {
            self.doubt(&targets, "a reference or a system's output");
        }
        let first = [targets, in_language, translations].into_iter().find(|columns| !columns.is_empty());
        first.filter(|_| !has_first).unwrap_or_default().into_iter().chain(references).collect()
    }

    fn references(&mut self, source: usize) -> Vec<usize> {
        let named = self.named_references(Some(source));
        if !named.is_empty() {
            return named;
        }
        let mut foreign = self.find(|heading| heading.language.is_some() && heading.role != Role::Output);
        foreign.retain(|&column| column != source);
        if let Some(&first) = foreign.first() {
            let Some(language) = self.target_language else { return if self.is_demo { vec![] } else { vec![first] } };
            let note = format!("no column is in the model's target language, {language}, so there are no references");
            self.choice.note.get_or_insert(note);
            return Vec::new();
        }
        let mut unnamed = self.unnamed();
        unnamed.retain(|&column| column != source);
        if let Some((&first, rest)) = unnamed.split_first() {
            let is_rival =
                |&other: &usize| self.headings[source].role == Role::Source || are_versions(self.rows, first, other);
            if rest.iter().any(is_rival) {
                self.doubt(&unnamed, "the reference");
            }
            return vec![first];
        }
        if let Some(&output) = self.find(|heading| heading.role == Role::Output).first() {
            let output = label(self.headings, output);
            self.choice.note.get_or_insert(format!("column {output} is a system's output, so there are no references"));
        }
        Vec::new()
    }

    /// Of a file that is read for its translations alone, and that may hold their sources too.
    fn target_side(&mut self) -> Vec<usize> {
        let all = self.find(|_| true);
        let named = self.named_references(None);
        let text = self.find(|heading| heading.role == Role::Text);
        if !named.is_empty() {
            return named;
        }
        if let Some(only) = [&all, &text].into_iter().find(|columns| columns.len() == 1) {
            return only.clone();
        }
        let source = self.source();
        let references = self.references(source);
        let are_languages = all.iter().all(|&column| self.headings[column].language.is_some());
        if are_languages && self.source_language.is_none() && self.headings[source].role != Role::Source {
            self.doubt(&all, "the translations (--target-lang would tell)");
        } else if !self.headings[source].is_known()
            && references.iter().any(|&other| are_versions(self.rows, source, other))
        {
            self.doubt(&all, "the translations");
        } else if references.is_empty() {
            self.choice.doubt.get_or_insert("no column holds references".to_owned());
            return vec![source];
        }
        references
    }

    fn outputs(&mut self) -> usize {
        let by_role =
            [Role::Output, Role::Translation, Role::Target].map(|role| self.find(|heading| heading.role == role));
        let found = by_role.into_iter().find(|columns| !columns.is_empty()).unwrap_or_else(|| self.target_side());
        if found.len() > 1 {
            self.doubt(&found, "the translations to score");
        }
        found.first().copied().unwrap_or(0)
    }
}
