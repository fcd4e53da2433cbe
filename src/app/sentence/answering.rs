//! The job behind a click: it translates the open sentence, reusing what it can of the earlier answers.

use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;

use crate::analysis::trace::Trace;
use crate::app::Reporter;
use crate::common::control::Control;
use crate::engine::decode::{Setup, ToTranslate};
use crate::engine::heads::HeadMask;
use crate::engine::text::{TokenId, Tokenized, Word};

/// Everything that decides a translation.
#[derive(Clone, PartialEq)]
pub struct Question {
    pub setup: Setup,
    pub source: String,
    pub mask: HeadMask,
}

impl Question {
    /// Whether it has this setup and source, whatever its mask.
    pub(super) fn is_about(&self, setup: &Setup, source: &str) -> bool {
        self.setup == *setup && self.source == source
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
    pub(super) fn new(question: Question, tokens: &[TokenId], trace: Option<Arc<Trace>>) -> Arc<Self> {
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

pub(super) enum Reply {
    Answer(Arc<Answer>),
    /// Why the model cannot take the source.
    Refusal(String),
}

/// Answers for the full model first, which the window shows beside the masked one.
/// `known` are earlier answers, with the full model's last.
pub(super) fn reply(question: Question, mut known: Vec<Arc<Answer>>, reporter: &Reporter<'_, Reply>) -> Result<Reply> {
    let source = match question.setup.source(&question.source) {
        Ok(source) => source,
        Err(error) => return Ok(Reply::Refusal(error.to_string())),
    };
    let full = answer(Question { mask: HeadMask::default(), ..question.clone() }, &source, &known, reporter)?;
    // Waking the window for what it has would take a core from the translation.
    if !known.last().is_some_and(|shown| Arc::ptr_eq(shown, &full)) {
        reporter.send(Reply::Answer(full.clone()));
    }
    known.insert(0, full);
    answer(question, &source, &known, reporter).map(Reply::Answer)
}

/// Sends the text as soon as it is there, and returns it with its trace.
fn answer(
    question: Question,
    source: &Tokenized,
    known: &[Arc<Answer>],
    reporter: &Reporter<'_, Reply>,
) -> Result<Arc<Answer>> {
    let same: Vec<_> = known.iter().filter(|answer| answer.question == question).collect();
    if let Some(&traced) = same.iter().find(|answer| answer.trace.is_some()) {
        return Ok(traced.clone());
    }
    let tokens = match same.first() {
        Some(looked_up) => looked_up.translation.ids(),
        None => translate(&question, &source.ids(), known, reporter)?,
    };
    reporter.send(Reply::Answer(Answer::new(question.clone(), &tokens, None)));
    let trace = Trace::new(&question.setup, source.clone(), &tokens, &question.mask, reporter)?;
    Ok(Answer::new(question, &tokens, Some(Arc::new(trace))))
}

fn translate(
    question: &Question,
    source: &[TokenId],
    known: &[Arc<Answer>],
    control: &dyn Control,
) -> Result<Vec<TokenId>> {
    let Question { setup, mask, .. } = question;
    let of_this_source = known.iter().filter(|answer| answer.question.source == question.source);
    let traces = of_this_source.filter_map(|answer| answer.trace.as_ref());
    // The nearer the recorded mask, the fewer layers have to be computed again.
    if let Some(nearest) = traces.min_by_key(|trace| trace.mask().distance(mask)) {
        return setup.translate_one(ToTranslate::varying(&nearest.recording, mask), control);
    }
    // While the user types, the translation of the text before the last key is a good guess.
    let draft = known.last().map(|answer| answer.translation.ids()).unwrap_or_default();
    setup.translate_one(ToTranslate::new(source, mask).with_draft(&draft), control)
}
