//! The page "Sentence": the open sentence's arcs or trees.

use egui::{Label, Rect, Role, ScrollArea, Sense, Ui, Vec2, WidgetInfo};

use crate::app::{Action, Latest};
use crate::common::by_address::ByAddress;
use crate::data::annotate::Level;
use crate::features::linguistics::Linguistics;
use crate::gui::View;
use crate::gui::canvas::Canvas;
use crate::gui::theme::figure_style;
use crate::gui::widgets::{centred_note, choice, fade_unless, faint, text_field};
use crate::plot::{Figure, Scene};

const FORMS: [(bool, &str, &str); 2] = [
    (false, "Links", "An arrow leads to each word from the word that it depends on"),
    (true, "Trees", "The phrases that the words are in"),
];

#[derive(Default)]
pub struct ParsePage {
    shows_trees: bool,
    canvas: Canvas<ByAddress<Figure>>,
    /// Of the figure that was last drawn, which sizes the room to scroll in.
    size: Option<(ByAddress<Figure>, Vec2)>,
}

impl ParsePage {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View<'_>, levels: &[Level]) {
        let state = view.state;
        self.shows_trees &= levels.contains(&Level::Tree);
        ui.horizontal(|ui| {
            if levels.contains(&Level::Tree) {
                choice(ui, &mut self.shows_trees, &FORMS);
            }
            let mut source = state.sentence.source.clone();
            if text_field(ui, &mut source, "Source", "Type a sentence")
                .on_hover_text("The sentence to translate")
                .changed()
            {
                view.act(Action::EditSource(source));
            }
        });
        let (figures, is_current) = match state.feature::<Linguistics>().parses(state) {
            Some(Latest { value: Ok(figures), is_current, .. }) => (figures, is_current),
            Some(Latest { value: Err(reason), .. }) => return super::annotator_failed(ui, view, reason),
            None => return centred_note(ui, "The grammar appears with the translation"),
        };
        let figure = figures.get(usize::from(self.shows_trees)).unwrap_or(&figures[0]);
        fade_unless(ui, is_current);
        ui.add(Label::new(faint(format!("{} Point at a word to have its labels explained.", figure.note))).wrap());
        let draw = |figure: &ByAddress<Figure>, scene: &mut Scene, room| figure.picture.draw(scene, room);
        let key = ByAddress::of(figure);
        let measure = || (key.clone(), draw(&key, &mut Scene::new(figure_style(ui)), Rect::ZERO).size());
        self.size.take_if(|(measured, _)| *measured != key);
        let (_, size) = *self.size.get_or_insert_with(measure);
        ScrollArea::both().auto_shrink(false).show(ui, |ui| {
            let (room, response) = ui.allocate_exact_size(size, Sense::HOVER);
            response.widget_info(|| WidgetInfo::labeled(Role::Image, true, format!("Picture: {}", figure.title)));
            self.canvas.show(ui, room, key, draw);
        });
    }
}
