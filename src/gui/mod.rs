//! The frame of the window, and the widgets that the features' pages share.
//!
//! A view reads the state and queues actions. Nothing here computes or waits.

pub mod canvas;
pub mod chart;
mod columns;
pub mod corpus_list;
pub mod dialogs;
mod edit_controls;
pub mod export_dialog;
pub mod heads;
mod help;
mod list_order;
pub mod list_row;
mod mask_bar;
pub mod path_field;
mod prompt_dialog;
mod shortcuts;
pub mod status_bar;
mod stray_typing;
pub mod table;
pub mod theme;
pub mod top_bar;
pub mod widgets;

use anyhow::{Result, anyhow};
use egui::{CentralPanel, Frame, Margin, Panel, Ui, vec2};

use crate::app::{Action, Options, State, Tab, Workspace};
use dialogs::Dialog;
use theme::Palette;

pub const SMALLEST_WINDOW: egui::Vec2 = vec2(1100.0, 700.0);

/// With less room than this, as when the text is enlarged, a tab scrolls.
const SMALLEST_DESK: egui::Vec2 = vec2(740.0, 590.0);

/// Left and right of a panel's contents, together, with its edge.
const SIDE_MARGINS: f32 = 26.0;

pub fn open_window(options: Options, pages: &[NewPage], first_actions: Vec<Action>) -> Result<()> {
    let viewport = egui::ViewportBuilder::default()
        .with_app_id("headscope")
        .with_icon(eframe::icon_data::from_png_bytes(include_bytes!("../../assets/desktop/headscope.png"))?)
        .with_inner_size([1360.0, 860.0])
        .with_min_inner_size(0.75 * SMALLEST_WINDOW)
        .with_drag_and_drop(true);
    // The model loads while the graphics driver starts.
    let context = egui::Context::default();
    let app = App::new(&context, options, pages, first_actions);
    let options = eframe::NativeOptions { viewport, dithering: false, ..Default::default() };
    eframe::run_native_ext("Headscope", options, Some(context), Box::new(|_| Ok(Box::new(app))))
        .map_err(|error| anyhow!("cannot open a window ({error}). The commands need no display: see headscope --help"))
}

/// What a feature implements to fill its tab.
pub trait Page {
    fn tab(&self) -> Tab;

    /// A few words beside the row of tabs.
    fn hint(&self, state: &State) -> &'static str;

    fn show(&mut self, ui: &mut Ui, view: &mut View<'_>);

    /// Its part of the status bar, whichever tab is open.
    fn status(&self, _ui: &mut Ui, _view: &mut View<'_>) {}
}

pub type NewPage = fn() -> Box<dyn Page>;

/// What every view is given.
pub struct View<'a> {
    pub state: &'a State,
    /// They are carried out after the frame is drawn.
    pub actions: Vec<Action>,
    /// A dialog that a view asks to open.
    pub dialog: Option<Dialog>,
    /// Whether a picture has its tab to itself.
    pub is_enlarged: bool,
}

impl View<'_> {
    pub fn act(&mut self, action: Action) {
        self.actions.push(action);
    }
}

pub struct App {
    workspace: Workspace,
    heads: heads::HeadsPanel,
    pages: Vec<Box<dyn Page>>,
    dialogs: dialogs::Dialogs,
    is_enlarged: bool,
}

impl App {
    pub fn new(context: &egui::Context, options: Options, pages: &[NewPage], first_actions: Vec<Action>) -> Self {
        theme::install(context);
        let waker = context.clone();
        let mut workspace = Workspace::new(options, move || waker.request_repaint());
        for action in first_actions {
            workspace.dispatch(action);
        }
        let pages = pages.iter().map(|new| new()).collect();
        Self { workspace, pages, heads: Default::default(), dialogs: Default::default(), is_enlarged: false }
    }

    #[cfg(feature = "internals")]
    pub fn workspace(&mut self) -> &mut Workspace {
        &mut self.workspace
    }

    fn draw(&mut self, ui: &mut Ui) -> Vec<Action> {
        let state = self.workspace.state();
        let mut view = View { state, actions: Vec::new(), dialog: None, is_enlarged: self.is_enlarged };
        if !self.dialogs.is_open() {
            shortcuts::handle(ui, &mut view);
        }
        let palette = Palette::of(ui);
        let bar = |height| Frame::new().fill(palette.card).inner_margin(Margin::symmetric(12, height));
        Panel::top("top").frame(bar(6)).show(ui, |ui| top_bar::show(ui, &mut view));
        Panel::bottom("status").frame(bar(4)).show(ui, |ui| status_bar::show(ui, &mut view, &self.pages));
        let width = (0.26 * ui.available_width()).clamp(310.0, 560.0);
        // A wide grid takes what the tab can spare.
        let spare = (ui.available_width() - SMALLEST_DESK.x - SIDE_MARGINS).min(0.45 * ui.available_width());
        let width = width.max(spare.min(self.heads.least_width() + SIDE_MARGINS));
        let side = Panel::left("heads").resizable(false).exact_size(width).frame(bar(10));
        side.show(ui, |ui| self.heads.show(ui, &mut view));
        let desk = |ui: &mut Ui| {
            let Some(page) = self.pages.iter_mut().find(|page| page.tab() == state.tab) else { return };
            top_bar::tabs(ui, &mut view, page.hint(state));
            status_bar::notices(ui, &mut view);
            page.show(ui, &mut view);
        };
        let centre = CentralPanel::default().frame(bar(10).fill(palette.desk));
        centre.show(ui, |ui| widgets::at_least(ui, SMALLEST_DESK, desk));
        self.dialogs.show(ui, &mut view);
        self.is_enlarged = view.is_enlarged;
        view.actions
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
