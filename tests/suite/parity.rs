//! The engine against transformers, and against itself with every shortcut taken.

use std::collections::BTreeMap;

use candle_core::Device;
use headscope::internals::analysis::attention::{Reading, layer_maps};
use headscope::internals::common::control::Uninterrupted;
use headscope::internals::engine::checkpoint::Library;
use headscope::internals::engine::decode::{Decoding, Setup, ToTranslate, Translator};
use headscope::internals::engine::heads::{HeadId, HeadMask};
use headscope::internals::engine::kernels::{Backend, DeviceChoice};
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::Deserialize;

use crate::support::*;

#[derive(Deserialize)]
struct Fixture {
    prefix: String,
    languages: Option<[String; 2]>,
    length_penalty: Option<f32>,
    cases: Vec<Case>,
    tokens: Vec<Tokens>,
    #[serde(default)]
    decoded: Vec<Tokens>,
}

#[derive(Deserialize)]
struct Case {
    source: String,
    mask: String,
    source_ids: Vec<u32>,
    target_ids: Vec<u32>,
    text: String,
    beam_ids: Vec<u32>,
    log_probs: Vec<f32>,
    last_rows: BTreeMap<HeadId, Vec<f32>>,
}

#[derive(Deserialize)]
struct Tokens {
    text: String,
    ids: Vec<u32>,
}

pub fn check(setup: Setup, name: &str, every: usize) {
    let Fixture { prefix, languages, length_penalty, cases, tokens, decoded } = fixture(name);
    let setup = setup.with_decoding(&Decoding { prefix, languages, ..Decoding::default() }).unwrap();
    let setup = Setup { length_penalty: length_penalty.unwrap_or(1.0), ..setup };
    for Tokens { text, ids } in tokens {
        assert_eq!(setup.source(&text).unwrap().ids(), ids, "{text}");
    }
    for Tokens { text, ids } in decoded {
        assert_eq!(setup.model.tokenizer.decode(&ids).text, text, "{ids:?}");
    }
    for case in cases.iter().step_by(every) {
        let traced = trace(&setup, &case.source, &mask(&case.mask));
        assert_eq!(traced.source.ids(), case.source_ids);
        assert_eq!((&traced.target.ids(), &traced.target.text), (&case.target_ids, &case.text));
        assert_near(&traced.log_probs, &case.log_probs, 1e-3);
        for (head, row) in &case.last_rows {
            let values = layer_maps(&traced, head.layer, Reading::default()).unwrap().swap_remove(head.index).values;
            assert_near(values.row(values.rows - 1), row, 1e-3);
        }
        assert_eq!(
            translate_plainly(&Setup { beam: 4, ..setup.clone() }, &case.source, &mask(&case.mask)),
            case.beam_ids
        );
    }
}

#[test]
fn marian_equals_transformers() {
    check(ZH_EN.clone(), "zh-en", 1);
}

#[test]
fn t5_equals_transformers() {
    check(open(&in_repository("tests/fixtures/tiny-t5"), Backend::Tuned), "tiny-t5", 1);
}

#[test]
fn the_kernels_that_gpus_run_equal_transformers() {
    check(open(&in_repository("models/zh-en"), Backend::Plain(Device::Cpu)), "zh-en", 5);
    check(open(&in_repository("tests/fixtures/tiny-t5"), Backend::Plain(Device::Cpu)), "tiny-t5", 2);
}

#[test]
#[ignore = "downloads t5-small"]
fn t5_small_equals_transformers() {
    let checkpoint = Library::new(&[]).find("google-t5/t5-small", &|_| Ok(())).unwrap();
    let setup = Setup::new(Translator::open(&checkpoint, DeviceChoice::Cpu).unwrap());
    assert_eq!(setup.model.tasks[0].prefix, "translate English to German: ");
    check(setup, "t5-small", 1);
}

