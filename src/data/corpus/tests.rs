use super::*;

fn languages(source: &str, target: &str) -> Languages {
    Languages { source: Some(source.to_owned()), target: Some(target.to_owned()) }
}

/// Each pair as `source|reference`, or the error.
fn load(files: &[(&str, &[u8])]) -> Result<Vec<String>, String> {
    let folder = tempfile::tempdir().unwrap();
    let paths: Vec<_> = files.iter().map(|file| folder.path().join(file.0)).collect();
    paths.iter().zip(files).for_each(|(path, file)| std::fs::write(path, file.1).unwrap());
    let corpus = CorpusSource::files(&paths).load(&languages("fi", "en")).map_err(|error| format!("{error:#}"))?;
    Ok(corpus.pairs.iter().map(|pair| format!("{}|{}", pair.source, pair.references.join("|"))).collect())
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let utf16: Vec<_> = "\u{feff}\"Hyvä\tGood\r\nyö\tnight\"\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let saved = [
        "\"Hyvä\tGood\nyö\tnight\"",
        "\u{feff}Source\tTARGET\r\n\"Hyvä\tGood\r\n\t\r\n\r\nyö\tnight\"\r\n",
        "\"Hyvä \tGood\tCC BY\ryö\t night\"\tCC BY\r",
        "id\tEnglish\tfi-FI\n1\tGood\t\"Hyvä\n2\tnight\"\työ\n",
        "My test set\t\n\nfin\teng\n\"Hyvä\tGood\nyö\tnight\"\n",
        "\t\"Hyvä\tGood\n\työ\tnight\"\n",
    ];
    for bytes in saved.iter().map(|text| text.as_bytes()).chain([&utf16[..]]) {
        for name in ["a.tsv", "a.txt"] {
            let text = String::from_utf8_lossy(bytes);
            assert_eq!(load(&[(name, bytes)]).unwrap(), ["\"Hyvä|Good", "yö|night\""], "{text}");
        }
    }
}

#[test]
fn short_words_are_not_a_header() {
    assert_eq!(load(&[("a.tsv", b"ei\tno\nkissa\tcat\n")]).unwrap(), ["ei|no", "kissa|cat"]);
    assert_eq!(load(&[("a.tsv", b"no\tNo\n")]).unwrap(), ["no|No"]);
    assert_eq!(load(&[("a.tsv", b"src\tref1\tRef 2\nei\tno\tnot\n")]).unwrap(), ["ei|no|not"]);
}

#[test]
fn blank_lines_never_shift_aligned_files() {
    let pairs = load(&[("a.fi", b"yksi\n\nkolme\n"), ("a.en", b"\ntwo\nthree\n\n")]).unwrap();
    assert_eq!(pairs, ["yksi|", "|two", "kolme|three"]);
}

#[test]
fn bad_files_name_the_cause() {
    let error = |files: &[(&str, &[u8])]| load(files).unwrap_err();
    assert_eq!(error(&[("a.fi", b"a\nb\nc\n"), ("a.en", b"a\nb\n")]), "a.fi has 3 lines but a.en has 2");
    assert_eq!(error(&[("a.tsv", b"source\ttarget\n\n")]), "a.tsv has no sentences");
    assert_eq!(error(&[("a.txt", b"")]), "a.txt has no sentences");
    assert!(error(&[("a.txt", b"ok\nhyv\xe4\n")]).contains("a.txt: line 2 is not UTF-8"));
    assert!(error(&[("a.tsv", b"fi;en\nei;no\n")]).contains("has no tabs"));
    assert!(error(&[("a.xls", b"PK")]).contains("save it as CSV"));
    let causes = [
        ("a.csv", "ei,no\n\"kissa,cat\nkoira,dog\n", "line 2 has a quote"),
        ("a.csv", "fi,en\n\nei,no\nHei, Tom,Hi\n", "line 4 has more than 2 cells"),
        ("a.csv", "Hei, Tom;Hi, Tom\n", "add a header"),
        ("a.jsonl", "{\"fi\": \"a\"}\n{oops}\n", "line 2"),
        ("a.conllu", "1\tei\n", "line 1 has 2 columns"),
        ("a.tsv.gz", "not packed", "cannot read"),
    ];
    for (name, text, cause) in causes {
        assert!(error(&[(name, text.as_bytes())]).contains(cause), "{}", error(&[(name, text.as_bytes())]));
    }
}

#[test]
fn the_demo_follows_the_languages_of_the_model() {
    let first = |source, target| CorpusSource::default().load(&languages(source, target)).unwrap().pairs.swap_remove(3);
    assert_eq!(first("zho", "eng").source, "孩子们不喜欢这个汤。");
    assert_eq!(first("en", "de").references, ["Die Kinder mögen diese Suppe nicht."]);
    assert_eq!(first("en", "fr").references, [""; 0]);
}

