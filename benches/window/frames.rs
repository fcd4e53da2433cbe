//! Times the window's frames while it works, and its exports.
//!
//! A frame is timed from its input to its triangles. What the graphics driver then takes is left out.

use std::time::Instant;

use anyhow::{Context, Result};
use eframe::App as _;
use egui::{Event, Modifiers, MouseWheelUnit, Pos2, RawInput, Rect, TouchPhase, pos2, vec2};
use headscope::internals::analysis::figures::MapsForm;
use headscope::internals::app::{Action, Export, MaskAction, State};
use headscope::internals::data::metrics::quantile;
use headscope::internals::features::attention::Attention;
use headscope::internals::features::attention::{AttentionView, view_attention};
use headscope::internals::features::importance::{Study, start};
use headscope::internals::features::probes::Probes;
use headscope::internals::features::probes::{ProbeSource, ProbeView, view_probes};
use headscope::internals::features::{linguistics, translate};
use headscope::internals::gui::App;
use headscope::internals::plot::Paper;
use headscope::internals::plot::export::save;

use crate::{milliseconds, opening, options};

/// Of each kind.
const FRAMES: usize = 100;
/// Enough that the sweep and its curves last while all tabs are drawn.
const ROWS: usize = 300;

struct Window {
    context: egui::Context,
    app: App,
}

impl Window {
    fn frame(&mut self, events: Vec<Event>) -> f64 {
        let screen_rect = Some(Rect::from_min_size(Pos2::ZERO, vec2(1920.0, 1080.0)));
        let (started, mut frame) = (Instant::now(), eframe::Frame::_new_kittest());
        let mut output = self.context.run_ui(RawInput { screen_rect, events, ..RawInput::default() }, |ui| {
            self.app.logic(ui.ctx(), &mut frame);
            self.app.ui(ui, &mut frame);
        });
        output.textures_delta.clear();
        std::hint::black_box(self.context.tessellate(output.shapes, output.pixels_per_point));
        milliseconds(started)
    }

    /// Frames at 60 a second, each after `before` has acted.
    fn frames(&mut self, name: &str, mut before: impl FnMut(&mut App, usize) -> Vec<Event>) {
        let time = |number| {
            std::thread::sleep(std::time::Duration::from_millis(16));
            let events = before(&mut self.app, number);
            self.frame(events)
        };
        report(name, &(0..FRAMES).map(time).collect::<Vec<_>>());
    }

    fn time_until(&mut self, action: Action, is_done: impl Fn(&State) -> bool) -> f64 {
        let (started, workspace) = (Instant::now(), self.app.workspace());
        workspace.dispatch(action);
        assert!(workspace.wait_until(is_done));
        milliseconds(started)
    }

    fn export(&mut self, name: &str) -> Result<()> {
        let (folder, state) = (tempfile::tempdir()?, self.app.workspace().state());
        let figure = state.feature::<Attention>().picture(state).context("there is no picture")?.value;
        for &format in figure.formats() {
            let started = Instant::now();
            save(figure, Paper::default(), &folder.path().join(format.file_name(&figure.name)))?;
            println!("export, {name}, {format:?}: {:.0} ms", milliseconds(started));
        }
        Ok(())
    }

    fn show(&mut self, form: MapsForm) {
        let view = view_attention(AttentionView { form, ..AttentionView::default() });
        self.time_until(view, |state| {
            state.feature::<Attention>().picture(state).is_some_and(|picture| picture.is_current)
        });
        self.frame(Vec::new());
    }
}

fn report(name: &str, times: &[f64]) {
    let [median, high, most] = [0.5, 0.95, 1.0].map(|share| quantile(times, share));
    println!("{name}: median {median:.1} ms, 95th percentile {high:.1} ms, longest {most:.1} ms");
}

fn zooming(_: &mut App, number: usize) -> Vec<Event> {
    let delta = vec2(0.0, if number % 20 < 10 { 4.0 } else { -4.0 });
    let wheel = Event::MouseWheel {
        unit: MouseWheelUnit::Point,
        delta,
        modifiers: Modifiers::NONE,
        phase: TouchPhase::Move,
        source: egui::MouseWheelSource::Trackpad,
    };
    vec![Event::PointerMoved(pos2(1100.0 + number as f32, 800.0)), wheel]
}

