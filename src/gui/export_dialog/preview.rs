//! The figure as it will be written, on white paper, at its true size if there is room.

use egui::{
    Align, Color32, ColorImage, Label, Layout, Rect, Role, ScrollArea, Sense, StrokeKind, TextureHandle,
    TextureOptions, Ui, UiBuilder, Vec2, WidgetInfo, emath::GuiRounding, vec2,
};

use crate::app::{Proof, ProofKey};
use crate::common::by_address::ByAddress;
use crate::common::wording::{decimal, percent};
use crate::gui::View;
use crate::gui::theme::Palette;
use crate::gui::widgets::{centred_note, fade_unless, faint};
use crate::plot::{Figure, Paper, SMALLEST_TEXT, Wording};

/// Systems take 96 of their points for an inch, and print has 72.
const SCREEN_POINTS_PER_POINT: f32 = 96.0 / 72.0;
const CENTIMETRES_PER_POINT: f32 = 2.54 / 72.0;
const MARGIN: f32 = 8.0;
const FOOT: f32 = 26.0;
/// In pixels. Every graphics card takes a texture of this size.
const LARGEST_IMAGE: f32 = 2048.0;

#[derive(Default)]
pub(super) struct Preview {
    /// Whether a page that does not fit scrolls, and is not scaled down.
    scrolls: bool,
    texture: Option<(ProofKey, TextureHandle)>,
}

impl Preview {
    /// Fills `ui`. Returns the labels of the picture that can be edited.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        view: &mut View<'_>,
        figure: ByAddress<Figure>,
        paper: Paper,
        wording: Wording,
    ) -> Vec<String> {
        let whole = ui.max_rect();
        let (desk, foot) = whole.split_top_bottom_at_y(whole.bottom() - FOOT);
        ui.painter().rect_filled(desk, 6.0, Palette::of(ui).control);
        let room = desk.shrink(MARGIN);
        let largest = Vec2::splat(LARGEST_IMAGE);
        let key = ProofKey {
            figure,
            paper,
            wording,
            // Zooming the window must not change what is true size.
            pixels_per_point: SCREEN_POINTS_PER_POINT * ui.pixels_per_point() / ui.ctx().zoom_factor(),
            room: if self.scrolls { largest } else { (room.size() * ui.pixels_per_point()).round().min(largest) },
        };
        let proofs = &view.state.proofs;
        view.actions.extend(proofs.ask_for(&key));
        let mut on_desk = ui.new_child(UiBuilder::new().id_salt("desk").max_rect(room));
        let Some(latest) = proofs.latest(&key) else {
            centred_note(&mut on_desk, "Laying out the page…");
            return Vec::new();
        };
        // An old page that differs only by a typed letter should not blink.
        fade_unless(&mut on_desk, latest.key.paper == key.paper);
        self.show_page(&mut on_desk, latest.key, latest.value);
        let layout = Layout::right_to_left(Align::Center);
        let fits = Rect::from_min_size(room.min, room.size() + Vec2::splat(1.0))
            .contains(room.min + shown_size(ui, latest.value));
        let mut below = ui.new_child(UiBuilder::new().id_salt("foot").max_rect(foot).layout(layout));
        if latest.value.zoom < 1.0 || !fits {
            below
                .checkbox(&mut self.scrolls, "True size")
                .on_hover_text("Scroll over the page, which does not fit here");
        }
        below.with_layout(Layout::left_to_right(Align::Center), |ui| show_measures(ui, latest.value));
        latest.value.labels.clone()
    }

    fn show_page(&mut self, ui: &mut Ui, key: &ProofKey, proof: &Proof) {
        self.texture.take_if(|(drawn, _)| drawn != key);
        let (_, texture) = self.texture.get_or_insert_with(|| {
            let image = ColorImage::from_rgba_premultiplied(proof.image.size, &proof.image.rgba);
            (key.clone(), ui.ctx().load_texture("proof", image, TextureOptions::LINEAR))
        });
        let size = shown_size(ui, proof);
        let room = ui.available_size();
        ScrollArea::new([self.scrolls; 2]).auto_shrink(false).show(ui, |ui| {
            let (place, response) =
                ui.allocate_exact_size(if self.scrolls { size.max(room) } else { room }, Sense::HOVER);
            response.widget_info(|| WidgetInfo::labeled(Role::Image, true, "Preview"));
            // Between two pixels, the image would blur.
            let corner = (place.center() - size / 2.0).round_to_pixels(ui.pixels_per_point());
            let page = Rect::from_min_size(corner, size);
            let painter = ui.painter_at(place.expand(1.0));
            painter.image(texture.id(), page, Rect::from_x_y_ranges(0.0..=1.0, 0.0..=1.0), Color32::WHITE);
            painter.rect_stroke(page, 0.0, (1.0, Palette::of(ui).rule), StrokeKind::Outside);
        });
    }
}

fn shown_size(ui: &Ui, proof: &Proof) -> Vec2 {
    let [width, height] = proof.image.size;
    vec2(width as f32, height as f32) / ui.pixels_per_point()
}

fn show_measures(ui: &mut Ui, proof: &Proof) {
    let [width, height] = [proof.size.x, proof.size.y].map(|side| decimal((side * CENTIMETRES_PER_POINT).into(), 1));
    let [usual, smallest] =
        [proof.usual_text, proof.smallest_text].map(|size| decimal(size.into(), 1).replace(".0", ""));
    let text = if usual == smallest { usual } else { format!("{smallest} to {usual}") };
    let scale = match proof.zoom < 1.0 {
        true => format!("Shown at {}", percent(f64::from(proof.zoom).min(0.99))),
        false => "At true size".to_owned(),
    };
    let too_small = (proof.smallest_text < SMALLEST_TEXT - 0.05)
        .then(|| "Some text is too small for print. Choose a wider page, or shorten the labels.".to_owned());
    let warning = proof.font_warning.clone().or(too_small);
    let line = faint(format!("{width} × {height} cm, text of {text} points. {scale}."));
    let line = if warning.is_some() { line.color(Palette::of(ui).warning) } else { line };
    let usual_hint = "The size of the file's page. True size is for a screen whose scale is set right.";
    ui.add(Label::new(line).truncate()).on_hover_text(warning.as_deref().unwrap_or(usual_hint));
}
