//! The real window, driven by role and label.

use egui::{Key, Modifiers, Role, Theme};
use egui_kittest::kittest::Queryable;
use egui_kittest::{Harness, SnapshotOptions};
use headscope::internals::analysis::figures::MapsForm;
use headscope::internals::app::{Action, ModelSource, State};
use headscope::internals::engine::heads::HeadMask;
use headscope::internals::features::attention::Attention;
use headscope::internals::features::characters::{Characters, Pane, Separators, open_beside};
use headscope::internals::features::linguistics::ByCategory;
use headscope::internals::features::probes::Probes;
use headscope::internals::features::why::Effect;
use headscope::internals::features::why::Why;
use headscope::internals::gui::{App, SMALLEST_WINDOW};

use crate::support::*;

pub struct Window(pub Harness<'static, App>);

impl Window {
    pub fn open(theme: Theme, rows: usize) -> Self {
        Self::of_size(SMALLEST_WINDOW, theme, rows)
    }

    /// The size is in points, so 1280x720 at 150% is 853x480.
    pub fn of_size(size: egui::Vec2, theme: Theme, rows: usize) -> Self {
        let builder = Harness::builder().with_size(size).with_theme(theme);
        let mut window = Self(builder.build_eframe(|creation| {
            App::new(
                &creation.egui_ctx,
                offline_options(),
                &headscope::internals::features::registry().pages,
                opening_actions(rows),
            )
        }));
        window.settle();
        window
    }

    pub fn settle(&mut self) -> &State {
        for _ in 0..3 {
            self.0.step();
            self.0.state_mut().workspace().wait_until_idle();
        }
        self.0.run_steps(2);
        self.0.state_mut().workspace().state()
    }

    pub fn click(&mut self, label: &str) -> &State {
        self.0.get_by_label(label).click();
        self.settle()
    }

    fn press(&mut self, modifiers: Modifiers, key: Key) -> &State {
        self.0.key_press_modifiers(modifiers, key);
        self.settle()
    }

    /// Replaces what the field holds.
    pub fn type_in(&mut self, field: &str, text: &str) -> &State {
        let is_field = |node: &egui_kittest::Node<'_>| {
            matches!(
                egui_kittest::kittest::NodeT::accesskit_node(node).role(),
                Role::TextInput | Role::MultilineTextInput
            )
        };
        self.0.get_all_by_label(field).find(is_field).unwrap().focus();
        self.0.step();
        self.0.key_press_modifiers(Modifiers::COMMAND, Key::A);
        self.0.event(egui::Event::Text(text.to_owned()));
        self.settle()
    }

    /// Key by key, to whatever has the focus.
    fn type_blindly(&mut self, text: &str) -> &State {
        for character in text.chars().map(String::from) {
            Key::from_name(&character).into_iter().for_each(|key| self.0.key_press(key));
            self.0.event(egui::Event::Text(character));
            self.0.step();
        }
        self.settle()
    }

    fn line(&self, name: &str) -> String {
        let start = format!("{name}: ");
        let labels = self
            .0
            .query_all_by_label_contains(&start)
            .filter_map(|node| egui_kittest::kittest::NodeT::accesskit_node(&node).label());
        labels.filter_map(|label| Some(label.strip_prefix(&start)?.to_owned())).collect::<String>().replace("</s>", "")
    }

    /// The character Transformer, with the subword LSTM beside it.
    fn open_finnish(&mut self) {
        let [model, beside] = ["fi-en-char", "fi-en-bpe-d7"]
            .map(|name| ModelSource::named(in_repository(&format!("models/{name}")).to_str().unwrap()));
        [Action::OpenModel(model), open_beside(Some(beside))]
            .into_iter()
            .for_each(|action| self.0.state_mut().workspace().dispatch(action));
        self.settle();
    }

    /// The status bar is left out, since it shows a time.
    pub fn snapshot(&mut self, name: &str) {
        self.0.remove_cursor();
        self.settle();
        self.0.mask(egui::Rect::from_min_max(egui::pos2(0.0, SMALLEST_WINDOW.y - 32.0), SMALLEST_WINDOW.to_pos2()));
        self.0.snapshot_options(name, &SnapshotOptions::new().threshold(2.0).max_failed_pixels(400));
    }
}

