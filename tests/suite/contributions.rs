//! ALTI+ against what `tests/fixtures/contributions.py` finds in PyTorch, and the words and figures made from it.

use std::collections::BTreeMap;
use std::sync::Arc;

use candle_core::Device;
use headscope::internals::analysis::contributions::{Contributions, Method};
use headscope::internals::analysis::figures::Maps;
use headscope::internals::common::control::Uninterrupted;
use headscope::internals::engine::decode::Setup;
use headscope::internals::engine::heads::{Edit, HeadId, HeadKind, HeadMask, Means, MeansOrigin};
use headscope::internals::engine::kernels::Backend;
use headscope::internals::engine::model::{Capture, write_pruned};
use headscope::internals::features::explain::sources::SourcesRequest;
use serde::Deserialize;

use crate::support::*;

#[derive(Deserialize)]
struct Case {
    model: String,
    mask: String,
    means: BTreeMap<HeadId, Vec<f32>>,
    source_ids: Vec<u32>,
    target_ids: Vec<u32>,
    alti: Vec<Vec<f32>>,
}

impl Case {
    fn mask(&self, setup: &Setup) -> HeadMask {
        let mut by_layer = BTreeMap::new();
        for (head, mean) in &self.means {
            let width = setup.model.layout().head_count(head.layer.kind) * mean.len();
            let of_layer = by_layer.entry(head.layer).or_insert_with(|| vec![0.0; width]);
            of_layer[head.index * mean.len()..][..mean.len()].copy_from_slice(mean);
        }
        let origin = MeansOrigin { id: "0".into(), name: "0".into(), rows: 1, file: None, column: None, limit: None };
        mask(&self.mask).with_means(&Arc::new(Means { origin, by_layer }))
    }
}

fn cases() -> Vec<Case> {
    fixture("contributions")
}

fn alti(setup: &Setup, source: &[u32], target: &[u32], mask: &HeadMask) -> Vec<Vec<f32>> {
    let recording = setup.model.record(source, target, mask, Capture::Attention, &Uninterrupted).unwrap();
    setup.model.network.contributions(&recording, &Uninterrupted).unwrap().to_vec2().unwrap()
}

fn all_heads(setup: &Setup, kind: HeadKind) -> HeadMask {
    HeadMask::NONE.with(setup.model.layout().heads().filter(|head| head.layer.kind == kind), &Edit::Zero)
}

#[test]
fn every_kind_of_block_equals_pytorch_in_both_forms() {
    for case in cases() {
        for backend in [Backend::Tuned, Backend::Plain(Device::Cpu)] {
            println!("{} under {} on {}", case.model, case.mask, backend.name());
            let setup = open(&in_repository(&case.model), backend);
            let ours = alti(&setup, &case.source_ids, &case.target_ids, &case.mask(&setup));
            assert_near(&ours.concat(), &case.alti.concat(), 1e-4);
        }
    }
}

#[test]
fn many_runs_of_keys_equal_the_plain_form_on_any_number_of_threads() {
    let tokens = Vec::from_iter((0..83).map(|place| 5 + place * 7 % 90));
    let (source, target, mask) = (&tokens[..], &tokens[..41], mask("enc.1.0=2,dec.0.1,cross.1.2=0.5"));
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| alti(&ZH_EN, source, target, &mask))
    };
    assert_eq!(on(1), on(3));
    let plain = open(&in_repository("models/zh-en"), Backend::Plain(Device::Cpu));
    assert_near(&on(1).concat(), &alti(&plain, source, target, &mask).concat(), 1e-4);
}

#[test]
fn removed_heads_and_emptied_blocks_equal_their_mask() {
    let (case, folder) = (cases().remove(0), tempfile::tempdir().unwrap());
    let layout = ZH_EN.model.layout();
    let emptied = layout.heads().filter(|head| ["enc.0", "dec.1", "cross.5"].contains(&&*head.layer.to_string()));
    let removed = mask("enc.1.0,dec.0.1,cross.1.2").with(emptied, &Edit::Zero);
    write_pruned(&ZH_EN.model.checkpoint, layout, &removed, true, folder.path()).unwrap();
    let more = mask("enc.1.2=0.5,cross.1.3");
    let pruned = alti(&open(folder.path(), Backend::Tuned), &case.source_ids, &case.target_ids, &more);
    let masked = alti(&ZH_EN, &case.source_ids, &case.target_ids, &removed.merged(&more));
    assert_near(&pruned.concat(), &masked.concat(), 1e-5);
}

#[test]
fn word_level_attention_reaches_only_the_ends_of_words_unless_the_encoder_mixes() {
    let setup = ZH_EN.with_word_level(true);
    let source = setup.source("她给母亲 写了一封 长信。").unwrap().ids();
    let is_end = setup.model.network.word_level.as_ref().unwrap().of(&source);
    assert!(is_end.contains(&true) && is_end[..source.len() - 1].contains(&false));
    for row in alti(&setup, &source, &cases()[0].target_ids, &all_heads(&setup, HeadKind::Encoder)) {
        assert_near(&[row.iter().sum::<f32>()], &[1.0], 1e-5);
        assert!((0..source.len() - 1).all(|place| is_end[place] || row[place] == 0.0), "{row:?}");
    }
}

