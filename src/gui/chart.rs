//! A chart on screen, whose marks can be pointed at and clicked.

use egui::{CursorIcon, Label, Pos2, Rect, RichText, Stroke, Ui, vec2};
use egui_plot::{AxisHints, Bar, BarChart, FilledArea, GridMark, Line, Plot, PlotPoint, PlotTransform, PlotUi, Points};

use super::canvas::plain_shape;
use super::theme::{Palette, figure_style, font};
use super::widgets::{faint, note_chart, title_row};
use crate::figure::{Body, Chart, Datum, Figure, Mark, Series, SeriesKind, Style, Target, tick_text};

/// A mark this near to the pointer is under it.
const REACH: f32 = 14.0;
const MARKER: f32 = 3.6;

/// Returns what the clicked mark leads to.
pub fn show(ui: &mut Ui, figure: &Figure) -> Option<Target> {
    let Body::Chart(chart) = &figure.body else { return None };
    ui.spacing_mut().item_spacing.y = 3.0;
    let (style, palette) = (figure_style(ui), Palette::of(ui));
    let named = chart.series.iter().filter(|series| series.is_in_legend());
    let legend_width: f32 = named.map(|series| style.label(&series.name).width() + 30.0).sum();
    let is_roomy = legend_width + 1.1 * style.label(&figure.title).bold().width() < ui.available_width();
    title_row(ui, &figure.title, |ui| legend(ui, chart.series.iter().rev().filter(|_| is_roomy), &style));
    ui.add(Label::new(faint(&figure.note)).wrap());
    note_chart(ui, &figure.name);
    if !is_roomy {
        ui.horizontal_wrapped(|ui| legend(ui, chart.series.iter(), &style));
    }
    ui.add_space(4.0);
    let [x_ticks, y_ticks] = chart.ticks();
    let marks = |ticks: &[f64]| {
        ticks.iter().map(|&value| GridMark { value, step_size: ticks[1] - ticks[0] }).collect::<Vec<_>>()
    };
    let mut x_axis = AxisHints::new_x()
        .label(RichText::new(&chart.x_title).small())
        .label_spacing(30.0..=31.0)
        .formatter(|mark, _| tick_text(mark.value));
    let plot = Plot::new(&figure.name)
        .allow_zoom(false)
        .allow_drag(false)
        .allow_scroll(false)
        .allow_boxed_zoom(false)
        .allow_axis_zoom_drag(false);
    let mut plot = plot
        .show_x(false)
        .show_y(false)
        .show_crosshair(false)
        .show_background(false)
        .show_grid([false, true])
        .include_y(y_ticks[0])
        .include_y(y_ticks[y_ticks.len() - 1])
        .include_x(x_ticks[0])
        .include_x(x_ticks[x_ticks.len() - 1])
        .set_margin_fraction(egui::vec2(0.025, 0.04));
    plot = plot.x_grid_spacer(|_| marks(&x_ticks)).y_grid_spacer(|_| marks(&y_ticks));
    if !chart.categories.is_empty() {
        let name = |mark: GridMark, _: &_| {
            chart
                .categories
                .get(mark.value as usize)
                .map(|name| {
                    if name.contains('–') {
                        name.replace('–', "–\n")
                    } else if name.len() > 1 {
                        name.replace('.', "\n")
                    } else {
                        name.clone()
                    }
                })
                .unwrap_or_default()
        };
        x_axis = AxisHints::new_x().formatter(name).label_spacing(4.0..=5.0).min_thickness(34.0);
        // Names of two lines leave no room for a title, and need none.
        if chart.categories.iter().all(|name| !name.contains(['–', '.'])) {
            x_axis = x_axis.label(RichText::new(&chart.x_title).small());
        }
        plot = plot.x_grid_spacer(|_| {
            (0..chart.categories.len()).map(|index| GridMark { value: index as f64, step_size: 1.0 }).collect()
        });
    }
    let y_axis = AxisHints::new_y()
        .label(RichText::new(&chart.y_title).small())
        .label_spacing(12.0..=13.0)
        .formatter(|mark, _| tick_text(mark.value))
        .min_thickness(34.0);
    let plot = plot
        .custom_x_axes(vec![x_axis.tick_label_font(font(11.5, false))])
        .custom_y_axes(vec![y_axis.tick_label_font(font(11.5, false))])
        .grid_color(palette.rule);
    let shown = plot.show(ui, |plot| chart.series.iter().for_each(|series| add(plot, series, &style)));

    let place = |x, y| shown.transform.position_from_point(&PlotPoint::new(x, y));
    for series in chart.series.iter().filter(|series| matches!(series.kind, SeriesKind::Line | SeriesKind::Points)) {
        let marks = series.data.iter().flat_map(|datum| series.ink.marker(place(datum.x, datum.y), MARKER, &style));
        ui.painter().extend(marks.map(|mark| plain_shape(&mark)));
    }
    for (at, label) in chart.place_labels(&style, *shown.transform.frame(), place) {
        ui.painter().text(at, egui::Align2::LEFT_CENTER, label.text, font(label.size, false), label.colour);
    }
    let response = shown.response.accessible_name(format!("Chart: {}", figure.title));
    let (at, datum) = nearest(chart, &shown.transform, response.hover_pos()?)?;
    ui.painter().circle_stroke(at, 7.0, Stroke::new(2.0, palette.ink));
    let response = response.on_hover_cursor(CursorIcon::PointingHand).on_hover_ui_at_pointer(|ui| {
        ui.label(&datum.description);
        let hint = |target: &Target| match target {
            Target::Mask(_) | Target::Category(..) => "Click to apply this mask",
            Target::Probe(_) => "Click to see its errors",
            Target::Head(_) | Target::Group(_) => "Click to see the sentences",
        };
        datum.target.iter().for_each(|target| drop(ui.label(faint(hint(target)))));
    });
    datum.target.clone().filter(|_| response.clicked())
}

