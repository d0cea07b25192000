"""A lip-reader's one file."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from htkwrap.errors import HtkwrapError
from htkwrap.formats.archive import Arrays, read_archive, write_archive
from htkwrap.hmm.lexicon import SILENCE, Lexicon
from htkwrap.hmm.models import ModelSet
from htkwrap.hmm.network import NULL, Network
from htkwrap.ragged import Ragged
from htkwrap.recipe.aam import AamSettings
from htkwrap.recipe.corpus import FeatureSettings
from htkwrap.recipe.recogniser import DecodingSettings
from htkwrap.recogniser.lip_reader import LipReader
from htkwrap.recogniser.projection import Projection
from htkwrap.recogniser.vocabulary import Vocabulary

KIND, FORMAT = "lip-reader", 1
_PARTS = ("projection", "models", "vocabulary", "lexicon", "network")
_TRACKING = {"lost_residual", "max_gap_seconds", "max_lost_fraction"}


def check_replaceable(path: Path) -> None:
    """Only a lip-reader may be written over."""
    if path.exists():
        try:
            read_archive(path, KIND, FORMAT)
        except HtkwrapError:
            raise HtkwrapError(
                f"{path}: exists, and is not a model that this htkwrap can read. Choose another name, or delete it."
            ) from None


def save_reader(path: Path, reader: LipReader) -> None:
    check_replaceable(path)
    data: dict[str, Any] = {
        "frame_rate": reader.frame_rate,
        "columns": reader.columns,
        "column_names": reader.column_names,
        "synthetic": reader.synthetic,
        "tracking": reader.tracking.model_dump(include=_TRACKING),
        "transforms": reader.transforms.model_dump(),
        "decoding": reader.decoding.model_dump(include={"scale", "penalty"}),
    }
    arrays: Arrays = {}
    for name in _PARTS:
        if (part := getattr(reader, name)) is not None:
            data[name] = {}
            for key, value in ((field.name, getattr(part, field.name)) for field in fields(part)):
                if isinstance(value, Ragged):
                    arrays |= {f"{name}/{key}": value.values, f"{name}/{key}/offsets": value.offsets}
                elif isinstance(value, np.ndarray):
                    arrays[f"{name}/{key}"] = value
                else:
                    data[name][key] = value
    if reader.aam:
        from htkwrap.aam.model_files import aam_to_arrays

        data["aam"], more = aam_to_arrays(reader.aam)
        arrays |= more
    write_archive(path, KIND, FORMAT, data, arrays)


def load_reader(path: Path) -> LipReader:
    data, arrays = read_archive(path, KIND, FORMAT)
    try:
        reader = _restore(data, arrays, path)
        if all(np.isfinite(array).all() for array in arrays.values()) and _is_consistent(reader):
            return reader
    except (KeyError, TypeError, ValueError, IndexError, OverflowError):
        pass
    raise HtkwrapError(f"{path}: is a damaged model. Copy or train it again.")


def _restore(data: Mapping[str, Any], arrays: Arrays, path: Path) -> LipReader:
    def take(part: str, dtype: type, *keys: str) -> list[Any]:
        return [np.ascontiguousarray(arrays[f"{part}/{key}"], dtype) for key in keys]

    def spellings(part: str) -> tuple[Ragged, NDArray[np.int64]]:
        [values] = take(part, np.int32, "pronunciations")
        offsets, first = take(part, np.int64, "pronunciations/offsets", "first")
        return Ragged(values, offsets), first

    def names(part: str, key: str) -> tuple[str, ...]:
        return tuple(map(str, data[part][key]))

    aam = projection = None
    if "aam" in data:
        from htkwrap.aam.model_files import aam_from_arrays

        aam = aam_from_arrays(data["aam"], arrays, path)
    if "projection" in data:
        [shifts] = take("projection", np.int64, "shifts")
        projection = Projection(shifts, *take("projection", np.float32, "centre", "matrices"))
    parameters = take("models", np.float64, "transitions", "weights", "means", "variances", "variance_floor")
    nodes, sources, targets = take("network", np.int32, "words", "sources", "targets")
    [weights] = take("network", np.float64, "log_probabilities")
    return LipReader(
        frame_rate=float(data["frame_rate"]),
        columns=int(data["columns"]),
        column_names=tuple(map(str, data["column_names"])),
        aam=aam,
        tracking=AamSettings(**data["tracking"]),
        transforms=FeatureSettings(**data["transforms"]),
        projection=projection,
        models=ModelSet(names("models", "names"), *take("models", np.int32, "states"), *parameters),
        vocabulary=Vocabulary(names("vocabulary", "words"), names("vocabulary", "phonemes"), *spellings("vocabulary")),
        lexicon=Lexicon(*spellings("lexicon"), tuple(map(int, data["lexicon"]["pauses"])), data["lexicon"]["silence"]),
        network=Network(nodes, sources, targets, weights, int(data["network"]["start"]), int(data["network"]["end"])),
        decoding=DecodingSettings(**data["decoding"]),
        synthetic=bool(data["synthetic"]),
    )


def _is_consistent(reader: LipReader) -> bool:
    """Kernels don't check bounds, so a stored model's sizes and indices are checked here."""
    models, vocabulary, lexicon, projection = reader.models, reader.vocabulary, reader.lexicon, reader.projection
    width, speech = reader.columns * (1 + reader.transforms.deltas), len(models.names) - 2
    if projection:
        stacked, columns, dimensions = projection.matrices.shape
        if (projection.shifts.shape, projection.centre.shape, columns) != ((stacked,), (width,), width):
            return False
        width = dimensions
    return bool(
        0 < reader.frame_rate <= 10_000
        and _models_fit(models, width)
        and (lexicon.pauses, lexicon.silence) == ((speech + 1, speech), speech)
        and _spellings_fit(lexicon.pronunciations, lexicon.first, len(vocabulary.words), speech)
        and _spellings_fit(vocabulary.pronunciations, vocabulary.first, len(vocabulary.words), len(vocabulary.phonemes))
        and (np.diff(lexicon.first) <= np.diff(vocabulary.first)).all()
        and _network_fits(reader.network, len(vocabulary.words))
    )


def _models_fit(models: ModelSet, width: int) -> bool:
    (count, most), (pool, mixtures) = models.states.shape, models.weights.shape
    return bool(
        count == len(models.names)
        and models.transitions.shape == (count, most + 2, most + 2)
        and models.means.shape == models.variances.shape == (pool, mixtures, width)
        and _within(models.states, -1, pool)
        and ((models.states >= 0) == (np.arange(most) < models.sizes[:, None])).all()
        and 1 == models.sizes[-1] <= models.sizes.min()
        and not models.transitions[:-1, 0, 2:].any()
        and min(models.weights.min(), models.transitions.min()) >= 0
        and min(models.weights.max(axis=1).min(), models.variances.min()) > 0
    )


def _spellings_fit(rows: Ragged, first: NDArray, words: int, symbols: int) -> bool:
    return (
        rows.values.ndim == 1
        and _within(rows.values, 0, symbols)
        and first.shape == (words + 1,)
        and all(
            offsets.ndim == 1 and (offsets[0], offsets[-1]) == (0, total) and (np.diff(offsets) > 0).all()
            for offsets, total in ((rows.offsets, len(rows.values)), (first, len(rows)))
        )
    )


def _network_fits(network: Network, words: int) -> bool:
    return (
        network.sources.shape == network.targets.shape == network.log_probabilities.shape
        and network.words.ndim == network.sources.ndim == 1
        and _within(network.words, min(NULL, SILENCE), words)
        and _within(np.r_[network.sources, network.targets, network.start, network.end], 0, len(network.words))
    )


def _within(values: NDArray, least: int, limit: int) -> bool:
    return bool(least <= values.min() and values.max() < limit)
