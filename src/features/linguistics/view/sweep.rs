//! The pages that need a sweep: Curves, Losses and Correlation. A click on a number leads to its sentences.

use std::sync::Arc;

use egui::text::LayoutJob;
use egui::{Label, ScrollArea, Ui};

use super::{LinguisticsPanel, Page, annotator_failed, choose, chosen, loss_scale, row_names};
use crate::analysis::diff::TextDiff;
use crate::app::{Action, Colouring, Latest, MaskAction, State};
use crate::engine::heads::HeadMask;
use crate::features::importance::view::waiting::Wanted;
use crate::features::importance::{Errand, Order};
use crate::features::linguistics::figures::CategoryMask;
use crate::features::linguistics::jobs::Charts;
use crate::features::linguistics::measure::Counted;
use crate::features::linguistics::{ByCategory, Linguistics};
use crate::gui::folding::two_cards;
use crate::gui::list_row::{ListRow, marked};
use crate::gui::offer::{Offer, Sketch};
use crate::gui::table::{RowName, Shown};
use crate::gui::widgets::{centred_note, fade_unless, faint, filling_card, strong};
use crate::gui::{View, chart, table};
use crate::plot::{Figure, Scale};

const CURVES: Offer<'_> = Offer {
    title: "What goes first as heads are masked?",
    gives: "This ranks the heads by a sweep, and masks more and more of them. \
            A curve for each category, such as nouns or subjects, shows how many are still right.",
    sketch: Sketch::Curves,
};
const LOSSES: Offer<'_> = Offer {
    title: "What do the most important heads carry?",
    gives: "This ranks the heads by a sweep, and masks the most important. \
            A table shows what each category loses, beside sentences in which you can see it.",
    sketch: Sketch::Grid,
};
const CORRELATION: Offer<'_> = Offer {
    title: "Do the important heads carry every kind of word?",
    gives: "This masks each head in turn, and sets what BLEU loses against what each category loses.",
    sketch: Sketch::Scatter,
};
const CORRELATIONS: [Shown<'_>; 2] = [
    Shown::new(
        "pearson",
        "Correlation",
        "Do the heads that cost most BLEU also cost most of this category? 1 is always, and 0 no more than by chance \
         (Pearson's r)",
    ),
    Shown::new(
        "spearman",
        "Rank\ncorrelation",
        "The same, by the heads' order alone, so that no one head decides it (Spearman's)",
    ),
];
const DIVERGENCES: [Shown<'_>; 2] = [
    Shown::new(
        "kl_norm",
        "Divergence,\nrescaled",
        "How differently the two losses are spread over the heads, once each is stretched to run from 0 to 1. \
         Lower is more alike (Kullback-Leibler divergence, in nats)",
    ),
    Shown::new(
        "kl_softmax",
        "Divergence,\nsoftmax",
        "The same, once each is turned into shares by a softmax, which gives the largest values most weight",
    ),
];

