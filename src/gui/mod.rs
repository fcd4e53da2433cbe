//! The window. Views read the workspace's state and return actions; nothing here computes or waits.

mod attention;
mod canvas;
mod categories;
mod changes;
mod characters;
mod chart;
mod columns;
mod confusion;
mod corpus_list;
mod dialogs;
mod export_dialog;
mod heads;
mod help;
mod importance;
mod linguistics;
mod list_row;
mod mask_bar;
mod path_field;
mod probes;
mod sentence;
mod shortcuts;
mod status_bar;
mod stray_typing;
mod strip;
mod syntax;
mod table;
mod theme;
mod top_bar;
mod why;
mod widgets;
mod words;

use anyhow::{Result, anyhow};
use egui::{CentralPanel, Frame, Margin, Panel, Ui, vec2};

use crate::app::{Action, Options, State, Tab, Workspace};
use dialogs::Dialog;
use theme::Palette;

pub const SMALLEST_WINDOW: egui::Vec2 = vec2(1100.0, 700.0);

/// With less room than this, as when the text is enlarged, a tab scrolls.
const SMALLEST_DESK: egui::Vec2 = vec2(740.0, 590.0);

pub fn open_window(options: Options, first_actions: Vec<Action>) -> Result<()> {
    let viewport = egui::ViewportBuilder::default()
        .with_app_id("headscope")
        .with_inner_size([1360.0, 860.0])
        .with_min_inner_size(0.75 * SMALLEST_WINDOW)
        .with_drag_and_drop(true);
    // The model loads while the graphics driver starts.
    let context = egui::Context::default();
    let app = App::new(&context, options, first_actions);
    let options = eframe::NativeOptions { viewport, dithering: false, ..Default::default() };
    eframe::run_native_ext("Headscope", options, Some(context), Box::new(|_| Ok(Box::new(app))))
        .map_err(|error| anyhow!("cannot open a window ({error}). The commands need no display: see headscope --help"))
}

/// What every view is given.
struct View<'a> {
    state: &'a State,
    options: &'a Options,
    actions: Vec<Action>,
    dialog: Option<Dialog>,
    /// Whether a picture has its tab to itself.
    is_enlarged: bool,
}

impl View<'_> {
    fn act(&mut self, action: Action) {
        self.actions.push(action);
    }
}

pub struct App {
    workspace: Workspace,
    heads: heads::HeadsPanel,
    attention: attention::AttentionPanel,
    corpus: corpus_list::CorpusList,
    importance: importance::ImportancePanel,
    characters: characters::CharactersPanel,
    linguistics: linguistics::LinguisticsPanel,
    probes: probes::ProbesPanel,
    dialogs: dialogs::Dialogs,
    is_enlarged: bool,
}

impl App {
    pub fn new(context: &egui::Context, options: Options, first_actions: Vec<Action>) -> Self {
        theme::install(context);
        let waker = context.clone();
        let mut workspace = Workspace::new(options, move || waker.request_repaint());
        first_actions.into_iter().for_each(|action| workspace.dispatch(action));
        Self {
            workspace,
            heads: Default::default(),
            attention: Default::default(),
            corpus: Default::default(),
            importance: Default::default(),
            characters: Default::default(),
            linguistics: Default::default(),
            probes: Default::default(),
            dialogs: Default::default(),
            is_enlarged: false,
        }
    }

    pub fn workspace(&mut self) -> &mut Workspace {
        &mut self.workspace
    }

    fn draw(&mut self, ui: &mut Ui) -> Vec<Action> {
        let Self {
            workspace,
            heads,
            attention,
            corpus,
            importance,
            characters,
            linguistics,
            probes,
            dialogs,
            is_enlarged,
        } = self;
        let view = &mut View {
            state: workspace.state(),
            options: workspace.options(),
            actions: Vec::new(),
            dialog: None,
            is_enlarged: *is_enlarged,
        };
        let palette = Palette::of(ui);
        if !dialogs.is_open() {
            shortcuts::handle(ui, view);
        }
        let bar = |height| Frame::new().fill(palette.card).inner_margin(Margin::symmetric(12, height));
        Panel::top("top").frame(bar(6)).show(ui, |ui| top_bar::show(ui, view));
        Panel::bottom("status").frame(bar(4)).show(ui, |ui| status_bar::show(ui, view));
        let width = (0.26 * ui.available_width()).clamp(310.0, 560.0);
        Panel::left("heads").resizable(false).exact_size(width).frame(bar(10)).show(ui, |ui| heads.show(ui, view));
        let desk = |ui: &mut Ui| {
            top_bar::tabs(ui, view);
            status_bar::notices(ui, view);
            if view.state.tab == Tab::Translate || (view.state.tab == Tab::Attention && !view.is_enlarged) {
                widgets::card(ui, |ui| sentence::show(ui, view));
            }
            match view.state.tab {
                Tab::Translate => widgets::two_cards(ui, 0.52, |ui, is_left| {
                    if is_left { attention.show_brief(ui, view) } else { corpus.show(ui, view) }
                }),
                Tab::Attention => widgets::filling_card(ui, |ui| attention.show(ui, view)),
                Tab::Importance => importance.show(ui, view, corpus),
                Tab::Characters => characters.show(ui, view),
                Tab::Linguistics => linguistics.show(ui, view),
                Tab::Probes => probes.show(ui, view),
            }
        };
        CentralPanel::default()
            .frame(bar(10).fill(palette.desk))
            .show(ui, |ui| widgets::at_least(ui, SMALLEST_DESK, desk));
        dialogs.show(ui, view);
        *is_enlarged = view.is_enlarged;
        std::mem::take(&mut view.actions)
    }
}

impl eframe::App for App {
    // Unlike `ui`, this runs while the window is hidden, so that long work goes on.
    fn logic(&mut self, context: &egui::Context, _: &mut eframe::Frame) {
        self.workspace.poll();
        if let Some(image) = self.workspace.take_copied_image() {
            context.copy_image(egui::ColorImage::from_rgba_premultiplied(image.size, &image.rgba));
        }
    }

    fn ui(&mut self, ui: &mut Ui, _: &mut eframe::Frame) {
        for action in self.draw(ui) {
            self.workspace.dispatch(action);
            ui.ctx().request_repaint();
        }
    }

    fn on_exit(&mut self) {
        if let Err(error) = self.workspace.close() {
            say!("error: {error:#}");
        }
    }
}
