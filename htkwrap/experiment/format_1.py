"""Migrating the records and kept models of a run folder of format 1, whose jobs had other keys.

When a job has no record, the key that it had in format 1 is made again. What is stored under that key is converted,
and stored under the new one. The fields below are those that format 1 hashed, so they never change.
"""

import io
from contextlib import suppress
from dataclasses import make_dataclass
from functools import cache
from typing import Any

import numpy as np

from htkwrap.corpus.splits import Split
from htkwrap.errors import HtkwrapError
from htkwrap.experiment import jobs
from htkwrap.experiment.examples import KeyedExamples
from htkwrap.formats.archive import read_archive
from htkwrap.hmm.models import ModelSet
from htkwrap.recipe.schema import Recipe
from htkwrap.recogniser.steps import Projection
from htkwrap.recogniser.stored import TRAINED_FILE
from htkwrap.recogniser.training import Trained
from htkwrap.recogniser.units import make_units
from htkwrap.runner.job import Job
from htkwrap.runner.keys import digest
from htkwrap.runner.store import Store, as_json

_IN_STAGES = {"units": "phonemes", "start_from": None, "passes": 11, "viseme_passes": 16}


def migrate(store: Store, recipe: Recipe, job: Job, examples: KeyedExamples, split: Split) -> None:
    """``split`` is the one that the job tests, or chooses for."""
    if job.key not in store and not (recipe.features.reduce or (recipe.lda and examples.examples.segments)):
        convert = _of_segments if examples.examples.segments else _of_sentences
        if record := convert(store, recipe, job, examples, split):
            store.add(job.key, as_json(record))


def _of_segments(
    store: Store, recipe: Recipe, job: Job, examples: KeyedExamples, split: Split
) -> dict[str, Any] | None:
    task, testing = job.arguments, job.function is jobs.test
    network, scale = task.decodings[0].network, recipe.decoding.scale
    network = "one" if network == "word" else network
    method = _fields(features=recipe.features, network=network, scale=scale, engine=task.engine, htk=task.htk)
    parts, penalties = (examples.key(task.train), examples.key(task.test)), [each.penalty for each in task.decodings]
    design = _fields(**vars(task.design.stages[-1]))
    old = store.get(digest("run_test" if testing else "run_candidate", digest(1, method), parts, design, penalties))
    return {"hypotheses": old["answers"], "models": old["models"]} if old and testing else old


def _of_sentences(
    store: Store, recipe: Recipe, job: Job, examples: KeyedExamples, split: Split
) -> dict[str, Any] | None:
    task, own = job.arguments, examples.examples
    train, test = (digest([examples.digests[row] for row in examples.rows(rows)]) for rows in (split.train, split.test))
    units = [stage.units for stage in task.design.stages if hasattr(stage, "units")]
    passes = [stage.passes for stage in task.design.stages if hasattr(stage, "passes")]
    stages = [_fields(units=each, passes=count) for each, count in zip(units, passes, strict=False)]
    model = recipe.model.model_copy(update=_IN_STAGES)
    design = _fields(stages=stages, model=model, features=recipe.features, lda=recipe.lda)
    reuse_key = digest(digest(1, task.engine, task.htk, own.vocabulary), train, design)
    decoding = recipe.decoding.model_copy(update={"network": "bigram", "grammar": None} if own.network else {})
    testing = digest(decoding, own.network, own.labels if decoding.bigram_from == "all" else None)
    old, pairs = store.get(digest(reuse_key, testing, test)), [[each.scale, each.penalty] for each in task.decodings]
    if job.function is jobs.try_out:  # only the winner of the tuning was stored, so it alone gets a point
        return old and {"n": [1] * len(task.test), "net": [[int(p == old["tuned"])] * len(task.test) for p in pairs]}
    if job.reuse_key and (saved := store.saved(reuse_key)) and not store.saved(job.reuse_key):
        with suppress(HtkwrapError):
            store.save(job.reuse_key, _trained(saved, recipe, examples, units[-1]))
    if old is None or old.pop("tuned", pairs[0]) != pairs[0]:
        return None
    return old | {"hypotheses": [[own.vocabulary.words[word] for word in read] for read in old["hypotheses"]]}


def _trained(saved: bytes, recipe: Recipe, examples: KeyedExamples, units: Any) -> bytes:
    names, arrays, _ = read_archive(io.BytesIO(saved), "trained models", 1)
    vocabulary, parts = examples.examples.vocabulary, ("states", "transitions", "weights", "means", "variances")
    trained = Trained(
        vocabulary,
        make_units(units, vocabulary, recipe.model.states, recipe.model.word_states),
        ModelSet(tuple(names), *(arrays[name] for name in (*parts, "variance_floor"))),
        (Projection(arrays["shifts"], arrays["centre"], arrays["matrices"]),) if "matrices" in arrays else (),
        tuple(arrays["log_likelihoods"].tolist()),
        tuple(np.flatnonzero(~arrays["used"]).tolist()),
        tuple(arrays["examples"].tolist()),
    )
    TRAINED_FILE.write(file := io.BytesIO(), trained)
    return file.getvalue()


def _fields(**values: object) -> object:
    return _dataclass(*values)(**values)


@cache
def _dataclass(*names: str) -> type:
    return make_dataclass("Fields", names)
