//! The Linguistics tab.

use std::sync::Arc;

use egui::{Label, ScrollArea, Ui};

use super::categories_view::{annotator_menu, category_row, choose};
use super::syntax_view::SyntaxPanel;
use super::{ByCategory, CategoryCharts, Linguistics, UnderMask, view_categories};
use crate::app::{Action, Colouring, MaskAction, State, Tab};
use crate::features::importance::view::study_button;
use crate::features::importance::{Importance, Study};
use crate::gui::list_row::{self, ListRow, marked, plain};
use crate::gui::table::{self, Shown};
use crate::gui::theme::Palette;
use crate::gui::widgets::fade_unless;

use crate::analysis::diff::TextDiff;
use crate::features::importance::{Order, Pass};
use crate::features::linguistics::figures::{CategoryMask, LossMeasure, caveat};
use crate::gui::widgets::{card, centred_note, choice, faint, filling_card, from_right, strong, two_cards};
use crate::gui::{View, chart};

use crate::common::wording::{counted, decimal, grouped};
use crate::engine::heads::HeadMask;
use crate::plot::{Cell, Figure, Scale, Table};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Page {
    #[default]
    Mask,
    Sentence,
    Curves,
    Losses,
    Correlation,
}

const PAGES: [(Page, &str, &str); 5] = [
    (Page::Mask, "This mask", "What the current mask loses of each category, and in which sentences"),
    (Page::Sentence, "Parse", "The open sentence's dependencies and tree, before and after masking"),
    (Page::Curves, "Curves", "Accuracy as more heads are masked (Zhou et al., Figs. 5 to 10)"),
    (Page::Losses, "Losses", "What the most important heads carry, with examples (Zhou et al., Tables 5 to 8)"),
    (Page::Correlation, "Correlation", "Each head's importance against its part in a category (Zhou et al., Table 3)"),
];
const CATEGORY: Shown<'_> = Shown::new("category", "", "");

#[derive(Default)]
pub struct LinguisticsPanel {
    page: Page,
    same_split: bool,
    syntax: SyntaxPanel,
}

/// Orange for a loss, over the numbers in some columns of a table's first `rows`.
fn loss_scale(figure: &Figure, rows: usize, is_loss: impl Fn(&str) -> bool) -> Option<Scale> {
    let table = figure.picture::<Table>()?;
    let cells =
        table.columns().iter().filter(|column| is_loss(&column.0)).flat_map(|column| column.1.iter().take(rows));
    let largest = cells
        .fold(5.0, |largest, cell| if let Cell::Number(value) = cell { value.abs().max(largest) } else { largest });
    Some(Scale { is_reversed: true, ..Scale::covering(1.3 * largest, true) })
}

impl crate::gui::Page for LinguisticsPanel {
    fn tab(&self) -> Tab {
        super::TAB
    }

    fn hint(&self, _: &State) -> &'static str {
        "Which words the heads carry."
    }

    fn show(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let state = view.state;
        card(ui, |ui| self.header(ui, view));
        let note = |ui: &mut Ui, text: &str| filling_card(ui, |ui| centred_note(ui, text));
        let linguist = match state.feature::<Linguistics>().linguist(state) {
            Some(Ok(linguist)) => linguist,
            Some(Err(reason)) => return note(ui, reason),
            None => return note(ui, "Opening the annotator…"),
        };
        let levels = &linguist.annotator.levels;
        if !levels.contains(&state.feature::<Linguistics>().view.category.level) {
            return levels[0].categories().take(1).for_each(|first| choose(view, &first));
        }
        match self.page {
            Page::Sentence => filling_card(ui, |ui| self.syntax.show(ui, view, levels)),
            _ if !state.has_references() => note(ui, "This needs a corpus with references"),
            Page::Mask if state.model.is_none() => note(ui, "This needs a model"),
            Page::Mask => match state.feature::<Linguistics>().categories_under_mask(state) {
                Some((Ok(found), is_current)) => two_cards(ui, 0.5, |ui, is_left| {
                    fade_unless(ui, is_current);
                    if is_left { mask_table(ui, view, found) } else { self.sentences(ui, view, found) }
                }),
                Some((Err(reason), _)) => note(ui, reason),
                None => note(ui, "Annotating the corpus…"),
            },
            _ => match state.feature::<Linguistics>().category_charts(state) {
                Some((Ok(charts), is_current)) => {
                    fade_unless(ui, is_current);
                    self.charts(ui, view, charts);
                }
                Some((Err(reason), _)) => note(ui, reason),
                None => note(ui, Self::waiting_note(view)),
            },
        }
    }
}

