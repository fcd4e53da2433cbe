//! Every result of the window, made again by the command that the window gives for it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use headscope::internals::analysis::attention::Reading;
use headscope::internals::analysis::figures::{GridOptions, MapsForm};
use headscope::internals::analysis::store::Store;
use headscope::internals::app::*;
use headscope::internals::data::annotate::AnnotatorChoice;
use headscope::internals::data::corpus::CorpusSource;
use headscope::internals::engine::heads::Ablation;
use headscope::internals::features::attention::view_attention;
use headscope::internals::features::attention::{AttentionView, Side};
use headscope::internals::features::characters::{
    self, CharacterView, Choices, Group, Place, Reach, Separators, open_beside, view_characters,
};
use headscope::internals::features::explain::{self, ExplainPage, view_explain};
use headscope::internals::features::importance::{ByColumn, Study, start};
use headscope::internals::features::importance::{Column, Pass};
use headscope::internals::features::linguistics::figures::LossMeasure;
use headscope::internals::features::linguistics::{ByCategory, CategoryView, choose_annotator, view_categories};
use headscope::internals::features::pairs::{self, PairsPage, open_set, pick_pair, view_pairs};
use headscope::internals::features::probes::{
    self, Comparison, Pooling, ProbeSource, ProbeView, set_started, view_probes,
};
use headscope::internals::features::two_models::{ComparisonPage, show_comparison};
use headscope::internals::features::why::pick_word;
use headscope::internals::features::{importance, linguistics, translate, why};
use headscope::internals::plot::Paper;
use headscope::internals::plot::export::save;

use crate::budget::write_corpus;
use crate::commands::{command, run_in};
use crate::explain_tab::{show_depth_scores, show_page};
use crate::support::*;
use crate::workspace::{masking, settle};

struct Bench(Workspace, tempfile::TempDir);

impl Bench {
    /// The commands share the window's store, where any other setting would find nothing.
    fn new(model: &str, rows: usize) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let store = Store { folder: Some(folder.path().join("cache")) };
        let mut workspace = Workspace::new(Options { store, ..offline_options() }, || {});
        let model = ModelSource::named(in_repository(model).to_str().unwrap());
        let corpus = CorpusSource { limit: Some(rows), ..CorpusSource::default() };
        settle(&mut workspace, [Action::OpenModel(model), Action::OpenCorpus(corpus)]);
        Self(workspace, folder)
    }

    #[track_caller]
    fn reproduces(&mut self, actions: impl IntoIterator<Item = Action>, among_them: &[&str]) {
        let (found, folder) = (settle(&mut self.0, actions).exportable(), self.1.path());
        let names: Vec<_> = found.iter().map(|found| found.figure.name.as_str()).collect();
        assert!(among_them.iter().all(|name| names.iter().any(|found| found.starts_with(name))), "{names:?}");
        let mut last = String::new();
        for Exportable { figure, command: wanted } in &found {
            let line = wanted.line(Paper::default()).unwrap();
            if line != std::mem::replace(&mut last, line.clone()) {
                let _ = std::fs::remove_dir_all(folder.join("figures"));
                let output = command(folder, "").args(&shlex::split(&line).unwrap()[1..]).output().unwrap();
                assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
            }
            save(figure, Paper::default(), &folder.join("window.csv")).unwrap();
            let made = ["figures", "figures/row-1"].map(|place| folder.join(format!("{place}/{}.csv", figure.name)));
            let made = made.iter().find(|file| file.exists()).unwrap_or_else(|| panic!("{line}: no {}", figure.name));
            assert_eq!(numbers(made), numbers(&folder.join("window.csv")), "{line}: {}", figure.name);
        }
    }
}

/// A command is given a sentence as text, not as a row, and trains the control task for every probe.
fn numbers(file: &Path) -> Vec<HashMap<String, String>> {
    let mut rows = read_csv(file);
    rows.iter_mut().for_each(|row| row.retain(|column, _| column != "corpus" && column != "control"));
    rows
}

