//! The open sentence, and the way from a click to its new translation.
//!
//! The sentence, the model and the mask make a [`Question`], and its translation is an [`Answer`]. Once there is one,
//! idle time goes into [`Toggles`]: the translation under each single click from here. So a click is often a look-up.

mod answering;
mod by_size;
mod refining;
mod toggles;

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::{Jobs, News, Replaced, Runner, Slot, State, Urgency};
use crate::analysis::command_line::CommandLine;
use crate::analysis::trace::Trace;
use crate::engine::heads::{HeadId, HeadMask};
use answering::Reply;
pub use answering::{Answer, Question};
pub use by_size::{Approximations, HeadBatch, follow_approximations};
use refining::Refining;
pub use toggles::Toggles;
use toggles::TogglesKey;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sentence {
    pub source: String,
    pub reference: String,
    /// The corpus row, until the user edits the source.
    pub row: Option<usize>,
}

/// The latest answers. They may be to an earlier question: the methods of [`State`] give those that are current.
#[derive(Default)]
pub struct SentenceResults {
    pub full: Option<Arc<Answer>>,
    pub masked: Option<Arc<Answer>>,
    /// The last masked answer that has a trace, for pictures to stay up and clicks to resume from.
    pub traced: Option<Arc<Answer>>,
    /// How long the last change took to translate.
    pub latency: Option<Duration>,
    /// Why a source cannot be translated.
    refusal: Option<(Question, String)>,
    asked: Option<Question>,
    /// When `asked` changed. It is cleared once the answer arrives.
    asked_at: Option<Instant>,
    answering: Runner<Question, Reply>,
    toggles: Slot<TogglesKey, Toggles>,
    /// Takes the place of `toggles` in a language model.
    refining: Refining,
    /// The tokens of the translation whose effects are wanted first, where not all are.
    pub focus: Option<Range<usize>>,
}

impl SentenceResults {
    /// Called after every change of state, and after any news from a job.
    fn follow(&mut self, asked: &Question, jobs: &Jobs) {
        if self.asked.as_ref() != Some(asked) {
            self.asked = Some(asked.clone());
            self.asked_at = Some(Instant::now());
        }
        if self.answer_to(asked).is_none()
            && let Some(answer) = self.look_up(asked)
        {
            self.store(answer, asked);
        }

        self.follow_answering(asked, jobs);
        if let Some(ready_at) = self.answer_to(asked).map(|answer| answer.ready_at)
            && let Some(asked_at) = self.asked_at.take()
        {
            self.latency = Some(ready_at.saturating_duration_since(asked_at));
        }
    }

    /// The job runs after a look-up too, which gives the text but not its trace.
    fn follow_answering(&mut self, asked: &Question, jobs: &Jobs) {
        let known = [&self.masked, &self.traced, &self.full].into_iter().flatten();
        let known = known.filter(|answer| answer.question.setup == asked.setup).cloned().collect();
        let all_news = self.answering.follow(jobs, Urgency::Click, Some(asked.clone()), |question, reporter| {
            answering::reply(question, known, reporter)
        });
        for news in all_news {
            match news {
                News::Partial(Reply::Answer(answer)) | News::Done(Reply::Answer(answer)) => self.store(answer, asked),
                News::Done(Reply::Refusal(cause)) => self.refuse(asked, cause),
                _ => {}
            }
        }
    }

    fn think_ahead(&mut self, wanted: Option<TogglesKey>, jobs: &Jobs) {
        let trace = wanted.as_ref().and_then(|key| self.answer_to(&key.question)?.trace.clone());
        let Some((key, trace)) = wanted.zip(trace) else {
            self.toggles.stop();
            return self.refining.stop();
        };
        if trace.setup.model.layout().is_decoder_only() {
            return self.refining.follow(&key, trace, self.focus.clone(), jobs);
        }
        self.toggles.follow(jobs, Urgency::Ahead, Some(key), move |key, reporter| {
            Toggles::measure(&trace, &key.ablation, reporter, |so_far| reporter.send(so_far.clone()))
        });
    }

    fn answer_to(&self, asked: &Question) -> Option<&Arc<Answer>> {
        self.masked.as_ref().filter(|answer| answer.question == *asked)
    }

    /// Answers at once if the click returns to the full model, or was thought through ahead.
    fn look_up(&self, asked: &Question) -> Option<Arc<Answer>> {
        if let Some(full) = self.full.as_ref().filter(|full| full.question == *asked) {
            return Some(full.clone());
        }
        let latest = self.toggles.latest(None).map(|ahead| (ahead.key, ahead.value));
        let refined = self.refining.found.iter().map(|(key, toggles)| (key, toggles));
        let mut ahead = refined.chain(latest).filter(|(key, _)| key.question.is_about(&asked.setup, &asked.source));
        let (_, tokens) = ahead.find_map(|(TogglesKey { question, ablation }, toggles)| {
            let leads_here = |head: HeadId| question.mask.toggled(&[head], ablation) == asked.mask;
            toggles.translations.iter().find(|&(&head, _)| leads_here(head))
        })?;
        Some(Answer::new(asked.clone(), tokens, None))
    }

