//! All heads of one kind as thumbnails, with one of them enlarged: the one under the pointer, or else the pinned one.
//!
//! The kind is that head's, so the overview follows the grid.

use std::sync::Arc;

use egui::{Label, Rect, Response, Role, ScrollArea, Sense, Ui, UiBuilder, Vec2, WidgetInfo, vec2};

use super::picture::pin_on_click;
use crate::analysis::figures::{Maps, MapsForm, Thumbnails};
use crate::app::Action;
use crate::common::by_address::ByAddress;
use crate::engine::heads::{HeadId, HeadKind};
use crate::gui::View;
use crate::gui::canvas::Canvas;
use crate::gui::explaining::with_terms;
use crate::gui::theme::figure_style;
use crate::gui::widgets::{choice, faint, strong};
use crate::plot::Figure;

const KINDS: [(HeadKind, &str, &str); 3] = [
    (HeadKind::Encoder, "Encoder", "The heads by which source words look at each other"),
    (HeadKind::Decoder, "Decoder", "The heads by which the translation looks at what it has written so far"),
    (HeadKind::Cross, "Cross", "The heads by which the translation looks at the source"),
];
/// With less room than this, the enlarged head is a tooltip.
const WIDTH_FOR_BOTH: f32 = 700.0;
const THUMBNAILS_SHARE: f32 = 0.54;
const GAP: f32 = 14.0;
const ENLARGED_IN_TOOLTIP: Vec2 = vec2(340.0, 220.0);

#[derive(Default)]
pub struct Overview {
    thumbnails: Canvas<ThumbnailsKey>,
    /// With the head's number in the figure.
    enlarged: Canvas<(ByAddress<Figure>, usize)>,
}

#[derive(PartialEq)]
struct ThumbnailsKey {
    figure: ByAddress<Figure>,
    kind: HeadKind,
    scrolled: f32,
}

impl Overview {
    /// False if the figure is not of all heads, and nothing is shown.
    pub fn show(&mut self, ui: &mut Ui, view: &mut View<'_>, figure: &Arc<Figure>) -> bool {
        let Some(maps) = figure.picture::<Maps>().filter(|maps| maps.form == MapsForm::AllHeads) else { return false };
        let chosen = view.state.preview.or(view.state.pinned).unwrap_or(maps.heads[0].head);
        let room = ui.available_rect_before_wrap();
        let is_wide = room.width() >= WIDTH_FOR_BOTH;
        let (left, right) = room.split_left_right_at_fraction(if is_wide { THUMBNAILS_SHARE } else { 1.0 });

        let mut column = ui.new_child(UiBuilder::new().id_salt("thumbnails").max_rect(left));
        column.horizontal(|ui| {
            choose_kind(ui, view, maps, chosen);
            ui.add(Label::new(faint("Point to enlarge, click to pin")).truncate()).on_hover_text(&figure.note);
        });
        let pointed = self.show_thumbnails(&mut column, view, figure, chosen.layer.kind);
        if is_wide {
            let beside = UiBuilder::new().id_salt("enlarged").max_rect(right.with_min_x(right.left() + GAP));
            self.show_enlarged(&mut ui.new_child(beside), figure, pointed.map_or(chosen, |(head, _)| head));
        } else if let Some((head, response)) = pointed {
            response.on_hover_ui(|ui| {
                ui.allocate_ui(ENLARGED_IN_TOOLTIP, |ui| self.show_enlarged(ui, figure, head));
            });
        }
        true
    }

    /// Returns the one under the pointer.
    fn show_thumbnails(
        &mut self,
        ui: &mut Ui,
        view: &mut View<'_>,
        figure: &Arc<Figure>,
        kind: HeadKind,
    ) -> Option<(HeadId, Response)> {
        // The scroll bar floats over the right edge.
        let size = ui.available_size() - vec2(ui.spacing().scroll.bar_width, 0.0);
        let thumbnails = Thumbnails::of_kind(figure.picture()?, kind, size, &figure_style(ui))?;
        let contents = |ui: &mut Ui, in_view: Rect| {
            let (place, _) = ui.allocate_exact_size(vec2(size.x, thumbnails.size().y.floor()), Sense::HOVER);
            let scrolled = in_view.top();
            let room = Rect::from_min_size(place.min + Vec2::Y * scrolled, size);
            let key = ThumbnailsKey { figure: ByAddress::of(figure), kind, scrolled };
            let drawn = self.thumbnails.show(ui, room, key, |_, scene, room| {
                thumbnails.draw(scene, room, scrolled);
                room.with_max_x(room.left() + thumbnails.size().x)
            });
            pin_on_click(ui, view, drawn)
        };
        ScrollArea::vertical().auto_shrink(false).show_viewport(ui, contents).inner
    }

    fn show_enlarged(&mut self, ui: &mut Ui, figure: &Arc<Figure>, head: HeadId) {
        let Some(maps) = figure.picture::<Maps>() else { return };
        let Some(index) = maps.heads.iter().position(|map| map.head == head) else { return };
        let title = format!("{}, layer {}, head {}", head.layer.kind.attention_name(), head.layer.index, head.index);
        with_terms(ui.add(Label::new(strong(&title)).truncate()), &title);
        let (room, response) = ui.allocate_exact_size(ui.available_size(), Sense::HOVER);
        response.widget_info(|| WidgetInfo::labeled(Role::Image, true, format!("Picture: {title}")));
        let key = (ByAddress::of(figure), index);
        self.enlarged.show(ui, room, key, |_, scene, room| maps.draw_enlarged(scene, room, index));
    }
}

/// Another kind pins its head that has the place of the `chosen` one, or else its first.
fn choose_kind(ui: &mut Ui, view: &mut View<'_>, maps: &Maps, chosen: HeadId) {
    let heads_of = |kind: HeadKind| maps.heads.iter().map(|map| map.head).filter(move |head| head.layer.kind == kind);
    let kinds = Vec::from_iter(KINDS.into_iter().filter(|&(kind, ..)| heads_of(kind).next().is_some()));
    let mut kind = chosen.layer.kind;
    if kinds.len() > 1 && choice(ui, &mut kind, &kinds) {
        let is_in_place = |head: &HeadId| (head.layer.index, head.index) == (chosen.layer.index, chosen.index);
        view.actions.extend(heads_of(kind).find(is_in_place).or(heads_of(kind).next()).map(Action::Pin));
    }
}
