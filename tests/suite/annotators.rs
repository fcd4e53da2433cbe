//! The built-in annotator, its training, CoNLL-U files, and a CoreNLP server in this process.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::LazyLock;

use headscope::internals::common::control::Uninterrupted;
use headscope::internals::data::annotate::{Annotator, AnnotatorChoice, Sentence, quality, read_conllu, read_trees};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use serde_json::json;

use crate::commands::{run, run_in};
use crate::support::*;

pub fn english_folder() -> AnnotatorChoice {
    AnnotatorChoice::Paths(vec![in_repository("models/annotators/en")])
}

static ENGLISH: LazyLock<Annotator> = LazyLock::new(|| Annotator::open(&english_folder(), Some("en"), &[]).unwrap());

/// From words written as `form/UPOS/XPOS/head/relation`.
pub fn conllu(words: &str, tree: &str) -> String {
    let line = |(id, word): (usize, &str)| {
        let [form, upos, xpos, head, relation] = word.split('/').collect::<Vec<_>>()[..] else { panic!("{word}") };
        format!("{id}\t{form}\t_\t{upos}\t{xpos}\t_\t{head}\t{relation}\t_\t_\n")
    };
    let comment = if tree.is_empty() { String::new() } else { format!("# constituency = {tree}\n") };
    comment + &(1..).zip(words.split(' ')).map(line).collect::<String>() + "\n"
}

