//! Exported files, parsed.

use std::path::Path;

use headscope::internals::analysis::attention::Reading;
use headscope::internals::analysis::figures::{GridOptions, MapsForm, provenance};
use headscope::internals::common::by_address::ByAddress;
use headscope::internals::common::control::Uninterrupted;
use headscope::internals::engine::heads::{HeadLayout, HeadMask};
use headscope::internals::features::attention::figures::Traces;
use headscope::internals::features::attention::{AttentionRequest, AttentionView, Side};
use headscope::internals::features::linguistics::figures::syntax::Syntax;
use headscope::internals::features::why::figures::effect;
use headscope::internals::plot::export::{save, save_all, save_with_index};
use headscope::internals::plot::{Figure, Mark, Paper, Width};

use crate::support::*;

const MASK: &str = "enc.0.3,dec.2.5,cross.5.1";

fn sentence_figures(source: &str) -> Vec<Figure> {
    let traced = |mask: &HeadMask| ByAddress(trace(&ZH_EN, source, mask).into());
    let traces = Traces { full: traced(HeadMask::NONE), masked: traced(&mask(MASK)), origin: "a <b> & c".to_owned() };
    let mut figures = vec![traces.diff("=SUM(1) <i>")];
    let other = Reading { by_word: true, is_norm_weighted: true, hides_special: true, ..Reading::default() };
    for (side, reading, head) in [(Side::Masked, Reading::default(), "cross.5.2"), (Side::Difference, other, "dec.2.5")]
    {
        for form in [MapsForm::Heatmap, MapsForm::Lines, MapsForm::Layer, MapsForm::AllHeads] {
            let request = AttentionRequest { head: head.parse().unwrap(), view: AttentionView { form, side, reading } };
            figures.push(traces.attention(request, &Uninterrupted).unwrap());
        }
    }
    figures
}

/// Head `n` has the value `n / 100 - 0.7`.
fn grid(layout: HeadLayout, options: GridOptions) -> Figure {
    let values = layout.heads().zip(0..).map(|(head, number)| (head, f64::from(number) / 100.0 - 0.7)).collect();
    let measure = headscope::internals::analysis::figures::Measure {
        dots: Some(("changes the text".to_owned(), layout.heads().take(2).collect())),
        ..effect("A text.", None, values)
    };
    measure.figure(layout, provenance::of_setup(&ZH_EN, "demo", &mask(MASK)), options)
}

pub fn svg_texts(path: &Path) -> Vec<String> {
    let text = std::fs::read_to_string(path).unwrap();
    let document = roxmltree::Document::parse(&text).unwrap();
    let with_text = document.descendants().filter(|node| ["text", "title", "desc"].contains(&node.tag_name().name()));
    with_text.map(|node| node.text().unwrap().trim().to_owned()).collect()
}

#[track_caller]
pub fn assert_labels_are_clear(figure: &Figure) {
    assert_clear_on(figure, Paper::default());
    for (width, centimetres, is_bare) in [(Width::OneColumn, 7.7, false), (Width::TwoColumns, 16.0, true)] {
        assert_clear_on(figure, Paper { width, is_bare });
        // A long parse takes two columns.
        if figure.picture::<Syntax>().is_none() {
            assert_near(&[figure.page(Paper { width, is_bare }).1.x / 72.0 * 2.54], &[centimetres], 0.04);
        }
    }
}

#[track_caller]
fn assert_clear_on(figure: &Figure, paper: Paper) {
    let (scene, size) = figure.page(paper);
    let page = emath::Rect::from_min_size(emath::Pos2::ZERO, size);
    let labels = scene.marks.iter().filter_map(|mark| {
        if let Mark::Text(at, label) = mark { Some((label.bounds(*at).shrink(0.05), label)) } else { None }
    });
    let labels: Vec<_> = labels.collect();
    for (index, (bounds, label)) in labels.iter().enumerate() {
        assert!(page.contains_rect(*bounds), "{}: \"{}\" is clipped", figure.name, label.text);
        for (other_bounds, other) in &labels[..index] {
            assert!(
                !bounds.intersects(*other_bounds),
                "{}: \"{}\" overlaps \"{}\"",
                figure.name,
                label.text,
                other.text
            );
        }
    }
}

#[test]
fn no_label_is_clipped_or_overlaps_another() {
    let long: String = demo(14).pairs.iter().map(|pair| pair.source.as_str()).collect();
    ["好", FIRST_SOURCE, &long]
        .into_iter()
        .flat_map(sentence_figures)
        .for_each(|figure| assert_labels_are_clear(&figure));
    let large = HeadLayout {
        encoder_layers: 12,
        encoder_heads: 16,
        decoder_layers: 12,
        decoder_heads: 16,
        is_cross_only: false,
    };
    for layout in [ZH_EN.model.layout(), large] {
        assert_labels_are_clear(&grid(layout, GridOptions::default()));
        assert_labels_are_clear(&grid(
            layout,
            GridOptions { prints_values: true, numbers_rows: true, limit: Some(0.5), is_wide: false },
        ));
    }
}

