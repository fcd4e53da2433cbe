//! The tab's controls: the page, the words, the task, and what of the probe the page does not vary.

use egui::{Button, Checkbox, Label, Ui};
use rfd::FileDialog;

use crate::common::files::file_name;
use crate::common::wording::{counted, grouped, shortened};
use crate::features::probes::probe::{Comparison, Encoder, Pooling, Probe};
use crate::features::probes::settings::{ProbeSource, ProbeView};
use crate::features::probes::state::{Probes, Shown, view_probes};
use crate::features::probes::words::{LeftOut, ProbeData, is_in_paper, task_title};
use crate::gui::View;
use crate::gui::dialogs::{Dialog, FeatureDialog, confirmed};
use crate::gui::page_header::{options_menu, radio_group};
use crate::gui::path_field::{Entry, PathField};
use crate::gui::top_bar::menu;
use crate::gui::widgets::{choice, faint, from_right, is_low};

const PAGES: [(Comparison, &str, &str); 5] = [
    (
        Comparison::Layers,
        "Layers",
        "How well a word's label can be read from each layer (Tang et al., Figs. 2, 4 and 6)",
    ),
    (Comparison::Poolings, "Composition", "A word has several tokens. Which way of joining them keeps most? (Table 3)"),
    (Comparison::Separator, "Separator", "Does the space after a word know about that word? (Figs. 1 and 3)"),
    (Comparison::Positions, "Position", "What does the model know of a word at its first letter, and at its last?"),
    (Comparison::Errors, "Errors", "Which labels are taken for which, and the words behind them"),
];
/// In the order of [`Pooling::ALL`].
const POOLING_MEANINGS: [&str; 5] = [
    "The mean of the numbers of the word's tokens",
    "For each of the numbers, the largest among the word's tokens",
    "Only the word's last token",
    "Only the word's first token",
    "A small network with random weights reads the word's tokens in order (randLSTM)",
];

pub const LABELLED_FILES: &str =
    "A treebank, which is text with its grammar marked, in CoNLL-U; or the word senses of the test set MuCoW";

pub fn show(ui: &mut Ui, view: &mut View<'_>, chosen: &mut ProbeView, shown: Option<&Shown<'_>>) {
    ui.horizontal(|ui| {
        // A model that reads subwords has no separators.
        let has_separators = view.state.setup().is_some_and(|setup| Encoder::of(setup).reads_characters);
        let is_listed = |page| page != Comparison::Separator || has_separators || page == chosen.comparison;
        let pages = Vec::from_iter(PAGES.into_iter().filter(|&(page, ..)| is_listed(page)));
        if choice(ui, &mut chosen.comparison, &pages) {
            chosen.pooling.take_if(|pooling| matches!(pooling, Pooling::At(_)));
        }
        if let Some(Shown { request, task, .. }) = shown {
            from_right(ui, |ui| options(ui, chosen, Encoder::of(&request.setup), &task.name));
        }
    });
    ui.horizontal_wrapped(|ui| {
        source_menu(ui, view, chosen);
        let Some(Shown { request, data, task, .. }) = shown else { return };
        task_menu(ui, chosen, data, &task.name);
        layer_menu(ui, chosen, Encoder::of(&request.setup), &task.name);
        if chosen.comparison.is_across_models() {
            others_menu(ui, view, chosen, &request.setup.model.checkpoint.name);
        }
    });
    let Some(Shown { data, .. }) = shown else { return };
    let mut note = format!("{} of {}.", counted(data.sentences.len(), "sentence"), data.name);
    for LeftOut { task, reason } in data.left_out.iter().filter(|left| is_in_paper(&left.task)) {
        note += &format!(" {} is left out: {reason}.", task_title(task));
    }
    if !is_low(ui) {
        ui.add(Label::new(faint(note)).wrap())
            .on_hover_text("The sentences whose words the probes learn from and are tested on");
    }
}