fn labels(sentence: &Sentence) -> String {
    let word = |word: &headscope::internals::data::annotate::Word| {
        format!("{}/{}/{}/{}", word.form, word.xpos, word.head.map_or(0, |head| head + 1), word.relation)
    };
    sentence.words.iter().map(word).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_plain_sentence_gets_the_textbook_analysis() {
    let output = run("annotate -", "\nThe old man didn’t see a dog in the park.\r\n").unwrap();
    assert!(output.starts_with("# sent_id = 2\n# text = The old man didn’t see a dog in the park.\n# constituency = (ROOT (S (NP (DT The) (JJ old) (NN man)) (VP (VBD did) (RB n’t) (VP (VB see)"), "{output}");
    let start = "The/DT/3/det old/JJ/3/amod man/NN/6/nsubj did/VBD/6/aux n’t/RB/6/advmod see/VB/0/root a/DT/8/det dog/NN/6/obj in/IN/11/case";
    assert!(labels(&read_conllu(&output).unwrap()[0]).starts_with(start), "{output}");
    assert_eq!(read_conllu(&run("annotate - --pretokenized", "don't stop.").unwrap()).unwrap()[0].words.len(), 2);

    assert_eq!(read_conllu(&run("annotate - --pretokenized", "10\u{a0}000 men").unwrap()).unwrap()[0].words.len(), 2);
    let two = ENGLISH.annotate(&["I saw Tom. Mr. Hill lost his hat. He left."], &Uninterrupted).unwrap().remove(0);
    assert_eq!(
        Vec::from_iter(two.words.iter().map(|word| &*word.form)).join(" "),
        "I saw Tom . Mr. Hill lost his hat . He left ."
    );

    let finnish = read_conllu(&run("annotate - --annotator fi", "Hän asuu talossa.").unwrap()).unwrap().remove(0);
    assert_eq!((&*finnish.words[2].upos, finnish.words[2].feature("Case")), ("NOUN", Some("Ine")));
    assert!(!finnish.has_dependencies() && finnish.tree.is_none());
}

#[test]
fn another_language_never_gets_english_tags() {
    for (arguments, cause) in [
        ("linguistics --limit 2 --prefix= --target-lang de", "no annotator is bundled for German"),
        (
            "linguistics --limit 2 --prefix= --target-lang de --annotator en",
            "is for English (en), and the text is in German",
        ),
        ("annotate - --target-lang fi --annotator http://127.0.0.1:1", "is for English"),
    ] {
        let message = run(arguments, "").unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn any_text_gives_one_tree_that_survives_conllu() {
    let parts = [
        "the",
        "dog",
        "runs",
        " ",
        " ",
        " ",
        ".",
        "(",
        ")",
        "n't",
        "’s",
        "cannot",
        "GONNA",
        "İ",
        "a\u{308}",
        "你好",
        "👩‍👩‍👧",
        "\u{a0}",
        "_",
        "#",
        "|",
        "-LRB-",
        "3.5",
        "ß",
    ];
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(8);
    let mut text = || {
        (0..random.random_range(0..30))
            .map(|_| *parts.choose(&mut random).unwrap())
            .collect::<String>()
            .trim()
            .to_owned()
    };
    let texts: Vec<_> = (0..300).map(|_| text()).chain(["of the ".repeat(600) + "end"]).collect();
    for sentence in ENGLISH
        .annotate(&Vec::from_iter(texts.iter().map(String::as_str)), &Uninterrupted)
        .unwrap()
        .iter()
        .filter(|sentence| !sentence.words.is_empty())
    {
        let tokens =
            sentence.words.chunk_by(|a, b| a.span == b.span).map(|token| &sentence.text[token[0].span.clone()]);
        assert_eq!(tokens.collect::<String>(), sentence.text.split_whitespace().collect::<String>());
        let root_of = |word: usize| {
            std::iter::successors(Some(word), |&word| sentence.words[word].head)
                .take(sentence.words.len() + 1)
                .last()
                .unwrap()
        };
        assert!(
            sentence.words[root_of(0)].relation == "root"
                && (0..sentence.words.len()).all(|word| root_of(word) == root_of(0))
        );
        let read = read_conllu(&sentence.to_conllu(1)).unwrap().remove(0);
        assert_eq!((labels(&read), &read.tree), (labels(sentence), &sentence.tree), "{}", sentence.text);
    }
}

#[test]
fn trees_lose_their_traces_and_function_tags() {
    let read =
        read_trees("( (S (NP-SBJ-1 (-NONE- *))\n (VP (VB Go) (PP-DIR=2 (IN to) (NP (NN bed) (-RRB- -RRB-))))) )")
            .unwrap()
            .remove(0);
    let tree = read.tree.as_ref().unwrap();
    assert_eq!(read.text, "Go to bed )");
    assert_eq!(tree.bracketed(&read.words), "(ROOT (S (VP (VB Go) (PP (IN to) (NP (NN bed) (-RRB- -RRB-))))))");
    assert_eq!(
        read.paths().into_iter().flatten().collect::<Vec<_>>(),
        ["S-VP-VB", "VP-PP-IN", "PP-NP-NN", "PP-NP--RRB-"]
    );
    for broken in ["(S (NN a)", "(S (NN a)))", "(S (NN a) b)"] {
        assert!(read_trees(broken).unwrap_err().to_string().contains("brackets"));
    }
    let error = read_conllu(&conllu("a/X/X/3/dep b/X/X/0/root", "")).unwrap_err();
    assert!(format!("{error:#}").contains("the head on line 1"));
}

#[test]
fn scores_match_a_worked_case() {
    let gold = conllu(
        "Dogs/NOUN/NNS/2/nsubj chase/VERB/VBP/0/root big/ADJ/JJ/4/amod cats/NOUN/NNS/2/obj",
        "(S (NP (NNS Dogs)) (VP (VBP chase) (NP (JJ big) (NNS cats))))",
    );
    let guess = conllu(
        "Dogs/NOUN/NNS/2/nsubj:pass chase/NOUN/NN/0/root big/ADJ/JJ/2/amod cats/NOUN/NNS/2/obl",
        "(S (NP (NNS Dogs) (NN chase)) (NP (JJ big) (NNS cats)))",
    );
    let scores = quality::scores(&read_conllu(&gold).unwrap(), &read_conllu(&guess).unwrap());
    // Two brackets agree, of four and three.
    assert_near(&["xpos", "uas", "las", "brackets"].map(|name| scores[name]), &[75.0, 75.0, 50.0, 400.0 / 7.0], 1e-9);
}

#[test]
fn a_trained_annotator_learns_a_toy_language_and_refuses_damage() {
    let folder = tempfile::tempdir().unwrap();
    // The verb comes last, objects end in -ta, and `zum` is two words.
    let sentence = |number: usize| {
        let [subject, object, verb] = [number, number / 3, number / 7]
            .map(|seed| ["ka", "mo", "li", "ru", "se"][seed % 5].repeat(1 + seed / 5 % 9));
        let words = format!(
            "{subject}n/NOUN/_/5/nsubj zu/ADP/_/4/case dem/DET/_/4/det {object}ta/NOUN/_/5/obj {verb}vi/VERB/_/0/root"
        );
        conllu(&words, "").replace("2\tzu", "2-3\tzum\t_\t_\t_\t_\t_\t_\t_\t_\n2\tzu")
    };
    std::fs::write(folder.path().join("train.conllu"), (0..120).map(sentence).collect::<String>()).unwrap();
    let train =
        |more: &str| run_in(folder.path(), &format!("train-annotator train.conllu --language Klingon {more}"), "");
    assert!(train("--out a --test train.conllu").unwrap_err().contains("cannot be a test"));
    train("--out a").unwrap();
    assert!(train("--out a").unwrap_err().contains("already holds an annotator"));
    train("--out b --threads 1").unwrap();
    let weights = |name: &str| folder.path().join(name).join("weights.gz");
    assert_eq!(std::fs::read(weights("a")).unwrap(), std::fs::read(weights("b")).unwrap());

    let output = run_in(folder.path(), "annotate - --annotator a", "pepen zum dodota gigivi").unwrap();
    assert!(output.contains("2-3\tzum"));
    assert_eq!(
        labels(&read_conllu(&output).unwrap()[0]),
        "pepen//5/nsubj zu//4/case dem//4/det dodota//5/obj gigivi//0/root"
    );
    std::fs::write(weights("a"), b"cut short").unwrap();
    assert!(run_in(folder.path(), "annotate - --annotator a", "").unwrap_err().contains("weights.gz is damaged"));
}

#[test]
fn imported_sentences_are_found_however_they_were_cut() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(
        &file,
        conllu("Go/VERB/VB/0/root !/PUNCT/./1/punct", "")
            + &conllu("Do/AUX/VB/3/aux n't/PART/RB/3/advmod stay/VERB/VB/0/root", ""),
    )
    .unwrap();
    let annotator = Annotator::open(&AnnotatorChoice::Paths(vec![file.path().to_owned()]), None, &[]).unwrap();
    let found = annotator.annotate(&["", "Go!  Don't stay"], &Uninterrupted).unwrap();
    assert_eq!(labels(&found[1]), "Go/VB/0/root !/./1/punct Do/VB/5/aux n't/RB/5/advmod stay/VB/0/root");
    assert_eq!(found[1].words[3].span, 7..10);
    assert!(
        annotator
            .annotate(&["Go! Now"], &Uninterrupted)
            .unwrap_err()
            .to_string()
            .contains("lack at least 1 sentence, such as \"Go! Now\"")
    );
}

#[test]
fn imported_sentences_that_differ_in_a_space_stay_apart() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(
        &file,
        conllu("everyday/ADJ/JJ/0/root ./PUNCT/./1/punct", "")
            + &conllu("every/DET/DT/2/det day/NOUN/NN/0/root ./PUNCT/./2/punct", ""),
    )
    .unwrap();
    let annotator = Annotator::open(&AnnotatorChoice::Paths(vec![file.path().to_owned()]), None, &[]).unwrap();
    let found = annotator.annotate(&["everyday.", "every day."], &Uninterrupted).unwrap();
    assert_eq!([found[0].words.len(), found[1].words.len()], [2, 3]);
}

/// Answers as CoreNLP does, with every word a noun under the first. It drops the line `lost`, and fails on `slow`.
fn serve_corenlp() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let mut reader = BufReader::new(&stream);
            let head = reader
                .by_ref()
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect::<Vec<_>>()
                .join("\n")
                .to_lowercase();
            let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).unwrap();
            let text = std::io::read_to_string(reader.take(length)).unwrap();
            let sentence = |line: &str| {
                let words: Vec<_> = line.split(' ').collect();
                let arcs = (1..=words.len()).map(|id| json!({"dep": if id == 1 { "ROOT" } else { "nmod:of" }, "governor": usize::from(id > 1), "dependent": id}));
                let tokens = words.iter().map(|word| json!({"word": "ignored", "originalText": word, "pos": "NN"}));
                json!({"parse": format!("(ROOT\n  (NP{}))", " (NN w)".repeat(words.len())), "tokens": Vec::from_iter(tokens), "basicDependencies": Vec::from_iter(arcs)})
            };
            let is_proper = head.starts_with("post /?properties=%7b")
                && head.contains("ssplit.eolonly")
                && head.contains("content-type: text/plain")
                && text.lines().all(|line| !line.is_empty());
            let (status, body) = match is_proper && text != "slow" && text.len() < 100_000 {
                true => (
                    200,
                    json!({"sentences": Vec::from_iter(text.lines().filter(|line| *line != "lost").map(sentence))})
                        .to_string(),
                ),
                false => (500, "CoreNLP request timed out".to_owned()),
            };
            write!(stream, "HTTP/1.1 {status} X\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}", body.len())
                .unwrap();
        }
    });
    address
}

#[test]
fn a_corenlp_server_is_asked_in_its_own_way() {
    let address = serve_corenlp();
    let annotator = Annotator::open(&AnnotatorChoice::Server(address.clone()), Some("en"), &[]).unwrap();
    let texts: Vec<_> = ["1+1 50% café", ""].into_iter().cycle().take(20_000).collect();
    let found = annotator.annotate(&texts, &Uninterrupted).unwrap();
    assert_eq!(labels(&found[19_998]), "1+1/NN/0/root 50%/NN/1/nmod:of café/NN/1/nmod:of");
    assert_eq!(found[0].paths()[2].as_deref(), Some("ROOT-NP-NN"));
    for (texts, cause) in [(&["a", "lost"][..], "1 sentence for 2 lines"), (&["slow"], "timed out")] {
        assert!(format!("{:#}", annotator.annotate(texts, &Uninterrupted).unwrap_err()).contains(cause));
    }
    let analysis = format!("linguistics --limit 1 --same-split --counts 5 --categories N --annotator {address}");
    let table = run(&analysis, "").unwrap();
    assert!(table.contains(",CoreNLP,") && !table.contains("127.0.0.1"), "{table}");
}
