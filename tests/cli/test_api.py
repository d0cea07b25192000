import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import htkwrap
from htkwrap import HtkwrapError
from htkwrap.cli import main

MANUAL = (Path(__file__).parents[2] / "docs" / "python.md").read_text(encoding="utf-8")
TINY = """
corpus: {synthetic: {speakers: 1, sentences: 30, vocabulary: 10, dimensions: 4, sentence_length: 2}}
folds: {count: 1, test: 5}
model: {mixtures: 1}
maps: {sizes: []}
"""


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_each_command_has_a_documented_function_that_no_submodule_hides():
    offered = set(htkwrap.__all__)
    assert set(main.commands) - offered == {"import", "report", "viewers"}
    assert not offered & {module.name for module in pkgutil.iter_modules(htkwrap.__path__)}
    assert offered <= set(dir(htkwrap))
    for name in offered - {"__version__", "HtkwrapError"}:
        assert getattr(htkwrap, name).__doc__ and f"`{name}(" in MANUAL


def test_the_interface_and_help_import_no_heavy_library():
    code = "import sys, htkwrap.cli; from htkwrap import *; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "htkwrap.api" in loaded
    assert not {"numpy", "numba", "pydantic", "matplotlib", "av", "jinja2", "yaml"} & set(loaded)


def test_the_manuals_example_runs_and_its_folder_can_be_read_again():
    names = {}
    exec(re.search(r"```python\n(.*?)```", MANUAL, re.DOTALL)[1], names)
    again = htkwrap.Run("runs/small")
    assert again == names["run"] and again.report.is_file()
    assert {2, 10} <= {row["size"] for row in again.results}
    assert htkwrap.status("runs/small").state == "finished"


def test_a_run_goes_beside_its_recipe_by_default():
    Path("study").mkdir()
    Path("study/tiny.yaml").write_text(TINY)
    assert htkwrap.run("study/tiny.yaml", jobs=1).report == Path("study/runs/tiny/report.html")
    assert Path("study/runs/tiny/report.html").is_file()


@pytest.mark.parametrize(
    ("given", "typed"),
    [
        ("model.mixtures=3", ["model.mixtures=3"]),
        ({"model.mixtures": np.int64(3), "maps.sizes": range(2, 4)}, ["model.mixtures=3", "maps.sizes=2,3"]),
        ({"maps.sizes": "all", "model.variance_floor": 1e-5}, ["maps.sizes=all", "model.variance_floor=0.00001"]),
        ({"corpus.dictionary": Path("é #1/d.txt")}, ["corpus.dictionary=é #1/d.txt"]),
        ({"maps": htkwrap.load_recipe({"corpus": {}, "maps": {"from": "pooled"}}).maps}, ["maps.from=pooled"]),
        ({"features": {"deltas": 2}, "corpus.dictionary": None}, ["features.deltas=2", "corpus.dictionary=null"]),
    ],
)
def test_overrides_mean_what_they_would_on_the_command_line(given, typed):
    assert htkwrap.load_recipe("starter", given) == htkwrap.load_recipe("starter", typed)


def test_one_path_or_a_text_of_labels_serves_for_a_list():
    Path("said").write_text("u1 sil p aa b iy\nu2 p b aa iy\n")
    Path("read").write_text("u1 p aa b iy sp\nu2 b b aa iy\n")
    found = htkwrap.score("said", Path("read"), ignore="sil,sp", confusions="k.csv")
    assert (found.n, found.correctness) == (8, 7 / 8)
    assert htkwrap.cluster("k.csv").merges == htkwrap.cluster([Path("k.csv")], "maps.csv").merges
    assert Path("maps.csv").read_text().startswith("speaker,size,class,phoneme")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: htkwrap.run("demo", jobs=0), "1 or more"),
        (lambda: htkwrap.run({"corpus": {"synthetic": {}}}), "Give the run folder"),
        (lambda: htkwrap.cluster([]), "empty"),
        (lambda: htkwrap.synth("corpus", speakers=0), "speakers"),
        (lambda: htkwrap.features("demo", "out"), "no video"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing(call, message):
    with pytest.raises(HtkwrapError, match=message):
        call()
    assert not any(Path().iterdir())
