//! A chart on screen. It is laid out as for export, and its marks can be pointed at and clicked.

use egui::{CursorIcon, Label, Pos2, Role, Sense, Ui, Vec2, WidgetInfo, vec2};

use super::canvas::paint;
use super::theme::figure_style;
use super::widgets::{faint, note_chart, title_row};
use crate::plot::{Chart, Figure, Scene, Target, draw_legend};

/// A mark this near to the pointer is under it.
const REACH: f32 = 14.0;

/// Returns what the clicked mark leads to.
pub fn show(ui: &mut Ui, figure: &Figure) -> Option<Target> {
    let chart = figure.picture::<Chart>()?;
    heading(ui, figure, chart);
    let (id, room) = ui.allocate_space(ui.available_size().max(vec2(120.0, 64.0)));
    let mut scene = Scene::new(figure_style(ui));
    let layout = chart.draw_filling(&mut scene, room);
    paint(ui.painter(), &scene, &[], Vec2::ZERO);

    let response = ui.interact(layout.plot.expand(REACH), id, Sense::CLICK);
    response.widget_info(|| WidgetInfo::labeled(Role::Image, true, format!("Chart: {}", figure.title)));
    let (at, datum) = layout.datum_near(response.hover_pos()?, REACH)?;
    ui.painter().circle_stroke(at, 7.0, (2.0, scene.style.ink));
    let response = response.on_hover_cursor(CursorIcon::PointingHand).on_hover_ui_at_pointer(|ui| {
        ui.label(&datum.description);
        if let Some(target) = &datum.target {
            ui.label(faint(target.hint));
        }
    });
    datum.target.clone().filter(|_| response.clicked())
}

/// The legend stands beside the title if it can, and else under the note.
fn heading(ui: &mut Ui, figure: &Figure, chart: &Chart) {
    let style = figure_style(ui);
    let mut legend = Scene::new(style);
    let height = draw_legend(&mut legend, chart.series.iter(), Pos2::ZERO, ui.available_width());
    let size = vec2(legend.text_bounds(0).right().max(0.0), height);
    let title_width = 1.1 * style.label(&figure.title).bold().width() + style.text;
    let is_beside = height < 1.5 * style.line_height() && title_width + size.x < ui.available_width();
    let show_legend_if = |ui: &mut Ui, is_here: bool| {
        if is_here && height > 0.0 {
            let (_, rect) = ui.allocate_space(size);
            paint(ui.painter(), &legend, &[], rect.min.to_vec2().round());
        }
    };
    ui.spacing_mut().item_spacing.y = 3.0;
    title_row(ui, &figure.title, |ui| show_legend_if(ui, is_beside));
    ui.add(Label::new(faint(&figure.note)).wrap());
    note_chart(ui, &figure.name);
    show_legend_if(ui, !is_beside);
    ui.add_space(8.0);
}
