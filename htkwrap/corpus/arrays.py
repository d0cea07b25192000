"""A corpus from arrays and transcripts that are in memory, and the same corpus as files."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from htkwrap.corpus.records import SHAPE_COLUMNS, Corpus, Features, Utterance
from htkwrap.corpus.sound_files import saved_sound_files
from htkwrap.corpus.sources import columns_to_save
from htkwrap.corpus.spelling import find_vowels, spell_clips
from htkwrap.corpus.synthetic_files import MARKER
from htkwrap.corpus.words import dictionary_of
from htkwrap.errors import HtkwrapError
from htkwrap.formats.dictionary import read_entries, write_dictionary
from htkwrap.formats.features import MAX_MAGNITUDE, write_htk
from htkwrap.formats.mlf import write_mlf
from htkwrap.formats.outputs import Outputs
from htkwrap.formats.tables import column_name, write_table
from htkwrap.formats.text import file_name, write_text
from htkwrap.recipe.corpus import CorpusSettings

Pronunciations = Mapping[str, str | Sequence[str] | Sequence[Sequence[str]]]
"""Each word's pronunciation, as in ``"b l uw"`` or ``["b", "l", "uw"]``, or a list of several."""


def corpus_from_arrays(
    features: Sequence[ArrayLike] | Mapping[str, ArrayLike],
    transcripts: Sequence[str | Sequence[str]] | Mapping[str, str | Sequence[str]],
    dictionary: Pronunciations | None,
    settings: CorpusSettings,
    speakers: Sequence[object] | None,
    columns: Mapping[str, Sequence[object]],
) -> Corpus:
    """Without ``dictionary``, that of the settings is read, if they have one."""
    arrays = dict(features) if isinstance(features, Mapping) else None
    if arrays is None:
        arrays = {f"u{number:0{len(str(len(features)))}}": array for number, array in enumerate(features, 1)}
    names = list(arrays)
    sentences = _one_each(transcripts, names, "transcripts")
    owners = (
        [settings.speaker] * len(names) if speakers is None else [*map(str, _one_each(speakers, names, "speakers"))]
    )
    cells = {column_name(column): [*map(str, _one_each(values, names, column))] for column, values in columns.items()}
    utterances = [
        Utterance(
            owners[row],
            str(name),
            Path("arrays", owners[row], str(name)),
            tuple(words.split() if isinstance(words, str) else map(str, words)),
            columns={column: values[row] for column, values in cells.items()},
            features=Features(
                checked_array(array, f"Utterance {name}"), settings.frame_rate or 0, settings.shape_columns
            ),
        )
        for row, ((name, array), words) in enumerate(zip(arrays.items(), sentences, strict=True))
    ]
    typed, declared = {word for each in utterances for word in each.words}, {*settings.vowels, *settings.consonants}
    if dictionary is None:
        entries = [read_entries(path, None) for path in settings.dictionary]
    else:
        entries = [[(str(word), said) for word in dictionary for said in _variants(dictionary[word])]]
    known = dictionary_of(entries, typed, declared)
    spelt, used = spell_clips(utterances, settings, known, needs_dictionary=bool(dictionary or settings.dictionary))
    spelt.sort(key=lambda utterance: (utterance.speaker, utterance.name))
    return Corpus(
        tuple(spelt),
        {word: said for word, said in known.items() if said},
        find_vowels(used, spelt, settings, needs_classes=False),
    )


def _one_each(values: Sequence[Any] | Mapping[str, Any], names: list[str], what: str) -> list[Any]:
    """A value for each utterance, from a list in their order or from a dictionary by their names."""
    if isinstance(values, str):
        raise HtkwrapError(f"{what} is one string, {values!r:.60}. Give a list with one for each utterance.")
    if isinstance(values, Mapping):
        if missing := [name for name in names if name not in values]:
            raise HtkwrapError(f"{what} has no entry {missing[0]!r}. Give it the keys that features has.")
        values = [values[name] for name in names]
    if len(found := list(values)) != len(names) or not names:
        raise HtkwrapError(f"There are {len(names)} arrays and {len(found)} {what}. Give one for each utterance.")
    return found


def checked_array(array: ArrayLike, title: str) -> NDArray[np.float32]:
    try:
        frames = np.asarray(array)
    except ValueError:
        raise HtkwrapError(f"{title}: its rows differ in length. Give every frame the same features.") from None
    if (
        frames.ndim != 2
        or not frames.size
        or frames.dtype.kind not in "fiu"
        or not (abs(frames) <= MAX_MAGNITUDE).all()
    ):
        raise HtkwrapError(f"{title}: should hold finite numbers, with one row a frame; its shape is {frames.shape}.")
    return np.array(frames, np.float32, order="C")


def write_corpus(corpus: Corpus, outputs: Outputs, folder: Path) -> dict[str, Any]:
    """Write the corpus as a table and feature files. Returns the ``corpus`` section of a recipe that reads them.

    The table names any sound. A corpus of sound alone needs no feature files.
    """
    shapes = {utterance.features.shape_columns for utterance in corpus.utterances}
    extra = [column for utterance in corpus.utterances for column in utterance.columns]
    extra = columns_to_save(list(dict.fromkeys(extra + [SHAPE_COLUMNS] * (len(shapes) > 1))))
    sounds = saved_sound_files(corpus.utterances, outputs, folder)
    extra, rows = extra + ["audio"] * bool(sounds), []
    for each in corpus.utterances:
        name = "" if corpus.clips == "audio" else f"{file_name(each.speaker)}/{file_name(each.name)}.htk"
        if name:
            with outputs.writing(folder / name) as partial:
                write_htk(partial, each.features.frames, each.features.frame_rate)
        cells = {**each.columns, SHAPE_COLUMNS: each.features.shape_columns or "", "audio": sounds.get(each, "")}
        rows.append([each.speaker, each.name, name, " ".join(each.words), *(cells.get(c, "") for c in extra)])
    for speaker in corpus.speakers if corpus.synthetic else ():
        with outputs.writing(folder / file_name(speaker.name) / MARKER) as partial:
            write_text(partial, "These features are synthetic, from no real speaker.\n")
    section: dict[str, Any] = {
        "table": folder / "utterances.csv",
        "shape_columns": shapes.pop() if len(shapes) == 1 else None,
    }
    with outputs.writing(section["table"]) as partial:
        write_table(partial, ["speaker", "utterance", "features", "text", *extra], rows)
    if corpus.dictionary:
        with outputs.writing(section.setdefault("dictionary", folder / "dictionary.txt")) as partial:
            write_dictionary(partial, corpus.dictionary)
    if all(each.phone_marks for each in corpus.utterances):
        with outputs.writing(section.setdefault("labels", folder / "phones.mlf")) as partial:
            write_mlf(partial, ((each.title, each.phone_marks) for each in corpus.utterances))
    return section


def _variants(given: str | Sequence[str] | Sequence[Sequence[str]]) -> list[tuple[str, ...]]:
    one = isinstance(given, str) or all(isinstance(item, str) and " " not in item for item in given)
    return [tuple(said.split() if isinstance(said, str) else map(str, said)) for said in ([given] if one else given)]
