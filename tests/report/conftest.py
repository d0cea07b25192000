"""Synthetic run folders whose reports several test modules read."""

from pathlib import Path

import pytest

from htkwrap.report.build import build_report
from htkwrap.report.figures import Figure
from tests.report.simulate import HOSTILE, Study, flat, small, speakers


@pytest.fixture(scope="session")
def planted_run(tmp_path_factory):
    """Two speakers with pooled maps. The merge to five classes helps the first a great deal."""

    def truth(speaker, units, size):
        return flat(speaker, units, size) + 0.4 * (speaker == 0 and units == "clustered" and size == 5)

    recipe = {"model": {"mixture_start": "identical"}, "decoding": {"bigram_from": "all"}}
    study = small(truth=truth, speakers=("ann", "bob"), named=("jeffers",), across=(4,), recipe=recipe)
    return build_report(study.write(tmp_path_factory.mktemp("planted"))).parent


@pytest.fixture(scope="session")
def hostile_run(tmp_path_factory):
    """Maps for each fold, and names that would run as code if they were not kept as text."""
    names = {"speakers": HOSTILE[:4:3], "named": HOSTILE[4:6], "extra_words": HOSTILE, "phonemes": (*HOSTILE, "aa")}
    study = small(**names, vocabulary=3, by_fold=True)
    return build_report(study.write(tmp_path_factory.mktemp("hostile") / "my run")).parent


@pytest.fixture(scope="session")
def paper_run(tmp_path_factory):
    """All 45 phonemes, several published maps and a large vocabulary, which give wide and long tables."""
    study = Study(speakers=speakers(2), named=("lee", "jeffers", "neti"), folds=3, vocabulary=400, by_fold=True)
    return build_report(study.write(tmp_path_factory.mktemp("paper")), column_figures=True).parent


@pytest.fixture
def undrawn(monkeypatch):
    """Drawing is slow, so tests of words and tables skip it."""
    monkeypatch.setattr(Figure, "write", lambda *_: [Path(__file__)])
