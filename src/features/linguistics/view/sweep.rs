//! The pages that need a sweep: Curves, Losses and Correlation. A click on a number leads to its sentences.

use egui::{Label, ScrollArea, Ui};

use super::{CATEGORY, LinguisticsPanel, Page, choose, chosen, loss_scale};
use crate::analysis::diff::TextDiff;
use crate::app::{Action, MaskAction, State};
use crate::engine::heads::HeadMask;
use crate::features::importance::{Importance, Order};
use crate::features::linguistics::figures::{CategoryMask, LossMeasure};
use crate::features::linguistics::jobs::Charts;
use crate::features::linguistics::measure::Counted;
use crate::features::linguistics::view_categories;
use crate::gui::folding::two_cards;
use crate::gui::list_row::{ListRow, marked};
use crate::gui::table::Shown;
use crate::gui::widgets::{centred_note, choice, faint, strong};
use crate::gui::{View, chart, table};
use crate::plot::{Figure, Scale};

pub fn waiting_note(state: &State) -> &'static str {
    let is_idle = state.feature::<Importance>().is_idle();
    if is_idle { "Analyse all heads to see this" } else { "This fills in once the heads are ranked" }
}

impl LinguisticsPanel {
    pub(super) fn sweep_page(&mut self, ui: &mut Ui, view: &mut View<'_>, charts: &Charts) {
        let Charts { counted, curve, important, scatter, .. } = charts;
        match self.page {
            Page::Curves => two_cards(ui, 0.5, ["This category", "All categories"], |ui, is_left| {
                self.chart(ui, view, counted, if is_left { curve } else { important }.as_deref())
            }),
            Page::Losses => two_cards(ui, 0.58, ["Losses", "Examples"], |ui, is_left| {
                if is_left { self.losses(ui, view, charts) } else { self.examples(ui, view, counted) }
            }),
            _ => two_cards(ui, 0.48, ["Correlations", "Scatter"], |ui, is_left| {
                if is_left { correlations(ui, view, charts) } else { self.chart(ui, view, counted, scatter.as_deref()) }
            }),
        }
    }

    fn open(&mut self, view: &mut View<'_>, mask: HeadMask, page: Page) {
        view.act(Action::Mask(MaskAction::Set(mask)));
        self.page = page;
    }

    fn chart(&mut self, ui: &mut Ui, view: &mut View<'_>, counted: &Counted, figure: Option<&Figure>) {
        let Some(figure) = figure else {
            let is_absent = counted.baseline(&chosen(view).category).total == 0;
            let note = if is_absent { "The references have none of this category" } else { waiting_note(view.state) };
            return centred_note(ui, note);
        };
        let Some(target) = chart::show(ui, figure) else { return };
        if let Some(CategoryMask { category, mask }) = target.get() {
            choose(view, &category);
            self.open(view, mask, Page::Mask);
        } else if let Some(mask) = target.get().or_else(|| Some(counted.mask_with(&[target.get()?]))) {
            self.open(view, mask, Page::Mask);
        }
    }

    fn losses(&mut self, ui: &mut Ui, view: &mut View<'_>, Charts { counted, losses, of_level, .. }: &Charts) {
        let (Some(figure), Some(curves)) = (losses, &counted.results.category_curves) else {
            return centred_note(ui, waiting_note(view.state));
        };
        let mut chosen = chosen(view).clone();
        let selected = of_level.iter().position(|category| *category == chosen.category);
        if ui.horizontal(|ui| choice(ui, &mut chosen.loss, &LossMeasure::ALL)).inner {
            view.act(view_categories(chosen));
        }
        let points: Vec<_> = curves.points.iter().filter(|point| point.order == Order::Important).collect();
        let names: Vec<_> = points.iter().skip(1).map(|point| point.heads.len().to_string()).collect();
        let scale = loss_scale(figure, of_level.len(), |name| name != "baseline");
        let meaning = "This many heads are masked. Click a cell to see its sentences.";
        let mut columns = vec![CATEGORY, Shown::new("baseline", "Full", "With no head masked, in percent")];
        columns.extend(names.iter().map(|name| Shown { scale, ..Shown::new(name, name, meaning) }));
        if let Some((row, column)) = table::show(ui, figure, &columns, of_level.len(), selected) {
            choose(view, &of_level[row]);
            if let Some(point) = column.checked_sub(1) {
                self.open(view, counted.mask_with(&points[point].heads), Page::Mask);
            }
        }
    }

    fn examples(&mut self, ui: &mut Ui, view: &mut View<'_>, counted: &Counted) {
        let Some(first) = counted.examples.first() else { return centred_note(ui, "There are no examples yet") };
        let important = format!("without the {} most important heads", first.important_heads.len());
        let note = format!("The reference; the full model; {important}; without the least important.");
        ui.spacing_mut().item_spacing.y = 3.0;
        ui.label(strong("Examples"));
        ui.add(Label::new(faint(note)).wrap());
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            for example in &counted.examples {
                let [reference, full, masked @ ..] = &example.texts;
                let mut lines = vec![marked(ui, reference, &[], false), marked(ui, full, &[], false)];
                lines.extend(masked.iter().map(|text| marked(ui, text, &TextDiff::new(full, text).added, false)));
                let corpus = &counted.experiment().corpus;
                let row = ListRow { corpus, index: example.row, badge: String::new(), lines, is_selected: false };
                if row.show(ui, "Example").clicked() {
                    view.act(Action::SelectRow(example.row));
                    self.open(view, counted.mask_with(&example.important_heads), Page::Parse);
                }
            }
        });
    }
}

fn correlations(ui: &mut Ui, view: &mut View<'_>, Charts { correlations, categories, .. }: &Charts) {
    let Some(figure) = correlations else { return };
    let number = |places, name, heading, meaning| Shown { places, ..Shown::new(name, heading, meaning) };
    let pearson = number(2, "pearson", "Pearson", "Between the heads' changes in BLEU and in this accuracy");
    let [of_norms, of_softmaxes] = ["min-max scaling", "a softmax"]
        .map(|step| format!("The divergence of the two after {step}, in nats. Lower is more alike."));
    let columns = [
        CATEGORY,
        Shown { scale: Some(Scale::covering(1.2, true)), ..pearson },
        number(2, "spearman", "Spearman", "The same, by rank"),
        number(3, "kl_norm", "KL norm", &of_norms),
        number(3, "kl_softmax", "KL soft", &of_softmaxes),
    ];
    let selected = categories.iter().position(|category| *category == chosen(view).category);
    if let Some((row, _)) = table::show(ui, figure, &columns, categories.len(), selected) {
        choose(view, &categories[row]);
    }
}