fn unspaced(text: &str) -> String {
    text.replace(' ', "")
}

#[test]
fn a_click_on_a_head_changes_the_translation_and_undo_brings_it_back() {
    let mut window = Window::open(Theme::Light, 6);
    assert_eq!(
        window.line("Full model"),
        unspaced(fixture::<serde_json::Value>("zh-en")["cases"][0]["text"].as_str().unwrap())
    );
    assert_eq!(window.click("layer cross.5").mask.get().len(), 8);
    assert_eq!(
        window.line("Masked"),
        unspaced(fixture::<serde_json::Value>("zh-en")["cases"][10]["text"].as_str().unwrap())
    );
    assert_eq!(window.click("cross.5.3").mask.get().len(), 7);
    assert_eq!(window.click("column 0").mask.get().len(), 24);
    assert_eq!(window.click("Undo").mask.get().len(), 7);
    assert_eq!(window.click("Redo").mask.get().len(), 24);
    assert!(window.click("Clear").mask.get().is_empty());
    assert_eq!(window.line("Masked"), "");
}

#[test]
fn the_keyboard_pins_masks_and_undoes() {
    let mut window = Window::open(Theme::Dark, 6);
    window.press(Modifiers::NONE, Key::ArrowUp);
    assert_eq!(window.press(Modifiers::NONE, Key::ArrowRight).pinned, "cross.4.1".parse().ok());
    assert_eq!(window.press(Modifiers::NONE, Key::Space).mask.get(), &mask("cross.4.1"));
    assert_eq!(window.press(Modifiers::COMMAND, Key::Z).mask.get(), HeadMask::NONE);
    assert_eq!(window.press(Modifiers::COMMAND | Modifiers::SHIFT, Key::Z).mask.get(), &mask("cross.4.1"));
    assert_eq!(window.press(Modifiers::NONE, Key::PageDown).sentence.row, Some(1));
    window.click("More ways to mask");
    window.type_in("Mask", "dec.1.1; ENC.0.0");
    assert_eq!(window.press(Modifiers::NONE, Key::Enter).mask.get(), &mask("enc.0.0,dec.1.1"));
}

#[test]
fn typing_reaches_a_popups_field_replaces_an_offered_path_and_never_masks() {
    let mut window = Window::open(Theme::Light, 2);
    assert!(!window.type_blindly("red cat").mask.can_undo());
    window.press(Modifiers::NONE, Key::ArrowUp);
    assert_eq!(window.press(Modifiers::NONE, Key::Space).mask.get().len(), 1);
    assert_eq!(window.press(Modifiers::ALT, Key::R).mask.get().len(), 8);

    window.click("More ways to mask");
    window.type_blindly("red cat");
    let state = window.press(Modifiers::NONE, Key::Enter);
    assert_eq!(state.named_masks, [("red cat".to_owned(), state.mask.get().clone())]);
    window.press(Modifiers::NONE, Key::Escape);

    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("grid.csv");
    window.press(Modifiers::COMMAND, Key::E);
    window.0.event(egui::Event::Text(file.to_str().unwrap().to_owned()));
    window.settle();
    window.press(Modifiers::NONE, Key::Enter);
    assert_eq!(read_csv(&file).len(), 144);
}

#[test]
fn hovering_previews_a_head_and_a_right_click_pins_it() {
    let mut window = Window::open(Theme::Light, 6);
    window.0.get_by_label("enc.2.3").hover();
    window.settle();
    window.0.get_by_label("Picture: Encoder self-attention, layer 2, head 3").hover();
    window.settle();
    window.0.get_by_label("Picture: Cross-attention, layer 5, head 0");
    window.0.get_by_label("dec.1.4").click_secondary();
    let state = window.settle();
    assert!(state.mask.get().is_empty() && state.pinned == "dec.1.4".parse().ok());

    window.click("Heatmap");
    assert_eq!(window.click("All heads").feature::<Attention>().view.form, MapsForm::AllHeads);
    assert_eq!(window.click("Pin dec.2.6").pinned, "dec.2.6".parse().ok());
}

