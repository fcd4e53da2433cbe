//! Decides what a model is told to do, for the window and the commands alike.
//!
//! A model takes a tag for each side (NLLB), takes a task before the source (T5, MADLAD, Opus-MT with several
//! targets), knows one pair, or reads the languages in its prompt.
//! What the user states comes first, then what the corpus names, then the model's
//! usual choice. A stated language that the model cannot honour is refused.

use anyhow::{Context, Result, ensure};

use super::Translator;
use crate::common::language::{self, Languages};
use crate::engine::checkpoint::PrefixTask;

/// Where nothing names a target, a model with many starts on the first of these that it has.
const USUAL_TARGETS: [&str; 10] = ["en", "de", "fr", "es", "zh", "ru", "ar", "hi", "pt", "id"];
const ONLY_AS_LABEL: &str = "With a --prefix of your own, or --prefix \"\", languages only label the text";

/// What the model is told.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Steering {
    pub prefix: String,
    /// For a model that takes a tag for each side, or a prompt. A side that nothing names is `None`.
    pub tags: Languages,
}

impl Translator {
    /// `in_corpus` gives the languages that the corpus names, when told those that are settled. It may be slow.
    pub fn steering(
        &self,
        prefix: Option<&str>,
        stated: &Languages,
        in_corpus: impl FnOnce(&Languages) -> Languages,
    ) -> Result<Steering> {
        if self.is_language_model() {
            ensure!(prefix.is_none(), "--prefix does not apply to a language model: word its prompt with --prompt");
            let is_settled = stated.source.is_some() && stated.target.is_some();
            let tags = if is_settled { stated.clone() } else { stated.clone().or(in_corpus(stated)) };
            return Ok(Steering { tags, ..Steering::default() });
        }
        if !self.language_choices().is_empty() {
            let tags = self.choose_tags(stated, in_corpus)?;
            return Ok(Steering { prefix: prefix.unwrap_or_default().to_owned(), tags });
        }
        let prefix = match prefix {
            Some(prefix) => prefix,
            None if self.knows_one_pair() => {
                ensure_own("reads", &self.own_languages.source, &stated.source)?;
                ensure_own("writes", &self.own_languages.target, &stated.target)?;
                ""
            }
            None => &self.choose_task(stated, in_corpus)?.prefix,
        };
        Ok(Steering { prefix: prefix.to_owned(), ..Steering::default() })
    }

    /// A T5 that was trained on for another pair still lists its old tasks.
    fn knows_one_pair(&self) -> bool {
        let Languages { source, target } = &self.own_languages;
        let is_retrained = |target: &str| self.task_for(source.as_deref(), target).is_none();
        self.tasks.is_empty() || (!self.has_target_tags() && target.as_deref().is_some_and(is_retrained))
    }

    fn choose_tags(&self, stated: &Languages, in_corpus: impl FnOnce(&Languages) -> Languages) -> Result<Languages> {
        if let Some(target) = &stated.target {
            ensure_script(target, self.tag_for(target)?)?;
        }
        let own = self.own_languages.clone();
        // Tokenizers name a source by default, so only a target shows that the model was made for one pair.
        let settled = if own.target.is_some() { stated.clone().or(own.clone()) } else { stated.clone() };
        if settled.source.is_some() && settled.target.is_some() {
            return Ok(settled);
        }
        let named = in_corpus(&settled);
        let offered = |code: Option<String>| code.filter(|code| self.tag_for(code).is_ok());
        Ok(settled.or(Languages { source: offered(named.source), target: offered(named.target) }).or(own))
    }

    fn choose_task(&self, stated: &Languages, in_corpus: impl FnOnce(&Languages) -> Languages) -> Result<&PrefixTask> {
        let own = &self.own_languages;
        ensure_own("reads", &own.source, &stated.source)?;
        let towards = |target: &str| self.task_for(stated.source.as_deref(), target);
        if let Some(target) = &stated.target {
            let task = towards(target).with_context(|| self.lack_of_task(stated))?;
            ensure_script(target, task.languages.target.as_deref().unwrap_or_default())?;
            return Ok(task);
        }

        let first = match &stated.source {
            Some(source) => self.translations_from(Some(source)).next(),
            None => self.tasks.first(),
        };
        let first = first.with_context(|| self.lack_of_task(stated))?;
        let source = stated.source.clone().or(own.source.clone()).or(first.languages.source.clone());
        let named = in_corpus(&Languages { source: source.clone(), target: None });
        let source = source.or(named.source);
        // Tags come in alphabetical order, so the first means nothing.
        let is_usual = |target: &&str| {
            first.is_tag() && source.as_ref().is_none_or(|source| !language::is_same_language(source, target))
        };
        let known = [named.target.as_deref(), own.target.as_deref()].into_iter().flatten();
        Ok(known.chain(USUAL_TARGETS.into_iter().filter(is_usual)).find_map(towards).unwrap_or(first))
    }

    fn translations_from(&self, source: Option<&str>) -> impl Iterator<Item = &PrefixTask> {
        let reads_it = move |task: &&PrefixTask| {
            let both = task.languages.source.as_deref().zip(source);
            both.is_none_or(|(own, source)| language::is_same_language(own, source))
        };
        self.tasks.iter().filter(|task| task.languages.target.is_some()).filter(reads_it)
    }

    fn task_for(&self, source: Option<&str>, target: &str) -> Option<&PrefixTask> {
        let tasks: Vec<_> = self.translations_from(source).collect();
        let targets: Vec<_> = tasks.iter().filter_map(|task| task.languages.target.as_deref()).collect();
        language::closest(target, &targets).map(|place| tasks[place])
    }

    fn lack_of_task(&self, stated: &Languages) -> String {
        let side = |word: &str, code: &Option<String>| {
            code.as_ref().map(|code| format!(" {word} {}", language::described(code))).unwrap_or_default()
        };
        let short_name = |task: &PrefixTask| match task.is_tag() {
            true => language::bare(&task.prefix).to_owned(),
            false => format!("{:?}", task.prefix),
        };
        format!(
            "this model has no task that translates{}{}; it has {}. --prefix gives it any other",
            side("from", &stated.source),
            side("into", &stated.target),
            self.tasks.iter().map(short_name).collect::<Vec<_>>().join(", ")
        )
    }
}

/// Fails if the model's files name one language for this side, and the user another.
fn ensure_own(verb: &str, own: &Option<String>, stated: &Option<String>) -> Result<()> {
    if let (Some(own), Some(stated)) = (own, stated) {
        ensure!(
            !language::is_single_language(own) || language::is_same_language(own, stated),
            "this model {verb} {}, not {}. {ONLY_AS_LABEL}",
            language::described(own),
            language::described(stated)
        );
    }
    Ok(())
}

fn ensure_script(wanted: &str, tag: &str) -> Result<()> {
    ensure!(
        language::is_same_script(wanted, tag),
        "this model cannot be told to write the script of {wanted}: it has only {}",
        language::described(tag)
    );
    Ok(())
}