#[test]
fn a_sentences_figures() {
    let mut bench = Bench::new("models/zh-en", 2);
    let reading = Reading { by_word: true, is_norm_weighted: true, hides_special: true, ..Reading::default() };
    let settings = [
        Action::EditSource("-\"她\"的猫和他的猫 $HOME".to_owned()),
        Action::SetBeam(2, 0.5),
        masking("enc.0.3,cross.5.1"),
        Action::ShowTab(translate::TAB),
        Action::Pin("dec.2.5".parse().unwrap()),
        view_attention(AttentionView { form: MapsForm::Lines, side: Side::Difference, reading }),
        Action::SetGridOptions(GridOptions {
            prints_values: true,
            numbers_rows: true,
            limit: Some(0.5),
            is_wide: true,
        }),
        why::compare(None, "It's a cat.".to_owned()),
    ];
    bench.reproduces(settings, &["lines", "translation", "contrast"]);
    bench.reproduces([why::compare(Some("A cat.".to_owned()), "A dog.".to_owned())], &["contrast"]);
    let again =
        [Action::EditSource("我想我爱你。".to_owned()), Action::ShowTab(translate::TAB), Action::SetBeam(1, 1.0)];
    let words = &settle(&mut bench.0, again).answer().unwrap().words;
    let second = words.iter().filter(|word| word.label == "I").nth(1).cloned();
    assert!(second.is_some());
    bench.reproduces([pick_word(second)], &["effects"]);
}

#[test]
fn a_sentences_figures_under_means_and_scales() {
    let mut bench = Bench::new("models/zh-en", 3);
    let edits = [Action::SetAblation(Ablation::Mean), masking("cross.5.3,dec.0.1=0,enc.1.1=-0.5")];
    bench.reproduces(edits, &["effects", "translation"]);
    bench.reproduces([why::compare(None, "It's a cat.".to_owned())], &["contrast"]);
    bench.reproduces([Action::SetAblation(Ablation::Zero)], &["contrast"]);
}

#[test]
fn the_explanations_of_a_sentence_and_bleu_by_depth() {
    let mut bench = Bench::new("models/zh-en", 2);
    settle(&mut bench.0, [Action::ShowTab(explain::TAB), masking("enc.1.1=0.5,cross.5.3=mean,dec.0.1")]);
    for page in [ExplainPage::Confidence, ExplainPage::Layers, ExplainPage::EncoderDepth] {
        settle(&mut bench.0, [show_page(page)]);
    }
    let all = ["sources", "source-shares", "confidence", "lens", "depth-translations", "depth-bleu"];
    bench.reproduces([show_depth_scores()], &all);
    let by_token = explain::Choices { by_token: true, ..explain::Choices::default() };
    bench.reproduces([view_explain(by_token), Action::SetBeam(2, 1.0)], &["sources"]);
}

#[test]
fn the_explanations_of_an_lstm_and_of_a_language_model() {
    for (model, page, name) in [
        ("models/fi-en-bpe-d7", ExplainPage::Confidence, "confidence"),
        ("tests/fixtures/tiny-llama", ExplainPage::Layers, "lens"),
    ] {
        Bench::new(model, 1).reproduces([Action::ShowTab(explain::TAB), show_page(page)], &["sources", name]);
    }
}

