//! Seeded runs of quick actions, which interrupt every long job.

use std::sync::Arc;

use headscope::internals::analysis::store::Store;
use headscope::internals::app::*;
use headscope::internals::data::annotate::AnnotatorChoice;
use headscope::internals::data::corpus::CorpusSource;
use headscope::internals::engine::heads::{Ablation, HeadMask};
use headscope::internals::features::characters::{Separators, open_beside};
use headscope::internals::features::importance::{ByColumn, Study, cancel_studies, start};
use headscope::internals::features::importance::{Column, Pass};
use headscope::internals::features::linguistics::choose_annotator;
use headscope::internals::features::probes::{Comparison, ProbeSource, ProbeView, set_started, view_probes};
use headscope::internals::features::why::Effect;
use headscope::internals::features::{translate, why};
use headscope::internals::plot::Paper;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::support::*;
use crate::workspace::settle;

const MODELS: [&str; 3] = ["models/zh-en", "models/fi-en-char-d4", "models/fi-en-bpe-d7"];
const TASKS: [Study; 5] = [
    Study::Pass(Pass::Translations),
    Study::Pass(Pass::Loss),
    Study::Pass(Pass::Roles),
    Study::Curves { same_split: true },
    Study::CategoryCurves { same_split: true },
];

fn any_action(random: &mut ChaCha8Rng, state: &State) -> Action {
    let head = *Vec::from_iter(state.layout().unwrap().heads()).choose(random).unwrap();
    let model = ModelSource::named(in_repository(MODELS.choose(random).unwrap()).to_str().unwrap());
    match random.random_range(0..28) {
        0 => Action::OpenModel(model),
        1 => open_beside(Some(model).filter(|_| random.random())),
        2 => Action::OpenCorpus(CorpusSource { limit: Some(random.random_range(2..6)), ..CorpusSource::default() }),
        3 | 4 => start(*TASKS.choose(random).unwrap(), None),
        5 => cancel_studies(),
        6 => Action::CancelOpening,
        7 | 8 => Action::ShowTab(*state.tabs().choose(random).unwrap()),
        9 => Action::ColourBy(
            [Arc::new(Effect::Sentence) as Arc<dyn Colouring>, Arc::new(ByColumn(Column::Bleu)), Arc::new(Separators)]
                .choose(random)
                .unwrap()
                .clone(),
        ),
        10 => Action::SetWordLevel(random.random()),
        11 => set_started(true),
        12 => set_started(false),
        13 => Action::Mask(MaskAction::Undo),
        14 => Action::Mask(MaskAction::Redo),
        15 => Action::SelectRow(random.random_range(0..6)),
        16 => Action::EditSource(state.sentence.source.chars().take(random.random_range(0..16)).collect()),
        17 => Action::SetBeam(random.random_range(1..3), 1.0),
        18 => Action::Preview(Some(head)),
        19 => why::compare(None, "A letter.".to_owned()),
        20 | 21 => Action::SetAblation(*[Ablation::Zero, Ablation::Mean].choose(random).unwrap()),
        22 => Action::Mask(MaskAction::Scale(head, 0.5)),
        _ => Action::Mask(MaskAction::Toggle(vec![head])),
    }
}

/// Whatever is shown as current equals a translation made alone, with nothing reused.
fn assert_nothing_is_stale(state: &State, random: &mut ChaCha8Rng) {
    let (setup, mask) = (state.setup().unwrap(), state.mask.get());
    if let Some(answer) = state.answer() {
        assert_eq!(answer.translation.ids(), translate_plainly(setup, &state.sentence.source, mask));
    }
    let pairs = &state.corpus.as_ref().unwrap().corpus.pairs;
    let row = random.random_range(0..pairs.len());
    if let Some(shown) = state.table().and_then(|table| table.row(row)) {
        assert_eq!(shown.tokens(), translate_plainly(setup, &pairs[row].source, mask));
    }
    let head = *Vec::from_iter(setup.model.layout().heads()).choose(random).unwrap();
    if let Some((row, [_, after])) = state.studied().and_then(|studied| studied.results.sweep.changes(head).next()) {
        let alone =
            translate_plainly(setup, &pairs[row].source, &HeadMask::NONE.with([head], &state.ablation().unwrap()));
        assert_eq!(after, setup.model.tokenizer.decode(&alone).text);
    }
    assert!(state.notice.as_ref().is_none_or(|notice| !notice.text.contains("internal error")), "{:?}", state.notice);
}

#[test]
fn two_windows_on_one_store_show_nothing_stale_and_lose_nothing_on_closing() {
    let folder = &tempfile::tempdir().unwrap();
    let run = |seed: u64| {
        let (random, path) = (&mut ChaCha8Rng::seed_from_u64(seed), |name: &str| folder.path().join(name));
        let options = || Options { store: Store { folder: Some(path("store")) }, ..offline_options() };
        let session = Some(Arc::new(Session::begin(&path("home")).unwrap()));
        let mut workspace = Workspace::new(Options { session, ..options() }, || {});
        let settings = [
            choose_annotator(AnnotatorChoice::Paths(vec![in_repository("models/annotators/en")])),
            view_probes(ProbeView {
                source: ProbeSource::SampleSenses,
                comparison: Comparison::Errors,
                ..ProbeView::default()
            }),
        ];
        settle(&mut workspace, opening_actions(4).into_iter().chain(settings));
        let mut answers = 0;
        for _ in 0..250 {
            workspace.dispatch(any_action(random, workspace.state()));
            if random.random_bool(0.3) {
                // A mask that awaits its means asks nothing yet.
                workspace.wait_until(|state| state.ready_mask().is_some());
                workspace.wait_until(|state| state.answer().is_some() || state.question().is_none());
                answers += usize::from(workspace.state().answer().is_some());
            }
            workspace.poll();
            assert_nothing_is_stale(workspace.state(), random);
        }
        assert!(answers > 40, "only {answers} questions were answered");

        let (saved, figures) = (path(&format!("{seed}.headscope")), path(&format!("figures-{seed}")));
        let last = [cancel_studies(), set_started(false), Action::SelectRow(0), Action::ShowTab(translate::TAB)];
        let state = settle(&mut workspace, last);
        let (snapshot, expected) = (state.snapshot(), (state.mask.get().clone(), state.sentence.clone()));
        workspace.dispatch(Action::ExportAll(Paper::default(), figures.clone()));
        workspace.dispatch(Action::Export(Export::Workspace(Box::new(snapshot), saved.clone())));
        workspace.close().unwrap();
        assert!(figures.join("index.html").exists());
        let mut reopened = Workspace::new(options(), || {});
        let state = settle(&mut reopened, [Action::OpenWorkspace(saved)]);
        assert_eq!((state.mask.get().clone(), state.sentence.clone()), expected);
        assert_nothing_is_stale(state, random);
    };
    std::thread::scope(|scope| {
        [11, 12].map(|seed| scope.spawn(move || run(seed))).map(|thread| thread.join().unwrap())
    });
}
