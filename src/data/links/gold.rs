//! Gold links, read by the one convention that the evidence leaves.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::file::{Convention, Lengths, LinkFile, Order};
use super::{Agreement, Link, Links};
use crate::data::corpus::Corpus;

/// A file of gold links, with what the user has said about it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GoldSource {
    pub file: PathBuf,
    pub first_number: Option<usize>,
    pub order: Option<Order>,
}

pub struct Gold {
    pub source: GoldSource,
    pub name: String,
    pub convention: Convention,
    rows: Vec<GoldRow>,
}

struct GoldRow {
    sure: Links,
    /// With the sure ones.
    possible: Links,
}

impl GoldSource {
    /// For a corpus that was read with this `limit`.
    pub fn load(&self, corpus: &Corpus, limit: Option<usize>) -> Result<Gold> {
        ensure!(
            corpus.has_references(),
            "gold links are between sources and references, and {} has no references",
            corpus.name
        );
        let lengths = Vec::from_iter(corpus.pairs.iter().map(Lengths::of));
        self.read(lengths.len(), limit, &lengths)
    }

    /// Without sentences, the only evidence of how to read it is the `links` to score, which should mostly agree with it.
    pub fn load_beside(&self, links: &[Links], limit: Option<usize>) -> Result<Gold> {
        let gold = self.in_order_of(links, limit)?;
        // One link to no word, written as word 0, makes a file that counts from 1 look as if it counted from 0.
        let error_rate = |links: &[Links]| gold.agreement_of_all(links).error_rate();
        ensure!(
            [-1, 1].into_iter().all(|step| error_rate(links) <= error_rate(&shifted(links, step))),
            "{} agrees better if the words of one file are counted from 0 and the other's from 1: take out any \
             links to no word, or give the sentences with --corpus",
            gold.name
        );
        Ok(gold)
    }

    fn in_order_of(&self, links: &[Links], limit: Option<usize>) -> Result<Gold> {
        let in_order = |order| Self { order: Some(order), ..self.clone() }.read(links.len(), limit, &[]);
        if let Some(order) = self.order {
            return in_order(order);
        }
        let same = in_order(Order::SourceFirst)?;
        let turned = in_order(Order::TargetFirst)?;
        ensure!(
            same.agreement_of_all(links).error_rate() <= turned.agreement_of_all(links).error_rate(),
            "{} agrees better with its sides changed round: give the sentences with --corpus, or say which word \
             comes first with --gold-order",
            same.name
        );
        Ok(same)
    }

    fn read(&self, row_count: usize, limit: Option<usize>, lengths: &[Lengths]) -> Result<Gold> {
        let file = LinkFile::read(&self.file)?;
        file.ensure_rows(row_count, limit)?;
        ensure!(file.has_links_within(row_count), "{} has no links for these rows", file.name);
        let convention = self.convention_of(&file, row_count, lengths)?;
        let row = |row| GoldRow { sure: file.sure_links(row, convention), possible: file.links(row, convention) };
        let rows = Vec::from_iter((0..row_count).map(row));
        Ok(Gold { source: self.clone(), name: file.name, convention, rows })
    }

    fn convention_of(&self, file: &LinkFile, row_count: usize, lengths: &[Lengths]) -> Result<Convention> {
        let mut candidates = self.conventions();
        // A stable sort, so that of two that fit equally badly the likelier is named.
        let likely_number = usize::from(file.clearly_counts_from_one());
        candidates.sort_by_cached_key(|&one| (file.misfit_count(one, lengths), one.first_number != likely_number));
        let best = candidates[0];
        file.ensure_fit(best, lengths)?;

        candidates.retain(|&other| file.misfit_count(other, lengths) == 0);
        if file.clearly_counts_from_one() {
            candidates.retain(|other| other.first_number == best.first_number);
        }
        ensure!(
            candidates.iter().all(|other| other.first_number == best.first_number),
            "{} has too few links to tell whether it counts from 0 or from 1: say which with --gold-from",
            file.name
        );
        let reads_alike = |&other: &Convention| {
            (0..row_count).all(|row| {
                file.links(row, other) == file.links(row, best)
                    && file.sure_links(row, other) == file.sure_links(row, best)
            })
        };
        ensure!(
            candidates.iter().all(reads_alike),
            "{} fits the sentences both with the source word first and with the target word first: say which with \
             --gold-order",
            file.name
        );
        Ok(best)
    }

    /// Those that the user has not ruled out.
    fn conventions(&self) -> Vec<Convention> {
        let numbers = self.first_number.map_or(vec![0, 1], |stated| vec![stated]);
        let orders = self.order.map_or(vec![Order::SourceFirst, Order::TargetFirst], |stated| vec![stated]);
        let with_orders = |first_number| orders.iter().map(move |&order| Convention { first_number, order });
        numbers.into_iter().flat_map(with_orders).collect()
    }
}

/// With both words of every link moved by `step`.
fn shifted(links_by_row: &[Links], step: isize) -> Vec<Links> {
    let moved = |link: &Link| Link {
        source: link.source.wrapping_add_signed(step),
        target: link.target.wrapping_add_signed(step),
    };
    links_by_row.iter().map(|links| links.iter().map(moved).collect()).collect()
}

impl Gold {
    pub fn agreement(&self, row: usize, links: &Links) -> Agreement {
        let GoldRow { sure, possible } = &self.rows[row];
        Agreement {
            links: links.len(),
            sure: sure.len(),
            sure_found: links.intersection(sure).count(),
            possible_found: links.intersection(possible).count(),
        }
    }

    pub fn agreement_of_all(&self, links_by_row: &[Links]) -> Agreement {
        let mut total = Agreement::default();
        links_by_row.iter().enumerate().for_each(|(row, links)| total += self.agreement(row, links));
        total
    }

    /// Its name, and how it was read.
    pub fn description(&self) -> String {
        format!("{}, {}", self.name, self.convention)
    }
}
