//! Work over a corpus that starts from other work, or does without it, gives the plain translations.

use headscope::internals::analysis::mask_plan::MaskPlan;
use headscope::internals::analysis::run_context::RunContext;
use headscope::internals::analysis::store::Store;
use headscope::internals::app::{Options, Workspace};
use headscope::internals::common::control::Uninterrupted;
use headscope::internals::data::metrics::Tokenize;
use headscope::internals::engine::heads::{Edit, HeadMask};

use crate::support::*;
use crate::workspace::{masking, opened, settle};

fn context(store: &Store) -> RunContext<'_> {
    RunContext { setup: &ZH_EN, store, control: &Uninterrupted, report: &|_| {} }
}

#[test]
fn masks_that_are_near_and_far_apart_give_the_plain_translations() {
    let layout = ZH_EN.model.layout();
    let heads = Vec::from_iter(layout.heads());
    let scattered = Vec::from_iter((0..heads.len()).map(|place| heads[place * 37 % heads.len()]));
    let sizes = (0..4).chain((10..=100).step_by(5));
    let masks = Vec::from_iter(sizes.map(|size| HeadMask::NONE.toggled(&scattered[..size], &Edit::Zero)));
    let corpus = demo(2);
    let pairs = Vec::from_iter(&corpus.pairs);
    let plan = MaskPlan::new(masks.clone(), layout);
    let translated = plan.translate(context(&Store::default()), &pairs, Tokenize::V13a).unwrap();
    for (pair, outputs) in pairs.iter().zip(translated) {
        for (number, mask) in masks.iter().enumerate() {
            assert_eq!(outputs.text(number), plain_text(&pair.source, mask));
        }
    }
}

#[test]
fn the_window_takes_the_rows_that_the_store_has_and_translates_the_rest() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store { folder: Some(folder.path().to_owned()) };
    let pairs = demo(3).pairs;
    let masked = mask("cross.5.3");
    let plan = MaskPlan::new(vec![HeadMask::default(), masked.clone()], ZH_EN.model.layout());
    plan.translate(context(&store), &[&pairs[0]], Tokenize::V13a).unwrap();
    // The second row is given the first one's file, so that it shows where its text came from.
    let first: serde_json::Value = store.get(&ZH_EN, &["translations", &pairs[0].source]).unwrap();
    store.put(&ZH_EN, &["translations", &pairs[1].source], &first).unwrap();

    let mut workspace = Workspace::new(Options { store, ..offline_options() }, || {});
    settle(&mut workspace, opening_actions(3));
    let table = settle(&mut workspace, [masking("cross.5.3")]).table().unwrap();
    for (row, source_row) in [0, 0, 2].into_iter().enumerate() {
        assert_eq!(table.row(row).unwrap().text, plain_text(&pairs[source_row].source, &masked));
    }
}

#[test]
fn a_corpus_that_drafts_from_an_earlier_mask_is_still_held_against_the_full_model() {
    let mut workspace = opened(12);
    settle(&mut workspace, [masking("cross.5.0,cross.5.1,cross.5.2")]);
    let state = settle(&mut workspace, [masking("cross.5.0,cross.5.1,cross.5.2,cross.5.3")]);
    let table = state.table().unwrap();
    for (index, pair) in table.corpus.pairs.iter().enumerate() {
        let row = table.row(index).unwrap();
        assert_eq!(row.text, plain_text(&pair.source, state.mask.get()));
        assert_eq!(row.change > 0.0, row.text != plain_text(&pair.source, HeadMask::NONE));
    }
}