#[test]
fn typing_translates_and_a_word_recolours_the_grid() {
    let mut window = Window::open(Theme::Light, 6);
    assert!(window.click("Full model: letter").is_coloured_by(&Effect::Word));
    let state = window.settle();
    assert!(!state.feature::<Why>().alternatives(state).is_empty());
    assert!(window.type_in("Compare", "She sent it.").is_coloured_by(&Effect::Contrast));
    let source = demo(3).pairs.swap_remove(2).source;
    assert_eq!(window.type_in("Source", &source).sentence.reference, "");
    assert_eq!(window.line("Full model"), unspaced(&plain_text(&source, HeadMask::NONE)));
}

#[test]
fn files_open_by_typed_path_or_by_drop_and_a_figure_exports() {
    #[derive(Debug)]
    struct Dropped(std::path::PathBuf);
    impl egui::DroppedFile for Dropped {
        fn path(&self) -> &std::path::Path {
            &self.0
        }
        fn bytes(&self) -> Result<Vec<u8>, String> {
            std::fs::read(&self.0).map_err(|error| error.to_string())
        }
    }

    let (mut window, folder) = (Window::open(Theme::Light, 6), tempfile::tempdir().unwrap());
    let path = |name: &str| folder.path().join(name);
    std::fs::write(path("a.zh"), "你好\n").and_then(|()| std::fs::write(path("a.en"), "Hello\n")).unwrap();
    window.press(Modifiers::COMMAND, Key::O);
    window.type_in("Corpus file", path("none.tsv").to_str().unwrap());
    window.click("Open");
    window.0.get_by_label_contains("cannot read");
    assert_eq!(window.click("Dismiss").sentence.source, FIRST_SOURCE);

    window
        .0
        .input_mut()
        .dropped_files
        .extend(["a.en", "a.zh"].map(|name| std::sync::Arc::new(Dropped(path(name))) as _));
    let sentence = &window.settle().sentence;
    assert_eq!([&sentence.source, &sentence.reference], ["你好", "Hello"]);

    window.click("Export…");
    window.type_in("File to write", path("grid.csv").to_str().unwrap());
    window.click("Save");
    assert_eq!(read_csv(&path("grid.csv"))[143]["corpus"], "a.zh, row 1");
}

#[test]
fn a_sweep_colours_the_grid_and_a_cell_leads_to_its_sentences() {
    let mut window = Window::open(Theme::Light, 6);
    assert_eq!(window.click("Importance").colouring().name(), "Change in BLEU");
    window.click("Mask by rank");
    assert_eq!(window.click("most important").mask.get().len(), 5);
    window.0.get_by_label("cross.5.3").click_secondary();
    window.settle();
    assert_eq!(window.click(&format!("Changed row 1: {FIRST_SOURCE}")).mask.get(), &mask("cross.5.3"));
    assert_eq!(window.line("Masked"), unspaced(&plain_text(FIRST_SOURCE, &mask("cross.5.3"))));

    window.click("Importance");
    window.click("Pruning");
    // All three curves end in the bottom right corner, with every head masked.
    let corner = window.0.get_by_label("Chart: BLEU as heads are masked").rect().lerp_inside(egui::vec2(0.94, 0.963));
    window.0.hover_at(corner);
    window.settle();
    for pressed in [true, false] {
        window.0.event(egui::Event::PointerButton {
            pos: corner,
            button: egui::PointerButton::Primary,
            pressed,
            modifiers: Modifiers::NONE,
        });
    }
    assert_eq!(window.settle().mask.get().len(), 144);
}

#[test]
fn the_characters_tab_follows_the_mask_and_shows_two_models() {
    let mut window = Window::open(Theme::Light, 6);
    window.click("Characters");
    window.click("Separators");
    window.0.get_by_label_contains("no separators");

    window.open_finnish();
    let state = window.click("cross.5.0");
    assert_eq!(state.feature::<Characters>().tally(state, Pane::Open).unwrap().separator_shares().len(), 47);
    assert!(window.click("Heads").is_coloured_by(&Separators));
    window.0.get_by_label("Chart: Attention on separators against importance");
    window.click("One character");
    window.type_in("Character", "a\u{308}");
    window.0.get_all_by_label("Chart: The weights on “ä”").next().unwrap();
    window.0.get_all_by_label_contains("Example 1: ").next().unwrap().click();
    window.settle();
    assert_eq!(window.0.get_all_by_label_contains("Source characters: Hän▁kirjoitti").count(), 1);
    window.click("Options");
    window.click("Word-level attention");
    window.0.get_by_label_contains("now. Word-level attention is on in a model trained without it");
}

