use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use headscope::internals::analysis::trace::Trace;
use headscope::internals::app::{Action, ModelSource, Options, State};
use headscope::internals::common::control::Uninterrupted;
use headscope::internals::common::output::{InputFiles, OutputFolder};
use headscope::internals::data::corpus::{Corpus, CorpusSource};
use headscope::internals::engine::checkpoint::{Checkpoint, Hub, Library};
use headscope::internals::engine::decode::{Setup, ToTranslate, Translator};
use headscope::internals::engine::heads::HeadMask;
use headscope::internals::engine::kernels::Backend;
use headscope::internals::engine::text::TokenId;
use headscope::internals::features::importance::{Importance, Studied};
use headscope::internals::features::probes::Probes;
use headscope::internals::plot::Figure;

pub const FIRST_SOURCE: &str = "她给母亲写了一封长信。";

pub static ZH_EN: LazyLock<Setup> = LazyLock::new(|| open(&in_repository("models/zh-en"), Backend::Tuned));

pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn open(folder: &Path, backend: Backend) -> Setup {
    Setup::new(Translator::open_on(&Checkpoint::folder(folder), backend).unwrap())
}

pub fn fixture<T: serde::de::DeserializeOwned>(name: &str) -> T {
    serde_json::from_slice(&std::fs::read(in_repository(&format!("tests/fixtures/{name}.json"))).unwrap()).unwrap()
}

/// Never reaches a network.
pub fn offline_library() -> Library {
    Library {
        bundled: &[],
        annotators: &[],
        hub: Hub { cache: PathBuf::new(), token: None, is_offline: true, ..Hub::from_variables(|_| None) },
    }
}

pub fn offline_options() -> Options {
    Options::new(offline_library(), headscope::internals::features::registry().program.features)
}

pub fn opening_actions(rows: usize) -> Vec<Action> {
    let model = ModelSource::named(in_repository("models/zh-en").to_str().unwrap());
    vec![Action::OpenModel(model), Action::OpenCorpus(CorpusSource { limit: Some(rows), ..CorpusSource::default() })]
}

pub fn demo(rows: usize) -> Corpus {
    CorpusSource { limit: Some(rows), ..CorpusSource::default() }.load(&ZH_EN.languages()).unwrap()
}

pub fn mask(text: &str) -> HeadMask {
    text.parse().unwrap()
}

/// With no draft, no base and no batch.
pub fn translate_plainly(setup: &Setup, text: &str, mask: &HeadMask) -> Vec<TokenId> {
    setup.translate_one(ToTranslate::new(&setup.source(text).unwrap().ids(), mask), &Uninterrupted).unwrap()
}

pub fn plain_text(text: &str, mask: &HeadMask) -> String {
    ZH_EN.model.tokenizer.decode(&translate_plainly(&ZH_EN, text, mask)).text
}

pub fn trace(setup: &Setup, text: &str, mask: &HeadMask) -> Trace {
    Trace::new(setup, setup.source(text).unwrap(), &translate_plainly(setup, text, mask), mask, &Uninterrupted).unwrap()
}

pub fn copy_of(folder: &str) -> tempfile::TempDir {
    let copy = tempfile::tempdir().unwrap();
    for file in std::fs::read_dir(in_repository(folder)).unwrap().map(Result::unwrap) {
        std::fs::write(copy.path().join(file.file_name()), std::fs::read(file.path()).unwrap()).unwrap();
    }
    copy
}

pub fn output_folder(path: &Path) -> OutputFolder {
    OutputFolder::open(path, InputFiles::default()).unwrap()
}

/// Each row by column name.
pub fn read_csv(path: &Path) -> Vec<std::collections::HashMap<String, String>> {
    csv::Reader::from_path(path).unwrap().deserialize().map(Result::unwrap).collect()
}

#[track_caller]
pub fn assert_near<T: Into<f64> + Copy, U: Into<f64> + Copy>(ours: &[T], theirs: &[U], tolerance: f64) {
    assert_eq!(ours.len(), theirs.len());
    for (index, (&ours, &theirs)) in ours.iter().zip(theirs).enumerate() {
        let (ours, theirs) = (ours.into(), theirs.into());
        assert!((ours - theirs).abs() < tolerance, "value {index} is {ours}, not {theirs}");
    }
}

/// What the features know, asked of the state in one step.
pub trait Shown {
    fn studied(&self) -> Option<&Arc<Studied>>;
    fn has_finished_probes(&self) -> bool;
    fn probe_figures(&self) -> Vec<Figure>;
}

impl Shown for State {
    fn studied(&self) -> Option<&Arc<Studied>> {
        self.feature::<Importance>().studied(self)
    }

    fn has_finished_probes(&self) -> bool {
        self.feature::<Probes>().shown(self).unwrap().is_finished
    }

    fn probe_figures(&self) -> Vec<Figure> {
        self.feature::<Probes>().shown(self).map(|shown| shown.figures()).unwrap_or_default()
    }
}
