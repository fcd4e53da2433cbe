//! The LSTMs, word-level attention and the character statistics, against PyTorch.

use std::collections::BTreeMap;
use std::sync::Arc;

use candle_core::Device;
use headscope::internals::analysis::attention::{Reading, layer_maps};
use headscope::internals::analysis::basis::Basis;
use headscope::internals::analysis::figures::Maps;
use headscope::internals::app::{Action, ModelSource};
use headscope::internals::common::by_address::ByAddress;
use headscope::internals::common::control::Uninterrupted;
use headscope::internals::data::corpus::{Corpus, Pair};
use headscope::internals::data::metrics::Tokenize;
use headscope::internals::engine::decode::{Setup, ToTranslate};
use headscope::internals::engine::heads::{HeadId, HeadMask};
use headscope::internals::engine::kernels::Backend;
use headscope::internals::features::characters::{
    self, CharacterView, Characters, ChartsRequest, Choices, Class, Group, Pane, PictureRequest, Place, Scope, Tally,
    TallyRequest, open_beside, view_characters,
};
use headscope::internals::features::importance::{Results, Studied, Sweep};
use headscope::internals::plot::Paper;
use serde::Deserialize;

use crate::commands::{run, run_in};
use crate::figures::assert_labels_are_clear;
use crate::support::*;
use crate::workspace::{opened, settle};

#[derive(Deserialize)]
struct Fixture {
    sources: Vec<String>,
    traces: Vec<Case>,
    tallies: Vec<Counted>,
}

#[derive(Deserialize)]
struct Case {
    model: String,
    word_level: bool,
    mask: String,
    source: String,
    target_ids: Vec<u32>,
    text: String,
    log_probs: Vec<f32>,
    head: HeadId,
    /// The second step's and the last's.
    rows: [Vec<f32>; 2],
}

#[derive(Deserialize)]
struct Counted {
    model: String,
    mask: String,
    heads: String,
    /// Count, total, mean, ratio to uniform, and how many weights are 0.1 or more.
    characters: BTreeMap<String, [f64; 5]>,
    places: BTreeMap<String, f64>,
    /// Overall, for ordinary and for separator targets, and chance.
    tops: [Option<f64>; 4],
}

fn bundled(name: &str) -> Setup {
    open(&in_repository(&format!("models/{name}")), Backend::Tuned)
}

fn basis(setup: &Setup, sources: &[impl ToString], mask: &HeadMask) -> Basis {
    let pairs = sources.iter().map(|source| Pair { source: source.to_string(), references: Vec::new() }).collect();
    let corpus = ByAddress(Arc::new(Corpus { name: "test".to_owned(), pairs, ..Corpus::default() }));
    Basis {
        setup: setup.clone(),
        mask: mask.clone(),
        ablation: Default::default(),
        corpus,
        source: Some(Default::default()),
        tokenize: None,
    }
}

fn tally(setup: &Setup, sources: &[impl ToString], mask: &HeadMask, choices: Choices) -> ByAddress<Tally> {
    let request = TallyRequest { basis: basis(setup, sources, mask), choices };
    ByAddress(Arc::new(request.run(None, &Uninterrupted, |_| {}).unwrap()))
}

#[test]
fn every_lstm_and_word_level_attention_equal_pytorch() {
    for cases in fixture::<Fixture>("characters").traces.chunk_by(|a, b| a.model == b.model) {
        let folder = in_repository(&format!("models/{}", cases[0].model));
        for (backend, every) in [(Backend::Tuned, 1), (Backend::Plain(Device::Cpu), 4)] {
            let setup = open(&folder, backend);
            assert_eq!(setup.model.is_word_level(), cases[0].model.ends_with("-word"));
            for case in cases.iter().step_by(every) {
                let traced = trace(&setup.with_word_level(case.word_level), &case.source, &mask(&case.mask));
                assert_eq!(
                    (&traced.target.ids(), &traced.target.text),
                    (&case.target_ids, &case.text),
                    "{}",
                    case.model
                );
                assert_near(&traced.log_probs, &case.log_probs, 1e-3);
                let values = layer_maps(&traced, case.head.layer, Reading::default())
                    .unwrap()
                    .swap_remove(case.head.index)
                    .values;
                assert_near(&[values.row(1), values.row(values.rows - 1)].concat(), &case.rows.concat(), 1e-3);
            }
        }
    }
}

