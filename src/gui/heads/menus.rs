//! Above the grid: what its colours stand for, and its options.

use egui::{Button, ComboBox, DragValue, Ui};

use crate::analysis::figures::Grid;
use crate::app::Action;
use crate::gui::View;
use crate::gui::widgets::{from_right, lasting_menu};

/// With less, the options go under the colouring.
const WIDTH_FOR_ONE_ROW: f32 = 220.0;

/// There is no choice to hide the diagram where it has no room anyway.
pub fn show(ui: &mut Ui, view: &mut View<'_>, grid: &Grid, hides_diagram: Option<&mut bool>) {
    let is_narrow = ui.available_width() < WIDTH_FOR_ONE_ROW;
    if is_narrow {
        colouring(ui, view, true);
    }
    from_right(ui, |ui| {
        ui.spacing_mut().item_spacing.x = 4.0;
        ui.spacing_mut().button_padding.x = 5.0;
        let menu = lasting_menu(ui, "Options", |ui| options(ui, view, grid, hides_diagram));
        menu.accessible_name("Options of the grid")
            .on_hover_text("How the grid is drawn, here and in exported figures");
        if !is_narrow {
            colouring(ui, view, false);
        }
    });
}

fn colouring(ui: &mut Ui, view: &mut View<'_>, wraps: bool) {
    let state = view.state;
    let current = state.colouring();
    let menu = ComboBox::from_id_salt("colouring").selected_text(current.name()).height(520.0);
    let menu = if wraps { menu.wrap() } else { menu.truncate() };
    let menu = menu.width(ui.available_width()).show_ui(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 2.0;
        for colouring in state.colourings().into_iter().filter(|colouring| colouring.is_listed(state)) {
            if colouring.begins_group() {
                ui.separator();
            }
            let item = Button::selectable(state.is_coloured_by(&*colouring), colouring.name());
            let item = ui.add_enabled(colouring.is_offered(state), item);
            if item.on_hover_text(colouring.explanation()).on_disabled_hover_text(colouring.explanation()).clicked() {
                view.act(Action::ColourBy(colouring));
            }
        }
    });
    menu.response.accessible_name("Colour by").on_hover_text(format!("{}. {}", current.name(), current.explanation()));
}

fn options(ui: &mut Ui, view: &mut View<'_>, grid: &Grid, hides_diagram: Option<&mut bool>) {
    if let Some(hides_diagram) = hides_diagram {
        ui.checkbox(hides_diagram, "Hide the diagram").on_hover_text("Gives its room to the grid");
    }
    let mut options = view.state.grid_options;
    ui.checkbox(&mut options.prints_values, "Print the values")
        .on_hover_text("Writes each head's number in its square");
    ui.checkbox(&mut options.numbers_rows, format!("Number the rows 0 to {}", grid.layout.layers().count() - 1))
        .on_hover_text("Counts all rows through, in place of starting again at each kind of head");
    ui.horizontal(|ui| {
        let explanation = "Keeps the ends of the scale at this value, so that two grids can be compared by eye";
        let mut is_fixed = options.limit.is_some();
        let mut limit = options.limit.unwrap_or(grid.fitted_scale.limit);
        ui.checkbox(&mut is_fixed, "Fix the colour range at").on_hover_text(explanation);
        ui.add_enabled(is_fixed, DragValue::new(&mut limit).range(1e-4..=1e4).speed(0.02))
            .accessible_name("Colour range")
            .on_hover_text(explanation);
        options.limit = is_fixed.then_some(limit);
    });
    if options != view.state.grid_options {
        view.act(Action::SetGridOptions(options));
    }
}