#[test]
fn importance_and_linguistics_and_all_of_them_in_a_folder() {
    let mut bench = Bench::new("models/zh-en", 4);
    let tasks = [
        Study::Pass(Pass::Translations),
        Study::Pass(Pass::Gradient),
        Study::Curves { same_split: false },
        Study::Search { budget: 0.0 },
    ];
    let actions = tasks.map(|task| start(task, None)).into_iter();
    let view = [Action::ShowTab(importance::TAB), Action::colour_by(ByColumn(Column::Chrf))];
    bench.reproduces(actions.chain(view), &["curves", "budget", "layers", "heads-chrf", "gradient"]);
    let actions = [
        Action::ShowTab(linguistics::TAB),
        choose_annotator(AnnotatorChoice::Paths(vec![in_repository("models/annotators/en")])),
        view_categories(CategoryView { category: "pos:PRP".parse().unwrap(), loss: LossMeasure::Relative }),
        start(Study::CategoryCurves { same_split: false }, None),
        Action::colour_by(ByCategory),
        masking("cross.5.3"),
    ];
    bench.reproduces(actions, &["heads-pos-PRP", "accuracy-pos-PRP", "loss-pos-relative", "correlation-pos-PRP"]);

    let folder = bench.1.path().join("all");
    let typed = [Action::EditReference("<script>".to_owned()), why::compare(None, "<script>".to_owned())];
    settle(&mut bench.0, typed);
    assert_eq!(settle(&mut bench.0, [Action::ExportAll(Paper::default(), folder.clone())]).tab, linguistics::TAB);
    let index = std::fs::read_to_string(folder.join("index.html")).unwrap();
    let mut linked: Vec<_> =
        index.split("href=\"").skip(1).map(|rest| folder.join(rest.split('"').next().unwrap())).collect();
    let mut written: Vec<PathBuf> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    linked.extend(["index.html", ".headscope-manifest"].map(|name| folder.join(name)));
    [&mut linked, &mut written].into_iter().for_each(|paths| paths.sort());
    assert_eq!(linked, written);
    assert!(["curves.pdf", "accuracy-pos-PRP.svg", "translation.png"].iter().all(|name| folder.join(name).exists()));
    assert!(!index.contains("<script") && !index.contains(env!("CARGO_MANIFEST_DIR")));
}

#[test]
fn results_that_prune_wrote_keep_its_flags_once_their_corpus_is_open() {
    let mut bench = Bench::new("models/zh-en", 1);
    let folder = bench.1.path().to_owned();
    let pairs = demo(6).pairs;
    write_corpus(&folder, "rank", &pairs[..2]);
    write_corpus(&folder, "score", &pairs[2..]);
    // Each run replaces what the folder has of its own kind, and leaves the other kind with its flags.
    for flags in ["--same-split --counts 2", "--rank-corpus rank.tsv --counts 3,7", "--rank-corpus rank.tsv --budget 1"]
    {
        run_in(&folder, &format!("prune --corpus score.tsv --tokenize char --out out {flags}"), "").unwrap();
    }
    assert!(
        curves_command(&mut bench.0, Action::OpenResults(folder.join("out"), None)).unwrap_err().contains("its file")
    );
    let corpus = CorpusSource::files(&[folder.join("score.tsv")]);
    let line = curves_command(&mut bench.0, Action::OpenCorpus(corpus.clone())).unwrap();
    assert!(line.replace('\'', "").contains("--tokenize char --rank-corpus rank.tsv --counts 0,3,7"), "{line}");
    bench.reproduces([], &["curves", "budget"]);

    // That limit would cut the corpus that ranks, too.
    let limited = Action::OpenCorpus(CorpusSource { limit: Some(4), ..corpus });
    assert!(curves_command(&mut bench.0, limited).unwrap_err().contains("the limit"));
}

#[test]
fn older_curves_have_a_command_only_if_their_caption_tells_what_ranked_them() {
    let mut bench = Bench::new("models/zh-en", 2);
    let own = std::fs::read_to_string(in_repository("tests/fixtures/format-1.headscope.json")).unwrap();
    let other = own.replace("and scored on the other 1", "of rank.tsv and scored on 2");
    let file = bench.1.path().join("old.headscope.json");
    let [own, other] = [own, other].map(|text| {
        std::fs::write(&file, text).unwrap();
        settle(&mut bench.0, [Action::OpenResults(file.clone(), None)]);
        curves_command(&mut bench.0, Action::OpenCorpus(CorpusSource { limit: Some(2), ..CorpusSource::default() }))
    });
    assert!(own.unwrap().replace('\'', "").contains("--limit 2 --counts 0,5,144"));
    assert!(other.unwrap_err().contains("which corpus ranked"));
}

fn curves_command(workspace: &mut Workspace, action: Action) -> Result<String, &'static str> {
    let found = settle(workspace, [action]).exportable();
    found.iter().find(|found| found.figure.name == "curves").unwrap().command.line(Paper::default())
}

