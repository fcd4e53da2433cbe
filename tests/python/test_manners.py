"""It behaves as a Python package should."""

import _thread
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nbclient
import nbformat
import pytest
from conftest import LETTER, REPOSITORY, command

import headscope


@pytest.mark.parametrize(
    ("call", "kind", "cause"),
    [
        (lambda model: model.translate(LETTER, mask="cross.9.0"), ValueError, "cross.9.0"),
        (lambda model: model.translate(LETTER, maks=""), TypeError, "did you mean 'mask'"),
        (lambda model: model.translate(LETTER, beam=0), headscope.Error, "`beam`"),
        (lambda model: model.translate(LETTER, device="cpu"), TypeError, "Model()"),
        (lambda model: model.translate(3), TypeError, "not int"),
        (lambda model: model.score([LETTER], []), ValueError, "1 sources but 0"),
        (lambda model: headscope.sweep("missing.tsv"), FileNotFoundError, "missing.tsv"),
        (lambda model: headscope.sweep([LETTER], top=3), headscope.Error, "no references, which `top` needs"),
        (lambda model: headscope.sweep(no_cache="no"), TypeError, "True or False"),
        (lambda model: headscope.Model(limit=3), TypeError, "'limit'"),
        (lambda model: headscope.Model("./missing"), headscope.Error, "missing"),
    ],
)
def test_an_exception_names_its_cause(model, call, kind, cause):
    with pytest.raises(kind, match=cause):
        call(model)


def test_a_warning_points_at_the_callers_line(model):
    with pytest.warns(headscope.HeadscopeWarning, match="row 1: the sentence") as warned:
        assert model.translate([LETTER * 500, LETTER])[0] == ""
    assert {warning.filename for warning in warned} == {__file__}


@pytest.fixture
def listening_for_ctrl_c():
    """A shell starts its background jobs with Ctrl-C ignored."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


@pytest.mark.usefixtures("listening_for_ctrl_c")
def test_ctrl_c_stops_a_sweep_that_has_shown_its_progress(model, pairs, capsys):
    def interrupt_once_there_is_a_bar():
        # This can only run because the sweep has let go of the interpreter's lock.
        while "%|" not in capsys.readouterr().err:
            time.sleep(0.05)
        _thread.interrupt_main()

    threading.Thread(target=interrupt_once_there_is_a_bar, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        headscope.sweep(pairs * 5, model=model, no_cache=True, out="out")
    assert not Path("out/heads.csv").exists()
    assert "her mother" in model.translate(LETTER)


def test_threads_share_a_model(model):
    masks = ["", "cross.5.3"] * 8
    with ThreadPoolExecutor(4) as pool:
        translations = list(pool.map(lambda mask: model.translate(LETTER, mask=mask, threads=1), masks))
    assert [text.split()[-2] for text in translations] == ["her", "his"] * 8


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_can_go_on(model):
    her = model.translate([LETTER] * 4)
    child = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(model.translate([LETTER] * 4) != her), daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_the_wheel_has_the_command_and_its_completions():
    program = shutil.which("headscope", path=Path(sys.executable).parent) or "headscope"
    assert subprocess.run([program, "--version"], capture_output=True, text=True).stdout.split() == ["headscope", headscope.__version__]
    assert subprocess.run([program, "sweep", "--corpus=missing.tsv"], capture_output=True).returncode == 1
    assert "--against-zeroing" in command("--completions", "bash")


@pytest.mark.skipif(not (os.environ.get("DISPLAY") and shutil.which("xdotool")), reason="it needs X and xdotool")
@pytest.mark.filterwarnings("ignore::headscope.HeadscopeWarning")
def test_a_result_opens_in_the_window(model, pairs):
    window = headscope.sweep(pairs[:4], model=model).open()
    try:
        subprocess.run(["xdotool", "search", "--sync", "--pid", str(window.pid)], timeout=60, check=True)
        # The window keeps a copy of its workspace, which then has the sweep's corpus.
        deadline = time.monotonic() + 60
        while not any(pairs[3][1] in file.read_text(encoding="utf-8") for file in Path("home").rglob("*.headscope")):
            assert time.monotonic() < deadline and window.poll() is None
            time.sleep(0.2)
    finally:
        window.terminate()


def test_the_types_are_current_and_catch_a_mistake():
    printed = subprocess.run([sys.executable, REPOSITORY / "scripts/python_keywords.py"], capture_output=True, text=True)
    assert printed.stdout == Path(headscope.__file__).with_name("_keywords.pyi").read_text()

    Path("use.py").write_text('import headscope\nheadscope.Model().translate("a", beam=4).upper()\nheadscope.sweep(top="3")\n')
    checked = subprocess.run([sys.executable, "-m", "mypy", "use.py"], capture_output=True, text=True)
    assert [line.split(":")[1] for line in checked.stdout.splitlines() if ": error:" in line] == ["3"]
    assert "against_zeroing: With `ablation` mean" in headscope.sweep.__doc__


def test_the_notebook_runs_to_its_figure():
    notebook = nbformat.read(REPOSITORY / "examples/from_a_sentence_to_a_figure.ipynb", as_version=4)
    nbclient.execute(notebook)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 2
    assert Path("heads.pdf").exists()
