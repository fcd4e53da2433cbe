//! Text of any script, in pictures and in LaTeX.

use std::process::Command;

use headscope::internals::analysis::figures::provenance;
use headscope::internals::engine::heads::HeadMask;
use headscope::internals::engine::text::Word;
use headscope::internals::features::attention::figures::Diff;
use headscope::internals::plot::export::{Page, save};
use headscope::internals::plot::{Cell, Field, Figure, Paper, Picture, Style, Table, Width};

use crate::support::*;

const BARE: Paper = Paper { width: Width::Natural, is_bare: true };

fn figure(picture: impl Picture) -> Figure {
    let provenance = provenance::of_setup(&ZH_EN, "语料 100%", HeadMask::NONE);
    Figure::new("text", "Text", "", provenance, picture)
}

fn sentence(source: &str, full: Vec<Word>) -> Figure {
    figure(Diff { source: source.to_owned(), reference: String::new(), titles: Diff::OF_MASK, full, masked: None })
}

fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(output.status.success(), "{text}");
    text
}

/// HarfBuzz's width of `word` in each installed font that has it, in units of the font's size.
fn harfbuzz_widths(word: &str) -> Vec<f32> {
    let codes = Vec::from_iter(word.chars().map(|character| format!("{:x}", u32::from(character)))).join(" ");
    let files = output_of(Command::new("fc-list").args(["-f", "%{file}\n", &format!(":charset={codes}")]));
    let width = |file| {
        let shaped = output_of(Command::new("hb-shape").args(["--font-size=10000", "-O", "json", file, word]));
        let glyphs: Vec<serde_json::Value> = serde_json::from_str(&shaped).unwrap();
        glyphs.iter().map(|glyph| glyph["ax"].as_f64().unwrap() as f32 / 10_000.0).sum()
    };
    files.lines().map(width).collect()
}

#[test]
#[ignore = "needs hb-shape, and fonts for Devanagari, Arabic and Thai"]
fn words_are_measured_and_drawn_as_wide_as_harfbuzz_shapes_them() {
    for word in ["किताब", "हिन्दी", "पुस्तकालय", "السلام", "น้ำใจ"]
    {
        // The Latin and the Chinese are in two other fonts.
        for before in ["", "x母"] {
            let figure = sentence(&format!("{before}{word}"), Vec::new());
            let scene = figure.page(BARE).0;
            let (at, label) = scene.labels().find(|(_, label)| label.text.ends_with(word)).unwrap();
            let measured = label.width() / label.size - scene.style.label(before).width() / scene.style.text;
            assert!(harfbuzz_widths(word).iter().any(|width| (width - measured).abs() < 0.01), "{word}: {measured}");

            let pixels = Page::new(&figure, BARE).pixels(Style::PRINT_DOTS_PER_POINT).unwrap();
            let inked = (0..).zip(pixels.pixels()).filter(|(_, pixel)| pixel.red() < 128);
            let right = inked.map(|(place, _)| place % pixels.width()).max().unwrap() as f32 * 72.0 / 300.0;
            assert_near(&[right], &[label.bounds(at).right()], 0.15 * f64::from(label.size));
        }
    }
}

#[test]
fn a_translation_into_hebrew_runs_from_the_right() {
    let mut words = trace(&ZH_EN, FIRST_SOURCE, HeadMask::NONE).target.words();
    words.truncate(4);
    words.iter_mut().zip(["אני", "New", "York", "גר"]).for_each(|(word, text)| word.label = text.to_owned());
    let scene = sentence("", words).page(BARE).0;
    let mut labels: Vec<_> = scene.labels().collect();
    labels.sort_by(|a, b| a.0.x.total_cmp(&b.0.x));
    assert_eq!(Vec::from_iter(labels.iter().map(|label| &label.1.text)), ["Full model", "גר", "New", "York", "אני"]);
}

#[test]
fn a_character_without_a_font_is_named() {
    // Unicode has not assigned this code point.
    let warning = Page::new(&sentence("a\u{3ff00}", Vec::new()), BARE).font_warning().unwrap();
    assert!(warning.starts_with("No installed font has U+3FF00"), "{warning}");
    assert_eq!(Page::new(&sentence("▁母亲 ä\u{200d}", Vec::new()), BARE).font_warning(), None);
}

#[test]
fn no_line_of_a_footer_starts_with_a_closing_mark() {
    for length in 0..90 {
        let mut figure = sentence("a", Vec::new());
        let decoding = format!("greedy, {}prefix \"translate English to German: \"", "i ".repeat(length));
        figure.provenance.0[3] = Field::new("decoding", &decoding);
        for (_, label) in figure.page(Paper::default()).0.labels() {
            assert!(
                !label.text.starts_with("\" ") && label.text != "\"" && !label.text.starts_with('·'),
                "{}",
                label.text
            );
        }
    }
}

#[test]
#[ignore = "needs pdflatex and pdftotext"]
fn pdflatex_compiles_a_table_of_any_text() {
    let texts = ["▁the −0.5", "母亲 किताब 😀", "Äiti café", "[a] *b 5% \\x{y}_&#$~^\"<|>--"];
    let letters: Vec<_> = ('\u{1}'..'\u{530}').chain('\u{1e00}'..'\u{2200}').collect();
    let cells = texts.map(String::from).into_iter().chain(letters.chunks(8).map(String::from_iter));
    let mut table = Table::default();
    table.add_column("▁名", cells.map(Cell::text));
    let folder = tempfile::tempdir().unwrap();
    save(&figure(table), BARE, &folder.path().join("table.tex")).unwrap();
    let paper = r"\documentclass{article}\usepackage{longtable}\begin{document}\input{table}\end{document}";
    std::fs::write(folder.path().join("paper.tex"), paper).unwrap();
    output_of(Command::new("pdflatex").args(["-halt-on-error", "paper.tex"]).current_dir(&folder));
    let text = output_of(Command::new("pdftotext").args(["paper.pdf", "-"]).current_dir(&folder));
    assert!(["the −0.5", "[U+6BCD][U+4EB2]", "5%"].iter().all(|wanted| text.contains(wanted)), "{text}");
}