/// Each tab's frames while a sweep runs, and then what needs the sweep.
fn studies(window: &mut Window) -> Result<()> {
    let workspace = window.app.workspace();
    workspace.dispatch(view_probes(ProbeView {
        source: ProbeSource::SampleSenses,
        ..workspace.state().feature::<Probes>().view.clone()
    }));
    workspace.dispatch(start(Study::CategoryCurves { same_split: true }, None));
    for tab in window.app.workspace().state().tabs() {
        window.app.workspace().dispatch(Action::ShowTab(tab));
        window.frames(&format!("frame, {}, during a sweep", tab.0), |_, number| {
            vec![Event::PointerMoved(pos2(600.0 + 8.0 * number as f32, 700.0))]
        });
    }
    window.app.workspace().dispatch(Action::ShowTab(linguistics::TAB));
    window.app.workspace().wait_until_idle();
    let folder = tempfile::tempdir()?;
    let (file, snapshot) = (folder.path().join("saved.headscope"), window.app.workspace().state().snapshot());
    for (name, action) in [
        ("export all", Action::ExportAll(Paper::default(), folder.path().join("all"))),
        ("save the workspace", Action::Export(Export::Workspace(Box::new(snapshot), file.clone()))),
    ] {
        println!("{name}: {:.0} ms", window.time_until(action, |state| !state.is_exporting()));
    }
    let before = window.app.workspace().state().setup().cloned();
    let is_back = |state: &State| state.setup() != before.as_ref() && state.answer().is_some();
    println!("reopen it: {:.0} ms", window.time_until(Action::OpenWorkspace(file), is_back));
    window.app.workspace().wait_until_idle();
    Ok(())
}

pub fn print_all() -> Result<()> {
    let context = egui::Context::default();
    let opening = opening("zh-en", ROWS);
    let registry = headscope::internals::features::registry();
    let mut window = Window { app: App::new(&context, options(), &registry.pages, opening), context };
    window.app.workspace().wait_until_idle();
    window.frame(Vec::new());
    let state = window.app.workspace().state();
    let setup = state.setup().context("the model did not open")?.clone();
    let corpus = state.corpus.as_ref().context("the corpus did not open")?.corpus.clone();
    let heads: Vec<_> = setup.model.layout().heads().collect();

    window.frames("frame, with a click every tenth", |app, number| {
        if number % 10 == 0 {
            app.workspace().dispatch(Action::Mask(MaskAction::Toggle(vec![heads[number * 7 % heads.len()]])));
        }
        vec![Event::PointerMoved(pos2(100.0 + 2.0 * number as f32, 200.0 + 4.0 * number as f32))]
    });
    let typed: Vec<_> = corpus.pairs[30].source.chars().collect();
    let key = |count: usize| {
        window.time_until(Action::EditSource(typed[..count].iter().collect()), |state| state.answer().is_some())
    };
    report("typing a character", &(1..=typed.len()).map(key).collect::<Vec<_>>());
    studies(&mut window)?;
    window.app.workspace().dispatch(Action::ShowTab(translate::TAB));
    window.show(MapsForm::AllHeads);
    window.export("all heads")?;

    let mut long = String::new();
    for pair in &corpus.pairs {
        if setup.source(&long)?.tokens.len() < 495 {
            long += &pair.source;
        }
    }
    let tokens = setup.source(&long)?.tokens.len();
    window.app.workspace().dispatch(Action::EditSource(long));
    window.app.workspace().dispatch(Action::Pin(heads[0]));
    for form in [MapsForm::Heatmap, MapsForm::Lines, MapsForm::Layer, MapsForm::AllHeads] {
        window.show(form);
        window.frames(&format!("frame, zooming {tokens} x {tokens}, {form:?}"), zooming);
    }
    window.show(MapsForm::Heatmap);
    window.export(&format!("{tokens} x {tokens}"))
}
