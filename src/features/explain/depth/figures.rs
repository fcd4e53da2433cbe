//! The figures of the encoder lens, as both the window and the command make them.

use super::table::{DepthTable, Side, Translation};
use super::{DepthScores, Depths};
use crate::analysis::figures::provenance::{self, Score};
use crate::common::wording::{counted, decimal, excerpt};
use crate::data::metrics::Scores;
use crate::plot::{Cell, Chart, Datum, Figure, Ink, Series, SeriesKind, Table};

pub(super) const TRANSLATIONS: &str = "depth-translations";
pub(super) const BLEU: &str = "depth-bleu";

/// Without a mask, `masked` is `full` again. `origin` says where the sentence comes from.
pub fn figure(full: &Depths, masked: &Depths, origin: &str) -> Figure {
    let table = DepthTable { full: side(full), masked: (!masked.mask.is_empty()).then(|| side(masked)) };
    let mut note =
        format!("The decoder reads {} as the encoder has it after so many layers.", excerpt(&full.source_text));
    note += match &table.masked {
        Some(masked) if *masked == table.full => " The mask changes no translation.",
        Some(_) => " What the mask changes is tinted.",
        None => "",
    };
    let provenance = provenance::of_setup(&masked.setup, origin, &masked.mask);
    Figure::new(TRANSLATIONS, "The translation from each depth of the encoder", &note, provenance, table)
}

fn side(depths: &Depths) -> Side {
    let model = &depths.setup.model;
    let translation =
        |tokens: &Vec<_>| Translation { text: model.tokenizer.decode(tokens).text, is_capped: model.is_capped(tokens) };
    depths.translations.iter().map(translation).collect()
}

impl DepthScores {
    pub fn figure(&self) -> Figure {
        let depths = 0..self.full.len();
        let mut table = Table::default();
        table.add_column("encoder_layers", depths.clone().map(Cell::Count));
        table.add_column("bleu_corpus", self.full.iter().map(|scores| Cell::Number(scores.bleu)));
        let mut series = vec![line("Full model", Ink::Blue, &self.full)];
        if let Some(masked) = &self.masked {
            table.add_column("bleu_corpus_masked", masked.iter().map(|scores| Cell::Number(scores.bleu)));
            series.push(line("Masked", Ink::Orange, masked));
        }
        let chart = Chart {
            x_title: "Encoder layers".to_owned(),
            y_title: "BLEU".to_owned(),
            categories: depths.map(|layers| layers.to_string()).collect(),
            series,
            table,
        };
        let sentences = counted(self.sentences, "sentence");
        let note = format!("Over {sentences}, decoded from an encoder that stops after so many layers.");
        let mut provenance =
            provenance::of_run(&self.experiment.run, &self.experiment.corpus.name, &self.experiment.base);
        provenance.0.extend(provenance::signature(&self.experiment, Score::Bleu));
        Figure::new(BLEU, "BLEU by depth of the encoder", &note, provenance, chart)
    }
}

fn line(name: &str, ink: Ink, by_depth: &[Scores]) -> Series {
    let datum = |(layers, scores): (usize, &Scores)| Datum {
        x: layers as f64,
        y: scores.bleu,
        description: format!("{name}, after {}: {} BLEU", counted(layers, "layer"), decimal(scores.bleu, 1)),
        ..Datum::default()
    };
    Series {
        name: name.to_owned(),
        kind: SeriesKind::Line,
        ink,
        data: by_depth.iter().enumerate().map(datum).collect(),
    }
}
