//! Error rates against gold links, as a table and as the grid of heads.

use std::collections::BTreeMap;

use super::measure::Scores;
use super::request::AlignRequest;
use crate::analysis::alignment::Method;
use crate::analysis::attention::RowLabel;
use crate::analysis::basis::Basis;
use crate::analysis::figures::{GridOptions, Measure, provenance};
use crate::analysis::scope::Scope;
use crate::common::wording::{counted, decimal};
use crate::data::links::{Agreement, Gold};
use crate::engine::heads::HeadId;
use crate::plot::{Cell, Field, Figure, Provenance, Scale, Table};

pub const TABLE: &str = "alignment";
pub const TABLE_OF_FILE: &str = "links-score";
pub const GRID: &str = "heads-alignment";
const TITLE: &str = "Alignment error rate";

/// A head under the labelling of rows that suits it better.
#[derive(Clone, Copy)]
pub struct HeadScore {
    pub rows: RowLabel,
    pub error_rate: f64,
}

pub fn head_scores(scores: &Scores) -> BTreeMap<HeadId, HeadScore> {
    let mut by_head = BTreeMap::new();
    for &(method, agreement) in &scores.by_method {
        if let Method::Mean { scope: Scope::Head(head), rows } = method
            && let Some(error_rate) = agreement.error_rate()
            && by_head.get(&head).is_none_or(|other: &HeadScore| error_rate < other.error_rate)
        {
            by_head.insert(head, HeadScore { rows, error_rate });
        }
    }
    by_head
}

/// Without scores, nothing has been measured yet.
pub fn grid(request: &AlignRequest, scores: Option<&Scores>, options: GridOptions) -> Figure {
    let by_head = scores.map(head_scores).unwrap_or_default();
    let by_input = by_head.iter().filter(|(_, score)| score.rows == RowLabel::Input).map(|(&head, _)| head);
    let explanation = "Each head in use that reads the source, with its rows labelled by the predicted token or, \
                       where that is better, by the input. Lower is better.";
    let measure = Measure {
        name: GRID.to_owned(),
        title: TITLE.to_owned(),
        note: format!("{explanation} {}", scores.map(extent).unwrap_or_default()),
        unit: format!("{TITLE}, %"),
        values: by_head.iter().map(|(&head, score)| (head, score.error_rate)).collect(),
        scale: Scale { limit: 100.0, is_reversed: true, ..Scale::SHARE },
        dots: Some(("by input token".to_owned(), by_input.collect())),
        estimates: BTreeMap::new(),
        unmeasured: Vec::new(),
    };
    measure.figure(request.basis.setup.model.layout(), provenance_of(request), options)
}

pub fn table(request: &AlignRequest, scores: &Scores) -> Figure {
    let (methods, agreements): (Vec<_>, Vec<_>) = scores.by_method.iter().copied().unzip();
    let names = methods.iter().map(|method| match method {
        Method::Vote => (Cell::text("vote"), Cell::Blank),
        Method::Mean { scope, rows } => (Cell::text(scope.to_string()), Cell::text(rows.name())),
    });
    let (heads, rows): (Vec<_>, Vec<_>) = names.unzip();
    let mut table = scores_table(&agreements);
    table.insert_column(0, "heads", heads);
    table.insert_column(1, "rows", rows);
    Figure::new(TABLE, TITLE, &extent(scores), provenance_of(request), table)
}

/// For links that another program wrote.
pub fn table_of_file(name: &str, agreement: Agreement, gold: &Gold) -> Figure {
    let provenance = Provenance(vec![Field::new("links_file", name), gold_field(gold)]);
    Figure::new(TABLE_OF_FILE, TITLE, "", provenance, scores_table(&[agreement]))
}

/// Such as "error rate 26.1, precision 75.0, recall 72.7".
pub fn worded(agreement: Agreement) -> String {
    let scores = SCORES.iter().filter_map(|(name, score)| Some((name.replace('_', " "), score(agreement)?)));
    Vec::from_iter(scores.map(|(name, score)| format!("{name} {}", decimal(score, 1)))).join(", ")
}

type Score = fn(Agreement) -> Option<f64>;

const SCORES: [(&str, Score); 3] =
    [("error_rate", Agreement::error_rate), ("precision", Agreement::precision), ("recall", Agreement::recall)];

fn scores_table(agreements: &[Agreement]) -> Table {
    let mut table = Table::default();
    for (name, score) in SCORES {
        table.add_column(name, agreements.iter().map(|&agreement| score(agreement).map_or(Cell::Blank, Cell::Number)));
    }
    table.add_column("links", agreements.iter().map(|agreement| Cell::Count(agreement.links)));
    table.add_column("sure_gold_links", agreements.iter().map(|agreement| Cell::Count(agreement.sure)));
    table
}

fn extent(scores: &Scores) -> String {
    let rows = counted(scores.rows_done, "row");
    match scores.rows_refused {
        0 => format!("Over {rows}, with the reference forced."),
        refused => format!(
            "Over {rows}, with the reference forced. The gold links of {refused} that could not be aligned count as missed."
        ),
    }
}

fn provenance_of(request: &AlignRequest) -> Provenance {
    let Basis { setup, corpus, mask, .. } = &request.basis;
    let mut provenance = provenance::of_setup(setup, &corpus.name, mask);
    provenance.0.extend(request.gold.as_ref().map(|gold| gold_field(gold)));
    provenance
}

fn gold_field(gold: &Gold) -> Field {
    Field::new("gold", &gold.description())
}
