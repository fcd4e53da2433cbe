"""These tests run on the installed package. Their expected values are PyTorch's, from tests/fixtures."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest

import headscope

REPOSITORY = Path(__file__).resolve().parents[2]
LETTER = "她给母亲写了一封长信。"


def fixture(name):
    return json.loads((REPOSITORY / "tests/fixtures" / name).read_text(encoding="utf-8"))


def command(*words):
    done = subprocess.run([sys.executable, "-m", "headscope", *map(str, words)], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("HEADSCOPE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HEADSCOPE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def model():
    return headscope.Model("zh-en")


@pytest.fixture(scope="session")
def pairs():
    with open(REPOSITORY / "assets/demo.tsv", encoding="utf-8", newline="") as file:
        return [(row["zh"], row["en"]) for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)]
