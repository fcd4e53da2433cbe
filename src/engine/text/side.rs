//! The source's or the target's half of a tokenizer: it cuts the added tokens out of a text, and splits the rest.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Result, ensure};
use regex::{Regex, RegexBuilder};

use super::pipeline::Pipeline;
use super::settings::{Added, Settings};
use super::splitter::Splitter;
use super::vocabulary::{Ids, Spelling, Vocabulary};
use super::{Token, TokenId};

#[derive(Clone)]
pub(super) struct Side {
    pub splitter: Arc<Splitter>,
    pub vocabulary: Arc<Vocabulary>,
    /// Finds the added tokens, unless the splitter does.
    pub added: Option<Regex>,
}

/// The special tokens of the families' own, which their files need not list.
fn unlisted_special(ids: &Ids, more: &[&str]) -> Vec<Added> {
    let is_sentinel = |piece: &str| piece.strip_prefix("<extra_id_").is_some_and(|rest| rest.ends_with('>'));
    let is_special = |piece: &&String| ["</s>", "<unk>", "<pad>"].contains(&piece.as_str()) || is_sentinel(piece);
    let common = ids.keys().filter(is_special).map(String::as_str);
    common.chain(more.iter().copied().filter(|piece| ids.contains_key(*piece))).map(Added::special).collect()
}

impl Side {
    /// `special` names the family's special tokens besides the common ones.
    pub fn new(
        splitter: Splitter,
        ids: Ids,
        spelling: Spelling,
        special: &[&str],
        settings: &Settings,
    ) -> Result<Self> {
        let ids = with_added(ids, &settings.added);
        let added = [settings.added.clone(), unlisted_special(&ids, special)].concat();
        let unknown = settings.unknown_piece();
        ensure!(ids.contains_key(unknown), "its vocabulary has no {unknown}");
        let vocabulary = Vocabulary::new(ids, spelling, &added, unknown);
        Ok(Self { splitter: splitter.into(), vocabulary: vocabulary.into(), added: Some(pattern(&added)?) })
    }

    pub fn of_pipeline(mut pipeline: Pipeline, special: &[&str], settings: &Settings) -> Result<Self> {
        let unlisted = unlisted_special(&pipeline.0.get_vocab(true), special);
        let listed: HashSet<_> = settings.added.iter().map(|token| &token.content).collect();
        let unlisted = unlisted.into_iter().filter(|token| !listed.contains(&token.content));
        let added = pipeline.add(&Vec::from_iter(settings.added.iter().cloned().chain(unlisted)))?;
        let vocabulary =
            Vocabulary::new(pipeline.0.get_vocab(true), pipeline.spelling()?, &added, settings.unknown_piece());
        Ok(Self { splitter: Splitter::Json(Box::new(pipeline.0)).into(), vocabulary: vocabulary.into(), added: None })
    }

    /// The tokens of `text` from the byte `start` on.
    pub fn tokens(&self, text: &str, start: usize) -> Result<Vec<Token>> {
        let mut tokens = Vec::new();
        let mut at = start;
        loop {
            let added = self.added.as_ref().and_then(|added| added.find_at(text, at));
            let pieces = self.splitter.split(&text[at..added.map_or(text.len(), |found| found.start())])?;
            for (piece, span) in pieces {
                tokens.push(self.vocabulary.token(&piece, at + span.start..at + span.end));
            }
            let Some(found) = added else { return Ok(tokens) };
            let is_whole = self.vocabulary.ids.contains_key(found.as_str());
            let piece = if is_whole { found.as_str() } else { found.as_str().trim() };
            tokens.push(self.vocabulary.token(piece, found.range()));
            at = found.end();
        }
    }
}

/// A stated id wins over the vocabulary's. A new token that has none gets the next.
fn with_added(mut ids: Ids, added: &[Added]) -> Ids {
    let stated: HashSet<_> = added.iter().filter_map(|token| token.id).collect();
    ids.retain(|_, id| !stated.contains(id));
    ids.extend(added.iter().filter_map(|token| Some((token.content.clone(), token.id?))));
    for token in added {
        let next = ids.len() as TokenId;
        ids.entry(token.content.clone()).or_insert(next);
    }
    ids
}

/// Matches the longest added token that starts first, with any spaces that it takes in.
fn pattern(added: &[Added]) -> Result<Regex> {
    const ROOM_FOR_MANY_TOKENS: usize = 1 << 28;
    let mut longest_first: Vec<_> = added.iter().collect();
    longest_first.sort_by_key(|token| std::cmp::Reverse(token.content.len()));
    let spaces = |are_taken: bool| if are_taken { r"\s*" } else { "" };
    let alternative = |token: &Added| {
        ensure!(!token.single_word, "its added token {} sets single_word, which is not supported", token.content);
        Ok(format!("{}{}{}", spaces(token.lstrip), regex::escape(&token.content), spaces(token.rstrip)))
    };
    let alternatives: Vec<_> = longest_first.into_iter().map(alternative).collect::<Result<_>>()?;
    Ok(RegexBuilder::new(&alternatives.join("|")).size_limit(ROOM_FOR_MANY_TOKENS).build()?)
}
