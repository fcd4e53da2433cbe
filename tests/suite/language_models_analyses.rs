//! The analyses of a language model, against what `tests/fixtures/language_model_analyses.py` finds in PyTorch.

use std::collections::{BTreeMap, HashMap};

use headscope::internals::app::{Action, Colouring, Export, ModelSource, Workspace};
use headscope::internals::data::corpus::CorpusSource;
use headscope::internals::features::characters::{self, Characters as CharactersTab, Pane};
use headscope::internals::features::importance::{ByColumn, Column, HeadRole, Pass, Results, Study, start};
use serde::Deserialize;
use serde_json::Value;

use crate::commands::run_in;
use crate::support::*;
use crate::workspace::settle;

#[derive(Deserialize)]
struct Case {
    model: String,
    shots: Vec<[String; 2]>,
    chat: bool,
    pairs: Vec<[String; 2]>,
    /// Of `heads.csv`. Those that have a baseline begin with it.
    columns: BTreeMap<String, Vec<Option<f64>>>,
    /// For the characters and the probe.
    mask: String,
    characters: Characters,
    probe: Probe,
}

#[derive(Deserialize)]
struct Characters {
    totals: BTreeMap<String, f64>,
    separator_shares: BTreeMap<String, f64>,
}

#[derive(Deserialize)]
struct Probe {
    word: String,
    candidate: String,
    states: Vec<Vec<f64>>,
    embedding: Vec<f64>,
}

/// A case with a folder to run its commands in.
struct Trial {
    case: Case,
    folder: tempfile::TempDir,
    model: tempfile::TempDir,
}

fn trials() -> Vec<Trial> {
    let prepare = |case: Case| {
        let model = copy_of(&format!("tests/fixtures/{}", case.model));
        let trial = Trial { case, folder: tempfile::tempdir().unwrap(), model };
        trial.write("pairs.tsv", trial.case.pairs.iter().map(|pair| pair.join("\t")));
        trial.write("shots.tsv", trial.case.shots.iter().map(|pair| pair.join("\t")));
        trial
    };
    fixture::<Vec<Case>>("language-model-analyses").into_iter().map(prepare).collect()
}

impl Trial {
    fn write(&self, file: &str, lines: impl Iterator<Item = String>) {
        std::fs::write(self.folder.path().join(file), lines.map(|line| line + "\n").collect::<String>()).unwrap();
    }

    fn run_on(&self, model: &str, arguments: &str) -> Result<String, String> {
        let prompt = if self.case.chat { "--chat" } else { "--shots shots.tsv" };
        let inputs = format!("--model {model} --corpus pairs.tsv --source-lang de --target-lang en {prompt}");
        run_in(self.folder.path(), &format!("{arguments} {inputs}"), "")
    }

    fn run(&self, arguments: &str) -> Result<String, String> {
        self.run_on(self.model.path().to_str().unwrap(), arguments)
    }

    fn table(&self, file: &str) -> Vec<HashMap<String, String>> {
        read_csv(&self.folder.path().join(file))
    }
}

#[test]
fn every_cell_of_a_sweep_is_the_references_and_its_file_opens_again() {
    for trial in trials() {
        trial.run("sweep --measures translations,loss,gradient,roles --out out").unwrap();
        let rows = trial.table("out/heads.csv");
        for (column, expected) in &trial.case.columns {
            for (row, expected) in rows[rows.len() - expected.len()..].iter().zip(expected) {
                let ours: Option<f64> = row[column].parse().ok();
                let is_near = ours.zip(*expected).map_or(ours == *expected, |(a, b)| (a - b).abs() < 1e-3 * b.max(1.0));
                assert!(is_near, "{}: {column} of {} is {ours:?}, not {expected:?}", trial.case.model, row["head"]);
            }
        }
        assert!(!rows[0].contains_key("next") && !rows[0].contains_key("end"));
        let layers = Vec::from_iter(trial.table("out/layers.csv").into_iter().map(|row| row["layer"].clone()));
        assert_eq!(layers, ["dec.0", "dec.1", "dec.2"]);
        let sweep = Results::open(&trial.folder.path().join("out")).unwrap().sweep;
        assert!(Pass::ALL.into_iter().all(|pass| sweep.is_finished(pass)));
    }
}

#[test]
fn characters_share_what_falls_on_the_source() {
    for trial in trials() {
        let Characters { totals, separator_shares } = &trial.case.characters;
        trial.run(&format!("characters --mask {} --out out", trial.case.mask)).unwrap();
        let rows = trial.table("out/characters.csv");
        let ours: BTreeMap<_, f64> =
            rows.iter().map(|row| (&row["character"], row["total"].parse().unwrap())).collect();
        assert_eq!(Vec::from_iter(ours.keys().copied()), Vec::from_iter(totals.keys()));
        assert_near(&Vec::from_iter(ours.into_values()), &Vec::from_iter(totals.values().copied()), 1e-3);
        let grid = trial.table("out/heads-separators.csv");
        for (head, share) in separator_shares {
            let row = grid.iter().find(|row| row["head"] == *head).unwrap();
            assert_near(&[row["value"].parse::<f64>().unwrap()], &[*share], 1e-3);
        }
        trial.run("characters --heads dec.1 --norm-weighted --beam 2").unwrap();
        assert!(trial.run("characters --heads cross.1").unwrap_err().contains("among the dec heads"));
    }
}

