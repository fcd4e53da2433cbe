//! The frame of the window, and the widgets that the features' pages share.
//!
//! A view reads the state and queues actions. Nothing here computes or waits.

pub mod beside_menu;
pub mod canvas;
pub mod chart;
mod columns;
pub mod corpus_list;
pub mod dialogs;
mod edit_controls;
pub mod explaining;
pub mod export_dialog;
pub mod folding;
pub mod heads;
mod help;
pub mod landmarks;
mod list_order;
pub mod list_row;
mod mask_bar;
pub mod offer;
pub mod page_header;
pub mod path_field;
mod prompt_dialog;
pub mod remedies;
mod shortcuts;
mod sketch;
pub mod status_bar;
mod stray_typing;
pub mod table;
mod tabs;
pub mod theme;
pub mod top_bar;
mod tour;
pub mod widgets;

use anyhow::{Result, anyhow};
use egui::{CentralPanel, Frame, Margin, Panel, Ui, vec2};

use crate::app::{Action, Options, State, Tab, Workspace};
use dialogs::Dialog;
use folding::Side;
use theme::Palette;

pub const SMALLEST_WINDOW: egui::Vec2 = vec2(1100.0, 700.0);

/// Every page fits into this, which is what 1280x720 leaves at 150%. With less room, a tab scrolls.
pub const SMALLEST_DESK: egui::Vec2 = vec2(520.0, 370.0);

pub fn open_window(options: Options, pages: &[NewPage], first_actions: Vec<Action>) -> Result<()> {
    let viewport = egui::ViewportBuilder::default()
        .with_app_id("headscope")
        .with_icon(eframe::icon_data::from_png_bytes(include_bytes!("../../assets/desktop/headscope.png"))?)
        .with_inner_size([1360.0, 860.0])
        .with_clamp_size_to_monitor_size(true)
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

    /// The question that it answers, for its tab's tooltip.
    fn purpose(&self) -> &'static str;

    /// What to try next. It stands beside the grid.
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
    are_heads_folded: bool,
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
        Self {
            workspace,
            pages,
            heads: Default::default(),
            dialogs: Default::default(),
            is_enlarged: false,
            are_heads_folded: false,
        }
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
        let is_low = widgets::is_low(ui);
        if is_low {
            ui.spacing_mut().item_spacing.y = 5.0;
        }
        let bar = |height: i8| {
            Frame::new()
                .fill(palette.card)
                .inner_margin(Margin::symmetric(12, if is_low { height / 2 } else { height }))
        };
        Panel::top("top").frame(bar(6)).show(ui, |ui| top_bar::show(ui, &mut view));
        Panel::bottom("status").frame(bar(4)).show(ui, |ui| status_bar::show(ui, &mut view, &self.pages));
        let hint = self.pages.iter().find(|page| page.tab() == state.tab).map_or("", |page| page.hint(state));
        heads_side(ui, &mut view, &mut self.heads, hint, &mut self.are_heads_folded);
        let desk = |ui: &mut Ui| {
            tabs::show(ui, &mut view, &self.pages);
            let Some(page) = self.pages.iter_mut().find(|page| page.tab() == state.tab) else { return };
            status_bar::notices(ui, &mut view);
            page.show(ui, &mut view);
        };
        let centre = CentralPanel::default().frame(bar(10).fill(palette.desk));
        centre.show(ui, |ui| widgets::at_least(ui, SMALLEST_DESK, desk));
        tour::show(ui, &mut view);
        self.dialogs.show(ui, &mut view);
        self.is_enlarged = view.is_enlarged;
        view.actions
    }
}

fn heads_side(ui: &mut Ui, view: &mut View<'_>, heads: &mut heads::HeadsPanel, hint: &str, is_folded: &mut bool) {
    const NAME: &str = "Heads";
    let palette = Palette::of(ui);
    let side = Panel::left("heads").resizable(false).show_separator_line(!*is_folded);
    if *is_folded {
        let frame = Frame::new().fill(palette.desk).inner_margin(Margin { left: 8, right: 0, top: 10, bottom: 10 });
        side.exact_size(folding::STRIP_WIDTH + 8.0).frame(frame).show(ui, |ui| {
            *is_folded = !folding::strip(ui, ui.max_rect(), Side::Left, NAME);
        });
        return;
    }
    let frame =
        Frame::new().fill(palette.card).inner_margin(Margin::symmetric(12, if widgets::is_low(ui) { 5 } else { 10 }));
    let width = heads.width(view.state, ui.available_size());
    let shown = side.exact_size(width).frame(frame).show(ui, |ui| heads.show(ui, view, hint));
    *is_folded = folding::handle(ui, shown.response.rect.right_center() - vec2(6.0, 0.0), Side::Left, NAME);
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
