//! The logit lens, the probability of ending and the encoder lens, against transformers with layers taken away.

use std::sync::LazyLock;

use headscope::internals::analysis::command_line::CommandLine;
use headscope::internals::analysis::figures::provenance;
use headscope::internals::analysis::store::Store;
use headscope::internals::analysis::trace::Trace;
use headscope::internals::common::control::Uninterrupted;
use headscope::internals::engine::decode::{Decoding, Setup, ToTranslate};
use headscope::internals::engine::heads::HeadMask;
use headscope::internals::engine::kernels::Backend;
use headscope::internals::features::explain::confidence::Confidence;
use headscope::internals::features::explain::depth::Depths;
use headscope::internals::features::explain::lens::{self, Lens, LensSpot};
use headscope::internals::plot::{Paper, Width};
use serde::Deserialize;

use crate::commands::{command, run_in};
use crate::support::*;

static EXPECTED: LazyLock<Fixture> = LazyLock::new(|| fixture("lenses"));

#[derive(Deserialize)]
struct Fixture {
    models: Vec<Model>,
    demo: Demo,
}

#[derive(Deserialize)]
struct Model {
    folder: String,
    languages: Option<[String; 2]>,
    /// The full model's, and then a masked one.
    cases: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    source: String,
    mask: String,
    target: Vec<u32>,
    lens: Vec<Vec<f32>>,
    best: Vec<Vec<u32>>,
    best_log_probs: Vec<Vec<f32>>,
    ending: Vec<f64>,
    depths: Vec<Vec<u32>>,
}

/// zh-en on the demo's first rows, by depth.
#[derive(Deserialize)]
struct Demo {
    rows: usize,
    mask: String,
    full: Vec<f64>,
    masked: Vec<f64>,
    /// The first row, under the mask, with a beam of 4.
    beamed: Vec<String>,
}

impl Model {
    fn open(&self, backend: Backend) -> Setup {
        println!("{} on {}", self.folder, backend.name());
        let decoding = Decoding { languages: self.languages.clone(), ..Decoding::default() };
        open(&in_repository(&self.folder), backend).with_decoding(&decoding).unwrap()
    }
}

fn backends() -> [Backend; 2] {
    [Backend::Tuned, Backend::Plain(candle_core::Device::Cpu)]
}

fn lens_of(trace: &Trace, earlier: &[&Lens]) -> Lens {
    Lens::of(trace, earlier, &Uninterrupted).unwrap()
}

#[test]
fn the_logit_lens_and_the_probability_of_ending_match_transformers_on_both_kernels() {
    for model in &EXPECTED.models {
        for setup in backends().map(|backend| model.open(backend)) {
            for case in &model.cases {
                let source = setup.source(&case.source).unwrap();
                let trace = Trace::new(&setup, source, &case.target, &mask(&case.mask), &Uninterrupted).unwrap();
                let lens = lens_of(&trace, &[]);
                assert_near(&lens.log_probs().concat(), &case.lens.concat(), 1e-3);
                let best = lens.layers.iter().flatten().map(|prediction| prediction.best);
                let (tokens, log_probs): (Vec<_>, Vec<_>) = best.map(|best| (best.token, best.log_prob)).unzip();
                assert_eq!(tokens, case.best.concat());
                assert_near(&log_probs, &case.best_log_probs.concat(), 1e-3);
                let steps = Confidence::of(&trace, &Uninterrupted).unwrap().steps;
                assert_near(&Vec::from_iter(steps.iter().map(|step| step.ending)), &case.ending, 1e-4);
            }
        }
    }
}

#[test]
fn the_encoder_lens_matches_transformers() {
    for model in EXPECTED.models.iter().filter(|model| !model.cases[0].depths.is_empty()) {
        let is_tiny_t5 = model.folder.ends_with("tiny-t5");
        for setup in backends().into_iter().take(if is_tiny_t5 { 2 } else { 1 }).map(|backend| model.open(backend)) {
            let mut earlier = None;
            for case in &model.cases {
                let (mask, whole) = (mask(&case.mask), trace(&setup, &case.source, &mask(&case.mask)));
                let depths = Depths::of(&whole, &Vec::from_iter(&earlier), &Uninterrupted).unwrap();
                assert_eq!(depths.translations, case.depths);
                earlier = Some(depths);
                // A recording of the whole encoder must not stand in for a stopped one.
                let stopped = setup.with_encoder_layers(Some(1)).unwrap();
                let request = ToTranslate::varying(&whole.recording, &mask);
                assert_eq!(stopped.translate_one(request, &Uninterrupted).unwrap(), case.depths[1]);
            }
        }
    }
}

#[test]
fn no_earlier_result_changes_a_bit() {
    let masks =
        ["", "cross.5.3", "cross.5.3,dec.3.1=0.5", "cross.5.3,dec.3.1=-2", "enc.3.0=-4", "enc.3.0=-4,enc.5.1=9"];
    let sentences = masks.map(|heads| (FIRST_SOURCE, heads)).into_iter().chain([("她给父亲写了一封长信。", "")]);
    let mut lenses = Vec::new();
    let mut depths = Vec::new();
    for (source, heads) in sentences {
        let trace = trace(&ZH_EN, source, &mask(heads));
        let lens = lens_of(&trace, &Vec::from_iter(&lenses));
        assert_eq!(lens.layers, lens_of(&trace, &[]).layers, "{heads}");
        lenses.push(lens);
        let drafted = Depths::of(&trace, &Vec::from_iter(&depths), &Uninterrupted).unwrap();
        for (layers, translation) in drafted.translations.iter().enumerate() {
            let stopped = ZH_EN.with_encoder_layers(Some(layers)).unwrap();
            assert_eq!(*translation, translate_plainly(&stopped, source, &mask(heads)), "{heads}");
        }
        depths.push(drafted);
    }
}

