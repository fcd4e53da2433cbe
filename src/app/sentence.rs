//! The open sentence: its translations, and the jobs that make them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;

use super::Event;
use super::worker::{Job, Reporter};
use crate::analysis::effects::{Effects, toggled_translations};
use crate::analysis::trace::Trace;
use crate::engine::decode::{Setup, ToTranslate};
use crate::engine::heads::{HeadId, HeadMask};
use crate::engine::text::{TokenId, Tokenized, Word};

/// Heads are measured this many at a time, so that a large model's grid fills in as they come.
const HEADS_AT_ONCE: usize = 48;

/// Everything that decides a translation.
#[derive(Clone, PartialEq)]
pub struct Question {
    pub setup: Setup,
    pub source: String,
    pub mask: HeadMask,
}

impl Question {
    pub fn with_mask(&self, mask: &HeadMask) -> Self {
        Self { mask: mask.clone(), ..self.clone() }
    }

    fn is_about_same_sentence(&self, other: &Self) -> bool {
        self.setup == other.setup && self.source == other.source
    }
}

/// The text comes first, and its trace a moment later.
pub struct Answer {
    pub question: Question,
    pub translation: Tokenized,
    pub words: Vec<Word>,
    pub is_capped: bool,
    pub trace: Option<Arc<Trace>>,
    pub(super) ready_at: Instant,
}

impl Answer {
    fn new(question: Question, tokens: &[TokenId], trace: Option<Arc<Trace>>) -> Arc<Self> {
        let model = &question.setup.model;
        let translation = model.tokenizer.decode(tokens);
        Arc::new(Self {
            words: translation.words(),
            translation,
            is_capped: model.is_capped(tokens),
            trace,
            question,
            ready_at: Instant::now(),
        })
    }
}

/// What is known of each single toggle from the mask of `question`.
#[derive(Clone)]
pub struct Toggles {
    pub question: Question,
    pub effects: Effects,
    pub translations: BTreeMap<HeadId, Vec<TokenId>>,
    /// The heads whose toggle changes the text.
    pub changing: Vec<HeadId>,
}

/// The latest results. They may be for an earlier question: [`State`](super::State) says which are current.
#[derive(Default)]
pub struct SentenceResults {
    pub full: Option<Arc<Answer>>,
    pub masked: Option<Arc<Answer>>,
    pub toggles: Option<Arc<Toggles>>,
    /// The last masked answer that has a trace, for pictures to stay up and clicks to resume from.
    pub traced: Option<Arc<Answer>>,
    /// Why a source cannot be translated.
    pub refusal: Option<(Question, String)>,
}

impl SentenceResults {
    pub(super) fn store(&mut self, answer: Arc<Answer>, asked: &Question) {
        if answer.question.mask.is_empty() {
            self.full = Some(answer.clone());
        }
        if answer.question == *asked {
            self.traced = answer.trace.as_ref().map(|_| answer.clone()).or(self.traced.take());
            self.masked = Some(answer);
        }
    }

    /// Answers a click at once if it returns to the full model, or was thought through ahead.
    pub(super) fn look_up(&mut self, asked: &Question) {
        if self.masked.as_ref().is_some_and(|masked| masked.question == *asked) {
            return;
        }
        let toggled = || {
            let toggles = self.toggles.as_ref().filter(|toggles| toggles.question.is_about_same_sentence(asked))?;
            let (_, tokens) =
                toggles.translations.iter().find(|&(&head, _)| toggles.question.mask.toggled(&[head]) == asked.mask)?;
            Some(Answer::new(asked.clone(), tokens, None))
        };
        if let Some(answer) = self.full.clone().filter(|full| full.question == *asked).or_else(toggled) {
            self.store(answer, asked);
        }
    }

    /// Translates and traces `question`, after doing so for the full model.
    pub(super) fn translation_job(&self, question: Question) -> Job {
        let known = [&self.masked, &self.traced, &self.full].into_iter().flatten();
        let mut known: Vec<_> = known.filter(|answer| answer.question.setup == question.setup).cloned().collect();
        Box::new(move |reporter| match question.setup.source(&question.source) {
            Ok(source) => {
                known.insert(0, answer(question.with_mask(HeadMask::NONE), &source, &known, reporter)?);
                answer(question, &source, &known, reporter).map(drop)
            }
            Err(error) => {
                reporter.send(Event::Refused(question, error.to_string()));
                Ok(())
            }
        })
    }
}

fn answer(question: Question, source: &Tokenized, known: &[Arc<Answer>], reporter: &Reporter) -> Result<Arc<Answer>> {
    let send = |answer: Arc<Answer>| reporter.send(Event::Answered(answer));
    let same: Vec<_> = known.iter().filter(|answer| answer.question == question).collect();
    if let Some(&traced) = same.iter().find(|answer| answer.trace.is_some()) {
        send(traced.clone());
        return Ok(traced.clone());
    }
    let Question { setup, mask, .. } = &question;
    let tokens = match same.first() {
        Some(answer) => answer.translation.ids(),
        None => {
            let traces = known
                .iter()
                .filter(|answer| answer.question.source == question.source)
                .filter_map(|answer| answer.trace.as_ref());
            // While the user types, the translation of the text before the last key is the draft.
            let (source, draft) =
                (source.ids(), known.last().map(|answer| answer.translation.ids()).unwrap_or_default());
            let request = match traces.min_by_key(|trace| trace.mask().distance(mask)) {
                Some(trace) => ToTranslate::varying(&trace.recording, mask),
                None => ToTranslate::new(&source, mask).with_draft(&draft),
            };
            setup.translate_one(request, reporter)?
        }
    };
    send(Answer::new(question.clone(), &tokens, None));
    let trace = Trace::new(setup, source.clone(), &tokens, mask, reporter)?;
    let traced = Answer::new(question, &tokens, Some(Arc::new(trace)));
    send(traced.clone());
    Ok(traced)
}

/// Thinks ahead: the effects colour the grid, and the translations make the next click a look-up.
pub(super) fn toggles_job(question: Question, trace: Arc<Trace>) -> Job {
    Box::new(move |reporter| {
        let heads: Vec<_> = trace.setup.model.layout().heads().collect();
        let mut toggles =
            Toggles { question, effects: Effects::default(), translations: BTreeMap::new(), changing: Vec::new() };
        for heads in heads.chunks(HEADS_AT_ONCE).rev() {
            toggles.effects.0.extend(Effects::measure(&trace, heads, reporter)?.0);
            reporter.send(Event::Toggled(Arc::new(toggles.clone())));
        }
        for heads in heads.chunks(HEADS_AT_ONCE).rev() {
            let toggled = toggled_translations(&trace, heads, reporter)?;
            toggles.translations.extend(toggled.translations);
            toggles.changing.extend(toggled.changing);
            reporter.send(Event::Toggled(Arc::new(toggles.clone())));
        }
        Ok(())
    })
}