#[test]
fn an_lstm_translates_the_same_in_any_batch_and_its_beam_is_no_less_likely() {
    let (setup, sources) = (bundled("fi-en-bpe-d7"), fixture::<Fixture>("characters").sources);
    let (tokens, masks): (Vec<_>, _) = (
        sources.iter().map(|source| setup.source(source).unwrap().ids()).collect(),
        [HeadMask::default(), mask("cross.0.0")],
    );
    let requests: Vec<_> =
        tokens.iter().flat_map(|tokens| masks.iter().map(|mask| ToTranslate::new(tokens, mask))).collect();
    let mut likelihoods = Vec::new();
    for setup in [setup.clone(), Setup { beam: 4, ..setup }] {
        let alone: Vec<_> =
            sources.iter().flat_map(|source| masks.iter().map(|mask| trace(&setup, source, mask))).collect();
        let together = setup.translate(&requests, &Uninterrupted).unwrap();
        let forced: Vec<_> = requests.iter().zip(&together).map(|(request, output)| request.scoring(output)).collect();
        assert_eq!(
            setup.model.score(&forced, &Uninterrupted).unwrap(),
            alone.iter().map(|alone| alone.log_probs.clone()).collect::<Vec<_>>()
        );
        likelihoods.push(
            alone
                .iter()
                .map(|alone| alone.log_prob(0..alone.log_probs.len()) / alone.log_probs.len() as f64)
                .sum::<f64>(),
        );
    }
    assert!(likelihoods[1] > likelihoods[0]);
}

#[test]
fn the_statistics_equal_those_worked_out_from_pytorch() {
    let Fixture { sources, tallies, .. } = fixture("characters");
    for expected in tallies {
        let ours = tally(&bundled(&expected.model), &sources, &mask(&expected.mask), Choices::default());
        let scope = ours.number_of(expected.heads.parse().unwrap()).unwrap();
        assert_eq!(
            ours.groups.keys().filter(|group| matches!(group, Group::Class(_))).count(),
            expected.characters.len()
        );
        for (character, wanted) in &expected.characters {
            let found = &ours.groups[&Group::Class(Class::typed(character))];
            let (total, strong) = (found.totals[scope], found.bins[scope][3..].iter().sum::<u64>() as f64);
            assert_near(
                &[found.count as f64, total, total / found.chances, total / found.uniform, strong],
                wanted,
                1e-3,
            );
        }
        for place in [Place::First, Place::Inner, Place::Last, Place::Separator, Place::Alone].map(Group::Place) {
            assert_near(&[ours.groups[&place].totals[scope]], &[expected.places[place.label()]], 1e-3);
        }
        let top = ours.top_share(scope);
        assert_near(
            &[top.overall, top.ordinary, top.separator, top.chance].map(|share| share.unwrap_or(-1.0)),
            &expected.tops.map(|share| share.unwrap_or(-1.0)),
            1e-9,
        );

        let charts =
            ChartsRequest { tally: ours, scope: expected.heads.parse().unwrap(), group: None, studied: None }.run();
        for chart in [charts.totals, charts.means, charts.top_shares, charts.places, charts.distribution] {
            assert_labels_are_clear(&chart.unwrap());
        }
    }
}

#[test]
fn a_character_is_what_the_user_sees_as_one() {
    let setup = bundled("fi-en-char-d7");
    let picture = |source: &str, mask| {
        let request = PictureRequest {
            setup: setup.clone(),
            mask,
            source: source.to_owned(),
            origin: String::new(),
            scope: Scope::All,
            is_norm_weighted: false,
        };
        request.run(&Uninterrupted).unwrap()
    };
    let figure = picture("Ha\u{308}n q\u{303}… 🙂☃", HeadMask::default()).unwrap();
    let map = &figure.picture::<Maps>().unwrap().heads[0];
    assert_eq!(
        map.keys.units.iter().map(|unit| &*unit.label).collect::<Vec<_>>().join("|"),
        "H|ä|n|▁|q\u{303}|▁|…|▁|▁|▁|🙂|☃|</s>"
    );
    assert_near(
        &(0..map.values.rows).map(|row| map.values.row(row).iter().sum()).collect::<Vec<f32>>(),
        &vec![1.0; map.values.rows],
        1e-5,
    );
    assert_labels_are_clear(&figure);

    let counted = tally(&setup, &["Hän", "Ha\u{308}n"], HeadMask::NONE, Choices::default());
    assert_eq!(counted.groups[&Group::Class(Class::typed("ä"))].count, 2);
    assert!(picture("Hän", mask("cross.0.0")).is_err_and(|reason| reason.contains("is masked")));
}

#[test]
fn norm_weighting_gives_shares_of_the_norm_weighted_picture() {
    let (setup, source, head) = (bundled("fi-en-char"), "Hän lukee kirjaa", "cross.4.2".parse::<HeadId>().unwrap());
    let reading = Reading { is_norm_weighted: true, ..Reading::default() };
    let values =
        layer_maps(&trace(&setup, source, HeadMask::NONE), head.layer, reading).unwrap().swap_remove(head.index).values;
    let shares = (0..values.rows).map(|step| values.row(step)).map(|row| (row[3] + row[9]) / row.iter().sum::<f32>());
    let ours = tally(&setup, &[source], HeadMask::NONE, Choices { is_norm_weighted: true, short_only: false })
        .separator_shares()[&head];
    assert_near(&[ours], &[shares.sum::<f32>() / values.rows as f32], 1e-5);
}

