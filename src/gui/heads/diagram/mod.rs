//! A small picture of the open model, tied to the grid: each lights what is pointed at in the other.

mod painting;
mod plan;
mod words;

use egui::{CursorIcon, Label, Rect, RichText, Role, Sense, Ui, UiBuilder, WidgetInfo, vec2};

use crate::analysis::figures::{Grid, GridSpot};
use crate::app::{Action, State};
use crate::engine::heads::{HeadId, HeadKind, HeadLayout, LayerId};
use crate::gui::View;
use crate::gui::theme::font;
use plan::Plan;
use words::Caption;

const CAPTION_LINE: f32 = 15.0;
const GAP_ABOVE_CAPTION: f32 = 5.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    Source,
    Encoder,
    /// What the encoder makes of the source.
    Encoded,
    /// The translation up to the word that is being chosen.
    SoFar,
    Decoder,
    NextWord,
    Layer(LayerId),
}

impl Part {
    /// Whether that row of the grid lies in this part, or reads it.
    pub fn concerns(self, layer: LayerId, layout: HeadLayout) -> bool {
        match self {
            Self::Source if layout.is_decoder_only() => true,
            Self::Source | Self::Encoder => layer.kind == HeadKind::Encoder,
            Self::Encoded => layer.kind == HeadKind::Cross,
            Self::SoFar => layer.kind == HeadKind::Decoder,
            Self::Decoder | Self::NextWord => layer.kind != HeadKind::Encoder,
            Self::Layer(own) => layer == own,
        }
    }
}

/// What is lit.
#[derive(Clone, Copy)]
enum Focus {
    Head(HeadId),
    Part(Part),
}

pub struct Diagram {
    plan: Plan,
    caption_place: Rect,
}

impl Diagram {
    /// With its caption.
    pub fn height(layout: HeadLayout, width: f32) -> f32 {
        let lines = match width {
            ..220.0 => 4.0,
            ..290.0 => 3.0,
            _ => 2.0,
        };
        Plan::height(layout) + GAP_ABOVE_CAPTION + lines * CAPTION_LINE
    }

    /// Takes its room now, and is painted once the grid has said what is pointed at.
    pub fn place(ui: &mut Ui, layout: HeadLayout) -> Self {
        let width = ui.available_width();
        let (_, room) = ui.allocate_space(vec2(width, Self::height(layout, width)));
        let caption_place = room.with_min_y(room.top() + Plan::height(layout) + GAP_ABOVE_CAPTION);
        Self { plan: Plan::new(layout, room.min, width), caption_place }
    }

    /// Returns the part that is pointed at. A click on a layer pins one of its heads.
    pub fn respond(&self, ui: &Ui, view: &mut View<'_>) -> Option<Part> {
        let layout = self.plan.layout;
        let mut pointed = None;
        for (part, rect) in self.plan.places_to_point_at() {
            let sense = if matches!(part, Part::Layer(_)) { Sense::CLICK } else { Sense::HOVER };
            let response = ui.interact(rect, ui.scope_id().with(part), sense);
            let name = || format!("Diagram: {}", words::of_part(part, layout).title);
            response.widget_info(|| WidgetInfo::labeled(Role::Image, true, name()));
            if response.hovered() {
                // A layer comes after the box that it lies in.
                pointed = Some(part);
            }
            if let Part::Layer(layer) = part
                && response.on_hover_cursor(CursorIcon::PointingHand).clicked()
            {
                let column = view.state.pinned.map_or(0, |head| head.index);
                view.act(Action::Pin(layer.head(column.min(layout.head_count(layer.kind) - 1))));
            }
        }
        pointed
    }

    /// Lights its own `part` that is pointed at, or the grid's `spot`, or else the pinned head.
    pub fn show(&self, ui: &mut Ui, state: &State, grid: &Grid, part: Option<Part>, spot: Option<GridSpot>) {
        let layout = self.plan.layout;
        let (focus, caption) = match (part, spot) {
            (Some(part), _) => (Some(Focus::Part(part)), words::of_part(part, layout)),
            (_, Some(GridSpot::Layer(layer))) => {
                (Some(Focus::Part(Part::Layer(layer))), words::of_part(Part::Layer(layer), layout))
            }
            (_, Some(GridSpot::Head(head))) => (Some(Focus::Head(head)), words::of_head(head, layout)),
            _ => (state.pinned.map(Focus::Head), words::at_rest(state.pinned, layout)),
        };
        painting::paint(ui, &self.plan, state, grid, focus);
        show_caption(&mut ui.new_child(UiBuilder::new().max_rect(self.caption_place)), caption);
    }
}

/// The diagram for a head's tooltip.
pub fn show_for_head(ui: &mut Ui, state: &State, grid: &Grid, head: HeadId, width: f32) {
    let (_, room) = ui.allocate_space(vec2(width, Plan::height(grid.layout)));
    painting::paint(ui, &Plan::new(grid.layout, room.min, width), state, grid, Some(Focus::Head(head)));
    ui.scope(|ui| show_caption(ui, words::of_head(head, grid.layout)));
    ui.separator();
}

fn show_caption(ui: &mut Ui, Caption { title, text }: Caption) {
    ui.spacing_mut().item_spacing.y = 0.0;
    for (text, is_bold) in [(title, true), (text, false)] {
        ui.add(Label::new(RichText::new(text).font(font(12.0, is_bold)).line_height(Some(CAPTION_LINE))).wrap());
    }
}
