//! Both models' scores, and whether their difference is more than noise.

use egui::{Label, RichText, Role, Sense, Ui, WidgetInfo, vec2};

use super::waiting::{self, OUT_OF_DATE, corpus_findings};
use crate::common::by_address::ByAddress;
use crate::features::two_models::figures::TABLE_HEIGHT;
use crate::features::two_models::state::Part;
use crate::gui::View;
use crate::gui::canvas::Canvas;
use crate::gui::explaining::with_terms;
use crate::gui::theme::{Palette, figure_style};
use crate::gui::widgets::{fade_unless, strong};
use crate::plot::Figure;

#[derive(Default)]
pub struct Scores(Canvas<ByAddress<Figure>>);

impl Scores {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        match corpus_findings(view.state) {
            Some(_) => self.show_if_known(ui, view),
            None => waiting::show(ui, view, Part::Corpus),
        }
    }

    pub fn show_if_known(&mut self, ui: &mut Ui, view: &View<'_>) {
        let Some((findings, is_current)) = corpus_findings(view.state) else { return };
        ui.scope(|ui| {
            fade_unless(ui, is_current);
            let verdict = if is_current { &findings.verdict } else { OUT_OF_DATE };
            with_terms(ui.add(Label::new(strong(verdict)).wrap()), verdict);
            if let Some(figure) = &findings.scores {
                let size = vec2(ui.available_width(), TABLE_HEIGHT * figure_style(ui).text);
                let (room, response) = ui.allocate_exact_size(size, Sense::HOVER);
                response.widget_info(|| WidgetInfo::labeled(Role::Image, true, format!("Picture: {}", figure.title)));
                // Taking the whole room keeps the table at its left, under the text.
                self.0.show(ui, room, ByAddress::of(figure), |figure, scene, room| {
                    figure.picture.draw(scene, room).union(room)
                });
            }
            if let Some(left_out) = &findings.left_out {
                let text = RichText::new(left_out).small().color(Palette::of(ui).warning);
                ui.add(Label::new(text).wrap()).on_hover_text("A model refuses a sentence that is too long for it");
            }
        });
    }
}