#[test]
fn batches_drafts_bases_order_and_threads_change_no_bit() {
    let random = &mut ChaCha8Rng::seed_from_u64(7);
    for setup in [ZH_EN.clone(), Setup { beam: 3, ..ZH_EN.clone() }] {
        let heads: Vec<_> = setup.model.layout().heads().collect();
        let mut some_heads = || -> HeadMask {
            let count = *[0, 1, 1, 2, 25].choose(random).unwrap();
            heads.choose_multiple(random, count).copied().collect()
        };
        let bases: Vec<_> = demo(6).pairs.iter().map(|pair| trace(&setup, &pair.source, &some_heads())).collect();
        let mut cases: Vec<_> = bases
            .iter()
            .cycle()
            .take(60 / setup.beam)
            .map(|base| (base, base.mask().toggled(&some_heads().iter().collect::<Vec<_>>(), &Default::default())))
            .collect();
        cases.shuffle(random);
        let alone: Vec<_> = cases.iter().map(|(base, mask)| trace(&setup, &base.source.text, mask)).collect();
        for threads in [1, 3] {
            let requests = cases.iter().map(|(base, mask)| match random.random_range(0..5) {
                0 => ToTranslate::new(&base.recording.source, mask),
                1 => ToTranslate::varying(&base.recording, mask).with_draft(&bases[0].recording.target),
                _ => ToTranslate::varying(&base.recording, mask),
            });
            let requests: Vec<_> = requests.collect();
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let together = pool.install(|| setup.translate(&requests, &Uninterrupted)).unwrap();
            assert_eq!(together, alone.iter().map(|alone| alone.target.ids()).collect::<Vec<_>>());
            let forced: Vec<_> =
                requests.iter().zip(&together).map(|(request, tokens)| request.scoring(tokens)).collect();
            let scores = pool.install(|| setup.model.score(&forced, &Uninterrupted)).unwrap();
            assert_eq!(scores, alone.iter().map(|alone| alone.log_probs.clone()).collect::<Vec<_>>());
        }
    }
}

#[test]
fn an_output_that_never_ends_is_capped_and_flagged() {
    let setup = open(&in_repository("tests/fixtures/tiny-t5"), Backend::Tuned);
    let case = fixture::<Fixture>("tiny-t5").cases.into_iter().find(|case| case.target_ids.last() != Some(&1)).unwrap();
    let tokens = translate_plainly(&setup, &case.source, &mask(&case.mask));
    assert_eq!(tokens.len(), 3 * case.source_ids.len() + 16);
    assert!(setup.model.is_capped(&tokens) && !setup.model.is_capped(&[5, 1]));
}

#[test]
fn the_kernels_that_gpus_run_equal_the_tuned_ones_while_sentences_join_and_leave_a_batch() {
    let (corpus, masks) = (demo(45), ["", "enc.0.3,cross.5.1", "dec.0.0,dec.0.1,dec.0.2,cross.2.2"].map(mask));
    let sources = Vec::from_iter(corpus.pairs.iter().map(|pair| ZH_EN.source(&pair.source).unwrap().ids()));
    let translate = |setup: &Setup, drafts: &[Vec<u32>]| {
        let requests = sources.iter().zip(drafts).zip(masks.iter().cycle());
        let requests = requests.map(|((source, draft), mask)| ToTranslate::new(source, mask).with_draft(draft));
        setup.translate(&Vec::from_iter(requests), &Uninterrupted).unwrap()
    };
    // More drafted rows than one pass takes.
    let drafts = Vec::from_iter(sources.iter().map(|source| {
        ZH_EN.translate_one(ToTranslate::new(source, HeadMask::NONE), &Uninterrupted).unwrap().repeat(2)
    }));
    let plain = open(&in_repository("models/zh-en"), Backend::Plain(Device::Cpu));
    assert_eq!(translate(&plain, &drafts), translate(&ZH_EN, &vec![Vec::new(); sources.len()]));
}
