import csv
import json
from pathlib import Path

import pandas
import pytest
import sacrebleu
from conftest import REPOSITORY, command, fixture

import headscope

pytestmark = pytest.mark.filterwarnings("ignore::headscope.HeadscopeWarning")


def corpora(pairs):
    sources, references = map(list, zip(*pairs))
    frame = pandas.DataFrame({"id": range(len(pairs)), "en": references, "zh": sources})
    Path("pairs.tsv").write_text("".join(f"{source}\t{reference}\n" for source, reference in pairs), encoding="utf-8")
    return [
        {"corpus": pairs},
        {"corpus": frame},
        {"corpus": frame.set_axis(["a", "b", "c"], axis=1), "columns": ["c", 2]},
        {"corpus": frame.to_dict("records")},
        {"corpus": pandas.DataFrame(pairs)},
        {"corpus": sources, "reference": references},
        {"corpus": frame["zh"], "reference": frame["en"]},
        {"corpus": "pairs.tsv"},
        {"limit": len(pairs)},
    ]


def test_a_sweep_is_pytorchs_whatever_form_the_corpus_has(model, pairs):
    expected = fixture("sweep.json")["heads"]
    for keywords in corpora(pairs[:12]):
        heads = pandas.DataFrame(headscope.sweep(model=model, measures="translations", **keywords).tables["heads"])
        assert list(heads["head"]) == list(expected)
        assert list(heads["bleu"]) == pytest.approx([scores["bleu"] for scores in expected.values()], abs=1e-3)


def as_in_csv(cell, written):
    if cell is None or isinstance(cell, bool):
        return written == {None: "", True: "true", False: "false"}[cell]
    if isinstance(cell, str):
        return written in (cell, f"'{cell}")
    return float(written) == pytest.approx(cell, rel=1e-6)


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("sweep", {"limit": 6, "ablation": "mean", "against_zeroing": True}),
        ("prune", {"limit": 8, "counts": [2, 4]}),
        ("contrast", {"limit": 3}),
        ("characters", {"model": "fi-en-char-d7", "beside": "fi-en-bpe-d7", "limit": 6}),
        ("linguistics", {"limit": 8, "counts": [0, 5], "categories": ["N"]}),
        ("probe", {"model": "fi-en-char-d4", "tasks": "pos", "layers": 1, "usual": True, "limit": 80}),
        ("compare", {"model": "fi-en-char-d7", "beside": "fi-en-bpe-d7", "limit": 6, "heads": True}),
        ("depth", {"limit": 6}),
        ("suspects", {"limit": 6, "mask": "cross.5.3"}),
    ],
)
def test_an_analysis_has_the_tables_and_figures_that_its_command_writes(name, keywords):
    def flag(keyword, value):
        text = ",".join(map(str, value)) if isinstance(value, list) else value
        return "--" + keyword.replace("_", "-") + ("" if value is True else f"={text}")

    command(name, "--out=out", "--no-cache", *(flag(*item) for item in keywords.items()))
    result = getattr(headscope, name)(**keywords)

    def written(ending):
        return {file.relative_to("out").with_suffix("").as_posix(): file for file in Path("out").rglob(f"*.{ending}")}

    assert set(result.figures) == set(written("png"))
    assert set(result.tables) == set(written("csv")) != set()
    for table, file in written("csv").items():
        with open(file, encoding="utf-8", newline="") as lines:
            header, *rows = csv.reader(lines)
        columns = result.tables[table]
        assert list(columns) == header
        for column, cells in zip(columns.values(), zip(*rows)):
            assert all(as_in_csv(*pair) for pair in zip(column, cells, strict=True)), table
    summaries = sorted(Path("out").rglob("summary.json"), reverse=True)
    assert result.records == [json.loads(file.read_text(encoding="utf-8")) for file in summaries]


def test_a_figure_saves_and_shows(model):
    figure = headscope.depth(model=model, limit=4).figures["depth-bleu"]
    for name, start in [("a.pdf", b"%PDF"), ("a.svg", b"<svg"), ("a.png", b"\x89PNG"), ("a.csv", b"encoder_layers,")]:
        figure.save(name, width="one-column")
        assert Path(name).read_bytes().startswith(start)
    assert figure._repr_png_()[0].startswith(b"\x89PNG")
    assert figure.provenance["model"] == "zh-en"
    with pytest.raises(headscope.Error, match="must end in one of"):
        figure.save("a.jpg")


def test_scores_are_sacrebleus(pairs):
    translations = ["hypothesis", "", *(english for _, english in pairs[1:30])]
    references = [["reference", "Yes.", *(english for _, english in pairs[start : start + 29])] for start in (0, 2)]
    for given, expected in [(references, references), (references[0], references[:1])]:
        scores = headscope.score(translations, given)
        assert scores["bleu"] == pytest.approx(sacrebleu.corpus_bleu(translations, expected).score)
        assert scores["chrf"] == pytest.approx(sacrebleu.corpus_chrf(translations, expected).score)


def test_a_model_beside_itself_tests_its_mask(model):
    expected = fixture("two-models.json")
    scores = headscope.compare(model=model, beside=model, mask=expected["pruned"], limit=40).tables["compare-scores"]
    for place, metric in enumerate(scores["metric"]):
        # The fixture has the full model first.
        assert scores["difference"][place] == pytest.approx(-expected["scores"][metric]["difference"], abs=1e-3)


def test_a_masked_model_is_refused_beside_another(model):
    with pytest.raises(TypeError, match="never masked"):
        headscope.compare(model=model, beside=headscope.Model("zh-en", mask="cross.5.3"), limit=1)


def test_minimal_pairs_may_be_tuples_or_a_frame(model):
    frame = pandas.read_csv(REPOSITORY / "assets/pairs/zh-en.tsv", sep="\t").head(4)
    tuples = list(frame[["source", "correct", "wrong"]].itertuples(index=False))
    by_file = headscope.contrast(model=model, limit=4).tables["contrast-heads"]
    for corpus in (frame, tuples):
        assert headscope.contrast(corpus, model=model).tables["contrast-heads"]["margin"] == by_file["margin"]


def test_what_commands_print_comes_back(model, pairs):
    assert headscope.align(pairs[:3], model=model).lines == command("align", "--limit=3").splitlines()
    assert headscope.tokenize(pairs[:1]).records[0]["source"]["ids"] == fixture("zh-en.json")["cases"][0]["source_ids"]
    assert "2\tdog\t" in headscope.annotate(["The dog sleeps."], annotator="en")


def test_a_model_is_exported_and_trained(model, pairs):
    headscope.export_model(model=model, mask="cross.5.3", out="exported", limit=2)
    assert "his mother" in headscope.Model("exported").translate(pairs[0][0])
    assert headscope.train(pairs[:40], model="zh-en", steps=1, out="trained").records[0]["pairs"] == 38
    assert len(headscope.Model(Path("trained")).heads) == 144
