//! A chart on screen. It is laid out as for export, and its marks can be pointed at and clicked.

use egui::{CursorIcon, Label, Pos2, Role, Stroke, Ui, UiBuilder, Vec2, WidgetInfo, vec2};
use egui_plot::{Bar, BarChart, FilledArea, Line, Plot, PlotBounds, PlotUi};

use super::canvas::paint;
use super::explaining;
use super::theme::figure_style;
use super::widgets::{faint, note_chart, title_row};
use crate::plot::{Chart, Datum, Figure, Scene, Series, SeriesKind, Style, Target, draw_legend};

/// A mark this near to the pointer is under it.
const REACH: f32 = 14.0;

/// Returns what the clicked mark leads to.
pub fn show(ui: &mut Ui, figure: &Figure) -> Option<Target> {
    let chart = figure.picture::<Chart>()?;
    heading(ui, figure, chart);
    let (_, room) = ui.allocate_space(ui.available_size().max(vec2(120.0, 96.0)));
    let style = figure_style(ui);
    let mut axes = Scene::new(style);
    let layout = chart.draw_axes(&mut axes, room);
    paint(ui.painter(), &axes, &[], Vec2::ZERO);
    explaining::scene(ui, &axes, Vec2::ZERO);

    let area = layout.plot.expand(REACH);
    let bounds = PlotBounds::from_min_max(layout.values_at(area.left_bottom()), layout.values_at(area.right_top()));
    let shown = bare_plot(&figure.name).show(&mut ui.new_child(UiBuilder::new().max_rect(area)), |plot| {
        plot.set_plot_bounds(bounds);
        for series in &chart.series {
            add(plot, series, &style);
        }
    });
    let mut points = Scene::new(style);
    for series in &chart.series {
        layout.draw_markers(&mut points, series);
    }
    layout.label_points(&mut points);
    paint(ui.painter(), &points, &[], Vec2::ZERO);

    let response = shown.response;
    response.widget_info(|| WidgetInfo::labeled(Role::Image, true, format!("Chart: {}", figure.title)));
    let (at, datum) = layout.datum_near(response.hover_pos()?, REACH)?;
    ui.painter().circle_stroke(at, 7.0, (2.0, style.ink));
    let response = response.on_hover_cursor(CursorIcon::PointingHand).on_hover_ui_at_pointer(|ui| {
        ui.label(&datum.description);
        if let Some(target) = &datum.target {
            ui.label(faint(target.hint));
        }
    });
    datum.target.clone().filter(|_| response.clicked())
}

/// One that stays as it is laid out, with no axes of its own.
fn bare_plot(name: &str) -> Plot<'_> {
    let still = Plot::new(name).allow_zoom(false).allow_drag(false).allow_scroll(false).allow_boxed_zoom(false);
    let bare = still.show_axes(false).show_grid(false).show_background(false).min_size(Vec2::ZERO);
    bare.show_x(false).show_y(false).show_crosshair(false).allow_double_click_reset(false)
}

fn add(plot: &mut PlotUi<'_>, series: &Series, style: &Style) {
    let Series { name, data, .. } = series;
    let colour = series.colour(style);
    match series.kind {
        SeriesKind::Line | SeriesKind::Guide => {
            let points: Vec<_> = data.iter().map(|datum| [datum.x, datum.y]).collect();
            plot.line(Line::new(name, points).color(colour).width(series.line_width(style)).allow_hover(false));
        }
        SeriesKind::Band => {
            let column = |of: fn(&Datum) -> f64| data.iter().map(of).collect::<Vec<_>>();
            let band = FilledArea::new(name, &column(|at| at.x), &column(|at| at.low), &column(|at| at.y));
            plot.add(band.fill_color(colour).allow_hover(false));
        }
        SeriesKind::Bars(width) => {
            let bar = |datum: &Datum| Bar::new(datum.x, datum.y).width(width).fill(colour).stroke(Stroke::NONE);
            plot.bar_chart(BarChart::new(name, data.iter().map(bar).collect()).allow_hover(false));
        }
        SeriesKind::Points => {}
    }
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
            explaining::scene(ui, &legend, rect.min.to_vec2().round());
        }
    };
    ui.spacing_mut().item_spacing.y = 3.0;
    title_row(ui, &figure.title, |ui| show_legend_if(ui, is_beside));
    ui.add(Label::new(faint(&figure.note)).wrap());
    note_chart(ui, &figure.name);
    show_legend_if(ui, !is_beside);
    ui.add_space(8.0);
}
