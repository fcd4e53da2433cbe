//! A second model beside the open one: how it is made to work alike, what each is called, and whether they compare.
//!
//! The open model is under the user's mask, and the second never is.

use std::sync::Arc;

use anyhow::{Context, Result, bail};

use crate::common::language::{self, Languages};
use crate::common::wording::counted;
use crate::engine::decode::{Prompt, Setup, Translator};
use crate::engine::heads::HeadMask;

/// `second` with the search of `open`, and with its languages, prefix and prompt as far as it can take them.
/// One that cannot be steered to those languages keeps its own, and [`ensure_comparable`] then says so.
pub fn following(second: &Setup, open: &Setup) -> Result<Setup> {
    let steered = match second.model.is_language_model() {
        true => prompted_like(second, open).with_context(|| format!("{} cannot be prompted", name_of(second)))?,
        false => steered_like(second, open).unwrap_or_else(|_| second.clone()),
    };
    Ok(Setup { beam: open.beam, length_penalty: open.length_penalty, ..named_apart(steered, open) })
}

fn prompted_like(second: &Setup, open: &Setup) -> Result<Setup> {
    let Languages { source, target } = open.languages();
    let unnamed =
        || format!("{} does not name both of its languages: give --source-lang and --target-lang", name_of(open));
    let languages = source.zip(target).with_context(unnamed)?.into();
    let prompt = open.prompt().cloned().unwrap_or(Prompt { languages, ..Prompt::default() });
    Ok(Setup { shots_file: open.shots_file.clone(), ..second.with_prompt(prompt)? })
}

fn steered_like(second: &Setup, open: &Setup) -> Result<Setup> {
    let prefix = understands_prefix_of(&second.model, &open.model).then_some(open.prefix.as_str());
    let steering = second.model.steering(prefix, &open.languages(), |_| Languages::default())?;
    Ok(Setup { prefix: steering.prefix, ..second.with_tags(&steering.tags)? })
}

/// A prefix means the same only to models that have the same tasks, or none, as a model and its copy do.
/// One that was made for one pair of languages would translate another model's prefix as part of the sentence.
fn understands_prefix_of(second: &Translator, open: &Translator) -> bool {
    let is_related = second.network.vocabulary_size() == open.network.vocabulary_size();
    let is_made_for_one_pair = second.own_languages.target.is_some();
    second.tasks == open.tasks && (is_related || !is_made_for_one_pair)
}

/// Figures name a model by its checkpoint, so a folder that has the open model's name gets a longer one.
fn named_apart(second: Setup, open: &Setup) -> Setup {
    let [_, name] = names([open, &second]);
    if name == name_of(&second) {
        return second;
    }
    let mut model = Translator::clone(&second.model);
    model.checkpoint.name = name;
    Setup { model: Arc::new(model), ..second }
}

fn name_of(setup: &Setup) -> &str {
    &setup.model.checkpoint.name
}

/// The open model's and the second's. Folders of one name get as many of their parents as tell them apart.
pub fn names(setups: [&Setup; 2]) -> [String; 2] {
    let paths = setups.map(|setup| match setup.model.checkpoint.own_folder() {
        Some(folder) => Vec::from_iter(folder.iter().map(|part| part.to_string_lossy().into_owned())),
        None => vec![name_of(setup).to_owned()],
    });
    let [open, second] = &paths;
    let shared = open.iter().rev().zip(second.iter().rev()).take_while(|(one, other)| one == other).count();
    let needed = if open == second { 1 } else { shared + 1 };
    paths.map(|parts| parts[parts.len().saturating_sub(needed)..].join("/"))
}

/// Such as "3 heads masked". It counts the heads that an export has removed, too.
pub fn mask_label(setup: &Setup, mask: &HeadMask) -> String {
    let edit = if mask.only_zeroes() { "masked" } else { "edited" };
    let counts = [(setup.model.network.removed.len(), "removed"), (mask.len(), edit)];
    let parts = counts.into_iter().filter(|&(heads, _)| heads > 0);
    let parts = Vec::from_iter(parts.map(|(heads, how)| format!("{} {how}", counted(heads, "head"))));
    if parts.is_empty() { "unmasked".to_owned() } else { parts.join(", ") }
}

/// The [`names`], each with how it is masked. `mask` is the open model's.
pub fn labels(setups: [&Setup; 2], mask: &HeadMask) -> [String; 2] {
    let names = names(setups);
    let masks = [mask, HeadMask::NONE];
    [0, 1].map(|side| format!("{}, {}", names[side], mask_label(setups[side], masks[side])))
}

/// Fails if the two are known to read or to write different languages. `second` is [`following`] `open`.
pub fn ensure_comparable(open: &Setup, second: &Setup) -> Result<()> {
    let theirs = second.languages();
    // Languages that the user states may only label the text, and then the model's own still count.
    let ours = [open.languages(), open.model.languages(&open.prefix)];
    let sides = [
        ("reads", ours.each_ref().map(|languages| languages.source.as_deref()), theirs.source.as_deref()),
        ("writes", ours.each_ref().map(|languages| languages.target.as_deref()), theirs.target.as_deref()),
    ];
    for (verb, [stated, own], theirs) in sides {
        let Some((stated, theirs)) = stated.zip(theirs) else { continue };
        if are_different(stated, theirs) && own.is_none_or(|own| are_different(own, theirs)) {
            let [open, second] = names([open, second]);
            let [ours, theirs] = [stated, theirs].map(language::described);
            bail!("the two cannot be compared: {open} {verb} {ours}, but {second} {verb} {theirs}");
        }
    }
    Ok(())
}

/// A group, such as Opus-MT's `ROMANCE`, may hold any language.
fn are_different(one: &str, other: &str) -> bool {
    [one, other].into_iter().all(language::is_single_language) && !language::is_same_language(one, other)
}
