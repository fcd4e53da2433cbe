//! A language model's pictures and estimates, and grids of its size.

use headscope::internals::analysis::attention::{HeadMap, Part, Reading, layer_maps};
use headscope::internals::analysis::effects::Effects;
use headscope::internals::analysis::figures::{Grid, GridOptions, GridSpot, provenance};
use headscope::internals::app::{Action, ModelSource, State, Workspace};
use headscope::internals::common::control::Uninterrupted;
use headscope::internals::common::language::Languages;
use headscope::internals::engine::heads::{Edit, HeadLayout, HeadMask};
use headscope::internals::features::why::measure::Contrast;
use headscope::internals::features::why::{self, Known, Why};
use headscope::internals::plot::{Scene, Style};

use crate::figures::assert_labels_are_clear;
use crate::support::*;

fn opened() -> Workspace {
    let mut workspace = Workspace::new(offline_options(), || {});
    let languages = Languages { source: Some("de".to_owned()), target: Some("en".to_owned()) };
    let folder = in_repository("tests/fixtures/tiny-llama");
    workspace.dispatch(Action::OpenModel(ModelSource { languages, ..ModelSource::named(folder.to_str().unwrap()) }));
    workspace.wait_until_idle();
    workspace.dispatch(Action::EditSource("Das Haus ist alt.".to_owned()));
    workspace
}

fn grid(state: &State) -> Box<Grid> {
    state.grid().unwrap().figure.into_picture().unwrap()
}

#[test]
fn the_grouped_picture_holds_all_the_weight_of_the_rows_that_predict_the_output() {
    let mut workspace = opened();
    assert!(workspace.wait_until(|state| state.trace().is_some()));
    let trace = workspace.state().trace().unwrap();
    let layer = trace.setup.model.layout().first_pinned().layer;
    let map = |reading| -> HeadMap { layer_maps(trace, layer, reading).unwrap().swap_remove(1) };
    let (prompt, output) = (trace.source.tokens.len(), trace.target.tokens.len());

    let square = map(Reading { shows_whole_prompt: true, ..Reading::default() }).values;
    assert_eq!([square.rows, square.columns], [prompt + output - 1; 2]);
    let grouped = map(Reading::default());
    let last = grouped.values.columns - 1;
    let parts = [0, 1, 2, last].map(|column| grouped.keys.units[column].part.unwrap());
    assert_eq!(parts, [Part::FirstToken, Part::Instruction, Part::Source, Part::Output]);
    for step in 0..output {
        let (row, whole) = (grouped.values.row(step), square.row(prompt - 1 + step));
        assert_near(&[row[0], row[last], row.iter().sum()], &[whole[0], whole[prompt..].iter().sum(), 1.0], 1e-5);
    }
    assert_near(&[grouped.weight_by_part.iter().sum::<f32>()], &[output as f32], 1e-3);
    let words = map(Reading { by_word: true, ..Reading::default() }).values;
    (0..words.rows).for_each(|row| assert_near(&[words.row(row).iter().sum::<f32>()], &[1.0], 1e-5));
}

#[test]
fn estimates_colour_the_grid_first_and_are_never_exported() {
    let mut workspace = opened();
    assert!(workspace.wait_until(|state| !grid(state).approximations.is_empty()));
    let state = workspace.state();
    let heads = Vec::from_iter(state.layout().unwrap().heads());
    assert_eq!(grid(state).approximations.len() + grid(state).values.len(), heads.len());
    assert!(state.exportable().iter().all(|found| found.figure.picture::<Grid>().is_none()));

    workspace.wait_until_idle();
    let state = workspace.state();
    assert!(state.grid().unwrap().is_finished && grid(state).approximations.is_empty());
    let trace = state.trace().unwrap().clone();
    assert_eq!(
        state.toggles().unwrap().effects,
        Effects::measure(&trace, &heads, &Default::default(), &Uninterrupted).unwrap()
    );

    workspace.dispatch(why::compare(None, "The house is old.".to_owned()));
    assert!(workspace.wait_until(|state| !grid(state).approximations.is_empty()));
    workspace.wait_until_idle();
    let state = workspace.state();
    let at_once =
        Contrast::measure(&trace, "The house is old.", &Edit::Zero, &Known::default(), &Uninterrupted).unwrap();
    assert_eq!(state.feature::<Why>().contrast(state), Some(at_once.as_ref()));
}

#[test]
fn large_grids_keep_their_numbers_apart_and_can_be_scrolled_to_any_head() {
    for (layers, heads) in [(32, 15), (32, 32), (80, 64)] {
        let layout = HeadLayout::decoder_only(layers, heads);
        let measure = why::figures::effect("A text.", None, layout.heads().map(|head| (head, 1.0)).collect());
        let figure =
            measure.figure(layout, provenance::of_setup(&ZH_EN, "demo", HeadMask::NONE), GridOptions::default());
        assert_labels_are_clear(&figure);

        let grid = figure.picture::<Grid>().unwrap();
        let style = Style { text: 13.0, pixel: 1.0, is_print: false, ..Style::print() };
        let room = emath::Rect::from_min_size(emath::Pos2::ZERO, grid.least_size(&style));
        let last = layout.heads().last().unwrap();
        let needed = grid.room_to_show(last, room, &style).unwrap();
        assert!(room.contains_rect(needed));
        let mut scene = Scene::new(style);
        grid.draw_in_view(&mut scene, room, Some(needed));
        let (cell, _) = scene.spots::<GridSpot>().find(|&(_, spot)| spot == GridSpot::Head(last)).unwrap();
        assert!(cell.size().min_elem() > 11.0 && needed.contains_rect(cell));
    }
}