#[test]
fn demo_sentences_suit_the_character_models() {
    let rows: Vec<Vec<_>> = DEMO.lines().skip(1).map(|line| line.split('\t').collect()).collect();
    assert_eq!(rows.len(), 400);
    for row in rows {
        assert!(row.len() == 4 && row.iter().all(|cell| (1..68).contains(&cell.chars().count())), "{row:?}");
        assert!((5..=14).contains(&row[3].split(' ').count()), "{row:?}");
    }
}

fn packed(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

const SAVED: [(&str, &str); 9] = [
    ("a.csv", "\"Hei, \"\"Tom\"\"!\",Hi; Tom\nyö,night\n"),
    ("a.csv", "\u{feff}en;fi;licence\r\n\"Hi; Tom\";\"Hei,\r\n\"\"Tom\"\"!\";CC\r\n;;\r\nnight;yö;CC\r\n"),
    ("a.CSV", "sep=;\nHei, \"Tom\"!;\"Hi; Tom\"\nyö;night"),
    (
        "a.jsonl",
        "{\"id\": 1, \"translation\": {\"en\": \"Hi; Tom\", \"fi\": \"Hei, \\\"Tom\\\"!\"}}\n\n{\"translation\": {\"fi\": \"yö\", \"en\": \"night\"}}",
    ),
    (
        "a.jsonl",
        "{\"target\": \"Hi; Tom\", \"source\": \"Hei, \\\"Tom\\\"!\"}\r\n{\"source\": \"y\\u00f6\", \"target\": \"night\"}\r\n",
    ),
    (
        "a.json",
        "[{\"id\": \"a\", \"in\": \"Hei, \\\"Tom\\\"!\", \"out\": \"Hi; Tom\"}, {\"id\": \"b\", \"in\": \"yö\", \"out\": \"night\"}]",
    ),
    (
        "a.conllu",
        "# text = Hei, \"Tom\"!\n# text_en = Hi; Tom\n1\tHei\t_\t_\t_\t_\t0\troot\t_\t_\n\n\n# text_en = night\n1-2\ty\t_\t_\t_\t_\t_\t_\t_\tSpaceAfter=No\n\
         1\ta\t_\t_\t_\t_\t0\troot\t_\t_\n2\tb\t_\t_\t_\t_\t1\tdep\t_\t_\n2.1\tc\t_\t_\t_\t_\t_\t_\t_\t_\n3\tö\t_\t_\t_\t_\t1\tdep\t_\t_\n",
    ),
    ("a.txt", "Hei, \"Tom\"!\tHi; Tom\n\nyö\tnight\n"),
    ("a.tsv", "Hei, \"Tom\"!\tHi;\rTom\nyö\tnight\n"),
];

#[test]
fn every_format_gives_the_same_pairs_packed_or_not() {
    for (name, text) in SAVED {
        for file in [(name, text.as_bytes()), (&format!("{name}.gz"), &packed(text))] {
            assert_eq!(load(&[file]).unwrap(), ["Hei, \"Tom\"!|Hi; Tom", "yö|night"], "{text}");
        }
    }
}

#[test]
fn any_table_comes_back_from_csv_and_no_damage_panics() {
    use rand::seq::IndexedRandom;
    use rand::{Rng, SeedableRng};
    let random = &mut rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let marks = ["a", "ö", "好", " ", ",", ";", "\"", "=", "\t", "\n", "#", "{", "-"];
    for round in 0..300 {
        let mut text = || format!("x{}x", (0..6).map(|_| *marks[..8].choose(random).unwrap()).collect::<String>());
        let rows: Vec<_> = (0..1 + round % 4).map(|_| vec![text(), text()]).collect();
        let mut writer = csv::WriterBuilder::new().delimiter([b',', b';'][round % 2]).from_writer(Vec::new());
        [vec!["fi".to_owned(), "en".to_owned()]].iter().chain(&rows).for_each(|row| writer.write_record(row).unwrap());
        let expected: Vec<_> = rows.iter().map(|row| row.join("|")).collect();
        assert_eq!(load(&[("a.csv", &writer.into_inner().unwrap())]).unwrap(), expected);

        let (name, clean) = SAVED[round % SAVED.len()];
        let damaged: String = clean
            .chars()
            .map(|c| if random.random_bool(0.1) { (*marks.choose(random).unwrap()).to_owned() } else { c.into() })
            .collect();
        let pairs = load(&[(name, damaged.as_bytes())]);
        assert!(
            pairs.map_or_else(|error| error.contains(name), |pairs| pairs.iter().all(|pair| !pair.contains('\n'))),
            "{damaged}"
        );
    }
}
