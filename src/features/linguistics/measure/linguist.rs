//! An annotator with a memory, so that each distinct text is annotated once.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use rayon::prelude::*;

use super::matching::Profile;
use super::{Count, Loss, Tally};
use crate::common::control::Control;
use crate::data::annotate::{Annotator, Category, Level};

/// Rows are annotated this many at a time, so that a cancelled job leaves its work behind.
const BLOCK: usize = 64;

pub struct Linguist {
    pub annotator: Annotator,
    profiles: Mutex<HashMap<String, Arc<Profile>>>,
    /// For each level, the numbers of the categories seen so far.
    numbers: Mutex<[HashMap<String, u32>; 3]>,
}

/// A row's reference, with its translations before and after masking.
#[derive(Clone, Copy)]
pub struct Comparison<'a> {
    pub row: usize,
    pub reference: &'a str,
    pub before: &'a str,
    pub after: &'a str,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Linguist {
    pub fn new(annotator: Annotator) -> Self {
        Self { annotator, profiles: Mutex::default(), numbers: Mutex::default() }
    }

    /// How many texts it has annotated.
    pub fn annotated(&self) -> usize {
        locked(&self.profiles).len()
    }

    fn number(&self, category: &Category) -> Option<u32> {
        locked(&self.numbers)[category.level as usize].get(&category.name).copied()
    }

    pub fn count(&self, tally: &Tally, category: &Category) -> Count {
        self.number(category).and_then(|number| tally.counts.get(number as usize).copied()).unwrap_or_default()
    }

    /// All of a level's that the references have, with how many of each, the most frequent first.
    pub fn categories_in(&self, tally: &Tally, level: Level) -> Vec<(Category, usize)> {
        let seen: Vec<_> =
            locked(&self.numbers)[level as usize].keys().map(|name| Category::new(level, name)).collect();
        let totals = seen.iter().map(|category| (category.clone(), self.count(tally, category).total));
        let mut found: Vec<_> = totals.filter(|&(_, total)| total > 0).collect();
        found.sort_by_cached_key(|(category, total)| (Reverse(*total), category.clone()));
        found
    }

    fn profiles<'a>(&self, texts: BTreeSet<&'a str>, control: &dyn Control) -> Result<HashMap<&'a str, Arc<Profile>>> {
        control.proceed()?;
        let new: Vec<_> = texts.iter().copied().filter(|&text| !locked(&self.profiles).contains_key(text)).collect();
        let sentences = self.annotator.annotate(&new, control)?;
        let mut profiles = locked(&self.profiles);
        let mut numbers = locked(&self.numbers);
        for (text, sentence) in new.into_iter().zip(sentences) {
            let profile = Profile::new(&sentence, self.annotator.tags, |level, name| {
                let next = numbers.iter().map(HashMap::len).sum::<usize>() as u32;
                let known = &mut numbers[level as usize];
                known.get(name).copied().unwrap_or_else(|| *known.entry(name.to_owned()).or_insert(next))
            });
            profiles.insert(text.to_owned(), Arc::new(profile));
        }
        Ok(texts.into_iter().map(|text| (text, profiles[text].clone())).collect())
    }

    /// Adds `rows` to one tally for each mask. `texts` gives a row's reference, and its output under each.
    pub fn tally<'a, R>(
        &self,
        tallies: &mut [Tally],
        rows: &'a [R],
        texts: impl Fn(&'a R) -> (&'a str, Vec<&'a str>),
        control: &dyn Control,
    ) -> Result<()> {
        for block in rows.chunks(BLOCK) {
            let block: Vec<_> = block.iter().map(&texts).collect();
            let all_texts = block.iter().flat_map(|(reference, outputs)| outputs.iter().chain([reference]));
            let profiles = self.profiles(all_texts.copied().collect(), control)?;
            let match_row = |(reference, outputs): &(&'a str, Vec<&'a str>)| {
                // Most masks leave a translation as it is.
                let mut distinct = HashMap::new();
                let match_once = |&output: &&'a str| {
                    let matched = || Arc::new(profiles[reference].matched(&profiles[output]));
                    distinct.entry(output).or_insert_with(matched).clone()
                };
                outputs.iter().map(match_once).collect()
            };
            let matched: Vec<Vec<_>> = block.par_iter().map(match_row).collect();
            tallies.par_iter_mut().enumerate().for_each(|(mask, tally)| {
                for row in &matched {
                    tally.add(&row[mask]);
                }
            });
        }
        Ok(())
    }

    /// The rows that lose any of `categories`, the worst first.
    pub fn losses(&self, categories: &[Category], rows: &[Comparison<'_>], control: &dyn Control) -> Result<Vec<Loss>> {
        let mut losses = Vec::new();
        for block in rows.chunks(BLOCK) {
            let texts = block.iter().flat_map(|row| [row.reference, row.before, row.after]);
            let profiles = self.profiles(texts.collect(), control)?;
            let numbers: Vec<_> = categories.iter().filter_map(|category| self.number(category)).collect();
            for &Comparison { row, reference, before, after } in block {
                losses.push(profiles[reference].loss(row, &numbers, &profiles[before], &profiles[after]));
            }
        }
        losses.retain(|loss| loss.count > 0);
        losses.sort_by_key(|loss| Reverse(loss.count));
        Ok(losses)
    }
}