impl LinguisticsPanel {
    /// The run that the three pages share.
    pub(super) fn wanted(&self, state: &State) -> Wanted<'static> {
        let offer = match self.page {
            Page::Curves => CURVES,
            Page::Losses => LOSSES,
            _ => CORRELATION,
        };
        let colouring = ByCategory.is_offered(state).then(|| Arc::new(ByCategory) as _);
        Wanted {
            errand: Errand::Categories { same_split: self.same_split },
            offer,
            button: "Analyse all heads",
            colouring,
        }
    }

    /// Whether the page has something to show, if only a part.
    pub(super) fn has_results(&self, state: &State) -> bool {
        let Some(Latest { value: Ok(charts), .. }) = state.feature::<Linguistics>().charts(state) else { return false };
        state.has_references() && (self.page == Page::Correlation || charts.losses.is_some())
    }

    pub(super) fn sweep_page(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let state = view.state;
        let wanted = self.wanted(state);
        wanted.start_if_quick(view);
        match state.feature::<Linguistics>().charts(state) {
            Some(Latest { value: Ok(charts), is_current, .. }) if self.has_results(state) => {
                fade_unless(ui, is_current);
                self.cards(ui, view, charts);
            }
            Some(Latest { value: Err(reason), .. }) => filling_card(ui, |ui| annotator_failed(ui, view, reason)),
            _ if wanted.errand.is_done(state) => {
                filling_card(ui, |ui| wanted.offer.waiting(ui, "Annotating the translations…"))
            }
            _ => filling_card(ui, |ui| wanted.stand_in(ui, view, |_, _| {})),
        }
    }

    fn cards(&mut self, ui: &mut Ui, view: &mut View<'_>, charts: &Charts) {
        let Charts { counted, curve, important, scatter, .. } = charts;
        match self.page {
            Page::Curves => two_cards(ui, 0.5, ["This category", "All categories"], |ui, is_left| {
                self.chart(ui, view, counted, if is_left { curve } else { important }.as_deref())
            }),
            Page::Losses => two_cards(ui, 0.62, ["Losses", "Examples"], |ui, is_left| {
                if is_left { self.losses(ui, view, charts) } else { self.examples(ui, view, counted) }
            }),
            _ => two_cards(
                ui,
                if self.shows_divergences { 0.58 } else { 0.46 },
                ["Correlations", "Each head"],
                |ui, is_left| {
                    if is_left {
                        self.correlations(ui, view, charts)
                    } else {
                        self.chart(ui, view, counted, scatter.as_deref())
                    }
                },
            ),
        }
    }

    fn open(&mut self, view: &mut View<'_>, mask: HeadMask, page: Page) {
        view.act(Action::Mask(MaskAction::Set(mask)));
        self.page = page;
    }

    fn chart(&mut self, ui: &mut Ui, view: &mut View<'_>, counted: &Counted, figure: Option<&Figure>) {
        let Some(figure) = figure else { return centred_note(ui, "The references have none of this category") };
        let Some(target) = chart::show(ui, figure) else { return };
        if let Some(CategoryMask { category, mask }) = target.get() {
            choose(view, &category);
            self.open(view, mask, Page::Mask);
        } else if let Some(mask) = target.get().or_else(|| Some(counted.mask_with(&[target.get()?]))) {
            self.open(view, mask, Page::Mask);
        }
    }

    fn losses(&mut self, ui: &mut Ui, view: &mut View<'_>, Charts { counted, losses, of_level, .. }: &Charts) {
        let (Some(figure), Some(curves)) = (losses, &counted.results.category_curves) else { return };
        let selected = of_level.iter().position(|category| *category == chosen(view).category);
        let points: Vec<_> = curves.points.iter().filter(|point| point.order == Order::Important).collect();
        let counts = points.iter().skip(1).map(|point| point.heads.len());
        let names = Vec::from_iter(counts.map(|count| [count.to_string(), counted_heads(count)]));
        let scale = loss_scale(figure, of_level.len(), |name| name != "baseline");
        let meaning = "What is lost with so many of the most important heads masked. Click a cell to see its sentences";
        let mut columns =
            vec![Shown::new("baseline", "Full\nmodel", "The percentage that is right with no head masked")];
        columns.extend(names.iter().map(|[name, heading]| Shown { scale, ..Shown::new(name, heading, meaning) }));
        let mut rows = row_names(of_level);
        rows.push(RowName {
            name: "length ratio".to_owned(),
            meaning: "The translations' length over the references'. Far above 1, the model is repeating itself"
                .to_owned(),
            is_choice: false,
        });
        if let Some((row, column)) = table::show(ui, figure, &rows, &columns, selected) {
            choose(view, &of_level[row]);
            if let Some(point) = column.checked_sub(1) {
                self.open(view, counted.mask_with(&points[point].heads), Page::Mask);
            }
        }
    }

    fn examples(&mut self, ui: &mut Ui, view: &mut View<'_>, counted: &Counted) {
        let Some(first) = counted.examples.first() else { return centred_note(ui, "There are no examples yet") };
        let note = format!(
            "Translated without the {} most important heads, and as many of the least.",
            first.important_heads.len()
        );
        ui.spacing_mut().item_spacing.y = 3.0;
        ui.label(strong("Examples")).on_hover_text("Those where the two masks differ most, so they are not typical");
        ui.add(Label::new(faint(note)).wrap());
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            for example in &counted.examples {
                let lines = example_lines(ui, &example.texts);
                let corpus = &counted.experiment().corpus;
                let row = ListRow { corpus, index: example.row, badge: String::new(), lines, is_selected: false };
                if row.show(ui, "Example").clicked() {
                    view.act(Action::SelectRow(example.row));
                    self.open(view, counted.mask_with(&example.important_heads), Page::Parse);
                }
            }
        });
    }

    fn correlations(&self, ui: &mut Ui, view: &mut View<'_>, Charts { correlations, categories, .. }: &Charts) {
        let Some(figure) = correlations else { return };
        let mut columns = CORRELATIONS.map(|column| Shown { places: 2, ..column }).to_vec();
        // A correlation is no change for the better or the worse, so it is coloured as an amount.
        columns[0].scale = Some(Scale::covering(1.2, false));
        if self.shows_divergences {
            columns.extend(DIVERGENCES.map(|column| Shown { places: 3, ..column }));
        }
        let selected = categories.iter().position(|category| *category == chosen(view).category);
        if let Some((row, _)) = table::show(ui, figure, &row_names(categories), &columns, selected) {
            choose(view, &categories[row]);
        }
    }
}

/// On two lines, for a narrow column.
fn counted_heads(count: usize) -> String {
    crate::common::wording::counted(count, "head").replace(' ', "\n")
}

/// Each after its name. The masked translations have their new words marked.
fn example_lines(ui: &Ui, [reference, full, without_most, without_least]: &[String; 4]) -> Vec<LayoutJob> {
    let lines = [
        ("Reference: ", reference, Vec::new()),
        ("Full model: ", full, Vec::new()),
        ("Without the most: ", without_most, TextDiff::new(full, without_most).added),
        ("Without the least: ", without_least, TextDiff::new(full, without_least).added),
    ];
    let lines = lines.map(|(name, text, new_words)| {
        let spans = Vec::from_iter(new_words.iter().map(|span| name.len() + span.start..name.len() + span.end));
        marked(ui, &format!("{name}{text}"), &spans, false)
    });
    lines.into()
}
