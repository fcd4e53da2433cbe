//! A whole feature in one file, as a pattern for a new one: a chart of the length of each translation under the mask.
//!
//! It is registered from here alone, so the test below also holds that a feature needs no change to shared code.

use std::sync::Arc;

use anyhow::Result;
use clap::Parser;
use headscope::internals::analysis::basis::Basis;
use headscope::internals::analysis::batch::translate_all;
use headscope::internals::analysis::command_line::CommandLine;
use headscope::internals::analysis::figures::provenance;
use headscope::internals::app::*;
use headscope::internals::cli::inputs::Inputs;
use headscope::internals::cli::{Subcommand, output};
use headscope::internals::common::control::Control;
use headscope::internals::engine::checkpoint::Library;
use headscope::internals::features::Registry;
use headscope::internals::gui::{self, Page, View};
use headscope::internals::plot::{Cell, Chart, Datum, Figure, Ink, Paper, Series, SeriesKind, Table};
use serde::{Deserialize, Serialize};

use crate::support::*;
use crate::workspace::{masking, settle};

// mod.rs

const TAB: Tab = Tab("Lengths");

fn register(registry: &mut Registry) {
    registry.state::<Lengths>();
    registry.command::<Flags>();
    registry.page::<LengthsPage>();
}

// request.rs

/// It is also the job's key, so it must be cheap to clone and to compare.
#[derive(Clone, PartialEq)]
struct Request {
    basis: Basis,
    in_words: bool,
}

impl Request {
    fn run(&self, control: &dyn Control) -> Result<Figure> {
        let Basis { setup, corpus, mask, .. } = &self.basis;
        let sources: Vec<_> = corpus.pairs.iter().map(|pair| (pair.source.as_str(), &[][..])).collect();
        let mut data = Vec::new();
        for (row, outcome) in (1..).zip(translate_all(setup, &sources, mask, control)?) {
            let text = setup.model.tokenizer.decode(&outcome.unwrap_or_default()).text;
            let length = if self.in_words { text.split_whitespace().count() } else { text.chars().count() };
            data.push(Datum { x: f64::from(row), y: length as f64, ..Datum::default() });
        }
        // The table is what the CSV holds.
        let mut table = Table::default();
        table.add_column("length", data.iter().map(|datum| Cell::Number(datum.y)));
        let series = vec![Series { name: String::new(), kind: SeriesKind::Bars(0.8), ink: Ink::Blue, data }];
        let chart = Chart { x_title: "Row".into(), y_title: "Length".into(), categories: Vec::new(), series, table };
        Ok(Figure::new(
            "lengths",
            "Length of each translation",
            "",
            provenance::of_setup(setup, &corpus.name, mask),
            chart,
        ))
    }

    fn command(&self) -> CommandLine {
        self.basis.command("lengths").switch("words", self.in_words)
    }
}

// state.rs

#[derive(Default)]
struct Lengths {
    choices: Choices,
    chart: Slot<Request, Arc<Figure>>,
}

/// Its fields lie beside the other features' in a workspace file, and older files lack them.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Choices {
    lengths_in_words: bool,
}

impl Saved for Choices {}

fn count_words(in_words: bool) -> Action {
    Action::on(move |lengths: &mut Lengths| lengths.choices.lengths_in_words = in_words)
}

impl Lengths {
    fn request(&self, state: &State) -> Option<Request> {
        Some(Request { basis: state.basis_under(state.mask.get())?, in_words: self.choices.lengths_in_words })
    }

    fn chart(&self, state: &State) -> Option<&Arc<Figure>> {
        self.chart.current(self.request(state))
    }
}

impl Feature for Lengths {
    fn tab(&self) -> Option<Tab> {
        Some(TAB)
    }

    fn follow(&mut self, state: &State, jobs: &Jobs) -> Vec<Action> {
        let wanted = self.request(state).filter(|_| state.tab == TAB && self.chart(state).is_none());
        self.chart.follow(jobs, Urgency::Corpus, wanted, |request, reporter| request.run(reporter).map(Arc::new));
        Vec::new()
    }

