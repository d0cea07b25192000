"""Lip-reading experiments from one YAML recipe, on HTK or on a fast built-in engine."""

from htkwrap.api.importing import import_models
from htkwrap.api.recognisers import align, fit, load_model, times, train, transcribe
from htkwrap.api.results import Run, build_report, compare, status
from htkwrap.api.running import check, init, load_recipe, make_corpus, read_corpus, run, synth
from htkwrap.api.scoring import cluster, score
from htkwrap.api.video import features, landmarks, modes, overlay
from htkwrap.api.viewers import (
    export_answers,
    group_test,
    prepare_viewers,
    read_answers,
    rename_participant,
    serve_viewers,
    withdraw_participant,
)
from htkwrap.errors import HtkwrapError
from htkwrap.version import __version__

__all__ = [
    "HtkwrapError",
    "Run",
    "__version__",
    "align",
    "build_report",
    "check",
    "cluster",
    "compare",
    "export_answers",
    "features",
    "fit",
    "group_test",
    "import_models",
    "init",
    "landmarks",
    "load_model",
    "load_recipe",
    "make_corpus",
    "modes",
    "overlay",
    "prepare_viewers",
    "read_answers",
    "read_corpus",
    "rename_participant",
    "run",
    "score",
    "serve_viewers",
    "status",
    "synth",
    "times",
    "train",
    "transcribe",
    "withdraw_participant",
]
