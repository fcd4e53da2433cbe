//! A stacked bar for each word of the output: how much of it comes from the source, and how much from before it.

use super::SHARES;
use crate::analysis::attention::units;
use crate::analysis::contributions::{Contributions, Shares};
use crate::analysis::trace::Trace;
use crate::common::wording::percent;
use crate::plot::{Cell, Chart, Datum, Figure, Ink, Provenance, Series, SeriesKind, Table};

/// One band of the bars.
struct Origin {
    name: &'static str,
    column: &'static str,
    ink: Ink,
    share: fn(&Shares) -> f32,
}

const SOURCE: Origin = Origin { name: "Source", column: "source_percent", ink: Ink::Blue, share: |all| all.source };
const PROMPT: Origin =
    Origin { name: "Rest of the prompt", column: "prompt_percent", ink: Ink::Sky, share: |all| all.prompt };
const OUTPUT: Origin =
    Origin { name: "Earlier words", column: "earlier_percent", ink: Ink::Orange, share: |all| all.output };

impl Origin {
    fn percent_of(&self, shares: &Shares) -> f64 {
        100.0 * f64::from((self.share)(shares))
    }
}

pub fn figure(trace: &Trace, contributions: &Contributions, by_word: bool, provenance: Provenance) -> Figure {
    let has_prompt = trace.setup.model.layout().is_decoder_only();
    let origins: &[Origin] = if has_prompt { &[SOURCE, PROMPT, OUTPUT] } else { &[SOURCE, OUTPUT] };
    let shares = if by_word { &contributions.word_shares } else { &contributions.token_shares };
    let labels = Vec::from_iter(units(&trace.target, by_word).into_iter().map(|unit| unit.label));

    let mut table = Table::default();
    table.add_column("index", (0..labels.len()).map(Cell::Count));
    table.add_column(if by_word { "word" } else { "token" }, labels.iter().cloned().map(Cell::text));
    for origin in origins {
        table.add_column(origin.column, shares.iter().map(|shares| Cell::Number(origin.percent_of(shares))));
    }

    // Every bar stands on 0, so the highest is drawn first and the others over it.
    let series = (0..origins.len()).rev().map(|top| {
        let bars = shares.iter().zip(&labels).enumerate().map(|(index, (shares, label))| Datum {
            x: index as f64,
            y: origins[..=top].iter().map(|origin| origin.percent_of(shares)).sum::<f64>().min(100.0),
            description: format!("{label}: {}", described(origins, shares)),
            ..Datum::default()
        });
        let Origin { name, ink, .. } = origins[top];
        Series { name: name.to_owned(), kind: SeriesKind::Bars(0.72), ink, data: bars.collect() }
    });
    let chart = Chart {
        x_title: "Translation".to_owned(),
        y_title: "Contribution (%)".to_owned(),
        series: series.collect(),
        categories: labels,
        table,
    };
    let note = format!("By ALTI+. In all: {}.", described(origins, &contributions.totals));
    Figure::new(SHARES, "The source against the earlier words", &note, provenance, chart)
}

fn described(origins: &[Origin], shares: &Shares) -> String {
    let named = |origin: &Origin| format!("{} {}", origin.name.to_lowercase(), percent((origin.share)(shares).into()));
    Vec::from_iter(origins.iter().map(named)).join(", ")
}