    fn store(&mut self, answer: Arc<Answer>, asked: &Question) {
        if answer.question.mask.is_empty() {
            self.full = Some(answer.clone());
        }
        if answer.question == *asked {
            if answer.trace.is_some() {
                self.traced = Some(answer.clone());
            }
            self.masked = Some(answer);
        }
    }

    fn refuse(&mut self, asked: &Question, cause: String) {
        // The runner stays, or it would start the same job again.
        let answering = std::mem::take(&mut self.answering);
        *self = Self { refusal: Some((asked.clone(), cause)), answering, ..Self::default() };
    }
}

impl State {
    pub(super) fn follow_sentence(&mut self, jobs: &Jobs) {
        // The full model's translation needs no means, so it does not wait for them.
        let Some(asked) = self.question().or_else(|| self.question_under(HeadMask::NONE)) else {
            self.results = SentenceResults::default();
            return;
        };
        self.results.follow(&asked, jobs);
        self.results.think_ahead(self.toggles_key(), jobs);
    }

    pub(super) fn select_row(&mut self, row: usize) {
        if let Some(pair) = self.corpus.as_ref().and_then(|open| open.corpus.pairs.get(row)) {
            let reference = pair.references.first().cloned().unwrap_or_default();
            self.sentence = Sentence { source: pair.source.clone(), reference, row: Some(row) };
            self.tell_features(Replaced::Sentence);
        }
    }

    /// Where the open sentence comes from, as a caption says it.
    pub fn origin(&self) -> String {
        let row = self.sentence.row.zip(self.corpus.as_ref());
        row.map_or_else(|| "typed sentence".to_owned(), |(row, open)| open.corpus.row_name(row))
    }

    /// The command `name` on the open model, mask and sentence.
    pub fn sentence_command(&self, name: &str) -> CommandLine {
        CommandLine::new(name, self.setup(), self.mask.get())
            .on_sentence(&self.sentence.source, &self.sentence.reference)
    }

    /// What is to be translated now, if anything. There is nothing while the mask awaits its means.
    pub fn question(&self) -> Option<Question> {
        self.question_under(self.ready_mask()?)
    }

    /// Whether the answer to the current question is still to come.
    pub fn is_translating(&self) -> bool {
        self.question().is_some() && self.answer().is_none() && self.results.answering.is_running()
    }

    fn toggles_key(&self) -> Option<TogglesKey> {
        Some(TogglesKey { question: self.question()?, ablation: self.ablation()? })
    }

    fn question_under(&self, mask: &HeadMask) -> Option<Question> {
        let setup = self.setup().filter(|_| !self.sentence.source.trim().is_empty())?.clone();
        Some(Question { setup, source: self.sentence.source.clone(), mask: mask.clone() })
    }

    fn is_about_open_sentence(&self, question: &Question) -> bool {
        self.setup().is_some_and(|setup| question.is_about(setup, &self.sentence.source))
    }

    pub fn full_answer(&self) -> Option<&Arc<Answer>> {
        self.results.full.as_ref().filter(|answer| self.is_about_open_sentence(&answer.question))
    }

    /// Under the current mask; the full model's if nothing is masked.
    pub fn answer(&self) -> Option<&Arc<Answer>> {
        self.results.answer_to(&self.question()?)
    }

    pub fn trace(&self) -> Option<&Arc<Trace>> {
        self.answer()?.trace.as_ref()
    }

    pub fn toggles(&self) -> Option<&Toggles> {
        let key = self.toggles_key()?;
        self.results.refining.toggles(&key).or_else(|| self.results.toggles.current(Some(key)))
    }

    /// Estimates of the toggles' effects on `tokens` of the translation. Only a language model has them.
    pub fn approximations(&self, tokens: Range<usize>) -> Option<&Approximations> {
        self.results.refining.approximations(self.toggles_key()?, tokens)
    }

    /// Once that is known, and if it differs from the current one.
    pub fn translation_if_toggled(&self, head: HeadId) -> Option<String> {
        let toggles = self.toggles().filter(|toggles| toggles.changing.contains(&head))?;
        Some(self.setup()?.model.tokenizer.decode(toggles.translations.get(&head)?).text)
    }

    /// Why the open sentence cannot be translated.
    pub fn refusal(&self) -> Option<&str> {
        let (question, cause) = self.results.refusal.as_ref()?;
        self.is_about_open_sentence(question).then_some(cause)
    }
}