#[test]
fn every_cell_of_a_long_table_is_on_the_page() {
    let source = ZH_EN.source(FIRST_SOURCE).unwrap();
    for (length, width) in [(1, Width::Natural), (40, Width::OneColumn), (400, Width::TwoColumns)] {
        let target = Vec::from_iter(100..100 + length);
        let forced = |heads| Trace::new(&ZH_EN, source.clone(), &target, &mask(heads), &Uninterrupted).unwrap();
        let [full, masked] = ["", "cross.5.3"].map(|heads| lens_of(&forced(heads), &[]));
        let (scene, size) = lens::figure(&full, &masked, "typed").page(Paper { width, is_bare: false });
        let cells = Vec::from_iter(scene.spots::<LensSpot>().map(|(cell, _)| cell));
        assert_eq!(cells.len(), 2 * 6 * length as usize);
        assert!(cells.iter().all(|cell| cell.right() <= size.x && cell.bottom() <= size.y));
        assert!(size.x <= 480.0, "{size}");
    }
}

#[test]
fn the_store_the_provenance_and_the_command_see_a_stopped_encoder() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store { folder: Some(folder.path().to_owned()) };
    let [stopped, whole] = [2, 6].map(|layers| ZH_EN.with_encoder_layers(Some(layers)).unwrap());
    store.put(&ZH_EN, &["key"], &1).unwrap();
    assert_eq!([&stopped, &whole].map(|setup| store.get::<u32>(setup, &["key"])), [None, Some(1)]);
    assert!(!serde_json::to_string(&ZH_EN.decoding()).unwrap().contains("encoder"));
    assert!(ZH_EN.with_decoding(&stopped.decoding()).unwrap() == stopped && stopped != *ZH_EN);
    let provenance = provenance::of_setup(&stopped, "demo", HeadMask::NONE);
    assert_eq!(provenance.get("decoding"), "greedy, encoder stopped after 2 layers");
    let line = CommandLine::new("translate", Some(&stopped), HeadMask::NONE).line(Paper::default()).unwrap();
    assert!(line.contains("--encoder-layers 2"), "{line}");
}

/// Standard output if it succeeds, else standard error.
fn run_on(model: &str, arguments: &str) -> Result<String, String> {
    let folder = tempfile::tempdir().unwrap();
    let output = command(folder.path(), arguments).arg("--model").arg(in_repository(model)).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

#[test]
fn a_beam_follows_a_stopped_encoder() {
    let Demo { mask, beamed, .. } = &EXPECTED.demo;
    for layers in [0, 3, 6] {
        let arguments = format!("translate --limit 1 --beam 4 --mask {mask} --encoder-layers {layers}");
        assert_eq!(run_on("models/zh-en", &arguments).unwrap().trim_end(), beamed[layers]);
    }
}

#[test]
fn bleu_by_depth_matches_sacrebleu_and_comes_back_from_the_store() {
    let Demo { rows, mask, full, masked, .. } = &EXPECTED.demo;
    let folder = tempfile::tempdir().unwrap();
    let arguments = format!("depth --limit {rows} --mask {mask}");
    let printed = run_in(folder.path(), &arguments, "").unwrap();
    run_in(folder.path(), &format!("{arguments} --out figures"), "").unwrap();
    // One sentence's translations leave the corpus's scores alone.
    run_in(folder.path(), "depth --sentence 你好 --sentence-reference Hello --out figures", "").unwrap();
    let file = folder.path().join("figures/depth-bleu.csv");
    assert_eq!(std::fs::read_to_string(&file).unwrap(), printed);
    let column = |name: &str| Vec::from_iter(read_csv(&file).iter().map(|row| row[name].parse::<f64>().unwrap()));
    assert_near(&column("bleu_corpus"), full, 1e-6);
    assert_near(&column("bleu_corpus_masked"), masked, 1e-6);
}

#[test]
fn what_cannot_apply_is_refused_by_name() {
    let prompted = "--source-lang de --target-lang en";
    let refusals = [
        ("models/zh-en", "translate --encoder-layers 7".to_owned(), "--encoder-layers must be from 0 to 6"),
        ("models/zh-en", "translate --encoder-layers -1".to_owned(), "--encoder-layers"),
        ("models/zh-en", "trace --encoder-layers 1".to_owned(), "--encoder-layers"),
        ("models/zh-en", "sweep --encoder-layers 1".to_owned(), "--encoder-layers"),
        ("models/fi-en-bpe-d7", "translate --encoder-layers 1".to_owned(), "--encoder-layers does not apply"),
        ("models/fi-en-bpe-d7", "depth --limit 1".to_owned(), "LSTM"),
        ("tests/fixtures/tiny-llama", format!("translate --encoder-layers 0 {prompted}"), "--encoder-layers does not"),
        ("tests/fixtures/tiny-llama", format!("depth --sentence Hallo {prompted}"), "needs an encoder"),
    ];
    for (model, arguments, reason) in refusals {
        let message = run_on(model, &arguments).unwrap_err();
        assert!(message.contains(reason), "{arguments}: {message}");
    }
}
