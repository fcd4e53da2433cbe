//! Exported models translate exactly as their mask does.

use headscope::internals::analysis::attention::{Reading, layer_maps};
use headscope::internals::common::control::Uninterrupted;
use headscope::internals::engine::heads::HeadMask;
use headscope::internals::engine::kernels::Backend;
use headscope::internals::features::importance::pruned_model::export;

use crate::support::*;

#[test]
fn zeroed_and_removed_heads_equal_the_mask_even_where_a_layer_loses_all() {
    // Per head: four slices of head width x width, and three slices of bias in Marian.
    for (model, text, per_head) in
        [("models/zh-en", FIRST_SOURCE, 4 * 16 * 128 + 3 * 16), ("tests/fixtures/tiny-t5", "a red hat", 4 * 10 * 24)]
    {
        let (setup, folder) = (open(&in_repository(model), Backend::Tuned), tempfile::tempdir().unwrap());
        let emptied = ["enc.0", "dec.1", "cross.0"];
        let heads = mask("enc.1.0,dec.0.1,cross.1.2").with(
            setup.model.layout().heads().filter(|head| emptied.contains(&&*head.layer.to_string())),
            &Default::default(),
        );
        let extra = mask("enc.1.2,dec.0.1");
        for removes in [false, true] {
            let report = export(&setup, &demo(1), &heads, removes, folder.path(), &Uninterrupted).unwrap();
            assert_eq!(
                (report.parameters_saved, report.same_translations),
                (if removes { heads.len() * per_head } else { 0 }, 1)
            );
            let pruned = open(folder.path(), Backend::Tuned);
            for more in [HeadMask::NONE, &extra] {
                let (original, exported) = (trace(&setup, text, &heads.merged(more)), trace(&pruned, text, more));
                assert_eq!((original.target.ids(), &original.log_probs), (exported.target.ids(), &exported.log_probs));
                for layer in setup.model.layout().layers() {
                    let maps = [&original, &exported].map(|trace| {
                        layer_maps(trace, layer, Reading { is_norm_weighted: true, ..Reading::default() }).unwrap()
                    });
                    maps[0]
                        .iter()
                        .zip(&maps[1])
                        .for_each(|(one, other)| assert_near(one.values.cells(), other.values.cells(), 1e-6));
                }
            }
        }
        let again = tempfile::tempdir().unwrap();
        assert_eq!(
            export(&open(folder.path(), Backend::Tuned), &demo(1), &extra, true, again.path(), &Uninterrupted)
                .unwrap()
                .parameters_saved,
            per_head
        );
        assert_eq!(
            trace(&open(again.path(), Backend::Tuned), text, HeadMask::NONE).log_probs,
            trace(&setup, text, &heads.merged(&extra)).log_probs
        );
    }
}

#[test]
fn an_export_never_replaces_a_model() {
    let (own, other) = (copy_of("tests/fixtures/tiny-t5"), copy_of("tests/fixtures/tiny-t5"));
    let setup = open(own.path(), Backend::Tuned);
    for (folder, cause) in [(&own, "is the model itself"), (&other, "already holds a model")] {
        let error = export(&setup, &demo(1), &mask("enc.0.0"), false, folder.path(), &Uninterrupted).err().unwrap();
        assert!(error.to_string().contains(cause));
        assert_eq!(open(folder.path(), Backend::Tuned).model.fingerprint, setup.model.fingerprint);
    }
}

#[test]
fn the_card_goes_with_the_weights_and_with_no_others() {
    let [first, second] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let card_after = |from: &std::path::Path| {
        export(&open(from, Backend::Tuned), &demo(1), &mask("enc.0.0"), false, second.path(), &Uninterrupted).unwrap();
        std::fs::read(second.path().join("ORIGINAL-README.md")).ok()
    };
    export(&ZH_EN, &demo(1), &mask("enc.0.1"), false, first.path(), &Uninterrupted).unwrap();
    let card = std::fs::read(in_repository("models/zh-en/README.md")).unwrap();
    assert!(card_after(first.path()) == Some(card));
    assert_eq!(card_after(&in_repository("tests/fixtures/tiny-t5")), None);
}
