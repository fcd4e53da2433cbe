//! The Probes tab.

use egui::{Button, Label, Ui};

use super::confusion_view::ConfusionPanel;
use super::{ProbeSource, ProbeView, Probes, set_started, view_probes};
use crate::app::{Action, State, Tab};
use crate::common::files::file_name;
use crate::common::wording::{as_sentence, counted, grouped, shortened};
use crate::features::probes::figures::task_title;
use crate::features::probes::{Comparison, Encoder, PAPER_TASKS, Pooling, Probe, ProbeData, SENSE_TASKS};
use crate::gui::dialogs::{Dialog, FeatureDialog, confirmed};
use crate::gui::path_field::{Entry, PathField};
use crate::gui::status_bar::long_run;
use crate::gui::top_bar::menu;
use crate::gui::widgets::{card, centred_note, choice, faint, filling_card, from_right, primary_button};
use crate::gui::{View, chart};
use crate::plot::Confusion;
use rfd::FileDialog;

const PAGES: [(Option<Comparison>, &str, &str); 5] = [
    (
        Some(Comparison::Layers),
        "Layers",
        "Accuracy over the encoder's layers, beside the controls, the mask and other models (Tang et al., Figs. 2, 4 and 6)",
    ),
    (Some(Comparison::Poolings), "Composition", "Five ways to make one vector of a word's states (Table 3)"),
    (Some(Comparison::Separator), "Separator", "With and without the separator after the word (Figs. 1 and 3)"),
    (Some(Comparison::Positions), "Position", "What the state at one character of the word holds"),
    (None, "Errors", "Which labels are taken for which, and the words behind them"),
];
/// It reads characters, in a language that has a bundled annotator.
const SUGGESTED_MODEL: &str = "fi-en-char-d7";

#[derive(Default)]
pub struct ProbesPanel {
    confusion: ConfusionPanel,
}

impl crate::gui::Page for ProbesPanel {
    fn tab(&self) -> Tab {
        super::TAB
    }

    fn hint(&self, _: &State) -> &'static str {
        "What the encoder knows of a word."
    }

    fn status(&self, ui: &mut Ui, view: &mut View<'_>) {
        if view.state.feature::<Probes>().progress().is_some_and(|progress| long_run(ui, Some(progress))) {
            view.act(set_started(false));
        }
    }

    fn show(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let state = view.state;
        let Some(encoder) = state.setup().map(Encoder::of) else {
            return filling_card(ui, |ui| centred_note(ui, "This needs a model"));
        };
        let mut chosen = state.feature::<Probes>().view.clone();
        card(ui, |ui| header(ui, view, &mut chosen, encoder));
        filling_card(ui, |ui| {
            match (state.feature::<Probes>().probe_data(state), state.feature::<Probes>().probe_figures(state).first())
            {
                (None, _) => centred_note(ui, "Reading the words…"),
                (Some(Err(reason)), _) => no_data(ui, view, reason),
                (Some(Ok(data)), _) if data.tasks.is_empty() => {
                    no_data(ui, view, &format!("{} has too few labelled words for any task", data.name))
                }
                _ if chosen.comparison == Some(Comparison::Separator) && !encoder.reads_characters => {
                    centred_note(ui, "A subword model has no separators")
                }
                (_, None) if state.feature::<Probes>().is_started => centred_note(ui, "Training…"),
                (_, None) => centred_note(
                    ui,
                    "A probe is a small classifier that learns a word's label from the encoder's states. Train the probes to see this.",
                ),
                (_, Some(figure)) if figure.picture::<Confusion>().is_some() => self.confusion.show(ui, view, figure),
                (_, Some(figure)) => {
                    if let Some(probe) = chart::show(ui, figure).and_then(|target| target.get()) {
                        chosen.choose(encoder, &probe);
                        (chosen.comparison, chosen.layer) = (None, Some(probe.layer));
                    }
                }
            }
        });
        if chosen != state.feature::<Probes>().view {
            view.act(view_probes(chosen));
        }
    }
}

fn no_data(ui: &mut Ui, view: &mut View<'_>, reason: &str) {
    ui.vertical_centered(|ui| {
        ui.add_space(0.35 * ui.available_height());
        ui.weak(as_sentence(reason));
        let is_offered = view.state.options.library.bundled.iter().any(|model| model.name == SUGGESTED_MODEL)
            && view.state.feature::<Probes>().view.source == ProbeSource::Corpus;
        if is_offered && ui.add(primary_button(ui, "Open a Finnish model on the demo")).clicked() {
            view.act(Action::OpenModel(view.state.model_named(SUGGESTED_MODEL)));
            view.act(Action::OpenCorpus(crate::data::corpus::CorpusSource::default()));
        }
    });
}

