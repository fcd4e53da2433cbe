//! A language model's tokenizer and prompt, against transformers, and the prompt's way into everything that is kept.

use std::collections::BTreeMap;
use std::path::Path;

use headscope::internals::analysis::command_line::CommandLine;
use headscope::internals::analysis::figures::provenance;
use headscope::internals::app::{Action, Export, ModelSource, PromptChoice, Workspace};
use headscope::internals::common::control::Uninterrupted;
use headscope::internals::common::language::{self, Languages};
use headscope::internals::data::corpus::CorpusSource;
use headscope::internals::engine::checkpoint::Checkpoint;
use headscope::internals::engine::decode::{Prompt, Setup, ToTranslate, Translator};
use headscope::internals::engine::heads::HeadMask;
use headscope::internals::engine::kernels::Backend;
use headscope::internals::engine::text::{Role, TokenId, Tokenized};
use headscope::internals::plot::Paper;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::support::*;
use crate::workspace::settle;

#[derive(Deserialize)]
struct Expected {
    given: String,
    variants: Vec<Variant>,
}

#[derive(Deserialize)]
struct Variant {
    family: String,
    /// For each file, the fields that are replaced.
    changes: BTreeMap<String, Map<String, Value>>,
    prompts: Vec<PromptCase>,
    outputs: Vec<OutputCase>,
}

#[derive(Deserialize)]
struct PromptCase {
    source: String,
    shots: Vec<[String; 2]>,
    chat: bool,
    text: String,
    ids: Vec<TokenId>,
    cap: usize,
    given_ids: Vec<TokenId>,
}

#[derive(Deserialize)]
struct OutputCase {
    ids: Vec<TokenId>,
    text: String,
    has_ended: bool,
}

fn folder_of(family: &str) -> String {
    format!("tests/fixtures/tiny-{family}")
}

fn tiny(family: &str) -> Setup {
    open(&in_repository(&folder_of(family)), Backend::Tuned)
}

fn replace_fields(file: &Path, fields: &Map<String, Value>) {
    let mut all: Map<String, Value> = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    all.extend(fields.clone());
    std::fs::write(file, Value::from(all).to_string()).unwrap();
}

fn prompt_text(setup: &Setup, source: &str) -> String {
    setup.prompter.as_ref().unwrap().text(source)
}

fn shown_words(sentence: &Tokenized) -> Vec<String> {
    let words = sentence.shown_words();
    assert!(words.iter().all(|word| sentence.text[word.span.clone()] == word.label), "{words:?}");
    words.into_iter().map(|word| word.label).collect()
}

#[test]
fn every_class_of_tokenizer_gives_the_references_prompts_caps_and_endings() {
    let Expected { given, variants } = fixture("prompts");
    for Variant { family, changes, prompts, outputs } in variants {
        let folder = copy_of(&folder_of(&family));
        for (file, fields) in &changes {
            replace_fields(&folder.path().join(format!("{file}.json")), fields);
        }
        let plain = open(folder.path(), Backend::Tuned);
        let endless = [plain.model.tokenizer.target_id("a").unwrap(); 512];
        for case in prompts {
            let name = format!("{family} {changes:?} {:?}", case.text);
            let setup =
                plain.with_prompt(Prompt { shots: case.shots, is_chat: case.chat, ..Prompt::default() }).unwrap();
            assert_eq!(prompt_text(&setup, &case.source), case.text, "{name}");
            assert_eq!(setup.source(&case.source).unwrap().ids(), case.ids, "{name}");
            assert_eq!(setup.target(&case.source, &given).unwrap().ids(), case.given_ids, "{name}");
            let request = ToTranslate::new(&case.ids, HeadMask::NONE).with_draft(&endless).starting_with(&endless);
            assert_eq!(setup.translate_one(request, &Uninterrupted).unwrap().len(), case.cap, "{name}");
        }
        for OutputCase { ids, text, has_ended } in outputs {
            let decoded = plain.model.tokenizer.decode(&ids);
            assert_eq!(decoded.text, text, "{family} {ids:?}");
            assert_eq!(plain.model.is_capped(&ids), !has_ended, "{family} {ids:?}");
            assert!((1..ids.len()).all(|length| plain.model.is_capped(&ids[..length])), "{family} {ids:?}");
            assert_eq!(decoded.words().iter().map(|word| word.tokens.len()).sum::<usize>(), ids.len());
        }
    }
}

