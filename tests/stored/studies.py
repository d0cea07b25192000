"""Stores a small run of each study as this release writes it: python tests/stored/studies.py NAME

It uses only documented functions, so it also records with an earlier release on PYTHONPATH.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import htkwrap

_SENTENCES = {"speakers": 1, "sentences": 20, "vocabulary": 10, "dimensions": 2, "sentence_length": 3}
_WORDS = {"speakers": 2, "sentences": 18, "vocabulary": 3, "dimensions": 4, "sentence_length": 1}


def recipe(study, corpus, **sections):
    """The stored runs, and the tests of safety, all take their recipes from here."""
    small = {"preset": "classic", "folds": {"count": 2, "test": 4}, "model": {"mixtures": 1}}
    return {"study": study, "corpus": corpus} | small | sections


SWEEP = recipe("viseme-sweep", {"synthetic": _SENTENCES}, maps={"from": "pooled", "sizes": [2, 5]})
STUDIES = {
    "sweep": SWEEP | {"maps": {"sizes": [4], "inner_folds": 2, "published": ["lee"]}},
    "tuned": recipe("recognition", SWEEP["corpus"], decoding={"tune": {"scales": [1, 15], "penalties": [0, -10]}}),
    "lda": recipe("recognition", SWEEP["corpus"], lda={"context": 1, "dimensions": 3}, keep={"models": True}),
    "words": recipe(
        "isolated-words",
        {"synthetic": _WORDS, "repetitions": 3},
        folds={"leave_out": "repetition"},
        segments={"speakers": "pooled", "search": {"states": [1, 3]}},
    ),
    "phones": recipe(
        "segmented-phones",
        {"synthetic": _WORDS | {"speakers": 1}},
        segments={"search": {"penalties": [0, -10], "inner_folds": 2}},
    ),
}


def record_run(settings, folder):
    """A run without its report, which is large and can be built again."""
    htkwrap.run(settings, folder, jobs=1)
    for name in ("figures", "tables"):
        shutil.rmtree(folder / name)
    (folder / "report.html").unlink()


if __name__ == "__main__":
    if (target := Path(__file__).with_name(f"{sys.argv[1]}-studies.zip")).exists():
        sys.exit(f"{target} exists already.")
    with tempfile.TemporaryDirectory() as temporary:
        for name, settings in STUDIES.items():
            record_run(settings, Path(temporary, name))
        shutil.make_archive(str(target.with_suffix("")), "zip", temporary)