fn source_menu(ui: &mut Ui, view: &mut View<'_>, chosen: &mut ProbeView) {
    let name = match &chosen.source {
        ProbeSource::Corpus => "corpus".to_owned(),
        ProbeSource::SampleSenses => "sample".to_owned(),
        ProbeSource::Treebank(path) | ProbeSource::Senses(path) => shortened(&file_name(path), 10),
    };
    menu(ui, &format!("Words: {name}"), |ui| {
        let source = &mut chosen.source;
        ui.selectable_value(source, ProbeSource::Corpus, "The open corpus, tagged by the built-in annotator")
            .on_hover_text("The labels are found by a program, so some are wrong");
        ui.selectable_value(source, ProbeSource::SampleSenses, "A small, model-written sample of Finnish word senses")
            .on_hover_text("Words with two meanings, to see whether the model knows which is meant");
        if ui.selectable_label(false, "A file of labelled words…").on_hover_text(LABELLED_FILES).clicked() {
            view.dialog = Some(Dialog::of::<DataDialog>());
        }
    })
    .on_hover_text("Where the words and their labels come from");
}

fn task_menu(ui: &mut Ui, chosen: &mut ProbeView, data: &ProbeData, current: &str) {
    menu(ui, &shortened(task_title(current), 18), |ui| {
        for task in &data.tasks {
            let item = Button::selectable(task.name == current, task_title(&task.name))
                .right_text(faint(grouped(task.examples.len())));
            if ui
                .add(item)
                .accessible_name(format!("Task: {}", task.name))
                .on_hover_text(task_meaning(&task.name))
                .clicked()
            {
                chosen.task = Some(task.name.clone());
            }
        }
        for LeftOut { task, reason } in &data.left_out {
            ui.add_enabled(false, Button::selectable(false, task_title(task)))
                .on_disabled_hover_text(format!("Left out: {reason}"));
        }
    })
    .on_hover_text(format!("What the probe learns to tell. {}", task_meaning(current)));
}

fn task_meaning(task: &str) -> &'static str {
    match task {
        "pos" => "A word's class, such as noun or verb",
        "grammatical" => "The ending that marks a noun as a subject, an object or an owner",
        "locative" => "The ending that says in, on, into, out of and the like",
        "number" => "Singular or plural, and for a verb whether I, you or they do it",
        "infinitive" => "Which of the forms like “to write” and “writing” a verb has",
        "voice" => "Active or passive",
        "sense" => "Which meaning a word with several has here",
        "sense-in-domain" => "Which meaning a word has, tested on the kind of text that the probe learnt from",
        "sense-out-of-domain" => "Which meaning a word has, tested on another kind of text",
        _ => "One of the features that the words are labelled with",
    }
}

fn layer_menu(ui: &mut Ui, chosen: &mut ProbeView, encoder: Encoder, task: &str) {
    if matches!(chosen.comparison, Comparison::Errors | Comparison::Positions) {
        menu(ui, &format!("Layer {}", chosen.probe(encoder, task).layer), |ui| {
            for layer in 0..=encoder.depth {
                let name = if layer == 0 { "0, before the first layer".to_owned() } else { layer.to_string() };
                ui.selectable_value(&mut chosen.layer, Some(layer), name);
            }
        })
        .on_hover_text("The layer whose numbers the probe reads");
    }
}

/// What of the probe the page does not vary, if there is anything.
fn options(ui: &mut Ui, chosen: &mut ProbeView, encoder: Encoder, task: &str) {
    let page = chosen.comparison;
    let has_pooling = !matches!(page, Comparison::Poolings | Comparison::Positions);
    let has_separator = encoder.reads_characters && !matches!(page, Comparison::Separator | Comparison::Positions);
    if !has_pooling && !has_separator {
        return;
    }
    options_menu(ui, |ui| {
        if has_pooling {
            let names = Pooling::ALL.map(Pooling::plain_name);
            let mut values = vec![(None, "As in the paper", "What Tang et al. chose for each kind of model and task")];
            let ways = Pooling::ALL.into_iter().zip(&names).zip(POOLING_MEANINGS);
            values.extend(ways.map(|((pooling, name), meaning)| (Some(pooling), name.as_str(), meaning)));
            radio_group(ui, "How a word's tokens are joined", &mut chosen.pooling, &values);
        }
        let probe = chosen.probe(encoder, task);
        let mut separator = probe.separator;
        let explanation = "Count the space after a word as its last character";
        if has_separator && ui.checkbox(&mut separator, "With separator").on_hover_text(explanation).changed() {
            chosen.choose(encoder, &Probe { separator, ..probe });
        }
    });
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
pub struct DataDialog {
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