#[test]
fn a_sweep_under_a_mask_has_no_command_that_charts_it() {
    let setup = bundled("fi-en-char-d7");
    let tally = tally(&setup, &["Hän lukee"], HeadMask::NONE, Choices::default());
    for (base, has_command) in [("", true), ("cross.0.0", false)] {
        let sweep = Sweep::new(basis(&setup, &["Hän lukee"], &mask(base)).experiment());
        let studied = Some(ByAddress(Studied::summing_up(Results::new(sweep))));
        let request = ChartsRequest { tally: tally.clone(), scope: Scope::All, group: None, studied };
        assert_eq!(request.importance_command().line(Paper::default()).is_ok(), has_command);
    }
}

#[test]
fn a_model_beside_is_scored_as_the_first_is() {
    let mut into_chinese = bundled("fi-en-char-d7");
    into_chinese.stated_languages.target = Some("zh".to_owned());
    let request = TallyRequest { basis: basis(&into_chinese, &["Hän"], HeadMask::NONE), choices: Choices::default() };
    assert_eq!(request.beside(bundled("fi-en-bpe-d7")).basis.experiment().tokenize, Tokenize::Zh);
}

#[test]
fn a_model_of_unknown_length_leaves_nothing_out() {
    let choices = Choices { short_only: true, ..Choices::default() };
    let actions = [
        Action::ShowTab(characters::TAB),
        view_characters(CharacterView { choices, ..CharacterView::default() }),
        open_beside(Some(ModelSource::named(in_repository("tests/fixtures/tiny-t5").to_str().unwrap()))),
    ];
    let mut workspace = opened(1);
    let state = settle(&mut workspace, actions);
    assert!(!state.feature::<Characters>().tally(state, Pane::Beside).unwrap().request.choices.short_only);
}

#[test]
fn the_command_reports_long_sentences_and_says_when_there_are_no_separators() {
    let folder = tempfile::tempdir().unwrap();
    let summary = |flags: &str, input: &str| -> serde_json::Value {
        run_in(folder.path(), &format!("characters --out out {flags}"), input).unwrap();
        serde_json::from_slice(&std::fs::read(folder.path().join("out/summary.json")).unwrap()).unwrap()
    };
    let chinese = summary("--limit 3", "");
    assert!(
        chinese["separator_top_share"].is_null()
            && chinese["has_separators"] == false
            && !folder.path().join("out/word-positions.csv").exists()
    );

    summary("--corpus - --character ▁", "你好 世界");
    assert!(folder.path().join("out/weight-distribution.csv").exists());

    let Fixture { sources, tallies, .. } = fixture("characters");
    let finnish = summary(
        "--model fi-en-char-d7 --corpus - --short-only --beside fi-en-bpe-d7",
        &format!("{}\n{}", sources.join("\n"), "kissa ".repeat(12)),
    );
    assert_near(&[finnish["separator_top_share"].as_f64().unwrap()], &[tallies[0].tops[0].unwrap()], 1e-9);
    assert_eq!([&finnish["longer_than_training"], &finnish["sentences"]], [1, sources.len()]);
    assert!(
        std::fs::read_to_string(folder.path().join("out/characters.csv"))
            .unwrap()
            .starts_with("character,count,total,mean,")
    );
    assert_eq!(read_csv(&folder.path().join("out/beside/characters.csv"))[0]["estimate"], "subwords spread evenly");

    let switched = summary("--model fi-en-char-d7 --limit 20 --word-level", "");
    assert_eq!(switched["scores_as_trained"], summary("--model fi-en-char-d7 --limit 20", "")["scores"]);
    assert!(
        switched["scores"] != switched["scores_as_trained"]
            && switched["decoding"].as_str().unwrap().contains("trained without")
    );
    assert!(run("characters --model fi-en-char-d7 --limit 1 --mask cross.0.0", "").unwrap_err().contains("is masked"));
    assert!(run("translate --model fi-en-char-d7 --mask enc.0.0", "").unwrap_err().contains("only cross-attention"));
}

#[test]
fn an_lstm_is_swept_as_one_cell_and_the_store_tells_word_level_apart() {
    let folder = tempfile::tempdir().unwrap();
    let sweep = |flags: &str| {
        run_in(
            folder.path(),
            &format!("sweep --model fi-en-char-d7 --limit 4 --measures translations,loss,gradient,roles {flags}"),
            "",
        )
        .unwrap()
    };
    let plain = sweep("");
    assert!(plain.lines().count() == 3 && plain.lines().nth(2).unwrap().starts_with("cross.0.0,"));
    assert_eq!(sweep("--word-level"), sweep("--word-level --no-cache"));
}
