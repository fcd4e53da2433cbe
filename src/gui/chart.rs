//! A chart on screen. It is laid out as for export, and its marks can be pointed at and clicked.

use egui::text::LayoutJob;
use egui::{CursorIcon, Label, Pos2, Role, Stroke, Ui, UiBuilder, Vec2, WidgetInfo, vec2};
use egui_plot::{Bar, BarChart, FilledArea, Line, Plot, PlotBounds, PlotUi};

use super::canvas::paint;
use super::explaining;
use super::theme::{figure_style, font};
use super::widgets::{faint, note_chart, title_row};
use crate::plot::{Chart, Datum, Figure, Scene, Series, SeriesKind, Style, Target, draw_legend};

/// A mark this near to the pointer is under it.
const REACH: f32 = 14.0;
/// With less room than this, a chart has smaller text.
const ROOMY: Vec2 = vec2(340.0, 280.0);
const SMALL_TEXT: f32 = 11.5;
/// The note gives up lines to leave the axes this much height.
const HEIGHT_FOR_AXES: f32 = 190.0;
const NOTE_TEXT: f32 = 12.0;

/// Returns what the clicked mark leads to.
pub fn show(ui: &mut Ui, figure: &Figure) -> Option<Target> {
    let chart = figure.picture::<Chart>()?;
    let mut style = figure_style(ui);
    if ui.available_width() < ROOMY.x || ui.available_height() < ROOMY.y {
        style.text = SMALL_TEXT;
    }
    heading(ui, figure, chart, style);
    let (_, room) = ui.allocate_space(ui.available_size().max(vec2(120.0, 80.0)));
    let mut axes = Scene::new(style);
    let layout = chart.draw_axes(&mut axes, room);
    paint(ui.painter(), &axes, &[], Vec2::ZERO);
    explaining::scene(ui, &axes, Vec2::ZERO);

    let area = layout.plot.expand(REACH);
    let bounds = PlotBounds::from_min_max(in_plot(area.left_bottom()), in_plot(area.right_top()));
    let shown = bare_plot(&figure.name).show(&mut ui.new_child(UiBuilder::new().max_rect(area)), |plot| {
        plot.set_plot_bounds(bounds);
        for series in &chart.series {
            add(plot, series, &style, |x, y| layout.place(x, y));
        }
    });
    let mut points = Scene::new(style);
    for series in &chart.series {
        layout.draw_marks(&mut points, series);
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

/// egui_plot is given places on the screen, so that it agrees with the axes whatever their scale. Its y runs upward.
fn in_plot(at: Pos2) -> [f64; 2] {
    [at.x.into(), (-at.y).into()]
}

fn add(plot: &mut PlotUi<'_>, series: &Series, style: &Style, place: impl Fn(f64, f64) -> Pos2) {
    let Series { name, data, .. } = series;
    let colour = series.colour(style);
    let points =
        |height: fn(&Datum) -> f64| data.iter().map(|datum| in_plot(place(datum.x, height(datum)))).collect::<Vec<_>>();
    match series.kind {
        SeriesKind::Line | SeriesKind::Guide => {
            let line = Line::new(name, points(|datum| datum.y));
            plot.line(line.color(colour).width(series.line_width(style)).allow_hover(false));
        }
        SeriesKind::Band => {
            let (xs, lows): (Vec<f64>, Vec<f64>) = points(|datum| datum.low).into_iter().map(|[x, y]| (x, y)).unzip();
            let highs = Vec::from_iter(points(|datum| datum.y).into_iter().map(|[_, y]| y));
            plot.add(FilledArea::new(name, &xs, &lows, &highs).fill_color(colour).allow_hover(false));
        }
        SeriesKind::Bars(_) | SeriesKind::Bins => {
            let bar = |datum: &Datum| {
                let area = series.area(datum, &place);
                let [x, base] = in_plot(area.center_bottom());
                let bar = Bar::new(x, area.height().into()).base_offset(base).width(area.width().into());
                bar.fill(colour).stroke(Stroke::NONE)
            };
            plot.bar_chart(BarChart::new(name, data.iter().map(bar).collect()).allow_hover(false));
        }
        SeriesKind::Points | SeriesKind::Spotlight | SeriesKind::Level | SeriesKind::Upright => {}
    }
}

/// The legend stands beside the title if it can, and else under the note.
fn heading(ui: &mut Ui, figure: &Figure, chart: &Chart, style: Style) {
    let mut legend = Scene::new(style);
    let height = draw_legend(&mut legend, chart.series.iter(), Pos2::ZERO, ui.available_width());
    let size = vec2(legend.text_bounds(0).right().max(0.0), height);
    let title_width = 1.1 * figure_style(ui).label(&figure.title).bold().width() + style.text;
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
    show_note(ui, &figure.note, HEIGHT_FOR_AXES + if is_beside { 0.0 } else { height });
    note_chart(ui, &figure.name);
    show_legend_if(ui, !is_beside);
    ui.add_space(0.5 * style.text);
}

/// As many lines as leave `height_below`, and at least one. Pointing at it shows the rest.
fn show_note(ui: &mut Ui, note: &str, height_below: f32) {
    if note.is_empty() {
        return;
    }
    let colour = ui.visuals().weak_text_color();
    let mut job = LayoutJob::simple(note.to_owned(), font(NOTE_TEXT, false), colour, ui.available_width());
    job.wrap.max_rows = ((ui.available_height() - height_below) / (1.25 * NOTE_TEXT)).max(1.0) as usize;
    ui.add(Label::new(ui.fonts_mut(|fonts| fonts.layout_job(job))));
}
