//! Corpora in the layouts that people have. The files in `fixtures/corpora` hold the pairs of its `plain.tsv`.

use std::io::Write;
use std::path::PathBuf;

use headscope::internals::common::language::Languages;
use headscope::internals::data::corpus::{Ambiguous, Corpus, CorpusSource};

use crate::support::*;

fn case(name: &str) -> PathBuf {
    in_repository("tests/fixtures/corpora").join(name)
}

fn languages(source: &str, target: &str) -> Languages {
    Languages { source: Some(source.to_owned()), target: Some(target.to_owned()) }
}

/// Each pair as `source|reference|reference`.
fn joined(corpus: &Corpus) -> Vec<String> {
    corpus.pairs.iter().map(|pair| format!("{}|{}", pair.source, pair.references.join("|"))).collect()
}

/// Saves the files, each a name and a text, and reads them for a Finnish-English model.
fn load(files: &[(&str, &str)], limit: Option<usize>) -> anyhow::Result<Corpus> {
    let folder = tempfile::tempdir().unwrap();
    let save = |(name, text): &(&str, &str)| {
        let path = folder.path().join(name);
        std::fs::write(&path, text).unwrap();
        path
    };
    let paths: Vec<_> = files.iter().map(save).collect();
    CorpusSource { limit, ..CorpusSource::files(&paths) }.load(&languages("fi", "en"))
}

#[track_caller]
fn pairs(name: &str, text: &str) -> Vec<String> {
    joined(&load(&[(name, text)], None).unwrap())
}

fn refusal(files: &[(&str, &str)]) -> String {
    format!("{:#}", load(files, None).unwrap_err())
}

#[test]
fn every_layout_gives_the_plain_pairs_whatever_the_limit() {
    let plain = std::fs::read_to_string(case("plain.tsv")).unwrap().replace('\t', "|");
    let expected: Vec<_> = plain.lines().collect();
    let whole = "plain.tsv output-and-reference.csv pandas-index.csv tatoeba-pairs.tsv tatoeba-challenge.txt \
        languages-first.jsonl wmt25.jsonl reference-list.jsonl hdr-sentence.tsv titled.tsv all-quoted.tsv \
        generate-test.txt align.src-tgt job.xlf wmt.xml memory.tmx datasets.parquet sheet.xlsx \
        lists-zstd.parquet lists-gzip.parquet lists-lz4.parquet sheets.xlsx";
    let mut cases = vec![
        vec!["cmn_Hans.jsonl", "eng_Latn.jsonl"],
        vec!["mini-src.zh.sgm", "mini-ref.en.sgm"],
        vec!["plain.zh", "plain.en"],
    ];
    for name in whole.split_whitespace() {
        cases.extend([vec![name], vec!["plain.zh", name], vec![name, "plain.en"]]);
    }
    for names in cases {
        for limit in [None, Some(1)] {
            let source =
                CorpusSource { limit, ..CorpusSource::files(&Vec::from_iter(names.iter().map(|name| case(name)))) };
            let corpus = source.load(&languages("zh", "en")).unwrap_or_else(|error| panic!("{names:?}: {error:#}"));
            assert_eq!(joined(&corpus), expected[..limit.unwrap_or(6)], "{names:?}");
        }
    }
}

#[test]
fn uneven_rows_are_named_and_bad_sources_counted() {
    let mut pasted = CorpusSource::files(&[case("tab-pasted.tsv")]);
    let error = pasted.load(&Languages::default()).unwrap_err();
    assert!(error.is::<Ambiguous>() && format!("{error:#}").contains("row 3 has 3 cells"), "{error:#}");
    // A workspace that had it open gets what it had.
    let reopened = pasted.reload(&Languages::default()).unwrap();
    assert_eq!(joined(&reopened)[2], "他们住在一个小城市。|那里很安静。");
    assert!(reopened.note.unwrap().ends_with("row 3"));

    let corpus = CorpusSource::files(&[case("wmt24pp.jsonl")]).load(&languages("en", "de")).unwrap();
    assert_eq!(joined(&corpus).len(), 3);
    assert_eq!(joined(&corpus)[0], "The train leaves at nine.|Der Zug fährt um neun ab.");
    assert_eq!(corpus.note.unwrap(), "left out 1 row marked is_bad_source");

    let marked = "{\"source\": \"X\", \"is_bad_source\": true}\n{\"source\": \"Ei.\", \"is_bad_source\": false}";
    for references in ["X\nNo.\n", "No.\n"] {
        assert_eq!(joined(&load(&[("a.jsonl", marked), ("a.en", references)], Some(1)).unwrap()), ["Ei.|No."]);
    }
}

