//! A prompt made ready for one model: it puts a sentence into the prompt's text, and tells the tokens' parts apart.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::prompt::{Message, Prompt};
use crate::engine::text::{Causal, Role, Token, TokenId, Tokenized, Tokenizer};

/// Holds the source's place while a chat template is rendered. Unicode keeps it for such uses.
const MARK: char = '\u{FDD0}';
/// Stands on both sides of the mark, to show whether the template trims there.
const TRIMMABLE: char = '\u{2003}';

pub struct Prompter {
    pub prompt: Prompt,
    tokenizer: Arc<Tokenizer>,
    text: Surroundings,
    /// How many bytes of a prompt's tokens spell what is before the source, and what is after it.
    margins: [usize; 2],
}

/// The text around the source.
struct Surroundings {
    before: String,
    after: String,
    /// Within `before`.
    shots: Range<usize>,
    /// Whether a chat template takes the spaces off the source's start, and off its end.
    trims: [bool; 2],
}

impl Surroundings {
    fn plain(Message { shots, before_source, after_source, .. }: Message) -> Self {
        Self { shots: 0..shots.len(), before: shots + &before_source, after: after_source, trims: [false; 2] }
    }

    /// The template is rendered once, since all sentences share it.
    fn in_chat(Message { instruction, shots, before_source, after_source }: Message, causal: &Causal) -> Result<Self> {
        let chat =
            causal.chat(&format!("{instruction}{shots}{before_source}{TRIMMABLE}{MARK}{TRIMMABLE}{after_source}"))?;
        let [before, after] = chat.split(MARK).collect::<Vec<_>>()[..] else {
            bail!("this model's chat template does not hold the source once")
        };
        let kept = [before.strip_suffix(TRIMMABLE), after.strip_prefix(TRIMMABLE)];
        let (before, after) = (kept[0].unwrap_or(before), kept[1].unwrap_or(after));
        let shots = shots.trim_start();
        let start = before.rfind(shots).context("this model's chat template changes the shots' text")?;
        Ok(Self {
            before: before.to_owned(),
            after: after.to_owned(),
            shots: start..start + shots.len(),
            trims: kept.map(|kept| kept.is_none()),
        })
    }

    /// The part of the source that the prompt holds.
    fn kept(&self, source: &str) -> Range<usize> {
        let end = if self.trims[1] { source.trim_end().len() } else { source.len() };
        let start = if self.trims[0] { end - source[..end].trim_start().len() } else { 0 };
        start..end
    }
}

impl Prompter {
    pub(super) fn new(prompt: Prompt, tokenizer: &Arc<Tokenizer>) -> Result<Self> {
        let causal = tokenizer.causal.as_ref().context("only a language model takes a prompt")?;
        let message = prompt.message()?;
        let text = if prompt.is_chat { Surroundings::in_chat(message, causal)? } else { Surroundings::plain(message) };
        let prompter = Self { prompt, tokenizer: tokenizer.clone(), text, margins: [0; 2] };
        // Two sources that have nothing in common show where the rest lies.
        let spelled = |source| prompter.source(source).map(|tokens| causal.spelled(&tokens.ids()));
        let (one, other) = (spelled("a")?, spelled("b")?);
        let before = one.iter().zip(&other).take_while(|(one, other)| one == other).count();
        let after = one.iter().rev().zip(other.iter().rev()).take_while(|(one, other)| one == other).count();
        Ok(Self { margins: [before, after], ..prompter })
    }

    fn causal(&self) -> &Causal {
        self.tokenizer.causal.as_ref().expect("a prompter is made only for a language model")
    }

    /// All that the model reads before it writes.
    pub fn text(&self, source: &str) -> String {
        [&self.text.before, &source[self.text.kept(source)], &self.text.after].concat()
    }

    /// A chat template writes its own special tokens.
    fn tokens(&self, text: &str) -> Result<Vec<Token>> {
        if self.prompt.is_chat { self.causal().tokens(text) } else { self.causal().framed_tokens(text) }
    }

    /// The whole prompt's tokens, of which only the source's have spans.
    pub(super) fn source(&self, source: &str) -> Result<Tokenized> {
        let kept = self.text.kept(source);
        let place = self.text.before.len()..self.text.before.len() + kept.len();
        let mut tokens = self.tokens(&self.text(source))?;
        for token in &mut tokens {
            if token.role != Role::Special && !overlaps(&token.span, &place) {
                token.role = if overlaps(&token.span, &self.text.shots) { Role::Shot } else { Role::Prefix };
            }
            let span = within(&token.span, &place);
            token.span = kept.start + span.start..kept.start + span.end;
        }
        Ok(Tokenized { text: source.to_owned(), tokens, is_prompted: true })
    }

    /// The tokens that follow the prompt's when it is tokenized together with `text` and an ending.
    pub(super) fn target(&self, source: &Tokenized, text: &str) -> Result<Tokenized> {
        let (gap, ending) = if self.prompt.is_chat { ("", self.causal().end_piece()) } else { (" ", "\n") };
        let before = self.text(&source.text) + gap;
        let place = before.len()..before.len() + text.len();
        let token = |token: Token| {
            let role = if token.span.start >= place.end { Role::Special } else { token.role };
            Token { span: within(&token.span, &place), role, ..token }
        };
        let whole = self.tokens(&[&before, text, ending].concat())?;
        let tokens = whole.into_iter().skip(source.tokens.len()).map(token).collect();
        Ok(Tokenized { text: text.to_owned(), tokens, is_prompted: true })
    }

    /// How many tokens the source in this prompt has when it is tokenized alone.
    ///
    /// It is read back from the prompt's tokens, so that a request needs to carry nothing else.
    pub(super) fn source_length(&self, prompt: &[TokenId]) -> usize {
        let spelled = self.causal().spelled(prompt);
        let [before, after] = self.margins;
        let source = spelled.get(before..spelled.len().saturating_sub(after)).unwrap_or_default();
        // Text that was tokenized within its prompt does not fail alone.
        self.causal().tokens(&String::from_utf8_lossy(source)).map_or(prompt.len(), |tokens| tokens.len())
    }
}

fn overlaps(one: &Range<usize>, other: &Range<usize>) -> bool {
    one.start.max(other.start) < one.end.min(other.end)
}

/// The part of `span` that lies in `place`, counted from its start.
fn within(span: &Range<usize>, place: &Range<usize>) -> Range<usize> {
    let inside = |at: usize| at.clamp(place.start, place.end) - place.start;
    inside(span.start)..inside(span.end)
}