/// A probe may scale a layer down as a whole.
fn direction(values: &[f64]) -> Vec<f64> {
    let length = values.iter().map(|value| value * value).sum::<f64>().sqrt();
    values.iter().map(|value| value / length).collect()
}

#[test]
fn a_probe_reads_a_words_last_state_within_the_prompt_and_its_candidate() {
    for trial in trials() {
        let Case { probe: Probe { word, candidate, states, embedding }, pairs, mask, .. } = &trial.case;
        // What follows a word changes none of its states.
        trial.write("senses.text.txt", (0..100).map(|number| format!("{} {number}", pairs[0][0])));
        trial.write("senses.key.txt", (0..100).map(|number| format!("{number}\tnews\t{word}\t{candidate}\tplate")));
        let probe = format!("probe --mucow senses --tasks sense --usual --mask {mask}");
        trial.run(&format!("{probe} --export-inputs inputs.jsonl")).unwrap();
        let written = std::fs::read_to_string(trial.folder.path().join("inputs.jsonl")).unwrap();
        let lines = written.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let lines = Vec::from_iter(lines.filter(|line| line["candidate"] == **candidate));
        assert_eq!(lines.len(), 100 * states.len());
        for line in lines {
            let inputs = Vec::<f64>::deserialize(&line["inputs"]).unwrap();
            let (state, embedded) = inputs.split_at(embedding.len());
            assert_near(&direction(state), &direction(&states[line["layer"].as_u64().unwrap() as usize]), 1e-3);
            assert_near(&direction(embedded), &direction(embedding), 1e-3);
        }
        trial.run(&format!("{probe} --layers 3 --seeds 1 --epochs 2 --with-full --out out")).unwrap();
    }
}

#[test]
fn a_zeroed_export_keeps_its_types_and_translates_as_the_mask_does() {
    for trial in trials() {
        let masked = format!("--mask {}", trial.case.mask);
        trial.run(&format!("export-model {masked} --out zeroed")).unwrap();
        assert_eq!(trial.run_on("./zeroed", "translate"), trial.run(&format!("translate {masked}")));
        let types = [trial.model.path(), &trial.folder.path().join("zeroed")].map(|folder| {
            let bytes = std::fs::read(folder.join("model.safetensors")).unwrap();
            let tensors = safetensors::SafeTensors::deserialize(&bytes).unwrap().tensors();
            BTreeMap::from_iter(tensors.into_iter().map(|(name, tensor)| (name, tensor.dtype())))
        });
        assert_eq!(types[0], types[1]);
    }
}

#[test]
fn curves_start_at_the_baseline_and_follow_the_sweep() {
    let trial = trials().swap_remove(0);
    trial.run("prune --same-split --counts 1,12 --out out").unwrap();
    let bleu = Vec::from_iter(trial.case.columns["bleu"].iter().flatten().copied());
    let worst = bleu[1..].iter().copied().fold(f64::INFINITY, f64::min);
    let points = trial.table("out/curves.csv");
    let ours = Vec::from_iter(points[..2].iter().map(|point| point["bleu"].parse::<f64>().unwrap()));
    assert_near(&ours, &[bleu[0], worst], 1e-3);
    trial.run("prune --budget 1").unwrap();
    trial.run("linguistics --same-split --out words").unwrap();
}

#[test]
fn what_a_language_model_cannot_do_is_refused_by_name() {
    let trial = trials().swap_remove(0);
    let refusal = trial.run("export-model --mask dec.0.0 --remove --out removed").unwrap_err();
    assert!(refusal.contains("--remove does not work"), "{refusal}");
    let training = format!("train --model {} --corpus pairs.tsv --out trained", trial.model.path().display());
    let refusal = run_in(trial.folder.path(), &training, "").unwrap_err();
    assert!(refusal.contains("is a language model"), "{refusal}");
}

#[test]
fn a_workspace_keeps_a_language_models_roles_and_offers_no_others() {
    let trial = trials().swap_remove(0);
    let pairs = trial.case.pairs.iter().map(|pair| pair.join("\t"));
    trial.write("named.tsv", ["de\ten".to_owned()].into_iter().chain(pairs));
    let corpus = CorpusSource::files(&[trial.folder.path().join("named.tsv")]);
    let model = ModelSource::named(trial.model.path().to_str().unwrap());
    let mut workspace = Workspace::new(offline_options(), || {});
    settle(&mut workspace, [Action::OpenModel(model), Action::OpenCorpus(corpus)]);
    let state = settle(&mut workspace, [start(Study::Pass(Pass::Roles), None), Action::ShowTab(characters::TAB)]);
    assert!(state.feature::<CharactersTab>().picture(state, Pane::Open).unwrap().value.is_ok());
    assert!(state.feature::<CharactersTab>().charts(state, Pane::Open).unwrap().value.totals.is_ok());
    let on_source = Column::Role(HeadRole::Source);
    let measured = state.studied().unwrap().summary.values(on_source);
    assert_eq!(measured.len(), 12);

    let file = trial.folder.path().join("a.headscope");
    let saving = Export::Workspace(Box::new(state.snapshot()), file.clone());
    settle(&mut workspace, [Action::Export(saving)]);
    let mut reopened = Workspace::new(offline_options(), || {});
    let state = settle(&mut reopened, [Action::OpenWorkspace(file)]);
    assert_eq!(state.studied().unwrap().summary.values(on_source), measured);
    assert!(ByColumn(on_source).is_offered(state));
    assert!(!ByColumn(Column::Role(HeadRole::End)).is_listed(state));
}
