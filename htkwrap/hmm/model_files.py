"""Model sets to and from MMFs."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from htkwrap.errors import HtkwrapError
from htkwrap.formats.mmf import Definitions, read_mmf
from htkwrap.formats.text import write_text
from htkwrap.hmm.models import ModelSet
from htkwrap.resources import render

MAX_VALUES = 1 << 26
"""Of a model set's means, and of its transitions, when padded to the largest state and model."""
MAX_NAME_BYTES = 255
"""HTK 3.4.1 reads no longer name."""


def read_models(paths: Path | Sequence[Path]) -> ModelSet:
    """The models in text or binary MMFs, in the files' order. Tied states stay tied; other shared parts are copied.

    The variance floor is the macro ``varFloor1``, or 0 without it.
    """
    files = [paths] if isinstance(paths, Path) else list(paths)
    return model_set(read_mmf(files), files)


def model_set(definitions: Definitions, files: Sequence[Path]) -> ModelSet:
    """What ``read_models`` makes of the definitions in ``files``."""
    place = ", ".join(map(str, files))
    if not (found := definitions.macros["~h"]):
        raise HtkwrapError(f"{place}: defines no model (~h). Give the file of models as well as that of macros.")
    pool = list(dict.fromkeys(state for model in found.values() for state in model.states))
    numbers = {state: number for number, state in enumerate(pool)}
    most = max(len(model.states) for model in found.values())
    shape = (len(pool), max(state.size for state in pool), definitions.dimensions)
    if (values := max(shape[0] * shape[1] * shape[2], len(found) * (most + 2) ** 2)) > MAX_VALUES:
        raise HtkwrapError(f"{place}: the models need a table of {values:,} values; the limit is {MAX_VALUES:,}.")

    states = np.full((len(found), most), -1, np.int32)
    transitions = np.zeros((len(found), most + 2, most + 2))
    for number, model in enumerate(found.values()):
        size = len(model.states)
        states[number, :size] = [numbers[state] for state in model.states]
        transitions[number, : size + 2, : size + 2] = model.transitions
    weights, means, variances = np.zeros(shape[:2]), np.zeros(shape), np.ones(shape)
    for number, state in enumerate(pool):
        listed = number, state.slots
        weights[listed], means[listed], variances[listed] = state.weights, state.means, state.variances
    floor = definitions.macros["~v"].get("varFloor1", np.zeros(shape[2]))
    return ModelSet(tuple(found), states, transitions, weights, means, variances, floor)


def write_models(path: Path, models: ModelSet, kind: str = "USER") -> None:
    """Write a text MMF for features of HTK's parameter ``kind``. Nine digits keep single precision exactly."""
    if len(set(models.names)) < len(models.names):
        twice = next(name for name in models.names if models.names.count(name) > 1)
        raise HtkwrapError(f"{path}: two models are called {twice!r}. Rename one of them.")
    longest = max(models.names, key=lambda name: len(name.encode()))
    if (size := len(longest.encode())) > MAX_NAME_BYTES:
        raise HtkwrapError(
            f"{path}: the name of the model {longest[:40]!r}... takes {size:,} bytes, and HTK reads at most "
            f"{MAX_NAME_BYTES}. Shorten that word, phoneme or class."
        )
    owners = np.bincount(models.states[models.states >= 0], minlength=len(models.weights))
    text = render(
        "htk/models.mmf.j2",
        models=models,
        kind=kind,
        names=[re.sub(r'(["\\])', r"\\\1", name) for name in models.names],
        sizes=models.sizes.tolist(),
        tied=np.flatnonzero(owners > 1).tolist(),
        live=[np.flatnonzero(weights).tolist() for weights in models.weights],
        numbers=_numbers,
    )
    write_text(path, text)


def _numbers(values: NDArray[np.float64]) -> str:
    return " %.9g" * len(values) % tuple(values.tolist())
