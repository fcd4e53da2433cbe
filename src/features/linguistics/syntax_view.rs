//! The open sentence's arcs or trees.

use std::sync::Arc;

use egui::{Rect, Role, ScrollArea, Sense, Ui, Vec2, WidgetInfo};

use super::Linguistics;
use crate::app::Action;
use crate::common::by_address::ByAddress;
use crate::data::annotate::Level;
use crate::gui::View;
use crate::gui::canvas::Canvas;
use crate::gui::theme::figure_style;
use crate::gui::widgets::fade_unless;
use crate::gui::widgets::{centred_note, choice, faint, text_field};
use crate::plot::{Figure, Scene};

const FORMS: [(bool, &str, &str); 2] =
    [(false, "Arcs", "Each word's head and relation"), (true, "Trees", "The phrases that the words are in")];

#[derive(Default)]
pub struct SyntaxPanel {
    shows_trees: bool,
    canvas: Canvas<ByAddress<Figure>>,
    size: Option<(ByAddress<Figure>, Vec2)>,
}

impl SyntaxPanel {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View<'_>, levels: &[Level]) {
        let state = view.state;
        self.shows_trees &= levels.contains(&Level::Tree);
        ui.horizontal(|ui| {
            if levels.contains(&Level::Tree) {
                choice(ui, &mut self.shows_trees, &FORMS);
            }
            let mut source = state.sentence.source.clone();
            if text_field(ui, &mut source, "Source", "Type a sentence").changed() {
                view.act(Action::EditSource(source));
            }
        });
        let (figure, is_current): (&Arc<_>, _) = match state.feature::<Linguistics>().parses(state) {
            Some((Ok(figures), is_current)) => (&figures[usize::from(self.shows_trees)], is_current),
            Some((Err(reason), _)) => return centred_note(ui, reason),
            None => return centred_note(ui, "The parse appears with the translation"),
        };
        fade_unless(ui, is_current);
        ui.label(faint(&figure.note));
        let draw = |figure: &ByAddress<Figure>, scene: &mut Scene, room| figure.0.picture.draw(scene, room);
        let key = ByAddress(figure.clone());
        self.size.take_if(|known| known.0 != key);
        let size = self
            .size
            .get_or_insert_with(|| (key.clone(), draw(&key, &mut Scene::new(figure_style(ui)), Rect::ZERO).size()))
            .1;
        ScrollArea::both().auto_shrink(false).show(ui, |ui| {
            let (room, response) = ui.allocate_exact_size(size, Sense::HOVER);
            response.widget_info(|| WidgetInfo::labeled(Role::Image, true, format!("Picture: {}", figure.title)));
            self.canvas.show(ui, room, key, draw);
        });
    }
}