/// Above the plot, where it hides nothing.
fn legend<'a>(ui: &mut Ui, series: impl Iterator<Item = &'a Series>, style: &Style) {
    ui.spacing_mut().interact_size.y = 16.0;
    for series in series.filter(|series| series.is_in_legend()) {
        let name = ui.painter().layout_no_wrap(series.name.clone(), font(12.0, false), style.ink);
        let (_, rect) = ui.allocate_space(name.size() + vec2(18.0, 0.0));
        let (key, colour) = (rect.left_center() + vec2(6.0, 0.0), series.ink.colour(style));
        let marks = match series.kind {
            SeriesKind::Guide => vec![Mark::Fill(Rect::from_center_size(key, vec2(12.0, 1.0)), colour)],
            SeriesKind::Bars(_) | SeriesKind::Band => {
                vec![Mark::Fill(Rect::from_center_size(key, vec2(9.0, 9.0)), colour)]
            }
            SeriesKind::Line | SeriesKind::Points => series.ink.marker(key, MARKER, style).into(),
        };
        ui.painter().extend(marks.iter().map(plain_shape));
        ui.painter().galley(rect.min + vec2(15.0, 0.0), name, style.ink);
    }
}

fn add(plot: &mut PlotUi<'_>, series: &Series, style: &Style) {
    let (colour, name) = (series.ink.colour(style), &series.name);
    let points = || series.data.iter().map(|datum| [datum.x, datum.y]).collect::<Vec<_>>();
    let column = |of: fn(&Datum) -> f64| series.data.iter().map(of).collect::<Vec<_>>();
    match series.kind {
        SeriesKind::Guide => plot.line(Line::new(name, points()).color(colour).width(1.0).allow_hover(false)),
        SeriesKind::Band => {
            let band =
                FilledArea::new(name, &column(|datum| datum.x), &column(|datum| datum.low), &column(|datum| datum.y));
            plot.add(band.fill_color(colour.gamma_multiply(Series::BAND_OPACITY)).allow_hover(false));
        }
        SeriesKind::Bars(width) => {
            let bars = series
                .data
                .iter()
                .map(|datum| Bar::new(datum.x, datum.y).width(width).fill(colour).stroke(Stroke::NONE));
            plot.bar_chart(BarChart::new(name, bars.collect()).color(colour).allow_hover(false));
        }
        SeriesKind::Line => plot.line(Line::new(name, points()).color(colour).width(2.0).allow_hover(false)),
        // The markers are painted over the plot, as they are in print.
        SeriesKind::Points => plot.points(Points::new(name, points()).radius(0.0).allow_hover(false)),
    }
}

fn nearest<'a>(chart: &'a Chart, transform: &PlotTransform, pointer: Pos2) -> Option<(Pos2, &'a Datum)> {
    let marks = chart.series.iter().flat_map(|series| series.data.iter().map(move |datum| (series.kind, datum)));
    let measured =
        marks.filter(|mark| !mark.1.description.is_empty() && mark.0 != SeriesKind::Band).map(|(kind, datum)| {
            let at = transform.position_from_point(&PlotPoint::new(datum.x, datum.y));
            let is_on_bar = matches!(kind, SeriesKind::Bars(_)) && pointer.y > at.y;
            (if is_on_bar { (pointer.x - at.x).abs() } else { pointer.distance(at) }, at, datum)
        });
    measured.filter(|mark| mark.0 < REACH).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, at, datum)| (at, datum))
}