impl LinguisticsPanel {
    fn waiting_note(view: &View<'_>) -> &'static str {
        if view.state.feature::<Importance>().is_idle() {
            "Analyse all heads to see this"
        } else {
            "This fills in once the heads are ranked"
        }
    }

    fn header(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let state = view.state;
        let linguist = state.feature::<Linguistics>().linguist(state).and_then(|found| found.as_deref().ok());
        ui.horizontal(|ui| {
            choice(ui, &mut self.page, &PAGES);
            from_right(ui, |ui| {
                let curves = state
                    .feature::<Importance>()
                    .studied(state)
                    .and_then(|studied| studied.results.category_curves.as_ref());
                let is_swept = state
                    .feature::<Importance>()
                    .studied(state)
                    .is_some_and(|studied| studied.results.sweep.is_finished(Pass::Translations));
                if !is_swept
                    || !curves.is_some_and(|curves| curves.is_finished && curves.is_held_out != self.same_split)
                {
                    let tasks =
                        [Study::CategoryCurves { same_split: self.same_split }, Study::Pass(Pass::Translations)];
                    let colouring = ByCategory.is_offered(state).then(|| Arc::new(ByCategory) as _);
                    study_button(ui, view, colouring, "Analyse all heads", &tasks, state.has_references());
                }
                if matches!(self.page, Page::Curves | Page::Losses) {
                    ui.checkbox(&mut self.same_split, "Same sentences").on_hover_text(
                        "Rank and count on the whole corpus, as the paper does. This flatters the ranking.",
                    );
                }
            });
        });
        ui.horizontal(|ui| {
            linguist.into_iter().for_each(|linguist| category_row(ui, view, linguist));
            from_right(ui, |ui| annotator_menu(ui, view, linguist));
        });
        let Some(linguist) = linguist else { return };
        let category = &state.feature::<Linguistics>().view.category;
        let quality = match linguist.annotator.accuracy(category) {
            Some(f1) => format!(
                "On its test treebank, the annotator finds {} with an F1 of {}.",
                category.described(),
                decimal(f1, 1)
            ),
            None => format!("The annotator's accuracy for {} is not known.", category.described()),
        };
        ui.add(Label::new(faint(quality + caveat(category.level))).truncate());
    }

    fn open(&mut self, view: &mut View<'_>, mask: HeadMask) {
        view.act(Action::Mask(MaskAction::Set(mask)));
        self.page = Page::Mask;
    }

    fn chart(&mut self, ui: &mut Ui, view: &mut View<'_>, charts: &CategoryCharts, figure: Option<&Figure>) {
        let Some(figure) = figure else {
            let is_absent = charts.counted.baseline(&view.state.feature::<Linguistics>().view.category).total == 0;
            return centred_note(
                ui,
                if is_absent { "The references have none of this category" } else { Self::waiting_note(view) },
            );
        };
        match chart::show(ui, figure) {
            Some(target) if let Some(mask) = target.get() => self.open(view, mask),
            Some(target) if let Some(head) = target.get() => {
                self.open(view, charts.counted.experiment().base.with([head]))
            }
            Some(target) if let Some(CategoryMask { category, mask }) = target.get() => {
                choose(view, &category);
                self.open(view, mask);
            }
            _ => {}
        }
    }

    fn charts(&mut self, ui: &mut Ui, view: &mut View<'_>, charts: &CategoryCharts) {
        let rows = if self.page == Page::Losses { &charts.categories } else { &charts.all_categories };
        let selected = rows.iter().position(|category| *category == view.state.feature::<Linguistics>().view.category);
        match self.page {
            Page::Curves => two_cards(ui, 0.5, |ui, is_left| {
                self.chart(ui, view, charts, if is_left { &charts.curve } else { &charts.important }.as_deref())
            }),
            Page::Losses => two_cards(ui, 0.58, |ui, is_left| {
                if is_left { self.losses(ui, view, charts, selected) } else { self.examples(ui, view, charts) }
            }),
            _ => two_cards(ui, 0.48, |ui, is_left| {
                if !is_left {
                    return self.chart(ui, view, charts, charts.scatter.as_deref());
                }
                let number = |name, heading, meaning| Shown { places: 2, ..Shown::new(name, heading, meaning) };
                let columns = [
                    CATEGORY,
                    Shown {
                        scale: Some(Scale::covering(1.2, true)),
                        ..number("pearson", "Pearson", "Between the heads' changes in BLEU and in this accuracy")
                    },
                    number("spearman", "Spearman", "The same, by rank"),
                    Shown {
                        places: 3,
                        ..number(
                            "kl_norm",
                            "KL norm",
                            "The divergence of the two after min-max scaling, in nats. Lower is more alike.",
                        )
                    },
                    Shown {
                        places: 3,
                        ..number(
                            "kl_softmax",
                            "KL soft",
                            "The divergence of the two after a softmax, in nats. Lower is more alike.",
                        )
                    },
                ];
                if let Some((row, _)) = table::show(ui, &charts.correlations, &columns, rows.len(), selected) {
                    choose(view, &rows[row]);
                }
            }),
        }
    }

    fn losses(&mut self, ui: &mut Ui, view: &mut View<'_>, charts: &CategoryCharts, selected: Option<usize>) {
        let (Some(figure), Some(curves)) = (&charts.losses, &charts.counted.results.category_curves) else {
            return centred_note(ui, Self::waiting_note(view));
        };
        let mut chosen = view.state.feature::<Linguistics>().view.clone();
        if ui.horizontal(|ui| choice(ui, &mut chosen.loss, &LossMeasure::ALL)).inner {
            view.act(view_categories(chosen));
        }
        let points: Vec<_> = curves.points.iter().filter(|point| point.order == Order::Important).collect();
        let names: Vec<_> = points.iter().skip(1).map(|point| point.heads.len().to_string()).collect();
        let scale = loss_scale(figure, charts.categories.len(), |name| name != "baseline");
        let steps = names.iter().map(|name| Shown {
            scale,
            ..Shown::new(name, name, "This many heads are masked. Click a cell to see its sentences.")
        });
        let columns: Vec<_> = [CATEGORY, Shown::new("baseline", "Full", "With no head masked, in percent")]
            .into_iter()
            .chain(steps)
            .collect();
        if let Some((row, column)) = table::show(ui, figure, &columns, charts.categories.len(), selected) {
            choose(view, &charts.categories[row]);
            if let Some(point) = column.checked_sub(1).map(|point| points[point]) {
                self.open(view, charts.counted.experiment().base.with(point.heads.iter().copied()));
            }
        }
    }

    fn examples(&mut self, ui: &mut Ui, view: &mut View<'_>, charts: &CategoryCharts) {
        let Some(first) = charts.counted.examples.first() else { return centred_note(ui, "There are no examples yet") };
        ui.spacing_mut().item_spacing.y = 3.0;
        ui.label(strong("Examples"));
        ui.add(
            Label::new(faint(format!(
                "The reference; the full model; without the {} most important heads; without the least important.",
                first.masked
            )))
            .wrap(),
        );
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            for example in &charts.counted.examples {
                let [reference, full, rest @ ..] = &example.texts;
                let changed = rest.iter().map(|text| marked(ui, text, &TextDiff::new(full, text).added, false));
                let lines = [marked(ui, reference, &[], false), marked(ui, full, &[], false)]
                    .into_iter()
                    .chain(changed)
                    .collect();
                let row = ListRow {
                    corpus: &charts.counted.experiment().corpus,
                    index: example.row,
                    badge: String::new(),
                    lines,
                    is_selected: false,
                };
                if row.show(ui, "Example").clicked() {
                    view.actions
                        .extend([Action::SelectRow(example.row), Action::Mask(MaskAction::Set(example.mask.clone()))]);
                    self.page = Page::Sentence;
                }
            }
        });
    }

    fn sentences(&mut self, ui: &mut Ui, view: &mut View<'_>, UnderMask { table, losses, category, .. }: &UnderMask) {
        let (is_masked, lost) = (!table.mask.is_empty(), losses.iter().map(|loss| loss.count).sum());
        ui.spacing_mut().item_spacing.y = 3.0;
        let title =
            format!("{} {}: {}", if is_masked { "Lost" } else { "Missed" }, category.described(), grouped(lost));
        ui.add(Label::new(strong(title)).truncate());
        let lines = if is_masked { "the full model and the masked one" } else { "and the translation" };
        ui.add(
            Label::new(faint(format!("In {}: the reference, {lines}.", counted(losses.len(), "sentence")))).truncate(),
        );
        ui.spacing_mut().item_spacing.y = 0.0;
        let (height, faint_ink) = (list_row::height(2 + usize::from(is_masked)), Palette::of(ui).faint_ink);
        crate::gui::widgets::long_list(
            ui,
            ScrollArea::vertical().id_salt(category),
            height,
            losses.len(),
            |ui, places| {
                for loss in &losses[places] {
                    let reference = marked(ui, &table.corpus.pairs[loss.row].references[0], &loss.spans, true);
                    let full = table.full().row(loss.row).filter(|_| is_masked).map(|row| plain(&row.text, faint_ink));
                    let masked = table.row(loss.row).map(|row| marked(ui, &row.text, &row.new_words, false));
                    let (lines, is_selected) = (
                        [Some(reference), full, masked].into_iter().flatten().collect(),
                        view.state.sentence.row == Some(loss.row),
                    );
                    if (ListRow {
                        corpus: &table.corpus,
                        index: loss.row,
                        badge: loss.count.to_string(),
                        lines,
                        is_selected,
                    })
                    .show(ui, "Loss in row")
                    .clicked()
                    {
                        view.act(Action::SelectRow(loss.row));
                        self.page = Page::Sentence;
                    }
                }
            },
        );
    }
}

fn mask_table(ui: &mut Ui, view: &mut View<'_>, UnderMask { table, figure, categories, category, .. }: &UnderMask) {
    let scale = loss_scale(figure, categories.len(), |name| name == "loss");
    let count = Shown::new("total", "Count", "How many the references have (Zhou et al., Table 4)");
    let precision =
        Shown::new("precision", "Prec.", "Precision: the share of those in the translations that the references have");
    let quality = Shown::new("annotator_f1", "Annot.", "The annotator's F1 for the category, on its test treebank");
    let full =
        Shown::new("full_accuracy", "Full", "Accuracy: the share of them that the full model's translations have");
    let loss = Shown {
        scale,
        ..Shown::new("loss", "Net loss", "Percentage points of that accuracy that the mask loses, after what it gains")
    };
    let columns: &[_] = if table.mask.is_empty() {
        &[CATEGORY, count, full, precision, quality]
    } else {
        &[CATEGORY, count, full, loss, precision, quality]
    };
    if let Some((row, _)) =
        table::show(ui, figure, columns, categories.len(), categories.iter().position(|other| other == category))
    {
        choose(view, &categories[row]);
    }
}