#[test]
fn what_stays_ambiguous_is_refused() {
    let ambiguous = [
        ("a.csv", "source,target,reference\nSe on kissa.,It is cat.,It is a cat.\n"),
        ("a.tsv", "Se on kissa.\tIt is the cat.\tIt is a cat.\n"),
        ("a.jsonl", r#"{"source": "Ei.", "first": "No.", "second": "Nope."}"#),
        ("a.tsv", "1\t0.5\n2\t0.7\n"),
    ];
    for (name, text) in ambiguous {
        let error = load(&[(name, text)], None).unwrap_err();
        assert!(error.is::<Ambiguous>() && format!("{error:#}").contains("--columns"), "{text}: {error:#}");
    }
    let error = CorpusSource::files(&[case("two-tables.xlsx")]).load(&Languages::default()).unwrap_err();
    assert!(format!("{error:#}").contains("\"Test\" or \"Dev\""), "{error:#}");
}

#[test]
fn only_sentences_are_chosen() {
    let layouts = [
        ("a.tsv", "Ei.\tNo.\tCC-BY 2.0 (France) Attribution: #1\nJoo.\tYes.\tCC-BY 2.0 (France) Attribution: #2\n"),
        ("a.tsv", "news\tdoc-1\tEi.\tNo.\nnews\tdoc-2\tJoo.\tYes.\n"),
        ("a.tsv", "```tsv\nSentence Eng Latn\tSentence Fin Latn\nNo.\tEi.\nYes.\tJoo.\n```\n"),
        ("a.tsv", "eng\tfin\tNo.\tEi.\neng\tfin\tYes.\tJoo.\n"),
        ("a.csv", ",0,1\n0,Ei.,No.\n1,Joo.,Yes.\n"),
        ("a.csv", "English (US),Finnish (Finland)\nNo.,Ei.\nYes.,Joo.\n"),
        ("a.json", r#"[{"prompt": "Ei.", "completion": "No."}, {"prompt": "Joo.", "completion": "Yes."}]"#),
        ("a.csv", "source,en,fi\nwiki,No.,Ei.\nwiki,Yes.,Joo.\n"),
        ("a.csv", "rivi,suomeksi,englanniksi\n1,Ei.,No.\n2,Joo.,Yes.\n"),
        ("a.csv", "src,mt,ref,score\nEi.,Nope.,No.,1\nJoo.,Yep.,Yes.,2\n"),
        ("a.csv", "id,translation.en,translation.fi\n1,No.,Ei.\n2,Yes.,Joo.\n"),
        ("a.json", r#"{"en": {"0": "No.", "1": "Yes."}, "fi": {"0": "Ei.", "1": "Joo."}}"#),
        (
            "a.json",
            r#"{"version": "1", "data": [{"input": "Ei.", "output": "No."}, {"input": "Joo.", "output": "Yes."}]}"#,
        ),
        (
            "a.txt",
            "{\"src\": \"Ei.\", \"refs\": {\"refA\": {\"ref\": \"No.\"}}}\n{\"src\": \"Joo.\", \"refs\": {\"refA\": {\"ref\": \"Yes.\"}}}",
        ),
        (
            "a.out",
            "a log line\nS-1\t▁Jo o .\nT-1\t▁Yes .\nH-1\t-1\tx\nS-0\tE@@ i.\nT-0\tN@@ o.\nH-0\t-1\tx\nBLEU4 = 0\n",
        ),
    ];
    for (name, text) in layouts {
        assert_eq!(pairs(name, text), ["Ei.|No.", "Joo.|Yes."], "{text}");
    }
    assert_eq!(pairs("a.csv", "source,hypothesis\nEi.,No.\n"), ["Ei.|"]);
    assert_eq!(pairs("a.tsv", "Ei.\nJoo.\tYes.\n"), ["Ei.|", "Joo.|Yes."]);
}

#[test]
fn spaced_numbers_are_text_only_in_a_mere_pair() {
    let first_source = |text| load(&[("rows.tsv", text)], None).unwrap().pairs[0].source.clone();
    assert_eq!(first_source("3 1 4\tthree one four\n2 7 1\ttwo seven one\n"), "3 1 4");
    assert_eq!(first_source("12 7\t请关上窗户。\tClose the window.\n12 8\t她写了信。\tShe wrote.\n"), "请关上窗户。");
}

#[test]
fn a_spreadsheet_s_quotes_go_and_a_sentence_s_stay() {
    assert_eq!(pairs("a.tsv", "\"Sano \"\"ei\"\".\"\tSay no.\nJoo.\tYes.\n"), ["Sano \"ei\".|Say no.", "Joo.|Yes."]);
    assert_eq!(pairs("a.tsv", "\"Ei\nnyt.\"\tNot now.\nJoo.\tYes.\n"), ["Ei nyt.|Not now.", "Joo.|Yes."]);
    assert_eq!(pairs("a.tsv", "\"Hei, Tom.\"\tHi Tom.\nJoo.\tYes.\n"), ["Hei, Tom.|Hi Tom.", "Joo.|Yes."]);
    assert_eq!(pairs("a.tsv", "\"Ei.\"\t\"No.\"\nJoo.\tYes.\n"), ["\"Ei.\"|\"No.\"", "Joo.|Yes."]);
    assert_eq!(pairs("a.tsv", "\"Ei\", sanoin.\t\"No\nJoo.\tYes.\n"), ["\"Ei\", sanoin.|\"No", "Joo.|Yes."]);
}

#[test]
fn xml_is_read_as_its_specifications_have_it() {
    let tmx = r#"<tmx version="1.4"><header srclang="en-US"/><body>
        <tu><prop type="x">p</prop><tuv xml:lang="de"><seg>Nein</seg></tuv>
          <tuv xml:lang="en-US"><seg>Say <bpt i="1">&lt;b></bpt>no<ept i="1">&lt;/b></ept> &amp; go</seg></tuv>
          <tuv xml:lang="FI-fi"><seg>Sano <hi>ei</hi><ph>{1}</ph></seg></tuv></tu>
        <tu><tuv xml:lang="de"><seg>Nur</seg></tuv><tuv xml:lang="en-US"><seg>Only</seg></tuv></tu>
        <tu><tuv xml:lang="fi-FI"><seg>Y&#246;</seg></tuv><tuv xml:lang="en-GB"><seg>Night</seg></tuv></tu></body></tmx>"#;
    let xliff_1 = r#"<xliff version="1.2"><file source-language="fi" target-language="en"><body><group>
        <trans-unit id="1"><source>Sano <g id="1">ei</g><x id="2"/></source><target><![CDATA[Say no & go]]></target>
          <alt-trans><target>Other</target></alt-trans></trans-unit></group>
        <trans-unit id="2" translate="no"><source>ACME</source></trans-unit>
        <trans-unit id="3"><source>Yö</source><target>Night</target></trans-unit></body></file></xliff>"#;
    let xliff_2 = r#"<xliff version="2.0" srcLang="en" trgLang="fi"><file id="f"><unit id="1">
        <mtc:matches><mtc:match><source>Other</source><target>Muu</target></mtc:match></mtc:matches>
        <segment><source>Say <pc id="1">no</pc> &amp; go</source><target>Sano ei</target></segment>
        <ignorable><source> </source></ignorable>
        <segment><source>Night</source><target>Yö</target></segment></unit></file></xliff>"#;
    for (name, text) in [("a.tmx", tmx), ("a.xlf", xliff_1), ("a.xliff", xliff_2)] {
        assert_eq!(pairs(name, text), ["Sano ei|Say no & go", "Yö|Night"], "{name}");
        assert!(refusal(&[(name, &text[..text.len() - 8])]).contains("XML"));
    }
    let wmt = r#"<dataset id="d"><collection id="general">
        <doc id="a"><src lang="fi"><p><seg id="1">Ei.</seg><seg id="2">Joo.</seg></p></src>
          <hyp lang="en" system="S"><p><seg id="1">Wrong.</seg></p></hyp>
          <ref lang="en" translator="A"><p><seg id="2">Yes.</seg><seg id="1">No.</seg></p></ref></doc>
        <doc id="t" testsuite="x"><src lang="fi"><p><seg id="1">Testi.</seg></p></src></doc>
        <doc id="b"><src lang="fi"><p><seg id="1">Hei.</seg></p></src>
          <ref lang="en" translator="A"><p><seg id="1">Hi.</seg></p></ref>
          <ref lang="en" translator="B"><p><seg id="1">Hello.</seg></p></ref></doc></collection></dataset>"#;
    assert_eq!(pairs("a.xml", wmt), ["Ei.|No.", "Joo.|Yes.", "Hei.|Hi.|Hello."]);
    assert!(refusal(&[("a.xml", "<html></html>")]).contains("<html>"));
}

#[test]
fn sgml_pairs_by_document_and_segment() {
    let sources = "<srcset>\n<doc docid=\"a\">\n<seg id=\"1\">A & B < C</seg>\n</doc>\n<DOC docid=b>\n<seg id=1>Hei\nsiellä.</seg>\n</DOC></srcset>";
    let references = "<refset><doc sysid=\"1\" docid=\"b\"><seg id=\"1\">Hi.</seg></doc>\n\
        <doc sysid=\"1\" docid=\"a\"><seg id=\"1\">A &amp; B</seg></doc>\n<doc sysid=\"2\" docid=\"b\"><seg id=\"1\">Hello.</seg></doc></refset>";
    let read = |limit| joined(&load(&[("a.sgm", sources), ("b.sgm", references)], limit).unwrap());
    assert_eq!(read(None), ["A & B < C|A & B", "Hei siellä.|Hi.|Hello."]);
    assert_eq!(read(Some(1)), ["A & B < C|A & B"]);
    let other = references.replace("docid=\"a\"", "docid=\"c\"");
    assert!(refusal(&[("a.sgm", sources), ("b.sgm", &other)]).contains("b.sgm lacks segment 1 of document \"a\""));
}

#[test]
fn a_limit_stops_the_reading_and_late_references_are_kept() {
    let rows: String =
        (0..1500).map(|row| format!("{{\"source\": \"Rivi {row}.\", \"refs\": [\"Row {row}.\"]}}\n")).collect();
    assert_eq!(joined(&load(&[("a.jsonl", &format!("{rows}{{oops"))], Some(1)).unwrap()), ["Rivi 0.|Row 0."]);
    let late = format!("{rows}{{\"source\": \"Hei.\", \"refs\": [\"Hi.\", \"Hello.\"]}}");
    assert_eq!(pairs("a.jsonl", &late)[1500], "Hei.|Hi.|Hello.");
}

#[test]
fn files_past_a_limit_are_refused() {
    let blanks = "\n".repeat(10_000_000);
    assert_eq!(refusal(&[("a.txt", &blanks)]), "a.txt has no sentences");
    assert!(refusal(&[("a.txt", &format!("{blanks}Hei."))]).contains("more than 10,000,000 rows"));
    assert_eq!(pairs("a.tsv", &format!("{blanks}Hei.\tHi.")), ["Hei.|Hi."]);

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.xlsx");
    let mut archive = zip::ZipWriter::new(std::fs::File::create(&path).unwrap());
    archive.start_file("xl/sharedStrings.xml", zip::write::SimpleFileOptions::default()).unwrap();
    (0..27).for_each(|_| archive.write_all(blanks.as_bytes()).unwrap());
    archive.finish().unwrap();
    let error = CorpusSource::files(&[path]).load(&Languages::default()).unwrap_err();
    assert!(format!("{error:#}").contains("256 MiB"), "{error:#}");
}

#[cfg(feature = "bundled")]
#[test]
fn commands_score_every_format_and_say_what_they_took() {
    let folder = tempfile::tempdir().unwrap();
    let run = |arguments: &str| {
        let output = crate::commands::command(folder.path(), arguments).current_dir(case("")).output().unwrap();
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap())
    };
    let files = [
        "hyp.en plain.en",
        "mini-hyp.en.sgm mini-ref.en.sgm",
        "hyp.en wmt.xml",
        "hyp.en datasets.parquet --target-lang en",
        "generate-test.txt generate-test.txt",
        "output-and-reference.csv output-and-reference.csv",
        "output-and-reference.csv plain.tsv --columns 2,2",
    ];
    for files in files {
        let [scores, said] = run(&format!("score {files}"));
        // By sacreBLEU.
        assert!(scores.starts_with("BLEU 63.99  nrefs:1|"), "{files}: {scores} {said}");
    }
    let [_, said] = run("translate --corpus pandas-index.csv --limit 1");
    let line = "pandas-index.csv: sources from column 2 (text), references from column 3 (translation); \
        first \"我今天很忙。\" → \"I am very busy today.\"";
    assert_eq!(said.lines().next(), Some(line));
}

#[cfg(feature = "gui")]
#[test]
fn the_window_asks_for_ambiguous_columns() {
    use egui_kittest::kittest::Queryable;
    use headscope::internals::app::Action;

    let mut window = crate::window::Window::open(egui::Theme::Light, 6);
    let text = "source\ttarget\treference\n你好。\tHi.\tHello.\n";
    let source = CorpusSource { pasted: Some(text.into()), ..CorpusSource::default() };
    window.0.state_mut().workspace().dispatch(Action::OpenCorpus(source));
    window.settle();
    window.0.get_by_label_contains("could be a reference or a system's output");
    assert_eq!(joined(&window.click("Use these").corpus.as_ref().unwrap().corpus), ["你好。|Hello."]);
    window.0.get_by_label_contains("references from column 3 (reference)");
    assert!(window.0.query_by_label("Use these").is_none());
}