#[test]
fn only_the_sentence_has_spans_and_a_split_character_stays_in_its_word() {
    const SENTENCE: &str = "Äpfel für 3 €.";
    const WORDS: [&str; 5] = ["Äpfel", "für", "3", "€", "."];
    for (family, is_chat) in [("llama", false), ("mistral", false), ("qwen3", true), ("gemma2", true)] {
        let shots = vec![["Ja".to_owned(), "Yes".to_owned()]];
        let setup = tiny(family).with_prompt(Prompt { shots, is_chat, ..Prompt::default() }).unwrap();
        let source = setup.source(SENTENCE).unwrap();
        assert_eq!(shown_words(&source), WORDS, "{family}");
        assert!(source.tokens.iter().all(|token| token.span.is_empty() != (token.role == Role::Text)), "{source:?}");
        let shots = source.tokens.iter().filter(|token| token.role == Role::Shot).map(|token| token.piece.as_str());
        assert_eq!(String::from_iter(shots).trim_start_matches('▁'), r"German:▁Ja\nEnglish:▁Yes\n\n", "{family}");

        let target = setup.target("Ja", SENTENCE).unwrap();
        for sentence in [&target, &setup.model.tokenizer.decode(&target.ids())] {
            assert_eq!(sentence.text, SENTENCE, "{family}");
            assert_eq!(shown_words(sentence), WORDS, "{family}");
        }
    }
}

#[test]
fn the_users_wording_replaces_the_instruction_and_only_it_is_filled_in() {
    let worded = |family: &str, wording: &str, shots: &[[&str; 2]], is_chat| {
        let shots = shots.iter().map(|shot| shot.map(str::to_owned)).collect();
        tiny(family).with_prompt(Prompt {
            wording: Prompt::wording_from_typed(wording),
            shots,
            is_chat,
            ..Prompt::default()
        })
    };
    let setup = worded("llama", r"{x} {source}\n{target_lang}=", &[["{source_lang}", "{source}"]], false).unwrap();
    assert_eq!(
        prompt_text(&setup, "{target_lang}"),
        "{x} {source_lang}\nEnglish= {source}\n\n{x} {target_lang}\nEnglish="
    );

    // Gemma's template trims the message, and Mistral's does not.
    let [gemma, mistral] = ["gemma3", "mistral"].map(|family| worded(family, "{source}", &[], true).unwrap());
    assert_eq!(prompt_text(&gemma, " Ja "), "<bos><start_of_turn>user\nJa<end_of_turn>\n<start_of_turn>model\n");
    assert_eq!(shown_words(&gemma.source(" Ja ").unwrap()), ["Ja"]);
    assert_eq!(prompt_text(&mistral, " Ja "), "<s>[INST]  Ja  [/INST]");

    for wording in ["Translate:", "{source} {source}"] {
        assert!(worded("llama", wording, &[], false).err().unwrap().to_string().contains("{source}"));
    }
}

#[test]
fn languages_are_called_as_english_usually_calls_them() {
    let codes = ["de", "fin_Latn", "el", "sw", "zh", "zh-TW", "cmn", "pt-BR", "ceb", "Austrian German"];
    let names = "German,Finnish,Greek,Swahili,Chinese,Traditional Chinese,Chinese,Portuguese,Cebuano,Austrian German";
    assert_eq!(codes.map(|code| language::english_name(code).unwrap()).join(","), names);
    assert_eq!(language::english_name("xx"), None);
}