#[test]
fn words_sum_what_they_give_and_average_what_they_get() {
    let traced = trace(&ZH_EN, "语言学家翻译了莎士比亚的 sonnets。", HeadMask::NONE);
    let found = Contributions::of(&traced, &Uninterrupted).unwrap();
    let (input, output) = (traced.source.words(), traced.target.words());
    assert!([&input, &output].iter().all(|words| words.iter().any(|word| word.tokens.len() > 1)));
    for (row, written) in output.iter().enumerate() {
        for (column, read) in input.iter().enumerate() {
            let sum: f32 = found.by_token.part(written.tokens.clone(), read.tokens.clone()).cells().iter().sum();
            assert_near(&[found.by_word.row(row)[column]], &[sum / written.tokens.len() as f32], 1e-6);
        }
        let shares = found.word_shares[row];
        let of_source: f32 = found.by_word.row(row).iter().sum();
        assert_near(&[shares.source, shares.prompt, shares.output], &[of_source, 0.0, 1.0 - of_source], 1e-5);
    }
    assert_eq!(found.uses.last(), Some(&None));
    let uses = Vec::from_iter(found.uses.iter().flatten().copied());
    assert_near(&[uses.iter().sum::<f32>()], &[uses.len() as f32], 1e-4);
}

#[test]
fn without_cross_attention_nothing_comes_from_the_source() {
    let traced = trace(&ZH_EN, FIRST_SOURCE, &all_heads(&ZH_EN, HeadKind::Cross));
    let found = Contributions::of(&traced, &Uninterrupted).unwrap();
    assert_near(&[found.totals.source, found.totals.output], &[0.0, 1.0], 1e-5);
    assert!(found.uses.iter().flatten().all(|&given| given == 0.0));
}

#[test]
fn a_language_models_heatmap_has_the_shares_within_its_source() {
    let setup = open(&in_repository("tests/fixtures/tiny-llama"), Backend::Tuned);
    let traced = trace(&setup, "Der alte Hund", HeadMask::NONE);
    let sources = SourcesRequest { by_word: true }.run(&traced, "typed", &Uninterrupted).unwrap();
    let map = sources.heatmap.picture::<Maps>().unwrap().single().unwrap();
    assert_eq!(Vec::from_iter(map.keys.units.iter().map(|unit| &*unit.label)), ["Der", "alte", "Hund"]);
    assert_near(&[map.values.row(0).iter().sum::<f32>()], &[1.0], 1e-5);
    let totals = sources.contributions.totals;
    assert!(totals.source > 0.0 && totals.prompt > 0.0);
    assert_near(&[totals.source + totals.prompt + totals.output], &[1.0], 1e-5);
}

#[test]
fn an_lstm_keeps_its_attention_and_says_so() {
    let setup = open(&in_repository("models/fi-en-bpe-d7"), Backend::Tuned);
    let traced = trace(&setup, "Kissa nukkuu.", HeadMask::NONE);
    let sources = SourcesRequest { by_word: false }.run(&traced, "typed", &Uninterrupted).unwrap();
    let maps = sources.heatmap.picture::<Maps>().unwrap();
    assert_eq!(maps.heads[0].values.cells(), setup.model.network.cross_attention(&traced.recording, false).unwrap());
    assert_eq!((sources.contributions.method, &*maps.unit), (Method::Attention, "Attention weight"));
    assert!(sources.shares.is_none());
}

#[test]
#[cfg(feature = "bundled")]
fn trace_adds_alti_only_when_asked_and_refuses_it_for_an_lstm() {
    use crate::commands::run;
    let line = |arguments| {
        let printed = run(arguments, &format!("{FIRST_SOURCE}\n")).unwrap();
        serde_json::from_str::<serde_json::Value>(&printed).unwrap()
    };
    assert!(line("trace --corpus -").get("alti").is_none());
    let ours: Vec<Vec<f32>> = serde_json::from_value(line("trace --corpus - --with alti")["alti"].take()).unwrap();
    // No step depends on those after it.
    for (ours, theirs) in ours.iter().zip(cases().remove(0).alti) {
        assert_near(&ours[..theirs.len()], &theirs, 1e-4);
    }
    assert!(run("trace --model fi-en-bpe-d7 --limit 1 --with alti", "").unwrap_err().contains("LSTM"));
}

#[test]
#[cfg(feature = "bundled")]
fn bench_times_alti_and_every_page() {
    let printed = crate::commands::run("bench --limit 1 --explain", "").unwrap();
    let report: serde_json::Value = serde_json::from_str(&printed).unwrap();
    assert!(report["alti_ms"].as_f64().unwrap() > 0.0);
    assert_eq!(report["pages"].as_array().unwrap().len(), 4);
}