#[test]
fn a_heatmap_has_its_tokens_its_weights_and_its_origin_in_every_format() {
    let (folder, figure) = (tempfile::tempdir().unwrap(), sentence_figures(FIRST_SOURCE).swap_remove(1));
    save_all(&figure, Paper::default(), &output_folder(folder.path())).unwrap();
    let file = |extension| folder.path().join(format!("attention-cross.5.2.{extension}"));
    let origin = format!("model: zh-en; corpus: a <b> & c; mask: {MASK}; decoding: greedy");

    let texts = svg_texts(&file("svg"));
    for wanted in ["Cross-attention, layer 5, head 2", "</s>", "母亲", "Source", "Attention weight", &origin] {
        assert!(texts.iter().any(|text| text == wanted), "no {wanted} in {texts:?}");
    }

    let cases = fixture::<serde_json::Value>("zh-en")["cases"].take();
    let case = cases.as_array().unwrap().iter().find(|case| case["mask"] == MASK).unwrap();
    let expected: Vec<f64> = serde_json::from_value(case["last_rows"]["cross.5.2"].clone()).unwrap();
    let last_row = read_csv(&file("csv")).into_iter().filter(|row| row["query"] == "</s>" && row["mask"] == MASK);
    assert_near(&last_row.map(|row| row["value"].parse().unwrap()).collect::<Vec<f64>>(), &expected, 1e-3);

    let png = png::Decoder::new(std::io::Cursor::new(std::fs::read(file("png")).unwrap())).read_info().unwrap();
    assert!(png.info().width > 800 && png.info().utf8_text.iter().any(|chunk| chunk.get_text().unwrap() == origin));

    let pdf = String::from_utf8_lossy(&std::fs::read(file("pdf")).unwrap()).into_owned();
    for wanted in ["%PDF-", "/ToUnicode", "Inter", "WenQuanYi"] {
        assert!(pdf.contains(wanted), "the PDF has no {wanted}");
    }
}

#[test]
#[ignore = "needs pdftotext"]
fn the_text_of_a_pdf_can_be_selected() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("figure.pdf");
    save(&sentence_figures(FIRST_SOURCE)[0], Paper::default(), &path).unwrap();
    let text =
        String::from_utf8(std::process::Command::new("pdftotext").arg(path).arg("-").output().unwrap().stdout).unwrap();
    assert!(text.contains(FIRST_SOURCE) && text.contains("=SUM(1) <i>"), "{text}");
}

#[test]
fn the_grid_prints_values_numbers_rows_and_marks_clamped_cells() {
    let folder = tempfile::tempdir().unwrap();
    let options = GridOptions { prints_values: true, numbers_rows: true, limit: Some(0.695), is_wide: false };
    let figure = grid(ZH_EN.model.layout(), options);
    save_all(&figure, Paper::default(), &output_folder(folder.path())).unwrap();
    let texts = svg_texts(&folder.path().join("effects.svg"));
    assert!(
        ["17", "−0.70", "0.73", "beyond the range"].iter().all(|wanted| texts.iter().any(|text| text == wanted)),
        "{texts:?}"
    );
    // -0.70 and 0.70 to 0.73, and the legend's.
    assert_eq!(
        figure.page(Paper::default()).0.marks.iter().filter(|mark| matches!(mark, Mark::Polygon(..))).count(),
        6
    );
    let rows = read_csv(&folder.path().join("effects.csv"));
    assert_eq!(rows.len(), 144);
    assert_eq!(
        ["head", "row", "value", "changes_the_text"].map(|column| &rows[0][column]),
        ["enc.0.0", "0", "-0.7", "true"]
    );
    assert_eq!(rows.iter().filter(|row| row["masked"] == "true").count(), 3);
}

#[test]
fn a_users_text_stays_text() {
    let folder = tempfile::tempdir().unwrap();
    save_all(&sentence_figures("<script>\u{1}&")[0], Paper::default(), &output_folder(folder.path())).unwrap();
    assert!(svg_texts(&folder.path().join("translation.svg")).contains(&"<script>\u{fffd}&".to_owned()));
    assert_eq!(read_csv(&folder.path().join("translation.csv"))[1]["text"], "'=SUM(1) <i>");

    let titled = Figure { title: "\" onload=\"<b>".to_owned(), ..grid(ZH_EN.model.layout(), GridOptions::default()) };
    save_with_index(&[&titled], Paper::default(), &output_folder(folder.path())).unwrap();
    let index = std::fs::read_to_string(folder.path().join("index.html")).unwrap();
    assert!(index.contains("alt=\"&quot; onload=&quot;&lt;b&gt;\">") && !index.contains("<h2>"));
}

#[test]
fn a_failed_write_says_why_and_leaves_the_old_file() {
    let folder = tempfile::tempdir().unwrap();
    let (path, figure) = (folder.path().join("old.pdf"), grid(ZH_EN.model.layout(), GridOptions::default()));
    std::fs::write(&path, "old").unwrap();
    assert!(
        save(&figure, Paper::default(), &path.join("inside.pdf")).unwrap_err().to_string().starts_with("cannot write")
    );
    assert!(
        save(&figure, Paper::default(), &path.with_extension("jpg")).unwrap_err().to_string().contains("must end in")
    );
    let half_written = headscope::internals::common::files::write_whole(&path, |out| {
        out.write_all(&[0; 100_000])?;
        Err(std::io::Error::from(std::io::ErrorKind::StorageFull).into())
    });
    assert!(format!("{:#}", half_written.unwrap_err()).contains("no storage space"));
    assert_eq!((std::fs::read(path).unwrap(), folder.path().read_dir().unwrap().count()), (b"old".to_vec(), 1));
}
