//! The Accuracy page: each category and each pair, in the full model and under the mask.

use egui::{Label, Rect, ScrollArea, Ui, vec2};

use super::list::{Columns, PADDING, PairList, Remark, clickable_line, open_in_translate};
use super::waiting;
use crate::app::{Seen, Stage};
use crate::common::wording::{counted, decimal, grouped, out_of, signed};
use crate::features::pairs::state::{Pairs, PairsPage, Scored};
use crate::features::pairs::{Group, PairsBasis, Tally};
use crate::gui::View;
use crate::gui::folding::two_cards;
use crate::gui::theme::{Palette, figure_style, font};
use crate::gui::widgets::{choice, fade_unless, faint, filling_card, long_list, title_row};
use crate::plot::{Ink, Scale};

const ORDERS: [(bool, &str, &str); 2] =
    [(false, "In order", "As in the set"), (true, "Worst first", "The lowest margins under the mask come first")];
const HEADINGS: [(&str, &str); 3] = [
    ("Category", "With its number of pairs. Click one to list only those"),
    ("Accuracy", "The percentage of the pairs whose correct translation is the likelier"),
    (
        "Margin",
        "How much likelier the model finds the correct translation than the wrong one, on average. At 0.7 it is twice as likely",
    ),
];
const TEXT_HEIGHT: f32 = 28.0;
const BAR_HEIGHT: f32 = 6.0;
const GROUP_HEIGHT: f32 = 42.0;

#[derive(Default)]
pub struct AccuracyPage {
    /// The one whose pairs are listed, where not all are.
    category: Option<String>,
    is_worst_first: bool,
}

impl AccuracyPage {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View<'_>, basis: &PairsBasis, seen: &Seen<'_, Scored>) {
        let is_coming = matches!(seen.stage, Stage::Running(_) | Stage::Blocked);
        let earlier = view.state.feature::<Pairs>().earlier_scores(view.state).filter(|_| is_coming);
        let Some(scored) = seen.findings.or(earlier) else {
            return filling_card(ui, |ui| waiting::for_findings(ui, view, PairsPage::Accuracy, seen.stage));
        };
        if scored.preferences.rows.is_finished() && scored.groups.iter().all(|group| group.category != self.category) {
            self.category = None;
        }
        two_cards(ui, 0.5, ["Categories", "Pairs"], |ui, is_left| {
            fade_unless(ui, seen.findings.is_some());
            if is_left { self.categories(ui, scored) } else { self.pairs(ui, view, basis, scored) }
        });
    }

    fn categories(&mut self, ui: &mut Ui, scored: &Scored) {
        let mask = &scored.preferences.basis.mask;
        let rows = &scored.preferences.rows;
        let is_masked = !mask.is_empty();
        ui.spacing_mut().item_spacing.y = 3.0;
        title_row(ui, if is_masked { "Full model → masked" } else { "Full model" }, |_| {});
        ui.add(
            Label::new(faint(match rows.is_finished() {
                false => format!("Over {} pairs so far.", out_of(rows.done(), rows.total)),
                true if is_masked => {
                    format!("With {} masked. Orange is lost, and blue is gained.", counted(mask.len(), "head"))
                }
                true => "Click a head in the grid to see what masking it does.".to_owned(),
            }))
            .wrap(),
        );
        let columns = Columns { widths: if is_masked { [100.0, 106.0] } else { [66.0, 66.0] } };
        columns.headings(ui, HEADINGS);
        long_list(ui, ScrollArea::vertical(), GROUP_HEIGHT, scored.groups.len(), |ui, places| {
            for group in &scored.groups[places] {
                if show_group(ui, &columns, group, is_masked, group.category == self.category) {
                    self.category.clone_from(&group.category);
                }
            }
        });
    }

    fn pairs(&mut self, ui: &mut Ui, view: &mut View<'_>, basis: &PairsBasis, scored: &Scored) {
        let preferences = &scored.preferences;
        let mut rows = match self.is_worst_first {
            true => scored.worst_first.clone(),
            false => Vec::from_iter(0..basis.set.rows.len()),
        };
        rows.retain(|&row| self.category.as_ref().is_none_or(|name| preferences.category_of(row) == name));
        let count = counted(rows.len(), "pair");
        let title = self.category.as_ref().map_or(count.clone(), |name| format!("{count}: {name}"));
        let area = ScrollArea::vertical().id_salt((&basis.set.name, &self.category, self.is_worst_first));
        title_row(ui, &title, |ui| {
            choice(ui, &mut self.is_worst_first, &ORDERS);
        });
        let is_masked = !preferences.basis.mask.is_empty();
        let remark_on = |row| match preferences.rows.get(row) {
            Some(Ok(margins)) => Remark::of_margins(margins.full, is_masked.then_some(margins.masked)),
            Some(Err(reason)) => Remark::left_out(reason),
            None => Remark::default(),
        };
        let list = PairList { basis, rows: &rows, area, hint: "Click to open it in Translate" };
        if let Some(row) = list.show(ui, view, remark_on) {
            view.actions.extend(open_in_translate(&basis.set.rows[row], 0));
        }
    }
}

/// Its numbers, above a bar of its accuracy, on which the mask's change is marked. True if it is clicked.
fn show_group(ui: &mut Ui, columns: &Columns, group: &Group, is_masked: bool, is_selected: bool) -> bool {
    let tallies = Vec::from_iter([group.full].into_iter().chain(is_masked.then_some(group.masked)));
    let written = |number: fn(&Tally) -> String| Vec::from_iter(tallies.iter().map(number)).join(" → ");
    let accuracy = written(|tally| decimal(tally.accuracy, 0)) + "%";
    let margin = written(|tally| signed(tally.margin, 1));
    let name = format!("{} ({})", group.category.as_deref().unwrap_or("All pairs"), grouped(group.full.rows));
    let exactly = [written(|tally| decimal(tally.accuracy, 1)), written(|tally| signed(tally.margin, 2))];
    let label = format!("{name}: accuracy {}%, margin {}", exactly[0], exactly[1]);
    let response = clickable_line(ui, GROUP_HEIGHT, is_selected, &label);

    let palette = Palette::of(ui);
    let line = response.rect.with_max_y(response.rect.top() + TEXT_HEIGHT);
    columns.write(ui, line, [&name, &accuracy, &margin], font(13.5, group.category.is_none()), palette.ink);
    let style = figure_style(ui);
    let corner = line.left_bottom() + vec2(PADDING, 0.0);
    let bar = |percent: f64| {
        Rect::from_min_size(corner, vec2(percent as f32 / 100.0 * (line.width() - 2.0 * PADDING), BAR_HEIGHT))
    };
    let before = group.full.accuracy;
    let after = if is_masked { group.masked.accuracy } else { before };
    let change = if after < before { Ink::Orange } else { Ink::Blue };
    ui.painter().rect_filled(bar(100.0), 2.5, palette.rule);
    if after != before {
        ui.painter().rect_filled(bar(before.max(after)), 2.5, change.colour(&style));
    }
    ui.painter().rect_filled(bar(before.min(after)), 2.5, Scale::amount_at(0.7, &style));
    response.on_hover_text(label).clicked()
}
