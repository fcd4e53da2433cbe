//! Each family and each format of weights against transformers, on shrunk models with random weights.

use headscope::internals::common::control::Uninterrupted;
use headscope::internals::common::language::Languages;
use headscope::internals::engine::checkpoint::{Checkpoint, Config, Weights};
use headscope::internals::engine::heads::HeadMask;
use headscope::internals::engine::kernels::Backend;
use headscope::internals::features::importance::pruned_model::export;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::parity::check;
use crate::support::*;

/// Their weights are in turn: the older PyTorch format, its zip format, shards of each kind, bfloat16, and safetensors.
const FAMILIES: [&str; 9] = ["marian", "m2m100", "nllb", "mbart", "mbart50", "bart", "fsmt", "byt5", "mt5"];

fn folder(family: &str) -> String {
    format!("tests/fixtures/families/{family}")
}

#[test]
fn every_family_equals_transformers_and_can_be_pruned() {
    let fails = |family: &&str| std::panic::catch_unwind(|| check_family(family)).is_err();
    assert_eq!(FAMILIES.into_iter().filter(fails).collect::<Vec<_>>(), [""; 0]);
}

fn check_family(family: &str) {
    let (setup, out) = (open(&in_repository(&folder(family)), Backend::Tuned), tempfile::tempdir().unwrap());
    check(setup.clone(), &format!("families/{family}"), 1);
    let heads = mask("enc.0.1,cross.0.0,cross.0.1,cross.0.2");
    headscope::internals::engine::model::write_pruned(
        &setup.model.checkpoint,
        setup.model.layout(),
        &heads,
        true,
        out.path(),
    )
    .unwrap();
    let pruned = open(out.path(), Backend::Tuned);
    assert_eq!(trace(&pruned, "the cat", HeadMask::NONE).log_probs, trace(&setup, "the cat", &heads).log_probs);
}

#[test]
fn languages_are_chosen_by_any_code_and_unknown_ones_are_refused() {
    let languages =
        |source: &str, target: &str| Languages { source: Some(source.to_owned()), target: Some(target.to_owned()) };
    for (family, tags) in
        [("m2m100", ["__fi__", "__zh__"]), ("nllb", ["fin_Latn", "zho_Hans"]), ("mbart50", ["fi_FI", "zh_CN"])]
    {
        let setup = open(&in_repository(&folder(family)), Backend::Tuned);
        let chosen = setup.with_tags(&languages("Finnish", "zh")).unwrap();
        assert_eq!(chosen.decoding().languages.unwrap(), tags);
        assert!(setup.with_tags(&languages("fi", "xx")).err().unwrap().to_string().contains("has no language xx"));
        let report =
            export(&chosen, &demo(1), &mask("enc.0.0"), false, tempfile::tempdir().unwrap().path(), &Uninterrupted)
                .unwrap();
        assert_eq!(report.same_translations, 1);
    }
    let marian = open(&in_repository(&folder("marian")), Backend::Tuned);
    assert_eq!(marian.model.tasks.iter().map(|task| &task.prefix).collect::<Vec<_>>(), [">>deu<< ", ">>fra<< "]);
    assert!(marian.source(">>fin<< a").unwrap_err().to_string().contains("no language tag >>fin<<"));
}

#[test]
fn the_preset_is_offered_and_other_settings_are_named() {
    let generation = Config::read(&Checkpoint::folder(&in_repository(&folder("bart")))).unwrap().generation;
    assert_eq!(
        (generation.preset, generation.unapplied),
        (Some((4, 2.0)), vec!["min_length=5".to_owned(), "no_repeat_ngram_size=3".to_owned()])
    );
    assert_eq!(ZH_EN.model.generation.note(), None);
}

#[test]
fn a_pickle_that_calls_a_function_is_data_and_runs_nothing() {
    let copy = copy_of(&folder("marian"));
    let marker = copy.path().join("ran");
    let call = format!(
        "cos\nmkdir\n(X{}{}tR.",
        String::from_utf8_lossy(&(marker.as_os_str().len() as u32).to_le_bytes()),
        marker.display()
    );
    std::fs::write(copy.path().join("pytorch_model.bin"), call.repeat(5)).unwrap();
    let error = format!("{:#}", Weights::open(&Checkpoint::folder(copy.path())).err().unwrap());
    assert!(error.contains("holds no weights") && !marker.exists(), "{error}");
}

#[test]
fn no_damage_to_a_file_of_weights_panics_and_a_cut_one_is_refused() {
    let random = &mut ChaCha8Rng::seed_from_u64(3);
    for (family, file) in
        [("marian", "pytorch_model.bin"), ("m2m100", "pytorch_model.bin"), ("mt5", "model.safetensors")]
    {
        let copy = copy_of(&folder(family));
        let clean = std::fs::read(copy.path().join(file)).unwrap();
        let read = |bytes: &[u8]| {
            std::fs::write(copy.path().join(file), bytes).unwrap();
            Weights::open(&Checkpoint::folder(copy.path()))
                .and_then(|weights| weights.names().iter().try_for_each(|name| weights.raw(name).map(drop)))
        };
        for _ in 0..150 {
            assert!(read(&clean[..random.random_range(0..clean.len() - 30)]).is_err());
            let mut damaged = clean.clone();
            (0..3).for_each(|_| damaged[random.random_range(0..4000)] = random.random());
            assert!(read(&damaged).err().is_none_or(|error| format!("{error:#}").contains(file)));
        }
    }
}

#[test]
fn any_text_gets_tokens_whose_places_lie_inside_it() {
    let (random, marks) = (
        &mut ChaCha8Rng::seed_from_u64(4),
        [
            "a", "Dr", ".", " ", "ä", "u\u{308}", "好", "🙂", "&", "'", "-", "“", "…", "\u{a0}", "</s>", "İ", "\n",
            "1", ",", "\u{1}",
        ],
    );
    for setup in FAMILIES.map(|family| open(&in_repository(&folder(family)), Backend::Tuned)) {
        for _ in 0..150 {
            let text: String = (0..8).map(|_| marks[random.random_range(0..marks.len())]).collect();
            let ids: Vec<_> = (0..8).map(|_| random.random_range(0..400)).collect();
            for sentence in [setup.source(&text).unwrap(), setup.model.tokenizer.decode(&ids)] {
                assert!(
                    sentence.tokens.iter().all(|token| sentence.text.get(token.span.clone()).is_some()),
                    "{sentence:?}"
                );
                assert_eq!(sentence.words().iter().map(|word| word.tokens.len()).sum::<usize>(), sentence.tokens.len());
            }
        }
    }
}
