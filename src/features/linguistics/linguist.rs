//! An annotator with a memory, so that each distinct text is annotated once.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use rayon::prelude::*;

use super::matching::Profile;
use super::{Count, Tally};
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

/// What a translation lacks of one category.
pub struct Loss {
    pub row: usize,
    pub count: usize,
    /// In the reference.
    pub spans: Vec<Range<usize>>,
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

    /// Those of the paper that the annotator can tell.
    pub fn usual_categories(&self) -> Vec<Category> {
        Category::of_the_paper().filter(|category| self.annotator.levels.contains(&category.level)).collect()
    }

    /// All of a level's that the references have, the most frequent first.
    pub fn categories_in(&self, tally: &Tally, level: Level) -> Vec<(Category, usize)> {
        let total = |(name, &number): (&String, &u32)| {
            Some((Category::new(level, name), tally.counts.get(number as usize)?.total))
        };
        let mut found: Vec<_> =
            locked(&self.numbers)[level as usize].iter().filter_map(total).filter(|found| found.1 > 0).collect();
        found.sort_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        found
    }

    fn profiles<'a>(
        &self,
        texts: impl Iterator<Item = &'a str>,
        control: &dyn Control,
    ) -> Result<HashMap<&'a str, Arc<Profile>>> {
        control.proceed()?;
        let distinct: BTreeSet<_> = texts.collect();
        let is_new = |text: &&str| !locked(&self.profiles).contains_key(*text);
        let new: Vec<_> = distinct.iter().copied().filter(is_new).collect();
        let sentences = self.annotator.annotate(&new, control)?;
        let (mut profiles, mut numbers) = (locked(&self.profiles), locked(&self.numbers));
        for (text, sentence) in new.into_iter().zip(sentences) {
            let profile = Profile::new(&sentence, self.annotator.tags, |level, name| {
                let next = numbers.iter().map(HashMap::len).sum::<usize>() as u32;
                let known = &mut numbers[level as usize];
                known.get(name).copied().unwrap_or_else(|| *known.entry(name.to_owned()).or_insert(next))
            });
            profiles.insert(text.to_owned(), Arc::new(profile));
        }
        Ok(distinct.into_iter().map(|text| (text, profiles[text].clone())).collect())
    }

    /// One tally for each of `masks`. `texts` gives a row's reference, and its output under each.
    pub fn tally<'a, R: Sync>(
        &self,
        masks: usize,
        rows: &'a [R],
        texts: impl Fn(&'a R) -> (&'a str, Vec<&'a str>),
        control: &dyn Control,
    ) -> Result<Vec<Tally>> {
        let mut tallies = vec![Tally::default(); masks];
        for block in rows.chunks(BLOCK) {
            let block: Vec<_> = block.iter().map(&texts).collect();
            let profiles = self.profiles(
                block.iter().flat_map(|(reference, outputs)| outputs.iter().chain([reference]).copied()),
                control,
            )?;
            let compare = |(reference, outputs): &(&'a str, Vec<&'a str>)| {
                let mut distinct = HashMap::new();
                let counts = |output: &&'a str| {
                    let (reference, profile) = (&profiles[reference], &profiles[output]);
                    distinct
                        .entry(*output)
                        .or_insert_with(|| Arc::new((reference.counts(profile), reference.len(), profile.len())))
                        .clone()
                };
                outputs.iter().map(counts).collect::<Vec<_>>()
            };
            let compared: Vec<_> = block.par_iter().map(compare).collect();
            tallies.par_iter_mut().enumerate().for_each(|(mask, tally)| {
                compared.iter().for_each(|row| tally.add(&row[mask].0, row[mask].1, row[mask].2))
            });
        }
        Ok(tallies)
    }

    /// One tally for each of the two translations of rows as [`Linguist::losses`] takes them.
    pub fn before_and_after(&self, rows: &[(usize, [&str; 3])], control: &dyn Control) -> Result<[Tally; 2]> {
        let mut tallies = self.tally(2, rows, |(_, texts)| (texts[0], texts[1..].to_vec()), control)?;
        Ok([0, 1].map(|side| std::mem::take(&mut tallies[side])))
    }

    /// Each row has its number, its reference, and two translations. The rows where the second loses most come first.
    pub fn losses(
        &self,
        categories: &[Category],
        rows: &[(usize, [&str; 3])],
        control: &dyn Control,
    ) -> Result<Vec<Loss>> {
        let mut losses = Vec::new();
        for block in rows.chunks(BLOCK) {
            let profiles = self.profiles(block.iter().flat_map(|row| row.1), control)?;
            let numbers: Vec<_> = categories.iter().filter_map(|category| self.number(category)).collect();
            for &(row, texts) in block {
                let [reference, before, after] = texts.map(|text| &*profiles[text]);
                let (counts, spans): (Vec<_>, Vec<_>) =
                    numbers.iter().map(|&number| reference.lost(number, before, after)).unzip();
                losses.extend(
                    Some(Loss { row, count: counts.iter().sum(), spans: spans.concat() }).filter(|loss| loss.count > 0),
                );
            }
        }
        losses.sort_by_key(|loss| std::cmp::Reverse(loss.count));
        Ok(losses)
    }
}