#[test]
fn the_linguistics_tab_leads_from_a_number_to_its_sentences() {
    let mut window = Window::open(Theme::Light, 8);
    window.click("Linguistics");
    window.0.get_by_label_contains("No annotator is bundled for English");
    window.click("Choose an annotator…");
    window.type_in("Annotator folder, file or address", in_repository("models/annotators/en").to_str().unwrap());
    window.click("Use");
    assert!(window.click("Curves").is_coloured_by(&ByCategory));
    window.0.get_by_label("Chart: Accuracy of nouns (N)");
    // Half of eight sentences is too few for a ranking that loses verbs.
    for label in ["Options", "Rank and score on the same sentences", "Options"] {
        window.click(label);
    }
    window.click("Analyse all heads");
    window.click("Losses");
    window.0.get_all_by_label_contains("verbs, 30 heads: ").next().unwrap().click();
    assert_eq!(window.settle().mask.get().len(), 30);
    window.0.get_by_label_contains("Lost verbs (V): ");
    window.0.get_all_by_label_contains("Loss in row").next().unwrap().click();
    window.settle();
    window.click("Trees");
    window.0.get_by_label("Picture: Syntax trees");
}

#[test]
fn the_probes_tab_trains_follows_the_mask_and_opens_the_words_behind_a_cell() {
    let mut window = Window::open(Theme::Light, 2);
    window.click("Probes");
    window.0.get_by_label_contains("No annotator is bundled for Chinese");
    window.open_finnish();
    window.click("Errors");
    window.click("enc.5.0");
    window.click("Words: corpus");
    let state = window.click("A small, model-written sample of Finnish word senses");
    assert_eq!(state.feature::<Probes>().shown(state).unwrap().sides[0].mask, mask("enc.5.0"));
    // A decoder's head changes no state, and so costs no training.
    window.0.get_by_label("cross.0.0").click();
    window.0.step();
    assert!(window.0.state_mut().workspace().state().has_finished_probes());
    window.settle();
    window.0.get_all_by_label_contains("right taken for").next().unwrap().click();
    window.settle();
    window.0.get_all_by_label_contains("? ").next().unwrap().click();
    assert_eq!(window.settle().tab, headscope::internals::features::translate::TAB);
}

#[test]
fn pasted_columns_can_be_swapped_and_masks_and_the_workspace_saved() {
    let (mut window, folder) = (Window::open(Theme::Light, 6), tempfile::tempdir().unwrap());
    window.click("Corpus: demo (6)");
    window.click("Paste text…");
    window.type_in("Pasted text", "Привет\t你好");
    window.click("Open");
    window.0.get_by_label_contains("of the source tokens are unknown. Is this").click();
    window.settle();
    assert_eq!(window.click("Swap source and reference").sentence.source, "你好");

    window.click("enc.0.0");
    window.click("More ways to mask");
    window.type_in("Name of the mask", "first");
    assert_eq!(window.click("Keep").named_masks, [("first".to_owned(), mask("enc.0.0"))]);
    window.press(Modifiers::NONE, Key::Escape);
    window.press(Modifiers::COMMAND, Key::S);
    window.type_in("Workspace file", folder.path().join("study").to_str().unwrap());
    window.click("Save");
    assert!(folder.path().join("study.headscope").exists());
}

#[test]
#[ignore = "needs a graphics driver"]
fn the_main_views_look_as_they_did() {
    let mut window = Window::open(Theme::Light, 12);
    window.click("cross.5.3");
    window.snapshot("translate");
    window.0.ctx.set_theme(Theme::Dark);
    for label in ["Heatmap", "Layer", "Masked: letter"] {
        window.click(label);
    }
    window.snapshot("attention");
    window.click("Explain");
    window.snapshot("explain");
    for label in ["Importance", "Layers"] {
        window.click(label);
    }
    window.snapshot("importance");
    window.open_finnish();
    window.click("Characters");
    window.snapshot("characters");
}