#[test]
fn characters_and_probes() {
    let mut bench = Bench::new("models/fi-en-char", 3);
    let choices = Choices { is_norm_weighted: true, short_only: false };
    let actions = [
        Action::ShowTab(characters::TAB),
        Action::SetWordLevel(true),
        masking("enc.5.0,cross.5.1"),
        open_beside(Some(ModelSource::named(in_repository("models/fi-en-bpe-d7").to_str().unwrap()))),
        view_characters(CharacterView { reach: Reach::Layer, choices, group: Some(Group::Place(Place::Last)) }),
        Action::colour_by(Separators),
    ];
    bench.reproduces(actions, &["character-attention-both", "weight-distribution", "heads-separators"]);
    let view = |comparison| ProbeView {
        source: ProbeSource::SampleSenses,
        task: Some("sense-in-domain".to_owned()),
        pooling: Some(Pooling::First),
        layer: Some(2),
        comparison,
        ..ProbeView::default()
    };
    let start = [Action::ShowTab(probes::TAB), view_probes(view(Comparison::Errors)), set_started(true)];
    bench.reproduces(start, &["confusion"]);
    bench.reproduces([view_probes(view(Comparison::Positions))], &["by-position"]);
    // A click on a point of that chart opens its errors.
    let one_letter = ProbeView { pooling: Some(Pooling::At(-2)), separator: Some(false), ..view(Comparison::Errors) };
    bench.reproduces([view_probes(one_letter)], &["confusion"]);
}

#[test]
fn a_model_of_another_language_beside_and_importance_under_a_mask() {
    let mut bench = Bench::new("models/fi-en-char", 2);
    let choices = Choices { is_norm_weighted: false, short_only: true };
    let actions = [
        Action::ShowTab(characters::TAB),
        start(Study::Pass(Pass::Translations), None),
        masking("enc.0.0,cross.5.1"),
        Action::EditSource("Tämä lause on hyvin pitkä. ".repeat(3)),
        open_beside(Some(ModelSource::named(in_repository("models/zh-en").to_str().unwrap()))),
    ];
    bench.reproduces(actions, &["character-attention", "separators-against-ablation"]);
    bench
        .reproduces([view_characters(CharacterView { choices, ..CharacterView::default() })], &["character-attention"]);
}

#[test]
fn two_models_under_zeroing_and_means() {
    let mut bench = Bench::new("models/fi-en-char-d4", 3);
    let actions = [
        open_beside(Some(ModelSource::named(in_repository("models/fi-en-bpe-d7").to_str().unwrap()))),
        Action::SetBeam(2, 0.5),
        masking("cross.0.0=0.5"),
        show_comparison(ComparisonPage::Heads),
    ];
    let all = ["compare-scores", "compare-sentences", "compare-translation", "compare-heads"];
    bench.reproduces(actions, &all);
    bench.reproduces([Action::SetAblation(Ablation::Mean)], &all);
}

#[test]
fn pasted_text_has_no_command_and_says_so() {
    let mut bench = Bench::new("models/zh-en", 1);
    let pasted = CorpusSource { pasted: Some("你好\tHello".into()), ..CorpusSource::default() };
    settle(&mut bench.0, [Action::OpenCorpus(pasted)]);
    let found = settle(&mut bench.0, [start(Study::Pass(Pass::Translations), None)]).exportable();
    assert!(found[0].command.line(Paper::default()).unwrap_err().contains("pasted text"));
}

#[test]
fn pairs_under_zeroing_means_and_patching() {
    let mut bench = Bench::new("models/zh-en", 2);
    let show = |page, is_patching| view_pairs(pairs::Choices { page, is_patching, ..pairs::Choices::default() });
    let start = [
        open_set(CorpusSource { limit: Some(8), ..CorpusSource::default() }),
        masking("cross.5.3=0.5"),
        show(PairsPage::Fewest, false),
        Action::ShowTab(pairs::TAB),
    ];
    bench.reproduces(start, &["contrast-categories", "contrast-rows", "contrast-margin", "contrast-fewest"]);
    let means = [show(PairsPage::Heads, false), Action::SetAblation(Ablation::Mean), masking("cross.5.2=mean")];
    bench.reproduces(means, &["contrast-rows", "contrast-heads"]);
    let patching = [Action::Pin("cross.5.3".parse().unwrap()), show(PairsPage::Positions, true)];
    bench.reproduces(patching, &["contrast-recovered", "contrast-positions", "contrast-words"]);
    bench.reproduces([pick_pair(Some(2))], &["contrast-positions"]);
}