fn header(ui: &mut Ui, view: &mut View<'_>, chosen: &mut ProbeView, encoder: Encoder) {
    let state = view.state;
    ui.horizontal(|ui| {
        if choice(ui, &mut chosen.comparison, &PAGES) {
            chosen.pooling.take_if(|pooling| matches!(pooling, Pooling::At(_)));
        }
        from_right(ui, |ui| {
            if !state.feature::<Probes>().is_started
                && state.feature::<Probes>().probed(state).is_some_and(|probed| !probed.1)
                && ui.add(primary_button(ui, "Train the probes")).clicked()
            {
                view.act(set_started(true));
            }
        });
    });
    ui.horizontal_wrapped(|ui| {
        source_menu(ui, view, chosen);
        let Some((data, task)) = state.feature::<Probes>().probe_task(state) else { return };
        task_menu(ui, chosen, data, task);
        probe_menus(ui, chosen, encoder, task);
        if chosen.comparison.is_some_and(Comparison::is_across_models) {
            others_menu(ui, view, chosen);
        }
    });
    let Some((data, _)) = state.feature::<Probes>().probe_task(state) else { return };
    let left_out =
        data.left_out.iter().filter(|left| PAPER_TASKS.contains(&&*left.0) || SENSE_TASKS.contains(&&*left.0));
    let notes: String =
        left_out.map(|(task, reason)| format!(" {} is left out: {reason}.", task_title(task))).collect();
    let hint = if state.layout().is_some_and(|layout| !layout.is_cross_only) {
        " Mask encoder heads to see what they carry."
    } else {
        ""
    };
    ui.add(
        Label::new(faint(format!("{} of {}.{notes}{hint}", counted(data.sentences.len(), "sentence"), data.name)))
            .wrap(),
    );
}

fn source_menu(ui: &mut Ui, view: &mut View<'_>, chosen: &mut ProbeView) {
    let name = match &chosen.source {
        ProbeSource::Corpus => "corpus".to_owned(),
        ProbeSource::SampleSenses => "sample".to_owned(),
        ProbeSource::Treebank(path) | ProbeSource::Senses(path) => shortened(&file_name(path), 10),
    };
    menu(ui, &format!("Words: {name}"), |ui| {
        ui.selectable_value(
            &mut chosen.source,
            ProbeSource::Corpus,
            "The open corpus, tagged by the built-in annotator",
        );
        ui.selectable_value(
            &mut chosen.source,
            ProbeSource::SampleSenses,
            "A small, model-written sample of Finnish word senses",
        );
        if ui.selectable_label(false, "A treebank, or MuCoW's files…").clicked() {
            view.dialog = Some(Dialog::of::<DataDialog>());
        }
    });
}

fn task_menu(ui: &mut Ui, chosen: &mut ProbeView, data: &ProbeData, current: &str) {
    menu(ui, &shortened(task_title(current), 18), |ui| {
        for task in &data.tasks {
            let item = Button::selectable(task.name == current, task_title(&task.name))
                .right_text(faint(grouped(task.examples.len())));
            if ui.add(item).accessible_name(format!("Task: {}", task.name)).clicked() {
                chosen.task = Some(task.name.clone());
            }
        }
        for (task, reason) in &data.left_out {
            ui.add_enabled(false, Button::selectable(false, task_title(task)))
                .on_disabled_hover_text(format!("Left out: {reason}"));
        }
    });
}

/// For what the page does not vary.
fn probe_menus(ui: &mut Ui, chosen: &mut ProbeView, encoder: Encoder, task: &str) {
    let (probe, page) = (chosen.probe(encoder, task), chosen.comparison);
    if !matches!(page, Some(Comparison::Poolings | Comparison::Positions)) {
        menu(ui, &format!("By {}", probe.pooling.name()), |ui| {
            ui.selectable_value(&mut chosen.pooling, None, "As in the paper, for each model");
            Pooling::ALL
                .into_iter()
                .for_each(|pooling| drop(ui.selectable_value(&mut chosen.pooling, Some(pooling), pooling.name())));
        });
    }
    if matches!(page, None | Some(Comparison::Positions)) {
        menu(ui, &format!("Layer {}", probe.layer), |ui| {
            for layer in 0..=encoder.depth {
                ui.selectable_value(
                    &mut chosen.layer,
                    Some(layer),
                    if layer == 0 { "0, the embeddings".to_owned() } else { layer.to_string() },
                );
            }
        });
    }
    let mut separator = probe.separator;
    if encoder.reads_characters
        && !matches!(page, Some(Comparison::Separator | Comparison::Positions))
        && ui
            .checkbox(&mut separator, "With separator")
            .on_hover_text("Count the separator as the word's last character")
            .changed()
    {
        chosen.choose(encoder, &Probe { separator, ..probe });
    }
}

fn others_menu(ui: &mut Ui, view: &View<'_>, chosen: &mut ProbeView) {
    let open = view.state.setup().map(|setup| setup.model.checkpoint.name.as_str());
    menu(ui, "Beside", |ui| {
        for model in view.state.options.library.bundled.iter().filter(|model| Some(model.name) != open) {
            let mut is_chosen = chosen.others.iter().any(|name| name == model.name);
            if ui.checkbox(&mut is_chosen, model.name).on_hover_text(model.description).changed() {
                chosen.others.retain(|name| name != model.name);
                chosen.others.extend(is_chosen.then(|| model.name.to_owned()));
            }
        }
    });
}

#[derive(Default)]
struct DataDialog {
    probe_data: PathField,
}

impl FeatureDialog for DataDialog {
    fn show(&mut self, ui: &mut Ui, view: &mut View<'_>, is_new: bool) {
        ui.heading("Open words to probe");
        ui.label(
            "A CoNLL-U treebank in the model's source language, or MuCoW's key file, which lies beside its text file.",
        );
        let entry = self
            .probe_data
            .show(ui, "Treebank or key file", "fi_tdt-ud-test.conllu", is_new, || FileDialog::new().pick_file());
        if let Some(path) = confirmed(ui, "Open", self.probe_data.path(), entry != Entry::Unfinished, |_| {}) {
            let source = ProbeSource::file(path);
            view.act(view_probes(ProbeView { source, ..view.state.feature::<Probes>().view.clone() }));
        }
    }
}