    fn exportable(&self, state: &State, grid: Vec<Exportable>) -> Vec<Exportable> {
        let Some(request) = self.request(state) else { return grid };
        [Exportable::all(self.chart(state).cloned(), &request.command()), grid].concat()
    }

    fn save(&self, _: &State, snapshot: &mut Snapshot) {
        snapshot.add_settings(self.choices.clone());
    }

    fn restore(&mut self, file: &mut Restoring<'_>) -> Result<()> {
        self.choices = file.settings()?;
        Ok(())
    }
}

// view.rs

#[derive(Default)]
struct LengthsPage;

impl Page for LengthsPage {
    fn tab(&self) -> Tab {
        TAB
    }

    fn purpose(&self) -> &'static str {
        "How long are the translations?"
    }

    fn hint(&self, _: &State) -> &'static str {
        "How long the translations are."
    }

    fn show(&mut self, ui: &mut egui::Ui, view: &mut View<'_>) {
        let lengths = view.state.feature::<Lengths>();
        let mut in_words = lengths.choices.lengths_in_words;
        if ui.checkbox(&mut in_words, "In words").changed() {
            view.act(count_words(in_words));
        }
        if let Some(figure) = lengths.chart(view.state) {
            gui::chart::show(ui, figure);
        }
    }
}

// command.rs

/// Chart the length of each translation
#[derive(Parser)]
#[command(name = "lengths")]
struct Flags {
    /// Count words, and not characters
    #[arg(long)]
    words: bool,
}

impl Subcommand for Flags {
    const WRITES_FOLDER: bool = true;

    /// `inputs` has the flags that all commands share, such as `--model`, `--mask` and `--out`.
    fn run(&self, inputs: &Inputs, library: &Library) -> Result<()> {
        let folder = inputs.folder.as_ref();
        output::reserve(folder, [""; 0], ["lengths"])?;
        let request = Request { basis: inputs.open(library)?.basis(), in_words: self.words };
        inputs.output().deliver([request.run(&inputs.console)?])
    }
}

#[test]
fn a_feature_that_is_only_registered_is_shown_saved_and_made_again_by_its_command() {
    use egui_kittest::kittest::Queryable;

    let mut registry = headscope::internals::features::registry();
    register(&mut registry);
    let options = Options::new(offline_library(), registry.program.features);
    let mut window = egui_kittest::Harness::builder().with_size(gui::SMALLEST_WINDOW).build_eframe(|creation| {
        gui::App::new(&creation.egui_ctx, options.clone(), &registry.pages, opening_actions(2))
    });
    for label in ["Lengths", "In words"] {
        window.state_mut().workspace().wait_until_idle();
        window.run_steps(2);
        window.get_by_label(label).click();
        window.run_steps(2);
    }
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("lengths.headscope");
    let state = settle(window.state_mut().workspace(), [masking("cross.5.3")]);
    state.snapshot().write(&file).unwrap();
    window.run_steps(2);
    window.get_by_label("Chart: Length of each translation");

    let mut reopened = Workspace::new(options, || {});
    let Exportable { figure, command } = settle(&mut reopened, [Action::OpenWorkspace(file)]).exportable().remove(0);
    let mut shown = Vec::new();
    figure.sheet().write_csv(&mut shown).unwrap();

    #[derive(Parser)]
    struct Line {
        #[command(flatten)]
        inputs: Inputs,
        #[command(flatten)]
        flags: Flags,
    }
    let words = shlex::split(&command.line(Paper::default()).unwrap()).unwrap();
    let Line { mut inputs, flags } = Line::parse_from(&words[1..]);
    inputs.folder = Some(output_folder(folder.path()));
    flags.run(&inputs, &offline_library()).unwrap();
    assert_eq!(std::fs::read(folder.path().join("lengths.csv")).unwrap(), shown);
    // "She wrote a long letter to his mother."
    assert_eq!(read_csv(&folder.path().join("lengths.csv"))[0]["length"].parse(), Ok(8.0));
}