#[test]
fn a_model_without_its_tokenizers_file_or_a_chat_template_is_refused() {
    let folder = copy_of(&folder_of("mistral"));
    std::fs::remove_file(folder.path().join("chat_template.jinja")).unwrap();
    let chat = open(folder.path(), Backend::Tuned).with_prompt(Prompt { is_chat: true, ..Prompt::default() });
    assert!(chat.err().unwrap().to_string().contains("no chat template"));
    std::fs::remove_file(folder.path().join("tokenizer.json")).unwrap();
    let error = Translator::open_on(&Checkpoint::folder(folder.path()), Backend::Tuned).err().unwrap();
    assert!(format!("{error:#}").contains("tokenizer.json is missing"));
}

#[test]
fn a_workspace_a_figure_and_a_command_keep_the_prompt() {
    let folder = tempfile::tempdir().unwrap();
    let (shots, saved) = (folder.path().join("shots.tsv"), folder.path().join("study.headscope"));
    std::fs::write(&shots, "en\tde\tfi\nGood morning.\tGuten Morgen.\tHuomenta.\n").unwrap();
    let command = |setup: &Setup| CommandLine::new("translate", Some(setup), HeadMask::NONE).line(Paper::default());
    let model = ModelSource::named(in_repository(&folder_of("qwen2")).to_str().unwrap());
    let mut workspace = Workspace::new(offline_options(), || {});
    let corpus = CorpusSource { limit: Some(1), ..CorpusSource::default() };
    settle(&mut workspace, [Action::OpenModel(model), Action::OpenCorpus(corpus)]);

    let wording = Some("{source}\n=".to_owned());
    let choice = PromptChoice { wording, shots_file: Some(shots), is_chat: true, ..PromptChoice::default() };
    let finnish = Languages { source: Some("fi".to_owned()), target: None };
    let state = settle(&mut workspace, [Action::SetPrompt(choice), Action::SetLanguages(finnish)]);
    let setup = state.setup().unwrap().clone();
    assert_eq!(setup.prompt().unwrap().shots, [["Huomenta.", "Good morning."]]);
    assert_eq!(state.corpus.as_ref().unwrap().languages, setup.languages());
    let told = provenance::of_setup(&setup, "demo", HeadMask::NONE);
    assert!(
        told.get("decoding")
            .starts_with(r#"greedy, Finnish to English, prompt "{source}\n=", chat template, 1 shot (hash "#)
    );
    assert_eq!(told.get("shots"), r#"[["Huomenta.","Good morning."]]"#);
    assert!(told.table_fields().iter().all(|(_, value)| !value.contains("Huomenta")));
    let words = shlex::split(&command(&setup).unwrap()).unwrap().join(" ");
    assert!(words.contains(r"--source-lang fi --target-lang en --prompt {source}\n= --shots "), "{words}");
    assert!(words.contains("shots.tsv --chat"), "{words}");

    let snapshot = Box::new(state.snapshot());
    settle(&mut workspace, [Action::Export(Export::Workspace(snapshot, saved.clone()))]);
    let mut other = Workspace::new(offline_options(), || {});
    let reopened = settle(&mut other, [Action::OpenWorkspace(saved)]).setup().unwrap();
    assert_eq!(reopened.decoding(), setup.decoding());
    assert!(command(reopened).unwrap_err().contains("shots"));
    assert!(!serde_json::to_string(&ZH_EN.decoding()).unwrap().contains("prompt"));
}

#[cfg(feature = "bundled")]
#[test]
fn commands_take_the_languages_from_flags_or_the_corpus_and_refuse_flags_that_do_not_apply() {
    let folder = copy_of(&folder_of("llama"));
    std::fs::write(folder.path().join("test.tsv"), "fi\tfr\nHuomenta.\tBonjour.\n").unwrap();
    std::fs::write(folder.path().join("alone.txt"), "Huomenta.\n").unwrap();
    std::fs::write(folder.path().join("many.tsv"), "Guten Morgen.\tGood morning.\n".repeat(200)).unwrap();
    let run = |flags: &str| crate::commands::run_in(folder.path(), &format!("tokenize {flags}"), "");
    let line: Value = serde_json::from_str(&run("--model . --corpus test.tsv").unwrap()).unwrap();
    let pieces = line["source"]["tokens"].as_array().unwrap().iter().map(|piece| piece.as_str().unwrap());
    assert_eq!(String::from_iter(pieces), r"<|begin_of_text|>Finnish:▁Huomenta.\nFrench:");

    for (flags, cause) in [
        ("--model .", "--source-lang and --target-lang"),
        ("--model . --corpus test.tsv --prefix a", "--prefix does not apply"),
        ("--model . --corpus test.tsv --word-level", "--word-level does not apply"),
        ("--model . --corpus test.tsv --shots alone.txt", "a shot needs a translation"),
        ("--model . --source-lang de --target-lang en --shots many.tsv", "leaves no room"),
        ("--chat", "--chat is for language models"),
        ("--shots test.tsv", "--shots is for language models"),
        ("--prompt {source}", "--prompt is for language models"),
    ] {
        let message = run(flags).unwrap_err();
        assert!(message.contains(cause), "{flags}: {message}");
    }
}

#[test]
fn a_sentencepiece_file_alone_gives_transformers_ids() {
    #[derive(Deserialize)]
    struct Case {
        settings: Value,
        ids: BTreeMap<String, Vec<TokenId>>,
    }
    let folder = copy_of("tests/fixtures/tiny-llama");
    let path = |name: &str| folder.path().join(name);
    std::fs::remove_file(path("tokenizer.json")).unwrap();
    std::fs::copy(in_repository("tests/fixtures/sentencepiece-llama/tokenizer.model"), path("tokenizer.model"))
        .unwrap();
    for Case { settings, ids } in fixture::<Vec<Case>>("sentencepiece-llama/expected") {
        std::fs::write(path("tokenizer_config.json"), settings.to_string()).unwrap();
        let setup = open(folder.path(), Backend::Tuned).with_prompt(Prompt::default()).unwrap();
        for (source, expected) in ids {
            assert_eq!(setup.source(&source).unwrap().ids(), expected, "{settings} {source}");
        }
    }
}

#[test]
fn a_long_prompt_leaves_the_output_its_whole_cap() {
    let plain = open(&in_repository("tests/fixtures/tiny-llama"), Backend::Tuned);
    let endless = [plain.model.tokenizer.target_id("a").unwrap(); 512];
    let cap_after = |padding: usize| {
        let wording = format!("{}\n{{source}}\n", "7 ".repeat(padding));
        let setup = plain.with_prompt(Prompt { wording, ..Prompt::default() }).unwrap();
        let prompt = setup.source("Guten Morgen, wie geht es dir?").unwrap().ids();
        let request = ToTranslate::new(&prompt, HeadMask::NONE).with_draft(&endless).starting_with(&endless);
        (prompt.len(), setup.translate_one(request, &Uninterrupted).unwrap().len())
    };
    let (_, cap) = cap_after(1);
    let (long_prompt, long_cap) = cap_after(490);
    assert!(long_prompt + cap > 1025, "a prompt of {long_prompt} tokens is too short to tell");
    assert_eq!(long_cap, cap);
}

#[cfg(feature = "gui")]
#[test]
fn the_window_shows_the_prompt_and_applies_an_edit() {
    use egui_kittest::kittest::Queryable;

    let mut window = crate::window::Window::open(egui::Theme::Light, 1);
    let model = ModelSource::named(in_repository(&folder_of("mistral")).to_str().unwrap());
    window.0.state_mut().workspace().dispatch(Action::OpenModel(model));
    let source = window.settle().sentence.source.clone();
    window.0.get_by_label("From German");
    window.0.get_by_label("To English");
    window.click("Prompt…");
    window.0.get_by_label(&format!("German: {source}\nEnglish:"));
    window.type_in("Wording", "In {target_lang}: {source}");
    window.click("Use the model's chat template");
    let expected = format!("<s>[INST] In English: {source} [/INST]");
    window.0.get_by_label(&expected);
    assert_eq!(prompt_text(window.click("Apply").setup().unwrap(), &source), expected);
}
