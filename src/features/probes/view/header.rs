//! The tab's controls: the page, the words, the task, and what of the probe the page does not vary.

use egui::{Button, Checkbox, Label, Ui};
use rfd::FileDialog;

use crate::common::files::file_name;
use crate::common::wording::{counted, grouped, shortened};
use crate::features::probes::probe::{Comparison, Encoder, Pooling, Probe};
use crate::features::probes::settings::{ProbeSource, ProbeView};
use crate::features::probes::state::{Probes, Shown, set_started, view_probes};
use crate::features::probes::words::{LeftOut, ProbeData, is_in_paper, task_title};
use crate::gui::View;
use crate::gui::dialogs::{Dialog, FeatureDialog, confirmed};
use crate::gui::path_field::{Entry, PathField};
use crate::gui::top_bar::menu;
use crate::gui::widgets::{choice, faint, from_right, primary_button};

const PAGES: [(Comparison, &str, &str); 5] = [
    (
        Comparison::Layers,
        "Layers",
        "Accuracy over the layers, beside the controls, the mask and other models (Tang et al., Figs. 2, 4 and 6)",
    ),
    (Comparison::Poolings, "Composition", "Five ways to make one vector of a word's states (Table 3)"),
    (Comparison::Separator, "Separator", "With and without the separator after the word (Figs. 1 and 3)"),
    (Comparison::Positions, "Position", "What the state at one character of the word holds"),
    (Comparison::Errors, "Errors", "Which labels are taken for which, and the words behind them"),
];

pub fn show(ui: &mut Ui, view: &mut View<'_>, chosen: &mut ProbeView, shown: Option<&Shown<'_>>) {
    ui.horizontal(|ui| {
        if choice(ui, &mut chosen.comparison, &PAGES) {
            chosen.pooling.take_if(|pooling| matches!(pooling, Pooling::At(_)));
        }
        let can_start = !view.state.feature::<Probes>().is_started && shown.is_some_and(|shown| !shown.is_finished);
        if from_right(ui, |ui| can_start && ui.add(primary_button(ui, "Train the probes")).clicked()) {
            view.act(set_started(true));
        }
    });
    ui.horizontal_wrapped(|ui| {
        source_menu(ui, view, chosen);
        let Some(Shown { request, data, task, .. }) = shown else { return };
        task_menu(ui, chosen, data, &task.name);
        probe_menus(ui, chosen, Encoder::of(&request.setup), &task.name);
        if chosen.comparison.is_across_models() {
            others_menu(ui, view, chosen, &request.setup.model.checkpoint.name);
        }
    });
    let Some(Shown { data, .. }) = shown else { return };
    let mut note = format!("{} of {}.", counted(data.sentences.len(), "sentence"), data.name);
    for LeftOut { task, reason } in data.left_out.iter().filter(|left| is_in_paper(&left.task)) {
        note += &format!(" {} is left out: {reason}.", task_title(task));
    }
    note += match view.state.layout() {
        Some(layout) if layout.is_decoder_only() => {
            " The words are read within the prompt. Mask heads to see what they carry."
        }
        Some(layout) if !layout.is_cross_only => " Mask encoder heads to see what they carry.",
        _ => "",
    };
    ui.add(Label::new(faint(note)).wrap());
}

fn source_menu(ui: &mut Ui, view: &mut View<'_>, chosen: &mut ProbeView) {
    let name = match &chosen.source {
        ProbeSource::Corpus => "corpus".to_owned(),
        ProbeSource::SampleSenses => "sample".to_owned(),
        ProbeSource::Treebank(path) | ProbeSource::Senses(path) => shortened(&file_name(path), 10),
    };
    menu(ui, &format!("Words: {name}"), |ui| {
        let source = &mut chosen.source;
        ui.selectable_value(source, ProbeSource::Corpus, "The open corpus, tagged by the built-in annotator");
        ui.selectable_value(source, ProbeSource::SampleSenses, "A small, model-written sample of Finnish word senses");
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
        for LeftOut { task, reason } in &data.left_out {
            ui.add_enabled(false, Button::selectable(false, task_title(task)))
                .on_disabled_hover_text(format!("Left out: {reason}"));
        }
    });
}

fn probe_menus(ui: &mut Ui, chosen: &mut ProbeView, encoder: Encoder, task: &str) {
    let probe = chosen.probe(encoder, task);
    let page = chosen.comparison;
    if !matches!(page, Comparison::Poolings | Comparison::Positions) {
        menu(ui, &format!("By {}", probe.pooling.name()), |ui| {
            ui.selectable_value(&mut chosen.pooling, None, "As in the paper, for each model");
            for pooling in Pooling::ALL {
                ui.selectable_value(&mut chosen.pooling, Some(pooling), pooling.name());
            }
        });
    }
    if matches!(page, Comparison::Errors | Comparison::Positions) {
        menu(ui, &format!("Layer {}", probe.layer), |ui| {
            for layer in 0..=encoder.depth {
                let name = if layer == 0 { "0, the embeddings".to_owned() } else { layer.to_string() };
                ui.selectable_value(&mut chosen.layer, Some(layer), name);
            }
        });
    }
    if encoder.reads_characters && !matches!(page, Comparison::Separator | Comparison::Positions) {
        let mut separator = probe.separator;
        let checkbox = ui.checkbox(&mut separator, "With separator");
        if checkbox.on_hover_text("Count the separator as the word's last character").changed() {
            chosen.choose(encoder, &Probe { separator, ..probe });
        }
    }
}

fn others_menu(ui: &mut Ui, view: &View<'_>, chosen: &mut ProbeView, open: &str) {
    let second = view.state.beside().map(|second| &second.model.checkpoint);
    let items = |ui: &mut Ui| {
        if let Some(second) = second {
            let why = "It is the second model, which the Beside menu at the top of the window chooses";
            ui.add_enabled(false, Checkbox::new(&mut true, &second.name)).on_disabled_hover_text(why);
        }
        let is_other = |name: &str| name != open && second.is_none_or(|second| second.address() != name);
        for model in view.state.options.library.bundled.iter().filter(|model| is_other(model.name)) {
            let mut is_chosen = chosen.others.iter().any(|name| name == model.name);
            if ui.checkbox(&mut is_chosen, model.name).on_hover_text(model.description).changed() {
                chosen.others.retain(|name| name != model.name);
                chosen.others.extend(is_chosen.then(|| model.name.to_owned()));
            }
        }
    };
    menu(ui, "More models", items)
        .on_hover_text("Bundled models to probe as well, unmasked, each as a line of its own");
}

#[derive(Default)]
struct DataDialog {
    file: PathField,
}

impl FeatureDialog for DataDialog {
    fn show(&mut self, ui: &mut Ui, view: &mut View<'_>, is_new: bool) {
        ui.heading("Open words to probe");
        ui.label(
            "A CoNLL-U treebank in the model's source language, or MuCoW's key file, which lies beside its text file.",
        );
        let pick = || FileDialog::new().pick_file();
        let entry = self.file.show(ui, "Treebank or key file", "fi_tdt-ud-test.conllu", is_new, pick);
        if let Some(path) = confirmed(ui, "Open", self.file.path(), entry != Entry::Unfinished, |_| {}) {
            let source = ProbeSource::file(path);
            view.act(view_probes(ProbeView { source, ..view.state.feature::<Probes>().view.clone() }));
        }
    }
}
