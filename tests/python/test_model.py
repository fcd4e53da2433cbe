import numpy
import pandas
import pytest
from conftest import LETTER, REPOSITORY, fixture

import headscope

CASES = fixture("zh-en.json")["cases"]


@pytest.mark.parametrize("case", CASES, ids=range(len(CASES)))
def test_a_sentence_gives_what_pytorch_gives(model, case):
    source, mask = case["source"], case["mask"]
    assert model.translate([source], mask=mask) == [case["text"]]

    trace = model.trace(source, mask=mask)
    assert (trace.source_ids, trace.target_ids) == (case["source_ids"], case["target_ids"])
    assert trace.log_probs == pytest.approx(case["log_probs"], abs=1e-3)
    assert trace.attention["cross"].shape == (6, 8, len(trace.target_ids), len(trace.source_ids))
    assert trace.attention["cross"].dtype == numpy.float32
    for head, weights in case["last_rows"].items():
        kind, layer, number = head.split(".")
        assert trace.attention[kind][int(layer), int(number), -1] == pytest.approx(weights, abs=1e-3)


def test_scores_are_pytorchs_and_stay_in_their_rows(model):
    cases = [case for case in CASES if case["source"] == LETTER]
    assert len({case["mask"] for case in cases}) == 3
    for case in cases:
        with pytest.warns(headscope.HeadscopeWarning, match="row 1: it has no reference"):
            refused, scored = model.score([LETTER, LETTER], ["", case["text"]], mask=case["mask"])
        assert refused.log_prob is None
        assert scored.log_probs == pytest.approx(case["log_probs"], abs=1e-3)
        assert scored.log_prob == pytest.approx(sum(case["log_probs"]), abs=1e-2)


@pytest.mark.filterwarnings("ignore::headscope.HeadscopeWarning")
def test_means_and_factors_are_pytorchs(model):
    expected = fixture("means.json")[0]
    trace = model.trace(expected["texts"][0], mask=expected["mask"], mean_corpus=expected["texts"])
    assert trace.target_ids == expected["target_ids"]
    assert trace.log_probs == pytest.approx(expected["log_probs"], abs=1e-3)


@pytest.mark.parametrize("mask", ["cross.5.3", ["cross.5.3"], {"cross.5.3": 0}, {"cross.5.3": None}])
def test_a_mask_may_be_text_a_list_or_a_dict(model, mask):
    assert model.translate(LETTER, mask=mask) == "She wrote a long letter to his mother."


def test_a_call_overrides_the_models_keywords():
    masked = headscope.Model(mask="cross.5.3")
    assert "his" in masked.translate(LETTER)
    assert "her mother" in masked.translate(LETTER, mask=[])


@pytest.mark.filterwarnings("ignore::headscope.HeadscopeWarning")
def test_every_row_of_a_list_is_a_sentence(model):
    awkward = ["", "source", "zh\ten", '{"a": "b"}', "-1", "你好，\n世界", "a ||| b", "2024", LETTER, "", " "]
    alone = [model.translate(" ".join(text.splitlines())) for text in awkward]
    assert model.translate(awkward) == alone
    assert model.translate(iter(awkward)) == alone
    assert model.translate(numpy.array(awkward)) == alone
    assert [model.translate([text])[0] for text in awkward] == alone
    assert model.translate([]) == []


def test_a_gap_in_a_column_keeps_its_row(model):
    her = "She wrote a long letter to her mother."
    for column in (pandas.Series([None, LETTER, float("nan")]), pandas.Series([None, LETTER, None], dtype="string")):
        assert model.translate(column) == ["", her, ""]
        assert model.translate(pandas.DataFrame({"zh": column, "en": ["a", "b", "c"]})) == ["", her, ""]


def test_extras_and_figures_of_a_trace(model):
    trace = model.trace(LETTER, with_=["alti", "lens"])
    sources, targets = len(trace.source_ids), len(trace.target_ids)
    assert trace.alti.shape == (targets, sources + targets)
    assert trace.alti.sum(axis=1) == pytest.approx(1, abs=1e-4)
    assert trace.lens[-1] == pytest.approx(trace.log_probs, abs=1e-4)
    assert {"attention-all", "sources", "lens"} <= set(trace.figures)
    assert model.trace(LETTER, "A letter.").translation == "A letter."


def test_a_language_model_takes_its_languages_and_shots():
    folder = REPOSITORY / "tests/fixtures/tiny-llama"
    with pytest.raises(headscope.Error, match="`source_lang` and `target_lang`"):
        headscope.Model(folder).translate("Hallo")
    prompted = headscope.Model(folder, source_lang="de", target_lang="en", shots=[("Ja", "Yes")])
    with pytest.warns(headscope.HeadscopeWarning, match='1 shot; first "Ja" → "Yes"'):
        trace = prompted.trace("Hallo")
    assert list(trace.attention) == ["dec"]
    assert "Yes" in "".join(trace.source_tokens)
